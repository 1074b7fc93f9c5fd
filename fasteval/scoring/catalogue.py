"""The items of the training rows, from the most popular down, and the baseline lists that are made from them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fasteval.engine.dictionary import Dictionary, Totals
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Array, Ids, Rows, marked, taken
from fasteval.engine.steps import Shard
from fasteval.io.ids import Purpose
from fasteval.kernels.hashing import pair_units
from fasteval.kernels.unseen import pick_unseen
from fasteval.splits.dataset import Dataset
from fasteval.splits.labelling import HELD, TRAINING_ROWS

BASELINES = ("popular", "random")


@dataclass(frozen=True)
class Catalogue:
    """An item's code is its place by popularity. Each array has a last entry for the items that training lacks."""

    items: Dictionary
    rows: Array
    novelty: Array
    is_head: Array
    test_users: int

    @classmethod
    def of(cls, dataset: Dataset, seed: int) -> Catalogue:
        totals, training_users, test_users = dataset.shards.reduce(_count_users)
        ids, users = totals.dictionary.ids, totals.sums
        # Equally popular items go by their hash, since the order in which shards met them may vary.
        units = np.empty(len(users))
        pair_units(np.zeros_like(ids.keys), ids.keys, seed, int(Purpose.TIES), units)
        order = np.lexsort((-units, -users))
        ids, users = ids.take(order), np.append(users[order], 0)
        items = Dictionary()
        items.encode(ids)
        rows = np.append(dataset.items.sums[dataset.items.dictionary.find(ids), 0, 0], 0)
        return cls(items, rows, np.log2(training_users / users.clip(1)), users > users[items.size // 5], test_users)

    def lists(self, baseline: str, truth: Indexed, training: Rows, depth: int, seed: int) -> Rows:
        """Give each user of the truth the baseline's first `depth` items that are not among their training rows."""
        groups, seen = truth.pairs().sorted_like(Ids.of(training, "user"), Ids.of(training, "item"))
        users, sizes = truth.users.ids, np.full(truth.users.size, min(depth, self.items.size))
        marks, picks = np.full(self.items.size, -1, np.int32), np.empty(sizes.sum(), np.int32)
        draw = baseline == "random", seed, int(Purpose.RANDOM)
        count = pick_unseen(groups.starts, self.items.find(seen), users.keys, *draw, marks, sizes, picks)
        pairs = users.map(lambda values: np.repeat(values, sizes)).columns("user")
        return pairs | self.items.ids.take(picks[:count]).columns("item") | {"rank": np.arange(count, dtype=np.float64)}

    def are_in_head(self, items: Ids) -> Array:
        return taken(self.is_head, self.items.find(items))


def _count_users(shard: Shard) -> tuple[Totals, int, int]:
    """Count the training users of each item, all training users, and the users of the truth."""
    pairs = Indexed(shard[TRAINING_ROWS]).pairs()
    rated = pairs.item_ids.take(marked(pairs.firsts == np.arange(len(pairs)))) if pairs.repeats else pairs.item_ids
    return Totals.counting(rated), pairs.users.size, shard.shared(HELD, Indexed).users.size
