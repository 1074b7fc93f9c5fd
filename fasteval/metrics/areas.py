"""The areas under the ROC and precision–recall curves, with scikit-learn's names and arguments, for two classes."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.errors import UsageError
from fasteval.kernels.chunks import BLOCK_ROWS
from fasteval.kernels.threads import parallel, spans
from fasteval.metrics.binary import Binary, Mask, whole
from fasteval.metrics.columns import numbers, refuse, require_finite
from fasteval.metrics.confusion import require_choice
from fasteval.metrics.ranking import Floats, Side, sweep
from fasteval.metrics.undefined import warn, warn_undefined

_AVERAGES = ("micro", "macro", "samples", "weighted", None)


def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,  # scikit-learn reads it only for more than two classes.
) -> float:
    """Give the chance that a row of the greater label outscores a row of the other, a tie counting as half.

    - `y_true`: the true labels, of two classes.
    - `y_score`: a score for each row, higher where the positive class is likelier.
    - `average`: is accepted as in scikit-learn, and changes nothing for two classes.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `max_fpr`: takes the area only up to this false positive rate, rescaled so that chance is still 0.5.
    - `multi_class`: is accepted as in scikit-learn, and changes nothing for two classes.
    - `labels`: is accepted as in scikit-learn, and changes nothing for two classes.

    >>> fe.metrics.roc_auc_score([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    0.75
    """
    require_choice("average", average, _AVERAGES)
    require_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    if max_fpr is not None and not (isinstance(max_fpr, Real) and 0 < float(max_fpr) <= 1):
        raise UsageError(f"max_fpr must be above 0 and at most 1, not {max_fpr!r}.")
    truth, scores = _read(y_true, y_score, sample_weight)
    liked, others = _sides(scores, truth.rows_of(truth.labels[-1]), truth.weights)
    if not (len(liked.scores) and len(others.scores)):
        warn_undefined("ROC AUC needs rows of both classes, so it is NaN.")
        return math.nan
    if max_fpr is None or max_fpr == 1:
        return _swept(liked, others)[0] / (_weight(liked) * _weight(others))
    limit = float(max_fpr)
    area, by_chance = _pairs_up_to(limit, liked, others) / (_weight(liked) * _weight(others)), limit**2 / 2
    return 0.5 * (1 + (area - by_chance) / (limit - by_chance))


def average_precision_score(
    y_true: Any, y_score: Any, *, average: str | None = "macro", pos_label: Any = 1, sample_weight: Any = None
) -> float:
    """Give the mean, over the positive rows, of the precision among the rows that score at least as high.

    - `y_true`: the true labels, of two classes.
    - `y_score`: a score for each row, higher where the positive class is likelier.
    - `average`: is accepted as in scikit-learn, and changes nothing for two classes.
    - `pos_label`: the positive class.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.

    >>> round(fe.metrics.average_precision_score([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]), 3)
    0.833
    """
    require_choice("average", average, _AVERAGES)
    truth, scores = _read(y_true, y_score, sample_weight)
    if len(truth.labels) == 2 and pos_label not in truth.labels:
        raise UsageError(f"pos_label={pos_label!r} is not one of the labels, {truth.labels}.")
    liked, others = _sides(scores, truth.rows_of(pos_label), truth.weights)
    if not len(liked.scores):
        warn(f"No row has the label {pos_label!r}, so average precision is 0.")
        return 0.0
    return _swept(liked, others)[1] / _weight(liked)


def _read(y_true: Any, y_score: Any, sample_weight: Any) -> tuple[Binary, NDArray[Any]]:
    chunks = numbers(y_score, "y_score")
    truth, scores = Binary.of(y_true, {"y_score": chunks}, sample_weight), whole(chunks)
    if truth.weights is not None:
        require_finite({"y_score": chunks})  # Rows that weigh nothing are never sorted.
        refuse({"sample_weight": [truth.weights]}, lambda weights: weights < 0, "is negative")
    return truth, scores if scores.dtype == np.float32 else scores.astype(np.float64, copy=False)


def _sides(scores: NDArray[Any], is_liked: Mask, weights: Floats | None) -> list[Side]:
    """Sort the liked rows' scores, and the others', leaving out rows that weigh nothing."""

    def side(rows: Mask) -> Side:
        if weights is None:
            chosen = _chosen(scores, rows)
            chosen.sort()
            return Side(chosen)
        places = np.flatnonzero(rows & (weights > 0))
        places = places[scores[places].argsort()]
        return Side(scores[places], weights[places])

    masks = [is_liked, ~is_liked]
    sides = parallel(side, masks) if len(scores) > BLOCK_ROWS else list(map(side, masks))
    # Sorting has put any NaN or infinity at an end.
    if not all(math.isfinite(one.scores[end]) for one in sides if len(one.scores) for end in (0, -1)):
        require_finite({"y_score": [scores]})
    return sides


def _chosen(scores: NDArray[Any], rows: Mask) -> NDArray[Any]:
    """Give `scores[rows]`. Taking positions, a cacheful at a time, is several times as fast on a shuffled mask."""
    chosen, filled = np.empty(np.count_nonzero(rows), scores.dtype), 0
    for span in spans(len(scores), BLOCK_ROWS // 8):
        places = rows[span].nonzero()[0]
        scores[span].take(places, out=chosen[filled : filled + len(places)], mode="clip")
        filled += len(places)
    return chosen


def _weight(side: Side) -> float:
    return float(len(side.scores) if side.weights is None else side.weights.sum())


def _cut(side: Side, places: Any) -> list[Side]:
    scores = np.split(side.scores, places)
    return list(map(Side, scores) if side.weights is None else map(Side, scores, np.split(side.weights, places)))


def _swept(liked: Side, others: Side) -> tuple[float, float]:
    """Give the ordered pairs and the summed precisions. Threads share ranges of scores that only the data decides."""
    edges = np.sort(np.concatenate([side.scores[BLOCK_ROWS::BLOCK_ROWS] for side in (liked, others)]))
    ranges = zip(*(reversed(_cut(side, side.scores.searchsorted(edges))) for side in (liked, others)), strict=True)
    tasks, above = [], (0.0, 0.0)
    for hits, misses in ranges:
        tasks.append((hits, misses, above))
        above = above[0] + _weight(hits), above[1] + _weight(misses)
    totals = above
    found = parallel(lambda task: sweep(task[0], task[1], totals, task[2]), tasks)
    return math.fsum(one.ordered_pairs for one in found), math.fsum(one.precisions for one in found)


def _pairs_up_to(max_fpr: float, liked: Side, others: Side) -> float:
    """Count the ordered pairs of the highest-scoring share of the other rows. The curve is straight across a tie."""
    allowed = max_fpr * _weight(others)
    passed = int(allowed if others.weights is None else others.weights[::-1].cumsum().searchsorted(allowed))
    threshold = others.scores[max(0, len(others.scores) - 1 - passed)]
    (_, tied_hits, hits), (_, tied_misses, misses) = (
        _cut(side, [side.scores.searchsorted(threshold), side.scores.searchsorted(threshold, "right")])
        for side in (liked, others)
    )
    rest = allowed - _weight(misses)
    return _swept(hits, misses)[0] + rest * (_weight(hits) + _weight(tied_hits) * rest / _weight(tied_misses) / 2)
