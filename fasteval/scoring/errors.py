"""From predictions to a report's models. `evaluate` and `score` both end here."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fasteval.engine.groups import Dictionary, Totals
from fasteval.engine.needs import Needs
from fasteval.engine.rows import Array, Ids
from fasteval.engine.steps import Shard
from fasteval.io.request import listed
from fasteval.metrics.intervals import Moments
from fasteval.metrics.tally import Tally, group_errors
from fasteval.report.document import Findings, ModelFigures, model_entry
from fasteval.scale import RatingScale
from fasteval.scoring.comparison import best_of, compared, digests, fingerprint
from fasteval.scoring.models import Predicted
from fasteval.scoring.slices import Slicing, slicings
from fasteval.scoring.titles import Titles
from fasteval.settings import Scoring
from fasteval.splits.dataset import Dataset
from fasteval.splits.sides import TestRows

_ROWS, _ERRORS, _ABSOLUTE, _SQUARES = range(4)
_LEAST_ITEM_ROWS = 5
# A cell of a confusion matrix is in each worker's tallies, in their totals, and at last in the report.
_CELL_BYTES, _REPORTED_CELL_BYTES = 2 * 17, 16


class ModelScores(NamedTuple):
    tallies: dict[int, Tally]  # by fold
    cold: dict[int, int] | None
    users: int
    user_rmses: float  # their sum
    slices: dict[str, Totals]
    items: Totals | None


class Scores(NamedTuple):
    models: dict[str, ModelScores]
    # By user: each model's squared errors, then the rows (of each model, where their rows differ).
    users: Moments | None
    digests: dict[str, int]


@dataclass(frozen=True)
class ErrorScoring:
    like: float | None
    average: str
    slicings: Sequence[Slicing]
    by_item: bool
    same_rows: bool = True
    has_users: bool = True
    scale: RatingScale | None = None

    @classmethod
    def of(cls, settings: Scoring, has_training: bool, same_rows: bool = True) -> ErrorScoring:
        Tally(like=settings.like).figures(settings.average)  # It refuses a bad threshold or average before the work.
        by_item = settings.report is not None or settings.items is not None
        return cls(settings.like, settings.average, slicings(listed(settings.by), has_training), by_item, same_rows)

    @property
    def needs(self) -> Needs:
        own = Needs(names=frozenset(["item"] if self.by_item else []), shard_bytes=40 + 12 * len(self.slicings))
        return reduce(or_, (slicing.needs for slicing in self.slicings), own)

    def prepared(self, dataset: Dataset, scale: RatingScale, models: int) -> ErrorScoring:
        budget, matrices = dataset.engine.budget, models * len(dataset.split.folds)
        cells = matrices * scale.size**2
        if budget.can_be_kept:
            what = f"{matrices:,} confusion matrices of {scale.size:,} levels"
            remedy = ", or give a coarser --scale"
            budget.require(cells * _REPORTED_CELL_BYTES, what, 60, remedy, each_worker=cells * _CELL_BYTES)
        prepared = [slicing.prepared(dataset, scale) for slicing in self.slicings]
        return replace(self, scale=scale, slicings=prepared, has_users="user" in dataset.test.given.columns.roles)

    def summarise(self, shard: Shard, test: TestRows, predictions: Iterable[Predicted]) -> Scores:
        """Sum a shard's errors. Models come one at a time, so that their memory does too."""
        slices = {slicing.by: slicing.coded(shard, test) for slicing in self.slicings}
        items, item_codes = Dictionary(), None
        if self.by_item and "item" in test.rows:
            item_codes = items.encode(Ids.of(test.rows, "item"))
        models, squares, counts = {}, [], list[Array]()
        for predicted in predictions:
            errors = _Errors(test, predicted)
            users, user_rmses = 0, 0.0
            if self.has_users and test.indexed.user_codes is not None:
                sums = errors.by(test.indexed.user_codes, test.indexed.users.size)
                squares.append(sums[:, _SQUARES].copy())
                counts += [sums[:, _ROWS].copy()] if not (counts and self.same_rows) else []
                users = int(np.count_nonzero(counts[-1]))
                user_rmses = float(np.sqrt(squares[-1] / counts[-1].clip(1)).sum())
            models[predicted.name] = ModelScores(
                {fold: errors.tally(span, Tally(self.scale, like=self.like)) for fold, span in enumerate(test.spans)},
                None if predicted.cold is None else {fold: errors.cold(span) for fold, span in enumerate(test.spans)},
                users,
                user_rmses,
                {by: Totals.of(keys, errors.by(codes, keys.size)) for by, (keys, codes) in slices.items()},
                None if item_codes is None else Totals.of(items, errors.by(item_codes, items.size)),
            )
        return Scores(models, _moments(squares, counts) if squares else None, digests(test.rows))

    def findings(
        self, scores: Scores, dataset: Dataset, titles: Titles, joins: Mapping[str, Any] | None = None
    ) -> Findings:
        pooled = {
            name: sum(model.tallies.values(), Tally()).figures(self.average) for name, model in scores.models.items()
        }
        best = best_of("rmse", {name: found["rmse"] for name, found in pooled.items()}) if self.same_rows else None
        estimates = {
            name: scores.users.root_ratio(index, len(pooled) + (0 if self.same_rows else index))
            for index, name in enumerate(pooled)
            if scores.users is not None
        }
        models: list[ModelFigures] = []
        for name, model in scores.models.items():
            counts = {"n": pooled[name]["n"], "cold": None if model.cold is None else sum(model.cold.values())}
            users = {"users": model.users or None, "user_rmse": model.user_rmses / model.users if model.users else None}
            comparison = compared("rmse", name, estimates, best) if estimates else _unpaired(pooled, name, best)
            join = {"join": joins[name]} if joins and name in joins else {}
            details = self._details(model, dataset, titles)
            models.append(model_entry(name, counts, pooled[name], users, comparison, join, details))
        return {"fingerprint": fingerprint(scores.digests), "metric": "rmse", "best": best, "models": models}

    def _details(self, model: ModelScores, dataset: Dataset, titles: Titles) -> dict[str, object]:
        details: dict[str, object] = {}
        if len(model.tallies) > 1:
            folds = [
                {"fold": fold + 1, "cold": None if model.cold is None else model.cold[fold]}
                | tally.figures(self.average)
                for fold, tally in sorted(model.tallies.items())
            ]
            rmses = [tally.rmse for tally in model.tallies.values() if tally.n]
            details |= {"folds": folds, "fold_rmse_std": statistics.stdev(rmses) if len(rmses) > 1 else None}
        if self.slicings:
            details["slices"] = [
                {"by": slicing.by, "slice": name} | _slice_figures(sums)
                for slicing in self.slicings
                for name, sums in slicing.named(model.slices[slicing.by], dataset)
                if sums[_ROWS]
            ]
        if model.items is not None:
            details["worst_items"] = _worst_items(model.items, dataset, titles)
        return details


class _Errors:
    """One model's errors on a shard, on the rows that it is scored on."""

    def __init__(self, test: TestRows, predicted: Predicted) -> None:
        self._ratings, self._predicted = test.rows["rating"], predicted

    def by(self, codes: Array, count: int) -> Array:
        return group_errors(self._kept(self._ratings), self._kept(self._predicted.values), self._kept(codes), count)

    def tally(self, span: slice, tally: Tally) -> Tally:
        return tally.update(self._kept(self._ratings, span), self._kept(self._predicted.values, span))

    def cold(self, span: slice) -> int:
        assert self._predicted.cold is not None
        return int(np.count_nonzero(self._kept(self._predicted.cold, span)))

    def _kept(self, values: Array, span: slice = slice(None)) -> Array:
        return values[span] if self._predicted.kept is None else values[span][self._predicted.kept[span]]


def _moments(squares: list[Array], counts: list[Array]) -> Moments:
    """Leave out the users of whom no row was scored."""
    is_scored = np.any(counts, axis=0)
    return Moments.of(squares + counts if is_scored.all() else [column[is_scored] for column in squares + counts])


def _slice_figures(sums: Array) -> dict[str, float]:
    n, errors, absolute, squares = sums.tolist()
    return {"n": int(n), "rmse": math.sqrt(squares / n), "mae": absolute / n, "mean_error": errors / n}


def _unpaired(pooled: Mapping[str, Any], name: str, best: str | None) -> dict[str, object]:
    """Without users there is no sampling unit, and so no interval."""
    if best is None or best == name:
        return {"rmse_interval": None}
    difference = pooled[name]["rmse"] - pooled[best]["rmse"]
    return {"rmse_interval": None, "rmse_difference": difference, "rmse_difference_interval": None}


def _worst_items(items: Totals, dataset: Dataset, titles: Titles) -> list[dict[str, Any]]:
    counts = items.sums[:, _ROWS]
    # One unlucky row says nothing about an item.
    judged = np.flatnonzero(counts >= np.clip(counts.max(initial=1), 1, _LEAST_ITEM_ROWS))
    n, errors, _, squares = items.sums[judged].T
    figures = pl.DataFrame({"n": n.astype(np.int64), "rmse": np.sqrt(squares / n), "mean_error": errors / n})
    return titles.leaders(dataset, items.dictionary.ids.take(judged), figures, figures["rmse"].round(9))
