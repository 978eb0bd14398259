"""Share a result between threads, computing it once."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """A thread that wants a value being computed waits for it. With `keep`, the oldest are forgotten."""

    def __init__(self, keep: int | None = None) -> None:
        self._keep = keep
        self._slots: dict[Hashable, tuple[threading.Lock, list[Any]]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            lock, held = self._slots.setdefault(key, (threading.Lock(), []))
            if self._keep and len(self._slots) > self._keep:
                del self._slots[next(iter(self._slots))]
        with lock:
            if not held:
                held.append(compute())
            return held[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self._keep,)
