"""Whole inputs as frames with the names that users see, for the library functions that hand rows back."""

from __future__ import annotations

import polars as pl

from fasteval.io.read import Input, Source
from fasteval.io.request import KEPT, PREDICTION, ReadOptions, Request
from fasteval.shards.load import load_in_memory


def read_frame(source: Source, request: Request, options: ReadOptions) -> pl.DataFrame:
    return read_whole(Input(source, request, options))


def read_whole(given: Input) -> pl.DataFrame:
    return public(load_in_memory({"ratings": given}).shards[0]["ratings"], given)


def public(rows: pl.DataFrame, given: Input) -> pl.DataFrame:
    """Columns with a role take its name, and the others keep their own."""
    roles = {source: role for role, source in given.columns.items() if ":" not in role}
    kept = [name.removeprefix(KEPT) for name in rows.columns if name.startswith(KEPT)]
    # A prediction from a text file is a number, not the text that it was written as.
    rows = rows.with_columns(
        **{KEPT + given.columns[name]: rows[name] for name in given.columns if name.startswith(PREDICTION)}
    )
    columns = {}
    for source in kept + list(roles) if given.request.keep_all else list(roles) + kept:
        name = roles.get(source) or (f"{source} (unused)" if source in roles.values() else source)
        # Times are parsed to split by, but users get back what they wrote.
        column = rows[KEPT + source if source in kept and roles.get(source) in (None, "timestamp") else name]
        # Int32 is a saving of our own, which should not make two reads of one dump differ in type.
        columns[name] = column.cast(pl.Int64) if name in ("user", "item") and column.dtype == pl.Int32 else column
    return pl.DataFrame(columns)
