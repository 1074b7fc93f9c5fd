"""Sorts (user, item, value) rows into ranges of users, each small enough to work on in cache."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.chunks import aligned
from fasteval.kernels.jit import In, Out, kernel
from fasteval.kernels.threads import parallel, spans, thread_count

_ROWS_A_RANGE = 1 << 14
_MAX_RANGES = 1 << 11  # More write streams than this spill out of cache.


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

    def tasks(self) -> list[slice]:
        return spans(self.count, self.count // (8 * thread_count()) + 1)


@dataclass(frozen=True)
class Pairs:
    """Rows of `user << 32 | item` and a value's 64 bits. Group g is `rows[starts[g]:starts[g + 1]]`."""

    rows: NDArray[np.int64]
    starts: NDArray[np.int64]

    def largest(self, groups: slice) -> int:
        return int(np.diff(self.starts[groups.start : groups.stop + 1]).max())


def partition(users: Any, items: Any, values: Any | None, ranges: Ranges) -> Pairs:
    """Group rows by range, keeping their order. Without `values`, a row's value is its number."""
    pieces = aligned(users, items, *([] if values is None else [values]), size=1 << 21)
    counts = np.zeros((len(pieces), ranges.count), np.int64)
    parallel(lambda index: _count(pieces[index][1][0], ranges.shift, counts[index]), range(len(pieces)))
    starts = np.concatenate([[0], counts.sum(axis=0).cumsum()])
    cursors = starts[:-1] + counts.cumsum(axis=0) - counts
    rows = np.empty((len(users), 2), np.int64)

    def scatter(index: int) -> None:
        start, columns = pieces[index]
        bits = np.arange(start, start + len(columns[0])) if values is None else columns[2].view(np.int64)
        _scatter(columns[0], columns[1], bits, ranges.shift, cursors[index], rows)

    parallel(scatter, range(len(pieces)))
    return Pairs(rows, starts)


def group_by_user(users: Any, items: Any, values: Any | None, ranges: Ranges) -> Pairs:
    """As `partition`, with one group a user."""
    pairs = partition(users, items, values, ranges)
    starts = np.full((ranges.count << ranges.shift) + 1, len(users), np.int64)

    def group(task: slice) -> None:
        scratch = np.empty((pairs.largest(task), 2), np.int64)
        _group(pairs.rows, pairs.starts, task.start, task.stop, ranges.shift, scratch, starts)

    parallel(group, ranges.tasks())
    return Pairs(pairs.rows, starts[: ranges.users + 1])


@kernel
def _count(users: In, shift: int, counts: Out) -> None:
    for row in range(len(users)):
        counts[np.uint64(users[row] >> shift)] += 1


@kernel
def _scatter(users: In, items: In, values: In, shift: int, cursors: Out, rows: Out) -> None:
    for row in range(len(users)):
        target = np.uint64(users[row] >> shift)
        at = np.uint64(cursors[target])
        cursors[target] += 1
        rows[at, 0] = np.int64(users[row]) << 32 | items[row]
        rows[at, 1] = values[row]


@kernel
def _group(rows: Out, bounds: In, first: int, stop: int, shift: int, scratch: Out, starts: Out) -> None:
    for index in range(first, stop):
        low, high = bounds[index], bounds[index + 1]
        for user in range(index << shift, index + 1 << shift):
            starts[user] = 0
        for row in range(high - low):
            at = np.uint64(low + row)
            scratch[row, 0], scratch[row, 1] = rows[at, 0], rows[at, 1]
            starts[np.uint64(rows[at, 0] >> 32)] += 1
        end = low
        for user in range(index << shift, index + 1 << shift):
            end += starts[user]
            starts[user] = end
        # Filling each user from its end leaves `starts` at the starts.
        for row in range(high - low - 1, -1, -1):
            key = scratch[np.uint64(row), 0]
            starts[np.uint64(key >> 32)] -= 1
            at = np.uint64(starts[np.uint64(key >> 32)])
            rows[at, 0], rows[at, 1] = key, scratch[np.uint64(row), 1]
