"""Error metrics with scikit-learn's names and arguments, for one output."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fasteval.metrics.columns import add_weights, count_rows, numbers, require_total_weight
from fasteval.metrics.confusion import require_choice
from fasteval.metrics.errorsums import ErrorSums
from fasteval.metrics.passes import read
from fasteval.metrics.undefined import warn_undefined

_OUTPUTS = ("uniform_average", "raw_values")
_VARIANCE_OUTPUTS = (*_OUTPUTS, "variance_weighted")


def mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: str = "uniform_average"
) -> Any:
    """Give the mean of the squared errors.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `multioutput`: "raw_values" gives an array of one score instead of a float.

    >>> fe.metrics.mean_squared_error([1, 2, 4, 5], [2, 2, 4, 4])
    0.5
    """
    return _shaped(_sums(y_true, y_pred, sample_weight)[0].mse, multioutput)


def root_mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: str = "uniform_average"
) -> Any:
    """Give the square root of `mean_squared_error`, which is in the unit of the ratings.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `multioutput`: "raw_values" gives an array of one score instead of a float.

    >>> fe.metrics.root_mean_squared_error([1, 5], [3, 3])
    2.0
    """
    return _shaped(_sums(y_true, y_pred, sample_weight)[0].rmse, multioutput)


def mean_absolute_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: str = "uniform_average"
) -> Any:
    """Give the mean distance between truth and prediction.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `multioutput`: "raw_values" gives an array of one score instead of a float.

    >>> fe.metrics.mean_absolute_error([1, 2, 4, 5], [2, 2, 4, 4])
    0.5
    """
    return _shaped(_sums(y_true, y_pred, sample_weight)[0].mae, multioutput)


def max_error(y_true: Any, y_pred: Any) -> float:
    """Give the largest distance between truth and prediction.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.

    >>> fe.metrics.max_error([1, 2, 4, 5], [2, 2, 4, 4])
    1.0
    """
    return _sums(y_true, y_pred, None)[0].max_error


def r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: str | None = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Give R²: 1 for perfect predictions, 0 for ones as good as the mean of the truth, and below 0 for worse.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `multioutput`: "raw_values" gives an array of one score instead of a float.
    - `force_finite`: whether constant truth scores 1 if it is met exactly and otherwise 0, instead of NaN and −inf.

    >>> fe.metrics.r2_score([1, 5], [2, 4])
    0.75
    """
    sums, rows = _sums(y_true, y_pred, sample_weight)
    score = _shaped(sums.r2(force_finite), multioutput, (*_VARIANCE_OUTPUTS, None))
    if rows > 1:
        return score
    warn_undefined("R² needs at least two rows, so it is NaN.")
    return math.nan


def explained_variance_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: str = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Score as `r2_score` does, except that an offset which all predictions share costs nothing.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `multioutput`: "raw_values" gives an array of one score instead of a float.
    - `force_finite`: whether constant truth scores 1 if it is met exactly and otherwise 0, instead of NaN and −inf.

    >>> fe.metrics.explained_variance_score([1, 4], [2, 5])
    1.0
    """
    score = _sums(y_true, y_pred, sample_weight)[0].explained_variance(force_finite)
    return _shaped(score, multioutput, _VARIANCE_OUTPUTS)


def _sums(y_true: Any, y_pred: Any, sample_weight: Any) -> tuple[ErrorSums, int]:
    columns = {"y_true": numbers(y_true, "y_true"), "y_pred": numbers(y_pred, "y_pred")}
    add_weights(columns, sample_weight)
    rows = count_rows(columns)
    sums = read(columns).errors(columns)
    require_total_weight(sums.weight)
    return sums, rows


def _shaped(score: float, multioutput: Any, allowed: tuple[str | None, ...] = _OUTPUTS) -> Any:
    require_choice("multioutput", multioutput, allowed)
    return np.array([score]) if multioutput == "raw_values" else score
