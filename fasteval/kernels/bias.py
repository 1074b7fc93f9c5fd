"""One sweep of the bias model, over rows that are grouped by user.

A residual's sum is the ratings' sum minus the other side's biases, so an epoch reads only item codes and labels.
"""

from __future__ import annotations

import numpy as np

from fasteval.kernels.jit import In, Out, kernel


@kernel
def sweep(
    starts: In,
    items: In,
    labels: In,
    trains: In,
    counts: In,
    sums: In,
    damping: float,
    item_biases: In,
    biases: Out,
    raters: Out | None,
) -> None:
    """Set each user's bias from the items', and add it to those items' `raters` while the rows are in cache.

    `trains` tells for each label whether it does, and `sums` are of centred ratings.
    """
    for user in range(len(biases)):
        rows = range(np.uint64(starts[user]), np.uint64(starts[user + 1]))
        total = 0.0
        for row in rows:
            item_bias = item_biases[np.uint64(items[row])]
            total += item_bias if trains[labels[row]] else 0.0
        bias = biases[user] = (sums[user] - total) / (damping + counts[user]) if counts[user] else 0.0
        if raters is not None:
            for row in rows:
                raters[np.uint64(items[row])] += np.float64(trains[labels[row]]) * bias
