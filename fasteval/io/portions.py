"""Cuts an input into portions of work, each of which one worker takes from bytes to checked rows."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, groupby
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fasteval.errors import InputError
from fasteval.io import names
from fasteval.io.checks import NUMBER_ROLES, Checked, check
from fasteval.io.columns import Columns
from fasteval.io.formats import Opened, Opener
from fasteval.io.request import ReadOptions, Request
from fasteval.io.sources import Part, reading
from fasteval.io.table import DECODED_PER_BYTE, Batch, Table, Task, Wanted, bytes_held, runs, shown
from fasteval.io.text import block_bytes

_PACKING = 4  # How much larger Parquet and compressed text usually are once unpacked.


@dataclass
class Portion:
    batches: list[Batch] = field(default_factory=list)
    files: int = 0
    rows: int = 0  # used and unrated
    unrated: list[NDArray[np.int64]] = field(default_factory=list)  # places among those rows
    skipped: int = 0
    notes: list[str] = field(default_factory=list)
    rest: Callable[[], Portion] | None = None  # where small parts unpacked to more than one portion should hold

    def add(self, checked: Iterable[Checked]) -> Portion:
        for one in checked:
            if len(one.unrated):
                self.unrated.append(one.unrated + self.rows)
            self.rows += one.batch.frame.height + len(one.unrated)
            self.skipped += one.batch.skipped
            if one.batch.frame.height:
                self.batches.append(one.batch)
        return self


class Portions:
    def __init__(
        self,
        first: Opened,
        lengthened: Callable[[Opened], Opened],
        columns: Columns,
        request: Request,
        options: ReadOptions,
        batch_bytes: int,
    ) -> None:
        """`lengthened` gives a part as the long table, which `first` already is."""
        self._lengthened = lengthened
        self._first, self._columns, self._request, self._options = first, columns, request, options
        self._batch_bytes, self._most_decoded = batch_bytes, DECODED_PER_BYTE * batch_bytes
        self._first_wanted = self._types(first.table, columns)

    def of_tables(self, tables: Iterable[Opened]) -> Iterator[Callable[[], Portion]]:
        for opened in map(self._lengthened, tables):
            table, columns = opened.table, self._renamed(opened.with_partition)
            is_alike = table.sample is self._first.table.sample and columns is self._columns
            wanted = self._first_wanted if is_alike else self._types(table, columns)
            tasks = table.all_tasks if table.all_tasks and self._request.keep_all else table.tasks
            with reading(table.name):
                own = tasks(wanted, self._batch_bytes)
                yield partial(self._first_portion, next(own, Batch.empty), opened, columns)
                for task in own:
                    yield partial(self._portion, task, opened, columns)

    def of_sources(self, sources: Iterable[Any], opener: Opener) -> Iterator[Callable[[], Portion]]:
        """Small files go to a worker several at a time, unopened."""
        limit = block_bytes(self._batch_bytes)
        for run in runs(sources, partial(self._weight, limit), limit):
            if len(run) > 1:
                yield partial(self._of_small_parts, run, opener)
            else:
                yield from self.of_tables(opener.open(run[0]))

    def _weight(self, unknown: int, source: Any) -> int:
        if not (isinstance(source, Part) and source.path and source.state):
            return unknown + 1
        size = source.state.status.st_size
        return size if self._first.table.sample and not source.is_named_as_compressed() else _PACKING * size

    def _of_small_parts(self, parts: list[Part], opener: Opener) -> Portion:
        first, keys = self._first, self._first.partition.keys()
        if (
            keys.isdisjoint(self._columns.sources())
            and all(part.partition.keys() == keys for part in parts)
            and first.table.together
            and (batch := first.table.together(parts, self._first_wanted, self._batch_bytes))
        ):
            return replace(self._portion(lambda: batch, first, self._columns), files=len(parts))
        notes: list[str] = []
        own = opener.with_notes(notes)
        return self._gathered(self.of_tables(table for part in parts for table in own.open(part)), notes)

    def _gathered(self, tasks: Iterator[Callable[[], Portion]], notes: list[str]) -> Portion:
        """Run tasks in turn, and join their rows, since every later step pays for each batch."""
        whole, size = Portion(), 0
        for task in tasks:
            portion = task()
            whole.batches += portion.batches
            whole.files += portion.files
            whole.unrated += [rows + whole.rows for rows in portion.unrated]
            whole.rows += portion.rows
            whole.skipped += portion.skipped
            size += sum(bytes_held(batch.frame) for batch in portion.batches)
            if size > 2 * self._most_decoded:
                whole.rest = partial(self._gathered, tasks, notes)
                break
        else:
            whole.notes = notes
        alike = (group for _, group in groupby(whole.batches, lambda batch: batch.frame.schema))
        whole.batches = [
            _joined(run)
            for group in alike
            for run in runs(group, lambda one: bytes_held(one.frame), self._most_decoded)
        ]
        return whole

    def _first_portion(self, task: Task, opened: Opened, columns: Columns) -> Portion:
        portion = self._portion(task, opened, columns)
        return replace(portion, files=1, skipped=portion.skipped + opened.table.skipped)

    def _portion(self, task: Task, opened: Opened, columns: Columns) -> Portion:
        table, sources = opened.table, columns.sources()
        with reading(table.name):
            batch = task()
            if batch.frame.is_empty():
                return Portion(skipped=batch.skipped)
            if constants := [key for key in opened.partition if key in sources and key not in table.columns]:
                filled = (pl.lit(opened.partition[key], pl.String).alias(key) for key in constants)
                batch = replace(batch, frame=batch.frame.with_columns(filled))
            pieces = batch.halved_to(self._most_decoded)
            return Portion().add(check(piece, table, columns, self._request, self._options) for piece in pieces)

    def _renamed(self, table: Table) -> Columns:
        """Find the columns in a later part, which may differ from the first in order and spelling."""
        first = self._first.with_partition
        if table.columns == first.columns:
            return self._columns
        theirs = {names.plain(column): column for column in table.columns}
        expected = set(map(names.plain, first.columns))
        if table.all_tasks:  # JSON Lines leaves out empty keys.
            expected = set(map(names.plain, replace(self._columns, kept=()).sources())) | set(theirs)
        if set(theirs) != expected or (len(theirs) < len(table.columns)):
            ours, others = (", ".join(map(shown, part.columns[:12])) for part in (first, table))
            raise InputError(
                f"The parts' columns differ: {first.name} has {ours}, but {table.name} has {others}. "
                "Name only the files that belong together."
            )
        return self._columns.respelled(lambda source: theirs.get(names.plain(source), source))

    def _types(self, table: Table, columns: Columns) -> Wanted:
        """Choose the type to try first for each column to read."""
        if table.all_tasks and self._request.keep_all:  # The other keys of JSON have types of their own.
            sources = replace(columns, kept=()).sources()
        else:
            sources = [source for source in columns.sources() if source in table.columns or table.all_tasks]
        kept = {one.source for one in columns.kept}
        only_ids = {source for role, source in columns.roles.items() if role in ("user", "item")} - kept
        floats = {source for role, source in columns.roles.items() if role in NUMBER_ROLES}
        floats |= {prediction.source for prediction in columns.predictions}
        if self._request.exact_text:
            floats -= kept

        def kind(source: str) -> type[pl.DataType]:
            if source in floats:
                return pl.Float64
            if not table.is_integer(source):
                return pl.String
            return pl.Int32 if source in only_ids and table.is_short(source) else pl.Int64

        return {source: kind(source) for source in sources}


def _joined(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    starts = list(accumulate((batch.frame.height for batch in batches), initial=0))
    places = [batch.place for batch in batches]

    def place(row: int) -> str:
        number = bisect_right(starts, row) - 1
        return places[number](row - starts[number])

    return Batch(pl.concat([batch.frame for batch in batches], rechunk=True), place)
