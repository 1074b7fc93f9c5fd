"""Picks each user's highest rows, and the highest of all. Ties go by the stable hash, never by row order."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from fasteval.errors import UsageError
from fasteval.io.ids import Purpose, pair_units
from fasteval.kernels.top import top_rows
from fasteval.shards.summary import Highest


def require_count(option: str, value: object, most: int = 2**31 - 1, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value <= most:
        raise UsageError(f"{option} is a whole number from {least} to {most:,}, not {value}.")
    return int(value)


def require_seed(seed: int) -> int:
    return require_count("--seed", seed, 2**32 - 1, least=0)


def tie_breaks(rows: pl.DataFrame, seed: int) -> pl.Series:
    return pl.Series("tie", pair_units(rows["user"], rows["item"], seed, Purpose.TIES))


def top_of_each_user(rows: pl.DataFrame, scores: pl.Series, count: int, seed: int, *, spare: bool = False) -> pl.Series:
    """A mask over rows that have `user_code`. With `spare`, users with no more than `count` rows get none."""
    users = rows["user_code"]
    return pl.Series(top_rows(users, scores, tie_breaks(rows, seed), int(users.max() or 0) + 1, count, spare))  # type: ignore[arg-type]


def highest(rows: pl.DataFrame, scores: pl.Series, count: int, seed: int) -> Highest:
    return Highest.of(pl.DataFrame([scores.alias("score"), tie_breaks(rows, seed)]), count)


@dataclass(frozen=True)
class Cut:
    """The lowest row among the highest of all shards, and how many rows equal to it belong."""

    score: float
    tie: float
    equals: int

    @classmethod
    def of(cls, top: Highest) -> Cut:
        score, tie = top.frame.row(-1)
        return cls(score, tie, top.frame.filter(score=score, tie=tie).height)

    def keeps(self, rows: pl.DataFrame, scores: pl.Series, seed: int) -> pl.Series:
        ties = tie_breaks(rows, seed)
        level = scores == self.score
        # Rows equal in both are one pair's repeats, and so in one shard.
        equal = level & (ties == self.tie)
        return (scores > self.score) | (level & (ties > self.tie)) | (equal & (equal.cum_sum() <= self.equals))
