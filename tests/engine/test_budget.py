import re

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest

import fasteval as fe
from fasteval.engine import budget, local, store
from fasteval.engine.budget import Budget, parse_size
from fasteval.engine.rows import Ids
from fasteval.engine.runs import Run
from fasteval.engine.sketch import Sketch
from tests.reference import assert_agrees


def ratings(rows, users, items):
    row = np.arange(rows)
    return pl.DataFrame({"user": row * users // rows, "item": row * 7 % items, "rating": row * row % 5 + 1})


def named_size(refusal):
    return re.search(r"needs a budget of (\S+)\. ", str(refusal.value))[1]


@pytest.fixture
def no_fixed_costs(monkeypatch):
    """Let a few megabytes be a budget that is shared out as gigabytes are."""
    for name in ("LEAST_BUDGET", "_FIXED_BYTES", "_POLARS_THREAD_BYTES"):
        monkeypatch.setattr(budget, name, 0)
    monkeypatch.setattr(local, "_FRAME_ROWS", 1000)


STRAINS = {
    "table of items.*about 20,000": lambda **how: fe.describe(ratings(40_000, 4000, 20_000), **how),
    "table of items.*about 1,000": lambda **how: fe.evaluate(
        ratings(4000, 400, 1000), models=["item-mean"], split="kfold", folds=12, **how
    ),
    "one user's": lambda **how: fe.evaluate(ratings(100_000, 1, 100_000), models=["user-mean"], **how),
    "confusion matrices": lambda **how: fe.evaluate(ratings(500, 50, 50), models=["user-mean"], scale="0:9:0.1", **how),
}


@pytest.mark.usefixtures("no_fixed_costs")
@pytest.mark.parametrize("cause", STRAINS)
def test_the_budget_that_a_refusal_names_gives_the_same_report(cause):
    job = STRAINS[cause]
    with pytest.raises(fe.LimitError, match=cause) as refusal:
        job(memory="700KB")
    assert_agrees(job(memory=named_size(refusal)).to_dict(), job().to_dict())


@pytest.mark.parametrize("cores", [1, 2, 64])
def test_a_named_budget_allows_for_the_workers_that_it_adds(cores):
    with pytest.raises(fe.LimitError) as refusal:
        Budget(700_000_000, cores).require(0, "This", each_worker=1e8)
    size = parse_size(named_size(refusal))
    assert Budget(size, cores).holds(0, each_worker=1e8)
    assert not Budget(size * 9 // 10, cores).holds(0, each_worker=1e8)


@pytest.mark.usefixtures("no_fixed_costs")
def test_giant_users_take_turns_only_under_a_tight_budget(monkeypatch):
    at_once, run = [], local.LocalShards.run

    def watched(shards, step):
        at_once.append((shards.at_once, shards.count))
        return run(shards, step)

    monkeypatch.setattr(local.LocalShards, "run", watched)
    giants = ratings(30_000, 3, 100)
    with pytest.raises(fe.LimitError, match="one user's") as refusal:
        fe.describe(giants, memory="700KB")
    fe.describe(giants, memory=named_size(refusal))
    assert at_once[0][0] == 1 < at_once[0][1]
    fe.describe(giants, memory="1GB")
    assert at_once[-1][0] == at_once[-1][1]


def test_kept_rows_give_way_when_the_process_has_grown(monkeypatch, tmp_path):
    resident = [0]
    monkeypatch.setattr(store, "_resident_bytes", lambda: resident[0])
    run = Run.of({"value": np.linspace(0, 1, 1000)}, None)
    with store.Store(10**6, 2 * 10**6, tmp_path) as kept:
        kept.keep([run])
        assert not any(tmp_path.iterdir())
        resident[0] = 2 * 10**6
        kept.keep([run])
        assert any(tmp_path.iterdir())


def test_wide_rows_are_written_in_groups_of_bounded_bytes(tmp_path):
    wide = ratings(2000, 200, 100).with_columns(review=pl.lit("x" * 2000))
    fe.split(wide, out=tmp_path, memory="10MB")
    footer = pq.read_metadata(tmp_path / "train.parquet")
    assert footer.num_rows == 1800
    assert max(footer.row_group(group).num_rows for group in range(footer.num_row_groups)) * 2000 <= 1 << 20


@pytest.mark.parametrize("count", [1, 4000, 5000, 300_000])
def test_a_sketch_counts_distinct_ids_of_any_width(count):
    sketch = Sketch(Ids(np.arange(count // 2, dtype=np.int32)))
    sketch.add(Ids(np.arange(count)))
    assert sketch.count == pytest.approx(count, rel=0.05)
