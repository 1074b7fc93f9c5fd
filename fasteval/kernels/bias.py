"""One epoch of the bias model over rows that are grouped by user."""

from __future__ import annotations

import numpy as np

from fasteval.kernels.jit import In, Out, kernel


@kernel
def sweep(
    starts: In,
    items: In,
    ratings: In,
    folds: In,
    held_out: int,
    mean: float,
    damping: float,
    item_biases: In,
    user_biases: Out,
    item_sums: Out,
    item_counts: Out,
) -> None:
    """Set each user's bias (NaN without training rows), then add the user's residuals to the items.

    Both halves run while the user's rows are in cache. An empty `item_sums` or `item_counts` is skipped.
    """
    for user in range(len(user_biases)):
        rows = range(np.uint64(starts[user]), np.uint64(starts[user + 1]))
        total = count = 0.0
        for row in rows:
            trains = folds[row] != held_out
            total += trains * (ratings[row] - mean - item_biases[items[row]])
            count += trains
        if not count:
            user_biases[user] = np.nan
            continue
        user_biases[user] = total / (damping + count)
        expected = mean + user_biases[user]
        if len(item_sums):
            for row in rows:
                item_sums[items[row]] += (folds[row] != held_out) * (ratings[row] - expected)
        if len(item_counts):
            for row in rows:
                item_counts[items[row]] += folds[row] != held_out


@kernel
def gather(pairs: In, ratings: In, folds: In, items: Out, their_ratings: Out, their_folds: Out) -> None:
    """Lay out the columns that `sweep` reads, from pairs whose values are row numbers."""
    for index in range(len(pairs)):
        row = np.uint64(pairs[index, 1])
        items[index], their_ratings[index], their_folds[index] = pairs[index, 0], ratings[row], folds[row]
