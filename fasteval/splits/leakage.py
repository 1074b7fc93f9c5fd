"""Counts what training rows could give away about test rows."""

from __future__ import annotations

from functools import partial

from fasteval.engine.needs import Needs
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import row_count, sliced
from fasteval.engine.steps import Shard
from fasteval.engine.summary import Extent
from fasteval.report.document import Leakage
from fasteval.splits.base import Split
from fasteval.splits.dataset import Dataset
from fasteval.splits.sides import test_rows, training_rows

LEAKAGE_NEEDS = Needs.reading("user", "item") | Needs(training_rows=True, kept_times=True, shard_bytes=48)


def count_leakage(dataset: Dataset) -> Leakage:
    """Count test pairs that are in training, and training rows after the first test, summed over the folds."""
    assert dataset.train is not None
    has_times = dataset.test.seen.has_times and dataset.train.seen.has_times
    pairs, test_times = dataset.shards.reduce(partial(_pairs_and_times, dataset.split, has_times))
    later_rows = dataset.shards.reduce(partial(_later_rows, dataset.split, test_times)) if has_times else None
    return {"pairs": pairs, "later_rows": later_rows}


def _pairs_and_times(split: Split, has_times: bool, shard: Shard) -> tuple[int, dict[int, Extent]]:
    test, count, times = test_rows(shard, split), 0, {}
    for index, (fold, span) in enumerate(zip(split.folds, test.spans, strict=True)):
        tested = test.indexed if len(split.folds) == 1 else Indexed(sliced(test.rows, span))
        if not tested.count:
            continue
        count += int(tested.pairs().are_among(training_rows(shard, split, fold)).sum())
        if has_times:
            times[index] = Extent(int(tested.rows["timestamp"].min()), int(tested.rows["timestamp"].max()))
    return count, times


def _later_rows(split: Split, test_times: dict[int, Extent], shard: Shard) -> int:
    trained = ((training_rows(shard, split, split.folds[index]), extent) for index, extent in test_times.items())
    return sum(int((rows["timestamp"] > extent.low).sum()) for rows, extent in trained if row_count(rows))
