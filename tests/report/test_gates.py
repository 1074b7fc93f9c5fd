import json

import pytest

import fasteval as fe
from tests import reference

TRUTH = reference.ratings()
MODELS = {"svd": reference.predictions(TRUTH, 0.5), "knn": reference.predictions(TRUTH, 1.0)}


@pytest.mark.parametrize(
    ("require", "passed"),
    [
        ("rmse<=0.9", [True, False]),
        ("svd:rmse <= 0.9", [True]),
        ("constant:3:mae>5e-1", [True]),
        (["missing==0", "knn:like.f1>0.99"], [True, True, False]),
    ],
)
def test_a_condition_covers_every_supplied_model_or_the_one_it_names(require, passed):
    report = fe.score(TRUTH, MODELS, train=TRUTH, models="constant:3", like=4, require=require)
    assert [check.passed for check in report.checks] == passed
    assert report.passed == all(passed)


def test_in_evaluate_it_covers_the_best():
    assert [check.model for check in fe.evaluate(TRUTH, models=["random", "bias"], require="rmse<9").checks] == ["bias"]


def test_undefined_figures_and_missing_rows_fail():
    assert not fe.score(TRUTH[:1], MODELS, require="r2>-99").passed
    holed = {"svd": MODELS["svd"][3:]}
    assert not fe.score(TRUTH, holed, missing="drop", require="rmse<9").passed
    assert not fe.score(TRUTH, holed, missing="drop", require="missing<=2").passed
    assert fe.score(TRUTH, holed, missing="drop", require=["rmse<9", "missing<=3"]).passed


@pytest.mark.parametrize("require", ["rmse", "rmse<=low", "rsme<1", "als:rmse<1"])
def test_a_malformed_condition_is_a_usage_error(require):
    with pytest.raises(fe.UsageError):
        fe.score(TRUTH, MODELS, require=require)


def test_against_fails_only_on_worsening(engine):
    before = fe.score(TRUTH, {"svd": MODELS["svd"]})
    worse, better = ({"svd": reference.predictions(TRUTH, noise)} for noise in (0.505, 0.2))
    assert fe.score(TRUTH[::-1], MODELS, against=before, **engine).passed
    assert fe.score(TRUTH, better, against=before, **engine).passed
    assert not fe.score(TRUTH, worse, against=before, tolerance=0.002, **engine).passed
    assert fe.score(TRUTH, worse, against=before, tolerance=0.01, **engine).passed
    with pytest.raises(fe.InputError, match="no model in common"):
        fe.score(TRUTH, {"knn": MODELS["knn"]}, against=before)


def test_other_test_rows_are_pointed_out_and_allowed_their_sampling_error():
    before = fe.score(TRUTH, {"svd": MODELS["svd"]})
    slightly = fe.score(TRUTH[1:], {"svd": reference.predictions(TRUTH, 0.505)}, against=before)
    assert slightly.passed
    assert "--split hash" in slightly.notes[0]
    assert not fe.score(TRUTH[1:], {"svd": MODELS["knn"]}, against=before).passed


def test_a_saved_report_loads_back_whole(tmp_path):
    report = fe.evaluate(TRUTH, split="kfold", by="month", like=4, require="rmse<1")
    (tmp_path / "r.json").write_text(report.to_json(), "utf-16")
    assert fe.Report.load(tmp_path / "r.json") == report
    (tmp_path / "r.json").write_text(json.dumps(report.to_dict() | {"schema": 2}))
    with pytest.raises(fe.InputError, match="Upgrade"):
        fe.Report.load(tmp_path / "r.json")


def test_against_is_never_switched_off_or_applied_to_unlike_figures():
    with pytest.raises(fe.InputError, match="cannot be read"):
        fe.score(TRUTH, MODELS, against="")
    with pytest.raises(fe.InputError, match="--top"):
        fe.evaluate(TRUTH, models="random", top=1, against=fe.evaluate(TRUTH, models="random").to_dict())
