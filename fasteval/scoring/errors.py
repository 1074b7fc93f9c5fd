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
from fasteval.engine.steps import Shard, Table
from fasteval.errors import InputError
from fasteval.io.request import listed
from fasteval.metric_table import metric
from fasteval.metrics.intervals import Moments
from fasteval.metrics.tally import Tally, group_errors
from fasteval.report.document import Findings, ModelFigures, figure_of, model_entry
from fasteval.scale import RatingScale
from fasteval.scoring.comparison import best_of, compared, digests, fingerprint, rating_metric, unpaired
from fasteval.scoring.concordance import PairCounts
from fasteval.scoring.estimates import LIKED, SCORED, auc_estimates, ratio_estimates, user_moments
from fasteval.scoring.liking import LikeSums, Liking, ranking_metric
from fasteval.scoring.models import Predicted
from fasteval.scoring.slices import Slicing, slicings
from fasteval.scoring.titles import Titles
from fasteval.settings import Scoring
from fasteval.splits.dataset import Dataset
from fasteval.splits.sides import TestRows

_SUMS = ("rows", "errors", "absolute", "squares")
_ROWS = _SUMS.index("rows")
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
    like: LikeSums | None
    pairs: tuple[float, float] | None  # the concordant ones, and all


class Scores(NamedTuple):
    models: dict[str, ModelScores]
    users: dict[str, Moments]  # by figure
    digests: dict[str, int]


@dataclass(frozen=True)
class ErrorScoring:
    """It holds only plain values, so that it can travel to wherever a shard is."""

    metric: str | None
    average: str
    slicings: Sequence[Slicing]
    by_item: bool
    same_rows: bool = True
    has_users: bool = True
    scale: RatingScale | None = None
    liking: Liking | None = None

    @classmethod
    def of(cls, settings: Scoring, has_training: bool, same_rows: bool = True) -> ErrorScoring:
        # This refuses a bad threshold or average before the work.
        Tally(like=settings.like, threshold=settings.threshold).figures(settings.average)
        by_item = settings.report is not None or settings.items is not None
        key = None if settings.metric is None else rating_metric(settings.metric)
        return cls(key, settings.average, slicings(listed(settings.by), has_training), by_item, same_rows)

    @property
    def needs(self) -> Needs:
        own = Needs(names=frozenset(["item"] if self.by_item else []), shard_bytes=40 + 12 * len(self.slicings))
        own |= Needs.reading("user") if self.metric in ("fcp", "like.user_auc") else Needs()
        return reduce(or_, (slicing.needs for slicing in self.slicings), own)

    def prepared(self, dataset: Dataset, scale: RatingScale, models: int, liking: Liking | None) -> ErrorScoring:
        budget, matrices = dataset.engine.budget, models * len(dataset.split.folds)
        cells = matrices * scale.size**2
        if budget.can_be_kept:
            what = f"{matrices:,} confusion matrices of {scale.size:,} levels"
            remedy = ", or give a coarser --scale"
            budget.require(cells * _REPORTED_CELL_BYTES, what, 60, remedy, each_worker=cells * _CELL_BYTES)
        return replace(
            self,
            metric=ranking_metric(self.metric, liking, models),
            slicings=[slicing.prepared(dataset, scale) for slicing in self.slicings],
            has_users="user" in dataset.test.given.columns.roles,
            scale=scale,
            liking=liking,
        )

    def summarise(self, shard: Shard, test: TestRows, predictions: Iterable[Predicted]) -> Scores:
        """Sum a shard's errors. Models come one at a time, so that their memory does too."""
        slices = {slicing.by: slicing.coded(shard, test) for slicing in self.slicings}
        items = None
        if self.by_item and "item" in test.rows:
            items = (dictionary := Dictionary()), dictionary.encode(Ids.of(test.rows, "item"))
        is_liked = None if self.liking is None else self.liking.is_liked(test.rows["rating"])
        keys = [key for key in dict.fromkeys(["rmse", self.metric or "rmse"]) if self.has_users and metric(key).by_user]
        wanted = {column for key in keys for column in metric(key).by_user or ()}
        models, by_user, scored = {}, [], {}
        for index, predicted in enumerate(predictions):
            models[predicted.name], sums = self._summarise_model(shard, test, predicted, is_liked, slices, items)
            by_user.append({column: sums[column].copy() for column in wanted & sums.keys()})
            if self.metric == "like.auc" and self.has_users:
                is_kept = True if predicted.kept is None else predicted.kept
                scored[str(index)] = np.where(is_kept, predicted.values, np.nan)
        if scored and is_liked is not None:
            shard.keep_by_user(SCORED, Ids.of(test.rows, "user").columns("user") | {LIKED: is_liked} | scored)
        return Scores(models, {key: user_moments(key, by_user, self.same_rows) for key in keys}, digests(test.rows))

    def _summarise_model(
        self,
        shard: Shard,
        test: TestRows,
        predicted: Predicted,
        is_liked: Array | None,
        slices: Mapping[str, tuple[Dictionary, Array]],
        items: tuple[Dictionary, Array] | None,
    ) -> tuple[ModelScores, dict[str, Array]]:
        """Also give the sums by user that intervals come from."""
        name, liking, truth, users = predicted.name, self.liking, test.rows["rating"], test.indexed.users.size
        if liking is not None and is_liked is not None and liking.is_labelled(name):
            truth = is_liked.astype(np.float64)
        errors, codes, by_user = _Errors(truth, predicted), test.indexed.user_codes if self.has_users else None, {}
        scored_users, user_rmses, like, pairs = 0, 0.0, None, None
        if codes is not None:
            by_user = dict(zip(_SUMS, errors.by(codes, users).T, strict=True))
            scored_users = int(np.count_nonzero(by_user["rows"]))
            user_rmses = float(np.sqrt(by_user["squares"] / by_user["rows"].clip(1)).sum())
        if codes is not None and self.metric == "fcp":
            scores, ratings = errors.kept(predicted.values), errors.kept(test.rows["rating"])
            counts = PairCounts.of(ratings, scores, np.argsort(scores), errors.kept(codes), users)
            by_user, pairs = by_user | counts._asdict(), (float(counts.concordant.sum()), float(counts.pairs.sum()))
        if liking is not None and is_liked is not None:
            kept_codes = None if codes is None else errors.kept(codes)
            scores = errors.kept(predicted.values)
            like, more = liking.summarise(shard, name, errors.kept(is_liked), scores, kept_codes, users)
            by_user |= more
        folds = dict(enumerate(test.spans))
        return ModelScores(
            {
                fold: errors.tally(span, liking.tally(name) if liking else Tally(self.scale))
                for fold, span in folds.items()
            },
            None if predicted.cold is None else {fold: errors.cold(span) for fold, span in folds.items()},
            scored_users,
            user_rmses,
            {by: Totals.of(keys, errors.by(places, keys.size)) for by, (keys, places) in slices.items()},
            None if items is None else Totals.of(items[0], errors.by(items[1], items[0].size)),
            like,
            pairs,
        ), by_user

    def findings(
        self,
        scores: Scores,
        kept: Mapping[str, Table],
        dataset: Dataset,
        titles: Titles,
        joins: Mapping[str, Any] | None = None,
    ) -> Findings:
        """Finish the figures from the shards' merged `scores`, and the tables that they `kept`."""
        main, names, curves = self.metric or "rmse", list(scores.models), {}
        pooled = {name: self._pooled(model) for name, model in scores.models.items()}
        for name, model in scores.models.items():
            if self.liking is not None and model.like is not None and pooled[name]["n"]:
                curves[name] = self.liking.curve(name, model.like, dataset.engine, kept)
                pooled[name]["like"] |= self.liking.figures(name, model.like, curves[name])
        estimates = {key: ratio_estimates(key, found, names, self.same_rows) for key, found in scores.users.items()}
        if SCORED in kept:
            estimates[main] = auc_estimates(dataset.engine, kept[SCORED], curves)
        values = {key: {name: figure_of(pooled[name], key) for name in names} for key in ("rmse", main)}
        best = best_of(main, values[main]) if self.same_rows else None
        if self.same_rows and best is None and pooled[names[0]]["n"]:
            raise InputError(f"--metric {main} is undefined on these rows for every model. Choose another.")
        models: list[ModelFigures] = []
        for name, model in scores.models.items():
            counts = {"n": pooled[name]["n"], "cold": None if model.cold is None else sum(model.cold.values())}
            users = {"users": model.users or None, "user_rmse": model.user_rmses / model.users if model.users else None}
            comparison: dict[str, object] = {}
            for key, found in values.items():
                other = best if key == main or self._is_alike(name, best) else None
                is_paired = estimates.get(key) and found[name] is not None
                comparison |= (
                    compared(key, name, estimates[key], other) if is_paired else unpaired(key, name, found, other)
                )
            join = {"join": joins[name]} if joins and name in joins else {}
            details = self._details(model, dataset, titles)
            models.append(model_entry(name, counts, pooled[name], users, comparison, join, details))
        return {"fingerprint": fingerprint(scores.digests), "metric": main, "best": best, "models": models}

    def _is_alike(self, name: str, other: str | None) -> bool:
        """Tell whether two models' errors are against the same thing."""
        return not (self.liking and other) or self.liking.is_labelled(name) == self.liking.is_labelled(other)

    def _pooled(self, model: ModelScores) -> dict[str, Any]:
        figures = sum(model.tallies.values(), Tally()).figures(self.average)
        if model.pairs is not None:
            figures["fcp"] = model.pairs[0] / model.pairs[1] if model.pairs[1] else None
        return figures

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

    def __init__(self, truth: Array, predicted: Predicted) -> None:
        self._ratings, self._predicted = truth, predicted

    def by(self, codes: Array, count: int) -> Array:
        return group_errors(self.kept(self._ratings), self.kept(self._predicted.values), self.kept(codes), count)

    def tally(self, span: slice, tally: Tally) -> Tally:
        return tally.update(self.kept(self._ratings, span), self.kept(self._predicted.values, span))

    def cold(self, span: slice) -> int:
        assert self._predicted.cold is not None
        return int(np.count_nonzero(self.kept(self._predicted.cold, span)))

    def kept(self, values: Array, span: slice = slice(None)) -> Array:
        return values[span] if self._predicted.kept is None else values[span][self._predicted.kept[span]]


def _slice_figures(sums: Array) -> dict[str, float]:
    n, errors, absolute, squares = sums.tolist()
    return {"n": int(n), "rmse": math.sqrt(squares / n), "mae": absolute / n, "mean_error": errors / n}


def _worst_items(items: Totals, dataset: Dataset, titles: Titles) -> list[dict[str, Any]]:
    counts = items.sums[:, _ROWS]
    # One unlucky row says nothing about an item.
    judged = np.flatnonzero(counts >= np.clip(counts.max(initial=1), 1, _LEAST_ITEM_ROWS))
    n, errors, _, squares = items.sums[judged].T
    figures = pl.DataFrame({"n": n.astype(np.int64), "rmse": np.sqrt(squares / n), "mean_error": errors / n})
    return titles.leaders(dataset, items.dictionary.ids.take(judged), figures, figures["rmse"].round(9))
