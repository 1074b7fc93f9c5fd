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
    assert fe.score(TRUTH[::-1], {"svd": MODELS["svd"]}, against=before, **engine).passed
    assert fe.score(TRUTH, better, against=before, **engine).passed
    assert not fe.score(TRUTH, worse, against=before, tolerance=0.002, **engine).passed
    assert fe.score(TRUTH, worse, against=before, tolerance=0.01, **engine).passed
    with pytest.raises(fe.InputError, match="no model in common"):
        fe.evaluate(TRUTH, models="bias", against=before)


def test_other_test_rows_are_pointed_out_and_allowed_only_the_tolerance():
    before = fe.score(TRUTH, {"svd": MODELS["svd"]})
    worse = {"svd": reference.predictions(TRUTH, 0.52)}
    report = fe.score(TRUTH[1:], worse, against=before)
    assert not report.passed
    assert any("test rows differ" in note and "hash" not in note for note in report.notes)
    assert fe.score(TRUTH[1:], worse, against=before, tolerance=0.05).passed


def test_a_supplied_model_that_the_saved_report_lacks_needs_a_condition_of_its_own():
    beside = {"train": TRUTH, "models": "item-mean"}
    before = fe.score(TRUTH, {"svd": MODELS["svd"]}, **beside)
    for require in (None, "rmse<9", "svd:rmse<9"):
        with pytest.raises(fe.InputError, match="but not knn"):
            fe.score(TRUTH, MODELS, against=before, require=require, **beside)
    report = fe.score(TRUTH, MODELS, against=before, require="knn:rmse<9", **beside)
    assert [(check.model, check.passed) for check in report.checks] == [("knn", True), ("svd", True)]


def test_baselines_are_gated_only_when_no_model_is_supplied():
    poorer = {"train": TRUTH[:50], "models": "item-mean"}
    before = fe.score(TRUTH, MODELS, train=TRUTH, models="item-mean")
    assert [check.model for check in fe.score(TRUTH, MODELS, against=before, **poorer).checks] == ["svd", "knn"]
    before = fe.evaluate(TRUTH, models=["bias", "random"])
    report = fe.evaluate(TRUTH, models=["bias", "random", "item-mean"], against=before)
    assert [check.model for check in report.checks] == ["bias", "random"]


def test_the_best_model_differs_from_itself_by_nothing():
    report = fe.score(TRUTH, MODELS, require="rmse_difference<=0.01")
    assert [check.value for check in report.checks] == [0, report["knn"].rmse_difference]
    lists = fe.rank(TRUTH, reference.recommendations(TRUTH), like=4, require="map@10_difference==0")
    assert [check.passed for check in lists.checks] == [True]


@pytest.mark.parametrize("wrong", [None, "x", True, [1], {"a": []}, float("inf"), float("nan")])
def test_a_damaged_report_gets_a_message(tmp_path, wrong):
    whole = fe.score(TRUTH, MODELS).to_dict()
    damaged = [whole | {key: wrong} for key in ("models", "fingerprint", "notes", "inputs", "schema", "rows")]
    damaged += [{key: whole[key] for key in whole if key != lost} for lost in ("models", "settings", "metric")]
    damaged += [whole | {"models": [wrong]}, whole | {"models": [whole["models"][0] | {"rmse": wrong or "1"}]}]
    for document in damaged:
        (tmp_path / "r.json").write_text(json.dumps(document))
        with pytest.raises(fe.InputError, match=r"r\.json is (damaged|not a fasteval report)"):
            fe.Report.load(tmp_path / "r.json")
        with pytest.raises(fe.InputError, match="--json"):
            fe.score(TRUTH, MODELS, against=document)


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


def test_against_refuses_another_average_only_where_the_figure_depends_on_it():
    saved = fe.score(TRUTH, MODELS, metric="f1", average="macro")
    with pytest.raises(fe.InputError, match="differ in --average"):
        fe.score(TRUTH, MODELS, metric="f1", against=saved)
    assert fe.score(TRUTH, MODELS, metric="f1", average="macro", against=saved).passed
    assert fe.score(TRUTH, MODELS, metric="rmse", against=saved).passed


def test_a_slice_has_no_count_of_missing_rows_to_pass_a_gate_with():
    partial = {"svd": MODELS["svd"][5:]}
    with pytest.raises(fe.UsageError, match=r'no figure "missing\[rating=4\]"'):
        fe.score(TRUTH, partial, missing="drop", by="rating", require="missing[rating=4]==0")
