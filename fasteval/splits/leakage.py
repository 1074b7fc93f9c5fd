"""Counts what training rows could give away about test rows."""

from __future__ import annotations

from typing import Any

from fasteval.kernels.match import match
from fasteval.kernels.partition import Partition
from fasteval.shards.shard import Shard, Shards
from fasteval.splits.folds import Split


def count_leakage(shards: Shards, split: Split) -> dict[str, int | None]:
    """Across folds, the sum of each fold's counts."""
    tables = [shards.schemas[table] for table in (split.train_table, split.test_table) if table]
    has_times = all("timestamp" in schema for schema in tables)

    def pairs_and_first_times(shard: Shard) -> tuple[int, int, dict[int, list[Any]]]:
        pairs, untimed, firsts, ranges = 0, 0, {}, shard.ranges()
        for fold in range(split.folds):
            sides = [split.side(shard, fold, "user", "item", test=test) for test in (True, False)]
            tested, trained = (Partition(rows["user_code"], rows["item_code"], None, ranges) for rows in sides)
            pairs += match(tested, trained, values_matter=False).found
            if has_times:
                untimed += sum(rows["timestamp"].null_count() for rows in sides)
                firsts[fold] = [sides[0]["timestamp"].min()][: sides[0].height]
        return pairs, untimed, firsts

    def later_rows(shard: Shard) -> int:
        later = (split.side(shard, fold, test=False)["timestamp"] > min(found) for fold, found in firsts.items())
        return sum(int(rows.sum()) for rows in later)

    pairs, untimed, firsts = shards.reduce(pairs_and_first_times)
    return {"pairs": pairs, "later_rows": shards.reduce(later_rows) if has_times and not untimed else None}
