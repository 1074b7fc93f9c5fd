import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import root_mean_squared_error

import fasteval as fe


@pytest.fixture
def rated():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"who": rng.integers(0, 40, 900), "item": rng.integers(0, 90, 900)})
    rows = rows.unique(maintain_order=True).with_columns(pl.format("0{}", "who").alias("who"))
    return rows.with_columns(
        rating=pl.Series(rng.integers(1, 6, rows.height) * 1.0), country=pl.col("who").str.tail(1) + "x"
    )


def guesses(rows, seed=1):
    return np.random.default_rng(seed).uniform(1, 5, rows.height)


def with_guesses(rows, seed=1):
    return rows.select("who", "item", prediction=pl.Series(guesses(rows, seed))).sample(
        fraction=1, shuffle=True, seed=0
    )


@pytest.mark.parametrize("writer", ["csv", "parquet", "ndjson"])
def test_a_truth_gives_the_report_of_its_source_every_time(rated, tmp_path, writer):
    path, other = tmp_path / f"truth.{writer}", with_guesses(rated)
    getattr(rated, f"write_{writer}")(path)
    truth, lists = fe.Truth(path, user="who", unrated=1), other.rename({"prediction": "score"})
    calls = [
        lambda source, **more: fe.score(source, other, **more),
        lambda source, **more: fe.score(source, guesses(rated), by="country", **more),
        lambda source, **more: fe.score(source, other, train=rated.head(200), models=["item-mean"], **more),
        lambda source, **more: fe.rank(source, lists, like=4, train=rated.head(200), **more),
        lambda source, **more: fe.evaluate(rated, test=source, **more),
        lambda source, **more: fe.describe(source, **more),
    ]
    expected = [call(path, user="who", unrated=1).to_dict() for call in calls]
    path.unlink()
    for _ in range(2):
        assert [call(truth).to_dict() for call in calls] == expected


def test_rows_are_in_the_order_that_arrays_pair_by(rated):
    truth = fe.Truth(rated, user="who", unrated=1)
    assert truth.rows.equals(rated.rename({"who": "user"}).filter(pl.col("rating") != 1))
    predicted = guesses(truth.rows)
    assert len(truth) == len(predicted)
    assert fe.score(truth, predicted).rmse == pytest.approx(root_mean_squared_error(truth.rows["rating"], predicted))


def test_threads_share_a_truth(rated):
    truth, start = fe.Truth(rated, user="who"), threading.Barrier(4)

    def scored(seed):
        start.wait()
        return fe.score(truth, with_guesses(rated, seed)).rmse

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(scored, range(8)))
    assert found == pytest.approx([root_mean_squared_error(rated["rating"], guesses(rated, seed)) for seed in range(8)])


def test_later_changes_to_the_source_are_not_seen():
    frame = pd.DataFrame({"user": [1, 2], "item": [1, 1], "rating": [3.0, 4.0]})
    truth = fe.Truth(frame)
    frame.loc[:, "rating"] = 1.0
    assert fe.score(truth, [3, 4]).rmse == 0


def test_a_truth_s_file_is_never_overwritten(rated, tmp_path):
    rated.write_csv(path := tmp_path / "truth.csv")
    with pytest.raises(fe.OutputError, match="is an input"):
        fe.score(fe.Truth(path, user="who"), guesses(rated), report=path, force=True)


@pytest.mark.parametrize("form", [np.asarray, pl.Series, pd.Series, np.ndarray.tolist, lambda array: array[:, None]])
def test_values_without_ids_pair_by_position(rated, engine, form):
    predicted = guesses(rated)
    expected = root_mean_squared_error(rated["rating"], predicted)
    report = fe.score(rated, {"bare": form(predicted), "keyed": with_guesses(rated)}, user="who", **engine)
    assert [report[name]["rmse"] for name in ("bare", "keyed")] == pytest.approx([expected] * 2)
    assert fe.score(rated["rating"].to_numpy(), form(predicted), **engine).rmse == pytest.approx(expected)


def test_predictions_for_unrated_rows_may_be_given_or_left_out(rated, engine, tmp_path):
    for index, part in enumerate(rated.iter_slices(100)):
        part.write_csv(tmp_path / f"part-{index}.csv")
    predicted, is_rated = guesses(rated), (rated["rating"] != 2).to_numpy()
    expected = root_mean_squared_error(rated["rating"].filter(is_rated), predicted[is_rated])
    for values in (predicted, predicted[is_rated]):
        assert fe.score(tmp_path, values, user="who", unrated=2, **engine).rmse == pytest.approx(expected)


def test_another_length_stops_the_run_with_both_counts(rated):
    with pytest.raises(fe.InputError, match=f"has 5 predictions, but .* has {rated.height} rows"):
        fe.score(rated, np.ones(5), user="who")


def test_predictions_with_ids_still_need_them_in_the_truth(rated):
    with pytest.raises(fe.InputError, match="has no user column"):
        fe.score(rated.select("rating"), with_guesses(rated).rename({"who": "user"}))


@pytest.mark.parametrize("cells", [("10 20", "30"), ('"[10, 20]"', "[30]"), ("10:4.5 20:3", "30:1")])
def test_rows_has_a_row_for_each_item_of_a_list(tmp_path, cells):
    (tmp_path / "truth.csv").write_text(f"user,items\n1,{cells[0]}\n2,{cells[1]}\n")
    assert fe.Truth(tmp_path / "truth.csv").rows.select("user", "item").rows() == [(1, 10), (1, 20), (2, 30)]


def test_rows_with_one_rating_each_are_not_split():
    rated = pl.DataFrame({"user": [1, 2], "rating": [4.0, 5.0], "recs": ["10 20", "30"]})
    assert fe.Truth(rated).rows["recs"].to_list() == ["10 20", "30"]
