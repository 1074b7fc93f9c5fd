"""Logs of users and items without ratings."""

import json
from pathlib import Path

import polars as pl
import pytest

import fasteval as fe
from fasteval.errors import InputError

STORED = Path(__file__).parents[1] / "formats/1"
ROWS = [(11 + row // 5, 100 + row * row % 7, 1_700_000_000 + row * 86_400) for row in range(40)]
LOG = pl.DataFrame(ROWS, ["user", "item", "timestamp"], orient="row")
DATED = LOG.with_columns(pl.from_epoch("timestamp"))


@pytest.fixture(params=[LOG, DATED, LOG.drop("timestamp")], ids=["unix", "dates", "untimed"])
def log(request):
    return request.param


@pytest.fixture(params=[True, False], ids=["header", "headerless"])
def path(request, log, tmp_path):
    log.write_csv(tmp_path / "log.csv", include_header=request.param)
    return tmp_path / "log.csv"


def test_describe_counts_a_log(log, path):
    report = fe.describe(path)
    found = report.to_dict()
    assert (found["rows"], found["users"], found["items"]) == (40, 8, 4)
    assert found["repeated_pairs"] == 40 - log.n_unique(["user", "item"])
    assert (found["mean"], found["top_items"][0]["mean"], found["ratings_per_user"]["max"]) == (None, None, 5)
    assert (found["time"] is not None) == ("timestamp" in log.columns)
    assert "Most popular items" in str(report)


def test_the_page_speaks_of_interactions():
    page = fe.describe(LOG).to_html()
    assert "40 interactions by 8 users with 4 items" in page
    assert "deviation" not in page


def test_split_writes_every_row_under_names(log, path, tmp_path):
    report = fe.split(path, out=tmp_path / "sides", format="csv")
    both = pl.concat([pl.read_csv(output.path, try_parse_dates=True) for output in report.outputs])
    assert sorted(both.rows()) == sorted(log.rows())
    assert both.columns == log.columns


def test_frames_split_as_ratings_do(log, path):
    rated = log.with_columns(rating=1)
    ours, theirs = ([fe.train_test_split(rows), *fe.kfold(rows, folds=2)] for rows in (path, rated))
    for (_, test), (_, expected) in zip(ours, theirs, strict=True):
        assert test.collect().columns == log.columns
        assert test.select("user", "item").collect().rows() == expected.select("user", "item").collect().rows()


def test_a_log_splits_by_time():
    assert fe.train_test_split(LOG, split="time")[1].collect().rows() == ROWS[-4:]


def test_evaluate_points_to_split_and_rank(path):
    with pytest.raises(InputError, match=r"no rating column.*with split.*with rank"):
        fe.evaluate(path)


def test_a_misnamed_rating_column_is_pointed_out():
    misnamed = LOG.with_columns(note=3)
    assert 'numbers in "note"' in fe.describe(misnamed).notes[0]
    assert fe.describe(misnamed, rating="note").to_dict()["mean"] == 3
    assert fe.describe(LOG).notes == []


def test_large_numbers_can_be_ratings(tmp_path):
    LOG.write_csv(path := tmp_path / "log.csv", include_header=False)
    assert "give --rating 3" in fe.describe(path).notes[0]
    assert fe.describe(path, rating=3).to_dict()["mean"] == LOG["timestamp"].mean()
    LOG.with_columns(pl.col("timestamp") % 99_991).write_csv(path, include_header=False)
    assert fe.describe(path).to_dict()["mean"] == pytest.approx((LOG["timestamp"] % 99_991).mean())


@pytest.mark.parametrize("option", [{"scale": "1:5"}, {"unrated": 0}])
def test_options_for_ratings_need_them(option):
    with pytest.raises(InputError, match="no rating column for --"):
        fe.describe(LOG, **option)


@pytest.mark.parametrize("name", ["describe-log.json", "split-log.json"])
def test_stored_reports_of_a_log_load_and_show(name):
    report = fe.Report.load(STORED / name)
    assert report.to_dict() == json.loads((STORED / name).read_text())
    assert "log.csv" in str(report)
