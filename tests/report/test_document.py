"""The document's types say what jobs really write."""

import json
from typing import get_type_hints

import polars as pl
import pytest

import fasteval as fe
from fasteval.report.document import KEYS_BY_COMMAND, Document
from fasteval.report.shape import damage


def test_every_command_writes_only_declared_keys_of_the_declared_types(document):
    assert damage(document) is None
    assert document.keys() <= get_type_hints(Document).keys()


def test_so_do_the_rarer_options(ratings, scored):
    numbered = pl.DataFrame({"item": range(40), "title": range(1917, 1957)})
    lists = ratings.select("user", "item", score="rating")
    reports = [
        fe.evaluate(ratings, split="time", top=1, items=numbered, by="rating", like=4, audit=True),
        fe.rank(ratings, lists, like=4, by="user", require="reranking==1"),
        fe.describe(ratings[:1].drop("timestamp")),
        fe.score(pl.DataFrame({"rating": [1.0], "prediction": [2.0]}), require="r2>0"),
    ]
    assert [damage(report.to_dict()) for report in reports] == [None] * 4
    assert damage(scored(10, 8)) is None


def test_a_key_that_the_views_need_is_missed_when_the_report_is_opened(document):
    for lost in KEYS_BY_COMMAND[document["command"]]:
        assert damage({key: document[key] for key in document if key != lost}) == f"report.{lost} is missing"


def test_keys_from_a_later_version_are_kept(by_eye, tmp_path):
    later = by_eye | {"novelty": [1], "models": [model | {"serendipity@5": "high"} for model in by_eye["models"]]}
    (tmp_path / "r.json").write_text(json.dumps(later))
    assert fe.Report.load(tmp_path / "r.json").to_dict() == later


@pytest.mark.parametrize("change", [{"metric": "name"}, {"rows": 4}, {"leakage": {}}, {"checks": [{"passed": 1}]}])
def test_what_a_view_would_stumble_on_is_damage(by_eye, change):
    assert next(iter(change)) in damage(by_eye | change)
