"""The rows that one batch keeps: narrowed, sorted into groups, and readable a span of groups at a time."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fasteval.engine.groups import Groups
from fasteval.engine.rows import Array, LazyRows, Rows, as_bits, row_count
from fasteval.kernels.grouping import append_groups
from fasteval.kernels.narrowing import from_steps, narrow, to_steps, widen

# For each type, the units and small types to try: half stars, whole ratings, seconds, row numbers and small ids.
_NARROW_FORMS: dict[Any, tuple[tuple[float, type], ...]] = {
    np.dtype(np.float64): ((0.5, np.int8), (1.0, np.int8)),
    np.dtype(np.int64): ((1e6, np.uint32), (1.0, np.uint32)),
    np.dtype(np.int32): ((1.0, np.uint16),),
}
_TRIAL_ROWS = 256
_ALIGNMENT = 64
_FRAME = "frame"


class Form(NamedTuple):
    """How a column is stored. With a unit, it holds multiples of that. With a first value, it holds steps from it."""

    dtype: np.dtype[Any]
    unit: float | None = None
    first: int | None = None


@dataclass(frozen=True)
class Run:
    columns: dict[str, Any]  # arrays, or anything else that gives one when it is sliced
    forms: dict[str, Form]
    starts: Array  # of the groups, and then the end
    is_batch: bool = False  # whether it is one batch in order, to be given back as such

    @classmethod
    def of(cls, rows: Rows, groups: Groups | None) -> Run:
        """Narrow the rows and sort them into their groups. Without groups, they are all one."""
        is_batch = groups is None
        groups = groups or Groups(np.array([0, row_count(rows)], np.uint32), None)
        narrowed = {column: _narrowed(values, is_batch) for column, values in rows.items()}
        columns = {column: groups.sort(values) for column, (values, _) in narrowed.items()}
        return cls(columns, {column: form for column, (_, form) in narrowed.items()}, groups.starts, is_batch)

    @property
    def nbytes(self) -> int:
        return sum(values.nbytes for values in self.columns.values())

    def emptied(self) -> Run:
        columns = {column: values[:0].copy() for column, values in self.columns.items()}
        return replace(self, columns=columns, starts=np.array([0, 0]))

    def part(self, group: int) -> Run:
        start, stop = self.starts[group : group + 2].tolist()
        columns = {column: values[start:stop] for column, values in self.columns.items()}
        return replace(self, columns=columns, starts=np.array([0, stop - start]))


def _narrowed(values: Array, is_batch: bool) -> tuple[Array, Form]:
    # Only a batch is always read from its start. The users of a sorted dump then take a byte each.
    if is_batch and values.dtype == np.int32 and len(values):
        steps = np.zeros(len(values), np.int8)
        if to_steps(values[:_TRIAL_ROWS], steps) and to_steps(values, steps):
            return steps, Form(values.dtype, first=int(values[0]))
    for unit, small_type in _NARROW_FORMS.get(values.dtype, ()):
        small: Array = np.empty(len(values), small_type)
        if narrow(values[:_TRIAL_ROWS], unit, small) and narrow(values, unit, small):
            return small, Form(values.dtype, unit)
    return values, Form(values.dtype)


def read(runs: Sequence[Run], first: int = 0, stop: int = 1) -> Rows:
    """Give a span of groups from each run, one run after another. A run that lacks a column holds zeros there."""
    spans = [(run, int(run.starts[first]), int(run.starts[stop])) for run in runs]
    count = sum(end - start for _, start, end in spans)

    def fetch(column: str) -> Array:
        parts = []
        for form, alike in groupby(spans, lambda span: span[0].forms.get(column)):
            if form is None:
                parts.append(np.zeros(sum(end - start for _, start, end in alike), bool))
            else:
                parts.append(_widened(_joined([run.columns[column][start:end] for run, start, end in alike]), form))
        return _joined(parts)

    return LazyRows(list({column: None for run in runs for column in run.forms}), count, fetch)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _widened(small: Array, form: Form) -> Array:
    if form.unit is None and form.first is None:
        return small
    values = np.empty(len(small), form.dtype)
    if form.first is not None:
        from_steps(small, form.first, values)
    elif form.unit is not None:
        widen(small, form.unit, values)
    return values


def merged(runs: Sequence[Run], allocate: Callable[[int], Array | None]) -> tuple[Run, bool]:
    """Make one run of several that are stored alike, and tell whether `allocate` had the memory for it.

    Within a group, rows keep their order.
    """
    starts = np.array([run.starts for run in runs]).sum(axis=0).astype(np.uint32)
    sizes = [int(starts[-1]) * values.itemsize for values in runs[0].columns.values()]
    padded = [-(-size // _ALIGNMENT) * _ALIGNMENT for size in sizes]
    granted = allocate(sum(padded))
    if granted is None and len(runs) == 1:
        return runs[0], False
    memory = np.empty(sum(padded), np.uint8) if granted is None else granted
    columns = {}
    for (column, sample), size, room in zip(runs[0].columns.items(), sizes, padded, strict=True):
        columns[column] = memory[:size].view(sample.dtype)
        memory = memory[room:]
        cursors = starts[:-1].copy()
        for run in runs:
            append_groups(as_bits(run.columns[column]), run.starts, cursors, as_bits(columns[column]))
    return replace(runs[0], columns=columns, starts=starts), granted is not None


def frame_as_rows(frame: pl.DataFrame) -> Rows:
    """Give a frame as one column of bytes, so that text is kept as numbers are."""
    # The older string layout holds only the rows' own text, and none of the buffers that it was cut from.
    frame.write_ipc(file := io.BytesIO(), compat_level=pl.CompatLevel.oldest())
    return {_FRAME: np.frombuffer(file.getbuffer(), np.uint8)}


def rows_as_frame(rows: Rows) -> pl.DataFrame:
    return pl.read_ipc(rows[_FRAME].tobytes())
