"""Losses of predicted probabilities, with scikit-learn's names and arguments, for two classes."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.errors import InputError, UsageError
from fasteval.metrics.binary import Binary, Mask, many_classes, whole
from fasteval.metrics.columns import Columns, numbers, refuse, require_finite, require_total_weight
from fasteval.metrics.labels import chosen_labels
from fasteval.metrics.ranking import log_losses
from fasteval.metrics.undefined import warn


def log_loss(
    y_true: Any,
    y_proba: Any = None,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
    y_pred: Any = "deprecated",
) -> float:
    """Give the mean of −ln(the probability that was given to the true label).

    - `y_true`: the true labels, of two classes.
    - `y_proba`: the probability of the greater label, or a column for each label in ascending order.
    - `normalize`: False gives the sum instead.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `labels`: both classes, for when `y_true` has only one.
    - `y_pred`: scikit-learn's old name for `y_proba`.

    >>> round(fe.metrics.log_loss([0, 1], [0.5, 0.5]), 3)
    0.693
    """
    if not isinstance(normalize, bool | np.bool_):
        raise UsageError(f"normalize must be True or False, not {normalize!r}.")
    if not (isinstance(y_pred, str) and y_pred == "deprecated"):
        if y_proba is not None:
            raise UsageError("y_pred is the old name of y_proba. Give only y_proba.")
        warn("y_pred is the old name of y_proba. Give y_proba.", FutureWarning)
        y_proba = y_pred
    truth, columns = _read(y_true, y_proba, sample_weight)
    is_greater = _rows_of_greater(truth, labels)
    if len(columns) == 1:
        losses = log_losses(is_greater, columns[0])
    else:
        losses = log_losses(np.ones_like(is_greater), np.where(is_greater, columns[1], columns[0]))
    return _mean(losses, truth) if normalize else _sum(losses, truth)


def brier_score_loss(
    y_true: Any,
    y_proba: Any,
    *,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """Give the mean squared error of the probabilities against 0 and 1.

    - `y_true`: the true labels, of two classes.
    - `y_proba`: the probability of `pos_label`, or a column for each label in ascending order.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `pos_label`: the positive class. By default it is the greater number; text labels need it.
    - `labels`: both classes, for when `y_true` has only one.
    - `scale_by_half`: False doubles the score, so that it runs from 0 to 2.

    >>> fe.metrics.brier_score_loss([0, 1], [0.5, 1.0])
    0.125
    """
    if scale_by_half not in ("auto", True, False):
        raise UsageError(f'scale_by_half must be "auto", True or False, not {scale_by_half!r}.')
    truth, columns = _read(y_true, y_proba, sample_weight)
    if len(columns) == 1:
        outcomes = [truth.rows_of(_usual_positive(truth.labels) if pos_label is None else pos_label)]
    else:
        is_greater = _rows_of_greater(truth, labels)
        outcomes = [~is_greater, is_greater]
    errors = (np.subtract(column, rows, dtype=np.float64) for column, rows in zip(columns, outcomes, strict=True))
    score = sum(_mean(np.square(error, out=error), truth) for error in errors) / len(columns)
    return score if scale_by_half else 2 * score


def _read(y_true: Any, y_proba: Any, sample_weight: Any) -> tuple[Binary, list[NDArray[Any]]]:
    """Give the truth, and one or two columns of probabilities."""
    named = _columns(y_proba)
    truth = Binary.of(y_true, named, sample_weight)
    columns = [whole(chunks) for chunks in named.values()]
    if not all(column.min() >= 0 and column.max() <= 1 for column in columns):
        require_finite(named)
        refuse(named, lambda values: (values < 0) | (values > 1), "is not a probability", "Give values from 0 to 1.")
    columns = [column if column.dtype.kind == "f" else column.astype(np.float64) for column in columns]
    if len(columns) == 2:
        totals = columns[0] + columns[1]
        if np.abs(totals - 1).max() > 1e-8 + math.sqrt(np.finfo(totals.dtype).eps):
            warn("The two columns of y_proba do not add up to 1, so they are not probabilities.")
    return truth, columns


def _columns(y_proba: Any) -> Columns:
    if isinstance(y_proba, list | tuple):
        with suppress(ValueError):  # Rows of different lengths get their message from `numbers`.
            y_proba = np.asarray(y_proba)
    shape: tuple[int, ...] = getattr(y_proba, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return {"y_proba": numbers(y_proba, "y_proba")}
    if shape[1] > 2:
        raise many_classes(f"y_proba has {shape[1]:,} columns")
    table = np.asanyarray(y_proba)
    if table.ndim != 2:
        raise InputError(f"y_proba must be a list, array or frame, not {type(y_proba).__name__}.")
    return {f"y_proba[:, {index}]": numbers(table[:, index], f"y_proba[:, {index}]") for index in range(2)}


def _rows_of_greater(truth: Binary, labels: Any) -> Mask:
    chosen = chosen_labels(labels) or truth.labels
    if unknown := [label for label in truth.labels if label not in chosen]:
        raise InputError(f"y_true has {unknown[0]!r}, which is not among the labels {chosen}.")
    if len(set(chosen)) > 2:
        raise many_classes(f"labels names {len(set(chosen)):,} classes")
    if len(set(chosen)) < 2:
        raise InputError(f"The only label is {chosen[0]!r}. Name both classes with labels=.")
    if len({isinstance(label, str) for label in chosen}) > 1:
        raise UsageError(f"The labels {chosen} mix text with numbers.")
    if chosen != sorted(chosen):
        warn(f"The labels {chosen} are taken in ascending order, and so are the columns of y_proba.")
    return truth.rows_of(max(chosen))


def _usual_positive(labels: list[Any]) -> Any:
    if isinstance(labels[0], str):
        raise UsageError(f"The labels are text, {labels}. Say which one y_proba is for with pos_label=.")
    return 1 if labels in ([0], [-1]) else labels[-1]


def _sum(losses: NDArray[Any], truth: Binary) -> float:
    return float(np.sum(losses if truth.weights is None else losses * truth.weights, dtype=np.float64))


def _mean(losses: NDArray[Any], truth: Binary) -> float:
    weight = len(losses) if truth.weights is None else float(truth.weights.sum())
    require_total_weight(weight)
    return _sum(losses, truth) / weight
