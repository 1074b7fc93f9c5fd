"""Counts the distinct ratings of each fold in one pass, or finds the outermost and sums the rest."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.hashing import GOLDEN
from fasteval.kernels.jit import In, Out, kernel, step

MAX_DISTINCT = 256
_SLOT_BITS = 10
_EMPTY = -1  # As a float it is NaN, which no checked rating is.
_STRIP = 128
# Neighbouring rows add to different sums, so that they do not wait for each other.
_LANES = 4

# The sums of some ratings. The deviations and their squares are taken from the centre.
COUNT, CENTRE, DEVIATIONS, SQUARES, LOW, HIGH = range(6)


def count_distinct(
    ratings: NDArray[np.float64], labels: NDArray[np.uint8], folds: int
) -> tuple[NDArray[np.float64], NDArray[np.int64]] | None:
    """Give the values and their counts by fold, or None when there are more than `MAX_DISTINCT`."""
    keys = np.full(1 << _SLOT_BITS, _EMPTY, np.int64)
    counts = np.zeros((len(keys), folds), np.int64)
    if not _count(ratings.view(np.int64), labels, keys, counts):
        return None
    return keys[keys != _EMPTY].view(np.float64), counts[keys != _EMPTY]


def inner_bounds(ratings: NDArray[np.float64], count: int) -> tuple[float, float]:
    """Find the innermost of the `count` lowest distinct ratings, and of the `count` highest."""
    lowest, negated_highest = np.full((2, count), np.inf)
    # In sorted ratings every row would be a new extreme, were the last ones not seen first.
    _keep_ends(ratings[-1024:], lowest, negated_highest)
    _keep_ends(ratings, lowest, negated_highest)
    return float(lowest[-1]), -float(negated_highest[-1])


def empty_sums(*shape: int) -> NDArray[np.float64]:
    """Make the sums of no ratings. They lie along a last axis, from `COUNT` to `HIGH`."""
    sums = np.zeros((*shape, HIGH + 1))
    sums[..., LOW], sums[..., HIGH] = np.inf, -np.inf
    return sums


def sum_between(
    ratings: NDArray[np.float64], labels: NDArray[np.uint8], folds: int, low: float, high: float
) -> tuple[NDArray[np.float64], NDArray[np.uint32]]:
    """Sum the ratings strictly between the bounds, in a few parts for each fold, and list the other rows."""
    sums = empty_sums(folds, _LANES)
    outer = np.empty(len(ratings), np.uint32)  # Pages that stay untouched cost nothing.
    return sums, outer[: _sum_between(ratings, labels, low, high, sums.ravel(), outer)]


@step
def _keep_if_low(value: float, lowest: Out) -> None:
    last = len(lowest) - 1
    if value < lowest[last]:
        place = 0
        while lowest[place] < value:
            place += 1
        if lowest[place] != value:
            for later in range(last, place, -1):
                lowest[later] = lowest[later - 1]
            lowest[place] = value


@kernel
def _keep_ends(ratings: In, lowest: Out, negated_highest: Out) -> None:
    for start in range(0, len(ratings), _STRIP):
        first, stop = np.uint64(start), np.uint64(min(start + _STRIP, len(ratings)))
        low, high = lowest[-1], -negated_highest[-1]
        # Few strips reach an end, and this test vectorises.
        beyond = 0
        for row in range(first, stop):
            beyond += (ratings[row] < low) | (ratings[row] > high)
        if beyond:
            for row in range(first, stop):
                _keep_if_low(ratings[row], lowest)
                _keep_if_low(-ratings[row], negated_highest)


@kernel
def _sum_between(ratings: In, labels: In, low: float, high: float, sums: Out, outer: Out) -> int:
    outer_rows = 0
    for row in range(len(ratings)):
        value = ratings[row]
        at = (np.int64(labels[row]) * _LANES + row % _LANES) * (HIGH + 1)
        if value < sums[at + LOW] or value > sums[at + HIGH]:
            if value <= low or value >= high:
                outer[outer_rows] = row
                outer_rows += 1
                continue
            if not sums[at + COUNT]:
                sums[at + CENTRE] = value
            sums[at + LOW] = min(sums[at + LOW], value)
            sums[at + HIGH] = max(sums[at + HIGH], value)
        gap = value - sums[at + CENTRE]
        sums[at + COUNT] += 1.0
        sums[at + DEVIATIONS] += gap
        sums[at + SQUARES] += gap * gap
    return outer_rows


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
