"""One input, from whatever the user gave to checked batches, with every row counted."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fasteval import progress
from fasteval.errors import InputError, UsageError
from fasteval.io import names, sizes
from fasteval.io.columns import Columns
from fasteval.io.formats import Opened, Opener
from fasteval.io.frames import FRAME, DemoRatings
from fasteval.io.list_finder import find_lists, first_cells
from fasteval.io.list_lines import as_trec
from fasteval.io.lists import ROW_ORDER
from fasteval.io.portions import Portion, Portions
from fasteval.io.request import ReadOptions, Request, listed_sources, validated
from fasteval.io.roles import Roles, lacking
from fasteval.io.room import Room
from fasteval.io.scored_entries import colons_per_id
from fasteval.io.snapshot import Snapshot, origin
from fasteval.io.sources import Part, refuse_changed
from fasteval.io.table import Table
from fasteval.io.times import Clock, Timed
from fasteval.kernels.threads import Pool

# A path, a frame, anything that exports an Arrow stream, or a list of these.
Source = Any


@dataclass
class RowCounts:
    used: int = 0
    unrated: int = 0
    skipped: int = 0

    @property
    def read(self) -> int:
        return self.used + self.unrated + self.skipped


def paths_of(source: Source) -> list[str]:
    return [os.fspath(path) for path in listed_sources(origin(source)) if isinstance(path, str | os.PathLike)]


def _name_of(source: Source) -> str:
    """Name a source as messages and reports do."""
    if isinstance(origin(source), DemoRatings):
        return "synthetic ratings"
    paths = paths_of(source)
    if paths == ["-"]:
        return "standard input"
    shown = paths if len(paths) <= 3 else [*paths[:3], "..."]
    return ", ".join(shown) or FRAME


class Input:
    """Opening reads only enough to settle the columns. `frames` reads the rest, once."""

    def __init__(
        self,
        source: Source,
        request: Request,
        options: ReadOptions,
        columns: Columns | None = None,
        budget: int | None = None,
        temp_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        """`columns` are roles that were settled elsewhere, as on the driver of a cluster.

        What can only be read whole must fit the `budget`. Packed or piped Parquet passes through `temp_dir`.
        """
        held = source if isinstance(source, Snapshot) else None
        self.request, self.options = request, validated(options) | (held.options if held is not None else {})
        self.source, self.paths = source, paths_of(source)
        self.name = _name_of(source)
        self.notes: list[str] = [] if held is None else [*held.notes]
        self.counts = RowCounts()
        self.unrated_rows: list[NDArray[np.int64]] = []  # of a truth, whose rows may pair by position
        self.files = 0
        if not (sources := listed_sources(source)):
            raise UsageError(f"No {request.role} were given.")
        self._opener = Opener(request, self.options, self.notes, Room(budget, temp_dir))
        self._sources = self._opener.find(sources) if held is None else held.tables
        self._unopened = iter(self._sources)
        for one in self._unopened:
            self._tables = self._opener.open(one)
            if (first := next(self._tables, None)) is not None:
                break
        else:
            raise InputError(f"{self.name} holds only empty files.")
        self._stored = first
        self._guesses: list[str] = []
        try:
            self._find_lists()
            self.columns: Columns = columns or self._settled()
        except BaseException:
            self.close()
            raise

    def _find_lists(self) -> None:
        table, self.lists = find_lists(self._named(self._stored.table), self.request, self.options)
        self._stored = replace(self._stored, table=table)
        self._first = self._lengthened(self._stored)
        self.format, self.has_header = table.format, self._first.table.has_header

    def _named(self, table: Table) -> Table:
        return table if self.request.lists == "none" else as_trec(table, self.options)

    def _lengthened(self, opened: Opened) -> Opened:
        table = self._named(opened.table)
        return replace(opened, table=self.lists.long(table) if self.lists else table)

    @property
    def stored_columns(self) -> list[str]:
        """Give the columns that are read, as the source itself has them."""
        return self.lists.sources(self.columns.sources()) if self.lists else self.columns.sources()

    @property
    def is_in_file_order(self) -> bool:
        """Tell whether nothing but the order of the rows ranks them."""
        return self.columns.roles.get("rank") == ROW_ORDER

    @property
    def may_repeat_items(self) -> bool:
        """Tell whether these are lists, in which an item that comes again is no contradiction."""
        return bool(self._first.table.roles) or self.is_in_file_order

    def keep_ids_like(self, other: Input) -> None:
        """Read the lists so that their item ids look like the other input's.

        Text that looked like a list may be one id after all, and a colon may belong to an id or come before a score.
        """
        if self.lists is None:
            return
        items = self.lists.columns[0]
        if items.spelling and not other.lists and "item" in names.roles_of(self.lists.item):
            cells = other._first_items()
            if 2 * sum(map(items.spelling.fits, cells)) > len(cells):
                self._find_lists_again(replace(self.request, lists="typed"))
                return
        if items.colons.may_mark_scores:
            theirs = other.lists.columns[0].colons_per_item if other.lists else colons_per_id(other._first_items())
            has_one_more = items.colons.per_entry - theirs > 0.5
            if has_one_more != items.is_scored:
                self._find_lists_again(replace(self.request, scored_entries=has_one_more))

    def _first_items(self) -> list[str]:
        table, cells = first_cells(self._stored.table, self.columns.roles["item"], self.request)
        self._stored = replace(self._stored, table=table)
        return cells

    def _find_lists_again(self, request: Request) -> None:
        self.request = request
        self._find_lists()
        self.columns = self._settled()

    def _settled(self) -> Columns:
        roles = Roles(self._first.with_partition, self.request, self.options)
        self.notes[:] = [note for note in self.notes if note not in self._guesses] + roles.notes
        self._guesses = roles.notes
        return roles.columns

    def ask(self, request: Request) -> None:
        """Settle the columns again, now that the other inputs show what is needed of this one."""
        self.request = replace(request, is_among_others=self.request.is_among_others, may_lack=self.request.may_lack)
        self.columns = self._settled()

    @cached_property
    def footer_rows(self) -> int | None:
        """Give the exact number of rows before any is left out, where footers or frames in memory give it."""
        return None if self.lists else _total(map(sizes.exact_rows, self._sources))

    @cached_property
    def size_hint(self) -> int | None:
        """Give a rough number of rows, or None for a pipe or a lazy frame."""
        if self.footer_rows is not None:
            return self.footer_rows
        rows = _total(sizes.rough_rows(source, self._stored.table) for source in self._sources)
        return round(rows * self.lists.mean_length) if rows and self.lists else rows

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
                self.columns = Roles(self._first.with_partition, self.request, named).columns

    def without(self, *roles: str) -> None:
        """Leave out optional columns that turn out not to be needed."""
        self.columns = self.columns.without(*roles)

    def frames(self, pool: Pool, batch_bytes: int = 8 << 20) -> Generator[pl.DataFrame, None, None]:
        """Yield the checked rows in order, in frames of one chunk.

        A frame comes from at most `batch_bytes` of text, or from about twice as many bytes of decoded columns.
        """
        _reuse_freed_buffers()
        parts = [source for source in self._sources if isinstance(source, Part)]
        clock = None
        if "timestamp" in self.columns.roles and self.request.times != "as written":
            give_up = self._give_up_times if self.request.times == "if possible" else None
            clock = Clock(self.options.get("date_format"), give_up, lambda task: pool.submit(task).result())
        try:
            with closing(self._tables), closing(self._batches(pool, batch_bytes, clock)) as timed:
                for batch in clock.settled(timed) if clock else (one.batch for one in timed):
                    progress.announce(f"Reading {self.name}: {self.counts.read:,} rows")
                    yield self._numbered(batch.frame) if self.is_in_file_order else batch.frame
        except InputError:
            refuse_changed(parts)  # That would be the cause.
            raise
        refuse_changed(parts)

    def _numbered(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Rank the rows that were counted last by their place in the whole input."""
        places = np.arange(self.counts.used - frame.height, self.counts.used, dtype=np.float64)
        return frame.with_columns(rank=pl.Series(places + 1))

    def include(self, counts: RowCounts | None, notes: list[str]) -> None:
        """Count rows of this input that were read elsewhere."""
        if counts is not None:
            self.files = 1
            self.counts.used += counts.used
            self.counts.unrated += counts.unrated
            self.counts.skipped += counts.skipped
            if not self.notes:
                self.notes += notes[:1]

    def count_as(self, earlier: Input) -> None:
        """Take over what an earlier reading of the same rows found."""
        self.counts, self.files, self.unrated_rows = earlier.counts, earlier.files, earlier.unrated_rows
        self.notes = [*earlier.notes]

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

    def _batches(self, pool: Pool, batch_bytes: int, clock: Clock | None) -> Generator[Timed, None, None]:
        """Have the workers read, check and convert. This thread only hands out work, and counts."""

        def timed(task: Callable[[], Portion]) -> tuple[Portion, list[Timed]]:
            portion = task()
            return portion, [clock.converted(batch) if clock else Timed(batch) for batch in portion.batches]

        columns = self.columns.without("rank") if self.is_in_file_order else self.columns
        portions = Portions(self._first, self._lengthened, columns, self.request, self.options, batch_bytes)
        tasks = chain(
            portions.of_tables(chain([self._stored], self._tables)), portions.of_sources(self._unopened, self._opener)
        )
        with closing(pool.ordered(partial(timed, task) for task in tasks)) as results:
            for portion, batches in results:
                yield from self._counted(portion, batches)
                rest = portion.rest
                while rest:
                    more, later = pool.submit(partial(timed, rest)).result()
                    yield from self._counted(more, later)
                    rest = more.rest

    def _counted(self, portion: Portion, batches: list[Timed]) -> Iterator[Timed]:
        self.files += portion.files
        self.notes += portion.notes
        if self.request.role == "truth":
            self.unrated_rows += [rows + self.counts.used + self.counts.unrated for rows in portion.unrated]
        self.counts.unrated += sum(map(len, portion.unrated))
        self.counts.skipped += portion.skipped
        for timed in batches:
            self.counts.used += timed.batch.frame.height
            yield timed


def require_named_columns(inputs: Sequence[Input]) -> None:
    """Refuse an option whose column no input has. It applies to those that have it."""
    tables = [one.with_partition for given in inputs for one in (given._first, given._stored)]
    columns = {names.plain(column) for table in tables for column in table.columns}
    for role in ("user", "item", "rating", "timestamp"):
        wanted = inputs[0].options.get(role)
        if isinstance(wanted, str) and not wanted.isdecimal() and names.plain(wanted) not in columns:
            raise lacking(tables[0], role, wanted)


def _reuse_freed_buffers() -> None:
    """Have glibc keep the memory of one batch for the next, since fresh pages cost as much as the checks do.

    It returns freed memory to the system once that is twice the largest block it has yet freed, up to 32 MB.
    """
    np.empty(31 << 20, np.uint8)


def _total(counts: Iterable[int | None]) -> int | None:
    total = 0
    for count in counts:
        if count is None:
            return None
        total += count
    return total
