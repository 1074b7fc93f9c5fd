"""What a step is, what it is given, and what every engine offers.

A step sees one batch or shard at a time, on a worker. It sums what it can, and keeps the rows that a later step needs.
Each worker has a step of its own, and their totals merge at the end.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextvars import Context, ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import polars as pl

from fasteval.engine.budget import Budget
from fasteval.engine.groups import Groups
from fasteval.engine.rows import Ids, Rows, row_count
from fasteval.engine.runs import Run, frame_as_rows, rows_as_frame
from fasteval.engine.summary import merge
from fasteval.io.read import Input

Summary = TypeVar("Summary")
Part_contra = TypeVar("Part_contra", contravariant=True)
Held = TypeVar("Held")
# Kept rows, in whatever form their engine holds them.
Table = Any
_COMMON: ContextVar[dict[Any, Any]] = ContextVar("common")


@dataclass
class Part:
    """A batch or a shard. `kept` lists the runs that a step kept from it, each with its table's name."""

    buckets: int
    kept: list[tuple[str, Run]] = field(default_factory=list, init=False)

    def keep(self, table: str, rows: Rows, groups: Groups | None = None) -> None:
        """Keep rows in order, for a later pass over batches, or in these groups."""
        self.kept.append((table, Run.of(rows, groups)))

    def keep_frame(self, table: str, frame: pl.DataFrame) -> None:
        self.keep(table, frame_as_rows(frame))

    def keep_by_user(self, table: str, rows: Rows) -> None:
        """Keep rows for a pass over shards. Rows without users are spread evenly."""
        users = Ids.of(rows, "user") if "user" in rows else Ids(np.arange(row_count(rows)))
        self.keep(table, rows, Groups.by_hash(users, self.buckets))


@dataclass
class Batch(Part):
    """Consecutive rows of an input, as a checked frame or as they were kept."""

    content: pl.DataFrame | Rows
    first_row: int = 0

    @property
    def frame(self) -> pl.DataFrame:
        return self.content if isinstance(self.content, pl.DataFrame) else rows_as_frame(self.content)

    @property
    def rows(self) -> Rows:
        assert not isinstance(self.content, pl.DataFrame)
        return self.content


@dataclass
class Shard(Part):
    """The rows of some users, from every table. Each user's rows are in the input's order."""

    tables: Mapping[str, Rows]

    def __getitem__(self, table: str) -> Rows:
        return self.tables[table]

    def stored(self, name: str, compute: Callable[[], Mapping[str, Rows]]) -> Mapping[str, Rows]:
        """Give rows that are worked out from this shard, and that an engine may store for later passes."""
        return compute()

    def shared(self, table: str, make: Callable[[Rows], Held]) -> Held:
        """Give what `make` builds from a table's rows. A table that outlives the run holds on to it."""
        return make(self[table])


class Step(Protocol[Part_contra]):
    def add(self, part: Part_contra) -> None: ...

    def total(self) -> Any: ...


class Summing(Generic[Part_contra]):
    """The step that merges what a function returns for each part."""

    def __init__(self, function: Callable[[Part_contra], Any]) -> None:
        self._function = function
        self._total: Any = None

    def add(self, part: Part_contra) -> None:
        self._total = merge(self._total, self._function(part))

    def total(self) -> Any:
        return self._total


def summing(function: Callable[[Part_contra], Any]) -> Callable[[], Step[Part_contra]]:
    return partial(Summing, function)


def common_to_pass(make: Callable[..., Held], *arguments: Any) -> Held:
    """Give a step that is being made the same object as the other steps of its pass, where they share a process."""
    common = _COMMON.get({})
    if make not in common:
        common[make] = make(*arguments)
    found: Held = common[make]
    return found


class StepsByThread(dict[int, Step[Any]]):
    """The steps of one pass, each made when its worker first needs it."""

    def __init__(self, make_step: Callable[[], Step[Any]]) -> None:
        self._make_step, self._lock, self._context = make_step, threading.Lock(), Context()
        self._context.run(_COMMON.set, {})

    def __missing__(self, thread: int) -> Step[Any]:
        with self._lock:
            return self.setdefault(thread, self._context.run(self._make_step))


class Outcome(NamedTuple):
    total: Any
    tables: dict[str, Table]


class Shards(Protocol):
    def run(self, make_step: Callable[[], Step[Shard]]) -> Outcome: ...

    def reduce(self, function: Callable[[Shard], Summary]) -> Summary:
        """Run the function on every shard, and merge what it returns."""
        total: Summary = self.run(summing(function)).total
        return total


class Engine(Protocol):
    budget: Budget

    def read(self, source: Input, make_step: Callable[[], Step[Batch]]) -> Outcome:
        """Run a step over an input's checked frames."""

    def replay(self, table: Table, make_step: Callable[[], Step[Batch]], *, last_time: bool = False) -> Outcome:
        """Run a step over batches that were kept in order. The `last_time`, they are freed as it goes."""

    def shards(self, tables: Mapping[str, Table], working_bytes: int) -> Shards:
        """Cut tables that were kept by user into shards, for steps that need this much more memory for each row."""
