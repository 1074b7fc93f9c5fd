"""Cuts columns into the plain arrays that kernels read."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

# About half a millisecond of work: long enough to hide Python's share, short enough to balance threads.
BLOCK_ROWS = 1 << 19

Chunks = list[NDArray[Any]]
Piece = tuple[int, tuple[NDArray[Any], ...]]


def chunks_of(column: Any) -> Chunks:
    """List the buffers of a NumPy array, a list of them, or a null-free numeric Polars Series."""
    if isinstance(column, np.ndarray):
        return [column]
    if isinstance(column, list):
        return column
    return [chunk.to_numpy() for chunk in column.get_chunks()]


def aligned(*columns: Any, size: int = BLOCK_ROWS) -> list[Piece]:
    """Cut equally long columns at chunk ends and multiples of `size`, into (first row, contiguous views).

    Only what `readable` has to convert is copied.
    """
    return [(start, tuple(map(readable, views))) for start, views in _pieces(columns, size)]


def blocks(*columns: Any, size: int = BLOCK_ROWS) -> list[list[Piece]]:
    """Gather the pieces of `aligned` into tasks of `size` rows that depend on neither chunks nor threads.

    The views are not yet `readable`, so that a strided column is copied a piece at a time, in its task.
    """
    pieces = _pieces(columns, size)
    if len(pieces) == 1:
        return [pieces]
    return [list(block) for _, block in groupby(pieces, lambda piece: piece[0] // size)]


def readable(values: NDArray[Any]) -> NDArray[Any]:
    """Give the array itself if a kernel can read it, and otherwise a copy that it can."""
    dtype, flags = values.dtype, values.flags
    if dtype.char in "eg":  # numba has neither half nor extended precision.
        return values.astype(np.float64)
    if not (flags.c_contiguous and flags.aligned and dtype.isnative):
        values = values.astype(dtype.newbyteorder("="), order="C")
    return values.view(np.uint8) if dtype.kind == "b" else values


def _pieces(columns: tuple[Any, ...], size: int) -> list[Piece]:
    chunked = [chunks_of(column) for column in columns]
    lengths = [sum(map(len, chunks)) for chunks in chunked]
    rows = lengths[0]
    if lengths.count(rows) != len(lengths):  # Kernels check no bounds.
        raise ValueError(f"Columns must be equally long, not {lengths}.")
    if 0 < rows <= size and sum(map(len, chunked)) == len(chunked):
        return [(0, tuple([chunks[0] for chunks in chunked]))]
    ends = {end for chunks in chunked for end in accumulate(map(len, chunks))}
    cuts = sorted(ends.union(range(0, rows, size)))
    return list(zip(cuts, zip(*(_views(chunks, cuts) for chunks in chunked), strict=True), strict=False))


def _views(chunks: Chunks, cuts: list[int]) -> Iterator[NDArray[Any]]:
    remaining = iter(chunks)
    first = last = 0
    for start, stop in pairwise(cuts):
        while last <= start:
            chunk = next(remaining)
            first, last = last, last + len(chunk)
        yield chunk[start - first : stop - first]
