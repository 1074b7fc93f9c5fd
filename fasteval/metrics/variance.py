"""Merges the means and variances of parts, without the cancellation that raw sums of squares suffer."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def pool_centred(
    weights: Floats,
    centres: Floats,
    deviations: Floats | float,
    squares: Floats,
    product: Callable[[Floats, Floats], Floats] = np.multiply,
) -> tuple[Floats, Floats, Floats]:
    """Pool parts, and give their mean and the sums of the deviations from it and of their squares.

    A row of `centres` is a variable and a column is a part, which brings the same two sums about its own centre.
    `weights` has such rows too, or one for all. For covariances, pass cross-products and an outer `product`.
    """
    with np.errstate(all="ignore"):
        # The mean is reached from one of the centres, so constant values give exactly no variance.
        mean = centres[np.arange(len(centres)), np.abs(weights).argmax(axis=1)]
        total = weights.sum(axis=1)
        offset = (deviations + weights * (centres - mean[:, None])).sum(axis=1)
        mean += np.where(total, offset / total, 0.0)
        shifts = centres - mean[:, None]
        moved = deviations + weights * shifts
        return mean, moved.sum(axis=1), (squares + product(shifts, deviations + moved)).sum(axis=-1)
