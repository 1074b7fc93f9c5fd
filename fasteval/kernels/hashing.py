"""The stable hash (docs/figures.md). Stored splits and fingerprints depend on every bit of it."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasteval.kernels.jit import In, Out, kernel, step

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@step
def mix(word: Any) -> Any:
    """SplitMix64's output function."""
    mixed = np.uint64(word) + GOLDEN
    mixed = (mixed ^ mixed >> np.uint64(30)) * _FIRST
    mixed = (mixed ^ mixed >> np.uint64(27)) * _SECOND
    return mixed ^ mixed >> np.uint64(31)


@step
def home_slot(key: Any, bits: int) -> Any:
    """Where a hash table of 2**bits slots looks first. One multiplication alone crowds ids that are multiples."""
    mixed = np.uint64(key) * GOLDEN
    return (mixed ^ mixed >> np.uint64(29)) * GOLDEN >> np.uint64(64 - bits)


@step
def salt(seed: int, purpose: int) -> Any:
    return mix(mix(seed) ^ np.uint64(purpose))


@step
def pair_unit(salted: Any, user: Any, item: Any) -> Any:
    return np.int64(mix(mix(salted ^ np.uint64(user)) ^ np.uint64(item)) >> np.uint64(11)) * 2.0**-53


@kernel
def pair_units(users: In, items: In, seed: int, purpose: int, units: Out) -> None:
    salted = salt(seed, purpose)
    for row in range(len(units)):
        units[row] = pair_unit(salted, np.int64(users[row]), np.int64(items[row]))


@kernel
def digest(users: In, values: In) -> int:
    """A sum of the rows' hashes, so that their order does not matter."""
    total = np.uint64(0)
    for row in range(len(users)):
        total += mix(np.uint64(np.int64(users[row])) * GOLDEN + np.uint64(np.int64(values[row])) * _FIRST)
    return total  # type: ignore[return-value]


@kernel
def mark_below(users: In, items: In, seed: int, purpose: int, share: float, marks: Out) -> None:
    """Mark the pairs whose unit is below the share."""
    salted = salt(seed, purpose)
    for row in range(np.uint64(len(marks))):
        marks[row] = pair_unit(salted, np.int64(users[row]), np.int64(items[row])) < share
