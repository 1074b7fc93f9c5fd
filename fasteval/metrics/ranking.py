"""How well scores put liked rows above the others, and how well they do as probabilities."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.ranking import sweep_down

Floats = NDArray[np.float64]


class Side(NamedTuple):
    """The scores of one class, ascending, and their weights unless each is 1."""

    scores: NDArray[Any]
    weights: Floats | None = None


class Sweep(NamedTuple):
    """What lowering the threshold through some scores found. Sweeps of different ranges of scores merge."""

    ordered_pairs: float  # A tie counts as half.
    precisions: float  # summed over the liked rows
    best: list[tuple[float, float]]  # the best F1 of each range, and its threshold
    points: list[Floats]  # rows of a threshold, the liked and other weight at or above it, and those at it


def sweep(
    liked: Side, others: Side, totals: tuple[float, float], above: tuple[float, float] = (0.0, 0.0), steps: int = 0
) -> Sweep:
    """Sweep a range of scores. `totals` and `above` are each side's weight in all ranges, and in higher ones."""
    points = np.empty((2 * steps + 2, 5))
    pairs, precisions, f1, threshold, count = sweep_down(*liked, *others, above, totals, steps, points)
    return Sweep(pairs, precisions, [(f1, threshold)], [points[:count]])


def log_losses(is_liked: NDArray[np.bool_], probabilities: NDArray[Any]) -> Floats:
    """Give each row's loss. As in scikit-learn, a probability is kept one rounding error away from 0 and 1."""
    least = np.finfo(probabilities.dtype).eps
    return np.asarray(-np.log(np.where(is_liked, probabilities, 1 - probabilities).clip(least, 1 - least)))
