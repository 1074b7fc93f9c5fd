"""Reads JSON Lines and JSON arrays."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import polars as pl

from fasteval.errors import InputError
from fasteval.io.frames import open_frame
from fasteval.io.layout import SAMPLE_LINES
from fasteval.io.table import Batch, Table, Wanted
from fasteval.io.text import Text

_JSON_SAMPLE_LINES = 1000


def open_json(text: Text) -> Table:
    if text.head.lstrip().startswith(b"["):
        data = text.whole()
        text.decoded(data, 1)
        records = _loaded(data, text.name, 1)
        if not (records and all(isinstance(record, dict) for record in records)):
            raise InputError(f"{text.name} must be a JSON array of objects, one for each rating.")
        keys = list({key: None for record in records for key in record})

        def tasks(wanted: Wanted) -> Iterator[Callable[[], Batch]]:
            cells = [pl.Series(key, [_cell(record.get(key)) for record in records], pl.String) for key in wanted]
            return open_frame(text.name, "", pl.DataFrame(cells), "object").tasks(wanted)

        return Table(text.name, "JSON", keys, tasks, _sample(keys, records[:SAMPLE_LINES]))

    lines = enumerate(text.first_lines(_JSON_SAMPLE_LINES), 1)
    records = [_record(text, line, number) for number, line in lines if line.strip()]
    keys = list({key: None for record in records for key in record})
    table = Table(text.name, "JSON Lines", keys, partial(_json_tasks, text), _sample(keys, records[:SAMPLE_LINES]))
    table.all_tasks = partial(_json_tasks, text, every_key=True)
    return table


def _json_tasks(text: Text, wanted: Wanted, every_key: bool = False) -> Iterator[Callable[[], Batch]]:
    line = 1
    for block in text.blocks():
        if b"\n" not in block[:-1]:
            block = block.replace(b"\r", b"\n")
        lines = _count_lines(block)
        yield partial(_read_json_lines, text, block, line, lines, wanted, every_key)
        line += lines


def _read_json_lines(text: Text, block: bytes, first: int, lines: int, wanted: Wanted, every_key: bool) -> Batch:
    def numbered() -> Iterator[tuple[int, bytes]]:
        return ((number, line) for number, line in zip(count(first), block.split(b"\n")) if line.strip())

    def place(row: int) -> str:
        return f"{text.name}, line {[number for number, _ in numbered()][row]}"

    as_text = dict.fromkeys(wanted, pl.String)
    for schema in (wanted, as_text):
        with contextlib.suppress(pl.exceptions.PolarsError):
            known = {"schema_overrides": schema, "infer_schema_length": None} if every_key else {"schema": schema}
            frame = pl.read_ndjson(block, **known)
            frame = frame.with_columns(pl.lit(None, pl.String).alias(key) for key in wanted if key not in frame)
            return Batch(frame, place, lines - frame.height)
    # Python's reader names the line at fault, and takes the NaN that Python's writer leaves.
    records = [_record(text, line, number) for number, line in numbered()]
    keys = {**wanted, **{key: None for record in records for key in record if every_key}}
    cells = [pl.Series(key, [_cell(record.get(key)) for record in records], pl.String) for key in keys]
    return Batch(pl.DataFrame(cells), place, lines - len(records))


def _count_lines(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # bytes.count holds the GIL.


def _record(text: Text, line: bytes, number: int) -> dict[str, Any]:
    text.decoded(line, number)
    if not isinstance(record := _loaded(line.strip(), text.name, number), dict):
        raise InputError(f"{text.name}, line {number}: not a JSON object.")
    return record


def _loaded(data: bytes, name: str, first_line: int) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        reason = re.sub(r" (starting )?at$", "", error.msg)
        raise InputError(
            f"{name}, line {first_line + error.lineno - 1}: not valid JSON ({reason}). "
            "The file must be an array of objects, or have one object a line."
        ) from None


def _cell(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _sample(keys: list[str], records: list[dict[str, Any]]) -> dict[str, list[str]]:
    return {key: [_cell(record.get(key)) or "" for record in records] for key in keys}
