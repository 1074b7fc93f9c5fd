"""Counts the distinct ratings of each fold in one pass, or finds the outermost. Most dumps have about ten."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.hashing import GOLDEN
from fasteval.kernels.jit import In, Out, kernel

MAX_DISTINCT = 256
_SLOT_BITS = 10
_EMPTY = -1  # As a float it is NaN, which no checked rating is.


def count_distinct(
    ratings: NDArray[np.float64], labels: NDArray[np.uint8], folds: int
) -> tuple[NDArray[np.float64], NDArray[np.int64]] | None:
    """The values and their counts by fold, or None when there are more than `MAX_DISTINCT`."""
    keys = np.full(1 << _SLOT_BITS, _EMPTY, np.int64)
    counts = np.zeros((len(keys), folds), np.int64)
    if not _count(ratings.view(np.int64), labels, keys, counts):
        return None
    return keys[keys != _EMPTY].view(np.float64), counts[keys != _EMPTY]


def inner_bounds(ratings: NDArray[np.float64], count: int) -> tuple[float, float]:
    """Find the innermost of the `count` lowest distinct ratings, and of the `count` highest."""
    lowest, negated_highest = np.full((2, count), np.inf)
    _keep_lowest(ratings, 1.0, lowest)
    _keep_lowest(ratings, -1.0, negated_highest)
    return float(lowest[-1]), -float(negated_highest[-1])


@kernel
def _keep_lowest(ratings: In, sign: float, lowest: Out) -> None:
    last = len(lowest) - 1
    for row in range(len(ratings)):
        value = sign * ratings[row]
        if value >= lowest[last]:
            continue
        place = 0
        while lowest[place] < value:
            place += 1
        if lowest[place] != value:
            for later in range(last, place, -1):
                lowest[later] = lowest[later - 1]
            lowest[place] = value


@kernel
def _count(ratings: In, labels: In, keys: Out, counts: Out) -> bool:
    distinct = 0
    for row in range(len(ratings)):
        key = ratings[row]
        slot = np.uint64(key) * GOLDEN >> np.uint64(64 - _SLOT_BITS)
        while keys[slot] != key:
            if keys[slot] == _EMPTY:
                keys[slot] = key
                distinct += 1
                if distinct > MAX_DISTINCT:
                    return False
            else:
                slot = (slot + np.uint64(1)) & np.uint64(len(keys) - 1)
        counts[slot, labels[row]] += 1
    return True
