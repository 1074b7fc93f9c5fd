import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fasteval.errors import InputError, UsageError
from fasteval.metrics import Tally
from fasteval.scale import USUAL_SCALES, RatingScale, infer_scale

STARS = RatingScale(0.5, 5, 0.5)


def infer(values, counts=None):
    return infer_scale(np.array(values, float), np.array(counts or [1] * len(values)))


@pytest.mark.parametrize(
    ("spec", "scale"),
    [
        ("0.5:5:0.5", STARS),
        ((0.5, 5, 0.5), STARS),
        (STARS, STARS),
        ("1:5", RatingScale(1, 5, 1)),
        ("-10:10:bins", RatingScale(-10, 10, None)),
        ((0, 1, None), RatingScale(0, 1, None)),
    ],
)
def test_parse(spec, scale):
    assert RatingScale.parse(spec) == scale


@pytest.mark.parametrize(
    "spec",
    ["5", "a:b", "1:2:3:4", "5:1", "1:5:0", "1:5:-1", "1:5:3", "1:inf", "1:5:nan", "0:1001", "2:2:bins", 5],
)
def test_bad_scales_are_refused(spec):
    with pytest.raises(UsageError, match="scale"):
        RatingScale.parse(spec)


def test_levels():
    assert RatingScale(0, 0.3, 0.1).levels.tolist() == [0, 0.1, 0.2, 0.3]
    assert RatingScale(0, 20, None).levels.tolist() == list(range(1, 20, 2))
    assert RatingScale(3, 3).levels.tolist() == [3]


def test_nearest_goes_up_on_ties_and_stops_at_the_ends():
    values = [-7, 0.74, 0.75, 3.25 - 1e-12, 3.25 - 1e-8, 99, math.inf, -math.inf, math.nan]
    np.testing.assert_array_equal(STARS.nearest(values), [0.5, 0.5, 1, 3.5, 3, 5, 5, 0.5, math.nan])


def test_float32_levels_are_on_the_scale():
    scale = RatingScale(0.1, 1.1, 0.1)
    stored = scale.levels.astype(np.float32).astype(float)
    assert scale.holds(stored)
    assert scale.covers(stored).all()
    assert not scale.covers(np.array([0.099, 1.101])).any()


@given(
    st.sampled_from([*USUAL_SCALES, RatingScale(-1, 1, 0.1), RatingScale(0, 3, None)]),
    st.floats(-12, 12) | st.integers(-240, 240).map(lambda twentieths: twentieths / 20),
)
def test_the_kernel_picks_the_same_level(scale, value):
    tally = Tally(scale).update([float(scale.low)], [value])
    assert tally.labels[-1] == scale.nearest(value)


@pytest.mark.parametrize(
    ("values", "spec"),
    [
        ([0, 1], "0:1"),
        ([2, 4], "1:5"),
        ([0, 3], "0:5"),
        ([1, 3.5], "0.5:5:0.5"),
        ([0, 3.5], "0:5:0.5"),
        ([9, 10], "1:10"),
        ([0, 7], "0:10"),
        ([-1, 0, 1], "-1:1"),
        (list(range(1, 12)), "1:11"),
        ([20, 40, 100], "20:100:20"),
        ([0.1, 0.2, 0.4], "0.1:0.4:0.1"),
        ([42], "42:42"),
        ([-10, math.pi, 10], "-10:10:bins"),
    ],
)
def test_infer(values, spec):
    assert infer(values) == RatingScale.parse(spec)


@pytest.mark.parametrize(
    ("values", "counts", "code"),
    [([-1, 1, 2, 3, 4, 5], None, -1), ([1, 2, 3, 4, 5, 99], None, 99), ([0, 5, 10], [9, 2, 3], 0)],
)
def test_a_likely_code_for_unrated_stops_the_run(values, counts, code):
    with pytest.raises(InputError, match=f"--unrated={code}"):
        infer(values, counts)
