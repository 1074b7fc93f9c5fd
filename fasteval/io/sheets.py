"""Reads the sheets of an Excel workbook."""

from __future__ import annotations

from functools import partial
from typing import Any

import polars as pl

from fasteval.io.frames import open_frame
from fasteval.io.layout import SAMPLE_LINES, find_layout
from fasteval.io.request import ReadOptions
from fasteval.io.table import Table


def filled_sheets(workbook: Any) -> list[Any]:
    """Give the first rows, as text, of each sheet that holds anything."""
    load = partial(workbook.load_sheet, header_row=None, skip_rows=0, n_rows=SAMPLE_LINES, dtypes="string")
    return [top for top in map(load, workbook.sheet_names) if top.width]


def open_sheet(name: str, workbook: Any, top: Any, options: ReadOptions) -> Table:
    """Read the sheet whose first rows are `top`."""
    layout = find_layout(name, top.to_polars().fill_null("").rows(), options)
    # Typed by every row, so that numbers keep their digits and a late text id is not lost.
    cells = workbook.load_sheet(top.name, header_row=None, skip_rows=layout.start, schema_sample_rows=None).to_polars()
    # A sheet holds every number as a float.
    whole = [
        column for column in cells if column.dtype.is_float() and (column.round().clip(-(2**53), 2**53) == column).all()
    ]
    cells = cells.with_columns(column.cast(pl.Int64) for column in whole)
    cells.columns = layout.columns + cells.columns[len(layout.columns) :]
    table = open_frame(name, "Excel", cells.select(pl.nth(range(len(layout.columns)))), first=layout.start + 1)
    table.sample, table.has_header, table.skipped = layout.sample, layout.has_header, layout.skipped
    return table
