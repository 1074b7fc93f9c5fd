"""Finds out whether floats can serve as class labels."""

from __future__ import annotations

import numpy as np

from fasteval.kernels.jit import In, kernel

_LIMIT = 2.0**30


@kernel
def half_range(values: In) -> tuple[float, float, bool]:
    """Find the lowest and highest value, and whether all are small multiples of a half, as the range assumes."""
    low, high = np.int32(_LIMIT), np.int32(-_LIMIT)
    others = 0
    for row in range(np.uint64(len(values))):
        doubled = 2.0 * np.float64(values[row])
        # Compared as integers, which vectorises. The bounds also keep NaN out of the conversion.
        bounded = doubled if doubled > -_LIMIT else -_LIMIT
        halves = np.int32(bounded if bounded < _LIMIT else _LIMIT)
        others += np.float64(halves) != doubled
        low = halves if halves < low else low
        high = halves if halves > high else high
    return low / 2, high / 2, others == 0
