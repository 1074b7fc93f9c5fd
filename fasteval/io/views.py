"""Lends a kernel the string views of a Polars column, through Arrow's C interface and without a copy."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from types import SimpleNamespace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray


class _ArrowArray(ctypes.Structure):
    _fields_ = (
        ("length", c_int64),
        ("null_count", c_int64),
        ("offset", c_int64),
        ("n_buffers", c_int64),
        ("n_children", c_int64),
        ("buffers", POINTER(c_size_t)),
        ("children", c_void_p),
        ("dictionary", c_void_p),
        ("release", CFUNCTYPE(None, c_void_p)),
        ("private_data", c_void_p),
    )


class _ArrowArrayStream(ctypes.Structure):
    _fields_ = (("get_schema", c_void_p), ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)))


_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


@contextmanager
def string_views(text: pl.Series) -> Iterator[tuple[NDArray[np.uint32], NDArray[np.uint8], NDArray[np.int64]]]:
    """Lend the three arrays that `kernels.text_ids` reads. The column must have rows, and no nulls."""
    capsule = text.rechunk().__arrow_c_stream__()
    stream, array = _capsule_pointer(capsule, b"arrow_array_stream"), _ArrowArray()
    if _ArrowArrayStream.from_address(stream).get_next(stream, byref(array)):
        raise MemoryError("Polars could not export a column of text.")
    try:
        # The buffers are the validity, the views, any number of buffers of text, and the sizes of those.
        _, first_view, *buffers, sizes = array.buffers[: array.n_buffers]
        starts = np.array([first_view + 16 * array.offset, *buffers], np.int64)
        lengths = np.array([16 * array.length, *(_at(sizes, len(buffers), np.int64) if buffers else ())], np.int64)
        low, high = int(starts[lengths > 0].min()), int((starts + lengths).max())
        yield _at(int(starts[0]), 4 * array.length, np.uint32), _at(low, high - low, np.uint8), starts - low
    finally:
        array.release(byref(array))


def _at(address: int, count: int, kind: type[np.generic]) -> NDArray[Any]:
    layout = {"version": 3, "data": (address, True), "shape": (count,), "typestr": np.dtype(kind).str}
    return np.asarray(SimpleNamespace(__array_interface__=layout))
