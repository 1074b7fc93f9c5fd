import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fasteval as fe
from fasteval.scoring import top
from tests import reference


def rounded(values):
    return top.without_noise(np.array(values, float))


@pytest.mark.parametrize("tenths", [(1, 2, 3, 7, 9), (1, 2, -3, 7, -7)], ids=["positive", "cancelling"])
@pytest.mark.parametrize("choice", [{"top": 2}, {"top_overall": 25}], ids=["each", "overall"])
def test_means_that_differ_by_rounding_tie_and_go_by_the_hash(engine, tmp_path, tenths, choice):
    random = np.random.default_rng(0)
    rows = [
        (user, item, rating / 10) for item in range(40) for user, rating in enumerate(random.permutation(tenths * 6))
    ]
    train = pd.DataFrame(rows, columns=["user", "item", "rating"])
    test = train[train.user < 10].assign(user=lambda rows: rows.user + 100)
    saved = tmp_path / "top.parquet"
    fe.evaluate(train, test=test, models="item-mean", save_predictions=saved, **choice, **engine)
    ranked = test.assign(tie=reference.units(test, 42, 3)).sort_values("tie", ascending=False)
    top = ranked.groupby("user").head(2) if "top" in choice else ranked.head(25)
    picked = pl.read_parquet(saved).drop_nulls().select("user", "item").rows()
    assert sorted(picked) == sorted(zip(top.user, top.item, strict=True))


def test_no_mean_of_tenths_sits_on_a_boundary():
    means = {Fraction(total, 10 * rows) for rows in range(1, 41) for total in range(-100 * rows, 100 * rows + 1)}
    values = np.array([float(mean) for mean in sorted(means)])
    noise = 4 * np.spacing(np.abs(values))
    assert (rounded(values - noise) == rounded(values + noise)).all()
    assert (np.diff(rounded(values)) > 0).all()


def test_halves_of_any_binary_or_decimal_step_are_off_the_boundaries():
    values = np.array([3 + 0.5 / base**digits for base, digits in itertools.product((2, 10), range(1, 40))])
    assert (rounded(np.nextafter(values, 0)) == rounded(np.nextafter(values, 9))).all()


def test_real_differences_keep_their_order():
    assert (np.diff(rounded([-1e300, -4.0, -1e-11, 0.0, 1e-11, 2e-11, 4.0, 4 + 1e-8, 1e8, 1e8 + 1, 1e300])) > 0).all()


def test_the_last_split_tells_times_a_second_apart():
    ratings = pl.DataFrame({"user": np.arange(400) // 8, "item": np.arange(400) % 8, "rating": 3.0})
    _, test = fe.train_test_split(ratings.with_columns(timestamp=pl.col("item") + 1_700_000_000), split="last", last=1)
    assert test.collect()["item"].to_list() == [7] * 50


def test_a_stale_sorted_flag_loses_no_user():
    users = pl.Series([5000, 5000, 1, 0], dtype=pl.Int32).set_sorted()
    rows = pl.DataFrame({"user": users, "item": range(4), "prediction": [1.0, 2, 3, 4]})
    assert fe.top_n(rows, 1).collect()["item"].to_list() == [3, 2, 1]
