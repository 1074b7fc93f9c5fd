"""Tells how many rows an input has before it is read."""

from __future__ import annotations

from typing import Any

from fasteval.io.columnar import parquet_rows
from fasteval.io.compression import unpacked
from fasteval.io.formats import Opened
from fasteval.io.sources import Part, reading
from fasteval.io.table import Table

_MOST_SHRINKAGE = 8  # gzip shrinks ratings about 4 times, and xz about 6.


def exact_rows(source: Any) -> int | None:
    """Count the rows of a frame in memory or of a Parquet part. Give None where only reading them would tell."""
    if isinstance(source, Opened):
        return source.table.rows
    if not isinstance(source, Part):
        shape = getattr(source, "shape", None)
        return shape[0] if isinstance(shape, tuple) and isinstance(shape[0], int) else None
    if source.path is None:
        return None
    with reading(source.name), source.opener() as file:
        if (head := file.read(4)) != b"PAR1":
            return None if head else 0
    with reading(source.name), source.opener() as file:
        return parquet_rows(file)


def rough_rows(source: Any, like: Table) -> int | None:
    """Guess the rows of a part from its size, taking them to be as long as the first rows of `like`."""
    if (rows := exact_rows(source)) is not None or not isinstance(source, Part):
        return rows
    if source.state is None:
        return None
    size = source.state.status.st_size
    is_packed = True  # Standard input cannot be looked at twice.
    if source.path:
        with reading(source.name), source.opener() as file:
            is_packed = (head := file.read(16)).startswith(b"PK") or unpacked(head, file) is not None
    return int((size * _MOST_SHRINKAGE if is_packed else size) / like.row_bytes) + 1
