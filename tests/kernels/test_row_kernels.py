"""The kernels behind reading, splitting and matching, each against a plain reading of its definition."""

import csv
import io
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fasteval.io import ids
from fasteval.kernels.census import Found, take_census
from fasteval.kernels.shuffle import ShuffledFolds
from tests import reference


@pytest.mark.parametrize(
    "sizes",
    [
        [1, 1],
        [3, 7],
        [9, 0, 55],
        [0, 0, 3, 4],
        [300] * 5,
        [2] * 20,
        [1] * 255,
        [9, 3_300_000],
        [70_000, 1_100_000, 5, 400_000],
    ],
    ids=len,
)
@pytest.mark.parametrize("seed", [0, 42, 2**32 - 1])
def test_folds_are_cuts_of_numpys_permutation(sizes, seed):
    expected = np.empty(sum(sizes), np.uint8)
    expected[np.random.RandomState(seed).permutation(sum(sizes))] = np.repeat(np.arange(len(sizes)), sizes)
    shuffled, rows = ShuffledFolds(sizes, seed), sum(sizes)
    for start, stop in [(0, rows), (1, rows - 1), (rows // 3, rows // 2), (rows, rows)]:
        assert np.array_equal(shuffled.labels(start, stop), expected[start:stop])
    with pytest.raises(ValueError, match="not among"):
        shuffled.labels(0, rows + 1)


@given(st.lists(st.lists(st.text('a07,"\n é', max_size=30), min_size=2, max_size=4), min_size=1, max_size=30))
def test_census_counts_the_records_that_a_writer_wrote(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    data = text.getvalue().encode()
    census = take_census(data, ord(","), 3)
    assert (census.records, census.end, census.lines, census.runaway) == (
        len(rows),
        len(data),
        data.count(b"\n"),
        -1,
    )
    assert census.found & Found.IRREGULAR == (Found.RAGGED if any(len(row) != 3 for row in rows) else 0)
    assert bool(census.found & Found.NON_ASCII) == (not data.isascii())


@pytest.mark.parametrize("offset", range(55, 70))
@pytest.mark.parametrize(
    ("line", "found"),
    [
        (b"10,0.5,0\r\n", 0),
        (b"1,007,3\n", Found.PADDED),
        (b"1,+7,3\n", Found.PADDED),
        (b'1,7"disc,3\n', Found.STRAY_QUOTE),
        (b"1,2,3,4\n1,2\n", Found.RAGGED),
        (b"1,2\r,3\n", Found.LONE_CR),
    ],
)
def test_census_sees_an_oddity_on_either_side_of_a_word_boundary(offset, line, found):
    assert take_census(b"1,1," + b"1" * (offset - 5) + b"\n" + line, ord(","), 3).found == found


@given(st.lists(st.text(min_size=1) | st.integers(-(2**64), 2**64).map(str) | st.sampled_from(["-0", "007", "-", "0"])))
def test_text_keys_follow_the_documented_hash(labels):
    labels = [*labels, str(2**63), str(2**63 - 1), str(-(2**63)), "exactly8"]
    assert ids.keys(pl.Series(["padding", *labels])[1:]).view(np.uint64).tolist() == list(map(reference.key, labels))


def test_the_stable_hash_never_changes():
    units = ids.pair_units(pl.Series([1, -5]), pl.Series(["31", "B00005N7P0"]), 42, ids.Purpose.SPLIT)
    assert units.tolist() == [0.6547620462211089, 0.25960250546668007]


def test_every_job_stays_in_bounds():
    script = """
import fasteval as fe
from tests import reference
truth = reference.ratings(text=True)
for split in ("kfold", "last"):
    fe.evaluate(truth, split=split, top=2, audit=True)
fe.score(truth, reference.predictions(truth)[5:], missing="drop", memory="60KB")
print(fe.rank(truth, reference.recommendations(truth), k=[1, 5, 500], train=truth[:50]).cutoffs)
"""
    run = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, capture_output=True
    )
    assert run.stdout.strip() == b"[1, 5, 500]", run.stderr.decode()
