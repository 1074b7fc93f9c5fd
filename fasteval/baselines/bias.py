"""Mean + user bias + item bias, by alternating damped means."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fasteval.baselines.base import Baseline, Training, TrainingRows
from fasteval.errors import UsageError
from fasteval.kernels.bias import by_user, pick_training, sweep
from fasteval.kernels.partition import Partition
from fasteval.kernels.threads import balanced, parallel
from fasteval.lists import require_count
from fasteval.metrics.survey import Spread
from fasteval.shards.shard import Kept, Shard
from fasteval.shards.summary import Totals

MAX_EPOCHS = 1000


class Bias(Baseline):
    """The defaults are those of Surprise's `BaselineOnly`. `user` and `item` are the dampings."""

    needs, working_bytes = ("user", "item"), 36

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
        sweeps = self._sweeps = _Sweeps(training.rows, training.spread.mean, self.user)
        totals = training.shards.reduce(sweeps.item_totals).frame
        residuals = totals.with_columns(users=0.0)
        for epoch in range(1, self.epochs + 1):
            bias = (pl.col("sum") - pl.col("users")) / (self.item + pl.col("n"))
            self._items = residuals.select("item", bias.alias("__item"))
            if epoch < self.epochs:
                residuals = _beside(totals, training.shards.reduce(partial(sweeps.user_sums, self._items)).frame)

    def _learn_users(self, shard: Shard, rows: TrainingRows) -> pl.LazyFrame:
        biases, _ = self._sweeps.run(self._items, shard, passes_on=False)
        table = pl.DataFrame({"user_code": np.arange(len(biases), dtype=np.int32), "__user": biases})
        return table.lazy().filter(pl.col("__user").is_not_nan())

    def _item_table(self) -> pl.LazyFrame:
        return self._items.lazy()

    def _prediction(self, spread: Spread) -> pl.Expr:
        raw = spread.mean + pl.col("__user").fill_null(0) + pl.col("__item").fill_null(0)
        return raw.clip(spread.low, spread.high)


@dataclass(frozen=True)
class _Sweeps:
    """The passes over one fold's training rows."""

    rows: TrainingRows
    mean: float
    damping: float

    def item_totals(self, shard: Shard) -> Totals:
        kept = self._training(shard)
        return Totals(pl.DataFrame({name: kept[name] for name in ("item", "n", "sum")}), "item")

    def user_sums(self, items: pl.DataFrame, shard: Shard) -> Totals:
        """For each item, the sum of its raters' biases."""
        _, sums = self.run(items, shard, passes_on=True)
        return Totals(pl.DataFrame({"item": self._training(shard)["item"], "users": sums}), "item")

    def run(self, items: pl.DataFrame, shard: Shard, passes_on: bool) -> tuple[NDArray[np.float64], ...]:
        kept, layout = self._training(shard), self._by_user(shard)
        starts, codes = layout["starts"].to_numpy(), kept["code"].to_numpy()
        picked, counts, sums = (kept[name].to_numpy() for name in ("picked", "counts", "sums"))
        item_biases, biases = _beside(kept["item"].to_frame("item"), items)["__item"].to_numpy(), np.empty(len(counts))

        def part(users: slice) -> NDArray[np.float64]:
            by_item = np.zeros((len(layout["ids"]), 2))
            by_item[codes, 0] = item_biases
            sweep(starts[users], picked, counts[users], sums[users], self.damping, passes_on, biases[users], by_item)
            return by_item[:, 1].take(codes)

        return biases, np.sum(parallel(part, _shares(starts)), axis=0)

    def _training(self, shard: Shard) -> Kept:
        def compute() -> Kept:
            layout = self._by_user(shard)
            starts, items = layout["starts"].to_numpy(), layout["items"].to_numpy()
            ratings, folds = layout["ratings"].to_numpy(), layout["folds"].to_numpy()
            picked, counts, sums = np.empty_like(items), np.empty_like(starts[1:]), np.empty(len(starts) - 1)

            def part(users: slice) -> NDArray[np.float64]:
                by_item = np.zeros((len(layout["ids"]), 2))
                rows = starts[users.start :], items, ratings, folds
                pick_training(*rows, self.rows.fold, self.mean, picked, counts[users], sums[users], by_item)
                return by_item

            by_item = np.sum(parallel(part, _shares(starts)), axis=0)
            codes = np.flatnonzero(by_item[:, 0])
            arrays = {"picked": picked, "counts": counts, "sums": sums, "code": codes}
            arrays |= {"n": by_item[codes, 0], "sum": by_item[codes, 1]}
            return {name: pl.Series(array) for name, array in arrays.items()} | {"item": layout["ids"].gather(codes)}

        return shard.keep(f"training rows of fold {self.rows.fold}", compute)

    def _by_user(self, shard: Shard) -> Kept:
        """All the shard's rows in order of user, for every fold."""

        def compute() -> Kept:
            table, ids = shard.coded(self.rows.table, "user", "item"), shard.codes("item").ids
            # Popular items get neighbouring codes, so that most rows find their item in cache.
            seen = np.bincount(table["item_code"].head(1 << 20).to_numpy(), minlength=len(ids))
            order = np.argsort(-seen.clip(0, 2**15 - 1).astype(np.int16), kind="stable")
            renumbered = np.empty(len(ids), np.uint32)
            renumbered[order] = np.arange(len(ids))
            pairs = Partition(table["user_code"], table["item_code"], None, shard.ranges())
            folds = self.rows.split.labels(shard, self.rows.table).to_numpy()
            found = by_user(pairs, renumbered, table["rating"], folds)
            return {name: pl.Series(column) for name, column in found.items()} | {"ids": ids.gather(order)}

        return shard.keep("rows by user", compute)


def _shares(starts: NDArray[np.int64]) -> list[slice]:
    return [slice(*users) for users in pairwise(balanced(starts))]


def _beside(left: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
    """A left join on the item. With one shard the two already line up."""
    if left["item"].equals(right["item"]):
        return left.hstack(right.drop("item"))
    return left.join(right, on="item", how="left", maintain_order="left")
