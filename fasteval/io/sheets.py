"""Reads one sheet of an Excel workbook."""

from __future__ import annotations

from functools import partial
from typing import Any

import polars as pl

from fasteval.io.frames import open_frame
from fasteval.io.layout import SAMPLE_LINES, find_layout
from fasteval.io.request import ReadOptions
from fasteval.io.table import Table


def open_sheet(name: str, workbook: Any, sheet: str, options: ReadOptions) -> Table:
    load = partial(workbook.load_sheet, sheet, header_row=None)
    top = load(skip_rows=0, n_rows=SAMPLE_LINES, dtypes="string").to_polars().fill_null("")
    layout = find_layout(name, top.rows(), options)
    # Typed by every row, so that numbers keep their digits and a late text id is not lost.
    cells = load(skip_rows=layout.start, schema_sample_rows=None).to_polars()
    # A sheet holds every number as a float.
    whole = [
        column for column in cells if column.dtype.is_float() and (column.round().clip(-(2**53), 2**53) == column).all()
    ]
    cells = cells.with_columns(column.cast(pl.Int64) for column in whole)
    cells.columns = layout.columns + cells.columns[len(layout.columns) :]
    table = open_frame(name, "Excel", cells.select(pl.nth(range(len(layout.columns)))), first=layout.start + 1)
    table.sample, table.has_header, table.skipped = layout.sample, layout.has_header, layout.skipped
    return table
