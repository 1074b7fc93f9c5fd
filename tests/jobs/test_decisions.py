from datetime import datetime

import numpy as np
import polars as pl
import pytest
from scipy import stats

import fasteval as fe
from fasteval.metrics.significance import holm, two_sided
from fasteval.report.answer import verdict
from tests import reference


def contest(seed=0, rows=4000, users=200, **noises):
    rng = np.random.default_rng(seed)
    rating, item = rng.integers(1, 6, rows) * 1.0, np.arange(rows) % 97
    frame = {
        "user": rng.integers(0, users, rows),
        "item": item,
        "rating": rating,
        "shelf": np.where(item < 20, "a", "b"),
    }
    return pl.DataFrame(frame | {name: rating + rng.normal(0, noise, rows) for name, noise in noises.items()})


@pytest.mark.parametrize("degrees", [1, 2.5, 30, 1e4, 1e9])
def test_p_values_are_student_s(degrees):
    for t in (0, 1e-3, 0.5, 1.7, 1.96, 4, 30):
        assert two_sided(-t, degrees) == pytest.approx(2 * stats.t.sf(t, min(degrees, 1e7)), rel=1e-6)


def test_holm():
    assert holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.9}) == pytest.approx(
        {"a": 0.04, "b": 0.09, "c": 0.09, "d": 0.9}
    )


def test_differences_and_the_answer_are_relative_to_the_reference():
    report = fe.score(contest(new=0.8, old=1.0, bad=1.3), reference="old")
    assert (report.best, report.reference, "rmse_difference" in report["old"]) == ("new", "old", False)
    assert report["new"].rmse_difference == pytest.approx(report["new"].rmse - report["old"].rmse)
    assert [verdict(report[name], "rmse") for name in ("new", "bad")] == ["clearly better", "clearly worse"]
    assert "new is clearly better than old" in str(report)
    with pytest.raises(fe.UsageError, match="the models are: new"):
        fe.score(contest(new=1), reference="old")


def test_among_twenty_equal_models_a_clear_verdict_is_rare():
    runs, adjusted, unadjusted = 150, 0, 0
    for seed in range(runs):
        rows = contest(seed, 600, 100, **{f"m{index}": 1 for index in range(20)})
        rivals = fe.score(rows, reference="m0").models[1:]
        adjusted += any(verdict(model, "rmse").startswith("clearly") for model in rivals)
        unadjusted += any(np.prod(model.rmse_difference_interval) > 0 for model in rivals)
    assert adjusted <= 0.06 * runs < 0.2 * runs < unadjusted


@pytest.mark.parametrize(
    ("condition", "passes"),
    [
        ("new:rmse<=old:rmse", False),
        ("new:rmse <= old:rmse + 0.3", True),
        ("old:rmse<=new:rmse-0.3", False),
        ("rmse>old:rmse", True),
        ("new:rmse[shelf=a]<=old:rmse", True),
        ("new:rmse[b]<=old:rmse", False),
        ("new:mae[a]<=0.5", True),
        ("new:rmse[shelf=gone]<=old:rmse", False),
        ("old:rmse==old:rmse", True),
    ],
)
def test_conditions_compare_models_and_slices(condition, passes):
    rows = contest(new=1.3, old=1.0).with_columns(new=pl.when(shelf="a").then("rating").otherwise("new"))
    assert fe.score(rows, require=condition, by="shelf").passed is passes


def test_names_with_marks_work_on_both_sides():
    names = ["bias:epochs=10", "bias:epochs=1"]
    report = fe.evaluate(contest(), models=names, require=f"{names[0]}:rmse<={names[1]}:rmse+1")
    assert [(check.model, check.passed) for check in report.checks] == [(names[0], True)]


@pytest.mark.parametrize(
    ("condition", "message"), [("new:rmse<=nope:rmse", 'names "nope"'), ("rmse[shelf=a]<1", "add --by shelf")]
)
def test_a_condition_that_cannot_be_checked_is_refused(condition, message):
    with pytest.raises(fe.UsageError, match=message):
        fe.score(contest(new=1), require=condition)


def test_a_slice_has_the_intervals_of_its_rows_scored_alone(engine):
    rows = contest(new=0.9, old=1.0, third=1.1)
    report = fe.score(rows, by="shelf", reference="old", metric="mae", **engine)
    for index, shelf in enumerate("ab"):
        alone = fe.score(rows.filter(shelf=shelf), reference="old", metric="mae")["new"]
        for key in ("rmse_interval", "rmse_difference_interval", "rmse_p_value", "mae_difference_interval"):
            assert report["new"].slices[index][key] == pytest.approx(alone[key], rel=1e-8)
    assert "new against old, paired by user" in " ".join(str(report).split())


def test_intervals_of_many_models_in_many_slices_keep_the_budget():
    rows = contest(**{f"m{index}": 1 for index in range(50)}).with_columns(shelf=pl.int_range(pl.len()).cast(str) + "x")
    with pytest.raises(fe.LimitError, match=r"50 models in .* slices"):
        fe.score(rows, by="shelf", memory="600MB")


def test_so_do_those_of_lists():
    truth = pl.DataFrame({"user": range(2000), "item": 1, "shelf": [f"s{user}" for user in range(2000)]})
    lists = {f"m{index}": truth.select("user", "item", score=1.0) for index in range(30)}
    with pytest.raises(fe.LimitError, match=r"30 models in .* slices"):
        fe.rank(truth, lists, by="shelf", memory="600MB")


def test_a_slice_of_lists_has_the_intervals_of_its_users_ranked_alone(engine):
    truth = reference.ratings()[["user", "item"]].assign(half=lambda rows: rows.user % 2)
    lists = {"one": reference.recommendations(truth), "two": reference.recommendations(truth, seed=9)}
    report = fe.rank(truth, lists, by="half", reference="two", **engine)
    alone = fe.rank(truth[truth.half == 1], lists, reference="two")["one"]
    for key in ("ndcg@10_interval", "recall@10_difference_interval", "ndcg@10_p_value"):
        assert report["one"].slices[1][key] == pytest.approx(alone[key], rel=1e-8)


def test_days_and_weeks_are_utc_and_weeks_start_on_monday():
    times = [datetime(1969, 12, 28, 23), datetime(1969, 12, 29), datetime(2024, 3, 3, 23, 59), datetime(2024, 3, 4)]
    rows = pl.DataFrame({"rating": 3.0, "prediction": 3.5, "timestamp": times})
    found = [entry.slice for entry in fe.score(rows, by=["day", "week"]).slices]
    assert found[:4] == ["1969-12-28", "1969-12-29", "2024-03-03", "2024-03-04"]
    assert found[4:] == ["1969-12-22", "1969-12-29", "2024-02-26", "2024-03-04"]


def test_a_column_of_the_items_slices_the_rows(engine):
    rows = contest(new=1)
    items = rows.select("item", "shelf").unique().filter(pl.col("item") != 50)
    found = fe.score(rows.drop("shelf"), items=items, by="shelf", **engine).slices
    expected = fe.score(rows.with_columns(shelf=pl.when(pl.col("item") != 50).then("shelf")), by="shelf").slices
    assert [(one.slice, one.n) for one in found] == [(one.slice, one.n) for one in expected]
    assert len(fe.score(rows.with_columns(shelf=1), items=items, by="shelf", prediction="new").slices) == 1
    with pytest.raises(fe.InputError, match="several values"):
        fe.score(rows.drop("shelf"), items=items.vstack(items.with_columns(shelf=pl.lit("c"))), by="shelf")
