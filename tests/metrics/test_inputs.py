"""Which columns the functions take, and what they say about the rest."""

import pickle
import tracemalloc
import warnings
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.exceptions

from fasteval import metrics
from fasteval.kernels.chunks import BLOCK_ROWS

TRUTH, PREDICTION = [1, 2, 2, 5], [1, 2, 4, 4]
MATRIX = [[1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 0, 0], [0, 0, 1, 0]]

CONTAINERS = {
    "tuple": tuple,
    "strided": lambda values: np.repeat(values, 2)[::2],
    "reversed": lambda values: np.array(values[::-1])[::-1],
    "object": lambda values: np.array(values, object),
    "one column": lambda values: np.array(values)[:, None],
    "pandas": lambda values: pd.Series(values, index=[9, 3, 1, 0]),
    "pandas nullable": lambda values: pd.Series(values).convert_dtypes(),
    "pandas arrow": lambda values: pd.Series(values).convert_dtypes(dtype_backend="pyarrow"),
    "pandas category": lambda values: pd.Series(values, dtype="category"),
    "pandas frame": lambda values: pd.DataFrame({"a": values}),
    "polars": lambda values: pl.concat([pl.Series(values[:1]), pl.Series(values[1:])], rechunk=False),
    "polars frame": lambda values: pl.DataFrame({"a": values}),
    "arrow": lambda values: pa.array([values[0], *values]).slice(1),
    "arrow chunks": lambda values: pa.chunked_array([values[:3], [], values[3:]], pa.array(values).type),
    "arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
    "arrow table": lambda values: pa.table({"a": values}),
}
NUMERIC = {
    "uint8": lambda values: np.array(values, np.uint8),
    "float32": lambda values: np.array(values, np.float32),
    "float16": lambda values: np.array(values, np.float16),
    "long double": lambda values: np.array(values, np.longdouble),
    "big-endian": lambda values: np.array(values, ">f8"),
    "unaligned": lambda values: np.frombuffer(b"\0" + np.array(values, float).tobytes(), offset=1),
    "polars decimal": lambda values: pl.Series(values).cast(pl.Decimal(5, 1)),
    "polars int128": lambda values: pl.Series(values, dtype=pl.Int128),
    "arrow decimal": lambda values: pa.array(map(Decimal, values)),
}


@pytest.mark.parametrize("kind", CONTAINERS | NUMERIC)
def test_numbers_in_any_container(kind):
    truth, prediction = map((CONTAINERS | NUMERIC)[kind], (TRUTH, PREDICTION))
    assert metrics.mean_squared_error(truth, prediction) == 1.25
    assert metrics.confusion_matrix(truth, prediction).tolist() == MATRIX


@pytest.mark.parametrize("make", [*CONTAINERS.values(), lambda text: pl.Series(text, dtype=pl.Categorical)])
def test_text_in_any_container(make):
    assert metrics.confusion_matrix(make(list("abbe")), list("abdd")).tolist() == MATRIX


@pytest.mark.parametrize("make", [np.array, pl.Series, pa.array, pd.Series])
def test_booleans(make):
    truth, prediction = make([True, True, False]), make([True, False, False])
    assert metrics.recall_score(truth, prediction) == 0.5
    assert metrics.mean_absolute_error(truth, prediction) == 1 / 3


@pytest.mark.parametrize("make", [np.asarray, pl.Series, pa.array, pd.Series, lambda values: values[::2]])
def test_columns_are_not_copied_whole(make, monkeypatch):
    monkeypatch.setenv("POLARS_MAX_THREADS", "1")
    values = np.ones(12 * BLOCK_ROWS)
    column = make(values)
    metrics.max_error([1.0], [1.0])
    tracemalloc.start()
    assert metrics.mean_squared_error(column, column) == 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 4


@pytest.mark.parametrize("function", [metrics.mean_squared_error, metrics.max_error, metrics.accuracy_score])
@pytest.mark.parametrize(
    ("prediction", "message"),
    [
        ([1, np.nan, np.nan], r"y_pred\[1\] = nan is not a finite number \(2 such rows\)"),
        ([1, 2, -np.inf], r"y_pred\[2\] = -inf is not a finite number \(1 such row\)"),
        ([1, None, 3], r"y_pred\[1\] = None"),
        (pl.Series([1, 2, None]), r"y_pred\[2\] is null"),
        (pa.chunked_array([[1], [None, 3]]), r"y_pred\[1\] is null"),
        (pd.Series([1, None, 3], dtype="Int64"), r"y_pred\[1\]"),
        (pd.Series([True, None, False], dtype="boolean"), r"y_pred\[1\] = <NA>"),
        (np.ma.array([1, 2, 3], mask=[0, 0, 1]), r"y_pred\[2\] is masked"),
        ([1, 2], "y_true has 3, y_pred has 2"),
        ([[1, 0], [0, 1], [1, 1]], r"shape \(3, 2\), but multi-output and multi-label"),
        ([[1], [0, 1], [1]], "multi-label"),
        (pl.Series([[1], [2], [3]]), "multi-label"),
        (pa.array([[1], [2], [3]]), "multi-label"),
        (pl.DataFrame({"a": [1, 2, 3], "b": [1, 2, 3]}), "multi-output"),
        (np.arange(3).astype("datetime64[ns]"), "datetime64"),
        ([1j, 2, 3], r"y_pred\[0\] = 1j"),
        (pl.LazyFrame({"a": [1, 2, 3]}), "not LazyFrame"),
        (3, "must be a list, array or series, not int"),
    ],
)
def test_faults_are_located(function, prediction, message):
    with pytest.raises(ValueError, match=message):
        function([1.0, 2.0, 3.0], prediction)


@pytest.mark.parametrize("function", [metrics.r2_score, metrics.confusion_matrix])
def test_faults_in_long_columns_and_weights(function):
    values = np.ones(BLOCK_ROWS + 10)
    faulty = values.copy()
    faulty[-3] = np.nan
    with pytest.raises(ValueError, match=rf"y_true\[{BLOCK_ROWS + 7}\]"):
        function(faulty, values)
    with pytest.raises(ValueError, match=r"sample_weight\[1\] = inf"):
        function([1.0, 2.0], [1.0, 2.0], sample_weight=[1, np.inf])
    with pytest.raises(ValueError, match=r"y_pred\[1\] = nan"):
        function([1.0, 2.0], [1.0, np.nan], sample_weight=[1, 0])
    with pytest.raises(ValueError, match="sample_weight has 1"):
        function([1.0, 2.0], [1.0, 2.0], sample_weight=[1])
    for empty in ([], pl.Series([], dtype=float), pa.chunked_array([], pa.int8())):
        with pytest.raises(ValueError, match="are empty"):
            function(empty, empty)


@pytest.mark.parametrize(
    ("truth", "prediction", "message"),
    [
        ([1, 2], [1, 3.72], r"y_pred\[1\] = 3.72 is not a label.*nearest level"),
        ([1, 2], np.array([1, 3.72], object), r"y_pred\[1\] = 3.72 is not a label.*nearest level"),
        ([1, 2], ["1", "2"], "mix text"),
        (["a", 1], ["a", "a"], "mix text"),
        (["a", "b"], ["a", np.nan], r"y_pred\[1\] = nan"),
        (["a", "b"], pd.Series([None, "a"]), r"y_pred\[0\]"),
        ([1, 2], pd.Series([[1], [1, 2]]), "multi-label"),
    ],
)
def test_what_is_not_a_label(truth, prediction, message):
    with pytest.raises(ValueError, match=message):
        metrics.confusion_matrix(truth, prediction)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("f1_score", {"average": "samples"}),
        ("f1_score", {"average": "mean"}),
        ("f1_score", {"zero_division": 0.5}),
        ("f1_score", {"labels": ["a"], "average": "macro"}),
        ("fbeta_score", {"beta": -1}),
        ("confusion_matrix", {"normalize": "rows"}),
        ("confusion_matrix", {"labels": []}),
        ("cohen_kappa_score", {"weights": "cubic"}),
        ("cohen_kappa_score", {"replace_undefined_by": 2}),
        ("classification_report", {"digits": -1}),
        ("r2_score", {"multioutput": [1.0]}),
        ("r2_score", {"sample_weight": [1, -1]}),
        ("accuracy_score", {"sample_weight": [1, -1]}),
    ],
)
def test_bad_options_are_named(name, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        getattr(metrics, name)([0, 1], [0, 1], **options)


def test_half_stars_are_labels():
    truth, prediction = [0.5, 4.5, 4.5, 5], [0.5, 4.5, 5, 5]
    assert metrics.confusion_matrix(truth, prediction).tolist() == [[1, 0, 0], [0, 1, 1], [0, 0, 1]]
    assert metrics.recall_score(truth, prediction, labels=[4.5], average=None) == [0.5]
    assert list(metrics.classification_report(truth, prediction, output_dict=True))[:3] == [
        "0.5",
        "4.5",
        "5.0",
    ]
    assert metrics.confusion_matrix([-0.5, 1e12], [1e12, 1e12]).tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("late", [3, 12, 13, -11, -12, 500, 2**62])
def test_a_label_that_first_occurs_late(late):
    truth = np.arange(BLOCK_ROWS + 4) % 3
    prediction = truth.copy()
    prediction[-1] = late
    rows = metrics.classification_report(truth, prediction, output_dict=True, zero_division=0)
    assert list(rows)[:4] == [str(label) for label in sorted([0, 1, 2, late])]
    assert rows["accuracy"] == 1 - 1 / len(truth)


def test_very_many_classes_need_no_square():
    truth = np.arange(200_000)
    prediction = truth - truth % 2
    assert metrics.accuracy_score(truth, prediction) == 0.5
    assert metrics.f1_score(truth, prediction, average="macro") == pytest.approx(1 / 3, rel=1e-12)
    matrix = metrics.confusion_matrix(truth, prediction, labels=[7, 6], sample_weight=truth)
    assert matrix.tolist() == [[0, 7], [0, 6]]


@pytest.mark.parametrize("weighted", [False, True])
def test_r2_far_from_zero(weighted):
    generator = np.random.default_rng(2)
    truth = 1e12 + generator.normal(size=3000)
    prediction = truth + 0.25 + generator.normal(size=3000) / 2
    weights = generator.integers(0, 3, 3000) if weighted else np.ones(3000, int)
    if weighted:
        truth[0], weights[0] = 0, 0
    exact = [np.array([*map(Fraction, values.repeat(weights))]) for values in (truth, prediction - truth)]
    spread, error_spread = (((values - values.mean()) ** 2).sum() for values in exact)
    options = {"sample_weight": weights if weighted else None}
    assert metrics.r2_score(truth, prediction, **options) == pytest.approx(
        float(1 - (exact[1] ** 2).sum() / spread), rel=1e-13
    )
    assert metrics.explained_variance_score(truth, prediction, **options) == pytest.approx(
        float(1 - error_spread / spread), rel=1e-13
    )


def test_constant_truth_has_no_variance():
    truth = np.full(5000, 0.1)
    assert metrics.r2_score(truth, truth + 1) == 0
    assert metrics.explained_variance_score(truth, truth + 0.2) == 1


def test_narrow_types_are_summed_in_float64():
    values = np.full(100_000, 0.1, np.float32)
    assert metrics.mean_absolute_error(values, 0 * values) == pytest.approx(float(values[0]), rel=1e-14)
    assert metrics.max_error(np.array([255], np.uint8), np.array([0], np.uint8)) == 255


def test_warnings_name_the_caller_and_obey_scikit_learns_filters():
    with pytest.warns(metrics.UndefinedMetricWarning, match="never predicted") as caught:
        assert metrics.precision_score([0, 1], [0, 0]) == 0
    assert caught[0].filename == __file__
    assert isinstance(pickle.loads(pickle.dumps(caught[0].message)), metrics.UndefinedMetricWarning)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sklearn.exceptions.UndefinedMetricWarning)
        metrics.precision_score([0, 1], [0, 0])
