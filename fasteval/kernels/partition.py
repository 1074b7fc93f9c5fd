"""Sorts (user, item, value) rows into ranges of users, each small enough to work on in cache.

Large inputs go through in a few waves that share one buffer. Reading the columns again for each wave
costs less than the page faults of a full second copy, and the memory stays low.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.bits import prefetch
from fasteval.kernels.chunks import aligned
from fasteval.kernels.jit import In, Out, kernel
from fasteval.kernels.threads import parallel, spans, thread_count

_ROWS_A_RANGE = 1 << 13
_MAX_RANGES = 1 << 13
_ROWS_A_WAVE = 1 << 22
_MAX_WAVES = 4
_SELECTION = 1 << 11


@dataclass(frozen=True)
class Ranges:
    """Range r holds the user codes for which `code >> shift == r`."""

    users: int
    shift: int

    @classmethod
    def fitting(cls, users: int, rows: int) -> Ranges:
        wanted = min(rows // _ROWS_A_RANGE + 1, _MAX_RANGES)
        return cls(users, (users // wanted).bit_length())

    @property
    def count(self) -> int:
        return (self.users >> self.shift) + 1

    def users_in(self, wave: slice) -> slice:
        return slice(min(wave.start << self.shift, self.users), min(wave.stop << self.shift, self.users))


@dataclass(frozen=True)
class Pairs:
    """Rows of `user << 32 | item` and a value's 64 bits. Group g is `rows[starts[g]:starts[g + 1]]`."""

    rows: NDArray[np.int64]
    starts: NDArray[np.int64]

    def largest(self, groups: slice) -> int:
        return int(np.diff(self.starts[groups.start : groups.stop + 1]).max())

    def tasks(self) -> list[slice]:
        groups = len(self.starts) - 1
        return spans(groups, groups // (4 * thread_count()) + 1)

    def values_of(self, row: int) -> tuple[int, int, NDArray[np.float64]]:
        """The user and item at this row, and the distinct values that the pair has."""
        key = int(self.rows[row, 0])
        return (
            key >> 32,
            int(np.int64(key).astype(np.int32)),
            np.unique(self.rows[self.rows[:, 0] == key, 1].view(np.float64)),
        )


class Partition:
    """One table's rows. Without `values`, a row's value is its number. Rows keep their order in a group."""

    def __init__(self, users: Any, items: Any, values: Any | None, ranges: Ranges) -> None:
        self.ranges, self.rows = ranges, len(users)
        self._pieces = aligned(users, items, *([] if values is None else [values]), size=1 << 19)
        self._counts = np.zeros((len(self._pieces), ranges.count), np.int32)
        parallel(lambda at: _count(self._pieces[at][1][0], ranges.shift, self._counts[at]), range(len(self._pieces)))
        self.sizes = self._counts.sum(axis=0, dtype=np.int64)
        self._buffer = np.empty((0, 2), np.int64)

    def by_range(self, wave: slice) -> Pairs:
        """The wave's rows, which last until the next wave is asked for."""
        counts, starts = self._counts[:, wave], np.concatenate([[0], self.sizes[wave].cumsum()])
        cursors = np.ascontiguousarray(starts[:-1] + counts.cumsum(axis=0, dtype=np.int64) - counts)
        if len(self._buffer) < starts[-1]:
            # Room for a larger wave costs nothing until it is touched.
            self._buffer = np.empty((min(2 * starts[-1], self.rows), 2), np.int64)
        rows = self._buffer[: starts[-1]]

        def scatter(at: int) -> None:
            start, (users, items, *values) = self._pieces[at]
            bits = values[0].view(np.int64) if values else _NO_VALUES
            selection = np.empty(_SELECTION + 1, np.uint32)
            _scatter(users, items, bits, start, self.ranges.shift, wave.start, cursors[at], selection, rows)

        parallel(scatter, np.flatnonzero(counts.any(axis=1)).tolist())
        return Pairs(rows, starts)

    def by_user(self, wave: slice) -> Pairs:
        """As `by_range`, with one group for each of the wave's users."""
        pairs, shift, users = self.by_range(wave), self.ranges.shift, self.ranges.users_in(wave)
        starts = np.full((wave.stop - wave.start << shift) + 1, len(pairs.rows), np.int64)

        def group(task: slice) -> None:
            scratch = np.empty((pairs.largest(task), 2), np.int64)
            _group(pairs.rows, pairs.starts, task.start, task.stop, shift, wave.start << shift, scratch, starts)

        parallel(group, pairs.tasks())
        return Pairs(pairs.rows, starts[: users.stop - users.start + 1])


def waves(*tables: Partition) -> list[slice]:
    """Spans of ranges, with about as many of these tables' rows each."""
    ends = np.sum([table.sizes for table in tables], axis=0).cumsum()
    count = min(max(table.rows for table in tables) // _ROWS_A_WAVE + 1, _MAX_WAVES)
    cuts = {0, *np.searchsorted(ends, np.linspace(0, ends[-1], count + 1)[1:-1]).tolist(), len(ends)}
    return [slice(first, stop) for first, stop in pairwise(sorted(cuts))]


_NO_VALUES = np.empty(0, np.int64)


@kernel
def _count(users: In, shift: int, counts: Out) -> None:
    # Sorted users would add to one counter again and again, each add waiting for the last.
    for start in range(0, len(users), 64):
        rows = range(np.uint64(start), np.uint64(min(start + 64, len(users))))
        differing = 0
        for row in rows:
            differing |= users[row] ^ users[start]
        if differing >> shift:
            for row in rows:
                counts[np.uint64(users[row] >> shift)] += 1
        else:
            counts[users[start] >> shift] += min(64, len(users) - start)


@kernel
def _scatter(
    users: In, items: In, values: In, base: int, shift: int, first: int, cursors: Out, selection: Out, rows: Out
) -> None:
    for start in range(0, len(users), _SELECTION):
        # Picked without a branch, since in shuffled rows the wave cannot be predicted.
        picked = np.uint64(0)
        for row in range(np.uint64(start), np.uint64(min(start + _SELECTION, len(users)))):
            selection[picked] = row
            picked += np.uint64(np.uint64((users[row] >> shift) - first) < np.uint64(len(cursors)))
        for index in range(picked):
            place = selection[index]
            target = np.uint64((users[place] >> shift) - first)
            at = np.uint64(cursors[target])
            cursors[target] += 1
            prefetch(rows, np.uint64(2) * at + np.uint64(16))
            rows[at, 0] = np.int64(users[place]) << 32 | np.uint32(items[place])
            rows[at, 1] = values[place] if len(values) else base + place


@kernel
def _group(rows: Out, bounds: In, first: int, stop: int, shift: int, base: int, scratch: Out, starts: Out) -> None:
    for index in range(first, stop):
        low, high = bounds[index], bounds[index + 1]
        for user in range(index << shift, index + 1 << shift):
            starts[user] = 0
        for row in range(high - low):
            at = np.uint64(low + row)
            scratch[row, 0], scratch[row, 1] = rows[at, 0], rows[at, 1]
            starts[np.uint64((rows[at, 0] >> 32) - base)] += 1
        end = low
        for user in range(index << shift, index + 1 << shift):
            end += starts[user]
            starts[user] = end
        # Filling each user from its end leaves `starts` at the starts.
        for row in range(high - low - 1, -1, -1):
            key = scratch[np.uint64(row), 0]
            local = np.uint64((key >> 32) - base)
            starts[local] -= 1
            at = np.uint64(starts[local])
            rows[at, 0], rows[at, 1] = key, scratch[np.uint64(row), 1]
