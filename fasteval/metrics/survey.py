"""What is known about ratings before any model: their counts, moments and scale."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.errors import InputError
from fasteval.kernels.chunks import Piece, aligned
from fasteval.kernels.distinct import (
    CENTRE,
    COUNT,
    DEVIATIONS,
    HIGH,
    LOW,
    MAX_DISTINCT,
    SQUARES,
    count_distinct,
    empty_sums,
    inner_bounds,
    sum_between,
)
from fasteval.kernels.threads import parallel
from fasteval.metrics.variance import Floats, pool_centred
from fasteval.scale import RatingScale, ScaleLike, exact_text, infer_scale, refuse_strays
from fasteval.strays import END_VALUES


@dataclass(frozen=True)
class Spread:
    """The count, mean, centred squares and range of some ratings."""

    n: int = 0
    mean: float = 0.0
    squares: float = 0.0
    low: float = math.inf
    high: float = -math.inf

    @classmethod
    def of(cls, values: NDArray[np.float64], counts: NDArray[np.int64] | None) -> Spread:
        if counts is not None:
            values, counts = values[counts > 0], counts[counts > 0]
        if not len(values):
            return cls()
        n = len(values) if counts is None else int(counts.sum())
        mean = float(np.average(values, weights=counts))
        squares = float(np.average((values - mean) ** 2, weights=counts)) * n
        return cls(n, mean, squares, float(values.min()), float(values.max()))

    @classmethod
    def pool(cls, parts: Floats) -> Spread:
        """Merge sums that are laid out as the kernel writes them, one set a row."""
        if not parts[:, COUNT].any():
            return cls()
        n, mean, _, squares, low, high = _pooled(parts[None])[0].tolist()
        return cls(int(n), mean, squares, low, high)

    def __add__(self, other: Spread) -> Spread:
        if not (self.n and other.n):
            return self if self.n else other
        return self.pool(
            np.array([(part.n, part.mean, 0.0, part.squares, part.low, part.high) for part in (self, other)])
        )

    @property
    def std(self) -> float | None:
        return math.sqrt(self.squares / (self.n - 1)) if self.n > 1 else None


@dataclass(frozen=True)
class Survey:
    """Ratings by label, as counts of each value. Of many values, those at each end are counted, and the rest summed."""

    values: NDArray[np.float64]
    counts: NDArray[np.int64]  # by value and label
    rest: Floats  # by label: the sums of the ratings that are not counted above

    @classmethod
    def of(cls, ratings: Any, labels: Any, label_count: int) -> Survey:
        """Survey a column of finite float64 ratings, whose labels are below `label_count`."""
        surveys = parallel(partial(_survey, label_count), aligned(ratings, labels, size=1 << 20))
        return _combined(surveys or [cls(np.empty(0), np.empty((0, label_count), np.int64), empty_sums(label_count))])

    def __add__(self, other: Survey) -> Survey:
        return _combined([self, other])

    def spread(self, labels: Iterable[int] | None = None) -> Spread:
        chosen = list(range(len(self.rest)) if labels is None else labels)
        return Spread.of(self.values, self.counts[:, chosen].sum(axis=1)) + Spread.pool(self.rest[chosen])

    @property
    def rows(self) -> NDArray[np.int64]:
        """Give the number of ratings with each label."""
        return np.asarray(self.counts.sum(axis=0) + self.rest[:, COUNT].astype(np.int64))

    @property
    def is_counted(self) -> bool:
        return not self.rest[:, COUNT].any()

    def scale(self, given: ScaleLike | None) -> RatingScale:
        whole = self.spread()
        if given is None and self.is_counted:
            return infer_scale(self.values, self.counts.sum(axis=1))
        if given is None:
            inner = Spread.pool(self.rest)
            refuse_strays(self.values, self.counts.sum(axis=1), inner.n, inner.mean)
            return RatingScale(whole.low, whole.high, None)
        scale, ends = RatingScale.parse(given), np.array([whole.low, whole.high])
        if len(outside := ends[~scale.covers(ends)]):
            raise InputError(
                f"The true rating {outside[0]:g} is outside the scale {scale}. "
                f'Widen --scale or, if it means "not rated", give --unrated={exact_text(outside[0])}.'
            )
        return scale


def _survey(label_count: int, piece: Piece) -> Survey:
    ratings, labels = piece[1]
    if counted := count_distinct(ratings, labels, label_count):
        return Survey(*counted, empty_sums(label_count))
    inner, outer = sum_between(ratings, labels, label_count, *inner_bounds(ratings, END_VALUES))
    ends = count_distinct(ratings[outer], labels[outer], label_count)
    assert ends is not None  # Both ends together have fewer than MAX_DISTINCT values.
    return Survey(*ends, _pooled(inner))


def _combined(surveys: list[Survey]) -> Survey:
    values, places = np.unique(np.concatenate([survey.values for survey in surveys]) + 0.0, return_inverse=True)
    counts = np.zeros((len(values), len(surveys[0].rest)), np.int64)
    np.add.at(counts, places, np.concatenate([survey.counts for survey in surveys]))
    if len(values) <= MAX_DISTINCT and all(survey.is_counted for survey in surveys):
        return Survey(values, counts, surveys[0].rest)
    # A value at an end of the whole is at that end of every part that has it, so its count is complete.
    inner = slice(END_VALUES, -END_VALUES)
    parts = [_as_sums(values[inner], counts[inner].T), *(survey.rest[:, None] for survey in surveys)]
    return Survey(np.delete(values, inner), np.delete(counts, inner, axis=0), _pooled(np.concatenate(parts, axis=1)))


def _as_sums(values: Floats, counts: NDArray[np.int64]) -> Floats:
    """Turn counts by label and value into sums by label and value."""
    sums = empty_sums(*counts.shape)
    sums[..., COUNT] = counts
    for field in (CENTRE, LOW, HIGH):
        np.copyto(sums[..., field], values, where=counts > 0)
    return sums


def _pooled(parts: Floats) -> Floats:
    """Merge sums by label and part into sums by label."""
    counts = parts[..., COUNT]
    centred = pool_centred(counts, parts[..., CENTRE], parts[..., DEVIATIONS], parts[..., SQUARES])
    return np.stack([counts.sum(axis=1), *centred, parts[..., LOW].min(axis=1), parts[..., HIGH].max(axis=1)], axis=1)
