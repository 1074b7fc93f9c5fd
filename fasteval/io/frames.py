"""Reads the frames of Polars, pandas, Arrow and Spark."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from fasteval.errors import InputError
from fasteval.io.arrow_types import from_arrow, schema_of
from fasteval.io.layout import SAMPLE_LINES, distinct_names
from fasteval.io.relay import Once
from fasteval.io.table import DECODED_PER_BYTE, Batch, Table, Task, Tasks, Wanted, bytes_held, placed, runs

FRAME = "data frame"
_BATCHES_A_TASK = 2  # So that the usual row group of a million rows is one task.


def open_frame(name: str, form: str, frame: pl.DataFrame | pl.LazyFrame, first: int = 1) -> Table:
    def tasks(wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
        chosen = frame.select(pl.selectors.by_name(list(wanted)))
        pieces = chosen.collect_batches() if isinstance(chosen, pl.LazyFrame) else [chosen]
        return pieces_in_turn(name, pieces, batch_bytes, first)

    return typed_table(name, form, frame.collect_schema(), tasks)


def typed_table(name: str, form: str, schema: pl.Schema, tasks: Tasks) -> Table:
    numeric = frozenset(column for column, kind in schema.items() if kind.is_numeric())
    return Table(name, form, schema.names(), tasks, numeric=numeric)


def pieces_in_turn(name: str, pieces: Iterable[pl.DataFrame], batch_bytes: int, first: int = 1) -> Iterator[Task]:
    """Make tasks of frames that come one after another, joining the small and cutting the large."""

    def joined(run: list[pl.DataFrame], first: int) -> Batch:
        return placed(pl.concat(run), name, first)

    for run in runs(pieces, bytes_held, DECODED_PER_BYTE * batch_bytes):
        yield from shared_slices(partial(joined, run, first), sum(map(bytes_held, run)), batch_bytes)
        first += sum(piece.height for piece in run)


def shared_slices(read: Task, size: int, batch_bytes: int) -> Iterator[Task]:
    """Make tasks that share rows of about this size, which can only be read all at once."""
    whole, count = Once(read), max(-(-size // (_BATCHES_A_TASK * DECODED_PER_BYTE * batch_bytes)), 1)

    def share(number: int) -> Batch:
        rows = whole().frame.height
        batch = whole().between(rows * number // count, rows * (number + 1) // count)
        return replace(batch, frame=without_sorted_flags(batch.frame))

    return (partial(share, number) for number in range(count))


class DemoRatings(pl.DataFrame):
    """A frame that a report names as the demo's, and repeats with `fasteval demo`."""


def is_spark(source: Any) -> bool:
    return type(source).__module__.startswith("pyspark.sql") and hasattr(source, "mapInArrow")


def open_object(source: Any) -> Table:
    library = type(source).__module__.partition(".")[0]
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return open_frame(FRAME, "Polars", source)
    if is_spark(source):
        return _open_spark(source)
    if library == "pandas" and hasattr(source, "columns"):
        return _open_pandas(source)
    if hasattr(source, "__arrow_c_stream__") and not hasattr(source, "dtype"):
        import pyarrow as pa

        return open_record_batches(FRAME, pa.RecordBatchReader.from_stream(source))
    raise InputError(
        f"A {type(source).__name__} cannot be read. Pass a path, a Polars or pandas frame, an Arrow table or an array."
    )


def open_record_batches(name: str, reader: Any) -> Table:
    import pyarrow as pa

    columns = distinct_names(reader.schema.names)

    def tasks(wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
        pieces = (from_arrow(batch.rename_columns(columns).select(list(wanted))) for batch in reader)
        return pieces_in_turn(name, pieces, batch_bytes)

    return typed_table(name, "Arrow", schema_of(pa.schema(zip(columns, reader.schema.types, strict=True))), tasks)


def spark_columns(frame: Any, names: Iterable[str]) -> Any:
    """Pick columns by position, since Spark's names may repeat, differ only in case, or need quoting."""
    columns = distinct_names(frame.columns)
    numbered = frame.toDF(*(f"c{position}" for position in range(len(columns))))
    return numbered.select(*(f"c{columns.index(name)}" for name in names))


def _open_spark(frame: Any) -> Table:
    """Give the columns, and only enough rows to tell the layout. All the rows are read where they live."""
    import pyarrow as pa
    from pyspark.errors import PySparkException
    from pyspark.sql.pandas.types import to_arrow_type

    fields = []
    for name, field in zip(distinct_names(frame.columns), frame.schema, strict=True):
        kind = pa.null()
        with suppress(PySparkException):  # A type that Arrow lacks does no harm in an unused column.
            kind = to_arrow_type(field.dataType, timezone="UTC", error_on_duplicated_field_names_in_struct=True)
        fields.append((name, kind))
    schema = schema_of(pa.schema(fields))

    def first_rows(wanted: Wanted) -> Batch:
        names = [name for name in wanted if schema[name] != pl.Null]
        rows = from_arrow(spark_columns(frame, names).limit(SAMPLE_LINES).toArrow().rename_columns(names))
        return placed(rows.with_columns(pl.lit(None).alias(name) for name in wanted if name not in names), FRAME, 1)

    return typed_table(FRAME, "Spark", schema, lambda wanted, _: iter([partial(first_rows, wanted)]))


def _open_pandas(frame: Any) -> Table:
    import pyarrow as pa

    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = distinct_names([str(name) for name in frame.columns])

    def converted(name: str) -> pl.Series:
        column = frame.iloc[:, columns.index(name)]
        if column.dtype.name.startswith("period"):
            column = column.dt.to_timestamp()
        if column.dtype.name != "category":
            with suppress(Exception):  # An object column may mix 7 and "u7", which Arrow refuses in many ways.
                series = from_arrow(pa.table({name: pa.array(column)})).to_series()
                if not series.dtype.is_extension():
                    return series
        return pl.Series(pa.array(column.astype("string")))

    def read(wanted: Wanted) -> Batch:
        return placed(pl.DataFrame({name: converted(name) for name in wanted}), FRAME, 1)

    def tasks(wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
        return shared_slices(partial(read, wanted), 8 * len(frame) * len(wanted), batch_bytes)

    kinds = frame.head(1000).infer_objects().dtypes
    numeric = frozenset(name for name, kind in zip(columns, kinds, strict=True) if kind.kind in "iuf")
    return Table(FRAME, "pandas", columns, tasks, numeric=numeric)


def without_sorted_flags(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop every claim that a column is sorted, which a stale Parquet footer or `set_sorted` can make falsely.

    Polars trusts the claim in `min`, `max` and `group_by`. Arrow's stream shares the buffers but has no place for it.
    """
    flagged = [name for name, flags in frame.flags.items() if flags["SORTED_ASC"] or flags["SORTED_DESC"]]
    # Arrow has no type for objects, and the stream does not bring categories back as they were.
    columns = pl.DataFrame([frame[name] for name in flagged if frame[name].dtype != pl.Object])
    if columns.is_empty():
        return frame
    columns = columns.cast({pl.selectors.enum() | pl.selectors.categorical(): pl.String})
    return frame.with_columns(pl.scan_arrow_c_stream(columns).collect())
