"""Shards that fit in memory."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce

import polars as pl

from fasteval.shards.shard import ROW, Schemas, Shard, Summary
from fasteval.shards.summary import merge


class MemoryShards:
    in_memory = True

    def __init__(self, schemas: Schemas, shards: list[Mapping[str, pl.DataFrame]], budget: int) -> None:
        self.schemas, self.budget = schemas, budget
        self.shards = [Shard(schemas, tables.__getitem__) for tables in shards]

    def reduce(self, function: Callable[[Shard], Summary]) -> Summary:
        return reduce(merge, map(function, self.shards))

    def collector(self) -> MemoryCollector:
        return MemoryCollector()


class MemoryCollector:
    def __init__(self) -> None:
        self._frames: list[pl.DataFrame] = []

    def add(self, rows: pl.DataFrame) -> None:
        self._frames.append(rows)

    def rows(self, where: pl.Expr | bool = True) -> pl.LazyFrame:
        return in_row_order(pl.concat(self._frames)).lazy().filter(where)


def in_row_order(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.sort(ROW).drop(ROW) if ROW in rows else rows
