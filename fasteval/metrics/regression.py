"""Error metrics with scikit-learn's names and arguments, for one output."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fasteval.errors import InputError
from fasteval.metrics.columns import add_weights, count_rows, numbers
from fasteval.metrics.confusion import require_choice
from fasteval.metrics.errorsums import ErrorSums
from fasteval.metrics.passes import read
from fasteval.metrics.undefined import warn_undefined

_OUTPUTS = ("uniform_average", "raw_values")
_VARIANCE_OUTPUTS = (*_OUTPUTS, "variance_weighted")


def mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: str = "uniform_average"
) -> Any:
    """The mean of the squared errors: a float, or an array of one with `multioutput="raw_values"`."""
    return _shaped(_sums(y_true, y_pred, sample_weight)[0].mse, multioutput)


def root_mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: str = "uniform_average"
) -> Any:
    """The square root of `mean_squared_error`, which is in the unit of the ratings."""
    return _shaped(_sums(y_true, y_pred, sample_weight)[0].rmse, multioutput)


def mean_absolute_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: str = "uniform_average"
) -> Any:
    """The mean distance between truth and prediction."""
    return _shaped(_sums(y_true, y_pred, sample_weight)[0].mae, multioutput)


def max_error(y_true: Any, y_pred: Any) -> float:
    """The largest distance between truth and prediction."""
    return _sums(y_true, y_pred, None)[0].max_error


def r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: str | None = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """1 for perfect predictions, 0 for ones as good as the mean of the truth, and below 0 for worse.

    Constant truth scores 1 if it is met exactly and otherwise 0; without `force_finite`, NaN and −inf.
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
    """Like `r2_score`, but an offset that all predictions share costs nothing."""
    score = _sums(y_true, y_pred, sample_weight)[0].explained_variance(force_finite)
    return _shaped(score, multioutput, _VARIANCE_OUTPUTS)


def _sums(y_true: Any, y_pred: Any, sample_weight: Any) -> tuple[ErrorSums, int]:
    columns = {"y_true": numbers(y_true, "y_true"), "y_pred": numbers(y_pred, "y_pred")}
    add_weights(columns, sample_weight)
    rows = count_rows(columns)
    sums = read(columns).errors(columns)
    if not sums.weight:
        raise InputError("sample_weight adds up to zero, so there is nothing to average.")
    return sums, rows


def _shaped(score: float, multioutput: Any, allowed: tuple[str | None, ...] = _OUTPUTS) -> Any:
    require_choice("multioutput", multioutput, allowed)
    return np.array([score]) if multioutput == "raw_values" else score
