"""Fits models to each fold's training rows, and predicts a shard's test rows with them."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from fasteval import matching, progress
from fasteval.baselines.base import COLD, Baseline, Training, TrainingRows
from fasteval.errors import InputError, UsageError
from fasteval.io.read import Input
from fasteval.io.request import Request
from fasteval.jobs.scoring import SLICE, Predicted, Scoring
from fasteval.metrics.survey import Survey
from fasteval.shards.load import load_in_memory
from fasteval.shards.shard import Shard, Shards
from fasteval.splits.folds import FOLD, Split


def columns_needed(models: Mapping[str, Any]) -> set[str]:
    needs = (model.needs if isinstance(model, Baseline) else ("user", "item") for model in models.values())
    return {column for columns in needs for column in columns}


def has_own(models: Mapping[str, Any]) -> bool:
    return not all(isinstance(model, Baseline) for model in models.values())


def working_bytes(models: Mapping[str, Any]) -> int:
    return max((model.working_bytes for model in models.values() if isinstance(model, Baseline)), default=0)


class Fits:
    """Holds only state by item, so it can travel to wherever a shard is."""

    def __init__(
        self, shards: Shards, split: Split, survey: Survey, models: Mapping[str, Any], scoring: Scoring
    ) -> None:
        if has_own(models) and not shards.in_memory:
            raise UsageError("A model of your own needs all rows in memory. Raise `memory`, or score its predictions.")
        self._split, self._scoring = split, scoring
        self._fitted: dict[str, list[Any]] = {name: [] for name in models}
        self._items: list[pl.DataFrame | None] = []
        by_popularity = any(slicing.by == "item-popularity" for slicing in scoring.slicings)
        for fold in range(split.folds):
            training = Training(shards, TrainingRows(split, fold), survey, scoring.scale)
            self._items.append(training.items if by_popularity else None)
            for name, model in models.items():
                if isinstance(model, Baseline):
                    progress.announce(f"Fitting {name}" + f", fold {fold + 1}" * (split.folds > 1))
                    (model := copy.copy(model)).learn(training)
                self._fitted[name].append(model)
        progress.announce("Scoring")

    def test_rows(self, shard: Shard) -> list[pl.DataFrame]:
        """For each fold, with id codes and the keys of its slices."""
        scoring, folds = self._scoring, []
        for fold, items in enumerate(self._items):
            rows = self._split.side(shard, fold, "user", *["item"] * scoring.by_item, test=True)
            training = TrainingRows(self._split, fold)
            keys = {SLICE + by.by: by.keys(rows, shard, training, items, scoring.scale) for by in scoring.slicings}
            folds.append(rows.with_columns(**keys, **({FOLD: pl.lit(fold, pl.UInt8)} if scoring.folds > 1 else {})))
        return folds

    def predictions(self, shard: Shard, folds: Sequence[pl.DataFrame]) -> Iterator[Predicted]:
        """Of the folds' rows, one fold after another."""
        for name, fitted in self._fitted.items():
            if not isinstance(fitted[0], Baseline):
                own = (self._own(name, fitted[0], shard, fold, rows) for fold, rows in enumerate(folds))
                yield Predicted(name, pl.concat(own))
                continue
            plans = (
                model.within(shard, TrainingRows(self._split, fold)).plan(rows.lazy()).select("prediction", COLD)
                for fold, (model, rows) in enumerate(zip(fitted, folds, strict=True))
            )
            predicted = pl.concat(plan.collect() for plan in plans)
            yield Predicted(name, predicted["prediction"], predicted[COLD])

    def _own(self, name: str, model: Any, shard: Shard, fold: int, test: pl.DataFrame) -> pl.Series:
        # A fresh copy for each fold, so that what it learnt in one cannot leak into the next.
        model = copy.deepcopy(model) if self._split.folds > 1 else model
        fitted = model.fit(_for_users(self._split.side(shard, fold, test=False)))
        result = (fitted if hasattr(fitted, "predict") else model).predict(_for_users(test.drop("rating")))
        if not (isinstance(result, pl.LazyFrame) or hasattr(result, "columns")):
            result = pl.DataFrame({"prediction": np.atleast_1d(np.asarray(result).squeeze())})
        try:
            return _checked(name, result, test)
        except InputError as error:
            raise InputError(f'The model "{name}": {error}') from None


def _for_users(rows: pl.DataFrame) -> pl.LazyFrame:
    chosen = rows.lazy().select(column for column in ("user", "item", "rating", "timestamp") if column in rows)
    times = pl.selectors.by_name("timestamp", require_all=False)
    return chosen.cast({pl.Int32: pl.Int64}).with_columns(times.cast(pl.Datetime("us")))


def _checked(name: str, result: Any, test: pl.DataFrame) -> pl.Series:
    """Through the same checks and audit as a file of predictions."""
    given = Input(result, Request("predictions", ("prediction",), ("user", "item")), {})
    column, *others = (prediction.column for prediction in given.columns.predictions)
    if others:
        raise InputError('predict returned several numeric columns. Call one of them "prediction".')
    truth = Input(test.select("user", "item", "rating"), Request("truth", ("user", "item", "rating")), {})
    (shard,) = load_in_memory({"truth": truth, "own": given}).shards
    ours, theirs = shard["truth"], shard["own"]
    pair = [role for role in ("user", "item") if role in theirs]
    if theirs.height == ours.height and all(theirs[role].equals(ours[role]) for role in pair):
        values = theirs[column]
        missing, some = int(values.is_nan().sum()), ""
    elif len(pair) < 2:
        raise InputError(f"predict returned {theirs.height:,} values for {ours.height:,} test rows, without their ids.")
    else:
        ((_, values, audit),) = matching.attach(shard, "truth", {name: matching.Supplied("own", column)}, ())
        missing, some = audit.missing, matching.examples(audit)
    if missing:
        raise InputError(f"{missing:,} of {ours.height:,} test rows have a missing or NaN prediction{some}.")
    return values
