"""Shards on disk, for input that does not fit the memory budget.

The input's size is unknown until it is read, so rows are spilled in many small buckets of users.
Neighbouring buckets then make up shards of the size that the budget allows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from fasteval import progress
from fasteval.errors import LimitError
from fasteval.io.write import streamed
from fasteval.kernels.threads import pipeline
from fasteval.shards.budget import bytes_held, room_for_rows, size_text
from fasteval.shards.memory import in_row_order
from fasteval.shards.shard import ROW, Kept, Schemas, Shard, Summary, by_user, joined, unified
from fasteval.shards.spill import Run, Spill, read_runs
from fasteval.shards.summary import largest_table, merge

BUCKETS = 4096
_RUN_BYTES = 40 << 20
_SHARD_BYTES = 1 << 30
# However small the budget, shards below this save no memory worth having, and each costs milliseconds.
_LEAST_SHARD_BYTES = 1 << 14
_MOST_TINY_SHARDS = 32


class Spilled(NamedTuple):
    table: str
    schema: pl.Schema
    run: Run
    row_bytes: float


class DiskShards:
    in_memory = False

    def __init__(
        self,
        frames: Iterable[tuple[str, pl.DataFrame]],
        spill: Spill,
        budget: int,
        working_bytes: int,
        copies: int,
        shared: Iterable[str],
    ) -> None:
        self.budget, self._spill = budget, spill
        tasks = (partial(self._write, *run) for run in _runs(frames, min(_RUN_BYTES, max(budget // 40, 1 << 20))))
        self._runs = list(pipeline(tasks, workers=2))
        self.schemas = unified(((spilled.table, spilled.schema) for spilled in self._runs), shared)

        rows, held = np.zeros(BUCKETS), np.zeros(BUCKETS)
        for spilled in self._runs:
            rows += np.diff(spilled.run.starts)
            held += np.diff(spilled.run.starts) * spilled.row_bytes
        self._row_count = int(rows.sum())
        need = held + rows * working_bytes
        if need.max() > budget:
            raise LimitError(
                f"{rows[need.argmax()]:,.0f} rows must be in memory together (one user's, or 1/{BUCKETS} of all), "
                f"which takes {size_text(int(need.max()))}, over the budget of {size_text(budget)}. Raise --memory."
            )
        least = min(max(need.sum() / _MOST_TINY_SHARDS, _LEAST_SHARD_BYTES), 1 << 22)
        # Half the room, because an allocator returns one shard's memory only while the next is in use.
        target = max(min(room_for_rows(budget) / 2 / copies, _SHARD_BYTES), least)
        self._spans = list(pairwise(_edges(need, target)))
        self._kept: list[dict[str, dict[str, Run]]] = [{} for _ in self._spans]

    def reduce(self, function: Callable[[Shard], Summary]) -> Summary:
        summary = None
        for number, (span, kept) in enumerate(zip(self._spans, self._kept, strict=True), 1):
            progress.announce(f"Working on shard {number:,} of {len(self._spans):,}")
            summary = merge(summary, function(_DiskShard(self.schemas, partial(self._read, span), self._spill, kept)))
            if largest_table(summary) > self.budget:
                raise LimitError(
                    f"The table of items, or of top rows, outgrows --memory {size_text(self.budget)}. Raise it."
                )
        return summary  # type: ignore[return-value]

    def collector(self) -> DiskCollector:
        return DiskCollector(self._spill, self._row_count, min(4 * len(self._spans), BUCKETS))

    def _write(self, table: str, frames: list[pl.DataFrame]) -> Spilled:
        rows = pl.concat(frames, rechunk=True)
        return Spilled(table, rows.schema, self._spill.write(*by_user(rows, BUCKETS)), bytes_held(rows) / rows.height)

    def _read(self, span: tuple[int, int], table: str) -> pl.DataFrame:
        runs = (spilled.run for spilled in self._runs if spilled.table == table)
        return joined(read_runs(runs, *span), self.schemas[table])


class _DiskShard(Shard):
    is_part = True

    def __init__(
        self,
        schemas: Schemas,
        read: Callable[[str], pl.DataFrame],
        spill: Spill,
        kept: dict[str, dict[str, Run]],
    ) -> None:
        super().__init__(schemas, read)
        self._spill, self._files = spill, kept

    def _fetch(self, name: str, compute: Callable[[], Kept]) -> Kept:
        if name in self._files:
            return {key: run.whole().to_series() for key, run in self._files[name].items()}
        columns = compute()
        self._files[name] = {key: self._spill.write(column.to_frame(key)) for key, column in columns.items()}
        return columns


class DiskCollector:
    """Spills rows by their place in the input, and reads them back a window of places at a time."""

    def __init__(self, spill: Spill, rows: int, windows: int) -> None:
        self._spill, self._edges = spill, np.linspace(0, rows, windows + 1).astype(np.int64)
        self._runs: list[Run] = []
        self._schema = pl.Schema()

    def add(self, rows: pl.DataFrame) -> None:
        rows = rows.sort(ROW)
        self._schema = rows.drop(ROW).schema
        self._runs.append(self._spill.write(rows, np.searchsorted(rows[ROW].to_numpy(), self._edges).tolist()))

    def rows(self, where: pl.Expr | bool = True) -> pl.LazyFrame:
        windows = pairwise(range(len(self._edges)))
        pieces = (read_runs(self._runs, *window) for window in windows)
        return streamed((in_row_order(pl.concat(frames).filter(where)) for frames in pieces if frames), self._schema)


def _runs(frames: Iterable[tuple[str, pl.DataFrame]], size: int) -> Iterator[tuple[str, list[pl.DataFrame]]]:
    """Consecutive frames of one table and schema, about `size` bytes at a time."""
    name, run, held = "", list[pl.DataFrame](), 0
    for table, frame in frames:
        if run and (table != name or held >= size or frame.schema != run[0].schema):
            # A user whose rows stay in one run gets consecutive codes, and is grouped three times as fast.
            going_on = _last_users_rows(run[-1]) if table == name and frame.schema == run[0].schema else 0
            yield name, [*run[:-1], run[-1].head(run[-1].height - going_on)]
            run, held = [run[-1].tail(going_on)][:going_on], 0
        name = table
        run.append(frame)
        held += bytes_held(frame)
    if run:
        yield name, run


def _last_users_rows(frame: pl.DataFrame) -> int:
    """How many rows at the end are one user's, or 0 if there are very many."""
    return (frame["user"].tail(1 << 14) != frame["user"][-1]).reverse().arg_max() or 0 if "user" in frame else 0


def _edges(need: np.ndarray, target: float) -> list[int]:
    edges, held = [0], 0.0
    for bucket, size in enumerate(need):
        if size and held and held + size > target:
            edges.append(bucket)
            held = 0
        held += size
    return [*edges, BUCKETS]
