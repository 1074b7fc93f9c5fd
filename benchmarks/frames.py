"""The sides of the cases that call the library on files and frames, in this process."""

import numpy as np
import polars as pl

import fasteval as fe
from benchmarks.case import OURS
from benchmarks.commands import four_models
from benchmarks.layouts import LAYOUTS, SCHEMA
from benchmarks.peers import formulas
from benchmarks.peers.polars_evaluate import evaluate_plan
from benchmarks.peers.polars_plans import collect, flag_sorted, tally
from benchmarks.sides import Call

ROLES = ["user", "item", "rating"]
RATING = pl.col("rating")


def _digest(frames):
    """Row counts, column sums and sums of products: the same only for the same rows, in any order."""
    digests = []
    for frame in frames:
        first = pl.first().cast(pl.Float64)
        dates_as_digits = pl.col(pl.String).str.replace_all("-", "", literal=True)
        columns = frame.lazy().with_columns(dates_as_digits).cast(pl.Float64)
        sums = columns.select(pl.len(), pl.all().sum(), (pl.all() * first).sum().name.suffix(" product"))
        digests.append(sums.collect().row(0))
    return digests


def _beside_polars(ours, theirs):
    """Both functions return a list of frames."""
    return {OURS: Call(ours, _digest), "Polars": Call(theirs, _digest)}


def _ratings(dump):
    """As `fe.scan_ratings` gives them, so that both sides start from the same frame."""
    return fe.scan_ratings(dump.parquet()).select(ROLES).collect().rechunk()


def _predicted(dump):
    predictions = pl.read_parquet(dump.predictions(shuffled=False), columns=["prediction"])
    return _ratings(dump).hstack(predictions).rechunk()


def read(dump, layout):
    path = dump.layout(layout)
    return _beside_polars(
        lambda: [fe.scan_ratings(path).collect()],
        lambda: collect(LAYOUTS[layout].scan(path).select(*SCHEMA)),
    )


def train_test_split(dump):
    ratings = _ratings(dump)

    def by_hand():
        is_test = pl.Series(formulas.random_test_rows(ratings.height))
        return ratings.filter(~is_test), ratings.filter(is_test)

    def ours():
        return [side.lazy().collect() for side in fe.train_test_split(ratings, test_size=0.1, seed=42)]

    return _beside_polars(ours, by_hand)


def kfold(dump):
    """Only the test sides are collected: the five training sides would be four copies of the input."""
    ratings = _ratings(dump)

    def by_hand():
        fold = np.empty(ratings.height, np.int8)
        for index, rows in enumerate(np.array_split(formulas.permutation(ratings.height), 5)):
            fold[rows] = index
        return [ratings.filter(fold == index) for index in range(5)]

    return _beside_polars(lambda: [test.collect() for _, test in fe.kfold(ratings, folds=5)], by_hand)


def user_mean(dump):
    ratings = _ratings(dump)
    is_test = pl.Series(formulas.random_test_rows(ratings.height))
    train, test = ratings.filter(~is_test), ratings.filter(is_test)

    def by_hand():
        means = flag_sorted(train, "user").lazy().group_by("user").agg(prediction=RATING.mean())
        joined = test.lazy().join(means, on="user", how="left", maintain_order="left")
        return collect(joined.with_columns(pl.col("prediction").fill_null(train["rating"].mean())))

    def ours():
        return [fe.UserMean().fit(train).predict(test).select(*ROLES, "prediction").collect()]

    return _beside_polars(ours, by_hand)


def top_n(dump):
    predicted = _predicted(dump)

    def by_hand():
        """No two predictions are equal, so the third highest is a threshold."""
        rows, prediction = flag_sorted(predicted, "user").lazy(), pl.col("prediction")
        thirds = rows.group_by("user").agg(third=prediction.top_k(3).min())
        top = rows.join(thirds, on="user").filter(prediction >= pl.col("third")).drop("third")
        return collect(top.sort("user", "prediction", descending=[False, True]))

    return _beside_polars(lambda: [fe.top_n(predicted, 3).select(predicted.columns).collect()], by_hand)


def stats(dump, key):
    ratings = _ratings(dump)

    def by_hand():
        groups = flag_sorted(ratings, key).lazy().group_by(key)
        return collect(groups.agg(n=pl.len(), mean=RATING.mean(), std=RATING.std()))

    ours = getattr(fe, f"{key}_stats")
    return _beside_polars(lambda: [ours(ratings).select(key, "n", "mean", "std").collect()], by_hand)


def score_frame(dump):
    predicted, scale = _predicted(dump), formulas.Scale(*dump.scale)

    def by_hand():
        rows = flag_sorted(predicted.rename({"user": "userId"})).lazy()
        return {"models": tally(rows, ["prediction"], scale)[0]}

    return {OURS: Call(lambda: fe.score(predicted).to_dict()), "Polars": Call(by_hand)}


def evaluate_pandas(dump):
    ratings, models, scale = dump.frame().to_pandas(), four_models(dump), formulas.Scale(*dump.scale)

    def by_hand():
        columns = {name: np.asarray(ratings[name]) for name in ("userId", "rating")}
        return evaluate_plan(pl.LazyFrame(columns), scale, models)

    return {OURS: Call(lambda: fe.evaluate(ratings, models=models).to_dict()), "Polars": Call(by_hand)}
