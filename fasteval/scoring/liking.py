"""Judges predictions as a like-or-not model: where they are cut, how they rank, and whether they are probabilities."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fasteval.engine.rows import Array, taken
from fasteval.engine.steps import Engine, Shard, Table
from fasteval.errors import UsageError
from fasteval.metric_table import LIKE_METRICS
from fasteval.metrics.ranking import log_losses
from fasteval.metrics.survey import Survey
from fasteval.metrics.tally import Tally
from fasteval.report.document import CalibrationBin
from fasteval.scale import NOISE, RatingScale
from fasteval.scoring.concordance import Ordered, PairCounts, Raters
from fasteval.scoring.curves import Curve, counted_scores, sample_of
from fasteval.scoring.models import outside_unit
from fasteval.settings import Scoring

_LABELS = RatingScale(0, 1, 1)


class LikeSums(NamedTuple):
    sample: list[Array]  # of the scores, to cut them into even ranges
    user_aucs: float
    judged_users: int  # those who have both kinds of row
    log_losses: float
    improbable: int  # predictions outside 0 to 1
    tenths: Array  # for each: its rows, their predictions and the liked ones


class LikeResult(NamedTuple):
    """What the table of metrics works the like-or-not figures out from."""

    curve: Curve
    user_auc: float | None
    log_loss: float | None


@dataclass(frozen=True)
class Liking:
    like: float
    threshold: float | None
    scale: RatingScale
    is_binary: bool  # whether the truth is 0 and 1
    probable: Collection[str]  # the models whose predictions are probabilities

    @classmethod
    def of(
        cls,
        settings: Scoring,
        survey: Survey,
        scale: RatingScale,
        models: Collection[str],
        within_unit: Callable[[], Collection[str]],
    ) -> Liking | None:
        """Settle what "liked" means, if anything. `within_unit` finds the supplied models that stay within 0 to 1."""
        is_binary = survey.is_counted and survey.values.tolist() == [0, 1]
        like = 1.0 if settings.like is None and is_binary else settings.like
        if like is None:
            if settings.threshold is not None:
                raise UsageError(
                    "--threshold cuts the predictions. Also say which ratings are liked, as with --like 4."
                )
            return None
        probable: Collection[str] = []
        if is_binary:
            probable = list(models)
        elif like > 1:  # Otherwise predictions from 0 to 1 may well be ratings.
            probable = within_unit()
        return cls(like, settings.threshold, scale, is_binary, probable)

    def is_liked(self, ratings: Array) -> Array:
        return ratings >= self.like - NOISE * self.scale.width

    def is_labelled(self, name: str) -> bool:
        """Tell whether a model's errors are against the label, in place of the rating."""
        return name in self.probable and not self.is_binary

    def is_alike(self, name: str, other: str) -> bool:
        return self.is_labelled(name) == self.is_labelled(other)

    def cut(self, name: str) -> float:
        """Give the least prediction of this model that counts as liked."""
        if self.threshold is not None:
            return self.threshold
        return 0.5 if name in self.probable else self.like

    def tally(self, name: str) -> Tally:
        scale, like = (_LABELS, 1.0) if self.is_labelled(name) else (self.scale, self.like)
        return Tally(scale, like=like, threshold=self.cut(name))

    def summarise(
        self, shard: Shard, name: str, is_liked: Array, ordered: Ordered, raters: Raters | None
    ) -> tuple[LikeSums, dict[str, Array]]:
        """Sum a model's rows in a shard, and keep its counted scores. Also give some sums for each user."""
        scores, order = ordered
        sample, by_user = [], {}
        if len(scores):
            counted = counted_scores(taken(scores, order), taken(is_liked, order))
            shard.keep(_table_of(name), counted)
            sample.append(sample_of(counted))
        aucs = judged = np.zeros(0)
        if raters is not None:
            counts = PairCounts.of(is_liked, ordered, raters)
            aucs = (counts.concordant + counts.tied / 2) / counts.pairs.clip(1)
            judged = counts.pairs.clip(0, 1)
            by_user = {"aucs": aucs, "judged": judged}
        losses, improbable, tenths = np.zeros(0), 0, np.zeros((10, 3))
        if name in self.probable:
            losses, improbable = log_losses(is_liked, scores), outside_unit(scores)
            bins = (scores * 10 + NOISE).clip(0, 9).astype(np.intp)
            tenths = np.column_stack([np.bincount(bins, weights, 10) for weights in (None, scores, is_liked)])
            if raters is not None:
                by_user["losses"] = np.bincount(raters.codes, losses, raters.users)
        return LikeSums(sample, float(aucs.sum()), int(judged.sum()), float(losses.sum()), improbable, tenths), by_user

    def curve(self, name: str, sums: LikeSums, engine: Engine, kept: Mapping[str, Table]) -> Curve:
        return Curve.of(engine, kept[_table_of(name)], np.concatenate(sums.sample))

    def figures(self, name: str, sums: LikeSums, curve: Curve) -> dict[str, object]:
        is_calibrated = name in self.probable and not sums.improbable
        result = LikeResult(
            curve,
            sums.user_aucs / sums.judged_users if sums.judged_users else None,
            sums.log_losses / (curve.liked + curve.others) if is_calibrated else None,
        )
        figures = {metric.key.removeprefix("like."): metric.of(result) for metric in LIKE_METRICS if metric.of}
        if name not in self.probable:
            del figures["log_loss"]
        return {
            "threshold": self.like,
            "cut": self.cut(name),
            "probabilities": name in self.probable,
            **figures,
            "best_threshold": curve.best[1] if curve.liked else None,
            "curve": curve.shown_points(),
            **({"calibration": _calibration(sums.tenths)} if is_calibrated else {}),
        }


def ranking_metric(chosen: str | None, liking: Liking | None, models: int) -> str:
    """Settle the figure that ranks the models. Errors against labels do not compare with errors against ratings."""
    if liking is None:
        if chosen is not None and chosen.startswith("like."):
            raise UsageError(
                f"--metric {chosen} needs a truth of 0 and 1, or the least rating that is liked: --like 4."
            )
        return chosen or "rmse"
    if chosen == "like.log_loss" and len(liking.probable) < models:
        raise UsageError("--metric log_loss needs every model to predict probabilities. Try --metric auc.")
    if not 0 < len(liking.probable) < models:
        return chosen or "rmse"
    if chosen is not None and chosen != "fcp" and not chosen.startswith("like."):
        raise UsageError(
            f"{min(liking.probable)} predicts probabilities and another model ratings, so their {chosen} cannot be "
            "compared. Try --metric auc."
        )
    return chosen or "like.auc"


def _table_of(name: str) -> str:
    return f"scores of {name}"


def _calibration(tenths: Array) -> list[CalibrationBin]:
    return [
        {"low": index / 10, "high": (index + 1) / 10, "n": int(n), "mean_prediction": total / n, "liked": liked / n}
        for index, (n, total, liked) in enumerate(tenths.tolist())
        if n
    ]
