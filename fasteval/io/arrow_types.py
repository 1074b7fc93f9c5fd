"""Brings Arrow data into Polars, with the few types that Polars refuses even in a column that is not used."""

from __future__ import annotations

from functools import cache
from typing import Any

import polars as pl


def from_arrow(table: Any) -> pl.DataFrame:
    """Convert a table or a record batch."""
    for position, field in enumerate(table.schema):
        if is_foreign(field.type):
            table = table.set_column(position, field.name, _converted(table.column(position)))
    return pl.DataFrame(table)


def schema_of(schema: Any) -> pl.Schema:
    import pyarrow as pa

    return from_arrow(pa.table([pa.nulls(0, field.type) for field in schema], names=schema.names)).schema


def is_foreign(kind: Any) -> bool:
    """Tell whether Polars refuses this Arrow type, or one inside it."""
    import pyarrow as pa

    if pa.types.is_timestamp(kind):
        return kind.tz is not None and not _is_known_zone(kind.tz)
    inner = (kind.field(position).type for position in range(kind.num_fields))
    return pa.types.is_interval(kind) or pa.types.is_decimal256(kind) or any(map(is_foreign, inner))


@cache
def _is_known_zone(zone: str) -> bool:
    try:
        pl.Series(dtype=pl.Datetime).dt.convert_time_zone(zone)
    except pl.exceptions.ComputeError:
        return False
    return True


def _converted(column: Any) -> Any:
    """Keep a time's instant, in UTC. What has no type in Polars becomes text."""
    import pyarrow as pa

    if not is_foreign(kind := _nearest(column.type)):
        return column.cast(kind)
    return pa.array([None if value is None else str(value) for value in column.to_pylist()], pa.large_string())


def _nearest(kind: Any) -> Any:
    import pyarrow as pa

    if not is_foreign(kind):
        return kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp(kind.unit, "UTC")
    if pa.types.is_decimal256(kind):
        return pa.large_string()
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_nearest(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_nearest(kind.value_type))
    return kind
