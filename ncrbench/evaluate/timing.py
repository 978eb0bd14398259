"""Time work without the compiling that it sets off."""

import threading
import time
from typing import Any

from numba.core import event


class _Compiling(event.Listener):
    """Adds up the time in which any thread holds, or waits for, numba's compiler."""

    def __init__(self) -> None:
        self.lock, self.depth, self.since, self.total = threading.Lock(), 0, 0.0, 0.0

    def on_start(self, _: Any) -> None:
        with self.lock:
            if not self.depth:
                self.since = time.perf_counter()
            self.depth += 1

    def on_end(self, _: Any) -> None:
        with self.lock:
            self.depth -= 1
            if not self.depth:
                self.total += time.perf_counter() - self.since

    def clock(self) -> float:
        """Seconds, as `time.perf_counter` gives them, except that they stand still during compiling."""
        with self.lock:
            return (self.since if self.depth else time.perf_counter()) - self.total


_compiling = _Compiling()
event.register("numba:compiler_lock", _compiling)
clock = _compiling.clock
