"""A split that has been decided: a label for each row, and the training and test rows that follow."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from fasteval.errors import InputError
from fasteval.metrics.survey import Survey
from fasteval.shards.shard import ROW, Shard, Shards, beside

FOLD = "fold"
TEST = 0


@dataclass(frozen=True)
class Split:
    """Fold f tests on the rows labelled f and trains on the others. A single cut is fold 0."""

    label: Callable[[Shard, str], Any]
    described: dict[str, Any] = field(default_factory=dict)
    folds: int = 1
    train_table: str | None = "ratings"
    test_table: str = "ratings"
    numbered: bool = False  # whether a side's rows say where in the input they were

    @classmethod
    def given(cls, train: str | None, test: str, description: str = "") -> Split:
        """Each side is an input of its own."""

        def label(shard: Shard, table: str) -> Any:
            return (np.zeros if table == test else np.ones)(shard[table].height, np.uint8)

        return cls(label, {"kind": "given", "description": description}, 1, train, test)

    def labels(self, shard: Shard, table: str) -> pl.Series:
        def compute() -> dict[str, pl.Series]:
            return {FOLD: pl.Series(FOLD, self.label(shard, table)).cast(pl.UInt8)}

        return shard.keep(f"labels of {table}", compute)[FOLD]

    def side(self, shard: Shard, fold: int, *coded: str, test: bool) -> pl.DataFrame:
        """The test or training rows of a fold, with codes for the `coded` columns."""
        table = self.test_table if test else self.train_table
        assert table is not None
        if self.train_table != self.test_table:
            return shard.coded(table, *coded)
        # Ids that are their own codes need not be filtered twice.
        same = [column for column in coded if shard.codes(column).are_ids]
        rows = beside(
            shard.coded(table, *(column for column in coded if column not in same)), self.labels(shard, table)
        )
        if self.numbered and ROW not in rows:
            rows = beside(rows, pl.int_range(rows.height, eager=True).alias(ROW))
        chosen = rows.lazy().filter(pl.col(FOLD) == fold if test else pl.col(FOLD) != fold).drop(FOLD).collect()
        return chosen.hstack([chosen[column].alias(f"{column}_code") for column in same])

    def survey(self, shards: Shards) -> Survey:
        tables = [table for table in dict.fromkeys((self.train_table, self.test_table)) if table]

        def of_shard(shard: Shard) -> Survey:
            surveys = (
                Survey.of(shard[table]["rating"], self.labels(shard, table), max(self.folds, 2)) for table in tables
            )
            return reduce(Survey.__add__, surveys)

        survey = shards.reduce(of_shard)
        if self.train_table is not None:
            self.require_both_sides(survey.without(TEST).n, survey.spread([TEST]).n)
        return survey

    def require_both_sides(self, train: int, test: int) -> None:
        if not (train and test):
            raise InputError(
                f"The split ({self.described['description']}) leaves no {'test' if train else 'training'} rows "
                f"out of {train + test:,}. Choose another --split, --test-size, --at or --last."
            )
