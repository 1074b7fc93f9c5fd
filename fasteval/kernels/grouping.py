"""Sorts rows into groups, keeping their order within each, and sums the groups."""

from __future__ import annotations

import numpy as np

from fasteval.kernels.bits import bytes_equal, lowest_bit
from fasteval.kernels.jit import In, Out, kernel

# Not the multiplier of the hash tables, whose slots would then crowd within a shard.
_SPREAD = np.uint64(0xD6E8FEB86659FD93)


@kernel
def spread(keys: In, count: int, groups: Out) -> None:
    """Give each key one of `count` groups by its hash."""
    for row in range(np.uint64(len(keys))):
        high = np.uint64(np.int64(keys[row])) * _SPREAD >> np.uint64(32)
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
def append_groups(values: In, starts: In, cursors: Out, target: Out) -> None:
    """Copy each group's rows to where its cursor points, and move the cursor on."""
    for group in range(len(cursors)):
        start, at = np.uint64(starts[group]), np.uint64(cursors[group])
        for offset in range(np.uint64(starts[group + 1]) - start):
            target[at + offset] = values[start + offset]
        cursors[group] += starts[group + 1] - starts[group]


@kernel
def find_runs(keys: In, checks: In | None, starts: Out) -> int:
    """List where each run of one id starts, then the end, and return the number of runs."""
    runs = np.uint64(1)
    starts[0] = 0
    for strip in range(1, len(keys), 32):
        first, stop = np.uint64(strip), np.uint64(min(strip + 32, len(keys)))
        # In a dump that is grouped by user, most strips hold no change and are passed over whole.
        changes = 0
        for row in range(first, stop):
            changes |= keys[row] != keys[row - np.uint64(1)]
        if changes or checks is not None:
            for row in range(first, stop):
                starts[runs] = row
                differs = keys[row] != keys[row - np.uint64(1)]
                if checks is not None:
                    differs |= checks[row] != checks[row - np.uint64(1)]
                runs += np.uint64(differs)
    starts[runs] = len(keys)
    return int(np.int64(runs)) if len(keys) else 0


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
        code, label = np.uint64(codes[row]), labels[row]
        totals[code, label, 0] += 1.0
        totals[code, label, 1] += ratings[row]


@kernel
def count_between(values: In, low: int, high: int, shift: int, counts: Out) -> None:
    """Count the values from `low` to `high` in bins that are 2**shift wide."""
    for row in range(np.uint64(len(values))):
        if low <= values[row] <= high:
            counts[np.uint64(values[row] - low) >> np.uint64(shift)] += 1
