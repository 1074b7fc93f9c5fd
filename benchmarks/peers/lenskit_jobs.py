"""`score` and `rank` in LensKit, with the figures that it defines as we do."""

import pandas as pd
from lenskit import metrics
from lenskit.data import ItemListCollection

_NAMES = {"userId": "user_id", "movieId": "item_id", "prediction": "score"}


def _read(path, columns=None):
    return pd.read_parquet(path, columns=columns).rename(columns=_NAMES)


def score(truth, predictions):
    """It takes both in one table, which spares LensKit lining up each user's items. Its scores are 32-bit."""
    rows = _read(truth, ["userId", "movieId", "rating"]).merge(_read(predictions), how="left")
    lists = ItemListCollection.from_df(rows, "user_id")
    by_user = metrics.RunAnalysis(metrics.RMSE()).measure(lists, lists).list_metrics()
    return {"models": [{"user_rmse": {"about": float(by_user["RMSE"].mean())}}]}


def rank(truth, lists, k):
    # Only the top k can count, so the rest never become LensKit's objects.
    top = _read(lists).sort_values("score", ascending=False)
    top["rank"] = top.groupby("user_id", sort=False).cumcount() + 1
    wanted = {
        "precision": metrics.Precision(k),
        "recall": metrics.Recall(k),
        "ndcg": metrics.NDCG(k, weight=metrics.LogRankWeight(offset=1)),
        "mrr": metrics.RecipRank(k),
        "hit": metrics.Hit(k),
    }
    analysis = metrics.RunAnalysis()
    for name, metric in wanted.items():
        analysis.add_metric(metric, f"{name}@{k}")
    given = (ItemListCollection.from_df(rows, "user_id") for rows in (top[top["rank"] <= k], _read(truth)))
    means = analysis.measure(*given).list_metrics().mean()
    return {"models": [{name: {"about": float(mean)} for name, mean in means.items()}]}
