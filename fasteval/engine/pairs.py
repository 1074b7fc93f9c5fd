"""One shard's rows, indexed by user and by (user, item) pair."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from fasteval.engine.dictionary import Dictionary, ItemCodes
from fasteval.engine.groups import Codes, Groups
from fasteval.engine.rows import Array, Ids, Rows, row_count
from fasteval.io.ids import Purpose
from fasteval.kernels.pairs import find_firsts, locate
from fasteval.kernels.top import pick_top

Result = TypeVar("Result")

_ODD_NUMBERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64).view(np.int64)


class Pairs:
    """Rows sorted by user, with a code for each item. `firsts` points each at the first row of its pair."""

    def __init__(self, users: Dictionary, groups: Groups, items: Ids, known: ItemCodes | None = None) -> None:
        self.users, self.groups, self.items = users, groups, known or ItemCodes(items)
        self.item_ids = items.map(groups.sort)
        self.item_codes = self.items.encode(self.item_ids)
        self.firsts = np.empty(len(self.item_codes), np.int32)
        self.repeats = find_firsts(groups.starts, self.item_codes, _marks(self.items), self.firsts)

    def __len__(self) -> int:
        return len(self.firsts)

    def sorted_like(self, users: Ids, items: Ids) -> tuple[Groups, Ids]:
        """Sort other rows into our order of users, with unknown users last, and give their items in that order."""
        groups = Codes.of(users, self.users.find).grouped(self.users.size + 1)
        return groups, items.map(groups.sort)

    def locate(self, groups: Groups, items: Ids) -> Array:
        """For each row from `sorted_like`, find the first of our rows with its pair. `len(self)` stands for none."""
        return self.locate_sorted(groups.starts, self.items.find(items), self.items)

    def locate_sorted(self, starts: Array, item_codes: Array, items: ItemCodes) -> Array:
        """Locate rows whose users and items have our codes, or further ones from `items`."""
        at = np.empty(len(item_codes), np.int32)
        locate(self.groups.starts, self.item_codes, starts, item_codes, _marks(items), at)
        return at

    def are_among(self, rows: Rows) -> Array:
        """Tell for each of our sorted rows whether one of these rows has its pair."""
        is_found = np.zeros(len(self) + 1, np.bool_)
        is_found[self.locate(*self.sorted_like(Ids.of(rows, "user"), Ids.of(rows, "item")))] = True
        return is_found[self.firsts] if self.repeats else is_found[:-1]


class Indexed:
    """Rows with a dense code for each user. The indexes are built when first asked for, and never change after."""

    def __init__(self, rows: Rows, known_users: Dictionary | None = None) -> None:
        self.rows, self.count, self.users = rows, row_count(rows), known_users or Dictionary()
        # Rows without users, which are only ever summed, have no codes.
        self.codes = Codes.of(Ids.of(rows, "user"), self.users.encode) if "user" in rows else Codes(np.zeros(0))
        self._user_codes: Array | None = None
        self._groups: Groups | None = None
        self._pairs: dict[tuple[str, ...], Pairs] = {}
        self._derived: dict[Callable[[Rows], Any], Any] = {}

    def derived(self, function: Callable[[Rows], Result]) -> Result:
        """Give what a function makes of the rows. It is worked out once, however many jobs share them."""
        if function not in self._derived:
            self._derived[function] = function(self.rows)
        result: Result = self._derived[function]
        return result

    @property
    def user_codes(self) -> Array:
        """Give the code of each row's user."""
        if self._user_codes is None:
            self._user_codes = self.codes.by_row()
        return self._user_codes

    def by_user(self) -> Groups:
        self._groups = self._groups or self.codes.grouped(self.users.size)
        return self._groups

    def pairs(self, on: tuple[str, ...] = ("item",)) -> Pairs:
        """Index the rows by the user and these columns."""
        if on not in self._pairs:
            self._pairs[on] = Pairs(self.users, self.by_user(), combined(self.rows, on))
        return self._pairs[on]

    def highest(self, scores: Array, sizes: Array, seed: int) -> Array:
        """Mark this many of each user's highest rows."""
        groups = self.by_user()
        items = groups.sort(self.rows["item"])
        is_top = np.zeros(self.count, np.bool_)
        is_top[top_rows(groups.starts, groups.sort(scores), sizes, self.users.ids.keys, items, seed)] = True
        return groups.restore(is_top)


def combined(rows: Rows, columns: Sequence[str]) -> Ids:
    """Give one id for the values of several columns, as two hashes that count as exact."""
    keys, checks = Ids.of(rows, columns[0])
    for column in columns[1:]:
        further = Ids.of(rows, column)
        checks = keys * _ODD_NUMBERS[1] + (0 if checks is None else checks * _ODD_NUMBERS[2])
        checks += 0 if further.checks is None else further.checks
        keys = keys * _ODD_NUMBERS[0] + further.keys
    return Ids(keys, checks)


def top_rows(starts: Array, scores: Array, sizes: Array, users: Array, items: Array | None, seed: int) -> Array:
    """List each group's highest rows, the highest first. A group has at least as many rows as its size here.

    Ties go by the stable hash of the keys in `users`, by group, and `items`, by row. Without items they go by row.
    """
    top_starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=top_starts[1:])
    top = np.empty(top_starts[-1], np.uint32)
    pick_top(starts, scores, users, items, seed, int(Purpose.TIES), top_starts, top)
    return top


def _marks(items: ItemCodes) -> Array:
    return np.full(items.size + 1, -1, np.int32)
