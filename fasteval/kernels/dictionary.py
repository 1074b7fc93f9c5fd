"""Numbers 64-bit keys from zero, in order of first appearance."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.bits import prefetch
from fasteval.kernels.hashing import home_slot
from fasteval.kernels.jit import In, Out, kernel

_AHEAD = 24


class Dictionary:
    def __init__(self, expected_rows: int) -> None:
        self.size = self._rows = 0
        self._expected_rows = expected_rows
        self._allocate(1 << 12)

    def _allocate(self, slots: int) -> None:
        self._slots = np.zeros((slots, 2), np.int64)
        self._entries = np.empty((slots // 8 * 5, 2), np.int64)

    @property
    def first_rows(self) -> NDArray[np.int64]:
        """For each code, where it first appeared among all keys encoded so far."""
        return self._entries[: self.size, 1]

    def encode(self, keys: NDArray[np.int64], codes: NDArray[np.int32]) -> None:
        while len(keys):
            done, self.size = self._insert(keys, codes, self.size)
            keys, codes = keys[done:], codes[done:]
            self._rows += done
            if len(keys):
                self._grow()

    def _grow(self) -> None:
        entries = self._entries
        # Refilling is as slow as filling, so leap while new keys keep coming, but not past what the rows can need.
        likely = self.size * self._expected_rows // self._rows
        self._allocate(max(min(16 * len(self._slots), 1 << likely.bit_length()), 2 * len(self._slots)))
        self._insert(entries[:, 0].copy(), np.empty(self.size, np.int32), 0)
        self._entries[: self.size] = entries

    def _insert(self, keys: NDArray[np.int64], codes: NDArray[np.int32], size: int) -> tuple[int, int]:
        bits = len(self._slots).bit_length() - 1
        return _insert(keys, codes, self._slots, self._entries, size, self._rows, bits)


@kernel
def _insert(keys: In, codes: Out, slots: Out, entries: Out, size: int, base: int, bits: int) -> tuple[int, int]:
    """Stops early when `entries` is full. A slot holds a key and its code plus one."""
    for row in range(len(keys)):
        key = keys[row]
        if row and key == keys[row - 1]:
            codes[row] = codes[row - 1]
            continue
        prefetch(slots, np.uint64(2) * home_slot(keys[min(row + _AHEAD, len(keys) - 1)], bits))
        slot = np.int64(home_slot(key, bits))
        while slots[slot, 1] and slots[slot, 0] != key:
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot, 1]:
            if size == len(entries):
                return row, size
            entries[size, 0], entries[size, 1] = key, base + row
            size += 1
            slots[slot, 0], slots[slot, 1] = key, size
        codes[row] = slots[slot, 1] - 1
    return len(keys), size
