"""Reads the headerless text of rankings: lines of a user and that user's items, and TREC's runs and qrels."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from fasteval.io.cells import QUOTED, Spelling, split
from fasteval.io.delimited import Reader, unix_lines
from fasteval.io.layout import SAMPLE_LINES, SEPARATORS, find_layout, split_line
from fasteval.io.list_finder import is_long_without_header
from fasteval.io.relay import relay
from fasteval.io.request import ReadOptions
from fasteval.io.table import Batch, Table, Task, Wanted, mostly_numbers, placed
from fasteval.io.text import Text

_RUN = ["user", "iteration", "item", "stated rank", "score", "tag"]
_QRELS = ["user", "iteration", "item", "relevance"]
_WITH_COLON = r"^\s*(?P<user>[^\s,;|:]+)\s*:(?:\s+(?P<items>.*))?$"  # as in "1: 7 9" and "1: [7, 9]"

# Turns a batch of lines into each line's user and items.
_Cut = Callable[[Batch], pl.DataFrame]


def as_trec(table: Table, options: ReadOptions) -> Table:
    """Name the columns of a TREC file. Its second column is always 0 or Q0, which as an item would never change."""
    if table.has_header or table.format not in ("space-separated", "tab-separated") or options.get("item") == 2:
        return table
    names = {len(_RUN): _RUN, len(_QRELS): _QRELS}.get(len(table.columns))
    if names is None or not (second := set(table.cells(table.columns[1]))) or not second <= {"0", "Q0", "q0"}:
        return table
    users, last = table.cells(table.columns[0]), table.cells(table.columns[-1])
    if second == {"0"} and len(set(users)) == len(users) and options.get("layout") == "lists":
        return table
    if second == {"0"} and (mostly_numbers(last) if names is _RUN else any(len(cell) > 3 for cell in last)):
        return table
    stored = dict(zip(names, table.columns, strict=True))

    def renamed(task: Task) -> Batch:
        batch = task()
        return replace(batch, frame=batch.frame.rename({old: new for new, old in stored.items()}, strict=False))

    def tasks(wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
        chosen = {stored[name]: kind for name, kind in wanted.items()}
        return (partial(renamed, task) for task in table.tasks(chosen, batch_bytes))

    sample = {name: table.sample[old] for name, old in stored.items()}
    roles = {"user": "user", "item": "item"}
    return replace(table, format="TREC", columns=names, tasks=tasks, sample=sample, has_header=True, roles=roles)


def open_list_lines(text: Text, options: ReadOptions) -> Table | None:
    """Give None for text that has a header, or that is some other table."""
    raw = text.first_lines(SAMPLE_LINES)
    lines = [text.decoded(line, number).rstrip("\r\n") for number, line in enumerate(raw, 1)]
    matches = [re.match(_WITH_COLON, line) for line in lines if line.strip()]
    if matches and all(matches):
        spelling = Spelling.of([match["items"].strip() for match in matches if match and match["items"]])
        return _table_of_lines(text, "user: items", partial(_cut_at_colon, spelling))
    separator = _separator(lines, options)
    rows = [split_line(line, separator) for line in lines]
    layout = find_layout(text.name, [row[:SAMPLE_LINES] for row in rows], options)
    if layout.has_header and not all(name.strip().isdecimal() for name in layout.columns):
        return None
    start = 0 if layout.has_header else layout.start
    offset, form = sum(map(len, raw[:start])), f"{SEPARATORS.get(separator, separator)}-separated"
    widths = {len(row) for row in rows[start:] if row}
    if len(widths) == 1 and not layout.has_header:
        reader = Reader(text, separator, layout, offset)
        table = Table(text.name, form, layout.columns, reader.tasks, layout.sample, has_header=False, skipped=start)
        if is_long_without_header(table) or as_trec(table, options) is not table:
            return None
        if widths == {2} and separator != " ":  # The second cell may hold a whole list.
            return table
    return _table_of_lines(text, form, partial(_cut_at_separators, separator), offset, start)


def _table_of_lines(text: Text, form: str, cut: _Cut, offset: int = 0, start: int = 0) -> Table:
    def tasks(wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
        blocks = (partial(_unix_block, load) for load in text.blocks(offset, batch_bytes))
        numbered = relay(blocks, lambda block, first: ((block, first), first + block.count(b"\n")), start + 1)
        return (partial(_read, text, cut, piece, wanted) for piece in numbered)

    return Table(text.name, form, ["user", "items"], tasks, skipped=start)


def _separator(lines: Sequence[str], options: ReadOptions) -> str:
    bare = re.sub(rf"{QUOTED}|\[.*\]", "q", "\n".join(lines))
    return next((mark for mark in (options.get("separator"), *SEPARATORS) if mark and mark in bare), " ")


def _unix_block(load: Callable[[], bytes]) -> bytes:
    return unix_lines(load())


def _read(text: Text, cut: _Cut, piece: Callable[[], tuple[bytes, int]], wanted: Wanted) -> Batch:
    block, first = piece()
    if not block:
        return Batch.empty()
    lines = pl.DataFrame({"line": text.decoded(block, first).split("\n")[:-1]})
    batch = placed(lines, text.name, first, "line")
    return replace(batch, frame=cut(batch)[list(wanted)])


def _cut_at_separators(separator: str, batch: Batch) -> pl.DataFrame:
    lines = batch.frame["line"]
    fields = split(lines, separator)
    if separator != " " and (odd := lines.str.starts_with(separator) & (fields.list.len() > 0)).any():
        raise batch.fault(odd, lines, "the user id is empty", "Fill it in, or remove the row.")
    return pl.DataFrame({"user": fields.list.first(), "items": fields.list.slice(1)})


def _cut_at_colon(spelling: Spelling, batch: Batch) -> pl.DataFrame:
    lines = batch.frame["line"]
    parts = lines.str.extract_groups(_WITH_COLON).struct.unnest()
    if (odd := parts["user"].is_null() & (lines.str.strip_chars() != "")).any():
        raise batch.fault(odd, lines, "{} does not start with a user and a colon, as the first lines do")
    return parts.with_columns(items=spelling.lists(batch, parts["items"]))
