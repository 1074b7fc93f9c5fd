"""`score` with `--on`, `--like` and `--by` in Polars."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from benchmarks.peers import formulas
from benchmarks.peers.polars_jobs import audited, left_joined
from benchmarks.peers.polars_plans import ITEM, RATING, TIME, USER, collect, scan

PREDICTION = pl.col("prediction")


def on_id(truth, predictions, ids, scale):
    scale = formulas.Scale(*scale)
    truth, predictions = scan(truth, ids, scale).select("Id", USER, RATING), scan(predictions, ids)
    return {"models": audited(truth.join(predictions, on="Id", how="left"), truth, predictions, scale)}


def by_month(truth, predictions, ids, scale):
    """Each month's rows and RMSE. Their intervals are left out."""
    scale = formulas.Scale(*scale)
    truth, predictions = scan(truth, ids, scale), scan(predictions, ids)
    joined = left_joined(truth.select(USER, ITEM, RATING, day=TIME // 86_400), predictions, ids)
    # There are few days, so only they are turned into months.
    days = joined.group_by("day").agg(n=pl.len(), squares=((PREDICTION - RATING) ** 2).sum())
    months = days.group_by(slice=pl.col("day").cast(pl.Date).dt.to_string("%Y-%m"))
    months = months.agg(pl.sum("n"), rmse=(pl.sum("squares") / pl.sum("n")).sqrt()).sort("slice")
    model, months = audited(joined, truth, predictions, scale, months)
    return {"models": [{**model, "slices": months.to_dicts()}]}


def liked(truth, predictions, ids, scale, like):
    """The AUC, overall and by user, and the average precision. No two predictions are equal."""
    scale = formulas.Scale(*scale)
    truth, predictions = scan(truth, ids, scale).select(USER, ITEM, RATING), scan(predictions, ids)
    (joined,) = collect(left_joined(truth, predictions, ids).select(USER, RATING, PREDICTION, liked=RATING.ge(like)))
    is_liked, hits = pl.col("liked"), pl.col("hits").cast(pl.Float64)
    users = joined.lazy().group_by(USER)
    users = users.agg(
        pl.len(), hits=is_liked.sum(), places=is_liked.sort_by(PREDICTION).arg_true().cast(pl.Int64).sum()
    )
    aucs = (pl.col("places") - hits * (hits - 1) / 2) / (hits * (pl.col("len") - hits))
    model, user_auc = audited(joined.lazy(), truth, predictions, scale, users.select(aucs.drop_nans().mean()))

    with ThreadPoolExecutor(2) as pool:
        sides = (joined["prediction"].filter(side).to_numpy() for side in (joined["liked"], ~joined["liked"]))
        positive, negative = pool.map(np.sort, sides)
    below, above = np.searchsorted(negative, positive), np.arange(len(positive), 0, -1)
    figures = {
        "auc": below.mean() / len(negative),
        "user_auc": user_auc.item(),
        "average_precision": (above / (above + len(negative) - below)).mean(),
    }
    return {"models": [{**model, "like": figures}]}
