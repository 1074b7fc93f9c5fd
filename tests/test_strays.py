import re
from functools import reduce

import numpy as np
import polars as pl
import pytest

import fasteval as fe
from fasteval.metrics.survey import Survey


def draw(kind, rows=400, seed=0):
    random = np.random.default_rng(seed)
    return {
        "continuous": random.uniform(-10, 10, rows),
        "bell": random.normal(50, 10, rows),
        "whole bell": random.normal(50, 10, rows).round(),
        "percent": random.integers(0, 101, rows),
        "stars": random.integers(1, 6, rows),
        "eleven": random.integers(0, 11, rows),
        "clicks": random.integers(0, 2, rows),
        "rare clicks": np.arange(rows) % 100 == 0,
        "plays": np.floor(random.pareto(0.8, rows) + 1),
        "seconds": random.lognormal(3, 2, rows),
    }[kind].astype(float)


def survey(ratings):
    return Survey.of(pl.Series(ratings), (np.arange(len(ratings)) % 2).astype(np.uint8), 2)


@pytest.mark.parametrize("times", [1, 1000])
@pytest.mark.parametrize(
    ("kind", "codes", "each"),
    [
        ("continuous", [99], 1),
        ("continuous", [99], 600),
        ("continuous", [-99, 99], 60),
        ("bell", [999], 1),
        ("percent", [999], 40),
        ("percent", [-9, -8], 5),
        ("stars", [98, 99], 20),
        ("stars", [-9, -8, 99, 999], 20),
        ("eleven", [-9, -8], 1),
        ("clicks", [1764], 1),
        ("clicks", [97, 98, 99], 10),
        ("rare clicks", [1234567], 1),
    ],
)
def test_codes_and_strays_are_named_on_any_scale(kind, codes, each, times):
    with pytest.raises(fe.InputError) as raised:
        survey(np.tile(np.append(draw(kind), codes * each), times)).scale(None)
    assert re.findall(r"--unrated=(-?\d+)", str(raised.value)) == list(map(str, codes))


@pytest.mark.parametrize("kind", ["continuous", "bell", "whole bell", "percent", "plays", "seconds"])
@pytest.mark.parametrize("rows", [5, 400, 20_000])
def test_tails_and_tiny_files_pass(kind, rows):
    for seed in range(10):
        ratings = draw(kind, rows, seed)
        assert survey(ratings).scale(None).covers(ratings).all()


@pytest.mark.parametrize("ratings", [[1, 1, 5], [20, 40, 100], [1, 1, 1, 2, 2, 3, 5, 9, 40, 700, 20_000]])
def test_they_pass_at_a_thousand_times_the_size(ratings):
    assert survey(np.tile(np.array(ratings, float), 1000)).scale(None).high == max(ratings)


@pytest.mark.parametrize("parts", [2, 7, 50])
def test_a_survey_does_not_depend_on_how_rows_are_cut(parts):
    ratings = np.append(draw("continuous", 2000).round(2), [99.0] * 30)
    whole = survey(ratings)
    for order in (ratings, np.sort(ratings)):
        added = reduce(Survey.__add__, map(survey, np.array_split(order, parts)))
        assert added.values.tolist() == whole.values.tolist()
        assert added.counts.sum(axis=1).tolist() == whole.counts.sum(axis=1).tolist()
        spread = added.spread()
        assert (spread.n, spread.mean, spread.std) == pytest.approx((2030, ratings.mean(), ratings.std(ddof=1)))


def test_both_remedies_work(cli, tmp_path):
    ratings = np.append(draw("continuous"), [98, 99])
    pl.DataFrame({"user": range(402), "item": 1, "rating": ratings}).write_csv(tmp_path / "r.csv")
    *unrated, scale = re.findall(r"--\w+=\S*\w", cli("describe", "r.csv").stderr)
    assert '"rows": 400' in cli("describe", "r.csv", *unrated, "--json").stdout
    assert '"rows": 402' in cli("describe", "r.csv", scale, "--json").stdout
