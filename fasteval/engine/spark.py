"""The engine on a Spark cluster. Spark shuffles, keeps and retries; the checks and the steps are our usual code.

Everything travels as pieces: rows of a table's name, a shard's number and a pickled run.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import groupby
from typing import Any

import polars as pl

from fasteval.engine import runs
from fasteval.engine.budget import Budget
from fasteval.engine.runs import Run
from fasteval.engine.steps import Batch, Outcome, Part, Shard, Shards, Step
from fasteval.engine.summary import merge
from fasteval.errors import FastevalError
from fasteval.io.arrow_types import from_arrow
from fasteval.io.columns import Columns
from fasteval.io.formats import Opened
from fasteval.io.frames import is_spark, open_object, spark_columns
from fasteval.io.lists import Lists
from fasteval.io.read import Input
from fasteval.io.request import ReadOptions, Request
from fasteval.kernels.threads import Pool

_SHARD_ROWS = 2_000_000
_LEAST_SHARDS = 4
_BATCH_ROWS = 1 << 19
_PIECES = "name string, shard int, data binary"
# The piece that ends a task: its step's total, the tables that it kept, and what reading found.
_TOTAL = "(total)"

Piece = tuple[str, int, bytes]


@dataclass(frozen=True)
class SparkTable:
    pieces: Any
    empty: Run  # It has the table's columns, for a shard that has none of its rows.


class SparkEngine(ExitStack):
    def __init__(self, budget: Budget, inputs: Iterable[Input]) -> None:
        super().__init__()
        frames = [given.source for given in inputs if is_spark(given.source)]
        self.budget, self._session = budget, frames[0].sparkSession
        self._count = max(_LEAST_SHARDS, sum(frame.count() for frame in frames) // _SHARD_ROWS)

    def read(self, source: Input, make_step: Callable[[], Step[Batch]]) -> Outcome:
        work = partial(_work_on_batches, make_step, self._count)
        if is_spark(source.source):
            names = source.stored_columns
            reopen = partial(_reopened, names, source.lists, source.request, source.options, source.columns)
            pieces = _mapped(spark_columns(source.source, names), partial(_read, work, reopen))
        else:  # A file beside Spark frames is read on the driver, which keeps its counts itself.
            with Pool(self.budget.workers) as pool:
                pieces = self._session.createDataFrame(list(work(source.frames(pool), [])), _PIECES)
        outcome = self._outcome(pieces, source.include)
        source.require_rows()
        return outcome

    def replay(self, table: SparkTable, make_step: Callable[[], Step[Batch]], *, last_time: bool = False) -> Outcome:
        work = partial(_work_on_batches, make_step, self._count)

        def replayed(batches: Iterator[Any]) -> Iterator[Piece]:
            return work((runs.read([pickle.loads(data.as_py())]) for batch in batches for data in batch["data"]), [])

        return self._outcome(_mapped(table.pieces, replayed))

    def shards(self, tables: Mapping[str, SparkTable], working_bytes: int) -> SparkShards:
        named = (
            table.pieces.selectExpr(f"'{index}' as name", "shard", "data")
            for index, table in enumerate(tables.values())
        )
        pieces = reduce(lambda left, right: left.union(right), named).repartition(self._count, "shard")
        empties = {name: table.empty for name, table in tables.items()}
        return SparkShards(self, self._persisted(pieces.sortWithinPartitions("shard")), empties)

    def _persisted(self, pieces: Any) -> Any:
        self.callback(pieces.unpersist)
        return pieces.persist()

    def _outcome(self, pieces: Any, include: Callable[..., None] | None = None) -> Outcome:
        """Merge the tasks' totals as they arrive, so that the driver never holds more than a few."""
        pieces = self._persisted(pieces)
        pieces.count()
        total = None
        tables: dict[str, SparkTable] = {}
        for piece in pieces.where(pieces["name"] == _TOTAL).coalesce(8).toLocalIterator(prefetchPartitions=True):
            if isinstance(found := pickle.loads(piece.data), FastevalError):
                raise found
            part, empties, findings = found
            total = merge(total, part)
            tables |= {name: SparkTable(pieces.where(pieces["name"] == name), run) for name, run in empties.items()}
            for counts, notes in findings if include else ():
                include(counts, notes)  # type: ignore[misc]
        return Outcome(total, tables)


@dataclass(frozen=True)
class SparkShards(Shards):
    engine: SparkEngine
    pieces: Any
    empties: dict[str, Run]

    def run(self, make_step: Callable[[], Step[Shard]]) -> Outcome:
        work = partial(_work_on_shards, make_step, self.engine._count, self.empties)
        return self.engine._outcome(_mapped(self.pieces, work))


def _reopened(
    names: list[str], lists: Lists | None, request: Request, options: ReadOptions, columns: Columns, rows: Any
) -> Input:
    """Read an executor's rows by the layout and the roles that the driver settled."""
    table = open_object(from_arrow(rows.rename_columns(names)))
    return Input(Opened(lists.long(table) if lists else table, {}), replace(request, lists="none"), options, columns)


def _mapped(frame: Any, function: Callable[[Iterator[Any]], Iterator[Piece]]) -> Any:
    is_large = frame.sparkSession.conf.get("spark.sql.execution.arrow.useLargeVarTypes").lower() == "true"

    def task(batches: Iterator[Any]) -> Iterator[Any]:
        import pyarrow as pa

        text, binary = (pa.large_string(), pa.large_binary()) if is_large else (pa.string(), pa.binary())
        schema = pa.schema({"name": text, "shard": pa.int32(), "data": binary})

        def as_batch(piece: Piece) -> Any:
            return pa.record_batch([[value] for value in piece], schema)

        try:
            yield from map(as_batch, function(batches))
        except FastevalError as error:  # It is returned, since Spark would retry it and bury the message.
            message = str(error).replace(", row ", ", in a batch's row ", 1)
            yield as_batch((_TOTAL, 0, pickle.dumps(type(error)(message))))

    return frame.mapInArrow(task, _PIECES)


def _work(make_step: Callable[[], Step[Any]], parts: Iterable[Part], findings: list[Any]) -> Iterator[Piece]:
    step, empties = None, {}
    for part in parts:
        step = step or make_step()
        step.add(part)
        for table, run in part.kept:
            empties[table] = run.part(0, 0)
            groups = (run.part(group, group + 1) for group in range(len(run.starts) - 1))
            yield from ((table, shard, pickle.dumps(group)) for shard, group in enumerate(groups) if group.starts[-1])
    yield _TOTAL, 0, pickle.dumps((step and step.total(), empties, findings))


def _work_on_batches(
    make_step: Callable[[], Step[Batch]], shards: int, contents: Iterable[Any], findings: list[Any]
) -> Iterator[Piece]:
    return _work(make_step, (Batch(shards, content) for content in contents), findings)


def _read(
    work: Callable[..., Iterator[Piece]], reopen: Callable[[Any], Input], batches: Iterator[Any]
) -> Iterator[Piece]:
    import pyarrow as pa

    findings = []

    def frames() -> Iterator[pl.DataFrame]:
        with Pool(1) as pool:
            while group := _next_rows(batches):
                given = reopen(pa.Table.from_batches(group))
                yield from given.frames(pool)
                findings.append((given.counts, given.notes))

    return work(frames(), findings)


def _next_rows(batches: Iterator[Any]) -> list[Any]:
    group, rows = [], 0
    for batch in batches:
        group.append(batch)
        if (rows := rows + batch.num_rows) >= _BATCH_ROWS:
            break
    return group


def _work_on_shards(
    make_step: Callable[[], Step[Shard]], count: int, empties: dict[str, Run], batches: Iterator[Any]
) -> Iterator[Piece]:
    """Run the step on a partition's shards. Its pieces arrive in order of shard, so one is held at a time."""
    names = list(empties)

    def shards() -> Iterator[Shard]:
        pieces = (piece for batch in batches for piece in zip(*batch.columns, strict=True))
        for _, of_shard in groupby(pieces, lambda piece: piece[1].as_py()):
            held = {name: [empty] for name, empty in empties.items()}
            for index, _, data in of_shard:
                held[names[int(index.as_py())]].append(pickle.loads(data.as_py()))
            yield Shard(count, {name: runs.read(found) for name, found in held.items()})

    return _work(make_step, shards(), [])
