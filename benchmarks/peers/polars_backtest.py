"""A backtest of the three means in Polars, which parses once and never copies the training rows."""

import polars as pl

from benchmarks.peers import formulas
from benchmarks.peers.polars_plans import RATING, TIME, collect, flag_sorted, scan, tally

_GROUPS = {"user-mean": "userId", "item-mean": "movieId"}
_MODELS = ["global-mean", *_GROUPS]
_SUMS = {"n": pl.len().cast(pl.Int64), "sum": RATING.cast(pl.Float64).sum()}


def backtest(path, ids, scale, seconds, windows, until):
    """A window's training sums are the sums of all rows, minus those of that window and the later ones."""
    scale = formulas.Scale(*scale)
    plan = scan(path, ids, scale)
    if until is None:
        ratings = flag_sorted(*collect(plan))
        plan, until = ratings.lazy(), ratings["timestamp"].max() + 1
    else:
        plan = plan.filter(TIME.lt(until))
    start = until - windows * seconds
    tested = plan.filter(TIME.ge(start)).with_columns(fold=((TIME - start) // seconds).cast(pl.Int8)).drop("timestamp")
    test, *totals = collect(tested, *(plan.group_by(key).agg(**_SUMS) for key in _GROUPS.values()))
    test = flag_sorted(test).lazy()

    by_fold = test.group_by("fold").agg(**_SUMS).sort("fold")
    count, total = (totals[0][name].sum() - pl.col(name).cum_sum(reverse=True) for name in _SUMS)
    predicted = test.join(by_fold.select("fold", (total / count).alias("global-mean")), on="fold", how="left")
    for (name, key), whole in zip(_GROUPS.items(), totals, strict=True):
        means = _means(test, whole.lazy(), key, name)
        predicted = predicted.with_columns(cell=_cell(key)).join(means, on="cell", how="left")
        predicted = predicted.with_columns(pl.col(name).fill_null(pl.col("global-mean")))
    predicted = collect(predicted.select("userId", "rating", "fold", *_MODELS))[0].lazy()

    rmses = (((pl.col(name) - RATING) ** 2).mean().sqrt().alias(name) for name in _MODELS)
    models, folds = tally(predicted, _MODELS, scale, predicted.group_by("fold").agg(pl.len(), *rmses))
    found = {fold["fold"]: fold for fold in folds.to_dicts()}
    for model in models:
        model["folds"] = [
            {"n": found[fold]["len"], "rmse": found[fold][model["name"]]} if fold in found else {"n": 0}
            for fold in range(windows)
        ]
    return {"models": models}


def _cell(key):
    """One integer for an id and a window, which groups and joins faster than the two columns."""
    return pl.col(key).cast(pl.Int64) * 256 + pl.col("fold")


def _means(test, whole, key, name):
    """One running sum over the sorted cells, less its value where each id begins, is faster than a window function."""
    cells = test.group_by(cell=_cell(key)).agg(**_SUMS).sort("cell", descending=True)
    cells = cells.with_columns((pl.col("cell") // 256).cast(whole.collect_schema()[key]).alias(key))
    begins = pl.col(key).ne_missing(pl.col(key).shift())
    running = {column: pl.col(column).cum_sum() for column in _SUMS}
    later = {
        column: sums - pl.when(begins).then(sums - pl.col(column)).forward_fill() for column, sums in running.items()
    }
    cells = cells.with_columns(**later).join(whole, on=key, suffix="_all")
    count, total = (pl.col(f"{column}_all") - pl.col(column) for column in _SUMS)
    return cells.filter(count > 0).select("cell", (total / count).alias(name))
