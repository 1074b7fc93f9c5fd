"""Stores numbers as small multiples of a unit, such as half stars in one byte."""

from __future__ import annotations

import numpy as np

from fasteval.kernels.jit import In, Out, kernel

# Adding this leaves the nearest integer in a float's low bits. A conversion would vectorise only with AVX-512.
_ROUNDER = 1.5 * 2.0**52


@kernel
def narrow(values: In, unit: float, small: Out) -> bool:
    """Fill `small` with the multiples, and tell whether they give every value back exactly."""
    inverse, wrong = 1.0 / unit, np.int64(0)
    for row in range(np.uint64(len(values))):
        value = np.float64(values[row])
        small[row] = small.dtype.type(np.float64(value * inverse + _ROUNDER).view(np.int64))
        # Comparing the bits keeps the sign of a zero.
        wrong |= np.float64(np.float64(small[row]) * unit).view(np.int64) ^ np.float64(value).view(np.int64)
    return bool(wrong == 0)


@kernel
def widen(small: In, unit: float, values: Out) -> None:
    for row in range(np.uint64(len(small))):
        values[row] = np.float64(small[row]) * unit
