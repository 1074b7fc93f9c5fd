"""A file is taken to mean what its writer meant, or the run stops and asks."""

import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fasteval as fe
from tests import reference
from tests.reference import assert_agrees

TRUTH = reference.ratings()
GOOD, POOR = reference.predictions(TRUTH, 0.5), reference.predictions(TRUTH, 0.9, seed=2)
LISTS = reference.recommendations(TRUTH)
RANKED = LISTS.assign(rank=LISTS.groupby("user").score.rank(ascending=False))


def ndcg(*inputs, **options):
    return fe.rank(*inputs, **options).models[0]["ndcg@10"]


@pytest.mark.parametrize("name", ["rating", "label", "clicked", "response", "relevant"])
def test_a_row_with_a_label_of_zero_or_less_is_not_relevant(engine, name):
    shown = TRUTH[["user", "item"]].assign(**{name: np.sign(TRUTH.rating - 3)})
    report = fe.rank(shown, LISTS, **engine)
    assert_agrees(report.models[0]["ndcg@10"], ndcg(TRUTH[TRUTH.rating > 3], LISTS))
    assert f'relevant when its "{name}" is above 0' in " ".join(str(report).split())
    assert_agrees(ndcg(shown, LISTS, like=-1), ndcg(TRUTH, LISTS))


def test_shown_items_may_be_reordered_when_some_were_not_clicked():
    shown = TRUTH[["user", "item"]].assign(clicked=TRUTH.rating > 3)
    assert_agrees(ndcg(shown, GOOD), ndcg(TRUTH, GOOD, like=3.5))


def test_user_activity_needs_no_ratings(engine):
    pairs = TRUTH[["user", "item"]]
    found = fe.rank(pairs[300:], LISTS, train=pairs[:300], by="user-activity", **engine)
    assert_agrees(
        found.slices,
        fe.rank(TRUTH[300:], LISTS, train=TRUTH[:300], by="user-activity").to_dict()["models"][0]["slices"],
    )


@pytest.mark.parametrize(("column", "options"), [("Algorithm", {}), ("model", {}), ("run", {"model_column": "run"})])
def test_stacked_models_are_separate(engine, column, options):
    def stack(**models):
        return pd.concat([rows.assign(**{column: name}) for name, rows in models.items()]).sample(
            frac=1, random_state=0
        )

    expected = fe.score(TRUTH, {"good": GOOD, "poor": POOR}).to_dict()["models"]
    stacked = stack(good=GOOD, poor=POOR)
    assert_agrees(fe.score(TRUTH, stacked, **options, **engine).to_dict()["models"], expected)
    inline = fe.score(stacked.merge(TRUTH), **options, **engine)
    assert_agrees(inline.to_dict()["models"], expected)
    assert inline.rows.read == 1200
    other = reference.recommendations(TRUTH, seed=5)
    found = fe.rank(TRUTH, stack(a=LISTS, b=other), **options, **engine)
    assert_agrees(found.to_dict()["models"], fe.rank(TRUTH, {"a": LISTS, "b": other}).to_dict()["models"])


def test_stacked_models_must_cover_the_same_truth():
    good, poor = GOOD.merge(TRUTH).assign(model="a"), POOR.merge(TRUTH).assign(model="b")
    with pytest.raises(fe.InputError, match='"a" has no prediction for 5 of 600'):
        fe.score(pd.concat([good[5:], poor]))
    with pytest.raises(fe.InputError, match="differ in the true rating"):
        fe.score(pd.concat([good, poor.assign(rating=3.0)]))
    both = pd.concat([good, poor])
    assert fe.score(both, model_column="none").n == fe.score(both, by="model").n == 1200
    assert fe.score(good).models[0].name == "prediction"
    assert fe.score(TRUTH.assign(model=3.3)).models[0].name == "model"


@pytest.mark.parametrize("name", ["score", "prediction_confidence"])
def test_a_rating_beside_a_vaguer_name_must_be_a_copy_of_the_truth(engine, name):
    doubtful = GOOD.rename(columns={"prediction": "rating"}).assign(**{name: 0.5})
    with pytest.raises(fe.InputError, match="--prediction"):
        fe.score(TRUTH, doubtful, **engine)
    expected = fe.score(TRUTH, GOOD).rmse
    assert_agrees(fe.score(TRUTH, doubtful, prediction="rating").rmse, expected)
    copied = GOOD.rename(columns={"prediction": name}).merge(TRUTH)
    assert_agrees(fe.score(TRUTH, copied, **engine).rmse, expected)


def test_a_rank_must_order_the_list_as_the_score_does(engine):
    expected = ndcg(TRUTH, LISTS)
    assert_agrees(ndcg(TRUTH, RANKED, **engine), expected)
    backwards = RANKED.assign(rank=13 - RANKED["rank"])
    for k in (1, 10):
        with pytest.raises(fe.InputError, match=r"--score.*--rank"):
            fe.rank(TRUTH, backwards, k=k, **engine)
    assert_agrees(ndcg(TRUTH, backwards, score="score"), expected)
    assert_agrees(ndcg(TRUTH, RANKED.assign(score=-RANKED.score), rank="rank"), expected)
    for constant in (LISTS.assign(position=0), LISTS.drop(columns="score").assign(rank=1)):
        with pytest.raises(fe.InputError, match=r"same rank.*--score"):
            fe.rank(TRUTH, constant, **engine)


SPELLINGS = {
    "leading zeros": ("0113", "113"),
    "number is spelt": ("1e+05", "100000"),
    "Unicode form": ("café", unicodedata.normalize("NFD", "café")),
}


@pytest.mark.parametrize("cause", SPELLINGS)
@pytest.mark.parametrize("role", ["user", "item"])
def test_two_spellings_of_an_id_stop_the_run_between_any_inputs(engine, cause, role):
    def spelt(rows, index):
        ids = rows[role].astype(str)
        return rows.assign(**{role: ids.mask(ids == ("5" if role == "user" else "113"), SPELLINGS[cause][index])})

    truth = spelt(TRUTH, 0)
    runs = [
        lambda: fe.evaluate(truth, test=spelt(TRUTH, 1), models="item-mean", **engine),
        lambda: fe.score(truth, spelt(GOOD, 1), missing="drop", **engine),
        lambda: fe.score(truth, spelt(GOOD, 0), train=spelt(TRUTH, 1), **engine),
        lambda: fe.rank(truth, spelt(LISTS, 1), **engine),
    ]
    if role == "item":
        runs.append(lambda: fe.describe(truth, items=spelt(TRUTH, 1)[["item"]].assign(title="t"), **engine))
    for run in runs:
        with pytest.raises(fe.InputError, match=cause):
            run()


def test_ids_that_one_input_tells_apart_are_different_ids():
    train = pl.DataFrame({"user": 1, "item": ["007", "7", "12e3"], "rating": [1, 5, 3]})
    test = pl.DataFrame({"user": 1, "item": ["7", "12000"], "rating": [5, 3]})
    assert fe.evaluate(train, test=test, models="item-mean").rmse == 0


@pytest.mark.parametrize("shuffled", [False, True])
def test_an_index_without_a_header_is_asked_about(tmp_path, shuffled):
    rows = TRUTH.assign(item=TRUTH.item - 100)[["user", "item", "rating"]]
    (rows.sample(frac=1, random_state=0) if shuffled else rows).to_csv(file := tmp_path / "r.csv", header=False)
    with pytest.raises(fe.InputError, match="--user 2 --item 3 --rating 4"):
        fe.describe(file)
    for options in ({"rating": 4}, {}):
        assert_agrees(fe.describe(file, user=2, item=3, **options).mean, TRUTH.rating.mean())


@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("index", [False, True])
def test_a_dense_matrix_is_refused_whatever_the_positions(tmp_path, header, index):
    matrix = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (40, 8))).add_prefix("m")
    matrix.to_csv(file := tmp_path / "r.csv", header=header, index=index)
    with pytest.raises(fe.InputError, match="dense"):
        fe.describe(file, user=1, item=2, rating=3)


def test_a_long_table_of_small_numbers_is_no_matrix(tmp_path):
    (file := tmp_path / "r.csv").write_text("".join(f"{row // 6},{row % 6},{row % 5 + 1},1,0\n" for row in range(60)))
    assert fe.describe(file, user=1, item=2, rating=3).rows == 60


def test_a_binary_column_names_no_slices():
    with pytest.raises(fe.UsageError, match="cannot name a slice"):
        fe.evaluate(pl.from_pandas(TRUTH).with_columns(blob=pl.lit(b"\xff")), by="blob")
