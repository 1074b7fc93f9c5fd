"""Runs kernels side by side. A pool lives for one call, so forks and nested calls are safe."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count() -> int:
    """The usable cores, or `POLARS_MAX_THREADS`, so that one setting limits both engines."""
    if (limit := os.environ.get("POLARS_MAX_THREADS", "")).isdecimal():
        return max(1, int(limit))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spans(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def parallel(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """The results of all tasks, in order."""
    if len(tasks) <= 1 or thread_count() == 1:
        return [function(task) for task in tasks]
    with ThreadPoolExecutor(min(thread_count(), len(tasks))) as pool:
        return list(pool.map(function, tasks))


def pipeline(tasks: Iterable[Callable[[], Result]], workers: int) -> Generator[Result, None, None]:
    """The results in order, with few enough tasks under way that memory stays bounded."""
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for task in tasks:
            pending.append(pool.submit(task))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def balanced(starts: NDArray[np.int64]) -> list[int]:
    """Cuts groups that start at these rows into one range a thread, with about as many rows each."""
    shares = np.linspace(0, starts[-1], min(thread_count(), int(starts[-1]) // 100_000 + 1) + 1)[1:-1]
    return [0, *np.searchsorted(starts, shares).tolist(), len(starts) - 1]
