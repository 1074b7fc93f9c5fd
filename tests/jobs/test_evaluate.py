import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold, train_test_split

import fasteval as fe
from tests import reference
from tests.reference import assert_agrees

MODELS = ["constant:2.75", "global-mean", "user-mean", "item-mean", "random", "bias"]
RATINGS = reference.ratings()


@settings(max_examples=8)
@given(
    rows=st.integers(40, 400),
    seed=st.integers(0, 2**32 - 1),
    share=st.sampled_from([0.07, 0.1, 0.5]),
    text=st.booleans(),
)
def test_every_baseline_agrees_with_pandas_and_scikit_learn(engine, rows, seed, share, text):
    ratings = reference.ratings(rows, seed=seed, text=text)
    train, test = train_test_split(ratings, test_size=share, random_state=seed)
    report = fe.evaluate(ratings, models=MODELS, test_size=share, seed=seed, scale="0.5:5:0.5", **engine)
    for spec in MODELS:
        assert_agrees(report[spec], reference.figures(test.rating, reference.predict(spec, train, test, seed)))
    assert report["user-mean"].cold == (~test.user.isin(train.user)).sum()
    assert report["bias"].cold == (~test.user.isin(train.user) | ~test.item.isin(train.item)).sum()


def test_folds_are_scikit_learns_and_the_headline_is_pooled(engine):
    report = fe.evaluate(RATINGS, models="bias:epochs=2,user=0,item=1", split="kfold", folds=7, seed=3, **engine)
    folds = [(RATINGS.iloc[a], RATINGS.iloc[b]) for a, b in KFold(7, shuffle=True, random_state=3).split(RATINGS)]
    pairs = [(test.rating, reference.bias(train, test, 2, 0, 1)) for train, test in folds]
    each = [reference.figures(*pair) for pair in pairs]
    assert_agrees(report.models[0], reference.figures(*map(np.concatenate, zip(*pairs, strict=True))) | {"folds": each})
    assert report.fold_rmse_std == pytest.approx(np.std([fold["rmse"] for fold in each], ddof=1))


def test_a_test_file_may_type_its_ids_differently_and_its_leakage_is_counted(engine):
    train, test = RATINGS[:500], RATINGS[490:].astype({"user": float, "item": str})
    test = pd.concat([test, pd.DataFrame([("new", "007", 4.0, 1_500_000_000 + 10**6)], columns=test.columns)])
    report = fe.evaluate(train, test=test, models="item-mean", **engine)
    expected = reference.predict("item-mean", train.astype({"item": str}), test)
    assert_agrees(report.models[0], reference.figures(test.rating, expected))
    assert dict(report.leakage) == {"pairs": 10, "later_rows": (train.timestamp > test.timestamp.min()).sum()}


@pytest.mark.parametrize("overall", [False, True])
def test_top_scores_each_models_own_highest_rows(engine, overall, tmp_path):
    train, test = train_test_split(RATINGS, test_size=0.5, random_state=42)
    choice = {"top_overall": 25} if overall else {"top": 3}
    saved = tmp_path / "top.parquet"
    report = fe.evaluate(
        RATINGS, models=["random", "item-mean"], test_size=0.5, save_predictions=saved, **choice, **engine
    )
    assert report.best is None
    for spec in ("random", "item-mean"):
        ranked = test.assign(prediction=reference.predict(spec, train, test), tie=reference.units(test, 42, 3))
        ranked = ranked.sort_values(["prediction", "tie"], ascending=False)
        top = ranked.head(25) if overall else ranked.groupby("user").head(3)
        assert_agrees(report[spec], reference.figures(top.rating, top.prediction))
        assert pl.read_parquet(saved)[f"prediction:{spec}"].count() == len(top)
        rows = fe.top_n(
            ranked.drop(columns="tie").sample(frac=1, random_state=0), 25 if overall else 3, overall=overall
        )
        ordered = top if overall else top.sort_values("user", kind="stable")
        assert rows.collect().select("user", "item").rows() == list(zip(ordered.user, ordered.item, strict=True))


@pytest.mark.parametrize("name", ["p.csv", "p.parquet"])
@pytest.mark.parametrize("split", ["random", "kfold", "time"])
def test_saved_predictions_keep_row_order_and_read_back_as_their_models(engine, tmp_path, name, split):
    titles = pd.DataFrame({"movieId": [101, 102], "title": ["<b>Up</b>", "기생충"]})
    saved, models = tmp_path / name, ["user-mean", "constant:3"]
    report = fe.evaluate(RATINGS, models=models, split=split, save_predictions=saved, items=titles, **engine)
    rows = (pd.read_csv if name == "p.csv" else pd.read_parquet)(saved)
    assert rows.merge(RATINGS.reset_index(), on=["user", "item"])["index"].is_monotonic_increasing
    assert rows["error:constant:3"].tolist() == (3 - rows.rating).tolist()
    assert rows.title.fillna("").tolist() == rows.item.map(titles.set_index("movieId").title).fillna("").tolist()
    for again in (fe.score(saved, scale="0.5:5:0.5"), fe.score(rows[["user", "item", "rating"]], saved)):
        assert {model.name: model.rmse for model in again.models} == pytest.approx({m: report[m].rmse for m in models})


def test_slices_agree_with_a_group_by(engine):
    ratings = RATINGS.assign(genre=np.where(RATINGS.item % 3, "drama", None))
    train, test = train_test_split(ratings, test_size=0.4, random_state=42)
    by = ["user-activity", "item-popularity", "rating", "month", "genre"]
    report = fe.evaluate(ratings, models="user-mean", test_size=0.4, by=by, **engine)

    def bucket(column):
        counts = test[column].map(train[column].value_counts()).fillna(0)
        return pd.cut(counts, [-1, 0, 4, 19, 99, 499], labels=["cold", "1-4", "5-19", "20-99", "100-499"])

    months = pd.to_datetime(test.timestamp, unit="s").dt.strftime("%Y-%m")
    keys = [
        bucket("user"),
        bucket("item"),
        test.rating.map("{:g}".format),
        months,
        test.genre.fillna("(empty)"),
    ]
    errors = reference.predict("user-mean", train, test) - test.rating
    expected = [
        {
            "by": name,
            "slice": label,
            "n": len(part),
            "rmse": (part**2).mean() ** 0.5,
            "mean_error": part.mean(),
        }
        for name, key in zip(by, keys, strict=True)
        for label, part in errors.groupby(key, observed=True)
    ]
    assert_agrees(report.slices, expected)


def test_the_default_models_and_the_row_accounting():
    report = fe.evaluate(RATINGS.assign(rating=RATINGS.rating.mask(RATINGS.index < 10)), like=4)
    names = ["constant:0.5", "constant:5", "random", "global-mean", "user-mean", "item-mean", "bias"]
    assert report.to_polars()["name"].to_list() == names
    assert dict(report.rows) == {"read": 600, "unrated": 10, "skipped": 0, "train": 531, "test": 59}
    assert [row[0] for row in report["constant:5"].like.confusion] == [0, 0]


def test_continuous_ratings_get_ten_bins(engine):
    ratings = RATINGS.assign(rating=np.random.default_rng(0).uniform(-10, 10, 600))
    train, test = train_test_split(ratings, test_size=0.1, random_state=42)
    report = fe.evaluate(ratings, models="global-mean", **engine)
    assert dict(report.scale) == {"low": ratings.rating.min(), "high": ratings.rating.max(), "step": None}
    assert_agrees(report.rmse, float(np.sqrt(((test.rating - train.rating.mean()) ** 2).mean())))


def test_predict_is_a_lazy_left_join_in_the_test_rows_order():
    train = pl.DataFrame({"userId": [1, 1, 2], "movieId": [1, 2, 1], "rating": [4.0, 5.0, 1.5]})
    test = pl.LazyFrame({"user": ["2", "new", "1.0"], "rating": [1, None, 3], "note": list("abc")})
    predicted = fe.UserMean().fit(train).predict(test)
    assert "LEFT JOIN" in predicted.explain()
    assert predicted.collect().rows() == [
        ("2", 1, "a", 1.5, False),
        ("new", None, "b", 3.5, True),
        ("1", 3, "c", 4.5, False),
    ]
    with pytest.raises(fe.UsageError, match="fit"):
        fe.UserMean().predict(test)


@pytest.mark.parametrize(
    "model", [fe.Constant(3), fe.GlobalMean(), fe.ItemMean(), fe.Random(), fe.Normal(), fe.Bias()], ids=repr
)
def test_the_steps_give_what_evaluate_gives(model):
    ratings = reference.ratings(text=True)
    train, test = fe.train_test_split(fe.scan_ratings(ratings))
    stepwise = fe.score(model.fit(train).predict(test))
    assert_agrees(stepwise.rmse, fe.evaluate(ratings, models=model.name).rmse)


def test_normal_draws_from_the_training_mean_and_deviation():
    train = pl.DataFrame({"user": 1, "item": 1, "rating": [-9, 9] + [-1, 1] * 500})
    pairs = pl.DataFrame({"user": np.arange(100_000) // 300, "item": np.arange(100_000) % 300})
    drawn = fe.Normal().fit(train).predict(pairs).collect()["prediction"] / train["rating"].std(0)
    assert (drawn.mean(), drawn.std(), (drawn.abs() < 1.96).mean()) == pytest.approx((0, 1, 0.95), abs=0.01)


class ItemMean:
    def __init__(self, shape):
        self.shape = shape

    def fit(self, train):
        assert not hasattr(self, "train"), "one fold's state reached another"
        self.train = train.collect().to_pandas()

    def predict(self, test):
        test = test.collect().to_pandas()
        assert "rating" not in test
        return self.shape(test.assign(prediction=reference.predict("item-mean", self.train, test)))


@pytest.mark.parametrize("shape", [lambda rows: rows, lambda rows: rows[::-1], lambda rows: rows.prediction.tolist()])
def test_a_model_of_ones_own_is_scored_beside_the_baselines(shape):
    report = fe.evaluate(RATINGS, models=[ItemMean(shape), "item-mean"], split="kfold")
    assert_agrees(report["ItemMean"].rmse, report["item-mean"].rmse)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (lambda rows: rows[1:], "1 of 60 test rows"),
        (lambda rows: rows.prediction[1:], "59 values for 60"),
        (lambda rows: rows.prediction * np.nan, "60 of 60"),
        (lambda rows: rows.prediction * np.inf, "finite"),
        (lambda rows: None, "no rows"),
    ],
)
def test_its_predictions_are_checked(shape, message):
    with pytest.raises(fe.InputError, match=message):
        fe.evaluate(RATINGS, models={"mine": ItemMean(shape)})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "svd"}, "not a model"),
        ({"models": "bias:damping=1"}, "not a model"),
        ({"models": ["bias", "bias"]}, "Two models"),
        ({"models": ItemMean(None), "memory": "60KB"}, "in memory"),
        ({"test_size": 1.5}, "--test-size"),
        ({"folds": 3}, "--split kfold"),
        ({"split": "time", "at": "soon"}, "--at"),
        ({"split": "time", "at": "2100-01-01"}, "no test rows"),
        ({"test": RATINGS, "split": "hash"}, "--test"),
        ({"seed": -1}, "--seed"),
        ({"top": 0}, "--top"),
        ({"average": "mean"}, "average"),
        ({"by": "genre"}, 'no column "genre"'),
        ({"memory": "lots"}, "--memory"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(fe.FastevalError, match=message):
        fe.evaluate(RATINGS, **options)


def test_rows_without_a_rating_are_predicted(tmp_path):
    RATINGS.assign(rating=None).to_csv(tmp_path / "template.csv", index=False)
    assert fe.UserMean().fit(RATINGS).predict(tmp_path / "template.csv").collect()["prediction"].count() == 600


def test_pandas_own_types_make_slices_and_times():
    days = pd.to_datetime(RATINGS.timestamp, unit="s")
    ratings = RATINGS.assign(
        band=pd.cut(RATINGS.rating, [0, 3, 5]), age=pd.Timedelta(days=1), timestamp=days.dt.to_period("D")
    )
    report = fe.evaluate(ratings, models=fe.Random(3), split="time", by=["band", "age"])
    assert [found.slice for found in report.slices] == ["(0, 3]", "(3, 5]", "1d"]
    assert_agrees(fe.evaluate(ratings, models=report.settings.models, split="time").rmse, report.rmse)
