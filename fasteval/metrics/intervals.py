"""95% intervals with the user as the sampling unit, from moments that merge."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.products import sum_products
from fasteval.metrics.significance import two_sided
from fasteval.metrics.variance import pool_centred

Vector = NDArray[np.float64]

# Student's 97.5% point in powers of 1 / degrees: five terms of its expansion, and four fitted to the remainder.
_STUDENT = (1.959964, 2.372271, 2.822499, 2.555850, 1.589534, 0.757019, 0.517652, -0.040607, 0.172022)
_BLOCK = 1 << 15
# Two, less a margin so that rounding does not decide a count of exactly two.
_LEAST_USERS = 2 - 1e-9
# With two, a lead needs six hits against none, as it does in the exact sign test.
_UNSEEN_HITS = 2
# Unseen hits are sized as if this many more users had scored 1. With one, MRR at 100 is covered only 88% of the time.
_PERFECT_USERS = 4


@dataclass(frozen=True)
class Moments:
    """The count, means, centred cross-products and summed fourth powers of one vector of figures for each user."""

    count: int
    mean: Vector
    products: Vector
    fourth_powers: Vector

    @classmethod
    def of(cls, columns: Sequence[Vector]) -> Moments:
        size = len(columns)
        total = cls(0, np.zeros(size), np.zeros((size, size)), np.zeros(size))
        for start in range(0, len(columns[0]), _BLOCK):
            block = np.array([column[start : start + _BLOCK] for column in columns], np.float64)
            mean, squared = block.mean(axis=1), np.square(block)
            block -= mean[:, None]
            total += cls(block.shape[1], mean, block @ block.T, np.einsum("ij,ij->i", squared, squared))
        return total

    @classmethod
    def from_sums(cls, sums: Vector) -> Moments:
        """Take one group's square from `grouped_sums`."""
        count, mean = int(sums[-2, -1]), sums[-2, :-1] / max(sums[-2, -1], 1)
        return cls(count, mean, sums[:-2, :-1] - count * np.outer(mean, mean), sums[-1, :-1])

    def __add__(self, other: Moments) -> Moments:
        if not (self.count and other.count):
            return self if self.count else other
        mean, _, products = pool_centred(
            np.array([[self.count, other.count]], np.float64),
            np.stack([self.mean, other.mean], axis=-1),
            0.0,
            np.stack([self.products, other.products], axis=-1),
            lambda left, right: left[:, None] * right,
        )
        return Moments(self.count + other.count, mean, products, self.fourth_powers + other.fourth_powers)

    def average(self, column: int) -> Estimate:
        """Estimate the mean of a figure that lies between 0 and 1 for each user."""
        gradient = np.zeros_like(self.mean)
        gradient[column] = 1
        # Few hits, or few misses, show too little spread, so hits that the sample lacks are allowed for.
        squared_hit = (self._sum_of_squares(column) + _PERFECT_USERS) / (self._effective_users(column) + _PERFECT_USERS)
        unseen = _UNSEEN_HITS * squared_hit
        return Estimate(float(self.mean[column]), gradient, self, self.count, self.count - 1, unseen)

    def ratio(self, top: int, bottom: int) -> Estimate:
        """Estimate a pooled mean, such as the MAE, from each user's sum and count."""
        gradient = np.zeros_like(self.mean)
        value = float(self.mean[top] / self.mean[bottom]) if self.mean[bottom] else 0.0
        if self.mean[bottom]:
            gradient[top], gradient[bottom] = 1 / self.mean[bottom], -value / self.mean[bottom]
        return self._weighted(value, gradient, top, bottom)

    def root_ratio(self, squares: int, rows: int) -> Estimate:
        """Estimate a pooled RMSE from each user's squared errors and rows."""
        mean = self.ratio(squares, rows)
        root = math.sqrt(mean.value)
        return replace(mean, value=root, gradient=mean.gradient / (2 * root) if root else 0 * mean.gradient)

    def influenced(self, value: float, influences: int, rows: int) -> Estimate:
        """Estimate a figure from each user's influence on it, and rows."""
        gradient = np.zeros_like(self.mean)
        gradient[influences] = self.count
        return self._weighted(value, gradient, influences, rows)

    def _weighted(self, value: float, gradient: Vector, column: int, weights: int) -> Estimate:
        users = self._effective_users(weights)
        degrees = min(users - 1, self._degrees(weights), self._degrees(column))
        return Estimate(value, gradient, self, users, max(degrees, 1))

    def _sum_of_squares(self, column: int) -> float:
        return float(self.products[column, column] + self.count * self.mean[column] ** 2)

    def _effective_users(self, column: int) -> float:
        """Count the equal users who would share the column's total as evenly: (Σx)² / Σx²."""
        squares = self._sum_of_squares(column)
        return (self.count * float(self.mean[column]) / math.sqrt(squares)) ** 2 if squares else 0.0

    def _degrees(self, column: int) -> float:
        """Give Satterthwaite's degrees for a variance to which each user adds as the column's square: (Σx²)² / Σx⁴."""
        fourth_powers = self.fourth_powers[column]
        return (self._sum_of_squares(column) / math.sqrt(fourth_powers)) ** 2 if fourth_powers else math.inf


def grouped_sums(columns: Sequence[Vector], groups: NDArray[np.int32], count: int) -> Vector:
    """Sum the users of each of many groups, in a form that adds up and that `Moments.from_sums` reads."""
    sums = np.zeros((count, len(columns) + 2, len(columns) + 1))
    sum_products(groups, np.column_stack(columns), sums)
    return sums


@dataclass(frozen=True)
class Estimate:
    """A smooth function of the means. Its error over its `standard_error` is taken as Student's t on `degrees`."""

    value: float
    gradient: Vector
    moments: Moments
    effective_users: float
    degrees: float
    unseen_spread: float = 0.0  # is added to the users' sum of squared influences

    def __sub__(self, other: Estimate) -> Estimate:
        """Pair two estimates by user. The less certain of them sets the allowances."""
        return Estimate(
            self.value - other.value,
            self.gradient - other.gradient,
            self.moments,
            min(self.effective_users, other.effective_users),
            min(self.degrees, other.degrees),
            max(self.unseen_spread, other.unseen_spread),
        )

    @cached_property
    def standard_error(self) -> float | None:
        """Work out the error by the delta method. It is None with fewer than two effective users."""
        if (users := self.effective_users) < _LEAST_USERS:
            return None
        products, size = self.moments.products, np.abs(self.gradient)
        spread = float(self.gradient @ products @ self.gradient)
        # What is left when equal terms cancel is rounding noise, and its root would not be small.
        spread = spread if spread > 1e-13 * float(size @ np.abs(products) @ size) else 0.0
        return math.sqrt((spread + self.unseen_spread) * users / (users - 1)) / self.moments.count

    @property
    def p_value(self) -> float | None:
        """Give the chance of a value this far from zero, were the true one zero."""
        if (error := self.standard_error) is None:
            return None
        if not error:
            return 0.0 if abs(self.value) > 1e-12 else 1.0
        return two_sided(self.value / error, self.degrees)

    def interval(self, low: float = -math.inf, high: float = math.inf) -> list[float] | None:
        """Give the 95% interval, if there is one, clipped to the values that the figure can take."""
        if (error := self.standard_error) is None:
            return None
        margin = t_quantile(self.degrees) * error
        return [max(self.value - margin, low), min(self.value + margin, high)]


def t_quantile(degrees: float) -> float:
    """Give Student's 97.5% point to within 1e-5, for any degrees from 1 up, whole or not."""
    point = 0.0
    for term in reversed(_STUDENT):
        point = point / degrees + term
    return float(point)
