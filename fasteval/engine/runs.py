"""The rows that one batch keeps: narrowed, sorted into groups, and readable a span of groups at a time."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fasteval.engine.forms import Form, as_repeats, narrowed
from fasteval.engine.groups import Groups, RunGroups
from fasteval.engine.rows import Array, Ids, LazyRows, Rows, as_bits, row_count
from fasteval.kernels.grouping import copy_runs

_ALIGNMENT = 64
_USER_COLUMNS = ("user", "user check")
_PLAIN_TYPES = (pl.Int32, pl.Int64, pl.Float64)
_OTHER_COLUMNS = "other columns"


class Column(NamedTuple):
    values: Any  # an array, or anything else that gives one when it is sliced
    starts: Array  # of each group's values, and then the end
    form: Form

    def span(self, first: int, stop: int) -> Array:
        """Give the stored values of some neighbouring groups."""
        values: Array = self.values[int(self.starts[first]) : int(self.starts[stop])]
        return values


@dataclass(frozen=True)
class Run:
    columns: dict[str, Column]
    starts: Array  # of each group's rows, and then the end
    is_batch: bool = False  # whether it is one batch in order, to be given back as such

    @classmethod
    def of(cls, rows: Rows, groups: Groups | None) -> Run:
        """Narrow the rows and sort them into their groups. Without groups, they are all one."""
        if groups is None:
            columns = {name: _in_order(values) for name, values in rows.items()}
            return cls(columns, _one_group(row_count(rows)), is_batch=True)
        return cls({name: _in_groups(name, values, groups) for name, values in rows.items()}, groups.starts)

    @property
    def forms(self) -> dict[str, Form]:
        return {name: column.form for name, column in self.columns.items()}

    @property
    def nbytes(self) -> int:
        return sum(column.values.nbytes for column in self.columns.values())

    @property
    def widened_bytes(self) -> int:
        """Count the bytes that the rows take once they are read."""
        rows = int(self.starts[-1])
        return sum(max(values.nbytes, rows * form.dtype.itemsize) for values, _, form in self.columns.values())

    def part(self, first: int, stop: int) -> Run:
        """Copy some neighbouring groups, or none, into a run of one group."""
        spans = {name: (column.span(first, stop).copy(), column.form) for name, column in self.columns.items()}
        columns = {name: Column(values, _one_group(len(values)), form) for name, (values, form) in spans.items()}
        return replace(self, columns=columns, starts=_one_group(self.starts[stop] - self.starts[first]))


def _one_group(length: int) -> Array:
    return np.array([0, length], np.uint32)


def _in_order(values: Array) -> Column:
    runs = Ids(values).long_runs() if values.dtype.kind == "i" else None
    stored, form = narrowed(values) if runs is None else as_repeats(values[runs[:-1]], np.diff(runs))
    return Column(stored, _one_group(len(stored)), form)


def _in_groups(name: str, values: Array, groups: Groups) -> Column:
    if name in _USER_COLUMNS and isinstance(groups, RunGroups):
        by_run, runs = groups.by_run, groups.runs
        pairs, form = as_repeats(by_run.sort(values[runs[:-1]]), by_run.sort(np.diff(runs)))
        return Column(pairs, 2 * by_run.starts, form)
    small, form = narrowed(values)
    return Column(groups.sort(small), groups.starts, form)


def read(runs: Sequence[Run], first: int = 0, stop: int = 1) -> Rows:
    """Give a span of groups from each run, one run after another. A run that lacks a column holds zeros there."""

    def count(some: Sequence[Run]) -> int:
        return sum(int(run.starts[stop] - run.starts[first]) for run in some)

    def fetch(name: str) -> Array:
        parts = []
        for form, alike in groupby(runs, lambda run: run.columns[name].form if name in run.columns else None):
            if form is None:
                parts.append(np.zeros(count(list(alike)), bool))
            else:
                parts.append(form.widened(_joined([run.columns[name].span(first, stop) for run in alike])))
        return _joined(parts)

    return LazyRows(list({name: None for run in runs for name in run.columns}), count(runs), fetch)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def merged(runs: Sequence[Run], allocate: Callable[[int], Array | None]) -> tuple[Run, bool]:
    """Make one run of several that are stored alike, and tell whether `allocate` had the memory for it.

    Within a group, rows keep their order.
    """
    parts = {name: [run.columns[name] for run in runs] for name in runs[0].columns}
    sizes = {name: sum(part.values.nbytes for part in own) for name, own in parts.items()}
    room = sum(map(_aligned, sizes.values()))
    granted = allocate(room)
    if granted is None and len(runs) == 1:
        return runs[0], False
    memory = np.empty(room, np.uint8) if granted is None else granted
    columns = {}
    for name, size in sizes.items():
        columns[name] = _merged_column(parts[name], memory[:size])
        memory = memory[_aligned(size) :]
    return replace(runs[0], columns=columns, starts=_summed([run.starts for run in runs])), granted is not None


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def _summed(starts: list[Array]) -> Array:
    return np.asarray(np.sum(starts, axis=0, dtype=np.uint32))


def _merged_column(parts: list[Column], memory: Array) -> Column:
    target, starts = memory.view(parts[0].values.dtype), _summed([part.starts for part in parts])
    places = starts[:-1].copy()
    for part in parts:
        lengths = np.diff(part.starts)
        copy_runs(as_bits(part.values), part.starts, places, lengths, as_bits(target))
        places += lengths
    return Column(target, starts, parts[0].form)


def frame_as_rows(frame: pl.DataFrame) -> Rows:
    """Give a frame's plain numbers as they are, so that they get narrowed, and its other columns as Arrow's bytes."""
    plain = {column.name: column.to_numpy() for column in frame if _is_plain(column)}
    if len(plain) == frame.width:
        return plain
    # The older string layout holds only the rows' own text, and none of the buffers that it was cut from.
    frame.drop(pl.selectors.by_name(plain)).write_ipc(file := io.BytesIO(), compat_level=pl.CompatLevel.oldest())
    return plain | {_OTHER_COLUMNS: np.frombuffer(file.getbuffer(), np.uint8)}


def _is_plain(column: pl.Series) -> bool:
    return column.dtype in _PLAIN_TYPES and not column.has_nulls()


def rows_as_frame(rows: Rows) -> pl.DataFrame:
    """Give the frame back, with its plain numbers first."""
    others = pl.read_ipc(rows[_OTHER_COLUMNS].tobytes()) if _OTHER_COLUMNS in rows else pl.DataFrame()
    return pl.DataFrame([*(pl.Series(name, rows[name]) for name in rows if name != _OTHER_COLUMNS), *others])
