"""Checks the keys of JSON objects, which no header fixes: later rows may respell them or keep adding to them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import polars as pl

from fasteval.errors import InputError, LimitError
from fasteval.io import names
from fasteval.io.table import MAX_COLUMNS, Batch, Wanted, mostly_numbers, shown

Record = dict[str, Any]
# Parses the objects in these rows of a batch.
RecordsAt = Callable[[Iterable[int]], Iterator[Record]]

_KEY = r'"(?:[^"\\]|\\.)*"\s*:'
_PIECE_BYTES = 8 << 20
_MAX_CELLS_PER_BYTE = 4


class Keys:
    """Holds the keys of one file, as its first objects have them."""

    def __init__(self, name: str, first_records: Sequence[Record]) -> None:
        self._name, self._first_records = name, first_records
        self._first = set(keys_of(first_records))
        self._seen: set[str] = set()

    def check_growth(self, data: bytes) -> None:
        """Refuse text with too many keys before each becomes a column, with a cell in every row."""
        keys: set[str] = set()
        for start in range(0, len(data), _PIECE_BYTES):
            piece = pl.Series([data[start : start + _PIECE_BYTES].decode(errors="replace")])
            keys.update(piece.str.extract_all(_KEY)[0].unique())
        self._seen |= keys
        remedy = "Each key becomes a column, so drop the keys that differ from row to row, or store them as values."
        if len(self._seen) > MAX_COLUMNS:
            raise LimitError(f"{self._name} has more keys than the limit of {MAX_COLUMNS:,} columns. {remedy}")
        if len(keys) * data.count(b"{") > _MAX_CELLS_PER_BYTE * max(len(data), _PIECE_BYTES):
            raise LimitError(
                f"{self._name} has {len(keys):,} keys or more, most of them in few rows, "
                f"which passes the limit of {_MAX_CELLS_PER_BYTE} cells for each byte of text. {remedy}"
            )

    def check_spellings(self, batch: Batch, wanted: Wanted, records_at: RecordsAt) -> None:
        """Refuse an object that lacks a wanted key and has another in its place, lest it pass for empty or unrated."""
        gaps = batch.frame.select(pl.any_horizontal(pl.selectors.by_name(list(wanted)).is_null())).to_series()
        if not gaps.any():
            return
        first_beside = cache(partial(_keys_beside, self._first_records))
        batch_beside = cache(lambda key: _keys_beside(records_at(range(batch.frame.height)), key))
        is_numeric = cache(lambda key: mostly_numbers(cell(record.get(key)) or "" for record in self._first_records))
        rows = gaps.arg_true().to_list()
        for row, record in zip(rows, records_at(rows), strict=True):
            for key in (key for key in wanted if key not in record):
                # A key that some object has beside the wanted one means something else.
                for other in (other for other in record if other not in first_beside(key) and other not in wanted):
                    could_replace = other not in self._first and (
                        record.keys().isdisjoint(wanted)
                        or (is_numeric(key) and mostly_numbers([cell(record[other]) or ""]))
                    )
                    if (could_replace or _mean_the_same(key, other)) and other not in batch_beside(key):
                        raise InputError(
                            f"{batch.place(row)}: this object has {shown(other)} but no {shown(key)}, which others "
                            f"have. Spell the keys alike in every row. If it has no such value, add {shown(key)}: null."
                        )


def keys_of(records: Iterable[Record]) -> list[str]:
    return list({key: None for record in records for key in record})


def cell(value: Any) -> str | None:
    """Write a JSON value as the text of a cell."""
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _keys_beside(records: Iterable[Record], key: str) -> set[str]:
    return set(keys_of(record for record in records if key in record))


def _mean_the_same(key: str, other: str) -> bool:
    return names.plain(key) == names.plain(other) or not names.roles_of(key).isdisjoint(names.roles_of(other))
