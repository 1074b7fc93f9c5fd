"""A source's tables, parsed once and held in memory, so that any job can read them as it would the source."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from fasteval.errors import UsageError
from fasteval.io.formats import Opened, Opener
from fasteval.io.frames import is_spark
from fasteval.io.request import ReadOptions, Request, listed_sources, validated
from fasteval.io.room import Room
from fasteval.io.sources import Part, reading, refuse_changed
from fasteval.io.table import Batch, Task, Wanted
from fasteval.kernels.threads import pipeline, thread_count

_BATCH_BYTES = 8 << 20


class Snapshot:
    """It has every column, since each job asks for other ones. Their roles and checks are left to that job."""

    def __init__(self, source: Any, options: ReadOptions) -> None:
        if is_spark(source):
            raise UsageError("A Truth lives in this process. Pass a Spark frame as it is, and cache() it there.")
        self.source, self.options = source, validated(options)
        self.notes: list[str] = []
        opener = Opener(Request("truth", ()), self.options, self.notes, Room(None, None))
        found = opener.find(listed_sources(source))
        self.tables = [_held(opened) for one in found for opened in opener.open(one)]
        refuse_changed([one for one in found if isinstance(one, Part)])


def origin(source: Any) -> Any:
    """Give the source as the user first named it."""
    return source.source if isinstance(source, Snapshot) else source


def _held(opened: Opened) -> Opened:
    table = opened.table
    # Text stays text, since only its role tells whether 007 is a number.
    wanted = {column: pl.Int64 if table.is_integer(column) else pl.String for column in table.columns}
    with reading(table.name):
        read = pipeline((table.all_tasks or table.tasks)(wanted, _BATCH_BYTES), thread_count() + 1)
        batches = [replace(batch, frame=_own(batch.frame, table.format)) for batch in read]

    def tasks(wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
        return (partial(_chosen, batch, wanted) for batch in batches)

    def all_tasks(wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
        return (partial(_chosen, batch, dict.fromkeys([*batch.frame.columns, *wanted], pl.String)) for batch in batches)

    rows = sum(batch.frame.height for batch in batches)
    held = replace(table, tasks=tasks, all_tasks=all_tasks if table.all_tasks else None, together=None, rows=rows)
    return replace(opened, table=held)


def _own(frame: pl.DataFrame, form: str) -> pl.DataFrame:
    """Copy what may share memory with a frame that the user can still change."""
    return frame[pl.int_range(frame.height, eager=True).reverse()].reverse() if form in ("pandas", "NumPy") else frame


def _chosen(batch: Batch, wanted: Wanted) -> Batch:
    if batch.frame.is_empty():
        return batch
    absent = pl.Series().extend_constant(None, batch.frame.height)
    return replace(batch, frame=pl.DataFrame({name: batch.frame.get_column(name, default=absent) for name in wanted}))
