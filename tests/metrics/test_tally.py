import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
import sklearn.metrics as sk
from hypothesis import given
from hypothesis import strategies as st

from fasteval.errors import InputError, UsageError
from fasteval.kernels.chunks import BLOCK_ROWS
from fasteval.metrics import Tally

STARS = "0.5:5:0.5"
ROWS = st.lists(
    st.tuples(st.integers(1, 10).map(lambda halves: halves / 2), st.floats(-1, 7), st.integers(1, 4)),
    min_size=2,
    max_size=40,
).map(np.array)


def ratings(rows):
    generator = np.random.default_rng(0)
    truth = generator.integers(1, 11, rows) / 2
    return truth, truth + generator.normal(size=rows)


def chunked(values, chunks):
    return pl.concat([pl.Series(part) for part in np.array_split(values, chunks)], rechunk=False)


def close(value):
    return pytest.approx(value, rel=1e-12, abs=1e-12, nan_ok=True)


def assert_same(left, right):
    if isinstance(left, dict):
        assert list(left) == list(right)
        left, right = list(left.values()), list(right.values())
    if isinstance(left, list):
        for pair in zip(left, right, strict=True):
            assert_same(*pair)
    else:
        assert left == (close(right) if isinstance(left, float) else right)


def test_errors_by_eye():
    tally = Tally().update([4, 5, 0.5, 3], [3.5, 5, 1, 5])
    assert (tally.n, tally.rmse, tally.mse, tally.mae) == (4, 1.0606601717798212, 1.125, 0.75)
    assert (tally.max_error, tally.mean_error) == (2, 0.5)
    assert list(tally.figures()) == ["n", "rmse", "mse", "mae", "r2", "mean_error"]


def test_classes_by_eye():
    figures = Tally("1:10", like=10).update([9.0, 10, 10], [9.5, 12, 10]).figures()
    assert (figures["labels"], figures["confusion"]) == ([9, 10], [[0, 1], [0, 2]])
    assert [round(figures[key], 2) for key in ("accuracy", "precision", "recall", "f1")] == [
        0.67,
        0.44,
        0.67,
        0.53,
    ]
    assert figures["classes"] == [
        {"label": 9, "support": 1, "precision": 0, "recall": 0, "f1": 0, "mean_prediction": 9.5},
        {"label": 10, "support": 2, "precision": 2 / 3, "recall": 1, "f1": 0.8, "mean_prediction": 11},
    ]
    like = {
        "threshold": 10,
        "confusion": [[1, 0], [0, 2]],
        "accuracy": 1,
        "precision": 1,
        "recall": 1,
        "f1": 1,
    }
    assert figures["like"] == like
    assert type(figures["confusion"][0][0]) is type(figures["classes"][0]["support"]) is int


def test_undefined_figures_are_none():
    empty = Tally(STARS, like=4).update([], []).figures()
    single = Tally(STARS, like=4).update([1.0], [1.0]).figures()
    undefined = ["rmse", "mse", "mae", "r2", "mean_error", "accuracy", "kappa"]
    assert [key for key, value in empty.items() if value is None] == undefined
    assert [key for key, value in single.items() if value is None] == ["r2", "kappa"]
    assert (empty["f1"], empty["confusion"], single["like"]["precision"]) == (0, [], 0)
    unsupported = Tally(STARS).update([1.0], [2.0]).figures()
    assert unsupported["classes"][1]["mean_prediction"] is None
    overflowed = Tally(STARS).update(np.ones(2000), np.full(2000, 1e200)).figures()
    assert (overflowed["mse"], overflowed["mae"]) == (None, close(1e200))
    json.dumps([empty, single, unsupported, overflowed], allow_nan=False)


def test_rounding_noise_moves_no_row():
    tally = Tally(STARS, like=3.75).update(np.full(3, 4.0), [3.75, 3.75 - 1e-12, 3.75 - 1e-8])
    assert tally.confusion.tolist() == [[0, 0], [1, 2]]
    assert tally.like_confusion.tolist() == [[0, 0], [1, 2]]
    assert Tally(like=4).update([4 - 1e-12], [3.9]).like_confusion.tolist() == [[0, 0], [1, 0]]


def test_bins_hold_both_ends():
    tally = Tally("-10:10:bins").update([-10.0, 0, 10], [-99.0, -0.1, 99])
    assert tally.labels.tolist() == [-9, -1, 1, 9]
    assert tally.accuracy == 2 / 3


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(ROWS, st.booleans(), st.sampled_from(["weighted", "macro", "micro", None]))
def test_scores_match_scikit_learn(rows, weighted, average):
    truth, prediction, weights = rows.T
    options = {"sample_weight": weights if weighted else None}
    tally = Tally(STARS, like=3.5).update(truth, prediction, **options)
    assert tally.rmse == close(sk.root_mean_squared_error(truth, prediction, **options))
    assert tally.mae == close(sk.mean_absolute_error(truth, prediction, **options))
    assert tally.r2 == close(sk.r2_score(truth, prediction, **options))
    assert tally.mean_error == close(np.average(prediction - truth, weights=options["sample_weight"]))
    if np.ptp(truth):
        assert tally.explained_variance == close(sk.explained_variance_score(truth, prediction, **options))
    classes = 2 * truth, 2 * tally.scale.nearest(prediction)
    assert tally.labels.tolist() == (np.union1d(*classes) / 2).tolist()
    assert tally.confusion.tolist() == sk.confusion_matrix(*classes, **options).tolist()
    assert tally.accuracy == close(sk.accuracy_score(*classes, **options))
    assert tally.balanced_accuracy == close(sk.balanced_accuracy_score(*classes, **options))
    assert tally.matthews == close(sk.matthews_corrcoef(*classes, **options))
    assert tally.kappa == close(sk.cohen_kappa_score(*classes, weights="quadratic", **options))
    theirs = sk.precision_recall_fscore_support(*classes, average=average, **options)
    for ours, expected in zip((tally.precision, tally.recall, tally.f1), theirs, strict=False):
        assert ours(average) == close(expected)
    likes = truth >= 3.5, prediction >= 3.5 - 5e-10
    assert tally.like_confusion.tolist() == sk.confusion_matrix(*likes, labels=[0, 1], **options).tolist()
    level = truth == truth.min()
    mean = np.average(prediction[level], weights=weights[level] if weighted else None)
    assert tally.mean_prediction[tally.labels == truth.min()] == close([mean])


@given(ROWS, st.lists(st.integers(0, 40), min_size=2, max_size=2), st.booleans())
def test_order_and_grouping_do_not_matter(rows, cuts, weighted):
    def tally(part):
        return Tally(STARS, like=4).update(*part.T[: 2 + weighted])

    parts = [rows[start:stop] for start, stop in pairwise([0, *sorted(cuts), 40])]
    a, b, c = map(tally, parts)
    streamed = Tally(STARS, like=4)
    for part in parts:
        streamed.update(*part.T[: 2 + weighted])
    whole = tally(rows)
    for other in ((a + b) + c, a + (b + c), sum([c, a, b]), streamed, tally(rows[::-1])):
        assert_same(other.figures(), whole.figures())
        assert other.max_error == whole.max_error


def test_an_empty_tally_is_the_identity_and_sums_are_independent():
    tally = Tally(STARS, like=4).update(*ratings(50))
    before = tally.figures()
    for same in (tally + Tally(), Tally(STARS, like=4) + tally, pickle.loads(pickle.dumps(tally))):
        assert same.figures() == before
        assert same.update([1.0], [5.0]).n == 51
    assert tally.figures() == before
    assert (Tally(STARS) + Tally()).scale == (Tally() + Tally(STARS)).scale == tally.scale


def test_a_row_without_weight_still_names_its_labels():
    tally = Tally("1:5").update([1.0, 3.0], [1.0, 4.0], [2, 0])
    assert (tally.n, tally.labels.tolist(), tally.rmse) == (2, [1, 3, 4], 0)


def test_chunks_and_threads_do_not_matter(monkeypatch):
    truth, prediction = ratings(2 * BLOCK_ROWS + 777)
    results = []
    for threads in "135":
        monkeypatch.setenv("POLARS_MAX_THREADS", threads)
        results.append(Tally(STARS, like=4).update(truth, prediction).figures())
    assert results[0] == results[1] == results[2]
    assert results[0]["mse"] == close(np.mean((truth - prediction) ** 2))
    assert results[0]["r2"] == close(sk.r2_score(truth, prediction))
    assert np.sum(results[0]["confusion"]) == np.sum(results[0]["like"]["confusion"]) == len(truth)
    columns = chunked(truth, 300), chunked(prediction, 217)
    with ThreadPoolExecutor(4) as pool:
        for figures in pool.map(lambda _: Tally(STARS, like=4).update(*columns).figures(), range(4)):
            assert_same(figures, results[0])


@pytest.mark.parametrize(
    ("truth", "prediction", "message"),
    [
        ([1, 5.5, 0], [1.0, 1, 1], r"truth\[1\] = 5.5 is outside the scale 0.5 to 5 by 0.5 \(2 such rows\)"),
        ([1, math.nan], [1.0, 1], r"truth\[1\] = nan"),
        ([1.0, 1], [math.inf, 1], r"prediction\[0\] = inf"),
    ],
)
def test_a_bad_batch_changes_nothing(truth, prediction, message):
    tally = Tally(STARS).update([2.0], [3.0])
    before = tally.figures()
    with pytest.raises(InputError, match=message):
        tally.update(truth, prediction)
    assert tally.figures() == before


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: Tally().accuracy, "need a scale"),
        (lambda: Tally(STARS).like_confusion, "no like threshold"),
        (lambda: Tally(like=math.nan), "finite"),
        (lambda: Tally(STARS).figures("binary"), "average"),
        (lambda: Tally(STARS).update([1.0], [1.0]) + Tally("1:5").update([1.0], [1.0]), "same scale"),
    ],
)
def test_misuse(misuse, message):
    with pytest.raises(UsageError, match=message):
        misuse()
