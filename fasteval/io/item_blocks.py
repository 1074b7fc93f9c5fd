"""Reads the Netflix Prize's layout: a line "item:", and then that item's rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fasteval.errors import InputError
from fasteval.io.delimited import Reader, unix_lines
from fasteval.io.ids import canonical
from fasteval.io.layout import SAMPLE_LINES, find_layout
from fasteval.io.table import Batch, Table, Wanted
from fasteval.io.text import Text
from fasteval.kernels.census import Found


def open_item_blocks(text: Text) -> Table:
    lines = [text.decoded(line, number).strip() for number, line in enumerate(text.first_lines(SAMPLE_LINES), 1)]
    rows = [line.split(",") for line in lines if "," in line]
    names = ["user", "rating", "date", *map(str, range(4, len(rows[0]) + 1))][: len(rows[0])]
    reader = Reader(text, ",", replace(find_layout(text.name, [names, *rows], {}), start=0), 0)
    gaps = b"," * (len(names) - 1)

    def tasks(wanted: Wanted) -> Iterator[Callable[[], Batch]]:
        line, item = 1, b""
        for data in map(unix_lines, text.blocks()):
            marks = np.frombuffer(data, np.uint8)
            ends = np.flatnonzero(marks == ord("\n"))
            heads = np.flatnonzero(marks[ends - 1] == ord(":"))
            items = [item, *(data[data.rfind(b"\n", 0, end) + 1 : end - 1] for end in ends[heads].tolist())]
            yield partial(read, data, line, wanted, items, np.diff(heads, prepend=0, append=len(ends)))
            line, item = line + len(ends), items[-1]

    def read(data: bytes, line: int, wanted: Wanted, items: list[bytes], sizes: NDArray[np.int64]) -> Batch:
        """Item lines and blank lines are padded into rows, so that each line is one row, and then left out."""
        block = reader.surveyed(data.replace(b":\n", gaps + b"\n"), line)
        if block.census.found & Found.RAGGED:
            block = reader.surveyed(re.sub(rb"(?m)^[ \t,]*\n", gaps + b"\n", block.data), line)
        batch = reader.read(block, {name: kind for name, kind in wanted.items() if name != "item"})
        if batch.frame.height != sizes.sum():
            raise InputError(f"{text.name}: from line {line} on, a quoted field spans lines.")
        ids = canonical(pl.Series("item", [text.decoded(item, line) for item in items]))
        rows = batch.frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy(writable=True)
        rows[sizes.cumsum()[:-1]] = False
        frame = batch.frame.hstack([ids.gather(np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes))])
        return replace(batch, frame=frame).only(pl.Series(rows), len(rows) - int(rows.sum()))

    return Table(text.name, "item blocks", ["item", *names], tasks, {"item": [lines[0][:-1]]} | reader.layout.sample)
