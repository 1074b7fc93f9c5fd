"""Reads the Netflix Prize's layout: a line "item:", and then that item's rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fasteval.errors import InputError
from fasteval.io.delimited import Reader, unix_lines
from fasteval.io.ids import canonical
from fasteval.io.layout import SAMPLE_LINES, find_layout
from fasteval.io.relay import relay
from fasteval.io.table import Batch, Table, Task, Wanted
from fasteval.io.text import Text
from fasteval.kernels.census import Found


class _Stretch(NamedTuple):
    data: bytes
    items: list[bytes]
    sizes: NDArray[np.int64]  # the lines before the first item line, and then those from each to the next
    line: int = 1


def _stretch(load: Callable[[], bytes]) -> _Stretch:
    data = unix_lines(load())
    marks = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(marks == ord("\n"))
    heads = np.flatnonzero(marks[ends - 1] == ord(":"))
    items = [data[data.rfind(b"\n", 0, end) + 1 : end - 1] for end in ends[heads].tolist()]
    return _Stretch(data, items, np.diff(heads, prepend=0, append=len(ends)))


def _continued(stretch: _Stretch, before: tuple[int, bytes]) -> tuple[_Stretch, tuple[int, bytes]]:
    """Give the first rows of a stretch the item with which the one before it ended."""
    line, item = before
    stretch = stretch._replace(items=[item, *stretch.items], line=line)
    return stretch, (line + int(stretch.sizes.sum()), stretch.items[-1])


def open_item_blocks(text: Text) -> Table:
    lines = [text.decoded(line, number).strip() for number, line in enumerate(text.first_lines(SAMPLE_LINES), 1)]
    rows = [line.split(",") for line in lines if "," in line]
    names = ["user", "rating", "date", *map(str, range(4, len(rows[0]) + 1))][: len(rows[0])]
    reader = Reader(text, ",", replace(find_layout(text.name, [names, *rows], {}), start=0), 0)
    gaps = b"," * (len(names) - 1)

    def tasks(wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
        pieces = (partial(_stretch, load) for load in text.blocks(0, batch_bytes))
        return (partial(read, stretch, wanted) for stretch in relay(pieces, _continued, (1, b"")))

    def read(stretch: Callable[[], _Stretch], wanted: Wanted) -> Batch:
        """Item lines and blank lines are padded into rows, so that each line is one row, and then left out."""
        data, items, sizes, line = stretch()
        if not data:
            return Batch.empty()
        block = reader.vouched(reader.surveyed(data.replace(b":\n", gaps + b"\n")), line)
        if block.census.found & Found.RAGGED:
            block = reader.vouched(reader.surveyed(re.sub(rb"(?m)^[ \t,]*\n", gaps + b"\n", block.data)), line)
        batch = reader.read(block, {name: kind for name, kind in wanted.items() if name != "item"})
        if batch.frame.height != sizes.sum():
            raise InputError(f"{text.name}: from line {line} on, a quoted field spans lines.")
        ids = canonical(pl.Series("item", [text.decoded(item, line) for item in items]))
        rows = batch.frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy(writable=True)
        rows[sizes.cumsum()[:-1]] = False
        frame = batch.frame.hstack([ids.gather(np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes))])
        return replace(batch, frame=frame).only(pl.Series(rows), len(rows) - int(rows.sum()))

    return Table(text.name, "item blocks", ["item", *names], tasks, {"item": [lines[0][:-1]]} | reader.layout.sample)
