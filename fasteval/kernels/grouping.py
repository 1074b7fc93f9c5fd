"""Sorts rows into groups, keeping their order within each, and sums the groups."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasteval.kernels.bits import add_run, bytes_equal, lowest_bit
from fasteval.kernels.jit import In, Out, kernel, step

STRIP = 32
# Not the multiplier of the hash tables, whose slots would then crowd within a shard.
_SPREAD = np.uint64(0xD6E8FEB86659FD93)


@kernel
def spread(keys: In, count: int, groups: Out) -> None:
    """Give each key one of `count` groups by its hash.

    One multiplication would deal row numbers out so evenly that all groups fell on the same lines of the cache.
    """
    for row in range(len(keys)):
        mixed = np.uint64(np.int64(keys[row])) * _SPREAD
        high = (mixed ^ mixed >> np.uint64(32)) * _SPREAD >> np.uint64(32)
        groups[row] = high * np.uint64(count) >> np.uint64(32)


@kernel
def count_groups(groups: In, counts: Out) -> bool:
    """Count each group's rows, and tell whether they are in order already."""
    descents = 0
    for row in range(np.uint64(1), np.uint64(len(groups))):
        descents += groups[row] < groups[row - np.uint64(1)]
    for row in range(np.uint64(len(groups))):
        counts[np.uint64(groups[row])] += 1
    return descents == 0


@kernel
def find_places(groups: In, cursors: Out, places: Out) -> None:
    for row in range(np.uint64(len(groups))):
        group = np.uint64(groups[row])
        places[row] = cursors[group]
        cursors[group] += 1


@kernel
def find_marked(marks: In, places: Out) -> None:
    """List the rows whose mark is 1. Looking at 64 at a time is five times as fast as NumPy's `flatnonzero`."""
    count, whole = np.uint64(0), len(marks) // 64 * 64
    for start in range(0, whole, 64):
        pending = bytes_equal(marks, start, 1)
        while pending:
            places[count] = start + lowest_bit(pending)
            count += np.uint64(1)
            pending &= pending - np.uint64(1)
    for row in range(whole, len(marks)):
        if marks[row] == 1:
            places[count] = row
            count += np.uint64(1)


@kernel
def put(values: In, places: In, target: Out) -> None:
    for row in range(np.uint64(len(places))):
        target[np.uint64(places[row])] = values[row]


@kernel
def fetch(values: In, places: In, target: Out) -> None:
    for row in range(np.uint64(len(places))):
        target[row] = values[np.uint64(places[row])]


@kernel
def copy_runs(values: In, sources: In, places: In, lengths: In, target: Out) -> None:
    """Copy runs of these lengths from where they start in `values` to their places in `target`."""
    for run in range(len(lengths)):
        source, place = np.uint64(sources[run]), np.uint64(places[run])
        for offset in range(np.uint64(lengths[run])):
            target[place + offset] = values[source + offset]


@kernel
def repeat(values: In, lengths: In, target: Out) -> None:
    """Write each value as many times as its length says. This is several times as fast as NumPy's `repeat`."""
    place = np.uint64(0)
    for run in range(len(lengths)):
        value, length = values[run], np.uint64(lengths[run])
        for offset in range(length):
            target[place + offset] = value
        place += length


@kernel
def find_runs(keys: In, checks: In | None, starts: Out) -> int:
    """List where each run of one id starts, then the end, and count the runs. If `starts` runs short, give -1."""
    count = 1
    starts[0] = 0
    for strip in range(1, len(keys), STRIP):
        if count + STRIP >= len(starts):
            return -1
        rows = range(np.uint64(strip), np.uint64(min(strip + STRIP, len(keys))))
        # In a dump that is grouped by user, most strips hold no change and are passed over whole.
        changes = 0
        for row in rows:
            changes += _starts_a_run(keys, checks, row)
        if changes:
            for row in rows:
                starts[np.uint64(count)] = row
                count += _starts_a_run(keys, checks, row)
    starts[count] = len(keys)
    return count if len(keys) else 0


@step
def _starts_a_run(keys: In, checks: In | None, row: Any) -> Any:
    before = row - np.uint64(1)
    return (keys[row] != keys[before]) | (False if checks is None else checks[row] != checks[before])


@kernel
def sum_training(starts: In, ratings: In, labels: In, test: int, limit: int, counts: Out, sums: Out) -> None:
    """Count and sum each group's training ratings: those whose label is below `limit` and is not `test`."""
    for group in range(len(counts)):
        count = total = 0.0
        for row in range(np.uint64(starts[group]), np.uint64(starts[group + 1])):
            weight = np.float64((labels[row] < limit) & (labels[row] != test))
            count += weight
            total += weight * ratings[row]
        counts[group], sums[group] = count, total


@kernel
def sum_by_label(codes: In, labels: In, ratings: In, totals: Out) -> None:
    """Add one and the rating to `totals[code, label]`."""
    for row in range(np.uint64(len(codes))):
        add_run(totals, 2 * (codes[row] * totals.shape[1] + labels[row]), (1.0, ratings[row]))


@kernel
def count_between(values: In, low: int, high: int, shift: int, counts: Out) -> None:
    """Count the values from `low` to `high` in bins that are 2**shift wide."""
    for row in range(np.uint64(len(values))):
        if low <= values[row] <= high:
            counts[np.uint64(values[row] - low) >> np.uint64(shift)] += 1
