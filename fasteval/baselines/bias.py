"""Mean + user bias + item bias, by alternating damped means."""

from __future__ import annotations

import math
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fasteval.baselines.base import Baseline, Training, TrainingRows
from fasteval.errors import UsageError
from fasteval.kernels.bias import by_user, sweep
from fasteval.kernels.partition import Partition
from fasteval.kernels.threads import balanced, parallel
from fasteval.lists import require_count
from fasteval.shards.shard import Kept, Shard
from fasteval.shards.summary import Totals
from fasteval.stats import Spread

MAX_EPOCHS = 1000


class Bias(Baseline):
    """The defaults are those of Surprise's `BaselineOnly`. `user` and `item` are the dampings."""

    needs, working_bytes = ("user", "item"), 30

    def __init__(self, epochs: int = 10, user: float = 15, item: float = 10) -> None:
        if not (0 <= user < math.inf and 0 <= item < math.inf):
            raise UsageError(f"The bias model's dampings are numbers from 0 up, not {user} and {item}.")
        self.epochs, self.user, self.item = (
            require_count("epochs", epochs, MAX_EPOCHS),
            float(user),
            float(item),
        )
        self.name = (
            "bias" if (epochs, user, item) == (10, 15, 10) else f"bias:epochs={epochs},user={user:g},item={item:g}"
        )

    def learn(self, training: Training) -> None:
        """User biases follow from item biases and a shard's own rows, so only the items travel."""
        super().learn(training)
        passing = partial(_item_residuals, training.rows, training.spread.mean)
        # An endless damping holds every user's bias at zero, which is where the first epoch starts.
        totals = training.shards.reduce(partial(passing, math.inf, None)).frame.filter(pl.col("n") > 0)
        counts = totals.select("item", "n")
        for epoch in range(1, self.epochs + 1):
            self._items = totals.select("item", (pl.col("sum") / (self.item + pl.col("n"))).alias("__item"))
            if epoch < self.epochs:
                sums = training.shards.reduce(partial(passing, self.user, self._items)).frame
                totals = counts.join(sums, on="item", how="left", maintain_order="left")

    def _learn_users(self, shard: Shard, rows: TrainingRows) -> pl.LazyFrame:
        assert self._spread is not None
        biases, _, _ = _sweep(shard, rows, self._spread.mean, self.user, self._items, with_items=False)
        table = pl.DataFrame({"user_code": np.arange(len(biases), dtype=np.int32), "__user": biases})
        return table.lazy().filter(pl.col("__user").is_not_nan())

    def _item_table(self) -> pl.LazyFrame:
        return self._items.lazy()

    def _prediction(self, spread: Spread) -> pl.Expr:
        raw = spread.mean + pl.col("__user").fill_null(0) + pl.col("__item").fill_null(0)
        return raw.clip(spread.low, spread.high)


def _item_residuals(
    rows: TrainingRows, mean: float, damping: float, biases: pl.DataFrame | None, shard: Shard
) -> Totals:
    _, sums, counts = _sweep(shard, rows, mean, damping, biases, with_items=True)
    columns = {"item": _by_user(shard, rows)["ids"], "sum": sums}
    return Totals(pl.DataFrame(columns | ({"n": counts} if biases is None else {})), "item")


def _sweep(
    shard: Shard,
    rows: TrainingRows,
    mean: float,
    damping: float,
    biases: pl.DataFrame | None,
    with_items: bool,
) -> tuple[NDArray[np.float64], ...]:
    """The users' biases and, by item, their residuals and (in the first sweep) their rows."""
    kept = _by_user(shard, rows)
    starts, items, ratings, folds = (kept[name].to_numpy() for name in ("starts", "items", "ratings", "folds"))
    ids = kept["ids"].to_frame("item")
    item_biases = np.zeros(ids.height)
    if biases is not None:
        item_biases = ids.join(biases, on="item", how="left", maintain_order="left")["__item"].fill_null(0).to_numpy()
    user_biases = np.empty(len(starts) - 1)

    def run(users: tuple[int, int]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        first, stop = users
        sums, counts = np.zeros(ids.height * with_items), np.zeros(ids.height * (biases is None))
        given = (starts[first : stop + 1], items, ratings, folds, rows.fold, mean, damping, item_biases)
        sweep(*given, user_biases[first:stop], sums, counts)
        return sums, counts

    sums, counts = zip(*parallel(run, list(pairwise(balanced(starts)))), strict=True)
    return user_biases, np.sum(sums, axis=0), np.sum(counts, axis=0)


def _by_user(shard: Shard, rows: TrainingRows) -> Kept:
    """All the shard's rows in order of user, for every epoch of every fold."""

    def compute() -> Kept:
        table = shard.coded(rows.table, "user", "item")
        ratings, folds = table["rating"].to_numpy(), rows.split.labels(shard, rows.table).to_numpy()
        found = by_user(Partition(table["user_code"], table["item_code"], None, shard.ranges()), ratings, folds)
        return {name: pl.Series(column) for name, column in found.items()} | {"ids": shard.codes("item").ids}

    return shard.keep("rows by user", compute)
