"""Picks each user's highest rows, in a heap of row numbers whose root is the lowest."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasteval.kernels.hashing import pair_unit, salt
from fasteval.kernels.jit import In, Out, kernel, step


@step
def _is_below(row: Any, other: Any, scores: In, items: In | None, salted: Any, user: Any) -> Any:
    """Equal scores go by the pair's hash, and then the earlier row is the higher."""
    if scores[row] != scores[other]:
        return scores[row] < scores[other]
    if items is not None and items[row] != items[other]:
        return pair_unit(salted, user, np.int64(items[row])) < pair_unit(salted, user, np.int64(items[other]))
    return row > other


@step
def _sink(
    heap: Out, base: Any, size: int, at: int, row: Any, scores: In, items: In | None, salted: Any, user: Any
) -> None:
    """Put the row into the gap `at`, or as far below it as it belongs."""
    while 2 * at + 1 < size:
        child = 2 * at + 1
        lower = heap[np.uint64(base + child)]
        if child + 1 < size:
            child += _is_below(heap[np.uint64(base + child + 1)], lower, scores, items, salted, user)
            lower = heap[np.uint64(base + child)]
        if not _is_below(lower, row, scores, items, salted, user):
            break
        heap[np.uint64(base + at)], at = lower, child
    heap[np.uint64(base + at)] = row


@step
def _floor_of_top(scores: In, start: Any, stop: Any, size: int) -> Any:
    """Give a score that `size` rows reach: the lowest of the highest in each of that many stretches."""
    length, floor = (stop - start) // size, scores[start]
    for stretch in range(size):
        first = np.uint64(start + stretch * length)
        highest = scores[first]
        for row in range(first, first + np.uint64(length)):
            highest = scores[row] if scores[row] > highest else highest
        floor = highest if not stretch or highest < floor else floor
    return floor


@kernel
def pick_top(
    starts: In, scores: In, users: In, items: In | None, seed: int, purpose: int, top_starts: In, top: Out
) -> None:
    """Fill each user's part of `top` with that many of the user's highest rows, the highest first.

    `users` holds a key for each user, and `items` one for each row.
    """
    salted = salt(seed, purpose)
    for group in range(len(starts) - 1):
        start, base, user = np.int64(starts[group]), np.int64(top_starts[group]), np.int64(users[group])
        size = top_starts[group + 1] - base
        if not size:
            continue
        stop = np.int64(starts[group + 1])
        least, row = _floor_of_top(scores, start, stop, size), np.uint64(start)
        # The rows at or above that floor are noted without a branch, since which they are cannot be foreseen.
        found = 0
        while found < size:
            top[np.uint64(base + found)] = row
            found += not scores[row] < least  # So written, even a NaN cannot run the loop past the end.
            row += np.uint64(1)
        for at in range(size // 2 - 1, -1, -1):
            _sink(top, base, size, at, top[np.uint64(base + at)], scores, items, salted, user)
        least = scores[top[base]]
        for later in range(row, np.uint64(stop)):
            if scores[later] >= least and _is_below(top[base], np.uint32(later), scores, items, salted, user):
                _sink(top, base, size, 0, np.uint32(later), scores, items, salted, user)
                least = scores[top[base]]
        for last in range(size - 1, 0, -1):
            moved, top[base + last] = top[base + last], top[base]
            _sink(top, base, last, 0, moved, scores, items, salted, user)
