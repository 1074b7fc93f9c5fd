"""Works out the separator and the header of delimited text from its first lines."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from fasteval.errors import InputError
from fasteval.io import names
from fasteval.io.request import ReadOptions, listed
from fasteval.io.table import MISSING_WORDS, NUMBER, check_width

SEPARATORS = {"::": '"::"', "\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}
SAMPLE_LINES = 100
_CELL_CHARACTERS = 100_000  # The csv module refuses longer cells.

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    columns: list[str]
    has_header: bool
    start: int  # the first line of data, from zero
    skipped: int  # lines above the header
    sample: dict[str, list[str]]


def choose_separator(lines: Sequence[str], options: ReadOptions, insist: bool) -> tuple[str, Rows]:
    """Give the separator under which the lines most look like a table, and the lines cut by it."""
    text, given = "\n".join(lines), options.get("separator")
    candidates = [given] if given and (insist or given in text) else [mark for mark in SEPARATORS if mark in text]

    def merit(cut: tuple[str, Rows]) -> tuple[int, bool, bool, float]:
        widths = Counter(len(row) for row in cut[1] if any(row))
        width, count = widths.most_common(1)[0] if widths else (0, 0)
        header = _header_line(cut[1], options)
        header = _user_line(cut[1]) if header is None else header
        named = (
            0 if header is None or (cut[0] == " " and len(cut[1][header]) != width) else _named(cut[1][header], options)
        )
        return named, width > 2, width > 1, round(count / max(widths.total(), 1), 1)

    return max(((mark, [split_line(line, mark) for line in lines]) for mark in candidates or ","), key=merit)


def split_line(line: str, separator: str) -> list[str]:
    line = line[:_CELL_CHARACTERS].removeprefix("# ")  # NumPy's savetxt puts "# " before the header.
    if separator == "::":
        line, separator = line.replace("::", "\x1f"), "\x1f"
    if separator == " ":
        line = line.strip(" ")
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def find_layout(name: str, rows: Rows, options: ReadOptions, starts_quoted: bool = False) -> Layout:
    """Find the header and the first row of data. `starts_quoted` tells whether every line begins with a quote."""
    filled = [index for index, row in enumerate(rows) if any(cell.strip() for cell in row) and row[0] != "%"]
    if not filled:
        raise InputError(f"{name} is empty.")
    header = _header_line(rows, options)
    if header is None and len(filled) > 1 and _is_unknown_header(rows[filled[0]], rows[filled[1]], options):
        header = filled[0]
    header = _user_line(rows) if header is None else header
    below = [rows[index] for index in filled if header is None or index > header]
    width = Counter(map(len, below)).most_common(1)[0][0] if below else 0
    check_width(name, width)
    if header is None:
        # Comments above the data, as SNAP and KONECT write them.
        start = next((index for index in filled if not _is_comment(rows[index], width)), 0)
        columns, skipped = [f"column {position}" for position in range(1, width + 1)], start
    else:
        columns = [cell.strip() for cell in rows[header]]
        if width > len(columns) and not any("".join(row[len(columns) : width]).strip() for row in below):
            columns += [""] * (width - len(columns))  # Every row ends in a separator, but the header does not.
        elif width == len(columns) + 1 and _has_row_names(columns, below, starts_quoted):
            columns = ["", *columns]
        elif 0 < width < len(columns) and not any(columns[width:]):
            columns = columns[:width]
        # Sorting a file can move its header below some data, which must not be taken for a title.
        alike = (index for index in range(header) if below and _alike(rows[index], below[0]))
        start = next(alike, header + 1)
        skipped = min(start, header)
    columns = distinct_names(columns)
    data = [row for index, row in enumerate(rows[start:], start) if len(row) == len(columns) and index != header]
    sample = {column: [row[position] for row in data] for position, column in enumerate(columns)}
    return Layout(columns, header is not None, start, skipped, sample)


def _has_row_names(columns: Sequence[str], rows: Rows, starts_quoted: bool) -> bool:
    """Tell whether the column without a name is the first, as R writes it, and not a time at the end."""
    firsts = [row[0] for row in rows]
    is_counted = len(rows) > 2 and firsts == [str(number) for number in range(1, len(rows) + 1)]
    ends_in_time = all(re.match(r"\d{9}|\d{4}-", row[-1]) for row in rows)
    is_shifted = not ends_in_time or "timestamp" in names.roles_of(columns[-1])
    return len(set(firsts)) == len(firsts) and (starts_quoted or is_counted) and is_shifted


def _is_comment(row: Sequence[str], width: int) -> bool:
    return len(row) != width and row[0].startswith(("#", "%"))


def _named(row: Sequence[str], options: ReadOptions) -> int:
    """Count the cells that are names which we know or were given."""
    given = {
        names.plain(column)
        for role in ("user", "item", "rating", "timestamp", "prediction", "score", "rank")
        for column in listed(options.get(role))
        if isinstance(column, str)
    }
    given |= {names.plain(column) for entry in listed(options.get("on")) for column in entry.split(",")}
    words = {cell for cell in row if len(cell) < 80 and re.search(r"[^\W\d]", cell)}
    return sum(bool(names.plain(cell) in given or names.roles_of(cell)) for cell in words)


def _header_line(rows: Rows, options: ReadOptions) -> int | None:
    """Give the first line with the most known names, if it has two and no number."""
    counts = [0 if _numbers(row) and index else _named(row, options) for index, row in enumerate(rows)]
    return counts.index(max(counts)) if max(counts, default=0) > 1 else None


def _user_line(rows: Rows) -> int | None:
    """Find a header whose only known name is the user's, as that of lists is. Only titles may be above it."""
    filled = [(index, row) for index, row in enumerate(rows) if any(row)]
    for position, ((index, row), (_, below)) in enumerate(pairwise(filled)):
        if len(row) == len(below) > 1 and "user" in names.roles_of(row[0] or row[1]) and not (index and _numbers(row)):
            is_below_data = any(len(above) == len(row) and all(above) for _, above in filled[:position])
            return None if is_below_data else index
    return None


def _numbers(row: Sequence[str]) -> list[int]:
    return [position for position, cell in enumerate(row) if NUMBER.fullmatch(cell.strip())]


def _is_unknown_header(first: Sequence[str], second: Sequence[str], options: ReadOptions) -> bool:
    # pandas names unnamed columns 0, 1, 2, and a dense matrix is headed by item ids.
    named = len(first) if first[0] else len(first) - 1
    counted = [cell for cell in first if cell] == [str(number) for number in range(named)]
    if (counted and len(first) > 2) or not first[0] or "user" in names.roles_of(first[0]):
        return len(first) == len(second)
    if options.get("layout") == "lists" and re.search(r"\d", first[0]):
        return False  # That is a user's id, and a cell of several items is no number either.
    if len(first) == len(second) and not _numbers(first) and any(map(names.is_surely_prediction, first)):
        return True
    words = [cell for cell, below in zip(first, second, strict=False) if NUMBER.fullmatch(below.strip())]
    return (
        len(first) == len(second)
        and not _numbers(first)
        and any(cell.strip().lower() not in MISSING_WORDS for cell in words)
    )


def _alike(row: Sequence[str], data: Sequence[str]) -> bool:
    return len(row) == len(data) and all(cell.strip() for cell in row[:3]) and _numbers(row) == _numbers(data) != []


def distinct_names(columns: list[str]) -> list[str]:
    """Repeated names get trailing spaces, so that they still tie when roles are chosen."""
    seen: Counter[str] = Counter()
    distinct = []
    for column in columns:
        distinct.append(column + " " * seen[column])
        seen[column] += 1
    return distinct
