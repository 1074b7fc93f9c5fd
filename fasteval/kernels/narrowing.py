"""Stores numbers as small multiples of a unit, such as half stars in one byte."""

from __future__ import annotations

import numpy as np

from fasteval.kernels.jit import In, Out, kernel


@kernel
def narrow(values: In, unit: float, small: Out) -> bool:
    """Fill `small` with the multiples, and tell whether they give every value back exactly."""
    inverse, wrong = 1.0 / unit, 0
    for row in range(np.uint64(len(values))):
        value = np.float64(values[row])
        multiple = np.rint(value * inverse)
        small[row] = np.int64(multiple if abs(multiple) < 2.0**32 else 0.0)
        wrong |= np.float64(small[row]) * unit != value
    return not wrong


@kernel
def widen(small: In, unit: float, values: Out) -> None:
    for row in range(np.uint64(len(small))):
        values[row] = np.float64(small[row]) * unit


@kernel
def to_steps(values: In, steps: Out) -> bool:
    """Fill `steps` with the difference of each value from the one before, and tell whether they all fit."""
    wrong = 0
    for row in range(np.uint64(1), np.uint64(len(values))):
        step = np.int64(values[row]) - np.int64(values[row - np.uint64(1)])
        steps[row] = step
        wrong |= steps[row] != step
    return not wrong


@kernel
def from_steps(steps: In, first: int, values: Out) -> None:
    for row in range(np.uint64(len(steps))):
        first += steps[row]
        values[row] = first
