import json
import shlex
from pathlib import Path

import polars as pl
import pytest

import fasteval as fe

STORED = Path(__file__).parents[1] / "formats/1"


def week(truth, **errors):
    """Each model is off by the same amount on every row, which is then its RMSE."""
    return fe.score(truth, {name: truth["rating"] + error for name, error in errors.items()}, like=4)


@pytest.fixture(scope="module")
def weeks(ratings):
    return [week(ratings, old=1, gone=2), week(ratings.reverse(), old=0.75), week(ratings[:2000], old=0.5, new=0.25)]


@pytest.fixture
def folder(weeks, tmp_path):
    (tmp_path / "weeks").mkdir()
    for number, report in zip((8, 9, 10), weeks, strict=True):
        (tmp_path / f"weeks/w{number}.json").write_text(report.to_json())
    (tmp_path / "weeks/w8.html").write_text("<p>")
    return tmp_path / "weeks"


def names(trend):
    return [report.name for report in trend.reports]


def test_models_come_and_go_and_only_other_rows_are_a_change(weeks):
    trend = fe.trend(weeks)
    assert trend.to_polars().select("name", "report", "rows_changed", pl.col("rmse").round(9)).rows() == [
        ("old", "report 1", False, 1),
        ("old", "report 2", False, 0.75),
        ("old", "report 3", True, 0.5),
        ("gone", "report 1", False, 2),
        ("new", "report 3", True, 0.25),
    ]
    text = " ".join(str(trend).split())
    assert text.startswith("new has RMSE 0.2500 in report 3.")
    assert "report 3 2,000 changed 0.2500 0.5000 –" in text
    assert "New in report 3: new. No longer there: gone." in text


def test_folders_and_globs_go_by_name_and_lists_as_given(folder):
    assert names(fe.trend(folder)) == names(fe.trend(folder / "*.json")) == ["w8", "w9", "w10"]
    assert names(fe.trend([folder / "w10.json", folder / "w8.json", folder / "w8.json"])) == ["w10", "w8", "w8 (3)"]
    assert names(fe.trend({"May": folder / "w9.json", "June": fe.Report.load(folder / "w8.json")})) == ["May", "June"]


def test_files_of_one_name_are_told_apart_by_their_folders(weeks, tmp_path):
    for day in ("mon", "tue"):
        (tmp_path / day).mkdir()
        (tmp_path / day / "report.json").write_text(weeks[0].to_json())
    assert names(fe.trend(tmp_path)) == ["mon", "tue"]


def test_released_reports_line_up():
    files = [STORED / f"{name}.json" for name in ("evaluate", "describe", "rank", "score")]
    trend = fe.trend(files)
    saved = fe.Report.load(files[0])["bias"]
    assert dict(trend["bias"].points[0]) == {"report": "evaluate", "value": saved.rmse, "interval": saved.rmse_interval}
    assert trend.notes == ["Left out for having no RMSE: describe and rank."]
    assert (
        fe.trend(files, metric="recall@10").models[0].points[0].value == fe.Report.load(files[2]).models[0]["recall@10"]
    )


def test_the_stored_trend_loads_whole_and_is_made_again():
    stored = fe.Report.load(STORED / "trend.json")
    assert stored.to_dict() == json.loads((STORED / "trend.json").read_text())
    assert "120 changed" in str(stored)
    again = fe.trend([STORED / f"{name}.json" for name in names(stored)])
    assert again.to_polars().equals(stored.to_polars())


def test_a_metric_has_its_short_names(weeks, ranked):
    assert fe.trend(weeks, metric="AUC").metric == "like.auc"
    assert fe.trend(fe.Report(ranked), metric="recall").metric == "recall@10"
    with pytest.raises(fe.UsageError, match=r'no "ndcg".*rmse, mse, mae'):
        fe.trend(weeks, metric="ndcg")


def test_an_option_is_noted_only_where_it_changes_the_figure(ratings):
    reports = [fe.score(ratings, ratings["rating"] + 0.5, like=like) for like in (3, 4)]
    assert fe.trend(reports).notes == []
    assert "differ in --like" in fe.trend(reports, metric="auc").notes[0]


def test_the_plot_has_the_figures_the_intervals_and_the_change():
    trend = fe.Report.load(STORED / "trend.json")
    axes, points = trend.plot("trend").axes[0], trend["bias"].points
    assert list(axes.lines[0].get_ydata()) == [point.value for point in points]
    assert [ends[:, 1].tolist() for ends in axes.collections[0].get_segments()] == [point.interval for point in points]
    assert list(axes.lines[-1].get_xdata()) == [1.5, 1.5]


def test_the_command_has_every_view_and_repeats_itself(cli, folder, tmp_path):
    printed = cli("trend", "first=weeks/w8.json", "weeks/w10.json", "--metric", "mae", "--json", "--report", "t.html")
    (tmp_path / "t.json").write_text(printed.stdout)
    trend = fe.Report.load(tmp_path / "t.json")
    assert (names(trend), trend.metric) == (["first", "w10"], "mae")
    assert cli(*shlex.split(trend.repeat)[1:], "--json").stdout == printed.stdout
    assert "<svg" in (tmp_path / "t.html").read_text()
    assert "| w10 | 2,000 changed | 0.2500 | 0.5000 | – |" in cli("trend", "weeks", "--markdown").stdout
    assert "is an input" in cli("trend", "weeks", "--report", "weeks/w8.json", "--force").stderr


def test_what_is_no_series_of_reports_is_refused(described, tmp_path):
    (tmp_path / "cut.json").write_text('{"schema": 1,')
    for given, message in [
        ([], "was given none"),
        (fe.Report(described), "was given none"),
        (tmp_path, "cut.json cannot be read"),
        (tmp_path / "*.txt", "no file matches"),
        ([3], "not int"),
    ]:
        with pytest.raises(fe.FastevalError, match=message):
            fe.trend(given)


@pytest.mark.parametrize("change", [{"reports": []}, {"models": []}, {"metric": "x"}, {"models": [{"name": "a"}]}])
def test_a_damaged_trend_is_refused(weeks, tmp_path, change):
    (tmp_path / "t.json").write_text(json.dumps(fe.trend(weeks).to_dict() | change))
    with pytest.raises(fe.InputError, match="is damaged"):
        fe.Report.load(tmp_path / "t.json")


def test_a_threshold_of_zero_is_a_changed_option():
    rows = {"user": [1, 1, 2, 2], "item": [1, 2, 1, 2], "rating": [5, 1, 4, 2], "prediction": [2.0, -1.0, 0.5, -2.0]}
    reports = [fe.score(pl.DataFrame(rows), like=4, threshold=threshold) for threshold in (None, 0)]
    (note,) = fe.trend(reports, metric="like.f1").notes
    assert "differ in --threshold" in note
