"""Picks each user's highest rows, and the highest of all. Ties go by the stable hash, never by row order."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fasteval.engine.needs import Needs
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Array, Rows
from fasteval.engine.summary import Highest
from fasteval.errors import UsageError
from fasteval.io.ids import Purpose, pair_units
from fasteval.settings import require_count

# A float's last 22 bits are noise, which leaves about nine digits.
_NOISE_STEP = 1 << 22
# Round numbers sit on a boundary at 0 or at a half. The golden section is the farthest from every simple fraction.
_BOUNDARY = int(_NOISE_STEP * 0.6180339887)
# Terms that cancel leave noise of their own size, so steps stop shrinking below this magnitude.
_LEAST_MAGNITUDE = 2.0**-10


def tie_breaks(rows: Rows, seed: int) -> Array:
    return pair_units(pl.Series(rows["user"]), pl.Series(rows["item"]), seed, Purpose.TIES)


def without_noise(values: Array) -> Array:
    """Round predictions, keeping their order, so that means which differ only by the order of summation are equal."""
    magnitudes = np.abs(values)
    magnitudes += _LEAST_MAGNITUDE
    bits = magnitudes.view(np.int64)
    bits += _BOUNDARY
    bits &= -_NOISE_STEP
    magnitudes -= _LEAST_MAGNITUDE
    return np.copysign(magnitudes, values, out=magnitudes)


@dataclass(frozen=True)
class TopNFilter:
    """Keeps the `each` highest rows of each user, or the `overall` highest of all, or with neither every row."""

    each: int | None
    overall: int | None
    seed: int
    cuts: Mapping[str, Highest] | None = None  # for each model, the lowest of the highest rows of all shards

    def __post_init__(self) -> None:
        if self.each is not None and self.overall is not None:
            raise UsageError("Give --top or --top-overall, not both.")
        for flag, count in (("--top", self.each), ("--top-overall", self.overall)):
            if count is not None:
                require_count(flag, count)

    @property
    def keeps_all(self) -> bool:
        return self.each is None and self.overall is None

    @property
    def needs(self) -> Needs:
        return Needs() if self.keeps_all else Needs.reading("user", "item") | Needs(shard_bytes=48)

    def highest(self, rows: Rows, scores: Array) -> Highest:
        return Highest.of(pl.DataFrame({"score": scores, "tie": tie_breaks(rows, self.seed)}), self.overall or 0)

    def knowing(self, highest: Mapping[str, Highest]) -> TopNFilter:
        """Keep of each model's highest rows only the lowest, which is where the cut falls."""
        lowest = {name: top.frame.join(top.frame.tail(1), on=["score", "tie"]) for name, top in highest.items()}
        return replace(self, cuts={name: Highest(frame, frame.height) for name, frame in lowest.items()})

    def kept(self, test: Indexed, model: str, scores: Array) -> Array:
        if self.each is not None:
            return test.highest(scores, np.minimum(test.by_user().sizes, self.each), self.seed)
        assert self.cuts is not None
        cut, ties = self.cuts[model], tie_breaks(test.rows, self.seed)
        score, tie = cut.frame.row(0)
        # Rows equal in both are one pair's repeats, and so in one shard.
        equal = (scores == score) & (ties == tie)
        above = (scores > score) | ((scores == score) & (ties > tie))
        return np.asarray(above | (equal & (equal.cumsum() <= cut.count)))
