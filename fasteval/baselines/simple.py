"""Constants, means and random draws."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from fasteval.baselines.base import OF_ITEM, OF_USER, Baseline, CodesOf, Training
from fasteval.engine.needs import Needs
from fasteval.engine.steps import Shard
from fasteval.errors import UsageError
from fasteval.io.checks import MAX_MAGNITUDE
from fasteval.io.ids import Purpose, pair_units
from fasteval.metrics.survey import Spread
from fasteval.settings import require_seed
from fasteval.splits.sides import USER_CODE, user_totals


class Constant(Baseline):
    """Predicts one value for every row.

    Args:
        value: The prediction.

    >>> train = pl.DataFrame({"user": [1, 1, 2], "item": [1, 2, 1], "rating": [4, 5, 1]})
    >>> fe.Constant(3).fit(train).predict(pl.DataFrame({"user": [1, 2]})).collect()["prediction"].to_list()
    [3.0, 3.0]
    """

    def __init__(self, value: float) -> None:
        if not abs(value) <= MAX_MAGNITUDE:
            raise UsageError(f"A constant prediction must be a finite number, not {value}.")
        self.value, self.name = float(value), f"constant:{value:.15g}"

    def _prediction(self, spread: Spread) -> pl.Expr:
        return pl.lit(self.value, pl.Float64)


class GlobalMean(Baseline):
    """Predicts the mean of all training ratings.

    >>> train = pl.DataFrame({"user": [1, 1, 2], "item": [1, 2, 1], "rating": [4, 5, 1]})
    >>> fe.GlobalMean().fit(train).predict(pl.DataFrame({"user": [1]})).collect()["prediction"].to_list()
    [3.3333333333333335]
    """

    name = "global-mean"

    def _prediction(self, spread: Spread) -> pl.Expr:
        return pl.lit(spread.mean, pl.Float64)


class UserMean(Baseline):
    """Predicts each user's training mean, and the global mean for an unseen user.

    >>> train = pl.DataFrame({"user": [1, 1, 2], "item": [1, 2, 1], "rating": [4, 5, 1]})
    >>> fe.UserMean().fit(train).predict(pl.DataFrame({"user": [1, 2]})).collect()["prediction"].to_list()
    [4.5, 1.0]
    """

    name, needs = "user-mean", Needs.reading("user") | Needs(user_sums=True, shard_bytes=24)

    def _learn_users(self, shard: Shard, codes_of: CodesOf) -> pl.LazyFrame:
        totals = user_totals(shard, self._split, self._fold, codes_of)
        return totals.select(USER_CODE, (pl.col("sum") / pl.col("n")).alias(OF_USER))

    def _prediction(self, spread: Spread) -> pl.Expr:
        return pl.col(OF_USER).fill_null(spread.mean)


class ItemMean(Baseline):
    """Predicts each item's training mean, and the global mean for an unseen item.

    >>> train = pl.DataFrame({"user": [1, 1, 2], "item": [1, 2, 1], "rating": [4, 5, 1]})
    >>> fe.ItemMean().fit(train).predict(pl.DataFrame({"item": [1, 2]})).collect()["prediction"].to_list()
    [2.5, 5.0]
    """

    name, needs = "item-mean", Needs.reading("item") | Needs(item_sums=True)

    def learn(self, training: Training) -> None:
        super().learn(training)
        counts, sums = training.item_totals()
        self._learn_items(training, sums / np.maximum(counts, 1), counts)

    def _prediction(self, spread: Spread) -> pl.Expr:
        return pl.col(OF_ITEM).fill_null(spread.mean)


class _Drawn(Baseline):
    needs = Needs.reading("user", "item")

    def __init__(self, seed: int = 42) -> None:
        self.seed = require_seed(seed)
        self.name += f":seed={seed}" if seed != 42 else ""

    def _draw(self, purpose: Purpose, shape: Callable[[Any], Any]) -> pl.Expr:
        def draw(columns: Sequence[pl.Series]) -> pl.Series:
            users, items = columns
            return pl.Series(shape(pair_units(users, items, self.seed, purpose)))

        return pl.map_batches(["user", "item"], draw, pl.Float64, is_elementwise=True)


class Random(_Drawn):
    """Draws uniformly from the levels between the lowest training rating and the highest.

    Args:
        seed: Seeds the draws. With one seed, a user and an item always get the same prediction.

    >>> drawn = fe.Random(seed=1).fit("ratings.csv").predict("ratings.csv").collect()
    >>> set(drawn["prediction"]) == set(drawn["rating"])
    True
    """

    name = "random"

    def learn(self, training: Training) -> None:
        super().learn(training)
        scale, spread = training.scale, training.dataset.spread(training.fold)
        first, last = scale.classes([spread.low, spread.high])
        self._levels = scale.levels[first : last + 1]

    def _prediction(self, spread: Spread) -> pl.Expr:
        levels = self._levels
        return self._draw(Purpose.RANDOM, lambda units: levels[(units * len(levels)).astype(np.int64)])


class Normal(_Drawn):
    """Draws from a normal with the training mean and deviation (over n), clipped to the training range.

    Args:
        seed: Seeds the draws. With one seed, a user and an item always get the same prediction.

    >>> drawn = fe.Normal(seed=1).fit("ratings.csv").predict("ratings.csv").collect()
    >>> drawn["prediction"].max()
    5.0
    """

    name = "normal"

    def _prediction(self, spread: Spread) -> pl.Expr:
        deviation = math.sqrt(spread.squares / spread.n)

        def shape(units: Any) -> Any:
            # Box and Muller need two uniform numbers: the hash's upper 29 bits, and its lower 24.
            angle, upper = np.modf(units * 2.0**29)
            normal = np.sqrt(-2 * np.log((upper + 0.5) / 2.0**29)) * np.cos(2 * np.pi * angle)
            return np.clip(spread.mean + deviation * normal, spread.low, spread.high)

        return self._draw(Purpose.NORMAL, shape)
