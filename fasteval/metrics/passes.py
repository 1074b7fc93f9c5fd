"""Runs the tally kernels over whole columns, on every core."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.chunks import BLOCK_ROWS, Piece, blocks, readable
from fasteval.kernels.tally import STRIP, SUMS, tally_rows
from fasteval.kernels.threads import parallel
from fasteval.metrics.columns import Columns, require_finite
from fasteval.metrics.errorsums import ErrorSums

# The origin, classes per unit, number of classes, and the lowest and highest truth allowed.
Grid = tuple[float, float, float, float, float]
_NO_GRID: Grid = (0.0, 0.0, 0.0, 0.0, 0.0)
# The least truth and the least prediction that count as liked.
Cuts = tuple[float, float]
NO_CUTS: Cuts = (math.nan, math.nan)


@dataclass(frozen=True)
class Counts:
    """Total weights by true and predicted class, which are whole numbers without sample weights."""

    matrix: NDArray[np.float64]
    seen: NDArray[np.bool_]  # Whether a row fell in the cell, even one without weight.
    predictions: NDArray[np.float64]  # The weighted sum of the raw predictions in the cell.

    @classmethod
    def empty(cls, classes: int) -> Counts:
        shape = classes, classes
        return cls(np.zeros(shape), np.zeros(shape, np.bool_), np.zeros(shape))

    def __add__(self, other: Counts) -> Counts:
        return Counts(self.matrix + other.matrix, self.seen | other.seen, self.predictions + other.predictions)

    def occurring(self) -> NDArray[np.intp]:
        """Give the classes that occur in truth or prediction."""
        reached: NDArray[np.bool_] = np.logical_or.reduce(self.seen | self.seen.T)
        return reached.nonzero()[0]


@dataclass(slots=True)
class Pass:
    """What one read of some rows found. Parts that were not asked for are None."""

    strips: list[NDArray[np.float64]]
    liked: NDArray[np.float64] | None
    counts: Counts | None
    outside: bool

    def errors(self, columns: Columns) -> ErrorSums:
        """Give the error sums, once it is sure that the columns they came from are finite."""
        errors = ErrorSums.pool(self.strips[0] if len(self.strips) == 1 else np.concatenate(self.strips))
        if not math.isfinite(sum(errors.sums)):
            require_finite(columns)
        return errors


def read(columns: Columns, *, errors: bool = True, grid: Grid | None = None, like: Cuts = NO_CUTS) -> Pass:
    """Tally truth, prediction and perhaps weights, which have at least one row."""
    # Every block has its own matrix, so blocks grow to keep a large one a small share of the work.
    size = max(BLOCK_ROWS, 32 * int(grid[2]) ** 2) if grid else BLOCK_ROWS
    parts = parallel(partial(_read_block, errors, grid, like), blocks(*columns.values(), size=size))
    if len(parts) == 1:
        return parts[0]
    liked = [part.liked for part in parts if part.liked is not None]
    counts = [part.counts for part in parts if part.counts]
    return Pass(
        [strips for part in parts for strips in part.strips],
        reduce(add, liked) if liked else None,
        reduce(add, counts) if counts else None,
        any(part.outside for part in parts),
    )


def _read_block(errors: bool, grid: Grid | None, like: Cuts, block: list[Piece]) -> Pass:
    found = Pass([], None, None, False)
    sums = cells = seen = None
    # A scored matrix always gets room for likes, so that both cases share one compiled kernel.
    if (errors and grid) or not math.isnan(like[0]):
        found.liked = np.zeros(4)
    if grid:
        classes = int(grid[2])
        cells = np.zeros(2 * classes * classes)
        seen = np.zeros(classes * classes, np.bool_) if len(block[0][1]) == 3 else None
    scratch = np.empty(STRIP, np.uint32)
    for _, views in block:
        truth, prediction = readable(views[0]), readable(views[1])
        weights = readable(views[2].astype(np.float64, copy=False)) if len(views) == 3 else None
        if errors:
            sums = np.empty((-(-len(truth) // STRIP), SUMS))
            found.strips.append(sums)
        found.outside |= tally_rows(
            truth, prediction, weights, sums, like, found.liked, grid or _NO_GRID, cells, seen, scratch
        )
    if cells is not None:
        matrix = cells[::2].reshape(classes, classes)
        reached = matrix.astype(np.bool_) if seen is None else seen.reshape(classes, classes)
        found.counts = Counts(matrix, reached, cells[1::2].reshape(classes, classes))
    return found
