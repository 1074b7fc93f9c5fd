"""Reads what Python's models return: an array of values, or a list of records."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from functools import partial
from numbers import Number
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fasteval.errors import InputError
from fasteval.io.frames import FRAME, open_frame, shared_slices
from fasteval.io.room import Room
from fasteval.io.table import Batch, Table, Task, Wanted, placed

_TUPLE_COLUMNS = ("user", "item", "rating", "timestamp")


def open_values(source: Any) -> Table | None:
    """Open an array, a series or a list. Give None for anything else."""
    if isinstance(source, list | tuple):
        return _open_records(source) if isinstance(source[0], tuple | dict) else _open_array(FRAME, np.asarray(source))
    is_array = hasattr(source, "__array__") and (hasattr(source, "dtype") or hasattr(source, "type"))
    is_table = isinstance(source, pl.DataFrame) or hasattr(type(source), "columns")
    return _open_array(FRAME, np.asarray(source)) if is_array and not is_table else None


def open_npy(name: str, file: IO[bytes], room: Room) -> Table:
    room.require(2 * file.seek(0, io.SEEK_END), f"{name} is an array, read all at once", "save it as Parquet")
    file.seek(0)
    try:
        return _open_array(name, np.load(file))
    except ValueError as error:
        raise InputError(f"{name} is cut short, or holds Python objects and not numbers: {error}") from None


def _open_array(name: str, array: NDArray[Any]) -> Table:
    if array.dtype.names:
        return open_frame(name, "NumPy", pl.from_numpy(array))
    if array.ndim not in (1, 2) or array.shape[1:] not in ((), (1,)):
        raise InputError(
            f"{name} is an array of shape {array.shape}, but one number for each row is needed. Of predict_proba, "
            "pass [:, 1]. For a matrix of item ids, pass fe.ranked(users, items). For columns, name them in a frame."
        )
    values = array.reshape(-1).astype(array.dtype.newbyteorder("="), copy=False)
    column = pl.Series("value", values.tolist(), strict=False) if values.dtype == object else pl.Series("value", values)
    return open_frame(name, "NumPy", column.to_frame())


def _open_records(records: Sequence[Any]) -> Table:
    """Convert only the fields that are wanted, since the others may hold anything."""
    is_dicts = isinstance(records[0], dict)
    if odd := [one for one in records if not isinstance(one, dict if is_dicts else tuple)][:1]:
        raise InputError(f"The list of records also holds a {type(odd[0]).__name__}. Make them all alike.")
    if is_dicts:
        keys = {str(key): key for record in records for key in record}
    else:
        fields = getattr(records[0], "_fields", _TUPLE_COLUMNS[: len(records[0])])
        keys = {field: position for position, field in enumerate(fields)}
        if any(len(record) != len(keys) for record in records):
            raise InputError(f"Each tuple in a list of records holds {', '.join(fields)}, and nothing else.")

    def values(name: str) -> Iterator[Any]:
        found = (record.get(keys[name]) if is_dicts else record[keys[name]] for record in records)
        return (value.item() if isinstance(value, np.generic) else value for value in found)

    def column(name: str) -> pl.Series:
        cells = list(values(name))
        kinds = set(map(type, cells)) - {type(None)}
        if len(kinds) > 1:  # Polars would go by the first, and lose the others.
            cells = [cell if cell is None else float(cell) if kinds == {int, float} else str(cell) for cell in cells]
        return pl.Series(cells)

    def read(wanted: Wanted) -> Batch:
        return placed(pl.DataFrame({name: column(name) for name in wanted}), FRAME, 1)

    def tasks(wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
        return shared_slices(partial(read, wanted), 8 * len(records) * len(wanted), batch_bytes)

    firsts = {name: next((value for value in values(name) if value is not None), None) for name in keys}
    numeric = frozenset(name for name, value in firsts.items() if isinstance(value, Number))
    return Table(FRAME, "records", list(keys), tasks, numeric=numeric)
