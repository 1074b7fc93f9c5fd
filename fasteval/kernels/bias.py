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
    weights: In,
    counts: In,
    sums: In,
    damping: float,
    item_biases: In,
    biases: Out,
    raters: Out | None,
) -> None:
    """Set each user's bias from the items', and add it to those items' `raters` while the rows are in cache.

    `sums` are of centred ratings. A label's weight is 1 if it trains and 0 if not: a test in its place would be a
    branch that the processor cannot predict.
    """
    for user in range(len(biases)):
        rows = range(np.uint64(starts[user]), np.uint64(starts[user + 1]))
        total = 0.0
        for row in rows:
            item_bias = item_biases[np.uint64(items[row])]
            if not np.isnan(item_bias):  # Only an item without training rows has none.
                total += weights[labels[row]] * item_bias
        bias = biases[user] = (sums[user] - total) / (damping + counts[user]) if counts[user] else 0.0
        if raters is not None:
            for row in rows:
                raters[np.uint64(items[row])] += weights[labels[row]] * bias
