"""Counts, for each user, the pairs of rows that predictions put in the truth's order."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fasteval.engine.groups import Groups
from fasteval.engine.rows import Array, Ids, taken
from fasteval.kernels.ranking import count_pairs
from fasteval.splits.kinds import MAX_FOLDS


class Ordered(NamedTuple):
    """A model's scores, and the order that sorts them."""

    scores: Array
    order: Array


class Raters(NamedTuple):
    """Whose each row is, and the fold that it was tested in, where there are several."""

    codes: Array
    users: int
    folds: Array | None


class PairCounts(NamedTuple):
    """By user. A pair has different true values, and lies in one fold, since each fold has a fit of its own."""

    pairs: Array
    concordant: Array
    tied: Array

    @classmethod
    def of(cls, truth: Array, ordered: Ordered, raters: Raters) -> PairCounts:
        scores, order = ordered
        distinct, levels = ([0, 1], truth) if truth.dtype == np.bool_ else np.unique(truth, return_inverse=True)
        if raters.folds is not None:
            order = Groups.of(taken(raters.folds, order), MAX_FOLDS).sort(order)
        order = Groups.of(taken(raters.codes, order), raters.users).sort(order)
        users = taken(raters.codes, order)
        keys = users if raters.folds is None else users.astype(np.int64) * MAX_FOLDS + taken(raters.folds, order)
        starts = Ids(keys).runs() if len(keys) else np.zeros(1, np.uint32)
        counts, (tree, alike) = np.empty((len(starts) - 1, 3)), np.zeros((2, len(distinct) + 1), np.int64)
        count_pairs(starts, taken(levels.astype(np.int32), order), taken(scores, order), tree, alike, counts)
        return cls(*(np.bincount(users[starts[:-1]], column, raters.users).astype(np.float64) for column in counts.T))
