"""Seeded rating dumps shaped like MovieLens, of any size.

Every row is a pure function of its number in the grouped dump. So a batch needs no other batch, and the
shuffled dump is the same rows, fetched through a permutation that is computed rather than stored.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from fasteval.errors import UsageError

BATCH_ROWS = 1 << 20
ID_KINDS = ("integer", "text")
ORDERS = ("grouped", "shuffled")

# Arithmetic is done on pieces small enough to stay in the processor's cache.
_PIECE_ROWS = 1 << 15
_ID_LENGTH = 28
_FIRST_TIME = 820_454_400  # 1996-01-01
_BELL = np.array([NormalDist().inv_cdf((index + 0.5) / 256) for index in range(256)], np.float32)

Integers = NDArray[np.int64]


def synthetic_ratings(
    rows: int,
    *,
    users: int | None = None,
    items: int | None = None,
    seed: int = 42,
    ids: str = "integer",
    order: str = "grouped",
) -> Iterator[pl.DataFrame]:
    """Exactly `rows` ratings in batches: `userId`, `movieId`, `rating` (half stars), `timestamp` (seconds).

    Each of `users` rates at least one item, and none twice. `items` is the size of the catalogue, whose
    tail may go unrated. `ids="text"` spells ids in 28 characters. `order="shuffled"` gives the same rows
    as `"grouped"`, mixed across the whole dump. Memory grows with users and items, not with rows.
    """
    for name, choice, allowed in (("ids", ids, ID_KINDS), ("order", order, ORDERS)):
        if choice not in allowed:
            raise UsageError(f'--{name} is {" or ".join(allowed)}, not "{choice}".')
    for name, value, least in (
        ("rows", rows, 1),
        ("users", users, 1),
        ("items", items, 1),
        ("seed", seed, 0),
    ):
        if value is not None and not (isinstance(value, int | np.integer) and value >= least):
            raise UsageError(f"--{name} is a whole number from {least} up, not {value}.")
    dump = _Dump.plan(rows, *_dimensions(rows, users, items), np.random.default_rng(seed))
    return (dump.batch(start, ids, order) for start in range(0, rows, BATCH_ROWS))


def _dimensions(rows: int, users: int | None, items: int | None) -> tuple[int, int]:
    """Fill in MovieLens 25M's proportions, with room for every row."""
    if users is None:
        users = min(rows, max(rows // 156, math.isqrt(rows), 2 * rows // items if items else 1))
    if items is None:
        items = max(12 * math.isqrt(rows), 4 * rows // users)
    if users > rows:
        raise UsageError(f"{users:,} users need at least as many rows, not {rows:,}. Lower --users.")
    if users * items < rows:
        raise UsageError(
            f"{users:,} users and {items:,} items make only {users * items:,} pairs, fewer than "
            f"{rows:,} rows. Raise --users or --items."
        )
    return users, items


@dataclass(frozen=True)
class _Dump:
    starts: Integers  # Each user's first row, then the number of rows.
    item_ids: Integers  # From the most popular item down, as are the means.
    item_means: NDArray[np.float32]
    key: int

    @classmethod
    def plan(cls, rows: int, users: int, items: int, random: np.random.Generator) -> _Dump:
        starts = np.concatenate([[0], _activity(rows, users, items, random).cumsum()])
        # Popular items are liked a little better.
        means = random.normal(3.8, 0.4, items) - 0.55 * (np.arange(items) / items) ** 0.25
        return cls(starts, random.permutation(items) + 1, means.astype(np.float32), int(random.integers(2**62)))

    def batch(self, start: int, ids: str, order: str) -> pl.DataFrame:
        rows = int(self.starts[-1])
        numbers = np.arange(start, min(start + BATCH_ROWS, rows))
        if order == "shuffled":
            # Sorted numbers find their users without cache misses. The batch is mixed again below.
            numbers = np.sort(np.concatenate([_permute(piece, rows, self.key) for piece in _pieces(numbers)]))
        batch = pl.concat([self.ratings(piece, ids) for piece in _pieces(numbers)], rechunk=True)
        if order == "shuffled":
            return batch[np.random.default_rng([self.key, start]).permutation(batch.height)]
        return batch

    def ratings(self, numbers: Integers, ids: str) -> pl.DataFrame:
        """Make the rows with these numbers, which ascend."""
        first, last = self.starts.searchsorted(numbers[[0, -1]], side="right") - 1
        user = first + self.starts[first + 1 : last + 1].searchsorted(numbers, side="right")
        row_draws, user_draws = _scramble(numbers, self.key + 1), _scramble(user, self.key + 2)
        start = self.starts[user]
        item = _popularity_rank(
            numbers - start,
            self.starts[user + 1] - start,
            len(self.item_ids),
            _bits(row_draws, 0, 32) / 2**32,
        )
        liking = self.item_means[item] + 0.42 * _BELL[_bits(user_draws, 0, 8)]
        liking += 0.9 * _BELL[_bits(row_draws, 32, 8)]
        # Users join over 17 years and stay for anything from four minutes to eight years.
        joined = _FIRST_TIME + _bits(user_draws, 8, 29)
        elapsed = _bits(row_draws, 40, 24) << 4 >> (_bits(user_draws, 37, 16) * 21 >> 16)
        user_id, item_id = user + 1, self.item_ids[item]
        return pl.DataFrame(
            {
                "userId": _spell(user_id, self.key + 3) if ids == "text" else user_id,
                "movieId": _spell(item_id, self.key + 4) if ids == "text" else item_id,
                "rating": (np.rint(2 * liking).clip(1, 10) / 2).astype(np.float64),
                "timestamp": joined + elapsed,
            }
        )


def _activity(rows: int, users: int, items: int, random: np.random.Generator) -> Integers:
    """Log-normal numbers of ratings, from 1 to `items` each, that add up to `rows`."""
    weights = random.lognormal(0, 1.25, users) + 0.25
    counts = np.ones(users, np.int64)
    while spare := rows - int(counts.sum()):
        weights[counts == items] = 0
        shares = weights.cumsum()
        counts += np.diff((shares / shares[-1] * spare).astype(np.int64), prepend=0)
        np.minimum(counts, items, out=counts)
    return counts


def _popularity_rank(nth: Integers, count: Integers, items: int, jitter: NDArray[Any]) -> Integers:
    """Pick the item of a user's `nth` rating out of `count`, under a power law.

    Each rating draws from its own slice of the distribution and skips `nth` places. The result rises
    strictly with `nth`, so no pair comes twice and nothing has to be remembered.
    """
    quantile = (nth + jitter) / count
    head = 1.5 / math.sqrt(items)
    room = items - count
    skipped = (head * quantile / (1 + head - quantile) * (room + 1)).astype(np.int64)
    return np.asarray(nth + np.minimum(skipped, room))


def _pieces(numbers: Integers) -> list[Integers]:
    return np.split(numbers, range(_PIECE_ROWS, len(numbers), _PIECE_ROWS))


def _scramble(values: Integers, key: int, width: int = 64) -> Integers:
    """Mix `width`-bit numbers one to one, by a key."""
    mixed = values.astype(np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        key = (key + 1) * multiplier % 2**64
        mixed += key >> (64 - width)
        mixed *= multiplier
        mixed &= 2**width - 1
        mixed ^= mixed >> (width + 1) // 2
    return mixed.view(np.int64)


def _bits(draws: Integers, lowest: int, count: int) -> Integers:
    return (draws >> lowest) & ((1 << count) - 1)


def _permute(numbers: Integers, size: int, key: int) -> Integers:
    """Send these numbers through a permutation of `range(size)`, by mixing until the result is in range."""
    width = size.bit_length()
    result = _scramble(numbers, key, width)
    outside = np.flatnonzero(result >= size)
    while len(outside):
        result[outside] = again = _scramble(result[outside], key, width)
        outside = outside[again >= size]
    return result


def _spell(ids: Integers, key: int) -> pl.Series:
    """Hexadecimal text. Its first 16 digits are one-to-one with the id."""
    unique = _scramble(ids, key)
    octets = np.column_stack([unique, _scramble(unique, key)]).view(np.uint8)[:, : _ID_LENGTH // 2]
    text = pa.py_buffer(octets.tobytes().hex().encode())
    ends = pa.py_buffer(np.arange(len(ids) + 1, dtype=np.int32) * _ID_LENGTH)
    return pl.Series(pa.StringArray.from_buffers(len(ids), ends, text))
