"""The confusion matrix and the scores of it as a whole, with scikit-learn's names and arguments."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.errors import UsageError
from fasteval.metrics.columns import require_total_weight
from fasteval.metrics.confusion import kappa, ratio, require_choice
from fasteval.metrics.labels import chosen_labels, count_pairs
from fasteval.metrics.undefined import warn, warn_undefined

_SUMMED_AXIS = {"true": 1, "pred": 0, "all": None}


def confusion_matrix(
    y_true: Any, y_pred: Any, *, labels: Any = None, sample_weight: Any = None, normalize: str | None = None
) -> NDArray[Any]:
    """Count the rows by true label, down the matrix, and by predicted label, across it.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `labels`: the classes to score, in order. By default they are those that occur, ascending.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `normalize`: makes each row ("true"), each column ("pred") or the whole ("all") add up to 1.

    >>> fe.metrics.confusion_matrix([0, 0, 1, 1], [0, 1, 1, 1]).tolist()
    [[1, 1], [0, 2]]
    """
    require_choice("normalize", normalize, (*_SUMMED_AXIS, None))
    matrix = count_pairs(y_true, y_pred, sample_weight).matrix(chosen_labels(labels))
    if len(matrix) == 1:
        warn("There is only one label, so the matrix is 1×1. For its full shape, list them all in labels.")
    if normalize is None:
        return matrix
    return ratio(matrix, matrix.sum(axis=_SUMMED_AXIS[normalize], keepdims=True), 0.0)


def accuracy_score(y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None) -> float:
    """Give the share of rows with the right label.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `normalize`: False gives their number instead.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.

    >>> fe.metrics.accuracy_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.75
    """
    pairs = count_pairs(y_true, y_pred, sample_weight)
    right = float(pairs.weights[pairs.truth == pairs.prediction].sum())
    if not normalize:
        return right
    total = float(pairs.weights.sum())
    require_total_weight(total)
    return right / total


def balanced_accuracy_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None, adjusted: bool = False) -> float:
    """Give the mean recall of the true classes.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `adjusted`: rescales the score so that guessing gets 0.

    >>> fe.metrics.balanced_accuracy_score([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    margins = count_pairs(y_true, y_pred, sample_weight).margins()
    if not margins.support.all():
        warn("Some labels have no true rows, and are left out of the balanced accuracy.")
    return margins.balanced_accuracy(adjusted)


def cohen_kappa_score(
    y1: Any,
    y2: Any,
    *,
    labels: Any = None,
    weights: str | None = None,
    sample_weight: Any = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """Measure agreement beyond chance: 1 if it is complete, and 0 at chance.

    - `y1`: one rater's labels, as a list, an array or a series.
    - `y2`: the other rater's labels for the same rows.
    - `labels`: the classes to score, in order. By default they are those that occur, ascending.
    - `weights`: with "linear" or "quadratic", a miss costs more the further apart its labels are in the list.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `replace_undefined_by`: the score when fewer than two labels have rows.

    >>> fe.metrics.cohen_kappa_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.5
    """
    if not isinstance(replace_undefined_by, Real) or abs(replace_undefined_by) > 1:
        raise UsageError(f"replace_undefined_by must be NaN or from -1 to 1, not {replace_undefined_by!r}.")
    score = kappa(count_pairs(y1, y2, sample_weight, ("y1", "y2")).matrix(chosen_labels(labels)), weights)
    if not math.isnan(score):
        return score
    warn_undefined(f"Kappa is undefined when fewer than two labels have rows, so it is {replace_undefined_by}.")
    return replace_undefined_by


def matthews_corrcoef(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Give the correlation of true and predicted labels, from −1 to 1, or 0 if either side is constant.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.

    >>> round(fe.metrics.matthews_corrcoef([0, 0, 1, 1], [0, 1, 1, 1]), 3)
    0.577
    """
    return count_pairs(y_true, y_pred, sample_weight).margins().matthews
