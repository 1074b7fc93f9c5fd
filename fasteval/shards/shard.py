"""One shard, and what every engine offers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from typing import Protocol, TypeVar

import numpy as np
import polars as pl

from fasteval.errors import InputError
from fasteval.io import ids
from fasteval.kernels.partition import Partition, Ranges

ROW = "row"  # A row's place in its input. Shards carry it once they no longer hold rows in that order.
Summary = TypeVar("Summary")
Kept = dict[str, pl.Series]
Schemas = dict[str, dict[str, pl.DataType]]

# Not the multiplier of the kernels' hash tables, whose slots would then crowd within a shard.
_SPREAD = np.uint64(0xD6E8FEB86659FD93)


class Shard:
    is_part = False  # whether it holds only a scattering of the users

    def __init__(self, schemas: Schemas, read: Callable[[str], pl.DataFrame]) -> None:
        self.schemas, self._read = schemas, read
        self._tables: dict[str, pl.DataFrame] = {}
        self._codes: dict[str, ids.Codes] = {}
        self._kept: dict[str, Kept] = {}

    def __getitem__(self, table: str) -> pl.DataFrame:
        if table not in self._tables:
            self._tables[table] = self._read(table)
        return self._tables[table]

    def codes(self, column: str) -> ids.Codes:
        """Dense codes for a column, shared by every table that has it."""
        if column not in self._codes:
            columns = {table: self[table][column] for table, schema in self.schemas.items() if column in schema}
            # Numbering one grouped table is nearly free. Shuffled predictions beside it would cost more than it saves.
            sparse = self.is_part and column == "user" and len(columns) == 1
            self._codes[column] = ids.encode(columns, sparse=sparse)
        return self._codes[column]

    def coded(self, table: str, *columns: str) -> pl.DataFrame:
        """The table with `user_code` or `item_code`, for those of these columns that it has."""
        present = [column for column in columns if column in self.schemas[table]]
        codes = [self.codes(column).columns[table].alias(f"{column}_code") for column in present]
        return beside(self[table], *codes)

    def ranges(self) -> Ranges:
        return Ranges.fitting(self.codes("user").size, max(self[table].height for table in self.schemas))

    def keep(self, name: str, compute: Callable[[], Kept]) -> Kept:
        """Work that later passes over this shard can reuse."""
        if name not in self._kept:
            self._kept[name] = self._fetch(name, compute)
        return self._kept[name]

    def _fetch(self, name: str, compute: Callable[[], Kept]) -> Kept:
        return compute()


class Collector(Protocol):
    """Takes rows from each shard, and gives them back in the input's order."""

    def add(self, rows: pl.DataFrame) -> None: ...

    def rows(self, where: pl.Expr | bool = True) -> pl.LazyFrame: ...


class Shards(Protocol):
    schemas: Schemas
    budget: int
    in_memory: bool

    def reduce(self, function: Callable[[Shard], Summary]) -> Summary:
        """Run the function on every shard, and merge what it returns (see `summary.merge`)."""

    def collector(self) -> Collector: ...


def unified(seen: Iterable[tuple[str, Mapping[str, pl.DataType]]], shared: Iterable[str]) -> Schemas:
    """One schema a table. The `shared` columns get one type in all tables."""
    types: dict[str, dict[str, set[pl.DataType]]] = {}
    across: dict[str, set[pl.DataType]] = {column: set() for column in shared}
    for table, schema in seen:
        for column, kind in schema.items():
            types.setdefault(table, {}).setdefault(column, across.get(column, set())).add(kind)
    return {
        table: {name: ids.common_type(kinds) for name, kinds in columns.items()} for table, columns in types.items()
    }


def joined(frames: list[pl.DataFrame], schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    wanted = pl.Schema(schema)

    def conformed(frame: pl.DataFrame) -> pl.DataFrame:
        absent = pl.repeat(None, frame.height, eager=True)
        return pl.DataFrame(
            {name: _cast(frame.get_column(name, default=absent), kind) for name, kind in wanted.items()}
        )

    return pl.concat([frame if frame.schema == wanted else conformed(frame) for frame in frames] or [wanted.to_frame()])


def _cast(column: pl.Series, kind: pl.DataType) -> pl.Series:
    try:
        return column.cast(kind)
    except pl.exceptions.PolarsError:
        name = column.name.removeprefix("column:")
        raise InputError(
            f'The column "{name}" holds {column.dtype} in some rows, and another type in others.'
        ) from None


def beside(rows: pl.DataFrame, *columns: pl.Series) -> pl.DataFrame:
    """With these columns too, cut into the same chunks. Polars would later copy a frame whose chunks differ."""
    lengths = rows.to_series().chunk_lengths()
    pieces = list(zip(accumulate(lengths, initial=0), lengths, strict=False))
    return rows.hstack([pl.concat([column.slice(*piece) for piece in pieces]) for column in columns])


def by_user(frame: pl.DataFrame, groups: int) -> tuple[pl.DataFrame, list[int]]:
    """The rows sorted into groups by a hash of the user, and where each group starts."""
    keys = ids.keys(frame["user"]) if "user" in frame else np.arange(frame.height)
    spread = keys.view(np.uint64) * _SPREAD >> np.uint64(32)
    group = (spread * np.uint64(groups) >> np.uint64(32)).astype(np.int32)
    pairs = Partition(group, group, None, Ranges(groups - 1, 0)).by_range(slice(0, groups))
    return frame[pl.Series(pairs.rows[:, 1].astype(np.uint32))], pairs.starts.tolist()
