"""Sums each shard's errors, for `evaluate` and `score` alike."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from fasteval.engine.budget import Budget
from fasteval.engine.dictionary import Dictionary, Totals
from fasteval.engine.groups import Codes
from fasteval.engine.needs import Needs
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Array, Ids
from fasteval.engine.steps import Shard
from fasteval.errors import UsageError
from fasteval.io.request import listed
from fasteval.kernels.tally import tally_groups
from fasteval.metric_table import metric
from fasteval.metrics.intervals import Moments
from fasteval.metrics.tally import Tally
from fasteval.scale import RatingScale
from fasteval.scoring.comparison import digests, rating_metric, require_reference
from fasteval.scoring.concordance import Ordered, PairCounts, Raters
from fasteval.scoring.estimates import LIKED, SCORED, ratio_columns, user_moments
from fasteval.scoring.liking import LikeSums, Liking, ranking_metric
from fasteval.scoring.models import Predicted
from fasteval.scoring.slice_moments import SliceMoments, require_room
from fasteval.scoring.slices import Slicing, slicings
from fasteval.scoring.titles import Titles
from fasteval.settings import Scoring
from fasteval.splits.dataset import Dataset
from fasteval.splits.sides import TestRows

_SUMS = ("rows", "errors", "absolute", "squares")
# A cell of a confusion matrix is in each worker's tallies, in their totals, and at last in the report.
_CELL_BYTES, _REPORTED_CELL_BYTES = 2 * 17, 16


class ModelScores(NamedTuple):
    tallies: dict[int, Tally]  # by fold
    cold: dict[int, int] | None
    users: int
    user_rmses: float  # their sum
    items: Totals | None
    like: LikeSums | None
    pairs: tuple[float, float] | None  # the concordant ones, and all


class SliceScores(NamedTuple):
    errors: Totals  # by slice and model
    moments: SliceMoments


class Scores(NamedTuple):
    models: dict[str, ModelScores]
    users: dict[str, Moments]  # by figure
    slices: dict[str, SliceScores]  # by slicing
    digests: dict[str, int]


@dataclass(frozen=True)
class ErrorScoring:
    """Sums the errors of rating predictions. It holds only plain values, so that it can travel to any shard."""

    metric: str | None
    reference: str | None
    average: str
    slicings: Sequence[Slicing]
    by_item: bool
    same_rows: bool = True
    has_users: bool = True
    scale: RatingScale | None = None
    liking: Liking | None = None
    budget: Budget | None = None

    @classmethod
    def of(cls, settings: Scoring, titles: Titles, has_training: bool, same_rows: bool = True) -> ErrorScoring:
        # This refuses a bad threshold or average before the work.
        Tally(like=settings.like, threshold=settings.threshold).figures(settings.average)
        by_item = settings.report is not None or settings.items is not None
        key = None if settings.metric is None else rating_metric(settings.metric)
        if settings.reference is not None and not same_rows:
            raise UsageError("--reference compares models on the same rows, and --top gives each its own.")
        slices = slicings(listed(settings.by), has_training, titles.columns)
        return cls(key, settings.reference, settings.average, slices, by_item, same_rows)

    @property
    def compared_keys(self) -> list[str]:
        """List the figures by which the models are set against the reference."""
        return list(dict.fromkeys(["rmse", self.metric or "rmse"]))

    @property
    def slice_keys(self) -> list[str]:
        """List the figures of a slice that get intervals."""
        return ["rmse", "mae"] if self.metric == "mae" else ["rmse"]

    @property
    def needs(self) -> Needs:
        own = Needs(names=frozenset(["item"] if self.by_item else []), shard_bytes=40 + 100 * len(self.slicings))
        if self.metric in ("fcp", "like.user_auc"):
            own |= Needs.reading("user")
        return reduce(or_, (slicing.needs for slicing in self.slicings), own)

    def prepared(
        self, dataset: Dataset, scale: RatingScale, names: Collection[str], liking: Liking | None
    ) -> ErrorScoring:
        require_reference(self.reference, names)
        budget, matrices = dataset.engine.budget, len(names) * len(dataset.split.folds)
        cells = matrices * scale.size**2
        if budget.can_be_kept:
            what = f"{matrices:,} confusion matrices of {scale.size:,} levels"
            remedy = ", or give a coarser --scale"
            budget.require(cells * _REPORTED_CELL_BYTES, what, 60, remedy, each_worker=cells * _CELL_BYTES)
        return replace(
            self,
            metric=ranking_metric(self.metric, liking, len(names)),
            slicings=[slicing.prepared(dataset, scale) for slicing in self.slicings],
            has_users="user" in dataset.test.given.columns.roles,
            scale=scale,
            liking=liking,
            budget=budget,
        )

    def summarise(self, shard: Shard, test: TestRows, predictions: Iterable[Predicted]) -> Scores:
        """Sum a shard's errors. Models come one at a time, so that their memory does too."""
        users = test.indexed if self.has_users else None
        slices = {slicing.by: _Sliced(*slicing.coded(shard, test), users) for slicing in self.slicings}
        items = None
        if self.by_item and "item" in test.rows:
            dictionary = Dictionary()
            items = dictionary, dictionary.encode(Ids.of(test.rows, "item"))
        is_liked = None if self.liking is None else self.liking.is_liked(test.rows["rating"])
        keys = [key for key in self.compared_keys if self.has_users and metric(key).by_user]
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
        moments = {key: user_moments(key, by_user, self.same_rows) for key in keys}
        sliced = {by: one.total(self.slice_keys, self.same_rows, self.budget) for by, one in slices.items()}
        return Scores(models, moments, sliced, test.indexed.derived(digests))

    def _summarise_model(
        self,
        shard: Shard,
        test: TestRows,
        predicted: Predicted,
        is_liked: Array | None,
        slices: Mapping[str, _Sliced],
        items: tuple[Dictionary, Array] | None,
    ) -> tuple[ModelScores, dict[str, Array]]:
        """Sum one model's errors, and also give the sums by user that intervals come from."""
        name, liking = predicted.name, self.liking
        truth = test.rows["rating"]
        if liking is not None and is_liked is not None and liking.is_labelled(name):
            truth = is_liked.astype(np.float64)
        errors = _Errors(truth, predicted)
        by_user = {}
        scored_users, user_rmses = 0, 0.0
        like = pairs = None
        if self.has_users:
            by_user = dict(zip(_SUMS, errors.by(test.indexed.codes, test.indexed.users.size).T, strict=True))
            scored_users = int(np.count_nonzero(by_user["rows"]))
            user_rmses = float(np.sqrt(by_user["squares"] / by_user["rows"].clip(1)).sum())
        if liking is not None or self.metric == "fcp":
            scores = errors.kept(predicted.values)
            ordered = Ordered(scores, np.argsort(scores))
            raters = errors.raters(test) if self.has_users else None
            if raters is not None and self.metric == "fcp":
                counts = PairCounts.of(errors.kept(test.rows["rating"]), ordered, raters)
                by_user |= counts._asdict()
                pairs = float(counts.concordant.sum()), float(counts.pairs.sum())
            if liking is not None and is_liked is not None:
                like, more = liking.summarise(shard, name, errors.kept(is_liked), ordered, raters)
                by_user |= more
        for sliced in slices.values():
            sliced.add(errors)
        folds = dict(enumerate(test.spans))
        empty = liking.tally(name) if liking else Tally(self.scale)
        return ModelScores(
            {fold: errors.tally(span, copy.copy(empty)) for fold, span in folds.items()},
            None if predicted.cold is None else {fold: errors.cold(span) for fold, span in folds.items()},
            scored_users,
            user_rmses,
            None if items is None else Totals.of(items[0], errors.by(Codes(items[1]), items[0].size)),
            like,
            pairs,
        ), by_user


class _Errors:
    """One model's errors on a shard, on the rows that it is scored on."""

    def __init__(self, truth: Array, predicted: Predicted) -> None:
        self._ratings, self._predicted = truth, predicted

    def by(self, codes: Codes, count: int) -> Array:
        """Give each code below `count` its rows, and its sums of errors, absolute errors and squared errors."""
        table = np.zeros((count, len(_SUMS)))
        if self._predicted.kept is not None:
            codes = Codes(self.kept(codes.by_row()))
        tally_groups(self.kept(self._ratings), self.kept(self._predicted.values), *codes, table)
        return table

    def tally(self, span: slice, tally: Tally) -> Tally:
        return tally.update(self.kept(self._ratings, span), self.kept(self._predicted.values, span))

    def cold(self, span: slice) -> int:
        assert self._predicted.cold is not None
        return int(np.count_nonzero(self.kept(self._predicted.cold, span)))

    def raters(self, test: TestRows) -> Raters:
        sizes = [span.stop - span.start for span in test.spans]
        folds = self.kept(np.repeat(np.arange(len(sizes), dtype=np.uint8), sizes)) if len(sizes) > 1 else None
        return Raters(self.kept(test.indexed.user_codes), test.indexed.users.size, folds)

    def kept(self, values: Array, span: slice = slice(None)) -> Array:
        return values[span] if self._predicted.kept is None else values[span][self._predicted.kept[span]]


class _Sliced:
    """One slicing's sums on a shard. A user's rows in one slice make a cell, which is what its intervals sample."""

    def __init__(self, slices: Dictionary, codes: Array, users: Indexed | None) -> None:
        self._slices, self._codes, self._cells = slices, codes, Dictionary()
        self._cell_codes = None
        if users is not None:
            self._cell_codes = self._cells.encode(Ids(users.user_codes.astype(np.int64) * slices.size + codes))
        self._errors: list[Array] = []
        self._by_cell: list[dict[str, Array]] = []

    def add(self, errors: _Errors) -> None:
        self._errors.append(errors.by(Codes(self._codes), self._slices.size))
        if self._cell_codes is not None:
            sums = errors.by(Codes(self._cell_codes), self._cells.size)
            self._by_cell.append(dict(zip(_SUMS, sums.T, strict=True)))

    def total(self, keys: Sequence[str], same_rows: bool, budget: Budget | None) -> SliceScores:
        errors, size = Totals.of(self._slices, np.stack(self._errors, axis=1)), self._slices.size
        if not (self._by_cell and size):
            return SliceScores(errors, SliceMoments({}))
        columns = {key: ratio_columns(key, self._by_cell, same_rows) for key in keys}
        assert budget is not None
        require_room(budget, size, len(self._by_cell), columns)
        slice_of_cell = (self._cells.ids.keys % size).astype(np.int32)
        return SliceScores(errors, SliceMoments.of(self._slices, slice_of_cell, columns))
