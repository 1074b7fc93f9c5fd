"""The kernels on their own. test_jit.py repeats this file with bounds checks, and with the JIT off."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fasteval.kernels import tally
from fasteval.kernels.chunks import aligned, blocks
from fasteval.kernels.labels import half_range
from fasteval.kernels.tally import STRIP

LENGTHS = [0, 1, 7, STRIP - 1, STRIP, STRIP + 1, 2 * STRIP + 9]
ONE_TO_FIVE = (0.5, 1.0, 5.0, 1.0, 5.0)


def run(truth, prediction, weights):
    sums, liked, cells = np.zeros((-(-len(truth) // STRIP), tally.SUMS)), np.zeros(4), np.zeros(50)
    seen = None if weights is None else np.zeros(25, bool)
    scratch = np.empty(STRIP, np.uint32)
    with np.errstate(all="ignore"):
        outside = tally.tally_rows(
            truth, prediction, weights, sums, (4.0, 4.0), liked, ONE_TO_FIVE, cells, seen, scratch
        )
    return sums, liked, cells, seen, outside


@pytest.mark.parametrize("rows", LENGTHS)
@pytest.mark.parametrize("weighted", [False, True])
def test_rows(rows, weighted):
    generator = np.random.default_rng(rows)
    truth, prediction = generator.integers(1, 6, rows).astype(float), generator.normal(3, 2, rows)
    weights = generator.integers(0, 3, rows).astype(float) if weighted else np.ones(rows)
    sums, liked, cells, seen, outside = run(truth, prediction, weights if weighted else None)

    errors = prediction - truth
    totals = [weights.sum(), weights @ abs(errors), weights @ errors**2]
    assert sums[:, : tally.WORST].sum(axis=0) == pytest.approx(totals, rel=1e-12)
    assert sums[:, tally.WORST].max(initial=0) == abs(errors).max(initial=0)
    for at, values in ((tally.TRUTH, truth), (tally.ERROR, errors)):
        gaps = values - sums[:, at].repeat(STRIP)[:rows]
        assert sums[:, at + 1 : at + 3].sum(axis=0) == pytest.approx([weights @ gaps, weights @ gaps**2])
    assert liked.tolist() == np.bincount(2 * (truth >= 4) + (prediction >= 4), weights, 4).tolist()
    cell = (5 * (truth - 1) + prediction.round().clip(1, 5) - 1).astype(int)
    assert cells[::2].tolist() == np.bincount(cell, weights, 25).tolist()
    assert cells[1::2] == pytest.approx(np.bincount(cell, weights * prediction, 25))
    assert seen is None or seen.nonzero()[0].tolist() == np.unique(cell).tolist()
    assert not outside


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, 1e300, -1e300, 5.01])
def test_wild_values_stay_inside_the_matrix(value):
    values = np.full(40, value)
    sums, _, cells, _, outside = run(values, values, None)
    assert cells[48 if value > 0 else 0] == 40
    assert outside != math.isnan(value)
    assert math.isfinite(sums[0, tally.SQUARED]) == math.isfinite(value)


@pytest.mark.parametrize("rows", LENGTHS)
@pytest.mark.parametrize("order", [np.sort, np.asarray])
def test_groups_are_summed_alike_by_row_and_by_run(rows, order):
    generator = np.random.default_rng(rows)
    codes = order(generator.integers(0, 6, rows, np.int32))
    errors = generator.integers(-3, 4, rows).astype(float)
    parts = [errors[codes == code] for code in range(6)]
    starts = np.append(np.flatnonzero(np.diff(codes, prepend=-1)), rows)
    for coded in ((codes, None), (codes[starts[:-1]], starts)):
        table = np.ones((6, 4))
        tally.tally_groups(np.zeros(rows), errors, *coded, table)
        assert (table - 1).tolist() == [[len(part), part.sum(), abs(part).sum(), part @ part] for part in parts]


def test_half_range():
    assert half_range(np.array([3, -0.5, 4.5] * 20)) == (-0.5, 4.5, True)
    for other in (0.25, 1e-300, 1e12, math.nan, math.inf, -math.inf):
        assert not half_range(np.array([1.0] * 40 + [other, 2.0]))[2]


@given(st.lists(st.integers(0, 30)), st.lists(st.integers(0, 30)), st.integers(1, 40))
def test_pieces_are_views_cut_at_every_boundary(cuts, other_cuts, size):
    values = np.arange(30.0)
    columns = np.split(values, sorted(cuts)), np.split(values, sorted(other_cuts))
    pieces = aligned(*columns, size=size)
    spans = list(pairwise(sorted({*cuts, *other_cuts, *range(0, 30, size), 30})))
    assert [(start, start + len(views[0])) for start, views in pieces] == spans
    for start, views in pieces:
        assert all(view[0] == start and len(view) == len(views[0]) and view.base is values for view in views)
    assert [block[0][0] for block in blocks(*columns, size=size)] == list(range(0, 30, size))


def test_pieces_need_equal_lengths():
    assert aligned(np.zeros(0), []) == []
    with pytest.raises(ValueError, match="equally long"):
        aligned(np.zeros(2), np.zeros(3))
