"""95% intervals with the user as the sampling unit, from moments that merge."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

_Z = 1.959963984540054
_FEW_DEGREES = {1: 12.706204736, 2: 4.302652730, 3: 3.182446305, 4: 2.776445105, 5: 2.570581836}
_BLOCK = 1 << 15


@dataclass(frozen=True)
class Moments:
    """The count, means and centred cross-products of one vector of figures for each user."""

    count: int
    mean: Vector
    products: Vector

    @classmethod
    def of(cls, columns: Sequence[Vector]) -> Moments:
        total = cls(0, np.zeros(len(columns)), np.zeros((len(columns), len(columns))))
        for start in range(0, len(columns[0]), _BLOCK):
            block = np.array([column[start : start + _BLOCK] for column in columns], np.float64)
            mean = block.mean(axis=1)
            block -= mean[:, None]
            total += cls(block.shape[1], mean, block @ block.T)
        return total

    def __add__(self, other: Moments) -> Moments:
        if not (self.count and other.count):
            return self if self.count else other
        count, gap = self.count + other.count, other.mean - self.mean
        between = np.outer(gap, gap) * (self.count * other.count / count)
        return Moments(count, self.mean + gap * (other.count / count), self.products + other.products + between)

    def average(self, column: int) -> Estimate:
        gradient = np.zeros_like(self.mean)
        gradient[column] = 1
        return Estimate(float(self.mean[column]), gradient, self)

    def root_ratio(self, squares: int, rows: int) -> Estimate:
        """A pooled RMSE, from each user's squared errors and rows."""
        gradient = np.zeros_like(self.mean)
        root = math.sqrt(self.mean[squares] / self.mean[rows]) if self.mean[rows] else 0.0
        if root:
            gradient[[squares, rows]] = np.array([1, -(root**2)]) / (2 * root * self.mean[rows])
        return Estimate(root, gradient, self)


@dataclass(frozen=True)
class Estimate:
    """A smooth function of the means. Its gradient gives its standard error, by the delta method."""

    value: float
    gradient: Vector
    moments: Moments

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, self.gradient - other.gradient, self.moments)

    def interval(self, low: float = -math.inf, high: float = math.inf) -> list[float] | None:
        """Clipped to the values that the figure can take. None with fewer than two users."""
        if (users := self.moments.count) < 2:
            return None
        products, size = self.moments.products, np.abs(self.gradient)
        spread = float(self.gradient @ products @ self.gradient)
        # What is left when equal terms cancel is rounding noise, and its root would not be small.
        spread = spread if spread > 1e-13 * float(size @ np.abs(products) @ size) else 0.0
        margin = t_quantile(users - 1) * math.sqrt(spread / (users - 1) / users)
        return [max(self.value - margin, low), min(self.value + margin, high)]


def t_quantile(degrees: int) -> float:
    """Student's 97.5% point, to within 1e-4, by its expansion in 1 / degrees."""
    z = _Z
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return _FEW_DEGREES.get(degrees) or sum(term / float(degrees) ** power for power, term in enumerate(terms))
