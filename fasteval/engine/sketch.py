"""Estimates how many distinct ids there are, in constant memory."""

from __future__ import annotations

import numpy as np
import polars as pl

from fasteval.engine.rows import Array, Ids

_KEPT = 4096  # The estimate is then within a few percent.
_HIGHEST = np.uint64(2**64 - 1)


class Sketch:
    """Keeps the lowest hashes. The more ids there are, the closer together those lie."""

    def __init__(self, ids: Ids) -> None:
        self._lowest: Array = np.empty(0, np.uint64)
        self.add(ids)

    def add(self, ids: Ids) -> None:
        hashes = pl.Series(ids.keys, dtype=pl.Int64).hash().to_numpy()
        self._lowest = np.union1d(self._lowest, hashes[hashes <= self._limit])[:_KEPT].copy()

    @property
    def count(self) -> int:
        return round(len(self._lowest) * (float(_HIGHEST) / float(self._limit)))

    @property
    def _limit(self) -> np.uint64:
        return self._lowest[-1] if len(self._lowest) == _KEPT else _HIGHEST
