"""Takes a column from any library as NumPy chunks, without importing that library, and locates faults."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.errors import InputError
from fasteval.kernels.chunks import Chunks, blocks, chunks_of
from fasteval.text import plural

# Columns by the name that messages call them.
Columns = dict[str, Chunks]


def library(values: Any) -> str:
    return type(values).__module__.partition(".")[0]


def single(values: Any, name: str) -> Any:
    """Give a Polars or Arrow column without nulls, or else a one-dimensional NumPy array."""
    if type(values) is np.ndarray and values.ndim == 1:
        return values
    source = library(values)
    if source not in ("polars", "pyarrow"):
        return _array(values, name)
    shape: tuple[int, ...] = getattr(values, "shape", ())
    if len(shape) == 2:
        if shape[1] != 1:
            raise several(name, f"shape {shape}")
        values = values.to_series() if source == "polars" else values.column(0)
    if not (hasattr(values, "null_count") and hasattr(values, "__len__")):
        raise _no_column(values, name)
    if values.dtype.is_nested() if source == "polars" else values.type.num_fields:
        raise several(name, "a list in each row")
    if values.null_count() if source == "polars" else values.null_count:
        refuse({name: [np.asarray(values.is_null())]}, np.asarray, "is null", shown=False)
    return values


def _array(values: Any, name: str) -> NDArray[Any]:
    # Looking at `np.ma` imports it, which a plain array is spared.
    if type(values) is not np.ndarray and isinstance(values, np.ma.MaskedArray):
        refuse({name: [np.ma.getmaskarray(values).ravel()]}, np.asarray, "is masked", shown=False)
    try:
        array = np.asarray(values)
    except ValueError:
        raise several(name, "rows of different lengths") from None
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        array = np.array(values, object)  # NumPy has turned any number or NaN among the text into text.
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim > 1 or (array.ndim == 0 and library(values) == "scipy"):
        raise several(name, f"shape {np.shape(values)}")
    if array.ndim == 0:
        raise _no_column(values, name)
    return array


def _no_column(values: Any, name: str) -> InputError:
    return InputError(f"{name} must be a list, array or series, not {type(values).__name__}.")


def several(name: str, found: str) -> InputError:
    return InputError(
        f"{name} has {found}, but multi-output and multi-label input is not supported. Score one column at a time."
    )


def buffers(column: Any) -> Chunks:
    """Give the values of a `single` column, shared with it where their type allows."""
    if isinstance(column, np.ndarray):
        return [column]
    if library(column) == "pyarrow":
        return [chunk.to_numpy(zero_copy_only=False) for chunk in getattr(column, "chunks", [column])]
    if column.dtype.is_decimal() or str(column.dtype).endswith("Int128"):
        column = column.cast(float)
    return chunks_of(column)


def numbers(values: Any, name: str) -> Chunks:
    """Take a numeric column. NaN and infinity are left to the kernels, which notice them at no cost."""
    chunks = buffers(single(values, name))
    if not chunks or chunks[0].dtype.kind in "fiub":
        return chunks
    if chunks[0].dtype.kind in "mM":
        raise InputError(f"{name} holds {chunks[0].dtype} values, not numbers.")
    chunks = [chunk.astype(object, copy=False) for chunk in chunks]
    refuse({name: chunks}, np.vectorize(not_number, [bool]), "is not a number")
    return [chunk.astype(np.float64) for chunk in chunks]


def not_number(value: Any) -> bool:
    return isinstance(value, str | bytes | complex) or not hasattr(value, "__float__")


def add_weights(columns: Columns, sample_weight: Any) -> None:
    if sample_weight is not None:
        weights = {"sample_weight": numbers(sample_weight, "sample_weight")}
        require_finite(weights)
        columns.update(weights)


def require_total_weight(total: float) -> None:
    if not total:
        raise InputError("sample_weight adds up to zero, so there is nothing to average.")


def count_rows(columns: Columns, *, allow_empty: bool = False) -> int:
    lengths = [sum(map(len, chunks)) for chunks in columns.values()]
    if lengths.count(lengths[0]) != len(lengths):
        found = ", ".join(f"{name} has {rows:,}" for name, rows in zip(columns, lengths, strict=True))
        raise InputError(f"The columns must have the same number of rows, but {found}.")
    if not (lengths[0] or allow_empty):
        raise InputError(f"There is nothing to score: {' and '.join(columns)} are empty.")
    return lengths[0]


def require_finite(columns: Columns) -> None:
    refuse(columns, lambda values: ~np.isfinite(values), "is not a finite number")


def refuse(
    columns: Columns,
    faulty: Callable[[NDArray[Any]], NDArray[np.bool_]],
    fault: str,
    remedy: str = "Drop or fill those rows first.",
    *,
    shown: bool = True,
) -> None:
    """Raise an error that locates the first faulty value, if there is one."""
    for name, chunks in columns.items():
        where, count = "", 0
        for block in blocks(chunks):
            for start, (values,) in block:
                rows = np.flatnonzero(faulty(values))
                if len(rows) and not count:
                    value = f" = {values.item(rows[0])!r}" if shown else ""
                    where = f"{name}[{start + rows[0]}]{value}"
                count += len(rows)
        if count:
            raise InputError(f"{where} {fault} ({plural(count, 'such row')}). {remedy}")
