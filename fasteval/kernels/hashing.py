"""The stable hash (docs/figures.md). Stored splits and fingerprints depend on every bit of it."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasteval.kernels.jit import In, Out, kernel, step

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@step
def mix(word: Any) -> Any:
    """Scramble a word, as SplitMix64 does for its output."""
    mixed = np.uint64(word) + GOLDEN
    mixed = (mixed ^ mixed >> np.uint64(30)) * _FIRST
    mixed = (mixed ^ mixed >> np.uint64(27)) * _SECOND
    return mixed ^ mixed >> np.uint64(31)


@step
def home_slot(key: Any, bits: int) -> Any:
    """Give the slot to try first, of 2**bits. One multiplication alone would crowd ids that are multiples."""
    mixed = np.uint64(key) * GOLDEN
    return (mixed ^ mixed >> np.uint64(29)) * GOLDEN >> np.uint64(64 - bits)


@step
def salt(seed: int, purpose: int) -> Any:
    """Give the word that the hashes for one seed and one purpose start from."""
    return mix(mix(seed) ^ np.uint64(purpose))


@step
def pair_unit(salted: Any, user: Any, item: Any) -> Any:
    """Give a pair its number from 0 up to 1."""
    return np.int64(mix(mix(salted ^ np.uint64(user)) ^ np.uint64(item)) >> np.uint64(11)) * 2.0**-53


@kernel
def pair_units(users: In, items: In, seed: int, purpose: int, units: Out) -> None:
    salted = salt(seed, purpose)
    for row in range(len(units)):
        units[row] = pair_unit(salted, np.int64(users[row]), np.int64(items[row]))


@kernel
def digest(users: In, ids: In | None, ratings: In | None) -> int:
    """Sum the hashes of each user with an id or with a rating, so that the order of the rows does not matter."""
    total = np.uint64(0)
    for row in range(len(users)):
        if ids is not None:
            value = np.int64(ids[row])
        if ratings is not None:
            value = np.float64(ratings[row]).view(np.int64) if ratings[row] else np.int64(0)  # -0.0 counts as 0.0.
        total += mix(np.uint64(np.int64(users[row])) * GOLDEN + np.uint64(value) * _FIRST)
    return total  # type: ignore[return-value]


@kernel
def mark_below(users: In, items: In, seed: int, purpose: int, share: float, marks: Out) -> None:
    """Mark the pairs whose unit is below the share."""
    salted = salt(seed, purpose)
    for row in range(np.uint64(len(marks))):
        marks[row] = pair_unit(salted, np.int64(users[row]), np.int64(items[row])) < share
