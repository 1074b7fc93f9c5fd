"""The lazy tables of ratings by user and by item."""

from __future__ import annotations

from itertools import pairwise

import polars as pl

from fasteval.kernels.threads import parallel


def stats_by(ratings: pl.LazyFrame, key: str) -> pl.LazyFrame:
    """Plan `n`, `sum`, `mean` and `std` for each key. Polars computes only those that a plan goes on to use."""
    rating = pl.col("rating")
    totals = ratings.group_by(key).agg(n=pl.len().cast(pl.Int64), sum=rating.sum(), std=rating.std())
    return totals.select(key, "n", "sum", (pl.col("sum") / pl.col("n")).alias("mean"), "std")


def flagged_if_sorted(frame: pl.DataFrame, key: str) -> pl.LazyFrame:
    """Most dumps are in order of user, and Polars groups those three times as fast once it knows."""
    return frame.lazy().set_sorted(key) if _is_sorted(frame[key]) else frame.lazy()


def _is_sorted(column: pl.Series) -> bool:
    """Check a chunk at a time. Polars' own check first copies the column into one."""
    chunks = [chunk for chunk in column.get_chunks() if len(chunk)]
    return all(before[-1] <= after[0] for before, after in pairwise(chunks)) and all(
        parallel(pl.Series.is_sorted, chunks)
    )
