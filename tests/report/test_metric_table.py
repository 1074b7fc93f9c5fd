"""The document, the gates and the views follow the table of metrics."""

import copy
import json
import subprocess
import sys

import pytest

import fasteval as fe

# The table is extended before anything imports it, as it would be by a line in its file.
WITH_A_NEW_METRIC = """
import json, math, sys
from fasteval import metric_table as table
table.ERROR_METRICS += (table.Metric("doubled", "Doubled", lambda tally: 2 * tally.mae, False, (0, math.inf)),)

import polars as pl
import fasteval as fe
report = fe.score(pl.DataFrame({"rating": [1.0, 2, 4, 5], "prediction": [1.0, 2, 4, 2.5]}), require="doubled<1")
views = [str(report), report.to_markdown(), report.to_html()]
older = fe.Report.load(sys.argv[1])
older_views = [str(older), older.to_markdown(), older.to_html()]
print(json.dumps([report.to_dict(), views, older_views]))
"""


def test_one_more_line_reaches_the_document_the_gates_and_every_view(by_eye, tmp_path):
    older = tmp_path / "older.json"
    older.write_text(json.dumps(by_eye))
    document, views, older_views = json.loads(subprocess.check_output([sys.executable, "-c", WITH_A_NEW_METRIC, older]))
    assert document["models"][0]["doubled"] == 1.25
    assert [(check["value"], check["passed"]) for check in document["checks"]] == [(1.25, False)]
    assert all("Doubled" in view and "1.2500" in view for view in views)
    assert all("Doubled" not in view and "0.7071" in view for view in older_views)


def test_the_table_says_which_way_is_better(by_eye):
    text = str(fe.Report(by_eye | {"metric": "r2"}))
    assert "near is best, with R² 0.8000" in text
    assert "R² (higher is better)" in fe.Report(by_eye | {"metric": "r2"}).to_html()
    assert "MAE (lower is better)" in fe.Report(by_eye | {"metric": "mae"}).to_html()


def test_a_report_that_lacks_a_list_metric_still_shows(ranked):
    older = copy.deepcopy(ranked)
    for model in older["models"]:
        del model["mrr@5"], model["mrr@10"]
    assert "MRR" in str(fe.Report(ranked))
    assert "MRR" not in str(fe.Report(older))


@pytest.mark.parametrize("key", ["map@5", "ndcg@10_interval", "hit@5_difference", "hit@5_difference_interval"])
def test_a_saved_figure_is_checked_whatever_its_cutoff(ranked, tmp_path, key):
    damaged = copy.deepcopy(ranked)
    damaged["models"][1][key] = "high"
    (tmp_path / "r.json").write_text(json.dumps(damaged))
    with pytest.raises(fe.InputError, match=rf"report\.models\[1\]\.{key} holds the wrong kind"):
        fe.Report.load(tmp_path / "r.json")
