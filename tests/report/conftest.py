"""Report documents from the real jobs. Each is made once, so a test copies one before changing it."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import fasteval as fe

AWKWARD = {
    "기생충 (2019)": "기생충 (2019)",
    "<script>alert(1)</script>": "<script>alert(1)</script>",
    "[bold]$x^$ | `a` *b*": "[bold]$x^$ | `a` *b*",
    "_two\nlines\x1b[31m": r"_two\nlines\x1b[31m",
}
SCALES = {2: (0, 1, 1), 10: (0.5, 5, 0.5), 101: (0, 100, 1)}
LONG_NAME = "runs/2024-05-17/matrix_factorisation_with_side_information/factors=128/predictions"


def rated(classes):
    """80 users who each rate the same 40 items, and have tastes of their own."""
    low, high, step = SCALES[classes]
    random = np.random.default_rng(classes)
    user, item = np.divmod(np.arange(3200), 40)
    liking = 0.55 + random.normal(0, 0.2, 80)[user] + random.normal(0, 0.15, 40)[item]
    level = np.rint((liking + random.normal(0, 0.15, 3200)).clip(0, 1) * (high - low) / step)
    time = 1_500_000_000 + random.integers(0, 10**8, 3200)
    return pl.DataFrame({"user": user, "item": item, "rating": low + level * step, "timestamp": time})


def predicted(truth, noise):
    errors = np.random.default_rng(0).normal(0, noise * truth["rating"].std(), len(truth))
    return truth.select("user", "item", prediction=pl.col("rating") + errors)


def titles():
    names = [*AWKWARD, None, "Dr. Strangelove or: How I Learned to Stop Worrying and Love the Bomb (1964)"]
    return pl.DataFrame({"item": range(40), "title": [names[index % 6] for index in range(40)]})


@pytest.fixture(scope="session")
def awkward():
    """Names that could be taken for markup, and how each must read."""
    return AWKWARD


@pytest.fixture(scope="session")
def scored():
    @cache
    def document(classes, models):
        truth, names = rated(classes), ["svd", *AWKWARD, LONG_NAME, "knn", "WWWWWWWWWWWWWWWWWWWW"][:models]
        predictions = {name: predicted(truth, 0.5 + 0.1 * index) for index, name in enumerate(names)}
        truth = truth.with_columns(genre=pl.Series([*AWKWARD] * 800))
        options = {"scale": SCALES[classes], "like": SCALES[classes][1] * 0.8, "items": titles()}
        return fe.score(truth, predictions, by=["genre", "month"], **options).to_dict()

    return document


@pytest.fixture(scope="session")
def by_eye():
    """Errors of 0, 0, 1 and 1 for `near`, and of 2 on every row for `far`."""
    pairs = pl.DataFrame({"user": [1, 1, 2, 2], "item": [1, 2, 1, 2]})
    predictions = {
        "far": pairs.with_columns(prediction=pl.Series([3.0, 4, 2, 3])),
        "near": pairs.with_columns(prediction=pl.Series([1.0, 2, 5, 4])),
    }
    truth = pairs.with_columns(rating=pl.Series([1.0, 2, 4, 5]))
    return fe.score(truth, predictions, like=4, require=["rmse<=1"]).to_dict()


@pytest.fixture(scope="session")
def ratings():
    return rated(10)


@pytest.fixture(scope="session")
def evaluated(ratings):
    return fe.evaluate(ratings, split="kfold", folds=3, audit=True, by=["user-activity"]).to_dict()


@pytest.fixture(scope="session")
def ranked(ratings):
    lists = {"sharp": predicted(ratings, 0.3), "blunt": predicted(ratings, 3)}
    lists = {name: frame.rename({"prediction": "score"}) for name, frame in lists.items()}
    return fe.rank(ratings, lists, k=[5, 10], like=4).to_dict()


@pytest.fixture(scope="session")
def described(ratings):
    return fe.describe(ratings, items=titles()).to_dict()


@pytest.fixture(scope="session")
def written(ratings, tmp_path_factory):
    return fe.split(ratings, out=tmp_path_factory.mktemp("views") / "sides").to_dict()


@pytest.fixture(params=["by_eye", "evaluated", "ranked", "described", "written"])
def document(request):
    return request.getfixturevalue(request.param)
