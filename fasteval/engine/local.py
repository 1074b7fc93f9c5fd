"""The engine of one machine: a pool of workers, and a store in memory and on disk."""

from __future__ import annotations

import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

import numpy as np
import polars as pl

from fasteval import progress
from fasteval.engine import runs
from fasteval.engine.budget import Budget
from fasteval.engine.rows import Array, Rows
from fasteval.engine.runs import Run
from fasteval.engine.steps import Batch, Held, Outcome, Part, Shard, Shards, Step, StepsByThread
from fasteval.engine.store import Store, TableBuilder
from fasteval.engine.summary import merge
from fasteval.io.read import Input
from fasteval.kernels.threads import Pool

# Rows are kept in buckets of users, of which neighbours make up a shard. Sorting into few buckets is twice as fast.
_FEWEST_BUCKETS, _MOST_BUCKETS = 256, 4096
_CAUTIOUS_ROW_BYTES = 800  # Several times a row's real size, since the number of rows may be a guess.
SHARD_ROWS = 1 << 20  # Few enough to work on in cache, and enough to hide Python's share.
_FRAME_ROWS = 1 << 19
# However small the budget, smaller shards save no memory worth having, and each costs milliseconds.
_LEAST_SHARD_BYTES = 1 << 15
_MOST_TINY_SHARDS = 16
_SHARDS_PERCENT = 45  # of the budget's room, for all the shards in hand


@dataclass
class LocalTable:
    runs: list[Run]
    # What steps built from each shard of a table that outlives the run.
    shared: dict[Any, Any] | None = None

    @property
    def buckets(self) -> int:
        return len(self.runs[0].starts) - 1

    def bucket_rows(self, count: int) -> Array:
        """Count the rows in each of this many equal spans of buckets."""
        return np.diff(sum(run.starts[:: self.buckets // count].astype(np.int64) for run in self.runs))

    @property
    def row_bytes(self) -> int:
        """Count a row as it is stored and as it is read."""
        return sum({name: form.dtype.itemsize * 2 for run in self.runs for name, form in run.forms.items()}.values())


class LocalEngine(ExitStack):
    def __init__(self, budget: Budget, rows: int | None, temp_dir: str | os.PathLike[str] | None = None) -> None:
        """`rows` is the rough size of all inputs together, if it is known."""
        super().__init__()
        self.budget, self._buckets = budget, _MOST_BUCKETS
        if rows is not None:
            wanted = max(rows // SHARD_ROWS, rows * _CAUTIOUS_ROW_BYTES * budget.workers // max(budget.work_bytes, 1))
            self._buckets = min(max(1 << wanted.bit_length(), _FEWEST_BUCKETS), _MOST_BUCKETS)
        self.store = self.enter_context(Store(budget.kept_bytes, budget.kept_bytes + budget.work_bytes, temp_dir))
        self.pool = self.enter_context(Pool(budget.workers))

    def read(self, source: Input | pl.DataFrame, make_step: Callable[[], Step[Batch]]) -> Outcome:
        if isinstance(source, pl.DataFrame):
            return self.run(self._numbered(source.iter_slices(_FRAME_ROWS)), make_step)
        with closing(source.frames(self.pool, self.budget.batch_bytes)) as frames:
            outcome = self.run(self._numbered(frames), make_step)
        source.require_rows()
        return outcome

    def replay(self, table: LocalTable, make_step: Callable[[], Step[Batch]], *, last_time: bool = False) -> Outcome:
        waiting = deque(table.runs)
        if last_time:
            table.runs = []
        return self.run(self._numbered(runs.read([waiting.popleft()]) for _ in range(len(waiting))), make_step)

    def shards(self, tables: Mapping[str, LocalTable], working_bytes: int) -> LocalShards:
        buckets = min(table.buckets for table in tables.values())
        sizes = np.array([table.bucket_rows(buckets) for table in tables.values()])
        rows = sizes.sum(axis=0)
        need = [table.row_bytes + working_bytes for table in tables.values()] @ sizes
        together = (
            f"The {rows[need.argmax()]:,} rows that must be in memory together (one user's, or 1/{buckets} of all)"
        )
        self.budget.require(need.max(), together, _SHARDS_PERCENT)
        least = min(max(need.sum() / _MOST_TINY_SHARDS, _LEAST_SHARD_BYTES), 1 << 22)
        target = max(self.budget.work_bytes / self.pool.workers, least)
        count = max(int(need.sum() // target), int(rows.sum() - 1) // SHARD_ROWS)
        count = max(count, min(int(rows.sum()) // (SHARD_ROWS // 4), self.budget.cores - 1))  # No core is left idle.
        count = min(1 << count.bit_length(), buckets)
        # Giant users make giant shards, of which fewer fit in memory side by side.
        by_shard = need.reshape(count, -1).sum(axis=1)
        order = np.argsort(-by_shard, kind="stable")
        at_once = np.count_nonzero(by_shard[order].cumsum() <= self.budget.room * _SHARDS_PERCENT // 100)
        return LocalShards(self, tables, order.tolist(), max(int(at_once), 1))

    def run(self, parts: Iterable[Part], make_step: Callable[[], Step[Any]], at_once: int | None = None) -> Outcome:
        """Hand each part to a worker. This thread only files the runs that they keep.

        Batches are filed in order. Shards, of which only `at_once` are worked on together, are filed as they end.
        """
        steps = StepsByThread(make_step)
        builders: dict[str, TableBuilder] = defaultdict(partial(TableBuilder, self.store, self.pool))
        turns = threading.Semaphore(at_once or self.pool.workers)

        def work(waiting: list[Part]) -> list[tuple[str, Run]]:
            part = waiting.pop()  # The pool holds on to a task, which must not hold on to its rows.
            with turns:
                steps[threading.get_ident()].add(part)
            return part.kept

        results = self.pool.ordered if at_once is None else self.pool.unordered
        for kept in results(partial(work, [part]) for part in parts):
            for table, run in kept:
                builders[table].add(run)
        tables = {table: LocalTable(builder.finish()) for table, builder in builders.items()}
        return Outcome(reduce(merge, (step.total() for step in steps.values()), None), tables)

    def _numbered(self, contents: Iterable[Any]) -> Iterator[Batch]:
        first_row = 0
        for content in contents:
            yield Batch(self._buckets, content, first_row)
            first_row += content.height if isinstance(content, pl.DataFrame) else content.count


@dataclass
class LocalShards(Shards):
    engine: LocalEngine
    tables: Mapping[str, LocalTable]
    order: list[int]  # the largest first, so that the others fill the time that it takes
    at_once: int
    stored: dict[tuple[int, str], dict[str, Run]] = field(default_factory=dict)

    @property
    def count(self) -> int:
        return len(self.order)

    def run(self, make_step: Callable[[], Step[Shard]]) -> Outcome:
        return self.engine.run(map(self._shard, range(self.count)), make_step, self.at_once)

    def _shard(self, turn: int) -> Shard:
        progress.announce(f"Working on shard {turn + 1:,} of {self.count:,}")
        number = self.order[turn]
        return _LocalShard(_FEWEST_BUCKETS, _ShardTables(self, number), self, number)


class _ShardTables(dict[str, Rows]):
    """A shard's tables, each of which is read on the worker when it is first used."""

    def __init__(self, shards: LocalShards, number: int) -> None:
        self._tables, self._number, self._count = shards.tables, number, shards.count

    def __missing__(self, table: str) -> Rows:
        whole = self._tables[table]
        width = whole.buckets // self._count
        return self.setdefault(table, runs.read(whole.runs, self._number * width, (self._number + 1) * width))

    def __contains__(self, table: object) -> bool:
        return table in self._tables


@dataclass
class _LocalShard(Shard):
    shards: LocalShards
    number: int

    def stored(self, name: str, compute: Callable[[], Mapping[str, Rows]]) -> Mapping[str, Rows]:
        key = self.number, name
        if key in self.shards.stored:
            return {table: runs.read([run]) for table, run in self.shards.stored[key].items()}
        tables, store = compute(), self.shards.engine.store
        self.shards.stored[key] = {table: store.keep([Run.of(rows, None)]) for table, rows in tables.items()}
        return tables

    def shared(self, table: str, make: Callable[[Rows], Held]) -> Held:
        held, key = self.shards.tables[table].shared, (make, self.number, self.shards.count)
        if held is None:
            return make(self[table])
        found: Held = held[key] if key in held else held.setdefault(key, make(self[table]))
        return found
