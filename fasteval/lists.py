"""Picks each user's highest rows, and the highest of all. Ties go by the stable hash, never by row order."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from fasteval.errors import UsageError
from fasteval.io.ids import Purpose, pair_units
from fasteval.kernels.top import top_rows
from fasteval.shards.summary import Highest

# A float's last 22 bits are noise, which leaves about nine digits.
_NOISE_STEP = 1 << 22
# Round numbers sit on a boundary at 0 or at a half. The golden section is the farthest from every simple fraction.
_BOUNDARY = int(_NOISE_STEP * 0.6180339887)
# Terms that cancel leave noise of their own size, so steps stop shrinking below this magnitude.
_LEAST_MAGNITUDE = 2.0**-10


def require_count(option: str, value: object, most: int = 2**31 - 1, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value <= most:
        raise UsageError(f"{option} is a whole number from {least} to {most:,}, not {value}.")
    return int(value)


def require_seed(seed: int) -> int:
    return require_count("--seed", seed, 2**32 - 1, least=0)


def tie_breaks(rows: pl.DataFrame, seed: int) -> pl.Series:
    return pl.Series("tie", pair_units(rows["user"], rows["item"], seed, Purpose.TIES))


def without_noise(predictions: pl.Series) -> pl.Series:
    """Round predictions, keeping their order, so that means which differ only by the order of summation are equal."""
    values = predictions.cast(pl.Float64).to_numpy()
    magnitudes = np.abs(values)
    magnitudes += _LEAST_MAGNITUDE
    bits = magnitudes.view(np.int64)
    bits += _BOUNDARY
    bits &= -_NOISE_STEP
    magnitudes -= _LEAST_MAGNITUDE
    return pl.Series(predictions.name, np.copysign(magnitudes, values, out=magnitudes))


def top_of_each_user(rows: pl.DataFrame, scores: pl.Series, count: int, seed: int, *, spare: bool = False) -> pl.Series:
    """A mask over rows that have `user_code`. With `spare`, users with no more than `count` rows get none."""
    users = rows["user_code"]
    # Polars' own `max` trusts a sorted flag, which can be stale.
    user_count = int(users.to_numpy().max(initial=0)) + 1
    return pl.Series(top_rows(users, scores, tie_breaks(rows, seed), user_count, count, spare))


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
