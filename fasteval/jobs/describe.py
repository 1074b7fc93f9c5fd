"""What is in a dump."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np
import polars as pl

from fasteval.io.read import Source
from fasteval.io.request import ReadOptions, Request
from fasteval.io.times import iso
from fasteval.jobs.run import PathLike, Run, scale_record
from fasteval.kernels.chunks import aligned
from fasteval.kernels.match import match
from fasteval.kernels.partition import Partition
from fasteval.matching import require_same_ids
from fasteval.metrics.survey import Spread, Survey
from fasteval.report.result import Report
from fasteval.scale import NOISE, RatingScale, ScaleLike
from fasteval.shards.shard import Shard, Shards
from fasteval.shards.summary import Totals
from fasteval.splits.folds import Split
from fasteval.splits.rules import time_range
from fasteval.stats import flagged_if_sorted, stats_by

_STD_BINS = 20  # across the ratings' range, of which a deviation reaches at most 0.71
_TOP_ITEMS = 10


def describe(
    ratings: Source,
    *,
    scale: ScaleLike | None = None,
    items: Source | None = None,
    report: PathLike | None = None,
    force: bool = False,
    memory: str | int | None = None,
    temp_dir: PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Report:
    """Count a dump's rows, users and items, and say whether users' own means are worth learning."""
    with Run(describe, locals()) as run:
        titles = run.titles()
        request = Request("ratings", ("user", "item", "rating"), ("timestamp",), times="if possible")
        given = run.open("ratings", ratings, request)
        shards = run.load(36)
        require_same_ids(shards, run.inputs, titles.table["item"])
        survey = Split.given(None, "ratings").survey(shards)
        levels, spread = survey.scale(scale), survey.spread()
        std_width = (spread.high - spread.low) / _STD_BINS or 1.0
        found = shards.reduce(partial(_describe_shard, spread, std_width))

        by_item, by_size = found.items.frame, found.user_sizes.frame
        users, span = int(by_size["count"].sum()), time_range(shards, "ratings")
        singles = int(by_size.filter(n=1)["count"].sum())
        most_rated = by_item.lazy().sort(-pl.col("n"), "item").head(_TOP_ITEMS)
        stds = np.trim_zeros(found.std_counts, "b").tolist()
        document = run.document(
            rows=spread.n,
            unrated=given.counts.unrated,
            skipped=given.counts.skipped,
            scale=scale_record(levels),
            users=users,
            items=by_item.height,
            density=found.pairs / (users * by_item.height),
            repeated_pairs=spread.n - found.pairs,
            time=span and {"first": iso(span[0]), "last": iso(span[1])},
            mean=spread.mean,
            std=spread.std,
            histogram=_histogram(shards, survey, levels),
            ratings_per_user=_distribution(by_size),
            ratings_per_item=_distribution(_sizes(by_item)),
            mean_user_std=found.stds / (users - singles) if users > singles else None,
            user_std_histogram=[
                {
                    "low": round(index * std_width, 12),
                    "high": round((index + 1) * std_width, 12),
                    "count": count,
                }
                for index, count in enumerate(stds)
            ],
            single_rating_users=singles,
            single_rating_share=singles / users,
            leave_one_out=_leave_one_out(spread, found.left_out_squares),
            top_items=titles.beside(most_rated.select("item", "n", mean=pl.col("sum") / pl.col("n")))
            .collect()
            .to_dicts(),
        )
        return run.finish(document)


class _Described(NamedTuple):
    items: Totals
    user_sizes: Totals
    pairs: int
    stds: float
    std_counts: Any
    left_out_squares: float


def _describe_shard(spread: Spread, std_width: float, shard: Shard) -> _Described:
    rows = shard.coded("ratings", "user", "item")
    users = stats_by(flagged_if_sorted(rows, "user_code"), "user_code").collect()
    items = stats_by(rows.lazy(), "item_code").select("item_code", "n", "sum").collect()
    items = items.select(shard.codes("item").ids.gather(items["item_code"]).alias("item"), "n", "sum")
    pairs = match(
        None, Partition(rows["user_code"], rows["item_code"], None, shard.ranges()), values_matter=False
    ).distinct

    # Leaving a rating out of a mean of n moves its error by n / (n - 1). A lone rating falls back to everyone's.
    n, stds = pl.col("n").cast(pl.Float64), users["std"].drop_nulls().to_numpy()
    lone = ((pl.col("mean") - spread.mean) * (spread.n / max(spread.n - 1, 1))) ** 2
    squares = users.select(pl.when(n > 1).then((pl.col("std") * n) ** 2 / (n - 1)).otherwise(lone).sum()).item()
    std_counts = np.bincount((stds / std_width + NOISE).astype(np.int64), minlength=_STD_BINS)
    return _Described(Totals(items, "item"), Totals(_sizes(users), "n"), pairs, float(stds.sum()), std_counts, squares)


def _sizes(table: pl.DataFrame) -> pl.DataFrame:
    return table.group_by("n").agg(count=pl.len().cast(pl.Int64))


def _histogram(shards: Shards, survey: Survey, scale: RatingScale) -> list[dict[str, float]]:
    def binned(values: Any, counts: Any = None) -> Any:
        return np.bincount(scale.classes(values), counts, scale.size)

    def of_shard(shard: Shard) -> Any:
        return sum(binned(values) for _, (values,) in aligned(shard["ratings"]["rating"]))

    counts = binned(survey.values, survey.counts.sum(axis=1)) if survey.is_counted else shards.reduce(of_shard)
    return [{"rating": level, "count": int(count)} for level, count in zip(scale.levels.tolist(), counts, strict=True)]


def _distribution(sizes: pl.DataFrame) -> dict[str, Any]:
    """Of ratings per user or item, from how many have each number of ratings. The bins double in width."""
    n, count = sizes.sort("n").select("n", "count").to_numpy().T
    below, total = count.cumsum(), int(count.sum())
    middle = n[np.searchsorted(below, [(total - 1) // 2, total // 2], side="right")]
    bins = np.bincount(np.frexp(n)[1] - 1, count)
    return {
        "min": int(n[0]),
        "median": float(middle.mean()),
        "mean": int((n * count).sum()) / total,
        "max": int(n[-1]),
        "histogram": [
            {"low": 2**power, "high": 2 ** (power + 1) - 1, "count": int(bins[power])}
            for power in range(int(n[0]).bit_length() - 1, len(bins))
        ],
    }


def _leave_one_out(spread: Spread, user_squares: float) -> dict[str, Any]:
    if spread.n < 2:
        return {"global-mean": None, "user-mean": None, "better": None}
    everyone = math.sqrt(spread.squares / spread.n) * spread.n / (spread.n - 1)
    own = math.sqrt(user_squares / spread.n)
    better = None if math.isclose(own, everyone, abs_tol=1e-12) else "user-mean" if own < everyone else "global-mean"
    return {"global-mean": everyone, "user-mean": own, "better": better}
