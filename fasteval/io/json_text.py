"""Reads JSON Lines and JSON arrays."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import count, islice
from typing import Any

import numpy as np
import polars as pl

from fasteval.errors import InputError
from fasteval.io.frames import shared_slices
from fasteval.io.json_keys import Keys, Record, cell, keys_of
from fasteval.io.layout import SAMPLE_LINES
from fasteval.io.relay import relay
from fasteval.io.room import Room
from fasteval.io.table import Batch, Table, Task, Wanted, check_width, placed
from fasteval.io.text import Text

_SAMPLE_RECORDS = 1000
_ARRAY_GROWTH = 13  # Polars takes this many bytes of memory for each byte of an array.
_BETWEEN_OBJECTS = re.compile(r"[\s,\[]*")


def open_json(text: Text, room: Room) -> Table:
    read: Callable[..., Iterator[Task]]
    if text.head.lstrip().startswith(b"["):
        form, read = "JSON", partial(_array_tasks, room)
        records = list(islice(_first_objects(text.head), _SAMPLE_RECORDS)) or _array(text, _whole(text, room))
    else:
        form, read = "JSON Lines", _line_tasks
        lines = enumerate(text.first_lines(_SAMPLE_RECORDS), 1)
        records = [_record(text, line, number) for number, line in lines if line.strip()]
    columns = keys_of(records)
    check_width(text.name, len(columns))
    sample = {key: [cell(record.get(key)) or "" for record in records[:SAMPLE_LINES]] for key in columns}
    strings = frozenset(key for record in records for key, value in record.items() if isinstance(value, str))
    tasks = partial(read, text, Keys(text.name, records))
    return Table(
        text.name, form, columns, partial(tasks, False), sample, all_tasks=partial(tasks, True), verbatim=strings
    )


def _whole(text: Text, room: Room) -> bytes:
    size = text.whole(lambda size: room.holds(_ARRAY_GROWTH * size))
    room.require(_ARRAY_GROWTH * size, f"{text.name} is a JSON array, read all at once", "save it as JSON Lines")
    return text.head


def _array_tasks(
    room: Room, text: Text, keys: Keys, every_key: bool, wanted: Wanted, batch_bytes: int
) -> Iterator[Task]:
    data = _whole(text, room)
    return shared_slices(partial(_read_array, text, keys, data, wanted, every_key), len(data), batch_bytes)


def _read_array(text: Text, keys: Keys, data: bytes, wanted: Wanted, every_key: bool) -> Batch:
    records = cache(partial(_array, text, data))
    if every_key:
        keys.check_growth(data)
    # Unlike Polars' reader of lines, its reader of arrays would cut the id 7.5 down to 7.
    wanted = {key: pl.String if kind.is_integer() else kind for key, kind in wanted.items()}
    whole = placed(_parsed(partial(pl.read_json, data), records, wanted, every_key), text.name, 1, "object")
    keys.check_spellings(whole, wanted, lambda rows: (records()[row] for row in rows))
    return whole


def _line_tasks(text: Text, keys: Keys, every_key: bool, wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
    wanted = {key: pl.Int64 if kind.is_integer() else kind for key, kind in wanted.items()}
    pieces = (partial(_counted_lines, load) for load in text.blocks(0, batch_bytes))
    for numbered in relay(pieces, lambda piece, first: ((piece[0], piece[1], first), first + piece[1]), 1):
        yield partial(_read_lines, text, keys, numbered, wanted, every_key)


def _counted_lines(load: Callable[[], bytes]) -> tuple[bytes, int]:
    block = load()
    if block.find(b"\n") == len(block) - 1 and block.endswith(b"\r\n"):  # One line, whose CRLF is one line end.
        block = block[:-2] + b"\n"
    if block.find(b"\n") in (-1, len(block) - 1):
        block = block.replace(b"\r", b"\n")
    return block, int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # bytes.count holds the GIL.


def _read_lines(
    text: Text, keys: Keys, piece: Callable[[], tuple[bytes, int, int]], wanted: Wanted, every_key: bool
) -> Batch:
    block, lines, first = piece()
    if not block:
        return Batch.empty()

    def numbered() -> list[tuple[bytes, int]]:
        return [(line, number) for line, number in zip(block.split(b"\n"), count(first)) if line.strip()]

    def records() -> list[Record]:
        return [_record(text, *line) for line in numbered()]

    def records_at(rows: Iterable[int]) -> Iterator[Record]:
        filled = numbered()
        return (_record(text, *filled[row]) for row in rows)

    if every_key:
        keys.check_growth(block)
    frame = _parsed(partial(pl.read_ndjson, block), records, wanted, every_key)
    batch = Batch(frame, lambda row: f"{text.name}, line {numbered()[row][1]}", lines - frame.height)
    keys.check_spellings(batch, wanted, records_at)
    return batch


def _parsed(
    read: Callable[..., pl.DataFrame], records: Callable[[], list[Record]], wanted: Wanted, every_key: bool
) -> pl.DataFrame:
    for schema in (wanted, dict.fromkeys(wanted, pl.String)):
        # The OSError is for a line that starts as compressed data does, which Polars tries to inflate.
        with contextlib.suppress(pl.exceptions.PolarsError, OSError):
            frame = read(schema_overrides=schema, infer_schema_length=None) if every_key else read(schema=schema)
            return frame.with_columns(pl.lit(None, pl.String).alias(key) for key in wanted if key not in frame)
    # Python's reader names the line at fault, and takes the NaN that Python's writer leaves.
    found = records()
    keys = dict.fromkeys([*wanted, *keys_of(found)] if every_key else wanted)
    return pl.DataFrame([pl.Series(key, [cell(record.get(key)) for record in found], pl.String) for key in keys])


def _first_objects(head: bytes) -> Iterator[Record]:
    """Yield the whole objects at the start of an array that is cut short."""
    text, end, decoder = head.decode(errors="replace"), 0, json.JSONDecoder()
    with contextlib.suppress(json.JSONDecodeError):
        while (gap := _BETWEEN_OBJECTS.match(text, end)) and text.startswith("{", gap.end()):
            record, end = decoder.raw_decode(text, gap.end())
            yield record


def _array(text: Text, data: bytes) -> list[Record]:
    records = _loaded(text, data, 1)
    if not (records and all(isinstance(record, dict) for record in records)):
        raise InputError(f"{text.name} must be a JSON array of objects, one for each rating.")
    return list(records)


def _record(text: Text, line: bytes, number: int) -> Record:
    if not isinstance(record := _loaded(text, line.strip(), number), dict):
        raise InputError(f"{text.name}, line {number}: not a JSON object.")
    return record


def _loaded(text: Text, data: bytes, first_line: int) -> Any:
    try:
        return json.loads(text.decoded(data, first_line))
    except json.JSONDecodeError as error:
        reason = re.sub(r" (starting )?at$", "", error.msg)
        raise InputError(
            f"{text.name}, line {first_line + error.lineno - 1}: not valid JSON ({reason}). "
            "The file must be an array of objects, or have one object a line."
        ) from None
