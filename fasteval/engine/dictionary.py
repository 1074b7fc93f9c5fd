"""Dense codes for ids, and sums by id."""

from __future__ import annotations

import copy
from typing import Self

import numpy as np

from fasteval.engine.rows import Array, Ids
from fasteval.kernels.dictionary import number

_SMALL_TABLE = 1 << 16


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
        codes, done = np.empty(len(ids.keys), np.int32), 0
        while True:
            done += self._number(ids, done, codes, adds=True)
            if done == len(codes):
                return codes
            self._grow()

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
        self._slots = np.zeros(2 << (capacity - 1).bit_length(), np.int32)

    def _grow(self) -> None:
        known = self.ids
        self._allocate(self.size * (4 if self.size < 4 * _SMALL_TABLE else 2))
        self._direct[:], self.size = 0, 0
        self._number(known, 0, np.empty(len(known.keys), np.int32), adds=True)

    def _number(self, ids: Ids, start: int, codes: Array, adds: bool) -> int:
        keys, checks = ids.map(lambda values: values[start:])
        bits = len(self._slots).bit_length() - 1
        done, size = number(keys, checks, adds, self._direct, self._slots, bits, self._known, self.size, codes[start:])
        if adds:
            self.size = size
        return done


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
