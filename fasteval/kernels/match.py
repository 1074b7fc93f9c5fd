"""Finds each wanted pair among the offered pairs, and audits what is left over."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.hashing import GOLDEN
from fasteval.kernels.jit import In, Out, kernel, step
from fasteval.kernels.partition import Pairs, Ranges
from fasteval.kernels.threads import parallel

_SLOTS_A_ROW = 3


class Matches(NamedTuple):
    values: NDArray[np.float64]  # by wanted row; NaN where nothing was offered
    found: int  # wanted rows whose pair was offered
    distinct: int  # offered pairs
    extra: int  # offered rows whose pair is not wanted
    duplicate: int  # offered rows beyond the times that their pair is wanted
    conflict: int  # an offered row whose pair was also offered with another value, or -1


def match(wanted: Pairs, offered: Pairs, ranges: Ranges) -> Matches:
    """The values of `wanted` are its row numbers."""
    values = np.empty(len(wanted.rows), np.float64)

    def run(task: slice) -> tuple[int, ...]:
        rows = offered.largest(task)
        slots = np.empty(1 << (rows * _SLOTS_A_ROW + 1).bit_length(), np.int32)
        uses = np.empty((rows, 2), np.int32)
        counts = []
        for index in range(task.start, task.stop):
            theirs = offered.rows[offered.starts[index] : offered.starts[index + 1]]
            ours = wanted.rows[wanted.starts[index] : wanted.starts[index + 1]]
            bits = (len(theirs) * _SLOTS_A_ROW + 1).bit_length()
            *sums, conflict = _match(ours, theirs, theirs.view(np.float64), slots[: 1 << bits], 64 - bits, uses, values)
            counts.append((*sums, conflict if conflict < 0 else offered.starts[index] + conflict))
        return _combined(counts)

    return Matches(values, *_combined(parallel(run, ranges.tasks())))


def _combined(counts: list[tuple[int, ...]]) -> tuple[int, ...]:
    *sums, conflicts = zip(*counts, strict=True)
    return *(int(sum(column)) for column in sums), int(max(conflicts))


@step
def _find(key: int, offered: In, slots: Out, shift: int) -> np.uint64:
    """The slot that holds this key's row, or the empty one where it belongs."""
    slot = np.uint64(key) * GOLDEN >> np.uint64(shift)
    while slots[slot] >= 0 and offered[np.uint64(slots[slot]), 0] != key:
        slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
    return slot


@kernel
def _match(wanted: In, offered: In, numbers: In, slots: Out, shift: int, uses: Out, values: Out) -> tuple[int, ...]:
    """`uses` counts how often the pair that first appears at each row is offered, and wanted."""
    found = distinct = extra = duplicate = 0
    conflict = -1
    for index in range(len(slots)):
        slots[index] = -1
    for row in range(len(offered)):
        slot = _find(offered[row, 0], offered, slots, shift)
        uses[row, 0] = uses[row, 1] = 0
        if slots[slot] < 0:
            slots[slot] = row
            distinct += 1
        elif offered[slots[slot], 1] != offered[row, 1] and numbers[slots[slot], 1] != numbers[row, 1]:
            conflict = row
        uses[np.uint64(slots[slot]), 0] += 1
    for row in range(len(wanted)):
        first = slots[_find(wanted[row, 0], offered, slots, shift)]
        value = np.nan
        if first >= 0:
            value = numbers[np.uint64(first), 1]
            uses[np.uint64(first), 1] += 1
            found += 1
        values[np.uint64(wanted[row, 1])] = value
    for row in range(len(offered)):
        if uses[row, 1]:
            duplicate += max(uses[row, 0] - uses[row, 1], 0)
        else:
            extra += uses[row, 0]
    return found, distinct, extra, duplicate, conflict


def count_pairs(pairs: Pairs, ranges: Ranges) -> int:
    """How many are distinct."""
    return match(Pairs(pairs.rows[:0], np.zeros_like(pairs.starts)), pairs, ranges).distinct
