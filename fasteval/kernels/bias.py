"""The sweeps of the bias model, over rows that are grouped by user.

A residual's sum is the ratings' sum minus the other side's biases, so after `pick_training` an epoch
reads nothing but item codes. That took it from 4.2 ns a row to under 2.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.chunks import aligned
from fasteval.kernels.jit import In, Out, kernel
from fasteval.kernels.partition import Partition, waves
from fasteval.kernels.threads import parallel, spans


def by_user(
    table: Partition, renumbered: NDArray[np.uint32], chunked_ratings: Any, folds: NDArray[np.uint8]
) -> dict[str, NDArray[Any]]:
    """The columns that `pick_training` reads. The table's values are its row numbers."""
    ratings = np.empty(table.rows)
    parallel(lambda piece: np.copyto(ratings[piece[0] :][: len(piece[1][0])], piece[1][0]), aligned(chunked_ratings))
    columns: dict[str, NDArray[Any]] = {
        "items": np.empty(table.rows, np.uint32),
        "ratings": np.empty_like(ratings),
        "folds": np.empty_like(folds),
    }
    starts = np.zeros(table.ranges.users + 1, np.int64)

    def gather(rows: NDArray[np.int64], base: int, span: slice) -> None:
        _gather(rows[span], renumbered, ratings, folds, *(column[base:][span] for column in columns.values()))

    for wave in waves(table):
        pairs, users = table.by_user(wave), table.ranges.users_in(wave)
        base = starts[users.start]
        starts[users.start : users.stop + 1] = base + pairs.starts
        parallel(partial(gather, pairs.rows, base), spans(len(pairs.rows), 1 << 19))
    return columns | {"starts": starts}


@kernel
def _gather(
    pairs: In, renumbered: In, ratings: In, folds: In, items: Out, their_ratings: Out, their_folds: Out
) -> None:
    for index in range(len(pairs)):
        row = np.uint64(pairs[index, 1])
        items[index] = renumbered[np.uint32(pairs[index, 0])]
        their_ratings[index], their_folds[index] = ratings[row], folds[row]


@kernel
def pick_training(
    starts: In,
    items: In,
    ratings: In,
    folds: In,
    held_out: int,
    mean: float,
    picked: Out,
    counts: Out,
    sums: Out,
    by_item: Out,
) -> None:
    """Move each user's training items to the front of the user's rows in `picked`.

    Users get `counts` and `sums` of centred ratings, and `by_item` gets both as its two columns.
    """
    for user in range(len(counts)):
        at, total = np.uint64(starts[user]), 0.0
        for row in range(at, np.uint64(starts[user + 1])):
            trains = folds[row] != held_out
            centred = trains * (ratings[row] - mean)
            total += centred
            by_item[items[row], 0] += trains
            by_item[items[row], 1] += centred
            picked[at] = items[row]
            at += np.uint64(trains)
        counts[user], sums[user] = np.int64(at) - starts[user], total


@kernel
def sweep(
    starts: In, items: In, counts: In, sums: In, damping: float, passes_on: bool, biases: Out, by_item: Out
) -> None:
    """Set each user's bias from the items' (column 0 of `by_item`), and add it to their sums (column 1).

    Both happen while the user's rows are in cache, and an item's two numbers share a cache line.
    """
    for user in range(len(biases)):
        rows = range(np.uint64(starts[user]), np.uint64(starts[user] + counts[user]))
        total = 0.0
        for row in rows:
            total += by_item[items[row], 0]
        bias = biases[user] = (sums[user] - total) / (damping + counts[user]) if counts[user] else np.nan
        if passes_on:
            for row in rows:
                by_item[items[row], 1] += bias
