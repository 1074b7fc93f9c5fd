"""Finds the text of ids again, in the names that coding set aside."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from fasteval.engine.dictionary import Dictionary
from fasteval.engine.rows import Ids
from fasteval.engine.steps import Batch, Engine, Step, Table, summing

_SCHEMA = pl.Schema({"id": pl.Int64(), "id check": pl.Int64(), "text": pl.String()})


@dataclass(frozen=True)
class Names:
    engine: Engine
    tables: Sequence[Table]

    def scan(self, choose: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
        """Gather what a function picks from each frame of `id`, `id check` and `text`. An id may come twice."""
        step: Callable[[], Step[Batch]] = summing(lambda batch: [choose(batch.frame)])
        found: list[pl.DataFrame] = [frame for table in self.tables for frame in self.engine.replay(table, step).total]
        return pl.concat(found or [choose(_SCHEMA.to_frame())])

    def known(self, ids: Ids) -> pl.DataFrame:
        """Give the names of those of the ids that are text ids of some input."""
        wanted = Dictionary()
        wanted.encode(ids)

        def choose(names: pl.DataFrame) -> pl.DataFrame:
            return names.filter(wanted.find(Ids(names["id"].to_numpy(), names["id check"].to_numpy())) < wanted.size)

        return self.scan(choose).unique()

    def of(self, ids: Ids) -> pl.Series:
        """Give the ids as text."""
        wanted = ids.frame("id")
        if ids.checks is None or not ids.checks.any():
            return wanted["id"].cast(pl.String)
        named = wanted.join(self.known(ids), on=wanted.columns, how="left", maintain_order="left")
        return named["text"].fill_null(named["id"].cast(pl.String))
