"""What is in a dump."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fasteval.engine.dictionary import Totals
from fasteval.engine.needs import Needs
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Array, Ids
from fasteval.engine.steps import Shard
from fasteval.io.request import Request
from fasteval.io.times import iso
from fasteval.metrics.survey import Spread
from fasteval.report.document import Bin, Distribution, Findings, LeaveOneOut, RatingCount, TimeSpan
from fasteval.report.result import Report
from fasteval.run import Run, scale_record
from fasteval.scale import NOISE, RatingScale
from fasteval.scoring.spelling import require_same_ids
from fasteval.scoring.stats import stats_by
from fasteval.settings import Describe, job
from fasteval.splits.base import TEST, Given
from fasteval.splits.dataset import Dataset
from fasteval.splits.labelling import HELD

_STD_BINS = 20  # across the ratings' range, of which a deviation reaches at most 0.71
_NEEDS = Needs.naming("item") | Needs(item_sums=True, shard_bytes=40)


@job(Describe)
def describe(settings: Describe) -> Report:
    """Count a dump's rows, users and items, and say whether users' own means are worth learning.

    For a log without ratings, the figures that need them are `None`.

    >>> fe.describe("ratings.csv").rows
    5000
    """
    with Run(settings) as run:
        request = Request("ratings", ("user", "item"), ("rating", "timestamp"), times="if possible")
        given = run.open("ratings", settings.ratings, request)
        dataset = Dataset(run.engine, Given(TEST), _NEEDS, run.loader.labelled(given, Given(TEST), _NEEDS))
        require_same_ids(dataset, run.titles.items)
        scale, rows = dataset.scale_if_rated(settings.scale), dataset.test_count
        spread = dataset.survey.spread() if dataset.has_ratings else None
        found = dataset.shards.reduce(partial(_describe_shard, spread))

        counts, sums = dataset.items.sums[:, TEST].T
        by_item = pl.DataFrame({"n": counts.astype(np.int64), "mean": sums / counts if spread else None})
        sizes, times = found.user_sizes, dataset.test.seen.times
        users, singles = int(sizes.sums.sum()), int(sizes.sums[sizes.dictionary.ids.keys == 1].sum())
        span: TimeSpan | None = None
        if times is not None and dataset.test.seen.has_times:
            span = {"first": iso(times.low), "last": iso(times.high)}
        findings: Findings = {
            "rows": rows,
            "unrated": given.counts.unrated,
            "skipped": given.counts.skipped,
            "users": users,
            "items": by_item.height,
            "density": (rows - found.repeats) / (users * by_item.height),
            "repeated_pairs": found.repeats,
            "time": span,
            "mean": spread.mean if spread else None,
            "std": spread.std if spread else None,
            "histogram": [] if scale is None else _histogram(dataset, scale),
            "ratings_per_user": _distribution(sizes),
            "ratings_per_item": _distribution(_sizes(by_item["n"].to_numpy())),
            "mean_user_std": found.stds / (users - singles) if spread and users > singles else None,
            "user_std_histogram": _std_histogram(found.std_counts, _std_width(spread)) if spread else [],
            "single_rating_users": singles,
            "single_rating_share": singles / users,
            "leave_one_out": _leave_one_out(spread, found.left_out_squares),
            "top_items": run.titles.leaders(dataset, dataset.items.dictionary.ids, by_item, by_item["n"]),
        }
        if scale is not None:
            findings["scale"] = scale_record(scale)
        return run.finish(findings)


class _Described(NamedTuple):
    user_sizes: Totals
    repeats: int
    stds: float
    std_counts: Array
    left_out_squares: float


def _std_width(spread: Spread) -> float:
    return (spread.high - spread.low) / _STD_BINS or 1.0


def _describe_shard(spread: Spread | None, shard: Shard) -> _Described:
    rows = Indexed(shard[HELD])
    if spread is None:
        sizes = np.diff(rows.by_user().starts).astype(np.int64)
        return _Described(_sizes(sizes[sizes > 0]), rows.pairs().repeats, 0.0, np.zeros(_STD_BINS, np.int64), 0.0)
    by_user = rows.by_user().sort_rows({"user": rows.user_codes, "rating": rows.rows["rating"]})
    users = stats_by(pl.LazyFrame(dict(by_user)).set_sorted("user"), "user").collect()

    # Leaving a rating out of a mean of n moves its error by n / (n - 1). A lone rating falls back to everyone's.
    n, stds = pl.col("n").cast(pl.Float64), users["std"].drop_nulls().to_numpy()
    lone = ((pl.col("mean") - spread.mean) * (spread.n / max(spread.n - 1, 1))) ** 2
    squares = users.select(pl.when(n > 1).then((pl.col("std") * n) ** 2 / (n - 1)).otherwise(lone).sum()).item()
    std_counts = np.bincount((stds / _std_width(spread) + NOISE).astype(np.int64), minlength=_STD_BINS)
    return _Described(_sizes(users["n"].to_numpy()), rows.pairs().repeats, float(stds.sum()), std_counts, squares)


def _sizes(counts: Array) -> Totals:
    """Count the users or items that have each number of ratings."""
    return Totals.counting(Ids(counts))


def _histogram(dataset: Dataset, scale: RatingScale) -> list[RatingCount]:
    survey = dataset.survey
    if survey.is_counted:
        counts = np.bincount(scale.classes(survey.values), survey.counts.sum(axis=1), scale.size)
    else:
        counts = dataset.shards.reduce(
            lambda shard: np.bincount(scale.classes(shard[HELD]["rating"]), None, scale.size)
        )
    return [{"rating": level, "count": int(count)} for level, count in zip(scale.levels.tolist(), counts, strict=True)]


def _std_histogram(counts: Array, width: float) -> list[Bin]:
    return [
        {"low": round(index * width, 12), "high": round((index + 1) * width, 12), "count": count}
        for index, count in enumerate(np.trim_zeros(counts, "b").tolist())
    ]


def _distribution(sizes: Totals) -> Distribution:
    """Describe the ratings for each user or item, from how many have each number. The bins double in width."""
    order = np.argsort(sizes.dictionary.ids.keys)
    n, count = sizes.dictionary.ids.keys[order], sizes.sums[order].astype(np.int64)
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


def _leave_one_out(spread: Spread | None, user_squares: float) -> LeaveOneOut:
    if spread is None or spread.n < 2:
        return {"global-mean": None, "user-mean": None, "better": None}
    everyone = math.sqrt(spread.squares / spread.n) * spread.n / (spread.n - 1)
    own = math.sqrt(user_squares / spread.n)
    better = None if math.isclose(own, everyone, abs_tol=1e-12) else "user-mean" if own < everyone else "global-mean"
    return {"global-mean": everyone, "user-mean": own, "better": better}
