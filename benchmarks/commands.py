"""The sides of the whole-process cases. Each function takes a `Dump` and names its sides."""

from dataclasses import replace

import polars as pl

from benchmarks.case import NO_BUDGET, OURS, WARM_CACHE
from benchmarks.sides import command, script

K = 10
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
_TUNED = ("Polars", "DuckDB")


def four_models(dump):
    return [f"constant:{dump.scale[0]:g}", f"constant:{dump.scale[1]:g}", "global-mean", "user-mean"]


def _evaluate(path, models, *options):
    return command("evaluate", path, "--json", *(f"--model={model}" for model in models), *options)


def _peers(functions, names, *arguments):
    return {name: script(functions[name], *arguments) for name in names}


def evaluate(dump, peers=_TUNED):
    path, models = dump.csv(), four_models(dump)
    return {OURS: _evaluate(path, models), **_peers(_EVALUATORS, peers, path, dump.ids, dump.scale, models)}


def evaluate_library(dump):
    return evaluate(dump, ["Polars"]) | {OURS: script("library.evaluate", dump.csv(), four_models(dump))}


def _beside_polars(ours, path, dump, models, split="random"):
    return {OURS: ours, **_peers(_EVALUATORS, ["Polars"], path, dump.ids, dump.scale, models, split)}


def evaluate_default(dump):
    low, high, *means = four_models(dump)
    models = [low, high, "random", *means, "item-mean", "bias"]
    return _beside_polars(_evaluate(dump.csv(), []), dump.csv(), dump, models)


def evaluate_split(dump, split):
    path, models = dump.csv(), four_models(dump)
    return _beside_polars(_evaluate(path, models, f"--split={split}"), path, dump, models, split)


def evaluate_parts(dump):
    path, models = dump.parts(), four_models(dump)
    return _beside_polars(_evaluate(path, models), path, dump, models)


def folds(dump, peers):
    ours = _evaluate(dump.csv(), ["bias"], "--split=kfold", "--folds=5")
    return {OURS: ours, **_peers(_CROSS_VALIDATORS, peers, dump.csv(), dump.ids, dump.scale)}


def split(dump):
    out = dump.folder / "output"

    def written(_):
        # Weighting by position compares the order of the rows as well.
        weighted = (pl.all().cast(pl.Float64) * pl.int_range(pl.len())).sum()
        plans = (pl.scan_parquet(out / f"{side}.parquet") for side in ("train", "test"))
        return [plan.select(pl.len(), weighted).collect().row(0, named=True) for plan in plans]

    options = {"answer": written, "remove_first": out}
    return {
        OURS: command("split", dump.csv(), "--out", out, "--format=parquet", **options),
        "Polars": script("peers.polars_evaluate.split", dump.csv(), dump.ids, out, **options),
    }


def score(dump, peers=_TUNED, *, models=1, suffix=".parquet", shuffled=True):
    truth = dump.csv() if suffix == ".csv" else dump.parquet()
    predictions = [dump.predictions(model, suffix=suffix, shuffled=shuffled) for model in range(models)]
    ours = command("score", truth, *predictions, "--json")
    return {OURS: ours, **_peers(_SCORERS, peers, truth, predictions, dump.ids, dump.scale)}


def score_on_spark(dump):
    return score(dump, ["Spark"]) | {OURS: script("library.score_on_spark", dump.parquet(), dump.predictions())}


def rank(dump, peers=_TUNED):
    ours = command("rank", *dump.lists(), "-k", K, "--json")
    return {OURS: ours, **_peers(_RANKERS, peers, *dump.lists(), K)}


def describe(dump):
    return {
        OURS: command("describe", dump.csv(), "--json"),
        "Polars": script("peers.polars_jobs.describe", dump.csv(), dump.ids, dump.scale),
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


def _budgeted(side, folder):
    return replace(side, arguments=[*side.arguments, "--memory=2GB", "--temp-dir", folder])


def within_budget(dump, job):
    free = job(dump, peers=())[OURS]
    return {OURS: _budgeted(free, dump.folder), NO_BUDGET: free}


def growth(dump):
    """A tenth of the rows is timed in the same run, to compare the time a row."""
    tenth = within_budget(dump.resized(dump.rows // 10), evaluate)[OURS]
    return within_budget(dump, evaluate) | {"a tenth of the rows": tenth}


def billion(dump):
    return {OURS: _budgeted(_evaluate(dump.parquet(), four_models(dump), "--split=hash"), dump.folder)}
