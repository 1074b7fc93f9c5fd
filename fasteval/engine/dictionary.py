"""Dense codes for ids, and sums by id."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Self

import numpy as np

from fasteval.engine.rows import Array, Ids, as_bits, marked
from fasteval.kernels.dictionary import number

_SMALL_TABLE = 1 << 16
_ROOMY_SLOTS = 1 << 20
_MOST_GAPS = 4  # For each row, a table by code may have this many places that no id fills.


class Dictionary:
    """Numbers ids from zero, in order of first appearance."""

    def __init__(self) -> None:
        self.size = 0
        self._direct = np.zeros(0, np.int32)
        self._slots = np.zeros(2, np.int32)
        self._known = np.empty((0, 2), np.int64)

    @property
    def ids(self) -> Ids:
        """Give the id of each code."""
        keys, checks = np.ascontiguousarray(self._known[: self.size].T)
        return Ids(keys, checks if checks.any() else None)

    def copy(self) -> Dictionary:
        return copy.deepcopy(self)

    def encode(self, ids: Ids) -> Array:
        """Give each id its code, and a new id the next one."""
        if not self.size and len(ids.keys):
            self._prepare(ids)
        codes, done, size_before = np.empty(len(ids.keys), np.int32), 0, self.size
        while True:
            done += self._number(ids, done, codes, adds=True)
            if done == len(codes):
                return codes
            # Where nearly every id has been new, as row numbers are, the rest are likely to be new too.
            is_nearly_all_new = self.size - size_before > 0.99 * done
            self._grow(len(codes) - done if is_nearly_all_new else 0)

    def find(self, ids: Ids) -> Array:
        """Give each id its code, and every unknown id the code `size`. Threads may share this."""
        codes = np.empty(len(ids.keys), np.int32)
        self._number(ids, 0, codes, adds=False)
        return codes

    def _prepare(self, ids: Ids) -> None:
        highest = int(ids.keys.max())
        is_dense = ids.checks is None and 0 <= highest < max(_SMALL_TABLE, len(ids.keys) // 2)
        if is_dense:
            self._direct = np.zeros(1 << highest.bit_length(), np.int32)
        self._allocate(min(len(ids.keys), highest + 1 if is_dense else _SMALL_TABLE // 4))

    def _allocate(self, capacity: int) -> None:
        self._known = np.empty((capacity, 2), np.int64)
        # An id that is not in its first slot costs a mispredicted branch, so a small table is kept nearly empty.
        slots = max(2 * capacity, min(8 * capacity, _ROOMY_SLOTS))
        self._slots = np.zeros(1 << (slots - 1).bit_length(), np.int32)

    def _grow(self, expected: int) -> None:
        known = self.ids
        self._allocate(max(self.size + expected, self.size * (4 if self.size < 4 * _SMALL_TABLE else 2)))
        self._direct[:], self.size = 0, 0
        self._number(known, 0, np.empty(len(known.keys), np.int32), adds=True)

    def _number(self, ids: Ids, start: int, codes: Array, adds: bool) -> int:
        keys, checks = ids.map(lambda values: values[start:])
        bits = len(self._slots).bit_length() - 1
        done, size = number(keys, checks, adds, self._direct, self._slots, bits, self._known, self.size, codes[start:])
        if adds:
            self.size = size
        return done


class ItemCodes:
    """Codes that tell ids apart and take few values, but may leave gaps. Small integers are then their own codes."""

    def __init__(self, first: Ids) -> None:
        """`first` are the first ids to be coded."""
        highest = int(as_bits(first.keys).max(initial=0))
        is_small = first.checks is None and highest < max(_SMALL_TABLE, min(_MOST_GAPS * len(first.keys), 1 << 28))
        self._own = highest + 1 if is_small else 0  # the ids below this are their own codes
        self._others = Dictionary()

    @property
    def size(self) -> int:
        return self._own + self._others.size

    def copy(self) -> ItemCodes:
        return copy.deepcopy(self)

    def encode(self, ids: Ids) -> Array:
        return self._coded(ids, self._others.encode)

    def find(self, ids: Ids) -> Array:
        """Give an id that was never coded a code that no coded id has, of at most `size`."""
        return self._coded(ids, self._others.find)

    def _coded(self, ids: Ids, code: Callable[[Ids], Array]) -> Array:
        if not self._own:
            return code(ids)
        is_other = as_bits(ids.keys) >= self._own  # Negative ids count as large.
        if ids.checks is not None:
            is_other |= ids.checks != 0
        codes = ids.keys.astype(np.int32, copy=bool(is_other.any()))
        if len(others := marked(is_other)):
            codes[others] = self._own + code(ids.take(others))
        return codes


class Totals:
    """An array of sums for each id. It grows in place, so that merging many small ones takes linear time."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.dictionary = Dictionary()
        self._sums = np.zeros((0, *shape))

    @classmethod
    def of(cls, dictionary: Dictionary, sums: Array) -> Totals:
        """Take a row of sums for each of the dictionary's codes."""
        totals = cls(sums.shape[1:])
        totals.dictionary, totals._sums = dictionary.copy(), sums
        return totals

    @classmethod
    def counting(cls, ids: Ids) -> Totals:
        """Count how often each id occurs."""
        totals = cls(())
        totals._sums = np.bincount(totals.dictionary.encode(ids)).astype(np.float64)
        return totals

    @property
    def sums(self) -> Array:
        return self._sums[: self.dictionary.size]

    def make_room(self) -> None:
        """Add a row of zeros for each id that is new to the dictionary."""
        if self.dictionary.size <= len(self._sums):
            return
        grown = np.zeros((self.dictionary.size * 5 // 4, *self._sums.shape[1:]))
        grown[: len(self._sums)] = self._sums
        self._sums = grown

    def absorb(self, other: Totals) -> Self:
        codes = self.dictionary.encode(other.dictionary.ids)
        self.make_room()
        self._sums[codes] += other.sums
        return self
