"""`evaluate` and `split` in Polars, with NumPy for the shuffle and for `bias`."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.peers import formulas
from benchmarks.peers.polars_plans import RATING, TIME, USER, collect, flag_sorted, scan, tally, with_draw

_GROUPS = {"user-mean": "userId", "item-mean": "movieId"}


def evaluate(path, ids, scale, models, split="random"):
    scale = formulas.Scale(*scale)
    return evaluate_plan(scan(path, ids, scale), scale, models, split)


def evaluate_plan(plan, scale, models, split="random"):
    """Training sums are all rows' sums minus the test rows', so the training rows are never copied."""
    by_pair = split in ("hash", "last") or {"random", "item-mean", "bias"} & set(models)
    plan = plan.select("userId", "rating", *["movieId"] * bool(by_pair), *[TIME] * (split in ("time", "last")))
    keys = ["userId", *["movieId"] * ("item-mean" in models)]

    if split == "random":
        (ratings, *totals), is_test = while_shuffling(plan, *(_sums(plan, key) for key in keys))
        test = ratings.filter(is_test)
    else:
        ratings = flag_sorted(*collect(plan))
        totals = collect(*(_sums(ratings.lazy(), key) for key in keys))
        test = _TEST_ROWS[split](ratings)
    test = flag_sorted(test)
    mean = (totals[0]["sum"].sum() - test["rating"].cast(pl.Float64).sum()) / (ratings.height - test.height)
    predicted = test.lazy()
    for name in models:
        if key := _GROUPS.get(name):
            held = _sums(test.lazy(), key).join(totals[keys.index(key)].lazy(), on=key, suffix="_all")
            rows = pl.col("len_all") - pl.col("len")
            prediction = pl.when(rows > 0).then((pl.col("sum_all") - pl.col("sum")) / rows).otherwise(mean)
            means = held.select(key, prediction.alias(name))
            predicted = predicted.join(means, on=key, how="left", maintain_order="left")
        elif name == "random":
            level = (pl.col("draw") / 2**53 * scale.size).floor()
            predicted = with_draw(predicted, formulas.RANDOM_MODEL)
            predicted = predicted.with_columns(random=scale.first + level * scale.width)
        elif name == "bias":
            user, item = (ratings[key].to_numpy().astype(np.intp) for key in _GROUPS.values())
            rating = ratings["rating"].cast(pl.Float64).to_numpy()
            predicted = predicted.with_columns(bias=formulas.bias_predictions(user, item, rating, is_test))
        else:
            value = mean if name == "global-mean" else float(name.removeprefix("constant:"))
            predicted = predicted.with_columns(pl.lit(value, pl.Float64).alias(name))
    (figures,) = tally(predicted, models, scale)
    return {"models": figures}


def split(path, ids, out):
    (ratings,), is_test = while_shuffling(scan(path, ids))
    Path(out).mkdir(exist_ok=True)
    sides = {
        "train": ratings.lazy().filter(pl.Series(~is_test)),
        "test": ratings.lazy().filter(pl.Series(is_test)),
    }
    files = {Path(out, f"{name}.parquet"): side for name, side in sides.items()}
    collect(*(side.sink_parquet(file, compression_level=1, lazy=True) for file, side in files.items()))


def _sums(plan, key):
    return plan.group_by(key).agg(pl.len(), sum=RATING.cast(pl.Float64).sum())


def while_shuffling(plan, *more, shuffle=formulas.random_test_rows):
    """The plans' results and the shuffle of the first one's rows, worked out side by side."""
    rows = plan.select(pl.len()).collect().item()
    with ThreadPoolExecutor(1) as pool:
        results = pool.submit(collect, plan, *more)
        time.sleep(0.005)  # NumPy's shuffle holds the GIL throughout, so the query has to be under way.
        shuffled = shuffle(rows)
    return results.result(), shuffled


def _by_hash(ratings):
    is_test = pl.col("draw") < int(np.ceil(formulas.TEST_SIZE * 2**53))
    return collect(with_draw(ratings.lazy(), formulas.SPLIT).filter(is_test).drop("draw"))[0]


def _by_time(ratings):
    place = ratings.height - formulas.held_out(ratings.height)
    times = ratings["timestamp"].to_numpy(writable=True)
    times.partition(place)
    return ratings.filter(TIME.ge(times[place]))


def _by_last(ratings):
    """Only the rows at a user's latest time need the hash that breaks ties."""
    latest = ratings.lazy().group_by(USER).agg(pl.len(), latest=TIME.max()).filter(pl.col("len") > 1)
    tied = ratings.lazy().join(latest, on="userId").filter(TIME.eq(pl.col("latest")))
    winner = pl.col("draw") == pl.col("draw").max().over(USER)
    return collect(with_draw(tied, formulas.TIES).filter(winner).select(ratings.columns))[0]


_TEST_ROWS = {"hash": _by_hash, "time": _by_time, "last": _by_last}
