"""Counts, for each user, the pairs of rows that predictions put in the truth's order."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fasteval.engine.groups import Groups
from fasteval.engine.rows import Array, taken
from fasteval.kernels.ranking import count_pairs


class PairCounts(NamedTuple):
    """By user. Only pairs with different true values count."""

    pairs: Array
    concordant: Array
    tied: Array

    @classmethod
    def of(cls, truth: Array, scores: Array, order: Array, user_codes: Array, users: int) -> PairCounts:
        """Count them, given the `order` that sorts the scores."""
        distinct, levels = ([0, 1], truth) if truth.dtype == np.bool_ else np.unique(truth, return_inverse=True)
        groups = Groups.of(taken(user_codes, order), users)
        order, counts = groups.sort(order), np.empty((users, 3))
        tree, alike = np.zeros((2, len(distinct) + 1), np.int64)
        count_pairs(groups.starts, taken(levels.astype(np.int32), order), taken(scores, order), tree, alike, counts)
        return cls(*counts.T)
