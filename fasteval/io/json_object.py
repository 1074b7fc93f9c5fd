"""Reads a file that is one JSON object: lists keyed by user, or a table as pandas writes it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from fasteval.errors import InputError
from fasteval.io import names
from fasteval.io.frames import open_frame, shared_slices
from fasteval.io.json_keys import cell
from fasteval.io.layout import SAMPLE_LINES
from fasteval.io.ranked import Entries, keyed_frame
from fasteval.io.request import ReadOptions, listed
from fasteval.io.room import Room
from fasteval.io.table import Batch, Table, Task, Wanted, bytes_held, shown
from fasteval.io.text import Text

_GROWTH = 40  # Python's objects take this many bytes of memory for each byte of text.


def open_json_object(text: Text, options: ReadOptions, room: Room) -> Table | None:
    """Give None for JSON Lines."""
    if not re.match(rb'\s*\{\s*"(?:[^"\\]|\\.)*"\s*:\s*[\[{]', text.head):
        return None
    head = text.head.decode(errors="replace").strip()
    with suppress(ValueError):
        first, end = json.JSONDecoder().raw_decode(head)
        if end < len(head) or not all(isinstance(value, list | dict | None) for value in first.values()):
            return None
    size = _GROWTH * text.whole(lambda size: room.holds(_GROWTH * size))
    room.require(size, f"{text.name} is one JSON object, read all at once", "save it as JSON Lines")
    try:
        entries = json.loads(text.decoded(text.head, 1), object_pairs_hook=Entries)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return None
        raise InputError(f"{text.name}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    columns = _columns(text.name, entries, options)
    return _keyed(text.name, entries) if columns is None else _table(text.name, columns)


def _columns(name: str, entries: Entries, options: ReadOptions) -> dict[str, list[Any]] | None:
    """Find the columns of pandas' orients "columns", "index" and "split", or of a dict of lists."""
    given = {names.plain(str(one)) for value in options.values() for one in listed(value) if isinstance(one, str)}

    def are_names(keys: list[str]) -> bool:
        known = [key for key in keys if not key.isdecimal() and (names.roles_of(key) or names.plain(key) in given)]
        return 2 * len(known) >= len(keys) > 0 or any(names.rank_for("user", key) == 0 for key in known)

    whole = dict(entries)
    if {"columns", "data"} <= whole.keys() <= {"columns", "data", "index"}:
        if any(len(row) != len(whole["columns"]) for row in whole["data"]):
            raise InputError(f'{name}: a row of "data" does not have a value for each of the "columns".')
        return {str(key): [row[at] for row in whole["data"]] for at, key in enumerate(whole["columns"])}
    are_objects = all(isinstance(value, Entries) for _, value in entries)
    if are_names(list(whole)) and all(isinstance(value, list) for value in whole.values()):
        if len(set(map(len, whole.values()))) > 1:
            raise InputError(f"{name} holds columns of different lengths.")
        if not are_objects:
            return whole
        labels = [[label for label, _ in column] for column in whole.values()]
        if all(own == labels[0] for own in labels):
            return {key: [value for _, value in column] for key, column in entries}
        return {key: list(map(dict(column).get, labels[0])) for key, column in entries}
    if are_objects and are_names(keys := [key for key, _ in entries[0][1]]):
        records = [dict(record) for _, record in entries]
        return {key: [record.get(key) for record in records] for key in keys}
    return None


def _table(name: str, columns: dict[str, list[Any]]) -> Table:
    frame = pl.DataFrame([pl.Series(key, map(cell, map(_plain, values)), pl.String) for key, values in columns.items()])
    sample = frame.head(SAMPLE_LINES).fill_null("").to_dict(as_series=False)
    strings = frozenset(key for key, values in columns.items() if any(isinstance(value, str) for value in values))
    return replace(open_frame(name, "JSON", frame), sample=sample, verbatim=strings)


def _plain(value: Any) -> Any:
    if isinstance(value, Entries):
        return {key: _plain(inner) for key, inner in value}
    return list(map(_plain, value)) if isinstance(value, list) else value


def _keyed(name: str, entries: Entries) -> Table:
    frame = keyed_frame(name, entries)

    def read(wanted: Wanted) -> Batch:
        return Batch(frame[list(wanted)], lambda row: f"{name}, user {shown(frame['user'][row])}")

    def tasks(wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
        return shared_slices(partial(read, wanted), bytes_held(frame), batch_bytes)

    return Table(name, "JSON", frame.columns, tasks)
