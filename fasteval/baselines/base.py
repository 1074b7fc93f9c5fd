"""What all baselines share: what they learn from, and the lazy left join that predicts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self, Unpack

import numpy as np
import polars as pl

from fasteval.engine.budget import Budget
from fasteval.engine.dictionary import Dictionary
from fasteval.engine.local import LocalEngine
from fasteval.engine.needs import Needs
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Array, Ids, taken
from fasteval.engine.steps import Shard
from fasteval.errors import UsageError
from fasteval.io.read import Input, Source
from fasteval.io.request import ReadOptions, Request
from fasteval.io.whole import read_whole, require_local_source
from fasteval.metrics.survey import Spread
from fasteval.scale import RatingScale, ScaleLike
from fasteval.splits.base import TRAINING, Fold, Given
from fasteval.splits.dataset import Dataset, Loader
from fasteval.splits.sides import USER_CODE

# What a model has learnt about a row's user and item. Either is null where the row is cold.
OF_USER, OF_ITEM = "__of user", "__of item"
CodesOf = Callable[[Ids], Array]


@dataclass(frozen=True)
class Training:
    """One fold's training rows."""

    dataset: Dataset
    fold: Fold
    scale: RatingScale

    def item_totals(self) -> tuple[Array, Array]:
        """Give each item's count and sum, by its code among all the dataset's items."""
        sums = self.dataset.items.sums
        totals = self.fold.trains(np.arange(sums.shape[1])).astype(np.float64) @ sums
        return totals[:, 0], totals[:, 1]


class Baseline:
    """What a model learns by item comes from all shards. What it learns by user is worked out inside each."""

    name: str
    needs = Needs()
    _spread: Spread | None = None
    _items: Dictionary
    _item_values: Array | None = None  # by item code, with NaN for a cold item
    _constant: tuple[Array, Array] | None = None  # the one prediction of a model that looks at no id
    _tables: Sequence[pl.DataFrame] = ()  # after `fit`: what it has learnt, by id

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def fit(self, train: Source, *, scale: ScaleLike | None = None, **options: Unpack[ReadOptions]) -> Self:
        """Learn from ratings, and return the model.

        `train` is a path or any frame, `scale` the rating scale if it is not to be inferred, and `options` are the
        reading options, such as `user="member"`.

        >>> train = pl.DataFrame({"user": [1, 1, 2], "item": [1, 2, 1], "rating": [4, 5, 1]})
        >>> fe.UserMean().fit(train)
        <user-mean>
        """
        given, split = Input(train, Request("ratings", (*self._roles, "rating")), options), Given(TRAINING)
        require_local_source(given)
        with LocalEngine(Budget.of(None), given.size_hint) as engine:
            loaded = Loader(engine).labelled(given, split, self.needs)
            dataset = Dataset(engine, split, self.needs, loaded, loaded)
            self.learn(Training(dataset, Fold(), dataset.scale(scale)))
            users = dataset.shards.reduce(self._users_by_id)
        self._tables = [pl.concat(users)] if users else []
        if self._item_values is not None:
            values = pl.Series(OF_ITEM, self._item_values, nan_to_null=True)
            self._tables = [*self._tables, self._items.ids.frame("__item").with_columns(values)]
        return self

    def predict(self, test: Source, **options: Unpack[ReadOptions]) -> pl.LazyFrame:
        """Give the test rows in their order, with `prediction`, and `cold` where training had not seen an id.

        `test` is a path or any frame, which need not have ratings, and `options` are the reading options.

        >>> train = pl.DataFrame({"user": [1, 1, 2], "item": [1, 2, 1], "rating": [4, 5, 1]})
        >>> fe.UserMean().fit(train).predict(pl.DataFrame({"user": [1]})).collect().rows()
        [(1, 4.5, False)]
        """
        if self._spread is None:
            raise UsageError(f"Call fit on {self.name} before predict.")
        optional = tuple(role for role in ("user", "item", "rating") if role not in self._roles)
        rows = read_whole(
            Input(test, Request("ratings", self._roles, optional, keep_all=True, keep_unrated=True), options)
        )
        plan, tables = rows.lazy(), []
        for table in self._tables:
            key, check, _ = table.columns
            ids = Ids.hashed(rows[key.removeprefix("__")])
            # Where every id is an integer, the key alone is exact, and a join on one column is twice as fast.
            is_plain = ids.checks is None and not table[check].cast(pl.Boolean).any()
            plan = plan.with_columns(pl.DataFrame({key: ids.keys}) if is_plain else ids.frame(key))
            tables.append(table.lazy().drop(check) if is_plain else table.lazy())
        return self._plan(plan, tables)

    def learn(self, training: Training) -> None:
        """Learn from one fold of a job's dataset. `fit` does this for ratings that it reads itself."""
        self._spread, self._constant = training.dataset.spread(training.fold), None
        self._split, self._fold = training.dataset.split, training.fold

    def predict_span(self, shard: Shard, test: Indexed, span: slice) -> tuple[Array, Array]:
        """Predict some of a shard's test rows, and tell which of them are cold.

        The left join is made once for each user, not for each row, and its result is spread by the users' codes.
        """
        count, columns = span.stop - span.start, {role: test.rows[role][span] for role in self._roles}
        if not columns:
            self._constant = self._constant or self._collected(self._plan(pl.LazyFrame({"row": [0]}), []))
            return np.full(count, self._constant[0][0]), np.zeros(count, np.bool_)
        if self._item_values is not None:
            codes = self._items.find(Ids.of(test.rows, "item").map(lambda values: values[span]))
            columns[OF_ITEM] = taken(self._item_values, codes)
        if (table := self._learn_users(shard, test.users.find)) is not None:
            users, codes = pl.LazyFrame({USER_CODE: np.arange(test.users.size, dtype=np.int32)}), test.user_codes[span]
            if "item" not in columns:
                values, cold = self._collected(self._plan(users, [table]))
                return taken(values, codes), taken(cold, codes)
            columns[OF_USER] = taken(_left_joined(users, table).collect()[OF_USER].to_numpy(), codes)
        return self._collected(self._plan(pl.LazyFrame(columns, nan_to_null=True), []))

    @staticmethod
    def _collected(plan: pl.LazyFrame) -> tuple[Array, Array]:
        predicted = plan.select("prediction", "cold").collect()
        return predicted["prediction"].to_numpy(), predicted["cold"].to_numpy()

    @property
    def _roles(self) -> tuple[str, ...]:
        return tuple(role for role in ("user", "item") if role in self.needs.roles)

    def _plan(self, test: pl.LazyFrame, tables: Sequence[pl.LazyFrame]) -> pl.LazyFrame:
        """Left-join tables of keys and a learnt value to the test rows, and predict from those values."""
        assert self._spread is not None
        test = reduce(_left_joined, tables, test)
        learnt = [column for column in test.collect_schema() if column in (OF_USER, OF_ITEM)]
        cold = pl.any_horizontal(pl.col(learnt).is_null()) if learnt else pl.lit(False)
        return test.with_columns(prediction=self._prediction(self._spread), cold=cold).drop(learnt)

    def _users_by_id(self, shard: Shard) -> list[pl.DataFrame]:
        users = Dictionary()
        if (plan := self._learn_users(shard, users.encode)) is None:
            return []
        learnt = plan.collect()
        return [users.ids.take(learnt[USER_CODE].to_numpy()).frame("__user").with_columns(learnt[OF_USER])]

    def _learn_items(self, training: Training, values: Array, counts: Array) -> None:
        self._items, self._item_values = training.dataset.items.dictionary, np.where(counts > 0, values, np.nan)

    def _learn_users(self, shard: Shard, codes_of: CodesOf) -> pl.LazyFrame | None:
        """Plan `USER_CODE` and `OF_USER` for the shard's users who have training rows."""
        return None

    def _prediction(self, spread: Spread) -> pl.Expr:
        raise NotImplementedError


def _left_joined(rows: pl.LazyFrame, table: pl.LazyFrame) -> pl.LazyFrame:
    """Attach a table's last column by the keys before it."""
    *keys, _ = table.collect_schema()
    return rows.join(table, on=keys, how="left", maintain_order="left").drop(keys)
