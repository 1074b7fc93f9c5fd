"""Surveys of ratings, against NumPy on the whole column."""

import threading
from functools import reduce
from operator import add

import numpy as np
import pytest

from fasteval.kernels.threads import Pool
from fasteval.metrics import Tally
from fasteval.metrics.survey import Spread, Survey

RANDOM = np.random.default_rng(0)
RATINGS = {
    "stars": RANDOM.integers(1, 11, 5000) / 2,
    "continuous": RANDOM.normal(3, 1, 5000),
    "sorted": np.sort(RANDOM.normal(3, 1, 5000)),
    "clipped": RANDOM.normal(3, 2, 5000).clip(1, 5),
    "far from zero": RANDOM.normal(1e6, 1, 5000),
}


@pytest.mark.parametrize("kind", RATINGS)
@pytest.mark.parametrize("parts", [1, 3, 40])
def test_added_surveys_give_the_spread_of_any_labels(kind, parts):
    ratings = RATINGS[kind]
    labels = np.random.default_rng(1).choice(np.array([0, 1, 255], np.uint8), 5000, p=[0.05, 0.9, 0.05])
    pieces = [*np.array_split(np.arange(5000), parts), slice(0)]
    survey = reduce(add, [Survey.of(ratings[rows], labels[rows], 257) for rows in pieces])
    assert survey.is_counted == (kind == "stars")
    assert survey.spread([7]) == Spread()
    for spread, rows in [
        (survey.spread(), ...),
        (survey.spread([255]), labels == 255),
        (survey.spread([1, 255]), labels > 0),
    ]:
        chosen = ratings[rows]
        assert (spread.n, spread.low, spread.high) == (len(chosen), chosen.min(), chosen.max())
        assert spread.mean == pytest.approx(chosen.mean(), rel=1e-14)
        assert spread.std == pytest.approx(chosen.std(ddof=1), rel=1e-9)


def test_a_worker_starts_no_threads(monkeypatch):
    ratings, labels = np.ones(1_100_000), np.zeros(1_100_000, np.uint8)

    def count():
        monkeypatch.delattr(threading.Thread, "start")
        tally, survey = Tally("1:5:1").update(ratings, ratings), Survey.of(ratings, labels, 2)
        return tally.n, survey.spread().n

    with Pool(1) as pool:
        assert pool.submit(count).result() == (len(ratings),) * 2
