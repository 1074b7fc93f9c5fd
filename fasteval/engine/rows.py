"""Rows as the engine holds them: equally long NumPy columns, in which every id is a number."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fasteval.io import ids
from fasteval.kernels import grouping

Array = NDArray[Any]
Rows = Mapping[str, Array]

ROW = "row"  # A row's place among the used rows of its input.
_LONG_RUN = 8


class Ids(NamedTuple):
    """An integer id is its own key. A text id has its stable hash as key, and a second hash, never 0, as check."""

    keys: Array
    checks: Array | None = None

    @classmethod
    def of(cls, rows: Rows, column: str) -> Ids:
        return cls(rows[column], rows.get(f"{column} check"))

    @classmethod
    def hashed(cls, column: pl.Series) -> Ids:
        return cls(*ids.hashed(column))

    def columns(self, column: str) -> dict[str, Array]:
        return {column: self.keys} if self.checks is None else {column: self.keys, f"{column} check": self.checks}

    def frame(self, column: str) -> pl.DataFrame:
        """Give the ids as two Int64 columns, whatever their kind, so that any two such frames join."""
        checks = np.zeros(len(self.keys), np.int64) if self.checks is None else self.checks
        return pl.DataFrame(Ids(self.keys.astype(np.int64, copy=False), checks).columns(column))

    def map(self, function: Callable[[Array], Array]) -> Ids:
        return Ids(function(self.keys), None if self.checks is None else function(self.checks))

    def take(self, places: Array) -> Ids:
        return self.map(lambda values: taken(values, places))

    def equals(self, other: Ids) -> bool:
        if (self.checks is None) != (other.checks is None) or not np.array_equal(self.keys[:64], other.keys[:64]):
            return False
        if not np.array_equal(self.keys, other.keys):
            return False
        return self.checks is None or other.checks is None or np.array_equal(self.checks, other.checks)

    def runs(self) -> Array:
        """Find where each run of one id starts, and then the end."""
        found = self._runs(len(self.keys))
        assert found is not None
        return found

    def long_runs(self) -> Array | None:
        """Find the runs if they are long enough on average to be worth handling whole."""
        return self._runs(len(self.keys) // _LONG_RUN) if len(self.keys) else None

    def _runs(self, most: int) -> Array | None:
        starts = np.empty(most + grouping.STRIP + 2, np.uint32)
        count = grouping.find_runs(self.keys, self.checks, starts)
        return starts[: count + 1] if 0 <= count <= most else None


class LazyRows(Mapping[str, Array]):
    """Rows whose columns are each fetched when they are first used."""

    def __init__(self, columns: Sequence[str], count: int, fetch: Callable[[str], Array]) -> None:
        self.count = count
        self._fetch = fetch
        self._columns: dict[str, Array | None] = dict.fromkeys(columns)

    def __getitem__(self, column: str) -> Array:
        if (values := self._columns[column]) is None:
            values = self._columns[column] = self._fetch(column)
        return values

    def __contains__(self, column: object) -> bool:
        return column in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def row_count(rows: Rows) -> int:
    return rows.count if isinstance(rows, LazyRows) else len(next(iter(rows.values())))


def as_bits(values: Array) -> Array:
    """View the values as unsigned integers, so that one compiled kernel moves all types of a size."""
    return values.view(f"u{values.itemsize}")


def taken(values: Array, places: Array) -> Array:
    """Give the values at these places, which must be in range."""
    target = np.empty(len(places), values.dtype)
    grouping.fetch(as_bits(values), as_bits(places), as_bits(target))
    return target


def repeated(values: Array, lengths: Array) -> Array:
    """Give each value as many times as its length says."""
    target = np.empty(int(lengths.sum()), values.dtype)
    grouping.repeat(as_bits(values), lengths.astype(np.uint32, copy=False), as_bits(target))
    return target


def take(rows: Rows, places: Array) -> Rows:
    return LazyRows(list(rows), len(places), lambda column: taken(rows[column], places))


def marked(mask: NDArray[np.bool_]) -> Array:
    """List the places at which the mask is true."""
    places = np.empty(np.count_nonzero(mask), np.uint32)
    if len(places):
        grouping.find_marked(mask.view(np.uint8), places)
    return places


def where(rows: Rows, mask: NDArray[np.bool_]) -> Rows:
    return rows if mask.all() else take(rows, marked(mask))


def beside(rows: Rows, more: Rows, without: Sequence[str] = ()) -> Rows:
    columns = [column for column in dict.fromkeys([*rows, *more]) if column not in without]
    return LazyRows(columns, row_count(rows), lambda column: more[column] if column in more else rows[column])


def concat(parts: Sequence[Rows]) -> Rows:
    """Join rows end to end. A part that lacks a column, as integer ids lack their checks, holds zeros there."""
    parts = [part for part in parts if row_count(part)] or parts[:1]
    if len(parts) == 1:
        return parts[0]

    def joined(column: str) -> Array:
        return np.concatenate([part[column] if column in part else np.zeros(row_count(part), bool) for part in parts])

    columns = list(dict.fromkeys(column for part in parts for column in part))
    return LazyRows(columns, sum(map(row_count, parts)), joined)


def sliced(rows: Rows, span: slice) -> Rows:
    return LazyRows(list(rows), span.stop - span.start, lambda column: rows[column][span])
