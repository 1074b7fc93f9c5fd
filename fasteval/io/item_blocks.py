"""Reads the Netflix Prize's layout: a line "item:", and then that item's rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from fasteval.errors import InputError
from fasteval.io.delimited import Block, Reader, unix_lines
from fasteval.io.ids import canonical
from fasteval.io.layout import SAMPLE_LINES, find_layout
from fasteval.io.table import Batch, Table, Wanted
from fasteval.io.text import Text


def open_item_blocks(text: Text) -> Table:
    lines = [text.decoded(line, number).strip() for number, line in enumerate(text.first_lines(SAMPLE_LINES), 1)]
    rows = [line.split(",") for line in lines if "," in line]
    names = ["user", "rating", "date", *map(str, range(4, len(rows[0]) + 1))][: len(rows[0])]
    reader = Reader(text, ",", replace(find_layout(text.name, [names, *rows], {}), start=0), 0)
    gaps = b"," * (len(names) - 1)

    def tasks(wanted: Wanted) -> Iterator[Callable[[], Batch]]:
        items, sizes = [b""], [0]

        def regular(data: bytes) -> bytes:
            """Item lines and blank lines become empty rows, so that each line is one row."""
            if data.startswith(b"\n") or b"\n\n" in data or b" " in data:
                data = re.sub(rb"(?m)^ *\n", gaps + b"\n", data)
            pieces = data.split(b":\n")
            items[:] = [items[-1], *(piece[piece.rfind(b"\n") + 1 :] for piece in pieces[:-1])]
            sizes[:] = [piece.count(b"\n") + 1 for piece in pieces]
            cut = (piece[: len(piece) - len(item)] for piece, item in zip(pieces, [*items[1:], b""], strict=True))
            return (gaps + b"\n").join(cut)

        for block in reader.blocks(regular(unix_lines(data)) for data in text.blocks()):
            yield partial(read, block, wanted, list(items), list(sizes))

    def read(block: Block, wanted: Wanted, items: list[bytes], sizes: list[int]) -> Batch:
        batch = reader.read(block, {name: kind for name, kind in wanted.items() if name != "item"})
        if batch.frame.height != sum(sizes) - 1:
            raise InputError(f"{text.name}: from line {block.first_line} on, a quoted field spans lines.")
        ids = canonical(pl.Series("item", [text.decoded(item, block.first_line) for item in items]))
        filled = batch.frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        frame = batch.frame.with_columns(ids.gather(np.repeat(np.arange(len(sizes)), sizes)[:-1]))
        return replace(batch, frame=frame).only(filled, int((~filled).sum()))

    return Table(text.name, "item blocks", ["item", *names], tasks, {"item": [lines[0][:-1]]} | reader.layout.sample)
