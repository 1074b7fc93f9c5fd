"""The running state from which every rating score follows."""

from __future__ import annotations

import copy
import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasteval.errors import UsageError
from fasteval.metric_table import ERROR_METRICS
from fasteval.metrics.columns import add_weights, count_rows, numbers, refuse
from fasteval.metrics.confusion import AVERAGES, BETAS, Margins, kappa, ratio, require_choice
from fasteval.metrics.errorsums import ErrorSums
from fasteval.metrics.passes import NO_CUTS, Counts, read
from fasteval.scale import NOISE, RatingScale, ScaleLike


class Tally:
    """Scores predictions a batch at a time, in constant memory. Tallies with the same settings add up.

    Errors use the raw prediction. A score that is undefined, as all are before the first row, is NaN.

    - `scale`: a `RatingScale`, or text such as "0.5:5:0.5". Each row then also counts as its nearest levels, which
      gives the confusion matrix and its scores.
    - `like`: adds the 2×2 matrix for "at least this rating".
    - `threshold`: the least prediction that counts as liked, if that differs from `like`.

    >>> (fe.Tally().update([4], [3.0]) + fe.Tally().update([2], [2.0])).mae
    0.5
    """

    def __init__(
        self, scale: ScaleLike | None = None, *, like: float | None = None, threshold: float | None = None
    ) -> None:
        for cut in (like, threshold):
            if cut is not None and not math.isfinite(cut):
                raise UsageError(f"The like threshold must be a finite number, not {cut}.")
        self.scale = None if scale is None else RatingScale.parse(scale)
        self.like = None if like is None else float(like)
        self.threshold = self.like if threshold is None else float(threshold)
        # State is replaced and never changed in place, so copies may share it.
        self._rows = 0
        self._weighted = False
        self._errors = ErrorSums()
        self._counts = Counts.empty(self.scale.size if self.scale else 0)
        self._liked = np.zeros(4)

    def update(self, truth: Any, prediction: Any, sample_weight: Any = None) -> Self:
        """Add a batch, which may be empty, and give the tally back. An error leaves the tally as it was.

        - `truth`: the true ratings, as a list, an array or a series.
        - `prediction`: a predicted rating for each.
        - `sample_weight`: a weight for each row. Without it, each row weighs 1.

        >>> fe.Tally().update([4, 2], [3.0, 2.0], sample_weight=[3, 1]).mae
        0.75
        """
        columns = {"truth": numbers(truth, "truth"), "prediction": numbers(prediction, "prediction")}
        add_weights(columns, sample_weight)
        if not (rows := count_rows(columns, allow_empty=True)):
            return self
        scale = self.scale
        grid = (scale.origin, 1 / scale.width, float(scale.size), *scale.bounds) if scale else None
        noise = NOISE * (scale.width if scale else 1)
        like = NO_CUTS if self.like is None or self.threshold is None else (self.like - noise, self.threshold - noise)
        found = read(columns, grid=grid, like=like)
        errors = found.errors(columns)
        if scale and found.outside:
            refuse(
                {"truth": columns["truth"]},
                lambda values: ~scale.covers(values.astype(np.float64)),
                f"is outside the scale {scale}",
                "Give a scale that holds every true rating.",
            )
        self._absorb(rows, sample_weight is not None, errors, found.counts, found.liked)
        return self

    def __add__(self, other: Tally) -> Tally:
        if not isinstance(other, Tally):
            return NotImplemented
        if not other.n and (self.n or self.scale):
            return copy.copy(self)
        if not self.n:
            return copy.copy(other)
        if (self.scale, self.like, self.threshold) != (other.scale, other.like, other.threshold):
            raise UsageError(f"Only tallies with the same scale and like add up, not {self} and {other}.")
        merged = copy.copy(self)
        merged._absorb(other._rows, other._weighted, other._errors, other._counts, other._liked)
        return merged

    def __radd__(self, other: int) -> Tally:
        """Let `sum(tallies)` start from its 0."""
        return copy.copy(self) if other == 0 else NotImplemented

    def _absorb(
        self, rows: int, weighted: bool, errors: ErrorSums, counts: Counts | None, liked: NDArray[Any] | None
    ) -> None:
        self._rows += rows
        self._weighted |= weighted
        self._errors += errors
        if counts is not None:
            self._counts += counts
        if liked is not None:
            self._liked = self._liked + liked

    def __repr__(self) -> str:
        return f"<Tally of {self.n:,} rows, scale {self.scale}, like {self.like}>"

    @property
    def n(self) -> int:
        """Count the rows, whatever their weights.

        >>> fe.Tally().update([1, 5], [2, 4]).n
        2
        """
        return self._rows

    @property
    def mse(self) -> float:
        """Give the mean of the squared errors.

        >>> fe.Tally().update([1, 5], [2, 4]).mse
        1.0
        """
        return self._errors.mse

    @property
    def rmse(self) -> float:
        """Give the square root of `mse`, which is in the unit of the ratings.

        >>> fe.Tally().update([1, 5], [2, 4]).rmse
        1.0
        """
        return self._errors.rmse

    @property
    def mae(self) -> float:
        """Give the mean distance between truth and prediction.

        >>> fe.Tally().update([1, 5], [2, 4]).mae
        1.0
        """
        return self._errors.mae

    @property
    def max_error(self) -> float:
        """Give the largest distance between truth and prediction.

        >>> fe.Tally().update([1, 5], [2, 4]).max_error
        1.0
        """
        return self._errors.max_error

    @property
    def mean_error(self) -> float:
        """Give the mean of prediction minus truth, which is positive when predictions run high.

        >>> fe.Tally().update([1, 5], [2, 4]).mean_error
        0.0
        """
        return self._errors.mean_error

    @property
    def r2(self) -> float:
        """Give R²: 1 for perfect predictions, and 0 for ones as good as the mean of the truth.

        >>> fe.Tally().update([1, 5], [2, 4]).r2
        0.75
        """
        return self._errors.r2() if self.n > 1 else math.nan

    @property
    def explained_variance(self) -> float:
        """Score as `r2` does, except that an offset which all predictions share costs nothing.

        >>> fe.Tally().update([1, 5], [2, 4]).explained_variance
        0.75
        """
        return self._errors.explained_variance()

    @property
    def labels(self) -> NDArray[np.float64]:
        """List the levels that occur in truth or prediction, ascending.

        >>> fe.Tally("1:5").update([1, 1, 5, 5], [1, 5, 5, 5]).labels.tolist()
        [1.0, 5.0]
        """
        return self._require_scale().levels[self._counts.occurring()]

    @property
    def confusion(self) -> NDArray[Any]:
        """Count the rows by truth, down the matrix, and by prediction, across it, in the order of `labels`.

        >>> fe.Tally("1:5").update([1, 1, 5, 5], [1, 5, 5, 5]).confusion.tolist()
        [[1, 1], [0, 2]]
        """
        self._require_scale()
        return self._confusion_of(self._counts.occurring())

    @property
    def like_confusion(self) -> NDArray[Any]:
        """Give `[[TN, FP], [FN, TP]]`. A positive is a truth of at least `like`, or a prediction of `threshold`.

        >>> fe.Tally(like=4).update([4, 2], [3.0, 2.0]).like_confusion.tolist()
        [[1, 0], [1, 0]]
        """
        if self.like is None:
            raise UsageError("This tally has no like threshold. Make it with one: Tally(like=4).")
        return self._typed(self._liked.reshape(2, 2))

    @property
    def support(self) -> NDArray[Any]:
        """Count the true rows of each label.

        >>> fe.Tally("1:5").update([1, 1, 5, 5], [1, 5, 5, 5]).support.tolist()
        [2, 2]
        """
        return self._margins.support

    @property
    def mean_prediction(self) -> NDArray[np.float64]:
        """Give the mean raw prediction for the true rows of each label.

        >>> fe.Tally("1:5").update([1, 1, 5, 5], [1, 5, 5, 5]).mean_prediction.tolist()
        [3.0, 5.0]
        """
        return self._mean_prediction_of(self._counts.occurring(), self.support)

    @property
    def accuracy(self) -> float:
        """Give the share of rows whose prediction is nearest to the true level.

        >>> fe.Tally("1:5").update([1, 1, 5, 5], [1, 5, 5, 5]).accuracy
        0.75
        """
        return self._margins.accuracy

    @property
    def balanced_accuracy(self) -> float:
        """Give the mean recall of the true levels.

        >>> fe.Tally("1:5").update([1, 1, 5, 5], [1, 5, 5, 5]).balanced_accuracy
        0.75
        """
        return self._margins.balanced_accuracy()

    @property
    def kappa(self) -> float:
        """Give Cohen's kappa with quadratic weights.

        >>> fe.Tally("1:5").update([1, 1, 5, 5], [1, 5, 5, 5]).kappa
        0.5
        """
        return self.cohen_kappa("quadratic")

    @property
    def matthews(self) -> float:
        """Give the Matthews correlation of true and predicted levels, from −1 to 1.

        >>> round(fe.Tally("1:5").update([1, 1, 5, 5], [1, 5, 5, 5]).matthews, 3)
        0.577
        """
        return self._margins.matthews if self.n else math.nan

    def cohen_kappa(self, weights: str | None = None) -> float:
        """Measure agreement beyond chance: 1 if it is complete, and 0 at chance.

        With "linear" or "quadratic" `weights`, a miss costs more the further apart its levels are in `labels`.

        >>> fe.Tally("1:5").update([1, 1, 5, 5], [1, 5, 5, 5]).cohen_kappa("linear")
        0.5
        """
        return kappa(self.confusion, weights)

    def precision(self, average: str | None = "weighted") -> Any:
        """Give the share of the rows predicted as a level that belong to it.

        `average` is "weighted" (by true rows), "macro", "micro", or None for an array in the order of `labels`.

        >>> fe.Tally("1:5").update([1, 1, 5, 5], [1, 5, 5, 5]).precision("micro")
        0.75
        """
        return self.fbeta(BETAS["precision"], average)

    def recall(self, average: str | None = "weighted") -> Any:
        """Give the share of a level's rows that are predicted as it.

        `average` is "weighted" (by true rows), "macro", "micro", or None for an array in the order of `labels`.

        >>> fe.Tally("1:5").update([1, 1, 5, 5], [1, 5, 5, 5]).recall(None).tolist()
        [0.5, 1.0]
        """
        return self.fbeta(BETAS["recall"], average)

    def f1(self, average: str | None = "weighted") -> Any:
        """Give the harmonic mean of precision and recall.

        `average` is "weighted" (by true rows), "macro", "micro", or None for an array in the order of `labels`.

        >>> round(fe.Tally("1:5").update([1, 1, 5, 5], [1, 5, 5, 5]).f1(), 3)
        0.733
        """
        return self.fbeta(BETAS["f1"], average)

    def fbeta(self, beta: float, average: str | None = "weighted") -> Any:
        """Give the F-score in which recall matters `beta` times as much as precision. Undefined counts as 0.

        `average` is "weighted" (by true rows), "macro", "micro", or None for an array in the order of `labels`.

        >>> round(fe.Tally("1:5").update([1, 1, 5, 5], [1, 5, 5, 5]).fbeta(2), 3)
        0.732
        """
        require_choice("average", average, (*AVERAGES, None))
        score = self._margins.score(beta, average)
        return score if self.n or average is None else 0.0

    def figures(self, average: str = "weighted") -> dict[str, Any]:
        """Give every figure of a report, as plain Python values with None for undefined.

        `average` is "weighted", "macro" or "micro", and applies to precision, recall and F1.

        >>> fe.Tally("1:5").update([1, 1, 5, 5], [1, 5, 5, 5]).figures()["rmse"]
        2.0
        """
        require_choice("average", average, AVERAGES)
        figures: dict[str, Any] = {"n": self.n}
        figures |= {metric.key: _plain(metric.of(self)) for metric in ERROR_METRICS}
        if self.scale:
            figures |= self._class_figures(self.scale, average)
        if self.like is not None:
            confusion = self.like_confusion
            margins = Margins.of(confusion)
            figures["like"] = {
                "threshold": self.like,
                "confusion": confusion.tolist(),
                "accuracy": _plain(margins.accuracy),
                **{name: float(margins.score(beta, None)[1]) for name, beta in BETAS.items()},
            }
        return figures

    def _class_figures(self, scale: RatingScale, average: str) -> dict[str, Any]:
        kept = self._counts.occurring()
        confusion = self._confusion_of(kept)
        margins = Margins.of(confusion)
        by_class = {
            "label": scale.levels[kept].tolist(),
            "support": margins.support.tolist(),
            **{name: margins.score(beta, None).tolist() for name, beta in BETAS.items()},
            "mean_prediction": [_plain(mean) for mean in self._mean_prediction_of(kept, margins.support).tolist()],
        }
        return {
            "accuracy": _plain(margins.accuracy),
            **{name: margins.score(beta, average) if self.n else 0.0 for name, beta in BETAS.items()},
            "kappa": _plain(kappa(confusion, "quadratic")),
            "labels": by_class["label"],
            "confusion": confusion.tolist(),
            "classes": [dict(zip(by_class, row, strict=True)) for row in zip(*by_class.values(), strict=True)],
        }

    def _confusion_of(self, classes: NDArray[np.intp]) -> NDArray[Any]:
        return self._typed(self._counts.matrix[classes[:, None], classes])

    def _mean_prediction_of(self, classes: NDArray[np.intp], support: NDArray[Any]) -> NDArray[np.float64]:
        return ratio(self._counts.predictions.sum(axis=1)[classes], support)

    @property
    def _margins(self) -> Margins:
        return Margins.of(self.confusion)

    def _typed(self, counts: NDArray[np.float64]) -> NDArray[Any]:
        return counts.astype(np.float64 if self._weighted else np.int64)

    def _require_scale(self) -> RatingScale:
        if self.scale is None:
            raise UsageError('Class scores need a scale. Make the tally with one: Tally("0.5:5:0.5").')
        return self.scale


def _plain(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
