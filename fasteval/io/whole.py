"""Joins an input's frames into one, for the functions that hand rows back and for the files that jobs write."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import closing

import polars as pl

from fasteval.errors import InputError, UsageError
from fasteval.io.columns import Columns
from fasteval.io.frames import is_spark
from fasteval.io.ids import common_type
from fasteval.io.read import Input
from fasteval.kernels.threads import Pool, thread_count


def read_checked(given: Input) -> pl.DataFrame:
    """Read all the checked rows into memory."""
    with closing(given), Pool(thread_count() + 1) as pool:
        require_local_source(given)
        frames = list(given.frames(pool))
    given.require_rows()
    schema = unified(frame.schema for frame in frames)
    return pl.concat([conformed(frame, schema, given.columns) for frame in frames])


def require_local_source(given: Input) -> None:
    if is_spark(given.source):
        raise UsageError("Spark frames go to evaluate, score, rank and describe, which return only summaries.")


def read_whole(given: Input) -> pl.DataFrame:
    """Read all the rows into memory, under the names that users see."""
    return given.columns.public(read_checked(given), given.request.keep_all)


def unified(schemas: Iterable[Mapping[str, pl.DataType]]) -> pl.Schema:
    """Give each column the type that holds its values in every frame."""
    types: dict[str, set[pl.DataType]] = {}
    for schema in schemas:
        for column, kind in schema.items():
            types.setdefault(column, set()).add(kind)
    return pl.Schema({column: common_type(kinds) for column, kinds in types.items()})


def conformed(frame: pl.DataFrame, schema: pl.Schema, columns: Columns) -> pl.DataFrame:
    if frame.schema == schema:
        return frame
    absent, cast = pl.repeat(None, frame.height, eager=True), {}
    for name, kind in schema.items():
        column = frame.get_column(name, default=absent)
        try:
            cast[name] = column.cast(kind)
        except pl.exceptions.PolarsError:
            source = columns.kept_in([name]).get(name, name)
            raise InputError(
                f'The column "{source}" holds {column.dtype} in some rows, and another type in others.'
            ) from None
    return pl.DataFrame(cast)
