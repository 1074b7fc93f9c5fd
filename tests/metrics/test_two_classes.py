"""The areas and the losses of probabilities give what scikit-learn gives."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.metrics
from hypothesis import given, settings
from hypothesis import strategies as st

from fasteval import metrics
from fasteval.errors import InputError
from tests.metrics.test_against_sklearn import TWO_CLASSES, assert_same, column, draw_options, outcome

ALPHABETS = [[0, 1], [-1, 1], [2, 5], [0.0, 1.0], [False, True], ["no", "yes"]]


@pytest.mark.parametrize("name", TWO_CLASSES)
@settings(max_examples=150, deadline=None, derandomize=True)
@given(data=st.data())
def test_values_warnings_and_refusals_agree(name, data):
    rows, alphabet = data.draw(st.integers(1, 12)), data.draw(st.sampled_from(ALPHABETS))
    truth = np.array(data.draw(column(st.sampled_from(alphabet), rows)))
    chances = column(st.sampled_from([0.0, 0.25, 0.5, 1.0]) | st.floats(0, 1), rows)
    scores = np.array(data.draw(chances))
    if "loss" in name and data.draw(st.booleans()):
        scores = np.c_[data.draw(st.just(1 - scores) | chances), scores]
    choices = {
        "sample_weight": column(st.sampled_from([0, 1, 3]) | st.floats(0.01, 9), rows).filter(any),
        "max_fpr": st.sampled_from([0, 0.25, 0.5, 1, 2]) | st.floats(0.01, 1),
        "pos_label": st.sampled_from(alphabet),
        "labels": st.sampled_from([alphabet, alphabet[::-1], alphabet[:1]]),
        "normalize": st.booleans(),
        "scale_by_half": st.booleans(),
    }
    options = draw_options(data, name, choices)
    ours, our_warnings = outcome(getattr(metrics, name), truth, scores, **options)
    if (
        len(set(truth[np.array(options.get("sample_weight", [1] * rows)) > 0])) < 2
        and 0 < options.get("max_fpr", 1) < 1
    ):
        del options["max_fpr"]  # Its partial area fails where a class weighs nothing.
    theirs, their_warnings = outcome(getattr(sklearn.metrics, name), truth, scores, **options)
    assert_same(ours, float(theirs) if isinstance(theirs, float) else theirs)
    assert our_warnings == their_warnings


@pytest.mark.parametrize("name", TWO_CLASSES)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_ties_across_many_blocks_agree(name, is_weighted, monkeypatch):
    monkeypatch.setattr("fasteval.metrics.areas.BLOCK_ROWS", 64)
    random = np.random.default_rng(0)
    scores = random.random(3000).round(2)
    truth, weights = random.random(3000) < scores, random.random(3000) if is_weighted else None
    chunked = pl.concat([pl.Series(scores[:7]), pl.Series(scores[7:])], rechunk=False)
    expected = getattr(sklearn.metrics, name)(truth, scores, sample_weight=weights)
    assert_same(getattr(metrics, name)(pd.Series(truth), chunked, sample_weight=weights), float(expected))


@pytest.mark.parametrize("name", TWO_CLASSES)
@pytest.mark.parametrize(
    ("truth", "scores", "message"),
    [
        ([0, 1, 2], [0.1, 0.2, 0.3], "takes two classes"),
        (["a", "b", "c"], [0.1, 0.2, 0.3], "takes two classes"),
        ([0, 1, 1], [0.1, np.nan, 0.3], r"\[1\] = nan is not a finite number"),
        ([0, 1, 1], [-np.inf, 0.2, 0.3], r"\[0\] = -inf is not a finite number"),
        ([0, np.nan, 1], [0.1, 0.2, 0.3], r"y_true\[1\] = nan"),
        ([0, 1], [0.1], "same number of rows"),
        ([], [], "nothing to score"),
    ],
)
def test_bad_input_is_refused(name, truth, scores, message):
    with pytest.raises(InputError, match=message):
        getattr(metrics, name)(truth, scores)


@pytest.mark.parametrize("loss", [metrics.log_loss, metrics.brier_score_loss])
def test_losses_need_probabilities_of_two_classes(loss):
    with pytest.raises(InputError, match=r"y_proba\[1\] = 1.5 is not a probability"):
        loss([0, 1], [0.5, 1.5])
    with pytest.raises(InputError, match="takes two classes"):
        loss([0, 1], [[0.2, 0.3, 0.5]] * 2)
    assert loss([0, 1], pl.DataFrame({"no": [0.75, 0.5], "yes": [0.25, 0.5]})) == loss([0, 1], [0.25, 0.5])
