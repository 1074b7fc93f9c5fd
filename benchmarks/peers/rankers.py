"""`rank` in the two ranking libraries. Each imports its own, to pay for no other."""

import polars as pl

from benchmarks.peers import formulas


def _read(truth, lists, k):
    """Both libraries take dictionaries of text ids. Polars groups them and counts the catalogue."""
    truth, lists = pl.read_parquet(truth).with_columns(score=1), pl.read_parquet(lists)
    catalogue = set(truth["movieId"].unique())
    # Only the top k can count, and a tenth of the dictionary entries is a tenth of the time.
    top = lists.group_by("userId").agg(pl.all().sort_by("score", descending=True).head(k))

    def nested(groups):
        rows = groups.cast({"userId": pl.String, "movieId": pl.List(pl.String)}).iter_rows()
        return {user: dict(zip(items, scores, strict=True)) for user, items, scores in rows}

    listed = catalogue & set(top["movieId"].explode().unique())
    return nested(truth.group_by("userId").all()), nested(top), (len(listed), len(catalogue))


def with_pytrec_eval(truth, lists, k):
    from pytrec_eval import RelevanceEvaluator

    truth, lists, coverage = _read(truth, lists, k)
    names = {
        "precision": f"P_{k}",
        "recall": f"recall_{k}",
        "ndcg": f"ndcg_cut_{k}",
        "map": f"map_cut_{k}",
        "mrr": "recip_rank",
        "hit": f"success_{k}",
    }
    users = RelevanceEvaluator(truth, set(names.values())).evaluate(lists).values()
    sums = {name: sum(user[theirs] for user in users) for name, theirs in names.items()}
    return formulas.rank_figures(k, len(truth), sums, *coverage)


def with_ranx(truth, lists, k):
    from ranx import Qrels, Run, evaluate

    truth, lists, coverage = _read(truth, lists, k)
    names = {name: f"{name}@{k}" for name in ("precision", "recall", "ndcg", "map", "mrr")}
    names["hit"] = f"hit_rate@{k}"
    means = evaluate(Qrels(truth), Run(lists), list(names.values()), save_results_in_run=False)
    sums = {name: means[theirs] * len(truth) for name, theirs in names.items()}
    return formulas.rank_figures(k, len(truth), sums, *coverage)
