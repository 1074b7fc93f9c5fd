"""Recognises each part's format by its first bytes, and picks the ratings out of a download."""

from __future__ import annotations

import io
import os
import re
import zipfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import polars as pl

from fasteval.errors import InputError, import_extra
from fasteval.io import names
from fasteval.io.delimited import open_delimited
from fasteval.io.frames import FRAME, open_frame, open_object, open_sheet
from fasteval.io.item_blocks import open_item_blocks
from fasteval.io.json_text import open_json
from fasteval.io.request import ReadOptions, Request
from fasteval.io.sources import Part, find_parts, open_part, reading, stem, zip_members
from fasteval.io.table import Table
from fasteval.io.text import Text

_MAIN_FILE = {"items": r"movies|items|books|u\.item", "ratings": r"(bx-book-)?ratings?|rates|u\.data"}
_MAX_NESTING = 2

Partition = dict[str, str | None]


class Opener:
    """Opens the tables of one input in turn. Each stays open until the next is asked for."""

    def __init__(self, request: Request, options: ReadOptions, notes: list[str]) -> None:
        self._request, self._options, self._notes = request, options, notes
        self._previous: Table | None = None

    def tables(self, sources: list[Any]) -> Generator[tuple[Table, Partition], None, None]:
        for source in sources:
            if isinstance(source, str | os.PathLike):
                parts, bundled = find_parts(source)
                yield from self._open_all(self._chosen(parts) if bundled else parts, 0)
            else:
                with reading(f"The {FRAME}"):
                    table = open_object(source)
                yield table, {}

    def _open_all(self, parts: list[Part], depth: int) -> Iterator[tuple[Table, Partition]]:
        for part in parts:
            with ExitStack() as stack:
                with reading(part.name):
                    opened = self._open(part, stack)
                if isinstance(opened, Table):
                    self._previous = opened
                    yield opened, part.partition
                elif opened and depth == _MAX_NESTING:
                    raise InputError(f"{part.name} is an archive inside archives. Unpack it first.")
                elif opened:
                    yield from self._open_all(self._chosen(opened), depth + 1)
                elif len(parts) == 1:  # Spark and Hive leave empty parts beside full ones.
                    raise InputError(f"{part.name} is empty.")
                else:
                    self._notes.append(f"{part.name} is empty.")

    def _open(self, part: Part, stack: ExitStack) -> Table | list[Part]:
        if part.sheet is not None:
            return open_sheet(part.name, *part.sheet, self._options)
        head, stream, path = open_part(part, stack)
        if not head:
            return []
        if head.startswith(b"PAR1"):
            frame = pl.scan_parquet(path or head + stream.read(), glob=False, hive_partitioning=False)
            return open_frame(part.name, "Parquet", frame)
        if head.startswith(b"ARROW1"):
            frame = pl.scan_ipc(path or head + stream.read(), glob=False, hive_partitioning=False)
            return open_frame(part.name, "Arrow", frame)
        if head.startswith(b"\xff\xff\xff\xff"):
            return open_frame(part.name, "Arrow", pl.read_ipc_stream(head + stream.read()))
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            data = path or head + stream.read()
            archive = stack.enter_context(zipfile.ZipFile(io.BytesIO(data) if isinstance(data, bytes) else data))
            if "xl/workbook.xml" not in archive.namelist():
                return zip_members(part.name, archive)
            workbook = import_extra("fastexcel", "excel").read_excel(
                data if isinstance(data, bytes) else data.read_bytes()
            )
            sheets = [
                name for name in workbook.sheet_names if workbook.load_sheet(name, header_row=None, n_rows=1).width
            ]
            return [replace(part, name=f"{part.name}/{name}", sheet=(workbook, name)) for name in sheets]
        text = Text(part.name, head, stream, self._options.get("encoding"), on_disk=path is not None)
        if re.match(rb'(?:(?:#|//|```).*\n)*\s*(\{\s*["\'}]|\[\s*[\[\]{])', text.head):
            return open_json(text)
        if re.match(rb"[^\s,:]+:[\r\n]+[^\r\n,]+,\d", text.head):
            return open_item_blocks(text)
        return open_delimited(text, self._options, self._request.is_main, self._previous)

    def _chosen(self, parts: list[Part]) -> list[Part]:
        """All the parts, unless one has a download's usual name: then that one."""
        usual = _MAIN_FILE["items" if self._request.role == "items" else "ratings"]

        def is_named(part: Part) -> bool:
            spellings = stem(part.name), _base(part)
            return any(re.fullmatch(usual, name, re.IGNORECASE) for name in spellings)

        main = next(filter(is_named, parts), None)
        if len(parts) == 1:
            return parts
        if main is None:
            # A sheet of notes is no part of the table, whatever the sheets are called.
            return self._noted(parts, [part for part in parts if not part.sheet or self._is_table(part)] or parts)
        # One name in several folders is a partitioned table.
        chosen, columns = [part for part in parts if _base(part) == _base(main)], self._header(main)
        others = (part for part in parts if _base(part) != _base(main))
        if alike := [part.name for part in others if is_named(part) or (columns and self._header(part) == columns)]:
            raise InputError(
                f"{main.name} lies beside {', '.join(alike[:3])}, which could be further parts of it or copies of "
                "its rows. Name the file to read, or all the parts."
            )
        return self._noted(parts, chosen)

    def _noted(self, parts: list[Part], chosen: list[Part]) -> list[Part]:
        if len(chosen) < len(parts):
            others = [stem(part.name) for part in parts if part not in chosen]
            listing = ", ".join(others[:5]) + f" and {len(others) - 5} more" * (len(others) > 5)
            self._notes.append(f"Read {chosen[0].name}, but not the other tables beside it: {listing}.")
        return chosen

    def _header(self, part: Part) -> set[str] | None:
        table = self._glance(part)
        return set(map(names.plain, table.columns)) if table and table.has_header else None

    def _is_table(self, part: Part) -> bool:
        table = self._glance(part)
        return table is not None and (len(table.columns) > 2 or sum(map(bool, map(names.roles_of, table.columns))) == 2)

    def _glance(self, part: Part) -> Table | None:
        try:
            with ExitStack() as stack, reading(part.name):
                table = self._open(part, stack)
        except InputError:
            return None
        return table if isinstance(table, Table) else None


def _base(part: Part) -> str:
    return re.split(r"[/\\]", part.name)[-1]
