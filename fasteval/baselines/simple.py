"""Constants, means and random draws."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from fasteval.baselines.base import Baseline, Training, TrainingRows
from fasteval.errors import UsageError
from fasteval.io.checks import MAX_MAGNITUDE
from fasteval.io.ids import Purpose, pair_units
from fasteval.lists import require_seed
from fasteval.metrics.survey import Spread
from fasteval.shards.shard import Shard
from fasteval.stats import stats_by


class Constant(Baseline):
    def __init__(self, value: float) -> None:
        if not abs(value) <= MAX_MAGNITUDE:
            raise UsageError(f"A constant prediction must be a finite number, not {value}.")
        self.value, self.name = float(value), f"constant:{value:.15g}"

    def _prediction(self, spread: Spread) -> pl.Expr:
        return pl.lit(self.value, pl.Float64)


class GlobalMean(Baseline):
    name = "global-mean"

    def _prediction(self, spread: Spread) -> pl.Expr:
        return pl.lit(spread.mean, pl.Float64)


class UserMean(Baseline):
    """Each user's training mean, and the global mean for an unseen user."""

    name, needs = "user-mean", ("user",)

    def _learn_users(self, shard: Shard, rows: TrainingRows) -> pl.LazyFrame:
        return stats_by(rows.lazy(shard, "user_code"), "user_code").select("user_code", pl.col("mean").alias("__mean"))

    def _prediction(self, spread: Spread) -> pl.Expr:
        return pl.col("__mean").fill_null(spread.mean)


class ItemMean(Baseline):
    """Each item's training mean, and the global mean for an unseen item."""

    name, needs = "item-mean", ("item",)

    def learn(self, training: Training) -> None:
        super().learn(training)
        self._items = training.items

    def _item_table(self) -> pl.LazyFrame:
        return self._items.lazy().select("item", (pl.col("sum") / pl.col("n")).alias("__mean"))

    _prediction = UserMean._prediction


class _Drawn(Baseline):
    needs = ("user", "item")

    def __init__(self, seed: int = 42) -> None:
        self.seed = require_seed(seed)
        self.name += f":seed={seed}" if seed != 42 else ""

    def _draw(self, purpose: Purpose, shape: Callable[[Any], Any]) -> pl.Expr:
        def draw(columns: Sequence[pl.Series]) -> pl.Series:
            users, items = columns
            return pl.Series(shape(pair_units(users, items, self.seed, purpose)))

        return pl.map_batches(["user", "item"], draw, pl.Float64, is_elementwise=True)


class Random(_Drawn):
    """Uniform over the levels from the lowest training rating to the highest."""

    name = "random"

    def learn(self, training: Training) -> None:
        super().learn(training)
        scale = training.scale
        first, last = scale.classes([training.spread.low, training.spread.high])
        self._levels = scale.levels[first : last + 1]

    def _prediction(self, spread: Spread) -> pl.Expr:
        levels = self._levels
        return self._draw(Purpose.RANDOM, lambda units: levels[(units * len(levels)).astype(np.int64)])


class Normal(_Drawn):
    """Normal with the training mean and deviation (over n), clipped to the training range."""

    name = "normal"

    def _prediction(self, spread: Spread) -> pl.Expr:
        deviation = math.sqrt(spread.squares / spread.n)

        def shape(units: Any) -> Any:
            # Box and Muller need two uniform numbers: the hash's upper 29 bits, and its lower 24.
            angle, upper = np.modf(units * 2.0**29)
            normal = np.sqrt(-2 * np.log((upper + 0.5) / 2.0**29)) * np.cos(2 * np.pi * angle)
            return np.clip(spread.mean + deviation * normal, spread.low, spread.high)

        return self._draw(Purpose.NORMAL, shape)
