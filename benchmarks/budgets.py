"""The sides of the cases that strain `--memory`: each job runs under a budget and without one."""

import gzip
import shutil
from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks import commands
from benchmarks.case import NO_BUDGET, OURS
from benchmarks.data import PAIR
from benchmarks.sides import command

FEWER_ITEMS = "a fifth of the items"
_MODELS, _WIDE_COLUMNS, _REVIEW_BYTES, _ID_LENGTH = 100, 304, 1000, 500


def budgeted(side, folder, budget):
    return replace(side, arguments=[*side.arguments, f"--memory={budget:.0f}", "--temp-dir", folder])


def beside_no_budget(dump, job, budget, may_refuse=False):
    """`job` takes a `Dump` and gives our command."""
    free = job(dump)
    return {OURS: replace(budgeted(free, dump.folder, budget), may_refuse=may_refuse), NO_BUDGET: free}


def evaluate(dump):
    return commands.evaluate(dump, peers=())[OURS]


def score(dump):
    return commands.score(dump, peers=())[OURS]


def rank(dump):
    return commands.rank(dump, peers=())[OURS]


def split(dump):
    return _split(dump, dump.parquet())


def describe(dump):
    return command("describe", dump.parquet(), "--json")


def bias(dump):
    return _evaluate(dump.parquet(), "--model=bias")


def many_threads(dump):
    return replace(evaluate(dump), environment={"POLARS_MAX_THREADS": "64"})


def many_models(dump):
    def predictions(ratings):
        random = np.random.default_rng(0)
        return ratings.select(*PAIR, **{f"model{one}": random.uniform(1, 5, dump.rows) for one in range(_MODELS)})

    return command("score", dump.parquet(), dump.changed("-many-models.parquet", predictions), "--json")


def reviews(dump):
    review = pl.int_range(pl.len()).cast(pl.String).str.pad_end(_REVIEW_BYTES, "x")
    return _split(dump, dump.changed("-reviews.csv", lambda ratings: ratings.with_columns(review=review)))


def wide_rows(dump):
    def widened(ratings):
        more = range(_WIDE_COLUMNS - ratings.width)
        return ratings.with_columns(pl.int_range(one, pl.len() + one).alias(f"feature{one}") for one in more)

    return _split(dump, dump.changed("-wide.csv", widened))


def one_user(dump):
    path = dump.changed(
        "-one-user.parquet", lambda ratings: ratings.with_columns(userId=1, movieId=pl.int_range(pl.len()))
    )
    return _evaluate(path, "--model=user-mean")


def many_folds(dump):
    """Small inputs get fewer folds, since each costs the same time however few its rows."""
    return _evaluate(dump.parquet(), "--model=bias", "--split=kfold", f"--folds={min(255, dump.rows // 3900)}")


def long_ids(dump):
    padded = pl.col(PAIR).cast(pl.String).str.pad_start(_ID_LENGTH, "x")
    path = dump.changed("-long-ids.parquet", lambda ratings: ratings.with_columns(padded))
    return command("describe", path, "--json")


def fine_scale(dump):
    return _evaluate(dump.parquet(), "--model=user-mean", "--scale=0:100:0.1", "--split=kfold", "--folds=10")


def json_array(dump):
    return _evaluate(dump.file(".json", lambda path: dump.frame().write_json(path)), "--model=user-mean")


def gzipped_parquet(dump):
    plain = dump.parquet()

    def write(path):
        with plain.open("rb") as source, gzip.open(path, "wb", compresslevel=1) as packed:
            shutil.copyfileobj(source, packed)

    return _evaluate(dump.file(".parquet.gz", write), "--model=user-mean")


def growth(dump):
    """A tenth of the rows is timed in the same run, to compare the time a row."""
    tenth = budgeted(evaluate(dump.resized(dump.rows // 10)), dump.folder, 2e9)
    return beside_no_budget(dump, evaluate, 2e9) | {"a tenth of the rows": tenth}


def growth_with_items(dump):
    """Each run has a budget that only just holds its table of items."""

    def side(one):
        return budgeted(describe(one), dump.folder, 5e8 + 400 * one.rows)

    return {OURS: side(dump), FEWER_ITEMS: side(dump.resized(dump.rows // 5))}


def billion(dump):
    models = (f"--model={model}" for model in commands.four_models(dump))
    return {OURS: budgeted(_evaluate(dump.parquet(), *models, "--split=hash"), dump.folder, 2e9)}


def _evaluate(path, *options):
    return command("evaluate", path, "--json", *options)


def _split(dump, path):
    out = dump.folder / "output"
    return command("split", path, "--out", out, **commands.checking_sides(out))
