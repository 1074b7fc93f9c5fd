"""Reads a job's inputs once, into whichever engine suits them."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass

import polars as pl

from fasteval.errors import UsageError
from fasteval.io.frames import is_spark
from fasteval.io.read import Input
from fasteval.kernels.threads import Pool, thread_count
from fasteval.shards.budget import bytes_held, room_for_rows
from fasteval.shards.memory import MemoryShards
from fasteval.shards.shard import ROW, Shards, beside, joined, unified

_MAX_SHARD_ROWS = 2**31 - 1  # Id codes are Int32.
UNLIMITED = 1 << 62

Frames = Iterator[tuple[str, pl.DataFrame]]


@dataclass(frozen=True)
class Plan:
    budget: int = UNLIMITED
    temp_dir: str | os.PathLike[str] | None = None
    working_bytes: int = 0  # what the job needs for each row, beyond the row itself
    numbered: bool = False  # whether it needs each row's place in the input
    writes_rows: bool = False  # if so, a shard on disk is also copied to put its rows back in order
    shared: Sequence[str] = ("user", "item")  # columns that are compared between inputs


def load(inputs: Mapping[str, Input], plan: Plan, stack: ExitStack) -> Shards:
    """The shards last as long as the stack."""
    if any(is_spark(given.source) for given in inputs.values()):
        from fasteval.shards.spark import SparkShards

        shards = stack.enter_context(closing(SparkShards(inputs, plan.budget, plan.shared)))
        for given in inputs.values():
            given.require_rows()
        return shards
    with closing(_frames(inputs)) as frames:  # type: ignore[type-var]
        return _local(frames, plan, stack)


def load_in_memory(inputs: Mapping[str, Input]) -> MemoryShards:
    """For the library functions that hand rows back."""
    with ExitStack() as stack:
        for given in inputs.values():
            stack.callback(given.close)
            if is_spark(given.source):
                raise UsageError("Spark frames go to evaluate, score, rank and describe, which return only summaries.")
        return in_memory(list(_frames(inputs)), Plan())


def in_memory(frames: Sequence[tuple[str, pl.DataFrame]], plan: Plan) -> MemoryShards:
    schemas = unified(((table, frame.schema) for table, frame in frames), plan.shared)
    tables = {table: joined([frame for name, frame in frames if name == table], schemas[table]) for table in schemas}
    return MemoryShards(schemas, [tables], plan.budget)


def _frames(inputs: Mapping[str, Input]) -> Frames:
    for table, given in inputs.items():
        with Pool(thread_count() + 1) as pool, closing(given.frames(pool)) as frames:
            yield from ((table, frame) for frame in frames)
        given.require_rows()


def _local(frames: Frames, plan: Plan, stack: ExitStack) -> Shards:
    held: deque[tuple[str, pl.DataFrame]] = deque()
    rows = size = 0
    for table, frame in frames:
        held.append((table, frame))
        rows, size = rows + frame.height, size + bytes_held(frame)
        if size + rows * plan.working_bytes > room_for_rows(plan.budget) or rows > _MAX_SHARD_ROWS:
            break
    else:
        return in_memory(held, plan)

    from fasteval.shards.disk import DiskShards
    from fasteval.shards.spill import spill_folder

    def everything() -> Frames:
        while held:
            yield held.popleft()
        yield from frames

    spill = stack.enter_context(spill_folder(plan.temp_dir))
    spilled = _numbered(everything()) if plan.numbered else everything()
    return DiskShards(spilled, spill, plan.budget, plan.working_bytes, 3 if plan.writes_rows else 1, plan.shared)


def _numbered(frames: Frames) -> Frames:
    starts: dict[str, int] = {}
    for table, frame in frames:
        start = starts.get(table, 0)
        stop = starts[table] = start + frame.height
        numbers = pl.int_range(start, stop, dtype=pl.UInt32 if stop < 2**32 else pl.Int64, eager=True)
        yield table, beside(frame, numbers.alias(ROW))
