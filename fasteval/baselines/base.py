"""What all baselines share: how they learn across shards, and the left join that predicts."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self, Unpack

import polars as pl

from fasteval.errors import UsageError
from fasteval.io.ids import common_type
from fasteval.io.read import Input, Source
from fasteval.io.request import ReadOptions, Request
from fasteval.metrics.survey import Spread, Survey
from fasteval.scale import RatingScale, ScaleLike
from fasteval.shards.frames import read_frame
from fasteval.shards.load import load_in_memory
from fasteval.shards.shard import Shard, Shards, beside
from fasteval.shards.summary import Totals
from fasteval.splits.folds import FOLD, Split
from fasteval.stats import flagged_if_sorted, stats_by

COLD = "cold"


@dataclass(frozen=True)
class TrainingRows:
    """One fold's training rows, in whichever shard."""

    split: Split
    fold: int

    @property
    def table(self) -> str:
        return self.split.train_table or ""

    def lazy(self, shard: Shard, key: str) -> pl.LazyFrame:
        """Ready to be grouped by `key`, which is `user_code` or `item`."""
        rows = shard.coded(self.table, "user") if key == "user_code" else shard[self.table]
        return flagged_if_sorted(beside(rows, self.split.labels(shard, self.table)), key).filter(
            pl.col(FOLD) != self.fold
        )


@dataclass(frozen=True)
class Training:
    """One fold's training rows in all shards, and what is known about them."""

    shards: Shards
    rows: TrainingRows
    survey: Survey
    scale: RatingScale

    @cached_property
    def spread(self) -> Spread:
        return self.survey.without(self.rows.fold)

    @cached_property
    def items(self) -> pl.DataFrame:
        """`item`, `n` and `sum`."""
        rows = self.rows

        def totals(shard: Shard) -> Totals:
            return Totals(stats_by(rows.lazy(shard, "item"), "item").select("item", "n", "sum").collect(), "item")

        return self.shards.reduce(totals).frame


class Baseline:
    """State by item is learnt from all shards. State by user lives inside a shard."""

    name: str
    needs: tuple[str, ...] = ()  # the id columns that it predicts from
    working_bytes = 0  # memory for each training row, beyond the row itself
    _spread: Spread | None = None
    _users: pl.LazyFrame | None = None

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def fit(self, train: Source, *, scale: ScaleLike | None = None, **options: Unpack[ReadOptions]) -> Self:
        """Learn from a path or any frame, in memory."""
        shards = load_in_memory({"train": Input(train, Request("ratings", (*self.needs, "rating")), options)})
        split = Split.given("train", "")
        rows, (shard,) = TrainingRows(split, 0), shards.shards
        survey = Survey.of(shard["train"]["rating"], split.labels(shard, "train"), 2)
        self.learn(Training(shards, rows, survey, survey.scale(scale)))
        if (users := self._learn_users(shard, rows)) is not None:
            table = users.collect()
            self._users = (
                table.with_columns(user=shard.codes("user").ids.gather(table["user_code"])).drop("user_code").lazy()
            )
        return self

    def predict(self, test: Source, **options: Unpack[ReadOptions]) -> pl.LazyFrame:
        """The test rows in their order, with `prediction`, and `cold` where training had not seen an id."""
        if self._spread is None:
            raise UsageError(f"Call fit on {self.name} before predict.")
        optional = tuple(role for role in ("user", "item", "rating") if role not in self.needs)
        request = Request("ratings", self.needs, optional, keep_all=True, keep_unrated=True)
        return self.plan(read_frame(test, request, options).lazy())

    def learn(self, training: Training) -> None:
        self._spread = training.spread

    def within(self, shard: Shard, rows: TrainingRows) -> Self:
        """A copy that also knows this shard's users."""
        local = copy.copy(self)
        local._users = self._learn_users(shard, rows)
        return local

    def plan(self, test: pl.LazyFrame) -> pl.LazyFrame:
        assert self._spread is not None
        tables = [table for table in (self._users, self._item_table()) if table is not None]
        learnt, joined = [], test
        for table in tables:
            schema = table.collect_schema()
            key = next(name for name in schema if not name.startswith("__"))
            kind = common_type([schema[key], test.collect_schema()[key]])
            columns = [name for name in schema if name != key]
            joined = joined.join(
                table.select(pl.col(key).cast(kind).alias("__key"), *columns),
                left_on=pl.col(key).cast(kind) if test.collect_schema()[key] != kind else key,
                right_on="__key",
                how="left",
                maintain_order="left",
            ).drop("__key", strict=False)
            learnt += columns
        cold = pl.any_horizontal(pl.col(learnt).is_null()) if learnt else pl.lit(False)
        return joined.with_columns(prediction=self._prediction(self._spread), cold=cold).drop(learnt)

    def _learn_users(self, shard: Shard, rows: TrainingRows) -> pl.LazyFrame | None:
        """`user_code`, and columns whose names start with two underscores."""
        return None

    def _item_table(self) -> pl.LazyFrame | None:
        """`item`, and columns whose names start with two underscores."""
        return None

    def _prediction(self, spread: Spread) -> pl.Expr:
        raise NotImplementedError
