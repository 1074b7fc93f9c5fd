"""The single steps of `evaluate`, for programs that want the rows. They work in memory."""

from __future__ import annotations

from dataclasses import replace
from typing import Unpack

import polars as pl

from fasteval import lists
from fasteval.errors import InputError, UsageError
from fasteval.io.read import Input, Source
from fasteval.io.request import ReadOptions, Request, listed
from fasteval.jobs.titles import Titles
from fasteval.shards.frames import read_frame
from fasteval.shards.load import load_in_memory
from fasteval.splits.folds import TEST
from fasteval.splits.rules import SplitRule, Time
from fasteval.stats import flagged_if_sorted, stats_by

Sides = tuple[pl.LazyFrame, pl.LazyFrame]

_RATINGS = Request("ratings", ("user", "item", "rating"), ("timestamp",), times="as written")


def scan_ratings(
    source: Source, *, keep: str | list[str] | None = None, **options: Unpack[ReadOptions]
) -> pl.LazyFrame:
    """`user`, `item`, `rating`, `timestamp` as it was written, and the columns in `keep`.

    The input is parsed and checked once, now, so plans that start from the result never read it again.
    """
    return read_frame(source, replace(_RATINGS, keep=tuple(listed(keep))), options).lazy()


def train_test_split(
    ratings: Source,
    *,
    split: str = "random",
    test_size: float = 0.1,
    seed: int = 42,
    at: Time | None = None,
    last: int = 1,
    **options: Unpack[ReadOptions],
) -> Sides:
    """The training and test rows, each in the input's order and with all its columns."""
    if split == "kfold":
        raise UsageError("k folds are several splits. Call kfold(ratings, folds=5).")
    rule = SplitRule(split, test_size, seed, at=at, last=last, date_format=options.get("date_format"))
    return _sides(ratings, rule, options)[0]


def kfold(ratings: Source, *, folds: int = 5, seed: int = 42, **options: Unpack[ReadOptions]) -> list[Sides]:
    """The training and test rows of each of scikit-learn's shuffled folds."""
    return _sides(ratings, SplitRule("kfold", seed=seed, folds=folds), options)


def top_n(
    predicted: Source,
    n: int,
    *,
    overall: bool = False,
    seed: int = 42,
    items: Source | None = None,
    **options: Unpack[ReadOptions],
) -> pl.LazyFrame:
    """Each user's `n` highest predictions, or with `overall` the `n` highest of all. Highest first."""
    n, seed = lists.require_count("n", n), lists.require_seed(seed)
    given = Input(predicted, Request("predictions", ("user", "item", "prediction"), keep_all=True), options)
    column, *others = (prediction.column for prediction in given.columns.predictions)
    if others:
        raise UsageError("These rows have several models' predictions. Choose one with prediction=NAME.")
    rows = load_in_memory({"ratings": given}).shards[0].coded("ratings", "user")
    scores = rows[column]
    if missing := scores.is_nan().sum():
        raise InputError(f"{missing:,} predictions are missing or NaN, so the rows cannot be ranked.")
    if overall:
        rows = rows.filter(lists.Cut.of(lists.highest(rows, scores, n, seed)).keeps(rows, scores, seed))
    else:
        rows = rows.filter(lists.top_of_each_user(rows, scores, n, seed))
    order = [*["user"] * (not overall), -pl.col(column), -pl.lit(lists.tie_breaks(rows, seed))]
    top = given.columns.public(rows.sort(order), True).lazy()
    return top if items is None else Titles(items, options).beside(top)


def user_stats(ratings: Source, **options: Unpack[ReadOptions]) -> pl.LazyFrame:
    """`user`, `n`, `sum`, `mean` and `std` (null for a single rating), in no order."""
    return _stats(ratings, "user", options)


def item_stats(ratings: Source, *, items: Source | None = None, **options: Unpack[ReadOptions]) -> pl.LazyFrame:
    """As `user_stats`, by item. With `items`, also `title`."""
    table = _stats(ratings, "item", options)
    return table if items is None else Titles(items, options).beside(table)


def _stats(ratings: Source, key: str, options: ReadOptions) -> pl.LazyFrame:
    return stats_by(flagged_if_sorted(read_frame(ratings, Request("ratings", (key, "rating")), options), key), key)


def _sides(ratings: Source, rule: SplitRule, options: ReadOptions) -> list[Sides]:
    required = (*rule.needs, "rating")
    optional = tuple(role for role in ("user", "item", "timestamp") if role not in required)
    request = Request(
        "ratings",
        required,
        optional,
        keep_all=True,
        times="required" if "timestamp" in required else "as written",
    )
    given = Input(ratings, request, options)
    shards = load_in_memory({"ratings": given})
    split, (shard,) = rule.decide(shards, given.counts.used), shards.shards
    rows, labels = given.columns.public(shard["ratings"], True).lazy(), split.labels(shard, "ratings")
    tested = int((labels == TEST).sum())
    split.require_both_sides(len(labels) - tested, tested)
    return [(rows.filter(labels != fold), rows.filter(labels == fold)) for fold in range(split.folds)]
