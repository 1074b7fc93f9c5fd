"""The five ways to split, from the user's options to a label for each row."""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fasteval.errors import InputError, LimitError, UsageError
from fasteval.io import times
from fasteval.io.ids import Purpose, pair_units
from fasteval.kernels import shuffle
from fasteval.kernels.chunks import aligned
from fasteval.kernels.threads import parallel
from fasteval.lists import require_count, require_seed, top_of_each_user
from fasteval.shards.budget import size_text
from fasteval.shards.shard import ROW, Shard, Shards
from fasteval.splits.folds import Split

MAX_FOLDS = 255
_NEEDS = {
    "random": (),
    "kfold": (),
    "hash": ("user", "item"),
    "time": ("timestamp",),
    "last": ("user", "item", "timestamp"),
}
_HISTOGRAM_BITS = 14

Time = str | float | date


@dataclass(frozen=True)
class SplitRule:
    kind: str = "random"
    test_size: float = 0.1
    seed: int = 42
    folds: int = 5
    at: Time | None = None
    last: int = 1
    date_format: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in _NEEDS:
            raise UsageError(f'--split is one of {", ".join(_NEEDS)}, not "{self.kind}".')
        # An option that this split ignores would give figures other than the user expects.
        sized = self.kind in ("random", "hash") or (self.kind == "time" and self.at is None)
        for name, applies in (("at", "time"), ("folds", "kfold"), ("last", "last")):
            if getattr(self, name) != getattr(SplitRule, name) and self.kind != applies:
                raise UsageError(f"--{name} goes with --split {applies}, but the split is {self.kind}.")
        if self.test_size != SplitRule.test_size and not sized:
            raise UsageError(f"--test-size has no effect with {'--at' if self.at else f'--split {self.kind}'}.")
        is_count = self.kind != "hash" and isinstance(self.test_size, int | np.integer) and self.test_size >= 1
        if not (0 < self.test_size < 1 or is_count):
            raise UsageError(f"--test-size is a share between 0 and 1, such as 0.1, not {self.test_size:g}.")
        require_seed(self.seed)
        require_count("--folds", self.folds, MAX_FOLDS, least=2)
        require_count("--last", self.last)
        if self.at is not None:
            times.moment(self.at, self.date_format)

    @property
    def needs(self) -> tuple[str, ...]:
        return _NEEDS[self.kind]

    @property
    def by_row_order(self) -> bool:
        return self.kind in ("random", "kfold")

    def decide(self, shards: Shards, rows: int) -> Split:
        share = f"{self.test_size * 100:g}%" if self.test_size < 1 else f"{self.test_size:,} rows"
        tested = math.ceil(self.test_size * rows) if self.test_size < 1 else int(self.test_size)
        described: dict[str, Any] = {"kind": self.kind}
        label: Any
        if self.kind == "hash":
            label = self._by_hash
            description = f"{share} of pairs by hash, seed {self.seed}"
        elif self.kind == "last":
            label = self._by_latest
            description = f"each user's latest {self.last:,}"
        elif self.kind == "time":
            at = self.at
            cut = _time_at(shards, max(rows - tested, 0)) if at is None else times.moment(at, self.date_format)
            label = partial(_before, cut)
            described["cut"] = times.iso(cut)
            description = f"by time, testing from {times.iso(cut)} on"
        elif self.kind == "random":
            label = self._shuffled(shards, [min(tested, rows), max(rows - tested, 0)])
            description = f"{share} at random, seed {self.seed}"
        else:
            if rows < self.folds:
                raise InputError(f"{rows:,} rows cannot make {self.folds} folds. Give fewer --folds.")
            label = self._shuffled(
                shards, [rows // self.folds + (fold < rows % self.folds) for fold in range(self.folds)]
            )
            description = f"{self.folds} random folds, seed {self.seed}"
        return Split(label, described | {"description": description}, self.folds if self.kind == "kfold" else 1)

    def _by_hash(self, shard: Shard, table: str) -> Any:
        def labels(rows: pl.DataFrame) -> Any:
            return pair_units(rows["user"], rows["item"], self.seed, Purpose.SPLIT) >= self.test_size

        pieces = list(shard[table].select("user", "item").iter_slices(1 << 17))
        return np.concatenate([np.empty(0, bool), *parallel(labels, pieces)]).view(np.uint8)

    def _by_latest(self, shard: Shard, table: str) -> pl.Series:
        rows = shard.coded(table, "user")
        return ~top_of_each_user(rows, rows["timestamp"], self.last, self.seed, spare=True)

    def _shuffled(self, shards: Shards, sizes: list[int]) -> Any:
        rows = sum(sizes)
        if rows > shuffle.MAX_ROWS:
            raise LimitError(f"The {self.kind} split takes at most {shuffle.MAX_ROWS:,} rows. Use --split hash.")
        if (need := rows * shuffle.label_bits(len(sizes)) // 8) > shards.budget // 2:
            raise LimitError(
                f"The {self.kind} split of {rows:,} rows needs {size_text(need)}, over half the memory budget. "
                "Use --split hash, or raise --memory."
            )
        shuffled = shuffle.ShuffledFolds(sizes, self.seed)
        return partial(_shuffled_labels, shuffled)


def _shuffled_labels(shuffled: shuffle.ShuffledFolds, shard: Shard, table: str) -> Any:
    if ROW not in shard[table]:
        return shuffled.labels(0, shuffled.rows)
    rows = shard[table][ROW].to_numpy()
    return shuffled.labels(0, int(rows.max(initial=0)) + 1)[rows]


def _before(cut: int, shard: Shard, table: str) -> pl.Series:
    return shard[table]["timestamp"] < cut


def time_range(shards: Shards, table: str) -> tuple[int, int] | None:
    """None when some of the times are unknown."""

    def ends(shard: Shard) -> list[Any]:
        column = shard[table]["timestamp"]
        return [None] if column.has_nulls() else [column.min(), column.max()][: 2 * len(column)]

    found: list[Any] = shards.reduce(ends) if "timestamp" in shards.schemas[table] else [None]
    return None if any(end is None for end in found) else (min(found), max(found))


def _time_at(shards: Shards, position: int) -> int:
    """The time at this position in sorted order: histograms narrow it down, so no shard's times are gathered."""
    low, high = time_range(shards, "ratings") or (0, 0)
    while low < high:
        shift = max((high - low).bit_length() - _HISTOGRAM_BITS, 0)
        below = shards.reduce(partial(_histogram, low, high, shift)).cumsum()
        chosen = int(np.searchsorted(below, position, side="right"))
        position -= int(below[chosen - 1]) if chosen else 0
        low += chosen << shift
        high = min(high, low + (1 << shift) - 1)
    return low


def _histogram(low: int, high: int, shift: int, shard: Shard) -> Any:
    def count(piece: tuple[int, tuple[Any, ...]]) -> Any:
        (column,) = piece[1]
        inside = (column >= low) & (column <= high)
        return np.bincount((column if inside.all() else column[inside]) - low >> shift, minlength=1 << _HISTOGRAM_BITS)

    return sum(parallel(count, aligned(shard["ratings"]["timestamp"])), np.zeros(1 << _HISTOGRAM_BITS, np.int64))
