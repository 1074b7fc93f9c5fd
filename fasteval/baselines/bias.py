"""Mean + user bias + item bias, by alternating damped means."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from fasteval.baselines.base import OF_ITEM, OF_USER, Baseline, CodesOf, Training
from fasteval.engine.dictionary import Dictionary
from fasteval.engine.needs import Needs
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Array, Ids, Rows
from fasteval.engine.steps import Shard
from fasteval.errors import UsageError
from fasteval.kernels.bias import sweep
from fasteval.kernels.grouping import sum_training
from fasteval.metrics.survey import Spread
from fasteval.settings import require_count
from fasteval.splits.base import LABEL, Fold, Split
from fasteval.splits.sides import USER_CODE, trainable_rows

MAX_EPOCHS = 1000


class Bias(Baseline):
    """Predicts the mean plus a user's and an item's bias, as Surprise's `BaselineOnly` does.

    Args:
        epochs: The number of alternating sweeps over the items and the users.
        user: The damping of a user's bias, which shrinks it as that many more ratings without a bias would.
        item: The damping of an item's bias.

    >>> train = pl.DataFrame({"user": [1, 1, 2], "item": [1, 2, 1], "rating": [4, 5, 1]})
    >>> fe.Bias(epochs=1, user=0, item=0).fit(train).predict(train).collect()["prediction"].round(2).to_list()
    [3.25, 5.0, 1.0]
    """

    needs = Needs.reading("user", "item") | Needs(item_sums=True, training_rows=True, shard_bytes=32)

    def __init__(self, epochs: int = 10, user: float = 15, item: float = 10) -> None:
        if not (0 <= user < math.inf and 0 <= item < math.inf):
            raise UsageError(f"The bias model's dampings are numbers from 0 up, not {user} and {item}.")
        self.epochs = require_count("epochs", epochs, MAX_EPOCHS)
        self.user, self.item = float(user), float(item)
        is_default = (epochs, user, item) == (10, 15, 10)
        self.name = "bias" if is_default else f"bias:epochs={epochs},user={user:g},item={item:g}"

    def learn(self, training: Training) -> None:
        """User biases follow from item biases and a shard's own rows, so only the items travel."""
        super().learn(training)
        dataset, mean = training.dataset, training.dataset.spread(training.fold).mean
        self._sweeps = _Sweeps(dataset.split, training.fold, dataset.items.dictionary, mean, self.user)
        counts, sums = training.item_totals()
        residuals, damped = sums - mean * counts, np.maximum(self.item + counts, 1)
        biases = residuals / damped
        for _ in range(self.epochs - 1):
            biases = (residuals - dataset.shards.run(partial(_Epoch, self._sweeps, biases)).total) / damped
        self._learn_items(training, biases, counts)

    def _learn_users(self, shard: Shard, codes_of: CodesOf) -> pl.LazyFrame:
        assert self._item_values is not None
        users = self._sweeps.run(shard, self._item_values, None)
        table = pl.LazyFrame({USER_CODE: codes_of(Ids.of(users, "user")), OF_USER: users["bias"]})
        return table.filter(pl.Series(users["n"] > 0))

    def _prediction(self, spread: Spread) -> pl.Expr:
        raw = spread.mean + pl.col(OF_USER).fill_null(0) + pl.col(OF_ITEM).fill_null(0)
        return raw.clip(spread.low, spread.high)


@dataclass(frozen=True)
class _Sweeps:
    """The passes over one fold's training rows."""

    split: Split
    fold: Fold
    items: Dictionary
    mean: float
    damping: float

    def run(self, shard: Shard, item_biases: Array, raters: Array | None) -> Rows:
        """Give the shard's users with `n` and `bias`, and add each bias to the `raters` of the user's items."""
        layout = shard.stored("rows by user", partial(self._by_user, shard))
        totals = shard.stored(f"users of fold {self.fold.test}", partial(self._totals, layout))["users"]
        rows, biases = layout["rows"], np.empty(len(totals["n"]))
        weights = self.fold.trains(np.arange(256)).astype(np.float64)
        by_row = layout["starts"]["start"], rows["item"], rows[LABEL], weights
        sweep(*by_row, totals["n"], totals["sum"], self.damping, item_biases, biases, raters)
        return {**layout["users"], "n": totals["n"], "bias": biases}

    def _by_user(self, shard: Shard) -> Mapping[str, Rows]:
        """Sort the rows by user once, for every fold."""
        indexed = Indexed(trainable_rows(shard, self.split))
        groups, rows = indexed.by_user(), indexed.rows
        columns = {"item": self.items.find(Ids.of(rows, "item")), "rating": rows["rating"], LABEL: rows[LABEL]}
        return {
            "rows": groups.sort_rows(columns),
            "starts": {"start": groups.starts},
            "users": indexed.users.ids.columns("user"),
        }

    def _totals(self, layout: Mapping[str, Rows]) -> Mapping[str, Rows]:
        starts, rows = layout["starts"]["start"], layout["rows"]
        counts, sums = np.empty((2, len(starts) - 1))
        sum_training(starts, rows["rating"], rows[LABEL], self.fold.test, self.fold.limit, counts, sums)
        return {"users": {"n": counts, "sum": sums - self.mean * counts}}


class _Epoch:
    """Sums the biases of each item's raters."""

    def __init__(self, sweeps: _Sweeps, item_biases: Array) -> None:
        self._sweeps, self._item_biases, self._raters = sweeps, item_biases, np.zeros(len(item_biases))

    def add(self, shard: Shard) -> None:
        self._sweeps.run(shard, self._item_biases, self._raters)

    def total(self) -> Array:
        return self._raters
