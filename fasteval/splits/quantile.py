"""Finds the time at a position in sorted order, without sorting or gathering all the times."""

from __future__ import annotations

from functools import partial

import numpy as np

from fasteval.engine.rows import Array
from fasteval.engine.steps import Batch, Engine, Table, summing
from fasteval.engine.summary import Extent
from fasteval.kernels.grouping import count_between

_BIN_BITS = 12
FEW_TIMES = 1 << 20


def time_at(engine: Engine, batches: Table, extent: Extent, position: int) -> int:
    """Find the time at this position. Histograms narrow the range until few enough times are left to sort."""
    low, high = extent.low, extent.high
    while low < high:
        shift = max((high - low).bit_length() - _BIN_BITS, 0)
        counts = engine.replay(batches, summing(partial(_histogram, low, high, shift))).total
        chosen = int(np.searchsorted(counts.cumsum(), position, side="right"))
        position -= int(counts[:chosen].sum())
        low += chosen << shift
        high = min(high, low + (1 << shift) - 1)
        if counts[chosen] <= FEW_TIMES:
            found = engine.replay(batches, summing(partial(_between, low, high))).total
            return int(np.partition(np.concatenate(found), position)[position])
    return low


def count_before(engine: Engine, batches: Table, time: int) -> int:
    return int(engine.replay(batches, summing(partial(_count_before, time))).total)


def _count_before(time: int, batch: Batch) -> int:
    return int(np.count_nonzero(batch.rows["timestamp"] < time))


def _histogram(low: int, high: int, shift: int, batch: Batch) -> Array:
    counts = np.zeros(1 << _BIN_BITS, np.int64)
    count_between(batch.rows["timestamp"], low, high, shift, counts)
    return counts


def _between(low: int, high: int, batch: Batch) -> list[Array]:
    times = batch.rows["timestamp"]
    return [times[(times >= low) & (times <= high)]]
