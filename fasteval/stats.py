"""What is known about ratings before any model: their moments and scale, and tables by user and item."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fasteval.errors import InputError
from fasteval.kernels.chunks import aligned
from fasteval.kernels.distinct import MAX_DISTINCT, count_distinct, inner_bounds
from fasteval.kernels.threads import parallel
from fasteval.scale import RatingScale, ScaleLike, exact_text, infer_scale, refuse_strays
from fasteval.strays import END_VALUES


def stats_by(ratings: pl.LazyFrame, key: str) -> pl.LazyFrame:
    """`n`, `sum`, `mean` and `std` for each key. Polars computes only those that a plan goes on to use."""
    rating = pl.col("rating")
    totals = ratings.group_by(key).agg(n=pl.len().cast(pl.Int64), sum=rating.sum(), std=rating.std())
    return totals.select(key, "n", "sum", (pl.col("sum") / pl.col("n")).alias("mean"), "std")


def flagged_if_sorted(frame: pl.DataFrame, key: str) -> pl.LazyFrame:
    """Most dumps are in order of user, and Polars groups those three times as fast once it knows."""
    return frame.lazy().set_sorted(key) if _is_sorted(frame[key]) else frame.lazy()


def _is_sorted(column: pl.Series) -> bool:
    """A chunk at a time. Polars' own check first copies the column into one."""
    chunks = [chunk for chunk in column.get_chunks() if len(chunk)]
    return all(before[-1] <= after[0] for before, after in pairwise(chunks)) and all(
        parallel(pl.Series.is_sorted, chunks)
    )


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

    def __add__(self, other: Spread) -> Spread:
        if not (self.n and other.n):
            return self if self.n else other
        n, gap = self.n + other.n, other.mean - self.mean
        squares = self.squares + other.squares + gap**2 * (self.n * other.n / n)
        return Spread(n, self.mean + gap * (other.n / n), squares, min(self.low, other.low), max(self.high, other.high))

    @property
    def std(self) -> float | None:
        return math.sqrt(self.squares / (self.n - 1)) if self.n > 1 else None


@dataclass(frozen=True)
class Survey:
    """Ratings by label, as counts of each value. Of many values, those at each end are counted, and the rest summed."""

    values: NDArray[np.float64]
    counts: NDArray[np.int64]  # by value and label
    rest: tuple[Spread, ...]  # by label: the ratings that are not counted above

    @classmethod
    def of(cls, ratings: pl.Series, labels: Any, label_count: int) -> Survey:
        surveys = parallel(partial(_survey, label_count), aligned(ratings, labels, size=1 << 20))
        empty = cls(np.empty(0), np.empty((0, label_count), np.int64), (Spread(),) * label_count)
        return _combined([empty, *surveys])

    def __add__(self, other: Survey) -> Survey:
        return _combined([self, other])

    def spread(self, labels: Iterable[int] | None = None) -> Spread:
        chosen = list(range(len(self.rest)) if labels is None else labels)
        return sum((self.rest[label] for label in chosen), Spread.of(self.values, self.counts[:, chosen].sum(axis=1)))

    def without(self, label: int) -> Spread:
        return self.spread(other for other in range(len(self.rest)) if other != label)

    @property
    def is_counted(self) -> bool:
        return not any(spread.n for spread in self.rest)

    def scale(self, given: ScaleLike | None) -> RatingScale:
        whole = self.spread()
        if given is None and self.is_counted:
            return infer_scale(self.values, self.counts.sum(axis=1))
        if given is None:
            inner = sum(self.rest, Spread())
            refuse_strays(self.values, self.counts.sum(axis=1), inner.n, inner.mean)
            return RatingScale(whole.low, whole.high, None)
        scale, ends = RatingScale.parse(given), np.array([whole.low, whole.high])
        if len(outside := ends[~scale.covers(ends)]):
            raise InputError(
                f"The true rating {outside[0]:g} is outside the scale {scale}. "
                f'Widen --scale or, if it means "not rated", give --unrated={exact_text(outside[0])}.'
            )
        return scale


def _survey(label_count: int, piece: tuple[int, tuple[NDArray[Any], ...]]) -> Survey:
    ratings, labels = piece[1]
    if counted := count_distinct(ratings, labels, label_count):
        return Survey(*counted, (Spread(),) * label_count)
    low, high = inner_bounds(ratings, END_VALUES)
    is_inner = (ratings > low) & (ratings < high)
    outer = np.flatnonzero(~is_inner)
    ends = count_distinct(ratings[outer], labels[outer], label_count)
    assert ends is not None  # Both ends together have fewer than MAX_DISTINCT values.
    return Survey(*ends, tuple(Spread.of(ratings[is_inner & (labels == label)], None) for label in range(label_count)))


def _combined(surveys: list[Survey]) -> Survey:
    values, places = np.unique(np.concatenate([survey.values for survey in surveys]) + 0.0, return_inverse=True)
    counts = np.zeros((len(values), len(surveys[0].rest)), np.int64)
    np.add.at(counts, places, np.concatenate([survey.counts for survey in surveys]))
    rest = tuple(reduce(Spread.__add__, spreads) for spreads in zip(*(survey.rest for survey in surveys), strict=True))
    merged = Survey(values, counts, rest)
    if merged.is_counted and len(values) <= MAX_DISTINCT:
        return merged
    # A value at an end of the whole is at that end of every part that has it, so its count is complete.
    inner = slice(END_VALUES, -END_VALUES)
    rest = tuple(spread + Spread.of(values[inner], counts[inner, label]) for label, spread in enumerate(rest))
    return Survey(np.delete(values, inner), np.delete(counts, inner, axis=0), rest)
