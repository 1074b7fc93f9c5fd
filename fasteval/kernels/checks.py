"""Checks and conversions of a column of numbers, each in one pass."""

from __future__ import annotations

import numpy as np

from fasteval.kernels.jit import In, Out, kernel


@kernel
def narrow(integers: In, narrowed: Out) -> bool:
    """Copy integers into a narrower type, and tell whether all of them fit."""
    lost = 0
    for row in range(len(integers)):
        value = np.int32(integers[row])
        narrowed[row] = value
        lost |= value ^ integers[row]
    return lost == 0


@kernel
def all_within(numbers: In, limit: float) -> bool:
    """Tell whether no number is NaN or further than `limit` from zero."""
    within = 0
    for row in range(len(numbers)):
        if abs(numbers[row]) <= limit:
            within += 1
    return within == len(numbers)


@kernel
def count_absent_and_equal(predictions: In, truth: In) -> tuple[int, int]:
    """Count the predictions that are NaN, and those that are exactly the truth."""
    absent = equal = 0
    for row in range(len(predictions)):
        absent += predictions[row] != predictions[row]
        equal += predictions[row] == truth[row]
    return absent, equal


@kernel
def multiply_between(integers: In, factor: int, least: int, most: int, products: Out) -> bool:
    """Multiply integers by a factor, and tell whether all of them were from `least` to `most`."""
    within = 0
    for row in range(len(integers)):
        value = integers[row]
        products[row] = value * factor
        if (value >= least) & (value <= most):
            within += 1
    return within == len(integers)
