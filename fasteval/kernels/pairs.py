"""Finds (user, item) pairs among rows that are grouped by user.

`marks` holds a row for each item code, and starts as -1. A mark counts only while it lies within the current user's
rows, so it is never cleared.
"""

from __future__ import annotations

import numpy as np

from fasteval.kernels.jit import In, Out, kernel


@kernel
def find_firsts(starts: In, items: In, marks: Out, firsts: Out) -> int:
    """Point each row at the first row of its pair, and count the rows that are not the first."""
    repeats = 0
    for user in range(len(starts) - 1):
        start = starts[user]
        for row in range(np.uint64(start), np.uint64(starts[user + 1])):
            item = np.uint64(items[row])
            if marks[item] < start:
                marks[item] = row
            else:
                repeats += 1
            firsts[row] = marks[item]
    return repeats


@kernel
def locate(starts: In, items: In, other_starts: In, other_items: In, marks: Out, found: Out) -> None:
    """For each of the other rows, find the first of our rows with its pair. `len(items)` stands for none."""
    shared = min(len(starts), len(other_starts)) - 1
    for user in range(shared):
        start = starts[user]
        for row in range(starts[user + 1] - 1, start - 1, -1):
            marks[np.uint64(items[np.uint64(row)])] = row
        for row in range(np.uint64(other_starts[user]), np.uint64(other_starts[user + 1])):
            mark = marks[np.uint64(other_items[row])]
            found[row] = mark if mark >= start else len(items)
    for row in range(other_starts[shared], len(other_items)):
        found[row] = len(items)


@kernel
def count_offers(firsts: In, at: In, counts: Out) -> tuple[int, int, int, bool]:
    """Count our rows that were offered, the offers that are extra and duplicate, and whether any pair came twice.

    `counts` starts as zeros, and gets the times that each pair is ours and is offered.
    """
    for row in range(np.uint64(len(firsts))):
        counts[np.uint64(firsts[row]), 0] += 1
    for row in range(np.uint64(len(at))):
        counts[np.uint64(at[row]), 1] += 1
    found = duplicate = repeated = 0
    for row in range(np.uint64(len(firsts))):
        ours, offered = counts[row, 0], counts[row, 1]
        found += ours if offered else 0
        duplicate += max(offered - ours, 0)
        repeated += offered > 1
    return found, counts[len(firsts), 1], duplicate, repeated > 0
