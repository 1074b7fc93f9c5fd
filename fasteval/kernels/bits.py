"""Machine operations that numba has no name for. These run with the JIT off, and `lowering` has the fast ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasteval.kernels.jit import In, Out


def prefetch(values: In, index: Any) -> None:
    """Start fetching an element of a contiguous array into the cache. The index may be past the end."""


def add_run(values: Out, index: Any, amounts: tuple[float, ...]) -> None:
    """Add the amounts to neighbouring elements of a contiguous float64 array at once. The index is a flat one."""
    for offset, amount in enumerate(amounts):
        values.flat[int(index) + offset] += amount


def bytes_equal(data: In, start: int, value: int) -> Any:
    """Set one bit for each of the 64 bytes from `start` that equals the value."""
    return load_word(np.packbits(data[start : start + 64] == value, bitorder="little"), 0)


def bytes_below(data: In, start: int, value: int) -> Any:
    """Set one bit for each of the 64 bytes from `start` that is below the value."""
    return load_word(np.packbits(data[start : start + 64] < value, bitorder="little"), 0)


def words_equal(words: In, start: int, value: int) -> Any:
    """Set one bit for each of the eight 64-bit integers from `start` that equals the value."""
    return np.uint64(np.packbits(words[start : start + 8] == value, bitorder="little")[0])


def load_word(data: In, start: int) -> Any:
    """Read the eight bytes from `start`, aligned or not, as one unsigned integer."""
    return data[start : start + 8].view(np.uint64)[0]


def popcount(word: Any) -> int:
    """Count the set bits."""
    return int(word).bit_count()


def lowest_bit(word: Any) -> int:
    """Find the position of the lowest set bit, of which there must be one."""
    return (int(word) & -int(word)).bit_length() - 1
