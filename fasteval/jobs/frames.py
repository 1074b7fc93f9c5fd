"""The single steps of `evaluate`, for programs that want the rows. They work in memory."""

from __future__ import annotations

from dataclasses import replace
from datetime import timedelta
from typing import Unpack

import numpy as np
import polars as pl

from fasteval.engine.budget import Budget
from fasteval.engine.coding import Coder
from fasteval.engine.local import LocalEngine
from fasteval.engine.needs import Needs
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import take
from fasteval.errors import InputError, UsageError
from fasteval.io.read import Input, Source
from fasteval.io.request import ReadOptions, Request, listed
from fasteval.io.whole import read_checked, read_whole
from fasteval.scoring.stats import flagged_if_sorted, stats_by
from fasteval.scoring.titles import Titles
from fasteval.scoring.top import TopNFilter, tie_breaks
from fasteval.settings import Splitting, Time, require_choice, require_count, require_seed
from fasteval.splits.dataset import Dataset, Loader
from fasteval.splits.kinds import split_of

Sides = tuple[pl.LazyFrame, pl.LazyFrame]

_RATINGS = Request("ratings", ("user", "item", "rating"), ("timestamp",), times="as written")


def scan_ratings(
    source: Source, *, keep: str | list[str] | None = None, **options: Unpack[ReadOptions]
) -> pl.LazyFrame:
    """Read ratings as `user`, `item`, `rating` and, where there is one, `timestamp` as it was written.

    The input is parsed and checked once, now, so plans that start from the result never read it again.

    Args:
        source: A file, folder, glob or frame of ratings.
        keep: Further columns to keep, by name.
        options: How to read the input, as for `evaluate`: `user="member"`, `separator=";"` and so on.

    >>> fe.scan_ratings("ratings.csv").collect().columns
    ['user', 'item', 'rating', 'timestamp']
    """
    return read_whole(Input(source, replace(_RATINGS, keep=tuple(listed(keep))), options)).lazy()


def train_test_split(
    ratings: Source,
    *,
    split: str = "random",
    test_size: float = 0.1,
    seed: int = 42,
    at: Time | None = None,
    until: Time | None = None,
    last: int = 1,
    **options: Unpack[ReadOptions],
) -> Sides:
    """Give the training and the test rows, each in the input's order and with all its columns.

    Args:
        ratings: A file, folder, glob or frame of ratings.
        split: "random", "hash", "user", "time" or "last".
        test_size: The share of rows to test on.
        seed: Seeds the choice of rows, and tie-breaks.
        at: For "time": test on ratings from this time on.
        until: For "time": leave out ratings from this time on.
        last: For "last": how many of each user's latest ratings to test on.
        options: How to read the input, as for `evaluate`: `user="member"`, `separator=";"` and so on.

    >>> train, test = fe.train_test_split("ratings.csv", test_size=0.2)
    >>> train.collect().height, test.collect().height
    (4000, 1000)
    """
    if split == "kfold":
        raise UsageError("k folds are several splits. Call kfold(ratings, folds=5).")
    if split == "rolling":
        raise UsageError('Rolling windows are several splits. Call kfold(ratings, split="rolling", every="7d").')
    settings = Splitting(split=split, test_size=test_size, seed=seed, at=at, until=until, last=last)
    return _sides(ratings, settings, options)[0]


def kfold(
    ratings: Source,
    *,
    folds: int = 5,
    seed: int = 42,
    split: str = "kfold",
    every: str | timedelta | None = None,
    until: Time | None = None,
    **options: Unpack[ReadOptions],
) -> list[Sides]:
    """Give the training and the test rows of each fold.

    Args:
        ratings: A file, folder, glob or frame of ratings.
        folds: The number of folds or windows.
        seed: Seeds the shuffle.
        split: "kfold" for scikit-learn's shuffled folds, or "rolling" for windows of time that each train on the past.
        every: For "rolling": the length of a window, such as "12h", "7d", "2w" or "1mo".
        until: For "rolling": leave out ratings from this time on.
        options: How to read the input, as for `evaluate`: `user="member"`, `separator=";"` and so on.

    >>> [test.collect().height for train, test in fe.kfold("ratings.csv", folds=2)]
    [2500, 2500]
    """
    require_choice("split", split, ("kfold", "rolling"))
    return _sides(ratings, Splitting(split=split, seed=seed, folds=folds, every=every, until=until), options)


def top_n(
    predicted: Source,
    n: int,
    *,
    overall: bool = False,
    seed: int = 42,
    items: Source | None = None,
    **options: Unpack[ReadOptions],
) -> pl.LazyFrame:
    """Keep each user's highest predictions, highest first.

    Args:
        predicted: A file or frame with a user, an item and a prediction in each row.
        n: How many rows to keep for each user.
        overall: Keep the `n` highest of all rows instead.
        seed: Seeds the choice between equal predictions.
        items: A table of items and their titles, which adds `title`.
        options: How to read the input, as for `evaluate`: `user="member"`, `separator=";"` and so on.

    >>> predicted = pl.DataFrame({"user": [1, 1, 2], "item": [10, 20, 10], "prediction": [3.0, 4.5, 2.0]})
    >>> fe.top_n(predicted, 1).collect().rows()
    [(1, 20, 4.5), (2, 10, 2.0)]
    """
    n, seed = require_count("n", n), require_seed(seed)
    given = Input(predicted, Request("predictions", ("user", "item", "prediction"), keep_all=True), options)
    prediction, *others = given.columns.predictions
    if others:
        raise UsageError("These rows have several models' predictions. Choose one with prediction=NAME.")
    frame = read_checked(given)
    rows = Coder.of(given).rows(frame)
    scores = rows[prediction.column]
    if missing := np.count_nonzero(np.isnan(scores)):
        raise InputError(f"{missing:,} predictions are missing or NaN, so the rows cannot be ranked.")
    top = TopNFilter(None, n, seed) if overall else TopNFilter(n, None, seed)
    top = top.knowing({"": top.highest(rows, scores)}) if overall else top
    kept = np.flatnonzero(top.kept(Indexed(rows), "", scores))
    order = [-pl.col(prediction.column), -pl.lit(pl.Series(tie_breaks(take(rows, kept), seed)))]
    ordered = frame[kept].sort(order if overall else [pl.col("user"), *order])
    named = given.columns.public(ordered, keep_all=True).lazy()
    return named if items is None else Titles(items, options).beside(named)


def user_stats(ratings: Source, **options: Unpack[ReadOptions]) -> pl.LazyFrame:
    """Give each `user` with `n`, `sum`, `mean` and `std` (null for a single rating), in no order.

    Args:
        ratings: A file, folder, glob or frame of ratings.
        options: How to read the input, as for `evaluate`: `user="member"`, `separator=";"` and so on.

    >>> fe.user_stats(pl.DataFrame({"user": 1, "rating": [3, 4, 5]})).collect().rows()
    [(1, 3, 12.0, 4.0, 1.0)]
    """
    return _stats(ratings, "user", options)


def item_stats(ratings: Source, *, items: Source | None = None, **options: Unpack[ReadOptions]) -> pl.LazyFrame:
    """Give each `item` with `n`, `sum`, `mean` and `std` (null for a single rating), in no order.

    Args:
        ratings: A file, folder, glob or frame of ratings.
        items: A table of items and their titles, which adds `title`.
        options: How to read the input, as for `evaluate`: `user="member"`, `separator=";"` and so on.

    >>> fe.item_stats(pl.DataFrame({"item": 10, "rating": [3, 4, 5]})).collect().rows()
    [(10, 3, 12.0, 4.0, 1.0)]
    """
    table = _stats(ratings, "item", options)
    return table if items is None else Titles(items, options).beside(table)


def _stats(ratings: Source, key: str, options: ReadOptions) -> pl.LazyFrame:
    rows = read_checked(Input(ratings, Request("ratings", (key, "rating")), options))
    # Ids are widened only after the grouping, when there are few of them.
    return stats_by(flagged_if_sorted(rows, key), key).cast({pl.Int32: pl.Int64})


def _sides(ratings: Source, settings: Splitting, options: ReadOptions) -> list[Sides]:
    split, roles = split_of(settings, options.get("date_format")), ("user", "item", "timestamp")
    required = tuple(role for role in roles if role in split.needs.roles)
    optional = tuple(role for role in roles if role not in required)
    request = Request("ratings", required, (*optional, "rating"), keep_all=True)
    given = Input(ratings, request if "timestamp" in required else replace(request, times="as written"), options)
    if "rating" not in given.columns.roles:  # Only its ids show that a table without ratings is a log.
        required = tuple(role for role in roles if role != "timestamp" or role in required)
        optional = tuple(role for role in optional if role not in required)
        given.ask(replace(given.request, required=required, optional=(*optional, "rating")))
    checked, needs = read_checked(given), split.needs | Needs(row_numbers=True)
    rows = given.columns.public(checked, keep_all=True).lazy()
    given.without(*optional)
    with LocalEngine(Budget.of(None), checked.height) as engine:
        loaded = Loader(engine).labelled(given, split, needs, checked)
        dataset = Dataset(engine, split, needs, loaded, loaded)
        dataset.require_both_sides()
        labels = dataset.labels()
    return [
        (rows.filter(pl.Series(fold.trains(labels))), rows.filter(pl.Series(labels == fold.test)))
        for fold in split.folds
    ]
