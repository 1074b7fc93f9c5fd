"""The sides of the cases that score against a `Truth`, which is made once and outside the timing."""

import polars as pl

import fasteval as fe
from benchmarks.case import OURS
from benchmarks.data import PAIR
from benchmarks.sides import Call

_REPEATS = 5


def _ours(ratings, predictions):
    truth = fe.Truth(ratings)
    fe.score(truth, predictions)  # The first call builds what the later ones share.
    return Call(lambda: fe.score(truth, predictions), lambda report: report.to_dict()["models"][0], _REPEATS)


def _ratings(dump):
    return dump.frame().select(*PAIR, "rating").rechunk()


def with_array(dump):
    from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

    ratings = _ratings(dump)
    actual = ratings["rating"].to_numpy()
    predicted = pl.read_parquet(dump.predictions(shuffled=False))["prediction"].to_numpy()
    metrics = {"rmse": root_mean_squared_error, "mae": mean_absolute_error, "r2": r2_score}

    def theirs():
        return {name: metric(actual, predicted) for name, metric in metrics.items()}

    return {OURS: _ours(ratings, predicted), "scikit-learn": Call(theirs, repeats=_REPEATS)}


def with_shuffled_frame(dump):
    """The peer only joins. Its errors are worked out afterwards, to check ours."""
    ratings, predictions = _ratings(dump), pl.read_parquet(dump.predictions()).rechunk()
    error = pl.col("prediction") - pl.col("rating")

    def errors(joined):
        return joined.select(n=pl.len(), rmse=(error**2).mean().sqrt(), mae=error.abs().mean()).row(0, named=True)

    join = Call(lambda: ratings.join(predictions, on=PAIR, how="left"), errors, _REPEATS)
    return {OURS: _ours(ratings, predictions), "a Polars join": join}
