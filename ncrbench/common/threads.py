"""Spread work over threads, with results that do not depend on their number."""

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


@dataclass
class Work:
    """What a job that is under way and its scheduler tell each other."""

    threads: int = 1  # it rises when other jobs leave cores idle
    n_fitted: int = 0  # the tuning candidates and the seeds that are done, until the scheduler has counted them


def in_threads(function: Callable[[T], R], tasks: Iterable[T], threads: int) -> Iterator[R]:
    """Results in the order of the tasks, with no more than two for each thread held at a time."""
    if threads == 1:
        yield from map(function, tasks)
        return
    tasks = iter(tasks)
    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(function, task) for task in islice(tasks, 2 * threads - 1)]
        while running:
            result = running.pop(0).result()
            running += [pool.submit(function, task) for task in islice(tasks, 1)]
            yield result


def per_thread(make: Callable[[], T]) -> Callable[[], T]:
    """A function that gives each thread its own working space, made on first use."""
    own = threading.local()

    def space() -> T:
        if not hasattr(own, "space"):
            own.space = make()
        return own.space

    return space


class Memo:
    """Values computed once. A thread that wants one being computed waits for it. With `keep`, the oldest go."""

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
