"""One input, from whatever the user gave to checked batches, with every row counted."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from fasteval import progress
from fasteval.errors import InputError, UsageError
from fasteval.io import names
from fasteval.io.checks import Checked, check, is_number
from fasteval.io.formats import Opener, Partition
from fasteval.io.frames import FRAME, DemoRatings
from fasteval.io.request import KEPT, PREDICTION, WITNESS, ReadOptions, Request, validated
from fasteval.io.roles import Roles
from fasteval.io.sources import reading
from fasteval.io.table import Batch, Table, Wanted, shown
from fasteval.io.times import with_times
from fasteval.kernels.threads import pipeline, thread_count

# A path, a frame, anything that exports an Arrow stream, or a list of these.
Source = Any

_SMALL_FRAME_ROWS = 1 << 17


@dataclass
class RowCounts:
    used: int = 0
    unrated: int = 0
    skipped: int = 0

    @property
    def read(self) -> int:
        return self.used + self.unrated + self.skipped


def is_model(column: str) -> bool:
    return column.startswith(PREDICTION) and column != WITNESS


def each_of(source: Source) -> list[Source]:
    return list(source) if isinstance(source, list | tuple) else [source]


def paths_of(source: Source) -> list[str]:
    return [os.fspath(path) for path in each_of(source) if isinstance(path, str | os.PathLike)]


class Input:
    """Opening reads only enough to settle the columns. `frames` reads the rest, once."""

    def __init__(
        self, source: Source, request: Request, options: ReadOptions, columns: dict[str, str] | None = None
    ) -> None:
        """`columns` are roles that were settled elsewhere, as on the driver of a cluster."""
        self.request, self.options = request, validated(options)
        self.source, self.paths = source, paths_of(source)
        self.name = ", ".join(self.paths[:3]) + ", ..." * (len(self.paths) > 3) or FRAME
        self.name = "standard input" if self.name == "-" else self.name
        self.name = "synthetic ratings" if isinstance(source, DemoRatings) else self.name
        self.notes: list[str] = []
        self.counts = RowCounts()
        self.files = 0
        self.model_column: str | None = None  # where several models may be stacked
        if not (sources := each_of(source)):
            raise UsageError(f"No {request.role} were given.")
        self._tables = Opener(request, self.options, self.notes).tables(sources)
        try:
            if (first := next(self._tables, None)) is None:
                raise InputError(f"{self.name} holds only empty files.")
            self._first, self.format, self.has_header = first, first[0].format, first[0].has_header
            if columns is None:
                roles = Roles(_with_partition(*first), request, self.options)
                columns = roles.columns
                self.notes += roles.notes
                if roles.model_column is not None:
                    self.model_column = KEPT + roles.model_column
                    self.request = replace(request, keep_as_ids=(*request.keep_as_ids, roles.model_column))
        except BaseException:
            self.close()
            raise
        self.columns: dict[str, str] = columns

    def close(self) -> None:
        self._tables.close()

    def prefer_names(self) -> None:
        """Where the header names the roles, drop the positions, which were meant for an input without one."""
        roles = ("user", "item", "rating", "timestamp")
        named: Any = {
            key: value for key, value in self.options.items() if key not in roles or not str(value).isdecimal()
        }
        if self.has_header and named != self.options:
            with suppress(InputError):
                self.columns = Roles(_with_partition(*self._first), self.request, named).columns

    def without(self, *columns: str) -> None:
        """Leave out optional columns that turn out not to be needed."""
        self.columns = {name: source for name, source in self.columns.items() if name not in columns}

    def frames(self, workers: int | None = None) -> Iterator[pl.DataFrame]:
        # One worker more than cores hides the moments when a worker waits for the GIL.
        with (
            closing(self._tables),
            closing(pipeline(self._tasks(), workers or thread_count() + 1)) as results,
        ):
            batches = self._counted(results)
            if "timestamp" in self.columns and self.request.times != "as written":
                give_up = self._give_up_times if self.request.times == "if possible" else None
                batches = with_times(batches, self.options.get("date_format"), give_up)
            for frame in _coalesced(batch.frame for batch in batches):
                progress.announce(f"Reading {self.name}: {self.counts.read:,} rows")
                yield frame

    def include(self, counts: RowCounts | None, notes: list[str]) -> None:
        """Count rows of this input that were read elsewhere."""
        if counts is not None:
            self.files = 1
            self.counts.used += counts.used
            self.counts.unrated += counts.unrated
            self.counts.skipped += counts.skipped
            self.notes += notes[: not self.notes]

    def _give_up_times(self, error: InputError) -> None:
        self.notes.append(f"The times were not used. {error}")

    def require_rows(self) -> None:
        if not self.counts.used:
            unrated = f" All {self.counts.unrated:,} are unrated." if self.counts.unrated else ""
            raise InputError(f"{self.name} has no rows to use.{unrated}")

    def record(self) -> dict[str, Any]:
        """This input as a report describes it."""
        columns = {name: source for name, source in self.columns.items() if ":" not in name}
        if predictions := [source for name, source in self.columns.items() if is_model(name)]:
            columns["prediction"] = ", ".join(predictions)
        if self.model_column:
            columns["model"] = self.columns[self.model_column]
        counts = {"read": self.counts.read, "unrated": self.counts.unrated, "skipped": self.counts.skipped}
        described = {"role": self.request.role, "name": self.name, "files": self.files, "format": self.format}
        return described | {"columns": columns} | counts

    def _counted(self, results: Iterable[Checked]) -> Iterator[Batch]:
        for checked in results:
            self.counts.used += checked.batch.frame.height
            self.counts.unrated += checked.unrated
            self.counts.skipped += checked.batch.skipped
            if checked.batch.frame.height:
                yield checked.batch

    def _tasks(self) -> Generator[Callable[[], Checked], None, None]:
        first = _with_partition(*self._first)
        wanted: Wanted = {}
        previous = None
        for table, partition in chain([self._first], self._tables):
            self.files += 1
            self.counts.skipped += table.skipped
            columns = self._renamed(first, _with_partition(table, partition))
            if previous is None or table.sample is not previous.sample or table.columns != previous.columns:
                wanted = self._types(table, columns)
            previous = table
            tasks = table.all_tasks if table.all_tasks and self.request.keep_all else table.tasks
            constants = {key: value for key, value in partition.items() if key not in table.columns}
            with reading(table.name):
                for task in tasks(wanted):
                    yield partial(self._checked, task, table, columns, constants)

    def _checked(
        self, task: Callable[[], Batch], table: Table, columns: dict[str, str], constants: Partition
    ) -> Checked:
        with reading(table.name):
            batch = task()
            if filled := [
                pl.lit(value, pl.String).alias(key) for key, value in constants.items() if key in columns.values()
            ]:
                batch = replace(batch, frame=batch.frame.with_columns(filled))
            return check(batch, table, columns, self.request, self.options)

    def _renamed(self, first: Table, table: Table) -> dict[str, str]:
        """The roles' columns in a later part, which may differ from the first in order and spelling."""
        if table.columns == first.columns:
            return self.columns
        theirs = {names.plain(column): column for column in table.columns}
        expected = set(map(names.plain, first.columns))
        if table.all_tasks:  # JSON Lines leaves out empty keys.
            expected = {
                names.plain(source) for name, source in self.columns.items() if not name.startswith(KEPT)
            } | set(theirs)
        if set(theirs) != expected or (len(theirs) < len(table.columns)):
            ours, others = (", ".join(map(shown, part.columns[:12])) for part in (first, table))
            raise InputError(
                f"The parts' columns differ: {first.name} has {ours}, but {table.name} has {others}. "
                "Name only the files that belong together."
            )
        return {name: theirs.get(names.plain(source), source) for name, source in self.columns.items()}

    def _types(self, table: Table, columns: dict[str, str]) -> Wanted:
        """The type to try first for each column to read."""
        kinds: dict[str, type[pl.DataType]] = {}
        for name, source in columns.items():
            if table.all_tasks and self.request.keep_all and name.startswith(KEPT):
                continue  # It has a type of its own.
            if source in table.columns or table.all_tasks:
                written = self.request.exact_text and KEPT + source in columns
                floats = is_number(name) and not written
                kinds.setdefault(source, pl.Float64 if floats else pl.Int64 if table.is_integer(source) else pl.String)
        return kinds


def _with_partition(table: Table, partition: Partition) -> Table:
    extra = [key for key in partition if key not in table.columns]
    return replace(table, columns=table.columns + extra) if extra else table


def _coalesced(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Small parts joined up, since every later step pays for each chunk."""
    held: list[pl.DataFrame] = []
    rows = 0
    for frame in frames:
        if held and (rows + frame.height > _SMALL_FRAME_ROWS or frame.schema != held[0].schema):
            yield pl.concat(held, rechunk=True)
            held, rows = [], 0
        held.append(frame)
        rows += frame.height
    if held:
        yield pl.concat(held, rechunk=True)
