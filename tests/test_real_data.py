"""Figures from pandas, scikit-learn and Surprise on public data, which FASTEVAL_DATA points to."""

import pandas as pd
import pytest
from sklearn.model_selection import KFold

import fasteval as fe
from tests.reference import assert_agrees


def test_movielens_figures(real_data, tmp_path):
    ratings = real_data / "ml-latest-small/ratings.csv"
    report = fe.evaluate(ratings)
    assert (report.rows.train, report.rows.test) == (90_752, 10_084)
    rmses = {
        "constant:0.5": 3.171608981312971,
        "constant:5": 1.8374006785322696,
        "global-mean": 1.0506061303851641,
        "user-mean": 0.9562813211891106,
    }
    assert_agrees({name: report[name].rmse for name in rmses}, rmses)
    fe.split(ratings, out=tmp_path)
    assert_agrees(
        fe.describe(tmp_path / "train.parquet"),
        {"std": 1.0416284237856743, "mean_user_std": 0.9241444452852469},
    )


def test_bias_equals_surprise(real_data):
    surprise = pytest.importorskip("surprise")
    ratings = pd.read_csv(real_data / "ml-latest-small/ratings.csv").iloc[:, :3]
    report = fe.evaluate(ratings, models="bias", split="kfold")
    for fold, (train, test) in zip(report.folds, KFold(5, shuffle=True, random_state=42).split(ratings), strict=True):
        data = surprise.Dataset.load_from_df(ratings.iloc[train], surprise.Reader(rating_scale=(0.5, 5)))
        model = surprise.BaselineOnly(verbose=False).fit(data.build_full_trainset())
        theirs = model.test(list(ratings.iloc[test].itertuples(index=False)))
        assert fold.rmse == pytest.approx(surprise.accuracy.rmse(theirs, verbose=False), abs=1e-9)


def test_movietweetings_reads_as_it_is(real_data):
    path = real_data / "movietweetings/ratings.dat"
    expected = [line.split("::") for line in path.read_text().splitlines()]
    assert fe.scan_ratings(path).collect().rows() == [(int(u), i, float(r), int(t)) for u, i, r, t in expected]
    assert dict(fe.evaluate(path).scale) == {"low": 0, "high": 10, "step": 1}
