"""One shard's top-k table, from which each list metric is a short function."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fasteval.engine.pairs import Indexed, Pairs, top_rows
from fasteval.engine.rows import Array, Ids, Rows, row_count, taken


class Ranked(NamedTuple):
    """Rows in order of user and rank. `rank` counts from 1."""

    user: Array
    rank: Array
    row: Array  # the place among the rows that were ranked

    @classmethod
    def of(cls, starts: Array, scores: Array, sizes: Array, users: Array, items: Array | None, seed: int) -> Ranked:
        user = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        return cls(user, _counted_within(sizes), top_rows(starts, scores, sizes, users, items, seed))


class Relevance:
    """A shard's truth: each pair's gain, and each user's number of relevant items and best possible list."""

    def __init__(self, truth: Indexed, gains: Array, depth: int) -> None:
        self.pairs = pairs = truth.pairs()
        self.user_count, starts = truth.users.size, pairs.groups.starts
        # By sorted row, with a last one for no row. A repeated pair counts once, with its higher gain.
        self.gains = np.append(pairs.groups.sort(gains).clip(0), 0.0)
        if pairs.repeats:
            own, self.gains = self.gains[:-1], np.zeros_like(self.gains)
            np.maximum.at(self.gains, pairs.firsts, own)
        self.relevant = self.count_by_user(self.gains > 0)
        sizes = np.minimum(self.relevant, depth)
        self.ideal = Ranked.of(starts, self.gains, sizes, truth.users.ids.keys, None, 0)
        self._best_gains: dict[int, Array] = {}

    def count_by_user(self, mask: Array) -> Array:
        """Count each user's marked rows."""
        return np.diff(np.cumsum(np.append(False, mask))[self.pairs.groups.starts])

    def best_gain(self, cutoff: int) -> Array:
        if cutoff not in self._best_gains:
            user, rank, row = self.ideal
            gains = np.where(rank <= cutoff, taken(self.gains, row) * _discounts(rank), 0)
            self._best_gains[cutoff] = np.bincount(user, gains, self.user_count)
        return self._best_gains[cutoff]


class TopLists:
    """One model's lists for a shard. Users and items have the truth's codes, and further ones where they are new."""

    def __init__(self, rows: Rows, truth: Relevance, training: Rows | None, exclude_seen: bool) -> None:
        self.truth, self.count = truth, row_count(rows)
        listed = Indexed(rows, truth.pairs.users.copy())
        self.pairs = Pairs(listed.users, listed.by_user(), Ids.of(rows, "item"), truth.pairs.items.copy())
        self.starts = self.pairs.groups.starts
        self.at = truth.pairs.locate_sorted(self.starts, self.pairs.item_codes, self.pairs.items)
        # Only the first row of a pair counts. None means that every row does.
        self.counted = self.pairs.firsts == np.arange(self.count) if self.pairs.repeats else None
        # The number of items in each user's list, as it was given and as it is scored.
        self.given_lengths = self.lengths = self._count_by_user()
        self.is_seen = None if training is None else self.pairs.are_among(training)
        self.seen_count = 0 if self.is_seen is None else self.count_where(self.is_seen)
        if exclude_seen and self.is_seen is not None:
            self.counted = ~self.is_seen if self.counted is None else self.counted & ~self.is_seen
            self.lengths = self._count_by_user()

    def _count_by_user(self) -> Array:
        return np.diff(self.starts if self.counted is None else np.cumsum(np.append(False, self.counted))[self.starts])

    def count_where(self, mask: Array) -> int:
        return int(np.count_nonzero(mask if self.counted is None else mask & self.counted))

    def best_of_repeats(self, scores: Array) -> Array:
        """Give every row of a pair the best of the pair's scores."""
        if not self.pairs.repeats:
            return scores
        best = scores.copy()
        np.maximum.at(best, self.pairs.firsts, scores)
        return taken(best, self.pairs.firsts)

    def top(self, scores: Array, depth: int, seed: int) -> Ranked:
        """Rank each user's `depth` best items by these scores, which are in the order of the sorted rows."""
        starts, items, users = self.starts, self.pairs.item_ids.keys, self.pairs.users.ids.keys
        sizes = np.minimum(self.lengths, depth)
        if self.counted is None:
            return Ranked.of(starts, scores, sizes, users, items, seed)
        rows = np.flatnonzero(self.counted).astype(np.uint32)
        starts = np.searchsorted(rows, starts).astype(np.uint32)
        ranked = Ranked.of(starts, taken(scores, rows), sizes, users, taken(items, rows), seed)
        return ranked._replace(row=taken(rows, ranked.row))


class Hits:
    """The relevant items among each scored user's first `cutoff`, in order of user and rank."""

    def __init__(self, lists: TopLists, top: Ranked, cutoff: int) -> None:
        truth, gains = lists.truth, taken(lists.truth.gains, taken(lists.at, top.row))
        hits = np.flatnonzero((gains > 0) & (top.rank <= cutoff))
        self._scored, self._user_count = truth.relevant > 0, truth.user_count
        self.cutoff = cutoff
        # For each hit:
        self.user, self.rank, self.gain, self.row = top.user[hits], top.rank[hits], gains[hits], top.row[hits]
        self.discount = _discounts(self.rank)
        counts = np.bincount(self.user, minlength=self._user_count)
        self.nth = _counted_within(counts)
        # For each user who has a relevant item:
        self.count, self.relevant = counts[self._scored], truth.relevant[self._scored]
        self.best_gain = truth.best_gain(cutoff)[self._scored]

    def total(self, values: Array) -> Array:
        """Sum a value for each hit into one for each user."""
        return np.bincount(self.user, values, self._user_count)[self._scored]


def _counted_within(sizes: Array) -> Array:
    """Count from 1 within each of consecutive groups of these sizes."""
    starts = np.cumsum(sizes, dtype=np.int32) - sizes.astype(np.int32)
    return np.asarray(np.arange(1, sizes.sum() + 1, dtype=np.int32) - np.repeat(starts, sizes))


def _discounts(ranks: Array) -> Array:
    return taken(1 / np.log2(np.arange(ranks.max(initial=0) + 1).clip(1) + 1), ranks)
