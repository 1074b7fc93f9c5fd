"""What makes two ids the same, and their stable hash.

An id column is Int32, Int64 or String. In a String column, a whole number is written as an integer is.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from enum import IntEnum
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fasteval.io.views import string_views
from fasteval.kernels import checks, hashing, text_ids
from fasteval.kernels.chunks import BLOCK_ROWS
from fasteval.kernels.threads import parallel, spans

_INT32, _INT64 = np.iinfo(np.int32), np.iinfo(np.int64)
_UUID_BYTES, _UUID_GROUPS = 16, ((0, 8), (8, 4), (12, 4), (16, 4), (20, 12))


class Purpose(IntEnum):
    """Salts the hash, so that a split, a random model and a tie-break are unrelated."""

    SPLIT = 0
    RANDOM = 1
    NORMAL = 2
    TIES = 3


def canonical(ids: pl.Series) -> pl.Series:
    """Give one spelling for each id, in the narrowest type that holds them all. Empty ids become null."""
    if ids.dtype.is_float():
        ids = ids.fill_nan(None)
        whole = ids.cast(pl.Int64, strict=False)
        ids = whole if whole.null_count() == ids.null_count() and (whole == ids).all() else ids
    if not ids.dtype.is_integer() or ids.dtype in (pl.Int128, pl.UInt128):  # NumPy has no integers so wide.
        text = ids.cast(pl.String).rechunk()
        ids = integers_if_exact(text if _is_tidy(text) else _tidied(text))
    if ids.dtype in (pl.String, pl.Int32):
        return ids
    if ids.dtype == pl.Int64 and not ids.has_nulls():
        return _narrowed(ids)
    low, high = _extremes(ids)
    for kind, limits in ((pl.Int32, _INT32), (pl.Int64, _INT64)):
        if limits.min <= low and high <= limits.max:
            return ids.cast(kind, wrap_numerical=True)
    return ids.cast(pl.String)


def spelled_out(column: pl.Series) -> pl.Series:
    """Write UUIDs in their usual way, and decode bytes that are text. Any other column stays as it is."""
    if column.dtype == pl.Object and all(isinstance(value, UUID | None) for value in column):
        return pl.Series(column.name, [value and str(value) for value in column], pl.String)
    if column.dtype != pl.Binary:
        return column
    could_be_uuids = (column.bin.size() == _UUID_BYTES).all()
    with suppress(pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        text = column.cast(pl.String)  # Older writers of Parquet do not mark text as such.
        if not (could_be_uuids and text.str.contains(r"\p{Cc}").any()):
            return text
    if not could_be_uuids:
        return column
    digits = pl.first().bin.encode("hex")
    groups = (digits.str.slice(start, length) for start, length in _UUID_GROUPS)
    return column.to_frame().select(pl.concat_str(groups, separator="-")).to_series()


def stripped(text: pl.Series) -> pl.Series:
    """Strip the spaces around each value. Finding that there are none takes a twentieth as long."""
    text = text.rechunk()
    return text if _is_tidy(text) else text.str.strip_chars()


def _is_tidy(text: pl.Series) -> bool:
    if text.is_empty() or text.has_nulls():
        return False
    with string_views(text) as views:
        return text_ids.is_tidy(*views)


def _tidied(text: pl.Series) -> pl.Series:
    text = text.str.strip_chars()
    if text.str.contains(".0", literal=True).any():
        text = text.str.replace(r"^(0|-?[1-9][0-9]*)\.0+$", "${1}")
    return text.replace("", None) if (text == "").any() else text


def _narrowed(ids: pl.Series) -> pl.Series:
    narrowed, start = np.empty(len(ids), np.int32), 0
    for chunk in ids.get_chunks():
        if not checks.narrow(chunk.to_numpy(), narrowed[start : start + len(chunk)]):
            return ids
        start += len(chunk)
    return pl.Series(ids.name, narrowed)


def _extremes(integers: pl.Series) -> tuple[int, int]:
    """Find the least and the greatest by looking at every value. Polars' own `min` and `max` trust a sorted flag."""
    chunks = [chunk.to_numpy() for chunk in integers.drop_nulls().get_chunks() if len(chunk)]
    low = min((int(chunk.min()) for chunk in chunks), default=0)
    high = max((int(chunk.max()) for chunk in chunks), default=0)
    return low, high


def integers_if_exact(text: pl.Series) -> pl.Series:
    """Give the column as integers, if writing those gives the same text back."""
    for part in (text.head(8), text):
        numbers = part.cast(pl.Int64, strict=False)
        if not numbers.cast(pl.String).equals(part):
            return text
    return numbers


def common_type(types: Iterable[pl.DataType]) -> pl.DataType:
    """Give the type that holds every value of columns of these types."""
    kinds = {kind for kind in types if kind != pl.Null} or {pl.String()}
    if len(kinds) == 1:
        return kinds.pop()
    if all(kind.is_integer() and kind.base_type() not in (pl.UInt64, pl.Int128, pl.UInt128) for kind in kinds):
        return pl.Int64()
    exact_as_floats = all(kind.is_float() or kind in (pl.Int8, pl.Int16, pl.Int32) for kind in kinds)
    return pl.Float64() if exact_as_floats else pl.String()


def keys(ids: pl.Series) -> NDArray[np.int64]:
    """Give the 64-bit key from which every stable hash of an id starts."""
    return hashed(ids)[0].astype(np.int64, copy=False)


def hashed(ids: pl.Series) -> tuple[NDArray[np.signedinteger[Any]], NDArray[np.int64] | None]:
    """Give each id's key and, for text, a second and independent hash that tells apart ids which share a key.

    Integers are their own keys. The second hash is 0 for text that spells an integer, and for no other text.
    """
    if ids.dtype != pl.String:
        return ids.to_numpy(), None
    found, seconds = np.empty(len(ids), np.int64), np.empty(len(ids), np.int64)
    if len(ids):
        with string_views(ids.fill_null("") if ids.has_nulls() else ids) as views:
            text_ids.hash_text(*views, found.view(np.uint64), seconds.view(np.uint64))
    return found, seconds


def pair_units(users: pl.Series, items: pl.Series, seed: int, purpose: Purpose) -> NDArray[np.float64]:
    """Give each pair a number in [0, 1) that depends on nothing but the arguments."""
    units = np.empty(len(users))

    def fill(span: slice) -> None:
        hashing.pair_units(keys(users[span]), keys(items[span]), seed, int(purpose), units[span])

    parallel(fill, spans(len(units), BLOCK_ROWS // 2))
    return units
