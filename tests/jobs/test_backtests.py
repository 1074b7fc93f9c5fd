"""Rolling windows, --until, and a share of each user, against pandas."""

import json
import shlex
from datetime import timedelta
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasteval as fe
from fasteval.report.plots import figures
from tests import reference
from tests.reference import assert_agrees

RATINGS = reference.ratings(1500, users=80).assign(row=range(1500))
TIMES = pd.to_datetime(RATINGS.timestamp, unit="s")
MODELS = ["global-mean", "user-mean", "item-mean", "bias", "random"]
MONTHLY = {"split": "rolling", "every": "1mo", "folds": 4, "until": "2018-05-31"}
WITH_A_GAP = RATINGS[~TIMES.between("2018-02-28", "2018-03-31", inclusive="left")]
STORED = Path(__file__).parents[1] / "formats/1"


def windows(frame, until, folds, **length):
    times = pd.to_datetime(frame.timestamp, unit="s")
    end = pd.Timestamp(until) if until else times.max() + pd.Timedelta(seconds=1)
    edges = [end - pd.DateOffset(**{unit: n * back for unit, n in length.items()}) for back in range(folds, -1, -1)]
    return [(frame[times < edges[k]], frame[(times >= edges[k]) & (times < edges[k + 1])]) for k in range(folds)]


def share_of_each_user(frame, share, seed=42):
    place = pd.Series(reference.units(frame, seed, 0), frame.index).groupby(frame.user).rank(method="first")
    sizes = frame.groupby("user").item.transform("size")
    is_test = place <= sizes.map(lambda n: min(int(Fraction(str(share)) * n + Fraction(1, 2)), n - 1))
    return frame[~is_test], frame[is_test]


def assert_scores(report, sides):
    filled = [(train, test) for train, test in sides if len(test)]
    truth = pd.concat(test.rating for _, test in filled)
    for model in report.to_dict()["models"]:
        predicted = [reference.predict(model["name"], train, test) for train, test in filled]
        assert_agrees(model, reference.figures(truth, np.concatenate(predicted)))
        if len(sides) > 1:
            expected = [reference.figures(test.rating, one) for (_, test), one in zip(filled, predicted, strict=True)]
            assert_agrees([fold for fold in model["folds"] if fold["n"]], expected)


def assert_same_rows(found, expected):
    assert [side.lazy().collect()["row"].to_list() for side in found] == [side.row.tolist() for side in expected]


@pytest.mark.parametrize(
    ("frame", "options", "length"),
    [
        (RATINGS, {"every": "7d", "folds": 8}, {"days": 7}),
        (RATINGS, {"every": timedelta(hours=300), "folds": 1}, {"hours": 300}),
        (RATINGS, {"every": "2w", "folds": 1, "until": "2018-01-01"}, {"weeks": 2}),
        (WITH_A_GAP, MONTHLY, {"months": 1}),
    ],
)
def test_windows_agree_with_pandas(engine, frame, options, length):
    sides = windows(frame, options.get("until"), options["folds"], **length)
    report = fe.evaluate(frame, models=MODELS, audit=True, **{"split": "rolling", **options}, **engine)
    assert_scores(report, sides)
    found = report.to_dict()
    counts = [{"train": len(train), "test": len(test)} for train, test in sides]
    assert_agrees(found["split"]["windows"], counts)
    assert found["leakage"] == {"pairs": 0, "later_rows": 0}
    rows = found["rows"]
    assert (rows["train"], rows["test"]) == (counts[0]["train"], sum(count["test"] for count in counts))
    assert rows.pop("read") == sum(rows.values()) == len(frame)


@given(
    st.lists(st.integers(0, 120), min_size=1, max_size=40),
    st.integers(1, 20),
    st.integers(1, 6),
    st.none() | st.integers(1, 130),
)
def test_no_training_row_is_as_late_as_a_test_row(hours, every, folds, until):
    times = [1_500_000_000 + 3600 * hour for hour in hours]
    frame = pd.DataFrame({"user": 1, "item": 1, "rating": 3, "timestamp": times, "row": range(len(hours))})
    end = until and pd.Timestamp(1_500_000_000 + 3600 * until, unit="s")
    options = {"split": "rolling", "every": f"{every}h", "folds": folds, "until": end}
    expected = windows(frame, end, folds, hours=every)
    if expected[0][0].empty or all(test.empty for _, test in expected):
        with pytest.raises(fe.InputError, match="leaves no"):
            fe.kfold(frame, **options)
        return
    for (train, test), sides in zip(fe.kfold(frame, **options), expected, strict=True):
        assert_same_rows((train, test), sides)
        assert (test.collect()["timestamp"] > train.collect()["timestamp"].max()).all()


def test_slices_count_only_what_came_before_each_window(engine):
    report = fe.evaluate(WITH_A_GAP, models="bias", by=["user-activity", "item-popularity"], **MONTHLY, **engine)
    sides = windows(WITH_A_GAP, MONTHLY["until"], 4, months=1)
    for by, key in (("user-activity", "user"), ("item-popularity", "item")):
        counts = pd.concat(test[key].map(train[key].value_counts()).fillna(0) for train, test in sides)
        expected = [n for n in np.histogram(counts, [0, 1, 5, 20, 100, 500])[0].tolist() if n]
        assert [part["n"] for part in report.to_dict()["models"][0]["slices"] if part["by"] == by] == expected


def test_the_default_constants_know_nothing_of_the_windows():
    frame = RATINGS.assign(rating=RATINGS.rating.mask(TIMES < "2018-01-31", RATINGS.rating.clip(2, 4)))
    assert [model["name"] for model in fe.evaluate(frame, **MONTHLY).to_dict()["models"][:2]] == [
        "constant:2",
        "constant:4",
    ]


class ItemMeans:
    def fit(self, train):
        self.train = train.collect().to_pandas()

    def predict(self, test):
        return reference.predict("item-mean", self.train, test.collect().to_pandas())


def test_own_models_and_saved_predictions_follow_the_windows(tmp_path):
    saved, sides = tmp_path / "saved.parquet", windows(WITH_A_GAP, MONTHLY["until"], 4, months=1)
    assert_scores(fe.evaluate(WITH_A_GAP, models={"item-mean": ItemMeans()}, save_predictions=saved, **MONTHLY), sides)
    expected = pd.concat(test.assign(fold=fold) for fold, (_, test) in enumerate(sides, 1)).sort_index()
    columns = ["user", "item", "fold"]
    assert pl.read_parquet(saved, columns=columns).rows() == list(map(tuple, expected[columns].to_numpy()))


def test_split_writes_each_window(engine, tmp_path):
    report = fe.split(WITH_A_GAP, out=tmp_path, **MONTHLY, **engine)
    for fold, sides in enumerate(windows(WITH_A_GAP, MONTHLY["until"], 4, months=1), 1):
        assert_same_rows(
            [pl.read_parquet(tmp_path / f"fold-{fold}/{side}.parquet") for side in ("train", "test")], sides
        )
    text = " ".join(str(report).split())
    assert "Window 2 is empty" in text
    assert f"Left out: {(MONTHLY['until'] <= TIMES).sum()} rows" in text


def test_the_terminal_and_the_page_show_the_windows():
    report = fe.evaluate(WITH_A_GAP, models=["bias", "user-mean"], **MONTHLY)
    for text in (str(report), report.to_html()):
        for words in ("Window 2 is empty", "RMSE in each window", "2018-04-30", "pooled", "until on"):
            assert words in " ".join(text.split())
    drawn = figures(report.to_dict())["windows"].axes[0].lines[0].get_ydata()
    np.testing.assert_array_equal(
        drawn, np.array([fold["rmse"] for fold in report.to_dict()["models"][0]["folds"]], float)
    )


@pytest.mark.parametrize("options", [{"test_size": 0.2}, {"test_size": 50}, {"at": "2018-01-01"}])
def test_until_ends_a_time_split(engine, options):
    kept, options = RATINGS[TIMES < "2018-03-01"], {"split": "time", "until": "2018-03-01", **options}
    size = options.get("test_size", (TIMES[kept.index] >= "2018-01-01").sum())
    cut = kept.timestamp.nlargest(int(np.ceil(size * len(kept))) if size < 1 else size).min()
    sides = kept[kept.timestamp < cut], kept[kept.timestamp >= cut]
    report = fe.evaluate(RATINGS, models=MODELS, **options, **engine)
    assert_scores(report, [sides])
    assert report.to_dict()["rows"]["after_until"] == len(RATINGS) - len(kept)
    assert_same_rows(fe.train_test_split(RATINGS, **options), sides)


@pytest.mark.parametrize(("share", "text"), [(0.2, False), (0.5, True), (0.95, False)])
def test_a_share_of_each_user_agrees_with_pandas(engine, tmp_path, share, text):
    frame = reference.ratings(900, users=120, text=text).assign(row=range(900))
    sides, options = share_of_each_user(frame, share), {"split": "user", "test_size": share}
    assert_scores(fe.evaluate(frame, models=MODELS, **options, **engine), [sides])
    assert_same_rows(fe.train_test_split(frame.drop(columns="rating"), **options), sides)
    fe.split(frame, out=tmp_path, **options, **engine)
    assert_same_rows([pl.read_parquet(tmp_path / f"{side}.parquet") for side in ("train", "test")], sides)


def test_half_a_row_rounds_up():
    frame = pl.DataFrame({"user": 1, "item": range(25), "rating": 3})
    assert fe.train_test_split(frame, split="user", test_size=0.58)[1].collect().height == 15


def test_repeated_pairs_split_alike_in_any_order():
    frame, options = RATINGS.assign(item=RATINGS.item % 3), {"split": "user", "test_size": 0.3, "models": "bias"}
    assert_agrees(fe.evaluate(frame[::-1], **options).rmse, fe.evaluate(frame, **options).rmse)


@pytest.mark.parametrize(
    "options",
    [
        {"split": "rolling", "every": timedelta(days=10, hours=12), "until": pd.Timestamp("2018-03-01 02:00+02:00")},
        {"split": "time", "until": 1_520_000_000},
        {"split": "user", "test_size": 0.3, "seed": 1},
    ],
)
def test_the_repeat_command_repeats(cli, options):
    RATINGS.to_csv("ratings.csv", index=False)
    first = fe.evaluate("ratings.csv", models="bias", **options).to_dict()
    again = json.loads(cli(*shlex.split(first["repeat"])[1:], "--json").stdout)
    assert_agrees(again, {key: first[key] for key in ("split", "rows", "models")})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "rolling"}, "such as --every 7d"),
        *(({"split": "rolling", "every": bad}, "and a unit") for bad in ("1m", "0d", "1.5d", 7, timedelta(-1))),
        *(({"split": "rolling", "every": long}, "year 1000") for long in ("9" * 18 + "y", "9" * 18 + "d")),
        ({**MONTHLY, "folds": 255}, "1 to 254"),
        ({**MONTHLY, "until": "soon"}, "--until takes a date"),
        ({**MONTHLY, "until": "2030-01-01"}, "no test rows.*--until"),
        ({**MONTHLY, "test_size": 0.2}, "no effect with --split rolling"),
        ({"every": "7d"}, "goes with --split rolling"),
        ({"until": "2018-01-01"}, "goes with --split time or rolling"),
        ({"split": "time", "at": "2018-01-01", "until": "2018-01-01"}, "must be later"),
        ({"split": "time", "until": "2001-01-01"}, "first time is 2017"),
        ({"split": "user", "test_size": 3}, "share between"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(fe.FastevalError, match=message):
        fe.evaluate(RATINGS, **options)


def test_too_many_windows_name_the_most_that_work():
    with pytest.raises(fe.InputError, match=r"no training rows.*--folds 10 or fewer"):
        fe.evaluate(RATINGS, **MONTHLY | {"folds": 11})
    assert len(fe.kfold(RATINGS, **MONTHLY | {"folds": 10})) == 10


def test_the_library_points_to_the_function_for_several_splits():
    with pytest.raises(fe.UsageError, match="Call kfold"):
        fe.train_test_split(RATINGS, split="rolling")
    with pytest.raises(fe.UsageError, match="kfold or rolling"):
        fe.kfold(RATINGS, split="time")


def test_a_stored_backtest_opens_and_is_made_again():
    report, stored = fe.Report.load(STORED / "rolling.json"), json.loads((STORED / "rolling.json").read_text())
    assert report.to_dict() == stored
    assert "RMSE in each window" in str(report)
    options = {name: stored["settings"][name] for name in ("models", "split", "every", "folds", "until")}
    again = fe.evaluate(STORED / "ratings.csv", **options).to_dict()
    assert_agrees(again, {key: stored[key] for key in ("split", "rows", "fingerprint")})
    assert_agrees([model["rmse"] for model in again["models"]], [model["rmse"] for model in stored["models"]])
