"""Fits models to each fold's training rows, and predicts a shard's test rows with them."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from fasteval import progress
from fasteval.baselines.base import Baseline, Training
from fasteval.engine.needs import Needs
from fasteval.engine.rows import ROW, Array, taken
from fasteval.engine.steps import Shard
from fasteval.scale import RatingScale
from fasteval.scoring.own import OWN_NEEDS, own_predictions
from fasteval.splits.dataset import Dataset
from fasteval.splits.sides import TestRows


class Predicted(NamedTuple):
    """One model's predictions for a shard's test rows."""

    name: str
    values: Array
    cold: Array | None = None
    kept: Array | None = None  # marks the rows that it is scored on, if not all


def needs_of(models: Mapping[str, Any]) -> Needs:
    return reduce(
        or_, (model.needs if isinstance(model, Baseline) else OWN_NEEDS for model in models.values()), Needs()
    )


def outside_unit(values: Array) -> int:
    return int(np.count_nonzero((values < 0) | (values > 1)))


def own_names(models: Mapping[str, Any]) -> list[str]:
    return [name for name, model in models.items() if not isinstance(model, Baseline)]


class FittedModels:
    """Holds each fold's fitted models. A baseline keeps only state by item, so it can travel to any shard."""

    def __init__(self, dataset: Dataset, models: Mapping[str, Any], scale: RatingScale) -> None:
        folds = dataset.split.folds
        if by_item := sum(needs_of({name: model}).item_sums for name, model in models.items()):
            # Each such model has a value for each item and fold, and each worker sums into another.
            items = dataset.items.dictionary.size
            size = 8 * items * (by_item * len(folds) + 4)
            dataset.engine.budget.require(size, f"What the models learn about {items:,} items", each_worker=8 * items)
        self._fitted: dict[str, list[Baseline] | Array] = {}
        for name, model in models.items():
            progress.announce(f"Fitting {name}")
            if isinstance(model, Baseline):
                fitted = self._fitted[name] = [copy.copy(model) for _ in folds]
                for fold, one in zip(folds, fitted, strict=True):
                    one.learn(Training(dataset, fold, scale))
            else:
                self._fitted[name] = own_predictions(name, model, dataset)

    def within_unit(self) -> list[str]:
        """Name the user's own models whose predictions all lie from 0 to 1."""
        own = {name: values for name, values in self._fitted.items() if not isinstance(values, list)}
        return [name for name, values in own.items() if not outside_unit(values)]

    def predictions(self, shard: Shard, test: TestRows) -> Iterator[Predicted]:
        """Predict each model's ratings for the test rows of every fold."""
        for name, fitted in self._fitted.items():
            if not isinstance(fitted, list):
                yield Predicted(name, taken(fitted, test.rows[ROW]))
                continue
            parts = [one.predict_span(shard, test.indexed, span) for one, span in zip(fitted, test.spans, strict=True)]
            values, cold = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
            yield Predicted(name, values, cold)
