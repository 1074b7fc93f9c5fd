"""Shards on a Spark cluster. Spark shuffles, keeps and retries; the checks and the job are our usual code."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial, reduce
from itertools import pairwise
from typing import Any, NoReturn, cast

import polars as pl

from fasteval.errors import FastevalError, UsageError
from fasteval.io.columns import Columns
from fasteval.io.frames import is_spark
from fasteval.io.read import Input
from fasteval.io.request import ReadOptions, Request
from fasteval.kernels.threads import Pool
from fasteval.shards.shard import Schemas, Shard, Summary, by_user, joined, unified
from fasteval.shards.summary import merge

_SHARD_ROWS = 4_000_000
# A piece is some of one shard's checked rows in Arrow's format or, as shard -1, what reading them found.
BATCH_ROWS = 1 << 19
_PIECES = "shard int, input string, data binary"
_FINDINGS = -1


class SparkShards:
    in_memory = False

    def __init__(self, inputs: Mapping[str, Input], budget: int, shared: Iterable[str]) -> None:
        self.budget = budget
        distributed = [given.source for given in inputs.values() if is_spark(given.source)]
        session = distributed[0].sparkSession
        count = max(
            session.sparkContext.defaultParallelism,
            sum(frame.count() for frame in distributed) // _SHARD_ROWS,
        )
        pieces = reduce(
            lambda left, right: left.union(right),
            (_pieces(session, *entry, count) for entry in inputs.items()),
        )
        self._pieces = pieces.repartition(4 * count, "shard").persist()
        try:
            seen = []
            for _, table, data in self._pieces.where(f"shard = {_FINDINGS}").collect():
                counts, schemas, notes = _raised(pickle.loads(data))
                seen += [(table, schema) for schema in schemas]
                inputs[table].include(counts, notes)
        except BaseException:
            self.close()
            raise
        self.schemas = unified(seen, shared)

    def reduce(self, function: Callable[[Shard], Summary]) -> Summary:
        schemas = self.schemas
        shards = self._pieces.where(f"shard != {_FINDINGS}").groupBy("shard")
        summaries = shards.applyInArrow(lambda pieces: _run(function, schemas, pieces), "summary binary")
        # Summaries merge as they arrive, so the driver never holds more than a partition of them.
        rows = summaries.persist()
        try:
            rows.count()
            arriving = rows.coalesce(8).toLocalIterator(prefetchPartitions=True)
            return cast(Summary, reduce(merge, (_raised(pickle.loads(row.summary)) for row in arriving)))
        finally:
            rows.unpersist()

    def collector(self) -> NoReturn:
        raise UsageError("On Spark only summaries reach the driver, so rows cannot be written from here.")

    def close(self) -> None:
        self._pieces.unpersist()


def _pieces(session: Any, table: str, given: Input, count: int) -> Any:
    if not is_spark(given.source):
        # A file beside Spark frames is read on the driver, which keeps its counts itself.
        rows = [(*piece[:2], bytearray(piece[2])) for piece in _cut(table, _frames(given), count, lambda: (None, []))]
        return session.createDataFrame(rows, _PIECES)
    columns = ["`" + name.replace("`", "``") + "`" for name in given.columns.sources()]
    check = partial(_check, table, given.request, given.options, given.columns, count)
    return given.source.select(*columns).mapInArrow(lambda batches: check(batches), _PIECES)


def _check(
    table: str,
    request: Request,
    options: ReadOptions,
    columns: Columns,
    count: int,
    batches: Iterator[Any],
) -> Iterator[Any]:
    import pyarrow as pa

    schema = pa.schema({"shard": pa.int32(), "input": pa.string(), "data": pa.binary()})
    while group := _take(batches):
        given = Input(pl.from_arrow(pa.Table.from_batches(group)), request, options, columns)
        try:
            pieces = list(_cut(table, _frames(given), count, lambda: (given.counts, given.notes)))  # noqa: B023
        except FastevalError as error:  # Returned, not raised: Spark would retry it and bury the message.
            message = str(error).replace(", row ", ", in a batch's row ", 1)
            pieces = [(_FINDINGS, table, pickle.dumps(type(error)(message)))]
        yield pa.record_batch(list(map(list, zip(*pieces, strict=True))), schema)


def _frames(given: Input) -> Iterator[pl.DataFrame]:
    with Pool(1) as pool:
        yield from given.frames(pool)


def _take(batches: Iterator[Any]) -> list[Any]:
    group, rows = [], 0
    for batch in batches:
        group.append(batch)
        if (rows := rows + batch.num_rows) >= BATCH_ROWS:
            break
    return group


def _cut(
    table: str, frames: Iterable[pl.DataFrame], count: int, findings: Callable[[], tuple[Any, list[str]]]
) -> Iterator[tuple[int, str, bytes]]:
    schemas = []
    for frame in frames:
        schemas.append(dict(frame.schema))
        rows, starts = by_user(frame, count)
        for shard, (start, stop) in enumerate(pairwise(starts)):
            if start < stop:
                rows[start:stop].write_ipc(buffer := io.BytesIO(), compat_level=pl.CompatLevel.oldest())
                yield shard, table, buffer.getvalue()
    counts, notes = findings()
    yield _FINDINGS, table, pickle.dumps((counts, schemas, notes))


def _run(function: Callable[[Shard], Any], schemas: Schemas, pieces: Any) -> Any:
    import pyarrow as pa

    def read(table: str) -> pl.DataFrame:
        named = zip(pieces["input"].to_pylist(), pieces["data"], strict=True)
        return joined([pl.read_ipc(data.as_py()) for name, data in named if name == table], schemas[table])

    try:
        summary = function(Shard(schemas, read))
    except FastevalError as error:
        summary = error
    return pa.table({"summary": [pickle.dumps(summary)]})


def _raised(result: Any) -> Any:
    if isinstance(result, FastevalError):
        raise result
    return result
