"""Matches a shard of someone else's predictions to the truth, and accounts for every row on both sides."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fasteval.engine.pairs import Indexed, combined
from fasteval.engine.rows import Array, Ids, Rows, as_bits, taken
from fasteval.kernels.grouping import put
from fasteval.kernels.pairs import count_offers


class Conflict(NamedTuple):
    """A truth row whose pair was offered with several values."""

    row: int
    values: list[float]


class Match:
    """Where each offered row belongs in the truth. One match serves all the prediction columns of a table."""

    def __init__(self, truth: Indexed, offered: Rows, on: tuple[str, ...]) -> None:
        self._pairs = pairs = truth.pairs(on)
        self._groups, items = pairs.sorted_like(Ids.of(offered, "user"), combined(offered, on))
        self.found, self.extra, self.duplicate, self._has_repeats = truth.count, 0, 0, False
        # Rows that arrive in the truth's order need no probe, unless a repeated pair could be given two values.
        is_same_users = np.array_equal(self._groups.starts[:-1], pairs.groups.starts)
        self._is_in_order = is_same_users and not pairs.repeats and items.equals(pairs.item_ids)
        if not self._is_in_order:
            self._at = pairs.locate(self._groups, items)
            counts = np.zeros((truth.count + 1, 2), np.int32)
            self.found, self.extra, self.duplicate, self._has_repeats = count_offers(pairs.firsts, self._at, counts)

    def values(self, offered: Array) -> tuple[Array, Conflict | None]:
        """Give an offered column in the order of the truth's rows, with NaN where nothing was offered."""
        pairs, offered = self._pairs, self._groups.sort(offered)
        if self._is_in_order:
            return pairs.groups.restore(offered), None
        values = np.empty(len(pairs) + 1) if self.found == len(pairs) else np.full(len(pairs) + 1, np.nan)
        put(as_bits(offered), as_bits(self._at), as_bits(values))
        conflict = self._conflict(offered, taken(values, self._at)) if self._has_repeats else None
        return pairs.groups.restore(taken(values, pairs.firsts) if pairs.repeats else values[:-1]), conflict

    def is_extra(self) -> Array:
        """Mark the offered rows whose pair is not in the truth."""
        if self._is_in_order:
            return np.zeros(self.found, np.bool_)
        return self._groups.restore(self._at == len(self._pairs))

    def _conflict(self, offered: Array, taken_values: Array) -> Conflict | None:
        same = (offered == taken_values) | (np.isnan(offered) & np.isnan(taken_values))
        if not len(differing := np.flatnonzero(~same & (self._at < len(self._pairs)))):
            return None
        at = self._at[differing[0]]
        return Conflict(int(self._pairs.groups.row_at(at)[0]), np.unique(offered[self._at == at]).tolist())


def repeated_values(values: Iterable[float]) -> str:
    return "more than once, as " + " and ".join(repr(float(value)) for value in sorted(values)[:4])
