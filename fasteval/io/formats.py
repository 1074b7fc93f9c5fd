"""Recognises each part's format by its first bytes, and picks the ratings out of a download."""

from __future__ import annotations

import copy
import os
import re
import zipfile
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import IO, Any

from fasteval.errors import InputError, import_extra
from fasteval.io import names
from fasteval.io.arrays import open_npy, open_values
from fasteval.io.columnar import open_arrow_file, open_arrow_stream, open_parquet
from fasteval.io.compression import rejoined
from fasteval.io.delimited import open_delimited
from fasteval.io.folders import refuse_versioned_folders
from fasteval.io.frames import FRAME, open_frame, open_object
from fasteval.io.item_blocks import open_item_blocks
from fasteval.io.json_object import open_json_object
from fasteval.io.json_text import open_json
from fasteval.io.list_lines import open_list_lines
from fasteval.io.ranked import is_sparse, sparse_frame
from fasteval.io.request import ReadOptions, Request
from fasteval.io.room import Room
from fasteval.io.sheets import filled_sheets, open_sheet
from fasteval.io.sources import (
    Part,
    find_parts,
    open_part,
    reading,
    refuse_copies,
    second_names,
    stem,
    zip_members,
)
from fasteval.io.table import Table
from fasteval.io.text import Text

_MAIN_FILE = {"items": r"movies|items|books|u\.item", "ratings": r"(bx-book-)?ratings?|rates|u\.data"}
_MAX_NESTING = 2
_WORKBOOK_GROWTH = 3  # Reading a workbook takes this many bytes of memory for each byte of its XML.


@dataclass(frozen=True)
class Opened:
    table: Table
    partition: dict[str, str | None]

    @property
    def with_partition(self) -> Table:
        """Give the table, with the columns that its folders supply."""
        extra = [key for key in self.partition if key not in self.table.columns]
        return replace(self.table, columns=self.table.columns + extra) if extra else self.table


class Opener:
    """Finds the parts of one input, and opens them."""

    def __init__(self, request: Request, options: ReadOptions, notes: list[str], room: Room) -> None:
        self._request, self._options, self._notes, self._room = request, options, notes, room
        self._previous: Table | None = None
        self._lone_names: set[str] = set()

    def with_notes(self, notes: list[str]) -> Opener:
        """Give an opener for another thread to use."""
        other = copy.copy(self)
        other._notes = notes
        return other

    def find(self, sources: list[Any]) -> list[Any]:
        """Replace each path by its parts. Frames stay as they are, and sparse matrices become tables."""
        sources = [_opened_sparse(source) if is_sparse(source) else source for source in sources]
        parts_of = self._find({at: path for at, path in enumerate(sources) if isinstance(path, str | os.PathLike)})
        self._lone_names = {parts[0].name for parts in parts_of.values() if len(parts) == 1}
        return [one for at, source in enumerate(sources) for one in parts_of.get(at, [source])]

    def open(self, source: Any) -> Generator[Opened, None, None]:
        """Yield the tables of a part or frame. Each stays open until the next is asked for."""
        if isinstance(source, Part):
            yield from self._tables(source, source.name in self._lone_names, 0)
        elif isinstance(source, Opened):
            yield source
        else:
            with reading(f"The {FRAME}"):
                table = open_values(source) or open_object(source)
            yield Opened(table, {})

    def _find(self, paths: dict[int, Any]) -> dict[int, list[Part]]:
        """Settle the parts of all paths together, since a shell turns one glob into many paths."""
        found = {at: find_parts(path) for at, path in paths.items()}
        every = [part for parts, _ in found.values() for part in parts]
        if len(every) > 1 or not all(part.is_named for part in every):
            with reading(every[0].name):
                refuse_versioned_folders(part.path for part in every if part.path)
        repeats = second_names(every)
        self._notes += [
            f"{other.name} is the same file as {own.name}, and was read once." for other, own in repeats[:3]
        ]
        repeated = {id(other) for other, _ in repeats}
        parts_of = {}
        for at, (parts, bundled) in found.items():
            distinct = self._without_papers([part for part in parts if id(part) not in repeated])
            parts_of[at] = self._chosen(distinct) if bundled else distinct
        refuse_copies([part for parts in parts_of.values() for part in parts])
        return parts_of

    def _tables(self, part: Part, is_alone: bool, depth: int) -> Generator[Opened, None, None]:
        with ExitStack() as stack:
            with reading(part.name):
                opened = self._open(part, stack)
            if isinstance(opened, Table):
                self._previous = opened
                yield Opened(opened, part.partition)
            elif opened and depth == _MAX_NESTING:
                raise InputError(f"{part.name} is an archive inside archives. Unpack it first.")
            elif opened:
                members = self._chosen(self._without_papers(opened))
                refuse_copies(members)
                for member in members:
                    yield from self._tables(member, len(members) == 1, depth + 1)
            elif is_alone:  # Spark and Hive leave empty parts beside full ones.
                raise InputError(f"{part.name} is empty.")
            else:
                self._notes.append(f"{part.name} is empty.")

    def _open(self, part: Part, stack: ExitStack) -> Table | list[Part]:
        if part.sheet is not None:
            return open_sheet(part.name, *part.sheet, self._options)
        head, stream, path = open_part(part, stack)
        if not head:
            return []

        def seekable() -> IO[bytes]:
            return part.opener() if path else self._room.spooled(part.name, head, stream)

        if head.startswith(b"PAR1"):
            return open_parquet(part.name, seekable(), self._room)
        if head.startswith(b"\x93NUMPY"):
            return open_npy(part.name, stack.enter_context(seekable()), self._room)
        if head.startswith(b"ARROW1"):
            return open_arrow_file(part.name, seekable(), self._room)
        if head.startswith(b"\xff\xff\xff\xff"):
            return open_arrow_stream(part.name, rejoined(head, stream), self._room)
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            archive = stack.enter_context(zipfile.ZipFile(file := stack.enter_context(seekable())))
            if "xl/workbook.xml" not in archive.namelist():
                return zip_members(part.name, archive)
            size = _WORKBOOK_GROWTH * sum(member.file_size for member in archive.infolist())
            self._room.require(size, f"{part.name} is a workbook, read all at once", "save it as CSV")
            file.seek(0)
            return self._sheets(part, import_extra("fastexcel", "excel").read_excel(file.read()))
        text = Text(part.name, head, stream, self._options.get("encoding"), path)
        if re.match(rb'(?:(?:#|//|```).*\n)*\s*(\{\s*["\'}]|\[\s*[\[\]{])', text.head):
            return open_json_object(text, self._options, self._room) or open_json(text, self._room)
        if re.match(rb"[^\s,:]+:[\r\n]+[^\r\n,]+,\d", text.head):
            return open_item_blocks(text)
        may_be_lines = self._options.get("layout") == "lists" and self._request.role != "items"
        if may_be_lines and (lines := open_list_lines(text, self._options)):
            return lines
        return open_delimited(text, self._options, self._request.is_main, self._previous)

    def _sheets(self, part: Part, workbook: Any) -> list[Part]:
        """List the sheets that hold anything. Hidden ones count only when there is no other."""
        filled = filled_sheets(workbook)
        sheets = [replace(part, name=f"{part.name}/{top.name}", sheet=(workbook, top)) for top in filled]
        if hidden := [top.name for top in filled if top.visible != "visible"]:
            if len(hidden) == len(filled):
                return sheets
            note = f"The hidden sheets of {part.name} were not read: {', '.join(hidden)}."
            if note not in self._notes:  # A glance may have opened the workbook before.
                self._notes.append(note)
        return [sheet for sheet, top in zip(sheets, filled, strict=True) if top.name not in hidden]

    def _without_papers(self, parts: list[Part]) -> list[Part]:
        """Leave out READMEs and licences, but not a part with such a name that has the columns of the rest."""
        data = [part for part in parts if not part.may_be_paper()]
        if len(data) == len(parts):
            return parts
        if not data:
            raise InputError(f"{parts[0].name} is taken for a paper, with no data files beside it. Name it to read it.")
        columns = next(filter(None, map(self._columns, data)), None)
        return [part for part in parts if not part.may_be_paper() or (columns and self._columns(part) == columns)]

    def _chosen(self, parts: list[Part]) -> list[Part]:
        """Choose the part with a download's usual name or, failing that, all the parts."""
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
            listing = ", ".join(others[:5]) + (f" and {len(others) - 5} more" if len(others) > 5 else "")
            self._notes.append(f"Read {chosen[0].name}, but not the other tables beside it: {listing}.")
        return chosen

    def _header(self, part: Part) -> set[str] | None:
        table = self._glance(part)
        return set(map(names.plain, table.columns)) if table and table.has_header else None

    def _columns(self, part: Part) -> set[str] | None:
        table = self._glance(part)
        return set(map(names.plain, table.columns)) if table else None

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


def _opened_sparse(matrix: Any) -> Opened:
    frame = sparse_frame(matrix)
    return Opened(replace(open_frame(FRAME, "SciPy", frame), rows=frame.height), {})


def _base(part: Part) -> str:
    return re.split(r"[/\\]", part.name)[-1]
