"""One input, from whatever the user gave to checked batches, with every row counted."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import polars as pl

from fasteval import progress
from fasteval.errors import InputError, UsageError
from fasteval.io import names, sizes
from fasteval.io.checks import NUMBER_ROLES, Checked, check
from fasteval.io.columns import Columns
from fasteval.io.formats import Opener, Partition
from fasteval.io.frames import FRAME, DemoRatings
from fasteval.io.request import ReadOptions, Request, validated
from fasteval.io.roles import Roles
from fasteval.io.sources import reading
from fasteval.io.table import Batch, Table, Wanted, shown
from fasteval.io.times import with_times
from fasteval.kernels.threads import Pool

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


def each_of(source: Source) -> list[Source]:
    return list(source) if isinstance(source, list | tuple) else [source]


def paths_of(source: Source) -> list[str]:
    return [os.fspath(path) for path in each_of(source) if isinstance(path, str | os.PathLike)]


class Input:
    """Opening reads only enough to settle the columns. `frames` reads the rest, once."""

    def __init__(
        self,
        source: Source,
        request: Request,
        options: ReadOptions,
        columns: Columns | None = None,
        budget: int | None = None,
    ) -> None:
        """`columns` are roles that were settled elsewhere, as on the driver of a cluster."""
        self.request, self.options, self.budget = request, validated(options), budget
        self.source, self.paths = source, paths_of(source)
        self.name = ", ".join(self.paths[:3]) + (", ..." if len(self.paths) > 3 else "") or FRAME
        self.name = "standard input" if self.name == "-" else self.name
        self.name = "synthetic ratings" if isinstance(source, DemoRatings) else self.name
        self.notes: list[str] = []
        self.counts = RowCounts()
        self.files = 0
        if not (sources := each_of(source)):
            raise UsageError(f"No {request.role} were given.")
        self._opener = Opener(request, self.options, self.notes)
        self._tables = self._opener.tables(sources)
        try:
            if (first := next(self._tables, None)) is None:
                raise InputError(f"{self.name} holds only empty files.")
            self._first, self.format, self.has_header = first, first[0].format, first[0].has_header
            if columns is None:
                roles = Roles(_with_partition(*first), request, self.options)
                columns = roles.columns
                self.notes += roles.notes
        except BaseException:
            self.close()
            raise
        self.columns: Columns = columns

    @cached_property
    def footer_rows(self) -> int | None:
        """The exact number of rows before any is left out, where footers or frames in memory give it."""
        return _total(map(sizes.exact_rows, self._opener.found))

    @cached_property
    def size_hint(self) -> int | None:
        """A rough number of rows, or None for a pipe or a lazy frame."""
        if self.footer_rows is not None:
            return self.footer_rows
        return _total(sizes.rough_rows(source, self._first[0]) for source in self._opener.found)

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

    def without(self, *roles: str) -> None:
        """Leave out optional columns that turn out not to be needed."""
        self.columns = self.columns.without(*roles)

    def frames(self, pool: Pool, batch_bytes: int = 8 << 20) -> Generator[pl.DataFrame, None, None]:
        """Yield the checked rows in order, in frames of one chunk."""
        with closing(self._tables), closing(pool.ordered(self._tasks())) as results:
            batches = self._counted(results)
            if "timestamp" in self.columns.roles and self.request.times != "as written":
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
        columns = dict(self.columns.without("model", "witness").roles)
        if self.columns.predictions:
            columns["prediction"] = ", ".join(prediction.source for prediction in self.columns.predictions)
        if "model" in self.columns.roles:
            columns["model"] = self.columns.roles["model"]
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

    def _checked(self, task: Callable[[], Batch], table: Table, columns: Columns, constants: Partition) -> Checked:
        with reading(table.name):
            batch = task()
            if filled := [
                pl.lit(value, pl.String).alias(key) for key, value in constants.items() if key in columns.sources()
            ]:
                batch = replace(batch, frame=batch.frame.with_columns(filled))
            return check(batch, table, columns, self.request, self.options)

    def _renamed(self, first: Table, table: Table) -> Columns:
        """The roles' columns in a later part, which may differ from the first in order and spelling."""
        if table.columns == first.columns:
            return self.columns
        theirs = {names.plain(column): column for column in table.columns}
        expected = set(map(names.plain, first.columns))
        if table.all_tasks:  # JSON Lines leaves out empty keys.
            expected = set(map(names.plain, replace(self.columns, kept=()).sources())) | set(theirs)
        if set(theirs) != expected or (len(theirs) < len(table.columns)):
            ours, others = (", ".join(map(shown, part.columns[:12])) for part in (first, table))
            raise InputError(
                f"The parts' columns differ: {first.name} has {ours}, but {table.name} has {others}. "
                "Name only the files that belong together."
            )
        return self.columns.respelled(lambda source: theirs.get(names.plain(source), source))

    def _types(self, table: Table, columns: Columns) -> Wanted:
        """The type to try first for each column to read."""
        if table.all_tasks and self.request.keep_all:  # The other keys of JSON have types of their own.
            sources = replace(columns, kept=()).sources()
        else:
            sources = [source for source in columns.sources() if source in table.columns or table.all_tasks]
        floats = {source for role, source in columns.roles.items() if role in NUMBER_ROLES}
        floats |= {prediction.source for prediction in columns.predictions}
        if self.request.exact_text:
            floats -= {kept.source for kept in columns.kept}
        return {
            source: pl.Float64 if source in floats else pl.Int64 if table.is_integer(source) else pl.String
            for source in sources
        }


def _total(counts: Iterable[int | None]) -> int | None:
    total = 0
    for count in counts:
        if count is None:
            return None
        total += count
    return total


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
