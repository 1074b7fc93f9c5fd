"""Kept rows come back as they went in, whichever forms they were stored in."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from fasteval.engine import runs
from fasteval.engine.forms import narrowed
from fasteval.engine.groups import Codes, Groups, RunGroups
from fasteval.engine.rows import Ids
from fasteval.engine.spill import Spill

# Each user with the length of a run. Batches of these fall on both sides of the length from which runs move whole.
RUNS = st.lists(st.tuples(st.integers(-3, 9), st.sampled_from([1, 2, 9, 31, 32, 33, 70])), max_size=12)


def users_of(pairs):
    return np.repeat([user for user, _ in pairs], [length for _, length in pairs]).astype(np.int32)


@given(RUNS)
def test_runs_are_grouped_as_their_rows_would_be(pairs):
    users = users_of(pairs)
    codes, rows = Codes.of(Ids(users), lambda ids: ids.keys + 3), np.arange(len(users))
    groups = codes.grouped(13)
    assert isinstance(groups, RunGroups) == (0 < 8 * np.count_nonzero(np.diff(users, prepend=99)) <= len(users))
    assert codes.by_row().tolist() == (users + 3).tolist()
    assert groups.sort(rows).tolist() == np.argsort(users, kind="stable").tolist()
    assert groups.restore(groups.sort(rows)).tolist() == rows.tolist()
    assert groups.sizes.tolist() == np.bincount(users + 3, minlength=13).tolist()


def test_ids_that_share_a_key_are_different_runs():
    assert Ids(np.zeros(80, np.int64), np.repeat([1, 2], 40)).long_runs().tolist() == [0, 40, 80]


@given(st.lists(RUNS, min_size=1, max_size=3), st.booleans())
def test_every_row_keeps_its_user_and_its_order(tmp_path_factory, batches, is_spilled):
    users, kept, first = list(map(users_of, batches)), [], 0
    for own in users:
        rows = {"user": own, "row": np.arange(first, first + len(own))}
        kept.append(runs.Run.of(rows, Groups.by_hash(Ids(own), 4)))
        first += len(own)
    if all(run.forms == kept[0].forms for run in kept):
        kept = [runs.merged(kept, lambda size: None)[0]]
    with Spill(tmp_path_factory.getbasetemp()) as spill:
        kept = list(map(spill.write, kept)) if is_spilled else kept
        shards = [dict(runs.read(kept, group, group + 1)) for group in range(4)]
    for shard in shards:
        assert shard["user"].tolist() == np.concatenate(users)[shard["row"]].tolist()
        assert (np.diff(shard["row"]) > 0).all()
    assert sum(len(shard["row"]) for shard in shards) == first
    assert sum(len(set(shard["user"])) for shard in shards) == len(set(np.concatenate(users)))


@pytest.mark.parametrize(
    ("values", "stored_type"),
    [
        ([1.5, -2.0, 63.5], np.int8),
        ([100.0, -128.0], np.int8),
        ([0, 2**32 - 1], np.uint32),
        ([10**15, 10**6], np.uint32),
        *(([1.0, odd], np.float64) for odd in (0.25, 128.0, -0.0, np.nan, np.inf, 1e300, 2.0**52 + 3)),
        *(([1, odd], np.int64) for odd in (-1, 2**32, 2**62 + 1)),
    ],
)
def test_a_column_is_narrowed_only_if_every_bit_comes_back(values, stored_type):
    stored, form = narrowed(column := np.array(values))
    assert (stored.dtype, form.widened(stored).tobytes()) == (stored_type, column.tobytes())


def test_a_frame_is_kept_narrow_and_exact():
    frame = pl.DataFrame(
        {
            "user": np.repeat([2**62, -7], 500),
            "rating": np.tile([0.5, 4], 500),
            "zeros": np.tile([0.0, -0.0], 500),
            "gaps": [None, 1] * 500,
            "text": ["é", None] * 500,
        }
    )
    run = runs.Run.of(runs.frame_as_rows(frame), None)
    assert [run.columns[name].values.nbytes for name in ("user", "rating")] == [32, 1000]
    back = runs.rows_as_frame(runs.read([run]))
    assert_frame_equal(back, frame, check_exact=True)
    assert np.signbit(back["zeros"].to_numpy()).sum() == 500
