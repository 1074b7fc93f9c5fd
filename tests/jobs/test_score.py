import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasteval as fe
from tests import reference
from tests.reference import assert_agrees

TRUTH = reference.ratings()
GOOD, POOR = reference.predictions(TRUTH, 0.5), reference.predictions(TRUTH, 0.9, seed=2)
PAIRS = st.lists(st.tuples(st.integers(0, 5), st.sampled_from([1, 2, 3, 10**12])), max_size=40)


def test_cases_small_enough_to_check_by_eye():
    assert (
        fe.score(pl.DataFrame({"Actual": [4, 5, 0.5, 3], "Predict": [3.5, 5, 1, 5]}, strict=False))["Predict"].rmse
        == 1.0606601717798212
    )
    model = fe.score(pl.DataFrame({"rate": [9, 10, 10], "prediction": [10, 10, 10]}))["prediction"]
    assert model.confusion == [[0, 1], [0, 2]]
    assert [round(model[name], 2) for name in ("accuracy", "precision", "recall", "f1")] == [
        0.67,
        0.44,
        0.67,
        0.53,
    ]


@settings(max_examples=20)
@given(rated=PAIRS, predicted=PAIRS, kind=st.sampled_from([int, float, str]))
def test_the_audit_agrees_with_a_pandas_merge(engine, rated, predicted, kind):
    truth = pd.DataFrame([(9, 1), (9, 2), *rated], columns=["user", "item"])
    truth["rating"] = truth.index % 10 / 2 + 0.5
    offered = pd.DataFrame([*predicted, (9, 1), (9, 2)], columns=["user", "item"])
    offered["prediction"] = offered.user / 3 + offered.item % 7 / 3
    merged = truth.merge(offered.drop_duplicates(), how="left").dropna()
    counts = pd.concat(
        [side.value_counts(["user", "item"]) for side in (truth, offered)], axis=1, keys=["t", "o"]
    ).fillna(0)
    join = {
        "matched": len(merged),
        "missing": len(truth) - len(merged),
        "extra": counts.o[counts.t == 0].sum(),
        "duplicate": (counts.o - counts.t)[counts.t > 0].clip(lower=0).sum(),
    }
    report = fe.score(truth, offered.astype({"user": kind, "item": kind}), missing="drop", scale="0.5:5:0.5", **engine)
    assert_agrees(report.models[0], reference.figures(merged.rating, merged.prediction) | {"join": join})


def test_many_ranges_of_users_match_as_one_does():
    truth = reference.ratings(200_000, users=3000, items=500)
    predicted = reference.predictions(truth)
    merged = truth.merge(predicted)
    assert_agrees(fe.score(truth, predicted).models[0], reference.figures(merged.rating, merged.prediction))


def test_missing_rows_stop_the_run_or_are_dropped_for_all_or_filled(engine):
    holed = POOR.assign(prediction=POOR.prediction.mask(POOR.index < 2)).drop([2, 3, 4])
    models = {"good": GOOD, "holed": holed}
    with pytest.raises(
        fe.InputError,
        match=r'"holed" has no prediction for 5 of 600 rows \(empty or NaN: 2\), such as user.*--missing',
    ):
        fe.score(TRUTH, models, **engine)
    dropped = fe.score(TRUTH, models, missing="drop", train=TRUTH[:50], models="global-mean", **engine)
    assert [model.n for model in dropped.models] == [595] * 3
    assert_agrees(dropped["good"], reference.figures(TRUTH.rating[5:], GOOD.prediction.sort_index()[5:]))
    filled = fe.score(TRUTH, models, missing="fill", train=TRUTH[:50], **engine)
    expected = holed.prediction.reindex(TRUTH.index).fillna(TRUTH.rating[:50].mean())
    assert_agrees(filled["holed"], reference.figures(TRUTH.rating, expected))


def test_a_pair_with_two_values_needs_a_column_that_tells_them_apart(engine):
    truth = pd.DataFrame(
        {"user": 1, "item": 2, "rating": [3, 5], "time": [1_500_000_000, 1_500_000_060], "run": ["a", "b"]}
    )
    predicted = truth.drop(columns="rating").assign(est=[3.5, 4.5], time=["2017-07-14 02:40:00", "2017-07-14 02:41:00"])
    with pytest.raises(fe.InputError, match=r'user "1", item "2" more than once, as 3\.5 and 4\.5.*--on'):
        fe.score(truth, predicted, **engine)
    for on in ("user,item,timestamp", ["user", "item", "run"]):
        assert fe.score(truth, predicted[::-1], on=on, **engine).rmse == 0.5


@pytest.mark.parametrize("missing", ["error", "drop", "fill"])
def test_lost_zeros_and_swapped_columns_are_named(engine, missing):
    def said(predicted):
        try:
            return " ".join(fe.score(TRUTH, predicted, missing=missing, train=TRUTH, **engine).notes)
        except fe.InputError as error:
            return str(error)

    padded = GOOD.assign(user=GOOD.user.map(lambda user: f"{user:02}"))
    assert "leading zeros" in said(padded)
    assert "swapped" in said(GOOD.rename(columns={"user": "item", "item": "user"}))
    unrelated = said(GOOD.assign(item=GOOD.item.where(GOOD.index > 9, GOOD.item + 1000)))
    assert "no prediction for 10" in unrelated
    assert "zeros" not in unrelated
    assert "swapped" not in unrelated


@pytest.mark.parametrize(
    ("columns", "models"),
    [
        ("rating", ["file"]),
        ("Unnamed: 0,timestamp,rating", ["file"]),
        ("rating,prediction", ["file"]),
        ("r_ui,est,err", ["file"]),
        ("svd,knn", ["svd", "knn"]),
        ("rating,pred_svd,pred_knn,year", ["pred_svd", "pred_knn"]),
        ("true_score,prediction,prediction_id,predicted_at", ["file"]),
        ("rating,svd", "--prediction"),
        ("actual", "no prediction column"),
    ],
)
def test_which_column_is_the_model(tmp_path, columns, models):
    copies = dict.fromkeys(columns.split(","), TRUTH.rating)
    GOOD[["user", "item"]].assign(**copies).to_csv(tmp_path / "file.csv", index=False)
    if isinstance(models, str):
        with pytest.raises(fe.InputError, match=models):
            fe.score(TRUTH, tmp_path / "file.csv")
    else:
        assert [model.name for model in fe.score(TRUTH, tmp_path / "file.csv").models] == models


def test_the_truth_is_never_its_own_prediction_unnoticed():
    with pytest.raises(fe.InputError, match="no prediction column"):
        fe.score(TRUTH)
    assert "equals the truth on every row" in fe.score(TRUTH, TRUTH).notes[0]


def test_no_model_is_dropped_or_invented_unnoticed(tmp_path):
    inline = TRUTH.assign(prediction=0.0)
    assert not fe.score(inline, train=TRUTH, models="bias", require="rmse<=0.9").passed
    GOOD.rename(columns={"prediction": "svd"}).assign(knn=[None] * 120 + [3] * 480).to_csv(
        tmp_path / "p.csv", index=False
    )
    with pytest.raises(fe.InputError, match='"knn" has no prediction for 120'):
        fe.score(TRUTH, tmp_path / "p.csv")
    with pytest.raises(fe.InputError, match="kmn"):
        fe.score(TRUTH, tmp_path / "p.csv", prediction=["svd", "kmn"])
    called_score = TRUTH.rename(columns={"rating": "score"})
    assert fe.score(called_score, called_score.assign(prediction=3.0)).to_polars()["name"].to_list() == ["prediction"]
    assert fe.score(TRUTH, GOOD.rename(columns={"prediction": "rating"}), rating="rating").n == 600
    assert fe.score(TRUTH.assign(run=1), GOOD.assign(run=1.0), on="user,item,run").n == 600


def test_the_worst_items_are_named(engine):
    titles = pd.DataFrame({"movie": TRUTH.item.unique(), "title": "t"}).assign(
        title=lambda rows: "t" + rows.movie.astype(str)
    )
    squares = ((POOR.prediction - TRUTH.rating) ** 2).groupby(TRUTH.item)
    worst = np.sqrt(squares.mean()[squares.size() >= 5]).nlargest(10)
    expected = [{"item": item, "title": f"t{item}", "rmse": rmse} for item, rmse in worst.items()]
    assert_agrees(fe.score(TRUTH, POOR, items=titles, **engine).worst_items, expected)
