import json
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import fasteval as fe


def exact(value):
    return pytest.approx(value, rel=1e-12, abs=1e-12)


def rated(rows=3000, users=60, seed=0):
    rng = np.random.default_rng(seed)
    ratings = rng.integers(1, 6, rows) * 1.0
    guess = ratings + rng.normal(0, 1.5, rows)
    chance = (1 / (1 + np.exp(3.5 - ratings + rng.normal(0, 1, rows)))).round(2)
    ids = {"user": rng.integers(0, users, rows), "item": np.arange(rows)}
    return pl.DataFrame(ids | {"rating": ratings, "guess": guess, "chance": chance})


def check_ranking(like, rows, column, least):
    liked, scores = rows["rating"] >= least, rows[column]
    assert like.auc == exact(metrics.roc_auc_score(liked, scores))
    assert like.average_precision == exact(metrics.average_precision_score(liked, scores))
    users = [(own["rating"] >= least, own[column]) for own in rows.partition_by("user")]
    aucs = [metrics.roc_auc_score(*own) for own in users if own[0].n_unique() == 2]
    assert like.user_auc == (exact(np.mean(aucs)) if aucs else None)
    precision, recall, _ = metrics.precision_recall_curve(liked, scores)
    best = np.max(2 * precision * recall / (precision + recall).clip(1e-300))
    assert like.best_f1 == exact(best) == metrics.f1_score(liked, scores >= like.best_threshold)


def test_ranking_figures_are_exact_in_every_engine(engine):
    rows = rated().with_columns(whole=pl.col("guess").round(), same=3.0)
    report = fe.score(rows, prediction=["guess", "whole", "same"], like=4, **engine)
    for name in ("guess", "whole", "same"):
        check_ranking(report[name].like, rows, name, 4)
    curve, (fpr, recall, cuts) = (
        report["guess"].like.curve,
        metrics.roc_curve(rows["rating"] >= 4, rows["guess"], drop_intermediate=False),
    )
    assert 50 <= len(curve) <= 100
    assert {(point.threshold, point.fpr, point.recall) for point in curve} <= set(zip(cuts, fpr, recall, strict=True))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 5), st.sampled_from([-2.0, -0.0, 0.0, 2.5, 7.0]))))
def test_ties_count_as_in_scikit_learn(more):
    rows = pl.DataFrame([(0, 1, 2.5), (1, 5, 7.0), *more], ["user", "rating", "prediction"], orient="row")
    check_ranking(fe.score(rows, like=4, scale="1:5").like, rows, "prediction", 4)


def test_a_perfect_classifier_of_labels_is_perfect():
    rows = pl.DataFrame({"label": [0, 1, 1, 0], "prediction": [0.1, 0.9, 0.8, 0.3]})
    for options in ({}, {"like": 1}):
        like = fe.score(rows, **options).like
        assert (like.f1, like.auc, like.cut, like.best_threshold) == (1, 1, 0.5, 0.8)
        assert like.log_loss == exact(metrics.log_loss(rows["label"], rows["prediction"]))
    assert fe.score(rows, threshold=0.85).like.confusion == [[2, 0], [1, 1]]


def test_scores_that_are_no_probabilities_have_no_log_loss():
    like = fe.score(pl.DataFrame({"label": [0, 1], "prediction": [-3.0, 2.0]})).like
    assert (like.auc, like.log_loss, "calibration" in like) == (1, None, False)


def test_probabilities_against_stars_are_scored_against_the_label(engine):
    rows = rated()
    liked, report = rows["rating"] >= 4, fe.score(rows, prediction="chance", like=4, **engine)
    assert report.mse == exact(metrics.brier_score_loss(liked, rows["chance"]))
    assert report.like.log_loss == exact(metrics.log_loss(liked, rows["chance"]))
    assert report.like.confusion == metrics.confusion_matrix(liked, rows["chance"] >= 0.5).tolist()
    third = rows.filter(pl.col("chance").is_between(0.3, 0.395))
    found = next(one for one in report.like.calibration if one.low == 0.3)
    assert (found.n, found.liked) == (third.height, exact((third["rating"] >= 4).mean()))
    assert "taken as probabilities" in " ".join(str(report).split())


def test_probabilities_and_ratings_are_ranked_by_auc_and_never_by_their_errors():
    rows = rated().with_columns(chance=0.4, guess=pl.col("rating") + 0.9)
    report = fe.score(rows, prediction=["chance", "guess"], like=4)
    assert (report.metric, report.best, "rmse_difference" in report["chance"]) == ("like.auc", "guess", False)
    with pytest.raises(fe.UsageError, match="cannot be compared"):
        fe.score(rows, prediction=["chance", "guess"], like=4, metric="rmse")


def test_a_threshold_cuts_only_the_predictions():
    rows = rated()
    like = fe.score(rows, prediction="guess", like=4, threshold=3.2).like
    assert like.confusion == metrics.confusion_matrix(rows["rating"] >= 4, rows["guess"] >= 3.2).tolist()
    with pytest.raises(fe.UsageError, match="--like 4"):
        fe.score(rows, prediction="guess", threshold=3.2)


@pytest.mark.parametrize("truth", [pl.col("rating"), (pl.col("rating") + pl.col("chance")).alias("rating")])
def test_fcp_pools_pairs_and_counts_a_tie_against(engine, truth):
    rows = rated(900, 30).with_columns(truth, pl.col("guess").round())
    right = [
        (a[0] - b[0]) * (a[1] - b[1]) > 0
        for own in rows.partition_by("user")
        for a, b in combinations(own.select("rating", "guess").rows(), 2)
        if a[0] != b[0]
    ]
    report = fe.score(rows, prediction="guess", metric="fcp", **engine)
    assert report.fcp == exact(np.mean(right))
    assert report.fcp_interval[0] < report.fcp < report.fcp_interval[1]


def test_a_user_s_rows_pair_only_within_a_fold(engine):
    rows = rated().select("user", "item", "rating")
    report = fe.evaluate(rows, models="user-mean", split="kfold", like=4, metric="fcp", **engine)
    assert (report.like.user_auc, report.fcp) == (0.5, 0)  # In each fold, all of a user's predictions are tied.


def test_fcp_of_a_giant_user_is_quick():
    values = np.arange(300_000.0)
    rows = pl.DataFrame({"user": 1, "rating": values, "prediction": np.append(values[1:], -1)})
    assert fe.score(rows, metric="fcp").fcp == exact(1 - 2 / len(values))


def test_the_metric_ranks_pairs_and_gates(tmp_path):
    rows = rated().with_columns(steady=pl.col("rating") + 0.5, wild=pl.col("rating") + 9.0 * (pl.col("item") % 50 == 0))
    options = {"prediction": ["steady", "wild"]}
    report = fe.score(rows, metric="MAE", **options)
    assert (fe.score(rows, **options).best, report.best) == ("steady", "wild")
    assert report["steady"].mae_difference == exact(0.5 - 0.18)
    assert report["steady"].mae_difference_interval[0] > 0
    worse = rows.with_columns(wild=pl.col("rating") + 0.3)  # Its RMSE is far better.
    assert not fe.score(worse, metric="mae", against=report, **options).passed
    by_auc = fe.score(rows, metric="auc", like=4, require="steady:auc>=1", **options)
    (tmp_path / "auc.json").write_text(by_auc.to_json())
    assert by_auc.passed and fe.score(rows, metric="auc", like=4, against=tmp_path / "auc.json", **options).passed
    with pytest.raises(fe.InputError, match="differ in --like"):
        fe.score(rows, metric="auc", like=3, against=by_auc, **options)


@pytest.mark.parametrize("key", ["like.auc", "like.user_auc", "like.log_loss", "mae", "fcp"])
def test_intervals_are_as_wide_as_the_figure_varies(key):
    def model(seed):
        found = fe.score(rated(1500, 100, seed), prediction="chance", like=4, metric=key)["chance"]
        found, name = (found.like, key[5:]) if "." in key else (found, key)
        return found[name], np.diff(found[f"{name}_interval"])[0] / 4

    values, errors = zip(*map(model, range(30)), strict=True)
    assert np.mean(errors) == pytest.approx(np.std(values, ddof=1), rel=0.35)


def test_the_interval_of_the_auc_is_the_same_in_every_engine(engine):
    options = {"prediction": ["guess", "chance"], "like": 4}
    found, expected = (fe.score(rated(), **options, **more)["guess"].like for more in (engine, {}))
    assert found.auc_difference_interval == exact(expected.auc_difference_interval)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"metric": "auc"}, "--like 4"), ({"metric": "ndcg@10"}, "belong to rank"), ({"metric": "mean_error"}, "one of")],
)
def test_a_metric_that_cannot_rank_is_refused(options, message):
    with pytest.raises(fe.UsageError, match=message):
        fe.score(rated(), prediction="guess", **options)


def test_every_view_shows_folds_slices_and_curves(tmp_path):
    clicks = rated().select("user", item=pl.col("item") % 97, rating=(pl.col("rating") >= 4) * 1)
    report = fe.evaluate(clicks, models=["bias", "item-mean"], split="kfold", metric="auc", by="user-activity")
    assert {"roc", "precision-recall", "calibration"} <= report.plots().keys()
    assert "RMSE in each fold" in str(report) and "per-user AUC" in report.to_html() and "AUC" in report.to_markdown()
    (tmp_path / "report.json").write_text(report.to_json())
    assert fe.Report.load(tmp_path / "report.json").to_dict() == json.loads(report.to_json())


def test_each_fold_of_a_model_of_probabilities_names_the_least_liked_rating():
    class Chance:
        def fit(self, train):
            return self

        def predict(self, test):
            return rated()["chance"].gather(test.collect()["item"]).to_numpy()

    report = fe.evaluate(rated().select("user", "item", "rating"), models=Chance(), like=4, split="kfold", folds=2)
    assert report.like.probabilities
    assert [fold.like.threshold for fold in report.folds] == [4, 4]
