"""`rank` with training rows and the popular baseline, in RecTools."""

import numpy as np
import pandas as pd
from rectools import Columns, metrics
from rectools.dataset import Dataset
from rectools.models import PopularModel


def _read(path):
    return pd.read_parquet(path).rename(columns={"userId": Columns.User, "movieId": Columns.Item})


def rank(truth, lists, train, k):
    truth, lists, train = _read(truth), _read(lists), _read(train)
    # Only the top k can count, so the rest is dropped before any metric merges it.
    lists = lists.sort_values("score", ascending=False)
    lists[Columns.Rank] = lists.groupby(Columns.User, sort=False).cumcount() + 1
    lists = lists[lists[Columns.Rank] <= k]

    dataset = Dataset.construct(train.assign(**{Columns.Weight: 1.0, Columns.Datetime: pd.Timestamp(0)}))
    popular = PopularModel().fit(dataset).recommend(truth[Columns.User].unique(), dataset, k, filter_viewed=True)
    wanted = {
        f"precision@{k}": metrics.Precision(k),
        f"recall@{k}": metrics.Recall(k),
        f"ndcg@{k}": metrics.NDCG(k, divide_by_achievable=True),
        f"map@{k}": metrics.MAP(k),
        f"mrr@{k}": metrics.MRR(k),
        f"hit@{k}": metrics.HitRate(k),
        f"novelty@{k}": metrics.MeanInvUserFreq(k),
        f"popularity@{k}": metrics.AvgRecPopularity(k),
    }
    catalogue = train[Columns.Item].unique()
    models = [
        metrics.calc_metrics(wanted, top, truth, train) | _exposure(top, catalogue, k) for top in (lists, popular)
    ]
    return {"models": models, "leakage": {"pairs": len(truth.merge(train))}}


def _exposure(top, catalogue, k):
    """RecTools has no Gini, and its coverage counts items from outside the catalogue."""
    times = np.sort(top[Columns.Item].value_counts().reindex(catalogue, fill_value=0).to_numpy())
    gini = (2 * np.arange(len(times)) + 1 - len(times)) @ times / (len(times) * times.sum())
    return {f"coverage@{k}": float((times > 0).mean()), f"gini@{k}": float(gini)}
