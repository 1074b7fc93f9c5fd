"""The first step on every batch: it turns a checked frame into numbers, and sets the text of new ids aside."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fasteval.engine.needs import Needs
from fasteval.engine.rows import Array, Ids, Rows
from fasteval.engine.steps import Batch, Step
from fasteval.engine.summary import Extent, merge
from fasteval.errors import LimitError, UsageError
from fasteval.io.ids import stripped
from fasteval.io.read import Input
from fasteval.kernels.dictionary import WAYS, find_unmet

NAMES, FRAMES = "names", "frames"
MAX_MODELS = 1000
_ID_ROLES = ("user", "item", "model")
_FEWEST_MET, _MOST_MET = 1 << 18, 1 << 23


class Seen(NamedTuple):
    """What coding noticed about an input."""

    rows: int
    text_roles: frozenset[str]  # those in which some id is not an integer
    times: Extent | None
    untimed_rows: int
    models: frozenset[str]  # where several are stacked
    frames: list[tuple[int, pl.Schema]]  # the first row and the schema of each frame that was kept

    @property
    def has_times(self) -> bool:
        return not self.untimed_rows


class MetIds:
    """Remembers most of the text ids whose text is kept already. A run's workers share it."""

    def __init__(self, most_bytes: int) -> None:
        self._most_slots = max(WAYS, 1 << min(most_bytes // 16, _MOST_MET - 1).bit_length())
        self._lock = threading.Lock()
        self._met, self._count = np.zeros(WAYS, np.int64), 0

    def __reduce__(self) -> tuple[Any, ...]:
        return MetIds, (16 * (self._most_slots - 1),)  # Each Spark task starts afresh.

    def unmet(self, checks: Array) -> Array:
        """List the rows with new ids. The table grows only when half full, since one in the cache is much faster."""
        with self._lock:
            if len(self._met) < self._most_slots and (2 * self._count > len(self._met) or len(self._met) == WAYS):
                known, size = self._met, max(_FEWEST_MET, 1 << (4 * self._count).bit_length())
                self._met = _empty_lines(min(size, self._most_slots))
                find_unmet(known, self._met, np.empty(len(known), np.uint32))
            met = self._met
        rows = np.empty(len(checks), np.uint32)
        count = find_unmet(checks, met, rows)
        self._count += count
        return rows[:count]


def _empty_lines(slots: int) -> Array:
    """Make zeros that start where a cache line does. NumPy's own would put each set of slots across two lines."""
    room = np.zeros(slots + WAYS, np.int64)
    to_next_line = -room.ctypes.data // room.itemsize % WAYS
    return room[to_next_line : to_next_line + slots]


@dataclass(frozen=True)
class Coder:
    """Knows which of an input's columns are numbers and which are ids."""

    numbers: tuple[str, ...]
    ids: tuple[str, ...]
    labels: dict[str, str]  # further columns whose values serve as ids, and the names that the user gave them
    copies: tuple[str, ...]  # roles whose columns are also there as they were written
    stand_in: str  # the column that serves as the user, if any

    @classmethod
    def of(cls, given: Input) -> Coder:
        columns = given.columns
        roles = [role for role in columns.roles if role != "timestamp" or given.request.times != "as written"]
        numbers = [role for role in roles if role not in _ID_ROLES] + [one.column for one in columns.predictions]
        found = {kept.name for kept in columns.kept}
        labels = {columns.kept_column(name): name for name in given.request.keep if name in found}
        copies = tuple(columns.roles) if given.request.keep_all else ()
        stand_in = "" if "user" in roles else given.request.stand_in
        return cls(tuple(numbers), tuple(role for role in roles if role in _ID_ROLES), labels, copies, stand_in)

    def id_columns(self, frame: pl.DataFrame) -> dict[str, pl.Series]:
        labels = {column: as_labels(frame[column], name) for column, name in self.labels.items()}
        return {role: frame[role] for role in self.ids} | labels

    def rows(self, frame: pl.DataFrame, id_columns: dict[str, pl.Series] | None = None) -> Rows:
        # Only times that could not be read are null.
        rows = {column: frame[column].to_numpy() for column in self.numbers if not frame[column].has_nulls()}
        for column, values in (id_columns or self.id_columns(frame)).items():
            rows |= Ids.hashed(values).columns(column)
        return rows | Ids.of(rows, self.stand_in).columns("user") if self.stand_in in rows else rows


class Coding:
    """Codes each batch and hands it to the next step. Its total is what it has `Seen`, and that step's total."""

    def __init__(self, coder: Coder, needs: Needs, met: MetIds, then: Callable[[], Step[Batch]]) -> None:
        self._coder, self._needs, self._met, self._then = coder, needs, met, then()
        self._seen: Seen | None = None

    def add(self, batch: Batch) -> None:
        frame = batch.frame
        id_columns = self._coder.id_columns(frame)
        rows = self._coder.rows(frame, id_columns)
        for column, values in id_columns.items():
            is_shown = column in self._needs.names or self._coder.labels.get(column) in self._needs.columns
            if is_shown and values.dtype == pl.String:
                self._keep_names(batch, values, Ids.of(rows, column))
        if self._needs.frames:
            batch.keep_frame(FRAMES, frame.drop(self._coder.copies))
        self._seen = merge(self._seen, self._noticed(batch.first_row, frame, rows))
        require_few_models(self._seen.models)
        coded = replace(batch, content=rows)
        self._then.add(coded)
        batch.kept += coded.kept

    def total(self) -> tuple[Seen | None, Any]:
        return self._seen, self._then.total()

    def _keep_names(self, batch: Batch, text: pl.Series, ids: Ids) -> None:
        assert ids.checks is not None
        if len(new := self._met.unmet(ids.checks)):
            batch.keep_frame(NAMES, ids.take(new).frame("id").with_columns(text=text.gather(new)))

    def _noticed(self, first_row: int, frame: pl.DataFrame, rows: Rows) -> Seen:
        times = rows.get("timestamp")
        return Seen(
            frame.height,
            frozenset(role for role in self._coder.ids if frame[role].dtype == pl.String),
            None if times is None else Extent(int(times.min()), int(times.max())),
            frame.height if times is None else 0,
            frozenset(frame["model"].unique() if "model" in self._coder.ids else ()),
            [(first_row, frame.drop(self._coder.copies).schema)] if self._needs.frames else [],
        )


def require_few_models(models: Collection[str]) -> None:
    if len(models) > MAX_MODELS:
        raise LimitError(f"A table stacks over {MAX_MODELS:,} models. If it holds only one, give --model-column none.")


def as_labels(column: pl.Series, name: str) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        raise UsageError(f"--by {name}: that column holds {column.dtype}, which cannot name a slice.")
    if column.dtype in (pl.Int32, pl.Int64) and not column.has_nulls():
        return column
    column = column.dt.to_string("polars") if column.dtype == pl.Duration else column
    return stripped(column.cast(pl.String)).fill_null("")
