"""What a function returns from each shard, and how those results merge."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import polars as pl


@dataclass(frozen=True)
class Totals:
    """A table with one row a key. Merging applies `combine` to the other columns."""

    frame: pl.DataFrame
    key: str
    combine: str = "sum"

    def __add__(self, other: Totals) -> Totals:
        groups = pl.concat([self.frame, other.frame]).group_by(self.key)
        return Totals(getattr(groups, self.combine)(), self.key, self.combine)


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


def merge(left: Any, right: Any) -> Any:
    """Dicts merge by key and tuples by position. None is nothing, and all else adds."""
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, dict):
        return {key: merge(left.get(key), right.get(key)) for key in left | right}
    if isinstance(left, tuple):
        merged = map(merge, left, right)
        return left._make(merged) if hasattr(left, "_make") else tuple(merged)
    return left + right


def largest_table(summary: Any) -> int:
    """In bytes. Tables by item are the only summaries that grow with the data."""
    if isinstance(summary, dict | tuple):
        return max(map(largest_table, summary.values() if isinstance(summary, dict) else summary), default=0)
    return int(summary.frame.estimated_size()) if isinstance(summary, Totals | Highest) else 0
