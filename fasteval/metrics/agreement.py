"""The confusion matrix and the scores of it as a whole, with scikit-learn's names and arguments."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.errors import InputError, UsageError
from fasteval.metrics.confusion import kappa, ratio, require_choice
from fasteval.metrics.labels import chosen_labels, count_pairs
from fasteval.metrics.undefined import warn, warn_undefined

_SUMMED_AXIS = {"true": 1, "pred": 0, "all": None}


def confusion_matrix(
    y_true: Any, y_pred: Any, *, labels: Any = None, sample_weight: Any = None, normalize: str | None = None
) -> NDArray[Any]:
    """Counts with truth down the rows, for `labels` or else the labels that occur, ascending.

    `normalize` makes each row ("true"), each column ("pred") or the whole ("all") add up to 1.
    """
    require_choice("normalize", normalize, (*_SUMMED_AXIS, None))
    matrix = count_pairs(y_true, y_pred, sample_weight).matrix(chosen_labels(labels))
    if len(matrix) == 1:
        warn("There is only one label, so the matrix is 1×1. For its full shape, list them all in labels.")
    if normalize is None:
        return matrix
    return ratio(matrix, matrix.sum(axis=_SUMMED_AXIS[normalize], keepdims=True), 0.0)


def accuracy_score(y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None) -> float:
    """The share of rows with the right label, or their number without `normalize`."""
    pairs = count_pairs(y_true, y_pred, sample_weight)
    right = float(pairs.weights[pairs.truth == pairs.prediction].sum())
    if not (total := float(pairs.weights.sum()) if normalize else 1.0):
        raise InputError("sample_weight adds up to zero, so there is nothing to average.")
    return right / total


def balanced_accuracy_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None, adjusted: bool = False) -> float:
    """The mean recall of the true classes. `adjusted` rescales it so that guessing scores 0."""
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
    """Agreement beyond chance: 1 if complete, 0 at chance.

    With "linear" or "quadratic" `weights`, a miss costs more the further apart its labels are in the list.
    """
    if not isinstance(replace_undefined_by, Real) or abs(replace_undefined_by) > 1:
        raise UsageError(f"replace_undefined_by must be NaN or from -1 to 1, not {replace_undefined_by!r}.")
    score = kappa(count_pairs(y1, y2, sample_weight, ("y1", "y2")).matrix(chosen_labels(labels)), weights)
    if not math.isnan(score):
        return score
    warn_undefined(f"Kappa is undefined when fewer than two labels have rows, so it is {replace_undefined_by}.")
    return replace_undefined_by


def matthews_corrcoef(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """The correlation of true and predicted labels, from −1 to 1, or 0 if either side is constant."""
    return count_pairs(y_true, y_pred, sample_weight).margins().matthews
