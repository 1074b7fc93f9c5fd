"""Makes frames of what recommenders return: matrices of ids, dicts of lists and sparse matrices."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from fasteval.errors import InputError, UsageError
from fasteval.io import names
from fasteval.io.table import shown

_PADDING = -1


class Entries(list[tuple[Any, Any]]):
    """A mapping's keys and values, in which a key may come twice, as it may in JSON."""


def ranked(users: Any, items: Any = None, scores: Any = None) -> pl.DataFrame:
    """Give a frame with a row for each user, which `rank` takes as recommendations or as the truth.

    - `users`: the user ids. Given alone, it is a mapping from each user to items, or to items and their scores.
    - `items`: a row of item ids for each user, best first. -1 in it is padding.
    - `scores`: a score for each of those items, which then orders each row.

    >>> fe.rank(fe.ranked({1: [20]}), fe.ranked([1], [[10, 20, -1]]))["list"]["mrr@10"]
    0.5
    """
    if items is None and scores is None and hasattr(users, "items"):
        return keyed_frame("The mapping", list(users.items()))
    if items is None or not isinstance(users, Iterable) or isinstance(users, str | Mapping):
        raise UsageError("Call ranked(users, items, scores) with a row of items for each user, or ranked(mapping).")
    ids, (flat, lengths) = series_of(users), _flattened("items", items)
    if len(ids) != len(lengths):
        raise UsageError(f"ranked() needs a row of items for each user, but got {len(ids):,} and {len(lengths):,}.")
    columns = {"items": flat}
    if scores is not None:
        columns["score"], score_lengths = _flattened("scores", scores)
        if not np.array_equal(lengths, score_lengths):
            raise UsageError("ranked() needs a score for each item, but scores and items differ in shape.")
    if flat.dtype.is_numeric() and (padding := (flat.cast(pl.Float64) == _PADDING).fill_null(False)).any():
        rows = np.repeat(np.arange(len(lengths)), lengths)
        lengths = lengths - np.bincount(rows[padding.to_numpy()], minlength=len(lengths))
        columns = {name: column.filter(~padding) for name, column in columns.items()}
    return _nested(ids, columns, lengths)


def keyed_frame(name: str, lists: Sequence[tuple[Any, Any]]) -> pl.DataFrame:
    """Read users who each have a list of items, of (item, score) pairs or of records, or a mapping of item to score."""
    entries: list[Any] = []
    lengths = []
    for user, held in lists:
        if held is not None and (isinstance(held, str | bytes) or not isinstance(held, Iterable)):
            raise InputError(f"{name}: user {shown(user)} has {shown(held)}, which is not a list of items.")
        own = [] if held is None else list(held.items() if isinstance(held, Mapping) else held)
        entries += own
        lengths.append(len(own))
    rows = [_fields(entry) for entry in entries]
    if len(widths := set(map(len, rows))) > 1 or not widths <= {1, 2}:
        odd = next(at for at, row in enumerate(rows) if len(row) != len(rows[0]) or len(row) not in (1, 2))
        user = lists[int(np.searchsorted(np.cumsum(lengths), odd, "right"))][0]
        raise InputError(
            f"{name}: user {shown(user)} has {shown(entries[odd])}, but the lists must all hold items, "
            "or all hold items with scores."
        )
    columns = {"items": series_of([row[0] for row in rows])}
    if widths == {2}:
        columns["score"] = series_of([row[1] for row in rows])
    return _nested(series_of([user for user, _ in lists]), columns, lengths)


def is_sparse(source: Any) -> bool:
    return type(source).__module__.startswith("scipy.sparse")


def sparse_frame(matrix: Any) -> pl.DataFrame:
    """Give the row, column and value of each stored cell, as user, item and rating."""
    if matrix.ndim != 2:
        raise InputError(f"A sparse matrix needs a row for each user and a column for each item, not {matrix.shape}.")
    cells = matrix.tocoo(copy=True)
    cells.sum_duplicates()  # That is what a cell stored twice means to SciPy.
    return pl.DataFrame({"user": cells.row, "item": cells.col, "rating": cells.data})


def _fields(entry: Any) -> Sequence[Any]:
    if isinstance(entry, Entries | Mapping):
        record = dict(entry)
        items = [key for key in record if "item" in names.roles_of(str(key)) or key == "id"]
        scores = [key for key in record if names.roles_of(str(key)) & {"score", "rating"}]
        return [record[key] for key in items[:1] + scores[:1]] if items else ()
    return tuple(entry) if isinstance(entry, list | tuple | np.ndarray) else (entry,)


def _flattened(name: str, rows: Any) -> tuple[pl.Series, Any]:
    if hasattr(rows, "__array__") and (matrix := np.asarray(rows)).ndim == 2:
        return series_of(matrix.flatten()), np.full(len(matrix), matrix.shape[1])
    if isinstance(rows, Iterable):
        rows = list(rows)
        if not any(isinstance(row, str) or not isinstance(row, Iterable) for row in rows):
            rows = list(map(list, rows))
            return series_of([value for row in rows for value in row]), np.array(list(map(len, rows)), np.int64)
    raise UsageError(f"ranked() needs {name} with a row for each user. For one user, pass [user] and [{name}].")


def series_of(values: Iterable[Any]) -> pl.Series:
    """Keep the values' type if they share one. Otherwise they become text, which loses no digits."""
    if hasattr(values, "__array__") and (array := np.asarray(values)).dtype.kind in "iuf":
        return pl.Series(array.reshape(-1))
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    kinds: set[Any] = set(map(type, values)) - {type(None)}
    if kinds in ({int}, {float}, {str}):
        with suppress(OverflowError, TypeError):
            return pl.Series(values, dtype=kinds.pop())
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def _nested(users: pl.Series, columns: Mapping[str, pl.Series], lengths: Any) -> pl.DataFrame:
    import pyarrow as pa

    offsets = pa.array(np.append(0, np.cumsum(lengths, dtype=np.int64)))
    lists = {
        name: pa.LargeListArray.from_arrays(offsets, column.rechunk().to_arrow()) for name, column in columns.items()
    }
    return pl.DataFrame({"user": users} | {name: pl.Series(held) for name, held in lists.items()})
