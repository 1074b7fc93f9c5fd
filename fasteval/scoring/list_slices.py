"""The figures of lists in each slice of users, or for the head and the tail of the catalogue."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fasteval.engine.budget import Budget
from fasteval.engine.dictionary import Dictionary
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Array, Ids
from fasteval.engine.steps import Shard
from fasteval.scoring.comparison import comparisons
from fasteval.scoring.slice_moments import Columns, SliceMoments, require_room
from fasteval.scoring.slices import Slicing
from fasteval.scoring.toplists import Relevance
from fasteval.splits.dataset import Dataset
from fasteval.splits.sides import TestRows


class ListSlices(NamedTuple):
    moments: SliceMoments
    mixed: list[Ids]  # a user from each shard who is in several slices

    @classmethod
    def of_users(
        cls, slicing: Slicing, shard: Shard, truth: Indexed, is_scored: Array, columns: Columns, budget: Budget
    ) -> ListSlices:
        slices, codes = slicing.coded(shard, TestRows.whole(truth))
        require_room(budget, slices.size, max(map(len, columns.values())), columns)
        of_user = np.zeros(truth.users.size, np.int32)
        of_user[truth.user_codes] = codes
        mixed = np.flatnonzero(of_user[truth.user_codes] != codes)[:1]
        mixed_users = [Ids.of(truth.rows, "user").take(mixed)] if len(mixed) else []
        return cls(SliceMoments.of(slices, of_user[is_scored], columns), mixed_users)

    @classmethod
    def of_head_and_tail(
        cls, in_head: Array, relevance: Relevance, hits: Mapping[str, Sequence[tuple[Array, Array]]]
    ) -> ListSlices:
        """Give recall for the users with a relevant item in each part, from each hit's user and row in the truth."""
        parts = in_head, ~in_head
        relevant = [relevance.count_by_user(part & (relevance.gains[:-1] > 0)) for part in parts]

        def recalls(users: Array, rows: Array) -> Array:
            found = (np.bincount(users[part[rows]], minlength=relevance.user_count) for part in parts)
            return np.concatenate([own[all_ > 0] / all_[all_ > 0] for own, all_ in zip(found, relevant, strict=True)])

        slices = Dictionary()
        slices.encode(Ids(np.arange(2)))
        groups = np.repeat(np.arange(2, dtype=np.int32), list(map(np.count_nonzero, relevant)))
        columns = {key: [recalls(*own) for own in found] for key, found in hits.items()}
        return cls(SliceMoments.of(slices, groups, columns), [])

    def entries(
        self, slicing: Slicing, dataset: Dataset, names: Sequence[str], reference: str | None
    ) -> Iterator[dict[str, dict[str, object]]]:
        """Yield each slice's entry for every model."""
        first = next(iter(self.moments.by_figure.values()))
        for place, label in slicing.ordered(first, dataset):
            by_figure = self.moments.find(first.dictionary, place)
            if not all(moments.count for moments in by_figure.values()):
                continue
            entries: dict[str, dict[str, object]] = {name: {"by": slicing.by, "slice": label} for name in names}
            for key, moments in by_figure.items():
                estimates = {name: moments.average(index) for index, name in enumerate(names)}
                values = {name: estimate.value for name, estimate in estimates.items()}
                for name, comparison in comparisons(key, values, estimates, reference).items():
                    entries[name] |= {"users": moments.count, key: values[name]} | comparison
            yield entries
