"""Runs work side by side. A pool lives for one run or one call, so forks are safe."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Self, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_thread = threading.local()


def thread_count() -> int:
    """Count the usable cores, or take `POLARS_MAX_THREADS`, so that one setting limits both engines."""
    if (limit := os.environ.get("POLARS_MAX_THREADS", "")).isdecimal():
        return max(1, int(limit))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool:
    """Worker threads. Work that a worker starts with `parallel` stays on that worker."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._executor = ThreadPoolExecutor(workers, "fasteval", initializer=_become_worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown(cancel_futures=True)

    def submit(self, task: Callable[[], Result]) -> Future[Result]:
        return self._executor.submit(task)

    def ordered(self, tasks: Iterable[Callable[[], Result]]) -> Generator[Result, None, None]:
        """Yield the results in order, with few enough tasks under way that memory stays bounded."""
        return self._results(tasks, lambda pending: pending[0])

    def unordered(self, tasks: Iterable[Callable[[], Result]]) -> Generator[Result, None, None]:
        """Yield the results as they come, so that one long task holds up no other."""
        return self._results(tasks, lambda pending: wait(pending, return_when=FIRST_COMPLETED).done.pop())

    def _results(
        self, tasks: Iterable[Callable[[], Result]], choose: Callable[[list[Future[Result]]], Future[Result]]
    ) -> Generator[Result, None, None]:
        pending: list[Future[Result]] = []

        def next_result() -> Result:
            pending.remove(chosen := choose(pending))
            return chosen.result()

        try:
            for task in tasks:
                pending.append(self.submit(task))
                if len(pending) > self.workers:
                    yield next_result()
            while pending:
                yield next_result()
        finally:
            for future in pending:
                future.cancel()


def _become_worker() -> None:
    _thread.is_worker = True


def spare_threads() -> int:
    """Count the threads that a call may use: on a worker, whose pool keeps the cores busy, only its own."""
    return 1 if getattr(_thread, "is_worker", False) else thread_count()


def spans(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def parallel(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """Give the results of all tasks, in order."""
    if len(tasks) <= 1 or spare_threads() == 1:
        return [function(task) for task in tasks]
    with ThreadPoolExecutor(min(thread_count(), len(tasks)), initializer=_become_worker) as executor:
        return list(executor.map(function, tasks))


def pipeline(tasks: Iterable[Callable[[], Result]], workers: int) -> Generator[Result, None, None]:
    """Yield the results in order, from a pool of their own."""
    with Pool(workers) as pool:
        yield from pool.ordered(tasks)
