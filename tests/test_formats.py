"""What a release wrote still opens whole. Files in formats/ are added with each new format, and never changed."""

import json
from pathlib import Path

import pytest

import fasteval as fe
from tests import reference

STORED = Path(__file__).parent / "formats/1"


@pytest.mark.parametrize("command", ["evaluate", "score", "rank", "describe", "split", "score-like", "score-reference"])
def test_stored_reports_load_and_show(command):
    report = fe.Report.load(STORED / f"{command}.json")
    assert report.to_dict() == json.loads((STORED / f"{command}.json").read_text())
    assert report.inputs[0].name in str(report)


def test_a_stored_report_still_gates_the_same_rows():
    report = fe.evaluate(STORED / "ratings.csv", models="bias", split="hash", against=STORED / "evaluate.json")
    assert (report.passed, report.notes) == (True, [])


def test_stored_baseline_lists_are_made_again():
    report = fe.Report.load(STORED / "rank-baselines.json")
    stored = report.to_dict()
    assert stored == json.loads((STORED / "rank-baselines.json").read_text())
    assert "novelty" in str(report)
    options = {name: stored["settings"][name] for name in ("models", "k", "metric", "by")}
    again = fe.rank(STORED / "test.parquet", train=STORED / "train.parquet", **options)
    reference.assert_agrees(again.to_dict()["models"], stored["models"])


def test_stored_predictions_and_splits_give_their_figures():
    expected = fe.Report.load(STORED / "evaluate.json")["bias"].rmse
    reference.assert_agrees(fe.score(STORED / "test.parquet", STORED / "predictions.csv")["bias"].rmse, expected)
    again = fe.evaluate(STORED / "train.parquet", test=STORED / "test.parquet", models="bias")
    reference.assert_agrees(again.rmse, expected)
