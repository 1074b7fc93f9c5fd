"""`score`, `rank` and `describe` in Polars."""

import math

import polars as pl

from benchmarks.peers import formulas
from benchmarks.peers.polars_plans import (
    ITEM,
    RATING,
    TIME,
    USER,
    collect,
    flag_sorted,
    packed_pair,
    scan,
    tally,
)


def score(truth, predictions, ids, scale):
    scale = formulas.Scale(*scale)
    truth = scan(truth, ids, scale).select(USER, ITEM, RATING)
    if len(predictions) > 1:
        truth = collect(truth)[0].lazy()
    models = [_score(truth, scan(path, ids), ids, scale) for path in predictions]
    return {"models": [{key: model[key] for key in model.keys() - {"name"}} for model in models]}


def _score(truth, predictions, ids, scale):
    heads = collect(truth.select(USER, ITEM).head(100), predictions.select(USER, ITEM).head(100))
    if heads[0].equals(heads[1]) and (model := _score_in_order(truth, predictions, scale)):
        return model
    return audited(left_joined(truth, predictions, ids), truth, predictions, scale)[0]


def left_joined(truth, predictions, ids):
    if ids != "int32":
        return truth.join(predictions, on=["userId", "movieId"], how="left")
    keyed = truth.with_columns(pair=packed_pair()).drop("userId", "movieId")
    joined = keyed.join(predictions.select("prediction", pair=packed_pair()), on="pair", how="left")
    return joined.with_columns(userId=(pl.col("pair") // 2**32).cast(pl.Int32))


def audited(joined, truth, predictions, scale, *more):
    """The model's figures with its audit, and then the results of `more`, in one run over the join."""
    counts = joined.select(pl.len(), pl.col("prediction").null_count())
    (model,), counts, *results = tally(joined, ["prediction"], scale, counts, *more)
    sizes = (plan.select(pl.len()).collect().item() for plan in (truth, predictions))
    del model["name"]
    return {**model, "join": formulas.audit(*sizes, *counts.row(0))}, *results


def _score_in_order(truth, predictions, scale):
    """Rows that line up need no join. None if some do not."""
    beside = pl.concat([truth, predictions.rename({"userId": "user", "movieId": "item"})], how="horizontal")
    aligned = beside.select((USER.eq_missing(pl.col("user")) & ITEM.eq_missing(pl.col("item"))).all())
    (model,), aligned = tally(beside, ["prediction"], scale, aligned)
    return {**model, "join": formulas.audit(*[model["n"]] * 3, 0)} if aligned.item() else None


def rank(truth, lists, k):
    truth, lists = flag_sorted(*collect(scan(truth, "int32"))).lazy(), scan(lists, "int32")
    # Sorting each list was twice as fast as `top_k_by`, which would still leave the ten to be sorted.
    top = lists.group_by(USER).agg(ITEM.sort_by("score", descending=True).head(k))
    top = top.with_columns(place=pl.int_ranges(1, ITEM.list.len() + 1, dtype=pl.Int32))
    top = collect(top.explode("movieId", "place"))[0].lazy()
    place, hits, relevant = pl.col("place"), pl.col("hits"), pl.col("len")
    found = top.with_columns(pair=packed_pair()).join(truth.select(pair=packed_pair()), on="pair", how="semi")
    found = found.sort(USER, place).with_columns(nth=pl.int_range(1, pl.len() + 1).over(USER))
    users = found.group_by(USER).agg(
        hits=pl.len(),
        gain=(1 / (place + 1).log(2)).sum(),
        precisions=(pl.col("nth") / place).sum(),
        first=place.min(),
    )
    sizes = truth.group_by(USER).len()
    ideal = pl.lit(pl.Series(formulas.ideal_gains(k))).gather(relevant.clip(0, k))
    sums = users.join(sizes, on="userId").select(
        precision=hits.sum() / k,
        recall=(hits / relevant).sum(),
        ndcg=(pl.col("gain") / ideal).sum(),
        map=(pl.col("precisions") / relevant).sum(),
        mrr=(1 / pl.col("first")).sum(),
        hit=pl.len(),
    )
    catalogue = truth.select(ITEM).unique()
    listed = catalogue.join(top.select(ITEM).unique(), on="movieId")
    sums, *counts = collect(sums, *(plan.select(pl.len()) for plan in (sizes, listed, catalogue)))
    users, listed, catalogue = (count.item() for count in counts)
    return formulas.rank_figures(k, users, sums.row(0, named=True), listed, catalogue)


def describe(path, ids, scale):
    scale = formulas.Scale(*scale)
    ratings = flag_sorted(*collect(scan(path, ids, scale))).lazy()
    rating, count = RATING.cast(pl.Float64), pl.col("len")
    # On a grouped dump, distinct items within each user are counted ten times as fast as distinct pairs.
    users, items, levels, span = collect(
        ratings.group_by(USER).agg(pl.len(), ITEM.n_unique(), mean=rating.mean(), variance=rating.var()),
        ratings.group_by(ITEM).agg(pl.len(), mean=rating.mean()),
        ratings.group_by(rating).len(),
        ratings.select(first=pl.from_epoch(TIME.min()), last=pl.from_epoch(TIME.max())),
    )
    rows = levels["len"].sum()
    mean = levels["rating"].dot(levels["len"]) / rows
    squares = ((levels["rating"] - mean) ** 2).dot(levels["len"])
    # Left out, a user's only rating is predicted by the mean of everyone else's.
    alone = ((pl.col("mean") - mean) * (rows / (rows - 1))) ** 2
    left_out = pl.when(count > 1).then(pl.col("variance") * count / (count - 1) * count).otherwise(alone)
    spread = {"min": count.min(), "median": count.median(), "mean": count.mean(), "max": count.max()}
    histogram = scale.matrix(scale.classes(levels["rating"].to_numpy()), levels["len"].to_numpy())[0]
    return {
        "rows": rows,
        "users": users.height,
        "items": items.height,
        "density": rows / users.height / items.height,
        "repeated_pairs": rows - users["movieId"].sum(),
        "time": {end: f"{time.isoformat()}Z" for end, time in span.row(0, named=True).items()},
        "mean": mean,
        "std": math.sqrt(squares / (rows - 1)),
        "histogram": [{"count": count} for count in histogram.tolist()],
        "ratings_per_user": users.select(**spread).row(0, named=True),
        "ratings_per_item": items.select(**spread).row(0, named=True),
        "mean_user_std": users["variance"].sqrt().mean(),
        "single_rating_users": (users["len"] == 1).sum(),
        "leave_one_out": {
            "global-mean": math.sqrt(squares * rows) / (rows - 1),
            "user-mean": math.sqrt(users.select(left_out.sum()).item() / rows),
        },
        "top_items": [{"n": count} for count in items["len"].top_k(10).sort(descending=True)],
    }
