"""The sides of the whole-process cases. Each function takes a `Dump` and names its sides."""

from dataclasses import replace

import polars as pl

from benchmarks.case import CALLING_THREAD, OURS, PARSER, WARM_CACHE
from benchmarks.environments import Environment
from benchmarks.sides import command, script

K = 10
LONG_TABLE = "the long table"
_EVALUATORS = {
    "Polars": "peers.polars_evaluate.evaluate",
    "DuckDB": "peers.duckdb_jobs.evaluate",
    "pandas": "peers.pandas_jobs.evaluate",
}
_SCORERS = {
    "Polars": "peers.polars_jobs.score",
    "DuckDB": "peers.duckdb_jobs.score",
    "Spark": "peers.spark_jobs.score",
}
_RANKERS = {
    "Polars": "peers.polars_jobs.rank",
    "DuckDB": "peers.duckdb_jobs.rank",
    "pytrec_eval": "peers.rankers.with_pytrec_eval",
    "ranx": "peers.rankers.with_ranx",
}
_CROSS_VALIDATORS = {"NumPy": "peers.folds.with_numpy", "Surprise": "peers.folds.with_surprise"}
_RECTOOLS = ("rectools==0.19.0", "pyarrow<21")  # It needs NumPy 1, which the newest pyarrow refuses.
_LENSKIT = ("lenskit>=2025.8",)  # It brings PyTorch, which nothing else here needs.
_TUNED = ("Polars", "DuckDB")
_USER_RATING = ["userId", "rating"]
_PAIR_RATING = ["userId", "movieId", "rating"]
_EVERY_COLUMN = [*_PAIR_RATING, "timestamp"]
# What the four models need under each split.
_COLUMNS = {"random": _USER_RATING, "hash": _PAIR_RATING, "time": [*_USER_RATING, "timestamp"], "last": _EVERY_COLUMN}


def four_models(dump):
    return [f"constant:{dump.scale[0]:g}", f"constant:{dump.scale[1]:g}", "global-mean", "user-mean"]


def _evaluate(path, models, *options):
    return command("evaluate", path, "--json", *(f"--model={model}" for model in models), *options)


def _peers(functions, names, *arguments):
    return {name: script(functions[name], *arguments) for name in names}


def _parser(dump, *files):
    """Each file comes as its path and the columns that the job needs."""
    return {PARSER: script("floor.parse", files, dump.ids, dump.scale)}


def _calling_thread(path, **options):
    return {CALLING_THREAD: script("library.calling_share", path, options)}


def evaluate(dump, peers=_TUNED):
    path, models = dump.csv(), four_models(dump)
    others = _peers(_EVALUATORS, peers, path, dump.ids, dump.scale, models)
    return {OURS: _evaluate(path, models), **others, **_parser(dump, (path, _USER_RATING))}


def evaluate_with_share(dump, peers=_TUNED):
    return evaluate(dump, peers) | _calling_thread(dump.csv(), models=four_models(dump))


def evaluate_library(dump):
    return evaluate(dump, ["Polars"]) | {OURS: script("library.evaluate", dump.csv(), four_models(dump))}


def _beside_polars(ours, path, dump, models, split="random"):
    return {OURS: ours, **_peers(_EVALUATORS, ["Polars"], path, dump.ids, dump.scale, models, split)}


def _default_models(dump, path):
    low, high, *means = four_models(dump)
    return _beside_polars(_evaluate(path, []), path, dump, [low, high, "random", *means, "item-mean", "bias"])


def _four_models(dump, path, split):
    models = four_models(dump)
    return _beside_polars(_evaluate(path, models, f"--split={split}"), path, dump, models, split)


def evaluate_default(dump):
    return _default_models(dump, dump.csv()) | _parser(dump, (dump.csv(), _PAIR_RATING))


def evaluate_split(dump, split):
    return _four_models(dump, dump.csv(), split) | _parser(dump, (dump.csv(), _COLUMNS[split]))


def evaluate_dates(dump):
    def as_dates(frame):
        return frame.with_columns(date=pl.from_epoch("timestamp").dt.to_string("%Y-%m-%d %H:%M:%S")).drop("timestamp")

    return _four_models(dump, dump.changed("-dates.csv", as_dates), "time")


def evaluate_parts(dump):
    return _four_models(dump, dump.parts(), "random") | _parser(dump, (dump.parts(), _USER_RATING))


def evaluate_parquet(dump, split):
    path = dump.parquet()
    return _four_models(dump, path, split) | _calling_thread(path, models=four_models(dump), split=split)


def evaluate_parquet_default(dump):
    return _default_models(dump, dump.parquet()) | _calling_thread(dump.parquet())


def folds(dump, peers):
    ours = _evaluate(dump.csv(), ["bias"], "--split=kfold", "--folds=5")
    others = _peers(_CROSS_VALIDATORS, peers, dump.csv(), dump.ids, dump.scale)
    return {OURS: ours, **others, **_parser(dump, (dump.csv(), _PAIR_RATING))}


def backtest(dump, weeks, until=None):
    """Eight windows of the three means. `until` is a Unix time."""
    path, options = dump.csv(), ["--split=rolling", f"--every={weeks}w", "--folds=8"]
    ours = _evaluate(path, ["global-mean", "user-mean", "item-mean"], *options, *[f"--until={until}"] if until else [])
    peer = script("peers.polars_backtest.backtest", path, dump.ids, dump.scale, weeks * 7 * 86_400, 8, until)
    return {OURS: ours, "Polars": peer, **_parser(dump, (path, _EVERY_COLUMN))}


def checking_sides(out):
    """The options of a process whose answer is the two sides that it writes to `out`."""

    def written(_):
        # Weighting by position compares the order of the rows as well.
        weighted = (pl.selectors.numeric().cast(pl.Float64) * pl.int_range(pl.len())).sum()
        plans = (pl.scan_parquet(out / f"{side}.parquet") for side in ("train", "test"))
        return [plan.select(pl.len(), weighted).collect().row(0, named=True) for plan in plans]

    return {"answer": written, "remove_first": out}


def split(dump):
    out = dump.folder / "output"
    options = checking_sides(out)
    return {
        OURS: command("split", dump.csv(), "--out", out, "--format=parquet", **options),
        "Polars": script("peers.polars_evaluate.split", dump.csv(), dump.ids, out, **options),
        **_parser(dump, (dump.csv(), _EVERY_COLUMN)),
    }


def score(dump, peers=_TUNED, *, models=1, suffix=".parquet", shuffled=True):
    truth = dump.csv() if suffix == ".csv" else dump.parquet()
    predictions = [dump.predictions(model, suffix=suffix, shuffled=shuffled) for model in range(models)]
    ours = command("score", truth, *predictions, "--json")
    return {OURS: ours, **_peers(_SCORERS, peers, truth, predictions, dump.ids, dump.scale)}


def score_csv(dump):
    predictions = dump.predictions(suffix=".csv"), ["userId", "movieId", "prediction"]
    return score(dump, suffix=".csv") | _parser(dump, (dump.csv(), _PAIR_RATING), predictions)


def _score_with(options, peer, dump, files, *arguments):
    theirs = script(f"peers.polars_options.{peer}", *files, dump.ids, dump.scale, *arguments)
    return {OURS: command("score", *files, "--json", *options), "Polars": theirs}


def score_on_id(dump):
    """Kaggle's layout, with the predictions in the truth's order."""

    def submission(_):
        return pl.read_parquet(dump.predictions(shuffled=False), columns=["prediction"]).with_row_index("Id")

    truth = dump.changed("-numbered.parquet", lambda frame: frame.with_row_index("Id"))
    return _score_with(["--on=Id"], "on_id", dump, [truth, dump.changed("-submission.parquet", submission)])


def score_by_month(dump):
    return _score_with(["--by=month"], "by_month", dump, [dump.parquet(), dump.predictions()])


def score_liked(dump):
    like = 0.8 * dump.scale[1]
    return _score_with([f"--like={like}"], "liked", dump, [dump.parquet(), dump.predictions()], like)


def score_on_spark(dump):
    return score(dump, ["Spark"]) | {OURS: script("library.score_on_spark", dump.parquet(), dump.predictions())}


def rank(dump, peers=_TUNED):
    ours = command("rank", *dump.lists(), "-k", K, "--json")
    return {OURS: ours, **_peers(_RANKERS, peers, *dump.lists(), K)}


def score_beside_lenskit(dump):
    files = dump.parquet(), dump.predictions()
    return score(dump) | {
        "LensKit": script("peers.lenskit_jobs.score", *files, runs_in=Environment(dump.folder, _LENSKIT))
    }


def rank_beside_libraries(dump):
    theirs = script("peers.lenskit_jobs.rank", *dump.lists(), K, runs_in=Environment(dump.folder, _LENSKIT))
    return rank(dump, list(_RANKERS)) | {"LensKit": theirs}


def rank_with_popular(dump):
    files, train = dump.lists(), dump.clicks()
    return {
        OURS: command("rank", *files, "--train", train, "--model=popular", "-k", K, "--json"),
        "RecTools": script("peers.rectools_jobs.rank", *files, train, K, runs_in=Environment(dump.folder, _RECTOOLS)),
    }


def rank_nested(dump):
    return {OURS: command("rank", *dump.nested_lists(), "-k", K, "--json"), LONG_TABLE: rank(dump, [])[OURS]}


def describe(dump):
    return {
        OURS: command("describe", dump.csv(), "--json"),
        "Polars": script("peers.polars_jobs.describe", dump.csv(), dump.ids, dump.scale),
        **_parser(dump, (dump.csv(), _EVERY_COLUMN)),
    }


def describe_parquet(dump):
    return {
        OURS: command("describe", dump.parquet(), "--json"),
        "Polars": script("peers.polars_jobs.describe", dump.parquet(), dump.ids, dump.scale),
    }


def generate(dump):
    out = dump.folder / "output" / "ratings.csv"

    def check(_):
        assert pl.scan_csv(out).select(pl.len()).collect().item() == dump.rows

    return {OURS: command("generate", out, "--rows", dump.rows, answer=check, remove_first=out.parent)}


def alone(_, argument):
    return {OURS: command(argument, answer=str)}


def first_run(dump):
    warm, cache = _evaluate(dump.csv(), []), dump.folder / "cold-cache"
    cold = replace(warm, environment={"NUMBA_CACHE_DIR": str(cache)}, remove_first=cache)
    return {OURS: cold, WARM_CACHE: warm}
