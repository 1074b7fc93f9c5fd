"""Counts the pairs of true and predicted labels, whatever the labels are."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.errors import InputError, UsageError
from fasteval.kernels.chunks import BLOCK_ROWS, Piece, blocks, readable
from fasteval.kernels.labels import half_range
from fasteval.kernels.threads import parallel
from fasteval.metrics.columns import (
    Columns,
    add_weights,
    buffers,
    count_rows,
    not_number,
    refuse,
    require_finite,
    several,
    single,
)
from fasteval.metrics.confusion import Margins
from fasteval.metrics.passes import read

# Whole numbers up to here, and the halves between them, are exact in a float.
_EXACT = 1 << 51
# Classes left free on each side of a guessed range.
_ROOM = 10
_ROUNDING = (
    "Labels are text, whole numbers or halves. Round raw predictions to the nearest level of the scale, "
    'ties going up, with RatingScale.parse("0.5:5:0.5").nearest(values), or give them as they are to '
    'Tally("0.5:5:0.5"), which does so itself.'
)


@dataclass(slots=True)
class Pairs:
    """A confusion matrix as a list of cells, so that very many classes never need the whole square.

    `truth` and `prediction` are positions in `labels`, which are those that occur, ascending. A cell may
    be listed more than once.
    """

    labels: list[Any]
    truth: NDArray[Any]
    prediction: NDArray[Any]
    weights: NDArray[np.float64]
    dtype: type  # Of the counts.

    def margins(self) -> Margins:
        classes = len(self.labels)
        right = np.where(self.truth == self.prediction, self.weights, 0.0)
        return Margins(
            np.bincount(self.truth, right, classes),
            np.bincount(self.truth, self.weights, classes),
            np.bincount(self.prediction, self.weights, classes),
        )

    def matrix(self, labels: list[Any] | None = None) -> NDArray[Any]:
        """Give the square for the chosen labels, leaving out the rows that have another on either side."""
        classes = len(labels or self.labels)
        truth, prediction, weights = self.truth, self.prediction, self.weights
        if labels:
            places = np.array(positions(self.labels, labels))
            truth, prediction = places[truth], places[prediction]
            if truth.max() < 0:
                raise InputError(f"None of the labels {labels} occurs in the truth.")
            kept = (truth >= 0) & (prediction >= 0)
            truth, prediction, weights = truth[kept], prediction[kept], weights[kept]
        cells = np.bincount(truth * classes + prediction, weights, classes * classes)
        return cells.astype(self.dtype, copy=False).reshape(classes, classes)


def positions(wanted: list[Any], among: list[Any]) -> list[int]:
    """Find where each wanted label is, with −1 for one that is absent."""
    places = {label: place for place, label in enumerate(among)}
    return [places.get(label, -1) for label in wanted]


def chosen_labels(labels: Any) -> list[Any] | None:
    if labels is None:
        return None
    if not (chosen := [label for chunk in buffers(single(labels, "labels")) for label in chunk.tolist()]):
        raise UsageError("labels is empty. Name at least one, or leave it out to get all that occur.")
    return chosen


def require_some_weight(weights: Columns) -> None:
    if weights and not any(chunk.any() for chunk in weights["sample_weight"]):
        raise InputError("Every sample_weight is zero, so there is nothing to score.")


def count_pairs(
    truth: Any, prediction: Any, sample_weight: Any, names: tuple[str, str] = ("y_true", "y_pred")
) -> Pairs:
    sides = {names[0]: buffers(single(truth, names[0])), names[1]: buffers(single(prediction, names[1]))}
    weights: Columns = {}
    add_weights(weights, sample_weight)
    rows = count_rows(sides | weights)
    require_some_weight(weights)
    dtype = np.float64 if weights and weights["sample_weight"][0].dtype.kind == "f" else np.int64
    # Counting into a square pays while the square is small, or smaller than the input.
    most_classes = min(1024, max(64, math.isqrt(rows)))

    kinds = "".join([chunks[0].dtype.kind for chunks in sides.values()])
    for low, high, step in _extents(sides, kinds, rows):
        if low > -_EXACT and high < _EXACT and (high - low) / step < most_classes:
            labels, *cells = _count(sides | weights, low, high, step)
            if low <= labels[0] and labels[-1] <= high:
                break
    else:
        labels, codes = encode(sides)
        if len(labels) <= most_classes:
            _, *cells = _count(codes | weights, 0, len(labels) - 1, 1)
        else:
            cells = [np.concatenate(chunks).astype(np.int64) for chunks in codes.values()]
            cells.append(np.concatenate(weights.get("sample_weight", [np.ones(rows)])).astype(np.float64))
    if not isinstance(labels[0], str) and "O" not in kinds:
        labels = list(map(_label_type(kinds), labels))
    return Pairs(labels, cells[0], cells[1], cells[2], dtype)


def _label_type(kinds: str) -> type:
    """Choose the Python type for the labels of two numeric columns with these NumPy kinds."""
    if "f" in kinds:
        return float
    return bool if kinds == "bb" else int


def _extents(sides: Columns, kinds: str, rows: int) -> Iterator[tuple[float, float, float]]:
    """Yield the grids to try for numeric labels, as lowest, highest and step."""
    if not set(kinds) <= set("fiub"):
        return
    tasks = blocks(*sides.values())
    if "f" not in kinds and rows > BLOCK_ROWS:
        # Integers need no check, so a guess from the first rows usually saves reading them all twice.
        lows, highs, _ = zip(*_ranges(tasks[0]), strict=True)
        yield min(lows) - _ROOM, max(highs) + _ROOM, 1
    lows, highs, regular = zip(*chain(*parallel(_ranges, tasks)), strict=True)
    if all(regular):
        yield min(lows), max(highs), 0.5 if "f" in kinds else 1
    else:
        require_finite(sides)
        refuse(sides, lambda values: np.modf(values)[0] % 0.5 != 0, "is not a label", _ROUNDING)


def _ranges(block: list[Piece]) -> list[tuple[float, float, bool]]:
    return [
        half_range(readable(values))
        if values.dtype.kind == "f"
        else (values.item(values.argmin()), values.item(values.argmax()), True)
        for _, views in block
        for values in views
    ]


def _count(columns: Columns, low: float, high: float, step: float) -> list[Any]:
    """List the labels that occur, then the true label, predicted label and weight of each cell that does.

    Values beyond either end are counted one step beyond it, which shows that the grid was too narrow.
    """
    first = low - step
    grid = (first - step / 2, 1 / step, (high - low) / step + 3, -math.inf, math.inf)
    counts = read(columns, errors=False, grid=grid).counts
    assert counts is not None
    places = counts.occurring()
    truth, prediction = counts.seen.nonzero()
    labels = [first + step * place for place in places.tolist()]
    return [labels, places.searchsorted(truth), places.searchsorted(prediction), counts.matrix[counts.seen]]


def encode(sides: Columns) -> tuple[list[Any], Columns]:
    """Give the labels, ascending, and each row's position in them. Python values keep long integers exact."""
    arrival: dict[Any, int] = defaultdict(count().__next__)
    codes: Columns = {}
    for name, chunks in sides.items():
        if chunks[0].dtype.kind in "mM":
            raise InputError(f"{name} holds {chunks[0].dtype} values, but labels are text or numbers.")
        try:
            codes[name] = [
                np.fromiter(map(arrival.__getitem__, values.tolist()), np.int32, len(values))
                for block in blocks(chunks)
                for _, (values,) in block
            ]
        except TypeError:
            raise several(name, "a collection in each row") from None
    check_labels(sides, list(arrival))
    labels = sorted(arrival)
    ranks = np.array(positions(list(arrival), labels), np.int32)
    return labels, {name: [ranks[part] for part in parts] for name, parts in codes.items()}


def check_labels(sides: Columns, labels: list[Any]) -> None:
    if any(isinstance(label, tuple | frozenset) for label in labels):
        raise several(" or ".join(sides), "a collection in each row")
    for faulty, fault, remedy in (
        (_is_unusable, "is neither text nor a finite number", "Drop or fill those rows first."),
        (_is_continuous, "is not a label", _ROUNDING),
    ):
        if any(map(faulty, labels)):
            refuse(sides, np.vectorize(faulty, [bool]), fault, remedy)
    if len(examples := {isinstance(label, str): label for label in labels}) > 1:
        raise InputError(
            f"The labels mix text, such as {examples[True]!r}, with numbers, such as {examples[False]!r}. "
            f"Give {' and '.join(sides)} one type."
        )


def _is_unusable(label: Any) -> bool:
    return not isinstance(label, str | int) and (not_number(label) or not math.isfinite(label))


def _is_continuous(label: Any) -> bool:
    return not isinstance(label, str | int) and float(label) % 0.5 != 0
