"""Keeps each user's highest rows in a heap. A heap's row is a score, a tie-break and a payload."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.chunks import aligned
from fasteval.kernels.jit import In, Out, kernel, step
from fasteval.kernels.threads import balanced, parallel


def top_rows(users: Any, scores: Any, ties: Any, user_count: int, limit: int, spare: bool) -> NDArray[np.bool_]:
    """Mark each user's `limit` highest rows. With `spare`, a user who has no more than that gets none."""
    pieces = aligned(users, scores, ties, size=1 << 20)
    counts = np.zeros(user_count, np.int64)
    for _, (codes, *_) in pieces:
        _count(codes, counts)
    sizes = np.where(counts > limit, limit, 0) if spare else np.minimum(counts, limit)
    starts = np.concatenate([[0], sizes.cumsum()])
    heaps = np.full((starts[-1], 3), -np.inf)
    # Each thread reads every row, and keeps those of its own users.
    bounds = balanced(np.concatenate([[0], counts.cumsum()]))

    def keep(thread: int) -> None:
        for start, (codes, values, breaks) in pieces:
            _keep(codes, values, breaks, start, bounds[thread], bounds[thread + 1], starts, heaps)

    parallel(keep, range(len(bounds) - 1))
    marked = np.zeros(len(users), np.bool_)
    marked[heaps[:, 2].astype(np.int64)] = True
    return marked


@step
def below(heap: Out, at: int, score: float, tie: float) -> Any:
    row = np.uint64(at)
    return (heap[row, 0] < score) | (heap[row, 0] == score) & (heap[row, 1] < tie)


@step
def replace_lowest(heap: Out, base: int, size: int, score: float, tie: float, payload: float) -> None:
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            left = np.uint64(base + child)
            child += below(heap, base + child + 1, heap[left, 0], heap[left, 1])
        if not below(heap, base + child, score, tie):
            break
        for column in range(3):
            heap[np.uint64(base + at), column] = heap[np.uint64(base + child), column]
        at = child
    row = np.uint64(base + at)
    heap[row, 0], heap[row, 1], heap[row, 2] = score, tie, payload


@kernel
def _count(users: In, counts: Out) -> None:
    for row in range(len(users)):
        counts[np.uint64(users[row])] += 1


@kernel
def _keep(users: In, scores: In, ties: In, start: int, first: int, stop: int, starts: In, heaps: Out) -> None:
    for row in range(len(users)):
        user = users[row]
        if first <= user < stop:
            base, score = starts[user], float(scores[row])
            size = starts[user + 1] - base
            if size and below(heaps, base, score, ties[row]):
                replace_lowest(heaps, base, size, score, ties[row], float(start + row))
