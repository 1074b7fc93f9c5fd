"""What the lists show, whether or not it is relevant."""

from __future__ import annotations

import numpy as np

from fasteval.engine.rows import Array, taken
from fasteval.scoring.catalogue import Catalogue
from fasteval.scoring.toplists import Ranked, TopLists


class Shown:
    """The items among each user's first `cutoff`."""

    def __init__(self, catalogue: Catalogue, lists: TopLists, top: Ranked, cutoff: int) -> None:
        is_shown = top.rank <= cutoff
        self.catalogue, self._truth, self._user = catalogue, lists.truth, top.user[is_shown]
        self._codes = catalogue.items.find(lists.pairs.item_ids.take(top.row[is_shown]))
        self._lengths = self._total(None)
        self.has_list = self._lengths > 0

    def mean(self, by_item: Array) -> Array:
        """Average a value of the catalogue's items over each scored user's list. An empty list gives 0."""
        return np.asarray(self._total(taken(by_item, self._codes)) / self._lengths.clip(1))

    def _total(self, values: Array | None) -> Array:
        users = self._truth.user_count
        return np.bincount(self._user, values, users)[:users][self._truth.relevant > 0]


class Exposure:
    """How many times each item of the catalogue is shown."""

    def __init__(self, times: Array, catalogue_size: int) -> None:
        """Items that are never shown may be left out of `times`."""
        self._times, self._size = times, catalogue_size

    @property
    def coverage(self) -> float:
        return int(np.count_nonzero(self._times)) / self._size

    @property
    def gini(self) -> float | None:
        if not (total := self._times.sum()):
            return None
        places = np.arange(self._size - len(self._times), self._size) + 1
        return float((2 * places - self._size - 1) @ np.sort(self._times) / (self._size * total))
