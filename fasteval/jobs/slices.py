"""The groups of test rows that `--by` asks about."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fasteval.baselines.base import TrainingRows
from fasteval.errors import LimitError, UsageError
from fasteval.io import ids
from fasteval.scale import RatingScale
from fasteval.shards.shard import Shard

KEPT = "column:"
MAX_SLICES = 10_000
BY_TRAINING = {"user-activity": "user", "item-popularity": "item"}
_BUILT_IN = BY_TRAINING | {"rating": "rating", "month": "timestamp"}
_COUNT_EDGES = (1, 5, 20, 100, 500)
_COUNT_NAMES = ("cold", "1-4", "5-19", "20-99", "100-499", "500+")


@dataclass(frozen=True)
class Slicing:
    by: str

    @property
    def needs(self) -> tuple[str, ...]:
        return (_BUILT_IN[self.by],) if self.by in _BUILT_IN else ()

    @property
    def keeps(self) -> tuple[str, ...]:
        """The input's own column, if that is what it goes by."""
        return () if self.by in _BUILT_IN else (self.by.removeprefix(KEPT),)

    def keys(
        self,
        rows: pl.DataFrame,
        shard: Shard,
        training: TrainingRows,
        items: pl.DataFrame | None,
        scale: RatingScale | None,
    ) -> pl.Series:
        """A key for each row, which `name` turns into words."""
        if self.by in BY_TRAINING:
            key = "item" if self.by == "item-popularity" else "user_code"
            counts = items.lazy() if items is not None and key == "item" else _counts(shard, training)
            joined = rows.lazy().select(key).join(counts.select(key, "n"), on=key, how="left", maintain_order="left")
            reached = [(pl.col("n").fill_null(0) >= edge).cast(pl.Int32) for edge in _COUNT_EDGES]
            return joined.select(pl.sum_horizontal(reached)).collect().to_series()
        if self.by == "rating" and scale is not None:
            return pl.Series(scale.classes(rows["rating"].to_numpy()).astype(np.int32))
        if self.by == "month":
            time = pl.col("timestamp").cast(pl.Datetime("us")).dt
            return rows.lazy().select(time.year() * 12 + time.month() - 1).collect().to_series()
        column = rows[KEPT + self.keeps[0]]
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            raise UsageError(f"--by {self.by}: that column holds {column.dtype}, which cannot name a slice.")
        column = column.dt.to_string("polars") if column.dtype == pl.Duration else column
        return column.cast(pl.String).str.strip_chars().fill_null("")

    def coded(self, keys: pl.Series) -> tuple[pl.Series, pl.Series]:
        """A code for each row, and the key of each code."""
        codes = ids.encode({"": keys})
        self.check_count(codes.size if keys.dtype == pl.String else 0)
        return codes.columns[""], codes.ids

    def check_count(self, count: int) -> None:
        if count > MAX_SLICES:
            raise LimitError(f"--by {self.by} makes more than {MAX_SLICES:,} slices, which is the limit.")

    def ordered(self, keys: Iterable[Any], scale: RatingScale | None) -> list[tuple[Any, str]]:
        found = sorted(keys, key=_natural)
        self.check_count(len(found))
        return [(key, self._name(key, scale)) for key in found]

    def _name(self, key: Any, scale: RatingScale | None) -> str:
        if self.by in BY_TRAINING:
            return str(_COUNT_NAMES[key])
        if self.by == "rating" and scale is not None:
            return f"{scale.levels[key]:g}"
        return f"{key // 12}-{key % 12 + 1:02}" if self.by == "month" else key or "(empty)"


def slicings(by: Sequence[str], has_training: bool) -> list[Slicing]:
    for name in by:
        if name in BY_TRAINING and not has_training:
            raise UsageError(f"--by {name} counts training rows, so it needs --train.")
    return [Slicing(name) for name in dict.fromkeys(by)]


def _counts(shard: Shard, training: TrainingRows) -> pl.LazyFrame:
    return training.lazy(shard, "user_code").group_by("user_code").agg(n=pl.len())


def _natural(key: Any) -> tuple[float, str]:
    try:
        return math.inf if math.isnan(number := float(key)) else number, str(key)
    except ValueError:
        return math.inf, key
