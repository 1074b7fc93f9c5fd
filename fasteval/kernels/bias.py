"""One epoch of the bias model over rows that are grouped by user."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.jit import In, Out, kernel
from fasteval.kernels.partition import Partition, waves
from fasteval.kernels.threads import parallel, spans


def by_user(table: Partition, ratings: NDArray[np.float64], folds: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
    """The columns that `sweep` reads. The table's values are its row numbers."""
    columns = {
        "items": np.empty(table.rows, np.uint32),
        "ratings": np.empty_like(ratings),
        "folds": np.empty_like(folds),
    }
    starts = np.zeros(table.ranges.users + 1, np.int64)

    def gather(rows: NDArray[np.int64], base: int, span: slice) -> None:
        _gather(rows[span], ratings, folds, *(column[base:][span] for column in columns.values()))

    for wave in waves(table):
        pairs, users = table.by_user(wave), table.ranges.users_in(wave)
        base = starts[users.start]
        starts[users.start : users.stop + 1] = base + pairs.starts
        parallel(partial(gather, pairs.rows, base), spans(len(pairs.rows), 1 << 19))
    return columns | {"starts": starts}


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
def _gather(pairs: In, ratings: In, folds: In, items: Out, their_ratings: Out, their_folds: Out) -> None:
    for index in range(len(pairs)):
        row = np.uint64(pairs[index, 1])
        items[index], their_ratings[index], their_folds[index] = pairs[index, 0], ratings[row], folds[row]
