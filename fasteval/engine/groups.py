"""Sorts rows into groups. Most dumps keep each user's rows together, and such runs are coded and moved whole."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fasteval.engine.rows import Array, Ids, LazyRows, Rows, as_bits, repeated, row_count, taken
from fasteval.kernels import grouping


class Codes(NamedTuple):
    """A code for each row or, where `runs` says where they start, for each run of one id."""

    values: Array
    runs: Array | None = None

    @classmethod
    def of(cls, ids: Ids, code: Callable[[Ids], Array]) -> Codes:
        runs = ids.long_runs()
        return cls(code(ids if runs is None else ids.take(runs[:-1])), runs)

    def by_row(self) -> Array:
        return self.values if self.runs is None else repeated(self.values, np.diff(self.runs))

    def grouped(self, count: int) -> Groups:
        """Group the rows by their codes, which are below `count`."""
        groups = Groups.of(self.values, count)
        return groups if self.runs is None else RunGroups.of_runs(groups, self.runs)


@dataclass(frozen=True)
class Groups:
    """Where rows go when they are sorted by group. Group g is then the rows from `starts[g]` to `starts[g + 1]`."""

    starts: Array
    places: Array | None  # None when the rows are in order already

    @classmethod
    def of(cls, groups: Array, count: int) -> Groups:
        starts = np.zeros(count + 1, np.uint32)
        is_sorted = grouping.count_groups(groups, starts[1:])
        np.cumsum(starts, out=starts)
        if is_sorted:
            return Groups(starts, None)
        places = np.empty(len(groups), np.uint32)
        grouping.find_places(groups, starts[:-1].copy(), places)
        return Groups(starts, places)

    @classmethod
    def by_hash(cls, ids: Ids, count: int) -> Groups:
        def spread(ids: Ids) -> Array:
            groups = np.empty(len(ids.keys), np.int32)
            grouping.spread(ids.keys, count, groups)
            return groups

        return Codes.of(ids, spread).grouped(count)

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts)

    def sort(self, values: Array) -> Array:
        if self.places is None:
            return values
        target = np.empty_like(values)
        grouping.put(as_bits(values), self.places, as_bits(target))
        return target

    def sort_rows(self, rows: Rows) -> Rows:
        return LazyRows(list(rows), row_count(rows), lambda column: self.sort(rows[column]))

    def restore(self, values: Array) -> Array:
        """Put sorted values back into the order of the rows."""
        return values if self.places is None else taken(values, self.places)

    def row_at(self, place: int) -> Array:
        """Give the row that is sorted to this place, as an array of one. It costs a whole sort, and is for messages."""
        return self.sort(np.arange(self.starts[-1], dtype=np.uint32))[place : place + 1]


@dataclass(frozen=True)
class RunGroups(Groups):
    """Groups that are made of whole runs of one user's rows. Here `places` has an entry for each run, not each row."""

    runs: Array
    by_run: Groups  # the same groups, of the runs themselves

    @classmethod
    def of_runs(cls, by_run: Groups, runs: Array) -> RunGroups:
        offsets = np.zeros(len(runs), np.uint32)
        np.cumsum(by_run.sort(np.diff(runs)), out=offsets[1:])
        places = None if by_run.places is None else taken(offsets, by_run.places)
        return cls(taken(offsets, by_run.starts), places, runs, by_run)

    def sort(self, values: Array) -> Array:
        return values if self.places is None else self._copied(values, self.runs, self.places)

    def restore(self, values: Array) -> Array:
        return values if self.places is None else self._copied(values, self.places, self.runs)

    def _copied(self, values: Array, sources: Array, places: Array) -> Array:
        target = np.empty_like(values)
        grouping.copy_runs(as_bits(values), sources, places, np.diff(self.runs), as_bits(target))
        return target
