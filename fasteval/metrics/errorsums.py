"""The sums behind the error metrics: how they merge, and the scores that follow from them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.tally import ABSOLUTE, ERROR, SQUARED, SUMS, TRUTH, WEIGHT, WORST
from fasteval.metrics.variance import pool_centred

# Where the centres, the deviations and the squares are. Each slice picks the truth's and the error's.
_CENTRED = [slice(TRUTH + offset, None, ERROR - TRUTH) for offset in range(3)]


@dataclass(frozen=True)
class ErrorSums:
    """Sums laid out as the kernel writes them. A score that they leave undefined is NaN."""

    sums: tuple[float, ...] = (0.0,) * SUMS

    @classmethod
    def pool(cls, parts: NDArray[np.float64]) -> ErrorSums:
        """Merge sums, one set a row: the strips of a batch and whole tallies alike."""
        if len(parts) <= 1:
            return cls(tuple(parts[0].tolist())) if len(parts) else cls()
        parts = np.ascontiguousarray(parts.T)  # NumPy only sums pairwise along contiguous memory.
        with np.errstate(all="ignore"):
            pooled = parts.sum(axis=1)
        pooled[WORST] = parts[WORST].max()
        centres, deviations, squares = _CENTRED
        pooled[centres], pooled[deviations], pooled[squares] = pool_centred(
            parts[None, WEIGHT], parts[centres], parts[deviations], parts[squares]
        )
        return cls(tuple(pooled.tolist()))

    def __add__(self, other: ErrorSums) -> ErrorSums:
        return self.pool(np.array([part.sums for part in (self, other) if any(part.sums)]))

    @property
    def weight(self) -> float:
        return self.sums[WEIGHT]

    @property
    def mse(self) -> float:
        return self._mean(SQUARED)

    @property
    def rmse(self) -> float:
        mse = self.mse
        return math.sqrt(mse) if mse >= 0 else math.nan

    @property
    def mae(self) -> float:
        return self._mean(ABSOLUTE)

    @property
    def max_error(self) -> float:
        return self.sums[WORST] if self.weight else math.nan

    @property
    def mean_error(self) -> float:
        return self.sums[ERROR] + self._mean(ERROR + 1)

    def r2(self, force_finite: bool = True) -> float:
        return self._explained(self.mse, force_finite)

    def explained_variance(self, force_finite: bool = True) -> float:
        return self._explained(self._variance(ERROR), force_finite)

    def _mean(self, at: int) -> float:
        return self.sums[at] / self.weight if self.weight else math.nan

    def _variance(self, at: int) -> float:
        offset = self._mean(at + 1)
        return self._mean(at + 2) - offset * offset

    def _explained(self, residual: float, force_finite: bool) -> float:
        if variance := self._variance(TRUTH):
            return 1 - residual / variance
        if force_finite:
            return 0.0 if residual else 1.0
        return -math.inf if residual else math.nan
