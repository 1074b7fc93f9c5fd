"""Runs a model of the user's own on each fold, and checks what it returns as a file of predictions would be."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import polars as pl

from fasteval.engine.coding import Coder
from fasteval.engine.needs import Needs
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Array, Ids
from fasteval.errors import InputError, UsageError
from fasteval.io.read import Input
from fasteval.io.request import Request
from fasteval.io.table import shown
from fasteval.io.whole import read_checked
from fasteval.scoring.matching import Match, repeated_values
from fasteval.splits.dataset import Dataset
from fasteval.splits.ordered import ORDER_NEEDS, Ordered, require_local

OWN_NEEDS = Needs.reading("user", "item") | ORDER_NEEDS
_ROLES = ("user", "item", "rating", "timestamp")


def own_predictions(name: str, model: Any, dataset: Dataset) -> Array:
    """Give a prediction for each row of the test input, in order. Rows that no fold tests get NaN."""
    require_local(dataset.engine, "a model of your own cannot be fitted")
    assert dataset.train is not None
    if sum(Ordered(dataset.engine, side).nbytes for side in dataset.sides) > dataset.engine.budget.kept_bytes:
        raise UsageError("A model of your own needs all rows in memory. Raise `memory`, or score its predictions.")
    rows, labels = _for_users(Ordered(dataset.engine, dataset.test).whole()), dataset.labels()
    predictions = np.full(len(labels), np.nan)
    for fold in dataset.split.folds:
        if dataset.train is dataset.test:
            train = rows.filter(fold.trains(labels))
        else:
            train = _for_users(Ordered(dataset.engine, dataset.train).whole())
        test = rows.filter(is_tested := labels == fold.test).drop("rating")
        if test.is_empty():
            continue
        # A fresh copy for each fold, so that what it learnt in one cannot leak into the next.
        fresh = copy.deepcopy(model) if len(dataset.split.folds) > 1 else model
        fitted = fresh.fit(train.lazy())
        result = (fitted if hasattr(fitted, "predict") else fresh).predict(test.lazy())
        try:
            predictions[is_tested] = _checked(result, test)
        except InputError as error:
            raise InputError(f'The model "{name}": {error}') from None
    return predictions


def _for_users(rows: pl.DataFrame) -> pl.DataFrame:
    chosen = rows.select(role for role in _ROLES if role in rows).cast({pl.Int32: pl.Int64})
    return chosen.cast({pl.selectors.by_name("timestamp", require_all=False): pl.Datetime("us")})


def _checked(result: Any, test: pl.DataFrame) -> Array:
    if not (isinstance(result, pl.LazyFrame) or hasattr(result, "columns")):
        result = pl.DataFrame({"prediction": np.atleast_1d(np.asarray(result).squeeze())})
    given = Input(result, Request("predictions", ("prediction",), ("user", "item")), {})
    prediction, *others = given.columns.predictions
    if others:
        raise InputError('predict returned several numeric columns. Call one of them "prediction".')
    offered = Coder.of(given).rows(read_checked(given))
    wanted = Ids.hashed(test["user"]).columns("user") | Ids.hashed(test["item"]).columns("item")
    values, roles = offered[prediction.column], [role for role in ("user", "item") if role in offered]
    if len(values) != test.height or not all(Ids.of(offered, role).equals(Ids.of(wanted, role)) for role in roles):
        if len(roles) < 2:
            raise InputError(
                f"predict returned {len(values):,} values for {test.height:,} test rows, without their ids."
            )
        match = Match(Indexed(wanted), offered, ("item",))
        values, conflict = match.values(values)
        if conflict is not None:
            raise InputError(f"it predicts {_pair(test, conflict.row)} {repeated_values(conflict.values)}.")
    if len(missing := np.flatnonzero(np.isnan(values))):
        raise InputError(
            f"{len(missing):,} of {test.height:,} test rows have a missing or NaN prediction, "
            f"such as {_pair(test, int(missing[0]))}."
        )
    return values


def _pair(test: pl.DataFrame, row: int) -> str:
    return f"user {shown(test['user'][row])}, item {shown(test['item'][row])}"
