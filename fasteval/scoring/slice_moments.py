"""The sums that each slice's intervals come from, for ratings and for lists."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fasteval.engine.budget import Budget
from fasteval.engine.dictionary import Dictionary, Totals
from fasteval.engine.rows import Array
from fasteval.metrics.intervals import Moments, grouped_sums

# By figure: the columns that it is worked out from, with a value for each user in each slice.
Columns = Mapping[str, Sequence[Array]]


class SliceMoments(NamedTuple):
    by_figure: dict[str, Totals]

    @classmethod
    def of(cls, slices: Dictionary, codes: Array, columns: Columns) -> SliceMoments:
        sums = {key: grouped_sums(own, codes, slices.size) for key, own in columns.items()}
        return cls({key: Totals.of(slices, own) for key, own in sums.items()})

    def find(self, slices: Dictionary, place: int) -> dict[str, Moments]:
        """Give the moments, by figure, of the slice that has this place among the `slices`."""
        one_slice = slices.ids.take(np.array([place]))
        return {
            key: Moments.from_sums(totals.sums[totals.dictionary.find(one_slice)[0]])
            for key, totals in self.by_figure.items()
        }


def require_room(budget: Budget, slices: int, models: int, columns: Columns) -> None:
    """Refuse slices whose sums would not fit. Each holds the product of every two columns."""
    if budget.can_be_kept:
        need = 8 * slices * sum((len(own) + 2) ** 2 for own in columns.values())
        what = f"The intervals of {models:,} models in {slices:,} slices"
        budget.require(need, what, 35, ", or give fewer models or slices", each_worker=3 * need)
