"""Every figure that models are compared by. The report's document, its gates and its views all follow this table."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any


@dataclass(frozen=True)
class Metric:
    """One figure.

    `of` works it out: an error metric from a `Tally`, a like metric from a `LikeResult`, and a list metric from
    the `Hits`, the `Shown` items or the `Exposure` at a cut-off.
    Without it, the figure comes with its confusion matrix or its pairs.
    A figure that is the ratio of two sums `by_user` has intervals.
    An error metric has a column in the table of models unless it `is_minor`, which puts it under "More figures".
    """

    key: str
    title: str
    of: Any = None
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)
    is_minor: bool = False
    by_user: tuple[str, str] | None = None
    needs_training: bool = False

    def worsening(self, old: float, new: float) -> float:
        """Say by how much the new value is worse than the old. An improvement is negative."""
        return old - new if self.higher_is_better else new - old


ERROR_METRICS = (
    Metric("rmse", "RMSE", lambda tally: tally.rmse, False, (0.0, math.inf), by_user=("squares", "rows")),
    Metric("mse", "MSE", lambda tally: tally.mse, False, (0.0, math.inf), is_minor=True, by_user=("squares", "rows")),
    Metric("mae", "MAE", lambda tally: tally.mae, False, (0.0, math.inf), by_user=("absolute", "rows")),
    Metric("r2", "R²", lambda tally: tally.r2, True, (-math.inf, 1.0)),
    Metric("mean_error", "mean error", lambda tally: tally.mean_error, False, (-math.inf, math.inf), is_minor=True),
)

_CLASS_SCORES = {"accuracy": "accuracy", "precision": "precision", "recall": "recall", "f1": "F1"}
CLASS_METRICS = (*(Metric(*names) for names in _CLASS_SCORES.items()), Metric("kappa", "kappa", bounds=(-1.0, 1.0)))
AVERAGED_KEYS = ("precision", "recall", "f1")  # These depend on `--average`.
CUT_METRICS = tuple(Metric(f"like.{key}", title) for key, title in _CLASS_SCORES.items())
FCP = Metric("fcp", "FCP", by_user=("concordant", "pairs"))

LIKE_METRICS = (
    Metric("like.auc", "AUC", lambda like: like.curve.auc),
    Metric("like.user_auc", "per-user AUC", lambda like: like.user_auc, by_user=("aucs", "judged")),
    Metric("like.average_precision", "average precision", lambda like: like.curve.average_precision),
    Metric("like.log_loss", "log loss", lambda like: like.log_loss, False, (0.0, math.inf), by_user=("losses", "rows")),
    Metric("like.best_f1", "best F1", lambda like: like.curve.best[0] if like.curve.liked else None),
)

RATING_METRICS = (*ERROR_METRICS, *CLASS_METRICS, FCP, *LIKE_METRICS, *CUT_METRICS)

HIT_METRICS = (
    Metric("precision", "precision", lambda hits: hits.count / hits.cutoff),
    Metric("recall", "recall", lambda hits: hits.count / hits.relevant),
    Metric("ndcg", "NDCG", lambda hits: hits.total(hits.gain * hits.discount) / hits.best_gain),
    Metric("map", "MAP", lambda hits: hits.total(hits.nth / hits.rank) / hits.relevant),
    Metric("mrr", "MRR", lambda hits: hits.total((hits.nth == 1) / hits.rank)),
    Metric("hit", "hit rate", lambda hits: hits.count.clip(0, 1)),
)
_trained = partial(Metric, needs_training=True)
SHOWN_METRICS = (
    _trained("novelty", "novelty", lambda shown: shown.mean(shown.catalogue.novelty), True, (0.0, math.inf)),
    _trained("popularity", "popularity", lambda shown: shown.mean(shown.catalogue.rows), False, (0.0, math.inf)),
)
EXPOSURE_METRICS = (
    Metric("coverage", "coverage", lambda exposure: exposure.coverage),
    _trained("gini", "Gini", lambda exposure: exposure.gini, False),
)
LIST_METRICS = (*HIT_METRICS, *EXPOSURE_METRICS, *SHOWN_METRICS)


def metric(key: str) -> Metric:
    """Find the metric behind a figure's key, such as `rmse` or `ndcg@10`."""
    (found,) = _matching(key)
    return found


def is_metric(key: str) -> bool:
    return bool(_matching(key))


def _matching(key: str) -> list[Metric]:
    name, at, _ = key.partition("@")
    return [entry for entry in (LIST_METRICS if at else RATING_METRICS) if entry.key == name]
