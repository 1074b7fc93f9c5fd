"""What a step returns from each batch or shard, and how those results merge."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import polars as pl

from fasteval.engine.dictionary import Totals


@dataclass(frozen=True)
class Highest:
    """The rows that sort highest by all their columns in turn."""

    frame: pl.DataFrame
    count: int

    @classmethod
    def of(cls, frame: pl.DataFrame, count: int) -> Highest:
        return cls(frame.top_k(count, by=frame.columns).sort(frame.columns, descending=True), count)

    def __add__(self, other: Highest) -> Highest:
        return Highest.of(pl.concat([self.frame, other.frame]), self.count)


@dataclass(frozen=True)
class Extent:
    """The least and the greatest of some integers."""

    low: int
    high: int

    def __add__(self, other: Extent) -> Extent:
        return Extent(min(self.low, other.low), max(self.high, other.high))


def merge(left: Any, right: Any) -> Any:
    """Merge dicts by key, tuples by position and sets by union. None is nothing, and all else adds.

    The left side is used up: its `Totals` grow in place.
    """
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, dict):
        return {key: merge(left.get(key), right.get(key)) for key in left | right}
    if isinstance(left, tuple):
        merged = map(merge, left, right)
        return left._make(merged) if hasattr(left, "_make") else tuple(merged)
    if isinstance(left, Totals):
        return left.absorb(right)
    return left | right if isinstance(left, frozenset) else left + right
