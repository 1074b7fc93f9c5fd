"""Finds each wanted pair among the offered pairs, and audits what is left over."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.bits import prefetch
from fasteval.kernels.hashing import home_slot
from fasteval.kernels.jit import In, Out, kernel, step
from fasteval.kernels.partition import Pairs, Partition, waves
from fasteval.kernels.threads import parallel

_SLOTS_A_ROW = 4  # Collisions are mispredicted branches, which cost more than the larger table.
_AHEAD = 16


class Matches(NamedTuple):
    values: NDArray[np.float64]  # by wanted row; NaN where nothing was offered
    found: int  # wanted rows whose pair was offered
    distinct: int  # offered pairs
    extra: int  # offered rows whose pair is not wanted
    duplicate: int  # offered rows beyond the times that their pair is wanted
    conflict: tuple[int, int, NDArray[np.float64]] | None  # a user and item that were offered with several values


def match(wanted: Partition | None, offered: Partition, *, values_matter: bool = True) -> Matches:
    """The values of `wanted` are its row numbers."""
    values, totals, conflict = np.empty(wanted.rows if wanted else 0), np.zeros(4, np.int64), None
    for wave in waves(offered, *[wanted] if wanted else []):
        theirs = offered.by_range(wave)
        ours = wanted.by_range(wave) if wanted else Pairs(theirs.rows[:0], np.zeros_like(theirs.starts))
        for *counts, row in parallel(partial(_match_ranges, ours, theirs, values), theirs.tasks()):
            totals += counts
            if row >= 0 and values_matter and conflict is None:
                conflict = theirs.values_of(row)
    found, distinct, extra, duplicate = totals.tolist()
    return Matches(values, found, distinct, extra, duplicate, conflict)


def _match_ranges(ours: Pairs, theirs: Pairs, values: NDArray[np.float64], task: slice) -> tuple[int, ...]:
    rows = theirs.largest(task)
    scratch = np.empty(1 << (rows * _SLOTS_A_ROW + 1).bit_length(), np.int32), np.empty((rows, 2), np.int32)
    tables = ours.starts, ours.rows, theirs.starts, theirs.rows, theirs.rows.view(np.float64)
    return _match(task.start, task.stop, *tables, *scratch, values)


@step
def _find(rows: In, row: int, stop: int, offered: In, base: int, slots: Out, bits: int) -> Any:
    """The slot that holds this row's pair, or the empty one where it belongs."""
    if bits > 17:  # One user has so many rows that the table is out of cache.
        prefetch(slots, home_slot(rows[min(row + _AHEAD, stop - 1), 0], bits))
    key = rows[np.uint64(row), 0]
    slot = home_slot(key, bits)
    while slots[slot] >= 0 and offered[np.uint64(base + slots[slot]), 0] != key:
        slot = (slot + np.uint64(1)) & np.uint64((1 << bits) - 1)
    return slot


@kernel
def _match(
    first: int,
    stop: int,
    wanted_starts: In,
    wanted: In,
    starts: In,
    offered: In,
    numbers: In,
    slots: Out,
    uses: Out,
    values: Out,
) -> tuple[int, ...]:
    """`uses` counts how often the pair that first appears at each row is offered, and wanted."""
    found = distinct = extra = duplicate = 0
    conflict = -1
    for index in range(first, stop):
        base, end, bits = starts[index], starts[index + 1], 1
        while 1 << bits <= (end - base) * _SLOTS_A_ROW:
            bits += 1
        for slot in range(1 << bits):
            slots[slot] = -1
        for row in range(base, end):
            slot = _find(offered, row, end, offered, base, slots, bits)
            local = np.uint64(row - base)
            uses[local, 0] = uses[local, 1] = 0
            if slots[slot] < 0:
                slots[slot] = local
                distinct += 1
            elif (
                offered[base + slots[slot], 1] != offered[row, 1] and numbers[base + slots[slot], 1] != numbers[row, 1]
            ):
                conflict = row
            uses[np.uint64(slots[slot]), 0] += 1
        for row in range(wanted_starts[index], wanted_starts[index + 1]):
            place = slots[_find(wanted, row, wanted_starts[index + 1], offered, base, slots, bits)]
            value = np.nan
            if place >= 0:
                value = numbers[np.uint64(base + place), 1]
                uses[np.uint64(place), 1] += 1
                found += 1
            values[np.uint64(wanted[np.uint64(row), 1])] = value
        for row in range(end - base):
            duplicate += max(uses[row, 0] - uses[row, 1], 0) if uses[row, 1] else 0
            extra += 0 if uses[row, 1] else uses[row, 0]
    return found, distinct, extra, duplicate, conflict
