"""The narrow forms in which a column is kept."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fasteval.engine.rows import Array, repeated
from fasteval.kernels.narrowing import narrow, widen

# For each type, the units and small types to try: half stars, whole ratings, seconds, row numbers and small ids.
_NARROW_FORMS: dict[Any, tuple[tuple[float, type], ...]] = {
    np.dtype(np.float64): ((0.5, np.int8), (1.0, np.int8)),
    np.dtype(np.int64): ((1e6, np.uint32), (1.0, np.uint32)),
    np.dtype(np.int32): ((1.0, np.uint16),),
}
_TRIAL_ROWS = 256


class Form(NamedTuple):
    """How a column of this type is stored: as it is, as multiples of a unit, or as each run's value and length."""

    dtype: np.dtype[Any]
    unit: float | None = None
    has_repeats: bool = False

    def widened(self, stored: Array) -> Array:
        if self.has_repeats:
            return repeated(stored[::2].astype(self.dtype), stored[1::2])
        if self.unit is None:
            return stored
        values = np.empty(len(stored), self.dtype)
        widen(stored, self.unit, values)
        return values


def narrowed(values: Array) -> tuple[Array, Form]:
    for unit, small_type in _NARROW_FORMS.get(values.dtype, ()):
        small: Array = np.empty(len(values), small_type)
        if narrow(values[:_TRIAL_ROWS], unit, small) and narrow(values, unit, small):
            return small, Form(values.dtype, unit)
    return values, Form(values.dtype)


def as_repeats(values: Array, lengths: Array) -> tuple[Array, Form]:
    """Store integers that each stand for a run of this length. A run takes two places."""
    return np.stack([values, lengths], axis=1, dtype=np.int64).ravel(), Form(values.dtype, has_repeats=True)
