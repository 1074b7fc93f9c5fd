"""Every function gives what scikit-learn gives: value, type, warnings and refusals."""

import inspect
import math
import warnings

import numpy as np
import pytest
import sklearn.metrics
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from fasteval import metrics

FUNCTIONS = [name for name in metrics.__all__ if name.islower()]
REGRESSION = [name for name in FUNCTIONS if getattr(metrics, name).__module__.endswith("regression")]
TWO_CLASSES = ["average_precision_score", "brier_score_loss", "log_loss", "roc_auc_score"]
CLASSIFICATION = [name for name in FUNCTIONS if name not in REGRESSION + TWO_CLASSES]
ALPHABETS = [
    [0, 1],
    [-1, 1, 2],
    [1, 2, 3, 4, 5, 9],
    [1.0, 2.0, 5.0],
    [False, True],
    ["no", "yes"],
    ["b", "a", "a rather long name", "é"],
    [-(10**15), 1, 2**62, 2**62 + 1],
]


def outcome(function, *columns, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value = function(*columns, **options)
        except ValueError:
            return ValueError, set()
    return value, {each.category.__name__ for each in caught if issubclass(each.category, UserWarning)}


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_same(tuple(ours.values()), tuple(theirs.values()))
    elif isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(theirs, float | np.ndarray):
        assert (np.shape(ours), np.result_type(ours)) == (np.shape(theirs), np.result_type(theirs))
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-12)
    else:
        assert ours == theirs


def draw_options(data, name, choices):
    accepted = inspect.signature(getattr(metrics, name)).parameters
    return {
        key: data.draw(choice, label=key)
        for key, choice in choices.items()
        if key in accepted and (key in ("beta", "average") or data.draw(st.booleans()))
    }


def column(elements, rows):
    return st.lists(elements, min_size=rows, max_size=rows)


def weights(rows):
    # Eighths add up exactly, so that the text of a report does not hang on the last bit.
    return column(st.integers(0, 3), rows) | column(st.integers(0, 40).map(lambda eighths: eighths / 8), rows)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_signature(name):
    def described(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(each.name, each.kind, repr(each.default)) for each in parameters]

    assert described(metrics) == described(sklearn.metrics)


@pytest.mark.parametrize("name", REGRESSION)
@given(data=st.data())
def test_errors(name, data):
    rows = data.draw(st.integers(1, 30))
    truth = data.draw(column(st.integers(-8, 8).map(lambda halves: halves / 2), rows))
    raw = st.floats(-100, 100).map(lambda value: round(value, 6))
    prediction = data.draw(st.just(truth) | column(raw, rows))
    choices = {
        "sample_weight": weights(rows),
        "multioutput": st.sampled_from(["raw_values", "uniform_average", "variance_weighted", "other"]),
        "force_finite": st.booleans(),
    }
    options = draw_options(data, name, choices)
    ours, theirs = (
        outcome(getattr(module, name), truth, prediction, **options) for module in (metrics, sklearn.metrics)
    )
    assert_same(ours, theirs)


@pytest.mark.parametrize("name", CLASSIFICATION)
@settings(max_examples=80)
@given(data=st.data())
def test_classes(name, data):
    rows = data.draw(st.integers(1, 20))
    alphabet = data.draw(st.sampled_from(ALPHABETS))
    label = st.sampled_from(alphabet)
    truth, prediction = data.draw(column(label, rows)), data.draw(column(label, rows))
    choices = {
        "sample_weight": weights(rows),
        "labels": st.lists(label, min_size=1, unique=True),
        "pos_label": label,
        "average": st.sampled_from(["binary", "micro", "macro", "weighted", None]),
        "zero_division": st.sampled_from(["warn", 0, 1.0, np.nan]),
        "beta": st.sampled_from([0, 0.5, 1, 2.0, math.inf]),
        "normalize": st.booleans() if name == "accuracy_score" else st.sampled_from(["true", "pred", "all"]),
        "adjusted": st.booleans(),
        "weights": st.sampled_from(["linear", "quadratic"]),
        "replace_undefined_by": st.sampled_from([0.0, -1.0]),
        "warn_for": st.sampled_from([(), ("precision",), ("recall",)]),
        "target_names": column(st.sampled_from(["x", "y", "quite a long name"]), len(alphabet)),
        "digits": st.integers(0, 5),
        "output_dict": st.booleans(),
    }
    options = draw_options(data, name, choices)
    ours, our_warnings = outcome(getattr(metrics, name), truth, prediction, **options)
    theirs, their_warnings = outcome(getattr(sklearn.metrics, name), truth, prediction, **options)

    if name != "confusion_matrix" and len({*options.get("labels", truth + prediction)}) == 1:
        # scikit-learn passes on the warning about the shape of a matrix that the caller never sees.
        their_warnings -= {"UserWarning"} - our_warnings
    if "sample_weight" not in options and not np.equal(truth, prediction).any():
        # With no row right, scikit-learn's support turns into floats.
        if isinstance(theirs, str):
            ours, theirs = ours.split(), [word.removesuffix(".0") for word in theirs.split()]
            ours = [word.removesuffix(".0") for word in ours]
        elif isinstance(theirs, tuple) and theirs[3] is not None:
            theirs = (*theirs[:3], theirs[3].astype(np.int64))
    assert_same(ours, theirs)
    assert our_warnings == their_warnings


@pytest.mark.parametrize("name", FUNCTIONS)
def test_many_rows_with_real_weights(name):
    generator = np.random.default_rng(0)
    truth = generator.integers(0, 6, 5000)
    prediction = np.where(generator.random(5000) < 0.5, truth, generator.integers(0, 7, 5000))
    options = {"sample_weight": generator.random(5000) - 0.1, "average": "macro", "beta": 2}
    options |= {"output_dict": True, "zero_division": 0}
    accepted = inspect.signature(getattr(metrics, name)).parameters
    options = {key: value for key, value in options.items() if key in accepted}
    if name in REGRESSION:
        truth, prediction = truth + generator.random(5000), prediction + generator.random(5000)
    assert_same(*(outcome(getattr(each, name), truth, prediction, **options) for each in (metrics, sklearn.metrics)))


@pytest.mark.parametrize(
    ("name", "options", "model"),
    [
        ("root_mean_squared_error", {"greater_is_better": False}, LinearRegression()),
        ("r2_score", {}, LinearRegression()),
        ("f1_score", {}, DecisionTreeClassifier(random_state=0)),
        ("fbeta_score", {"beta": 2, "pos_label": 0}, DecisionTreeClassifier(random_state=0)),
        ("cohen_kappa_score", {"weights": "linear"}, DecisionTreeClassifier(random_state=0)),
    ],
)
def test_make_scorer(name, options, model):
    generator = np.random.default_rng(1)
    features = generator.normal(size=(90, 2))
    target = (features[:, 0] + generator.normal(size=90) > 0).astype(int)
    scorers = [sklearn.metrics.make_scorer(getattr(each, name), **options) for each in (metrics, sklearn.metrics)]
    assert_same(*(cross_val_score(model, features, target, scoring=each, error_score="raise") for each in scorers))


@pytest.mark.parametrize("prediction", [[0, 0], [0, 1]])
def test_adjusted_balanced_accuracy_of_one_class(prediction):
    functions = metrics.balanced_accuracy_score, sklearn.metrics.balanced_accuracy_score
    assert_same(*(outcome(function, [0, 0], prediction, adjusted=True)[0] for function in functions))
