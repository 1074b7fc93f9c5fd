"""A shard's test rows and training rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from fasteval.engine.groups import Groups
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Array, Ids, Rows, beside, concat, row_count, sliced, where
from fasteval.engine.steps import Shard
from fasteval.splits.base import LABEL, TEST, TRAINING, Fold, Split
from fasteval.splits.labelling import HELD, TRAINING_ROWS, USER_SUMS, summed_runs

USER_CODE = "__user code"


class TestRows(NamedTuple):
    """The test rows of every fold, one fold after another."""

    indexed: Indexed
    spans: list[slice]

    @classmethod
    def whole(cls, indexed: Indexed) -> TestRows:
        return cls(indexed, [slice(0, indexed.count)])

    @property
    def rows(self) -> Rows:
        return self.indexed.rows


def held_rows(shard: Shard, split: Split) -> Rows:
    """Give the held rows with their final labels."""
    rows = shard[HELD]
    if split.settles:
        settled = shard.stored("labels", lambda: {HELD: {LABEL: split.settle(Indexed(rows))}})
        return beside(rows, settled[HELD])
    return rows if LABEL in rows else beside(rows, {LABEL: np.full(row_count(rows), TEST, np.uint8)})


def test_rows(shard: Shard, split: Split) -> TestRows:
    if LABEL not in shard[HELD]:  # There is one fold, and every held row is in it.
        return TestRows.whole(shard.shared(HELD, Indexed))
    held = held_rows(shard, split)
    groups = Groups.of(held[LABEL], split.label_count)
    starts = groups.starts[TEST : TEST + len(split.folds) + 1].tolist()
    rows = sliced(groups.sort_rows(held), slice(starts[0], starts[-1]))
    spans = [slice(starts[fold] - starts[0], starts[fold + 1] - starts[0]) for fold in range(len(split.folds))]
    return TestRows(Indexed(rows), spans)


def trainable_rows(shard: Shard, split: Split) -> Rows:
    """Give the rows that train in some fold, and perhaps others, with their labels."""
    always = beside(shard[TRAINING_ROWS], {LABEL: np.full(row_count(shard[TRAINING_ROWS]), TRAINING, np.uint8)})
    return concat([always, held_rows(shard, split)]) if split.holds_training else always


def training_rows(shard: Shard, split: Split, fold: Fold) -> Rows:
    rows = trainable_rows(shard, split)
    return where(rows, fold.trains(rows[LABEL]))


def user_totals(shard: Shard, split: Split, fold: Fold, codes_of: Callable[[Ids], Array]) -> pl.LazyFrame:
    """Plan the count `n` and the `sum` of each user's training ratings, by the user's code."""
    partial_sums = shard[USER_SUMS]
    if split.holds_training:
        held = held_rows(shard, split)
        partial_sums = concat([partial_sums, summed_runs(held, held[LABEL], fold)])
    codes = codes_of(Ids.of(partial_sums, "user"))
    frame = pl.LazyFrame({USER_CODE: codes, "n": partial_sums["n"], "sum": partial_sums["sum"]})
    return frame.group_by(USER_CODE).agg(pl.col("n", "sum").sum()).filter(pl.col("n") > 0)
