"""Which job comes next, how many threads each gets, and how long the rest will take."""

import threading
import time
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from statistics import median

from ncrbench.common.threads import Work
from ncrbench.evaluate.jobs import Job, Setup
from ncrbench.splitters.folds import Folds


@dataclass
class _Pace:
    """Of one algorithm on one dataset. Jobs that run together share the seconds."""

    n_fits: int = 0
    n_done: int = 0
    seconds: float = 0.0
    seconds_of_done: float = 0.0


class Schedule:
    """Jobs go in their order, except that one waits while another runs the search that serves them both."""

    def __init__(self, setup: Setup, jobs: list[Job], folds: dict[str, Folds], workers: int, cores: int) -> None:
        self.jobs, self.workers, self.cores, self.changed = jobs, workers, cores, threading.Condition()
        self.waiting, self.running, self.last_tick = list(range(len(jobs))), dict[int, Work](), time.monotonic()
        self.paces, self.n_left = defaultdict[Hashable, _Pace](_Pace), list[int]()
        self.searcher_of, searchers = dict[int, int](), dict[Hashable, int]()  # both give a job's position
        for position, job in enumerate(jobs):
            lead, own = job.lead, folds[job.dataset]
            self.n_left.append(setup.rules.n_seeds(len(own)) if lead.algorithm.is_seeded else 1)
            if lead.tunings:
                search = job.dataset, own.split.tuned_on(job.fold), lead
                self.searcher_of[position] = searchers.setdefault(search, position)
                if searchers[search] == position:
                    self.n_left[-1] += len(lead.algorithm.candidates) * len(lead.rating.candidates)
            self._pace(position).n_fits += self.n_left[-1]

    def _pace(self, position: int) -> _Pace:
        return self.paces[self.jobs[position].dataset, self.jobs[position].lead.algorithm.label]

    def _tick(self) -> None:
        """Count the time since the last tick, and the fits that were finished in it."""
        last, self.last_tick = self.last_tick, time.monotonic()
        for position, work in self.running.items():
            pace = self._pace(position)
            pace.seconds += (self.last_tick - last) / len(self.running)
            if n_new := min(work.n_fitted, self.n_left[position]):
                work.n_fitted -= n_new
                self.n_left[position] -= n_new
                pace.n_done, pace.seconds_of_done = pace.n_done + n_new, pace.seconds

    def _ready(self) -> Iterator[int]:
        return (position for position in self.waiting if self.searcher_of.get(position) not in self.running)

    def _share_cores(self) -> None:
        """Once no model waits for a worker, the running ones spread over the cores that fall idle."""
        is_queue = any(not self.jobs[position].lead.algorithm.declared.is_reference for position in self._ready())
        for work in self.running.values():  # a fit may keep its threads to the end, so it gets more than its share
            work.threads = max(
                self.cores // self.workers if is_queue else min(2 * self.cores // len(self.running), self.cores), 1
            )

    def take(self) -> tuple[Job, int, Work] | None:
        """The next job and its position, once one can start; or None if none is left."""
        with self.changed:
            self.changed.wait_for(lambda: not self.waiting or next(self._ready(), None) is not None)
            if not self.waiting:
                return None
            self._tick()
            self.waiting.remove(position := next(self._ready()))
            self.running[position] = work = Work()
            self._share_cores()
            return self.jobs[position], position, work

    def finish(self, position: int) -> None:
        with self.changed:
            self.running[position].n_fitted = self.n_left[position]
            self._tick()
            del self.running[position]
            self._share_cores()
            self.changed.notify_all()

    def cancel(self) -> None:
        with self.changed:
            self.waiting.clear()
            self.changed.notify_all()

    def status(self) -> tuple[list[str], float | None]:
        """The algorithms at work, and the seconds left if some fit has shown its pace."""
        with self.changed:
            self._tick()
            labels = list(dict.fromkeys(self.jobs[position].lead.algorithm.label for position in self.running))
            of_a_fit = {key: pace.seconds_of_done / pace.n_done for key, pace in self.paces.items() if pace.n_done}
            typical, left = median(of_a_fit.values() or [0.0]), 0.0
            for key, pace in self.paces.items():
                under_way, usual = pace.seconds - pace.seconds_of_done, of_a_fit.get(key, typical)
                if key not in of_a_fit and under_way > 2 * typical and pace.n_fits == 1:
                    return labels, None  # a lone fit that outlasts the others could take any time
                left += max((pace.n_fits - pace.n_done) * max(usual, under_way) - under_way, 0.0)
            return labels, left if of_a_fit else None
