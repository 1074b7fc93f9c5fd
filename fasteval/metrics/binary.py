"""Reads a truth of two classes beside its scores."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasteval.errors import InputError
from fasteval.kernels.chunks import BLOCK_ROWS, Chunks
from fasteval.kernels.threads import parallel, spans
from fasteval.metrics.columns import Columns, add_weights, buffers, count_rows, single
from fasteval.metrics.labels import check_labels, encode, require_some_weight

Mask = NDArray[np.bool_]


class Binary(NamedTuple):
    """The rows of each label that occurs, and the rows' weights unless each is 1."""

    rows_by_label: dict[Any, Mask]
    weights: NDArray[np.float64] | None

    @classmethod
    def of(cls, y_true: Any, scores: Columns, sample_weight: Any) -> Binary:
        truth = {"y_true": buffers(single(y_true, "y_true"))}
        weights: Columns = {}
        add_weights(weights, sample_weight)
        count_rows(truth | scores | weights)
        require_some_weight(weights)
        if truth["y_true"][0].dtype.kind in "fiub":
            found = _first_three(whole(truth["y_true"]))
            check_labels(truth, list(found))
        else:
            labels, codes = encode(truth)
            found = {labels[code]: rows for code, rows in _first_three(whole(codes["y_true"])).items()}
        if len(found) > 2:
            raise many_classes(f"y_true has the labels {', '.join(map(repr, sorted(found)))} and perhaps more")
        return cls(found, whole(weights["sample_weight"]).astype(np.float64, copy=False) if weights else None)

    @property
    def labels(self) -> list[Any]:
        return sorted(self.rows_by_label)

    def rows_of(self, label: Any) -> Mask:
        if label in self.rows_by_label:
            return self.rows_by_label[label]
        return np.zeros_like(self.rows_by_label[self.labels[0]])


def whole(chunks: Chunks) -> NDArray[Any]:
    return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)


def many_classes(found: str) -> InputError:
    return InputError(f"{found}, but this score takes two classes. Make the truth yes or no, such as y_true >= 4.")


def _first_three(values: NDArray[Any]) -> dict[Any, Mask]:
    """Find the rows of each value. A third one is enough to refuse the column."""
    found: dict[Any, Mask] = {}
    is_known, row = np.zeros(len(values), bool), 0
    while len(found) < 3 and not is_known[row]:
        rows = found[values.item(row)] = _equal(values, values[row])
        is_known |= rows
        is_known[row] = True  # NaN equals nothing.
        row = int(is_known.argmin())
    return found


def _equal(values: NDArray[Any], value: Any) -> Mask:
    rows = np.empty(len(values), bool)
    parallel(lambda span: np.equal(values[span], value, out=rows[span]), spans(len(values), BLOCK_ROWS))
    return rows
