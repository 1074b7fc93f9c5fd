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
    """`user`, `item`, `rating`, `timestamp` as it was written, and the columns in `keep`.

    The input is parsed and checked once, now, so plans that start from the result never read it again.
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
    """The training and test rows, each in the input's order and with all its columns."""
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
    """The training and test rows of each of scikit-learn's shuffled folds or, with `split="rolling"`, each window."""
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
    """Each user's `n` highest predictions, or with `overall` the `n` highest of all. Highest first."""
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
    """`user`, `n`, `sum`, `mean` and `std` (null for a single rating), in no order."""
    return _stats(ratings, "user", options)


def item_stats(ratings: Source, *, items: Source | None = None, **options: Unpack[ReadOptions]) -> pl.LazyFrame:
    """As `user_stats`, by item. With `items`, also `title`."""
    table = _stats(ratings, "item", options)
    return table if items is None else Titles(items, options).beside(table)


def _stats(ratings: Source, key: str, options: ReadOptions) -> pl.LazyFrame:
    rows = read_whole(Input(ratings, Request("ratings", (key, "rating")), options))
    return stats_by(flagged_if_sorted(rows, key), key)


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
