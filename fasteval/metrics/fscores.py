"""Precision, recall and F-scores, with scikit-learn's names and arguments."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np

from fasteval.errors import InputError, UsageError
from fasteval.metrics.confusion import AVERAGES, BETAS, Margins, require_choice
from fasteval.metrics.labels import Pairs, chosen_labels, count_pairs, positions
from fasteval.metrics.undefined import warn, warn_undefined

_UNDEFINED = {
    BETAS["precision"]: "Precision is undefined for a label that is never predicted",
    BETAS["recall"]: "Recall is undefined for a label that is never true",
}
_HEADINGS = ("precision", "recall", "f1-score", "support")


def precision_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Any:
    """Give the share of the rows predicted as a class that belong to it.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `labels`: the classes to score, in order. By default they are those that occur, ascending.
    - `pos_label`: the class that `average="binary"` scores.
    - `average`: "binary" scores `pos_label` alone, "micro" pools all rows, "macro" is the mean over classes, and
      "weighted" is that mean by true rows. None gives an array, with a score for each label.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `zero_division`: what an undefined score counts as: 0, 1, "warn" (0 with a warning) or NaN (left out of averages).

    >>> fe.metrics.precision_score([0, 0, 1, 1], [0, 1, 1, 0])
    0.5
    """
    margins = _margins(count_pairs(y_true, y_pred, sample_weight), labels, pos_label, average)
    return _score(margins, BETAS["precision"], average, zero_division)


def recall_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Any:
    """Give the share of a class's rows that are predicted as it.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `labels`: the classes to score, in order. By default they are those that occur, ascending.
    - `pos_label`: the class that `average="binary"` scores.
    - `average`: "binary" scores `pos_label` alone, "micro" pools all rows, "macro" is the mean over classes, and
      "weighted" is that mean by true rows. None gives an array, with a score for each label.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `zero_division`: what an undefined score counts as: 0, 1, "warn" (0 with a warning) or NaN (left out of averages).

    >>> fe.metrics.recall_score([0, 0, 1, 1], [0, 1, 1, 1], average=None).tolist()
    [0.5, 1.0]
    """
    margins = _margins(count_pairs(y_true, y_pred, sample_weight), labels, pos_label, average)
    return _score(margins, BETAS["recall"], average, zero_division)


def f1_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Any:
    """Give the harmonic mean of precision and recall.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `labels`: the classes to score, in order. By default they are those that occur, ascending.
    - `pos_label`: the class that `average="binary"` scores.
    - `average`: "binary" scores `pos_label` alone, "micro" pools all rows, "macro" is the mean over classes, and
      "weighted" is that mean by true rows. None gives an array, with a score for each label.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `zero_division`: what an undefined score counts as: 0, 1, "warn" (0 with a warning) or NaN (left out of averages).

    >>> fe.metrics.f1_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.8
    """
    margins = _margins(count_pairs(y_true, y_pred, sample_weight), labels, pos_label, average)
    return _score(margins, BETAS["f1"], average, zero_division)


def fbeta_score(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Any:
    """Give the F-score in which recall matters `beta` times as much as precision.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `beta`: how many times as much recall matters as precision.
    - `labels`: the classes to score, in order. By default they are those that occur, ascending.
    - `pos_label`: the class that `average="binary"` scores.
    - `average`: "binary" scores `pos_label` alone, "micro" pools all rows, "macro" is the mean over classes, and
      "weighted" is that mean by true rows. None gives an array, with a score for each label.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `zero_division`: what an undefined score counts as: 0, 1, "warn" (0 with a warning) or NaN (left out of averages).

    >>> round(fe.metrics.fbeta_score([0, 0, 1, 1], [0, 1, 1, 1], beta=2), 3)
    0.909
    """
    margins = _margins(count_pairs(y_true, y_pred, sample_weight), labels, pos_label, average)
    # scikit-learn does not warn about the F-scores that are plain precision or recall.
    return _score(margins, beta, average, zero_division, quiet=beta in (0, math.inf))


def precision_recall_fscore_support(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float = 1.0,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> tuple[Any, Any, Any, Any]:
    """Give all three scores from one count, and the true rows of each label (None with an average).

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `beta`: how many times as much recall matters as precision.
    - `labels`: the classes to score, in order. By default they are those that occur, ascending.
    - `pos_label`: the class that `average="binary"` scores.
    - `average`: "binary" scores `pos_label` alone, "micro" pools all rows, "macro" is the mean over classes, and
      "weighted" is that mean by true rows. None gives an array, with a score for each label.
    - `warn_for`: the scores that warn when they are undefined.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `zero_division`: what an undefined score counts as: 0, 1, "warn" (0 with a warning) or NaN (left out of averages).

    >>> fe.metrics.precision_recall_fscore_support([0, 1, 1], [0, 1, 0], average="binary")[:2]
    (1.0, 0.5)
    """
    pairs = count_pairs(y_true, y_pred, sample_weight)
    margins = _margins(pairs, labels, pos_label, average)
    precision = _score(margins, BETAS["precision"], average, zero_division, "precision" not in warn_for)
    recall = _score(margins, BETAS["recall"], average, zero_division, "recall" not in warn_for)
    fscore = _score(margins, beta, average, zero_division, "f-score" not in warn_for or beta in (0, math.inf))
    support = margins.support.astype(np.int64 if sample_weight is None else np.float64)
    return precision, recall, fscore, None if average else support


def classification_report(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    target_names: Any = None,
    sample_weight: Any = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: str | float = "warn",
) -> Any:
    """Give precision, recall, F1 and support for each label and on average, as a text table.

    - `y_true`: the true values, as a list, an array or a series.
    - `y_pred`: the predicted values, one for each true one.
    - `labels`: the classes to score, in order. By default they are those that occur, ascending.
    - `target_names`: a name to show for each label.
    - `sample_weight`: a weight for each row. Without it, each row weighs 1.
    - `digits`: the decimals in the table.
    - `output_dict`: gives a dict of unrounded figures instead.
    - `zero_division`: what an undefined score counts as: 0, 1, "warn" (0 with a warning) or NaN (left out of averages).

    >>> fe.metrics.classification_report([0, 0, 1, 1], [0, 1, 1, 1], output_dict=True)["1"]["recall"]
    1.0
    """
    if not isinstance(digits, int | np.integer) or digits < 0:
        raise UsageError(f"digits must be a whole number from 0 up, not {digits!r}.")
    pairs = count_pairs(y_true, y_pred, sample_weight)
    listed = chosen_labels(labels) or pairs.labels
    names = [str(label) for label in listed] if target_names is None else list(target_names)
    if len(names) != len(listed):
        mismatch = f"There are {len(listed)} labels but {len(names)} target_names."
        if labels is None:
            raise InputError(f"{mismatch} Say which labels the names belong to with labels.")
        warn(mismatch)

    margins = _margins(pairs, labels, None, None)
    support = margins.support.astype(np.int64 if sample_weight is None else np.float64)
    scores = [_score(margins, beta, None, zero_division).tolist() for beta in BETAS.values()]
    classes = list(zip(names, zip(*scores, support.tolist(), strict=True), strict=False))
    total = support.sum().item()
    averages = {
        f"{average} avg": (
            *(_score(margins, beta, average, zero_division, True) for beta in BETAS.values()),
            total,
        )
        for average in ("micro", "macro", "weighted")
    }
    # Pooled over every label, precision, recall and F1 are all the accuracy.
    accuracy = averages.pop("micro avg")[0] if set(listed) >= set(pairs.labels) else None

    if not output_dict:
        first = [] if accuracy is None else [("accuracy", (None, None, accuracy, total))]
        return _table([classes, [*first, *averages.items()]], max(digits, *map(len, [*names, *averages])), digits)
    report: dict[str, Any] = {name: _entry(row) for name, row in classes}
    if accuracy is not None:
        report["accuracy"] = accuracy
    return report | {name: _entry(row) for name, row in averages.items()}


def _entry(row: tuple[float, ...]) -> dict[str, float]:
    return dict(zip(_HEADINGS, map(float, row), strict=True))


def _table(sections: list[list[tuple[str, Any]]], width: int, digits: int) -> str:
    def line(name: str, cells: Collection[str]) -> str:
        return " ".join([name.rjust(width), "", *(cell.rjust(9) for cell in cells)]) + "\n"

    def cells(row: Any) -> list[str]:
        return [*("" if score is None else f"{score:.{digits}f}" for score in row[:-1]), str(row[-1])]

    blocks = ["".join(line(name, cells(row)) for name, row in section) for section in sections]
    return "\n".join([line("", _HEADINGS), *blocks])


def _margins(pairs: Pairs, labels: Any, pos_label: Any, average: str | None) -> Margins:
    """Give the margins of the classes that the options ask for."""
    if average == "samples":
        raise UsageError('average="samples" is for multi-label input, which is not supported.')
    require_choice("average", average, ("binary", *AVERAGES, None))
    wanted = chosen_labels(labels)
    if average == "binary":
        if len(pairs.labels) > 2:
            raise InputError(
                f'average="binary" needs two labels, but there are {len(pairs.labels):,}. '
                'Choose "weighted", "macro", "micro" or None.'
            )
        if len(pairs.labels) == 2 and pos_label not in pairs.labels:
            raise InputError(f"pos_label={pos_label!r} is not one of the labels {pairs.labels}.")
        wanted = [pos_label]
    elif pos_label not in (None, 1):
        warn(f'pos_label={pos_label!r} only applies to average="binary". For one class, give it as labels.')
    if wanted and average != "binary" and isinstance(wanted[0], str) != isinstance(pairs.labels[0], str):
        raise InputError(f"labels holds {wanted[0]!r}, but the data's are of another type: {pairs.labels[0]!r}.")
    return pairs.margins().select(positions(wanted, pairs.labels)) if wanted else pairs.margins()


def _score(margins: Margins, beta: float, average: str | None, zero_division: Any, quiet: bool = False) -> Any:
    if zero_division not in ("warn", 0, 1) and not (isinstance(zero_division, Real) and math.isnan(zero_division)):
        raise UsageError(f'zero_division must be "warn", 0, 1 or NaN, not {zero_division!r}.')
    score = margins.score(beta, average, 0.0 if zero_division == "warn" else zero_division)
    if zero_division == "warn" and not quiet and not margins.fraction(beta, average)[1].all():
        reason = _UNDEFINED.get(beta, "The F-score is undefined for a label that is neither true nor predicted")
        warn_undefined(f"{reason}, and counts as 0. To choose the value, set zero_division.")
    return score
