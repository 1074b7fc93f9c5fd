"""Reads delimited text: Polars for the blocks that the census vouches for, pyarrow for the rest."""

from __future__ import annotations

import codecs
import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, islice, pairwise
from typing import Any

import polars as pl

from fasteval.errors import InputError
from fasteval.io.layout import SAMPLE_LINES, SEPARATORS, Layout, choose_separator, find_layout
from fasteval.io.positions import LIST_LINES
from fasteval.io.relay import relay
from fasteval.io.request import ReadOptions
from fasteval.io.sources import Part, reading
from fasteval.io.table import NUMBER, Batch, Table, Task, Wanted, filled_cells, mostly_numbers, shown
from fasteval.io.text import Text
from fasteval.kernels.census import Census, Found, take_census
from fasteval.text import plural

_UNIT_SEPARATOR = b"\x1f"
_LINES_BEYOND_CHANCE = 5  # Prose does not have just a row's number of commas on so many lines running.


def open_delimited(text: Text, options: ReadOptions, insist: bool, like: Table | None) -> Table:
    if like and isinstance(like.dialect, _Dialect) and text.head.startswith(like.dialect.header):
        return replace(like, name=text.name, tasks=replace(like.dialect.reader, text=text).tasks)
    raw = text.first_lines(SAMPLE_LINES)
    lines = [text.decoded(line, number).rstrip("\r\n") for number, line in enumerate(raw, 1)]
    if lines and lines[0].startswith("%%MatrixMarket"):
        raise InputError(
            f"{text.name} is a Matrix Market file, which fasteval does not read. "
            "Remove its % lines and the line of sizes below them, leaving user, item and rating."
        )

    separator, cells = choose_separator(lines, options, insist)
    layout = find_layout(text.name, cells, options, all(line.startswith('"') for line in lines if line))
    reader = Reader(text, separator, layout, sum(map(len, raw[: layout.start])))
    has_plain_header = layout.has_header and layout.start == 1 and raw[0].endswith(b"\n")
    dialect = _Dialect(raw[0], reader) if has_plain_header else None
    return Table(
        text.name,
        f"{SEPARATORS.get(separator, shown(separator))}-separated",
        layout.columns,
        reader.tasks,
        layout.sample,
        has_header=layout.has_header,
        decimal_comma=separator == ";",
        skipped=layout.skipped,
        together=partial(_read_together, dialect) if dialect and not options.get("encoding") else None,
        dialect=dialect,
    )


def _read_together(dialect: _Dialect, parts: Sequence[Part], wanted: Wanted, _batch_bytes: int) -> Batch | None:
    """Parse small files at once, if each has the same header and then one regular row to a line."""
    bodies = []
    for part in parts:
        with reading(part.name), part.opener() as file:
            if file.readline(len(dialect.header) + 3).removeprefix(codecs.BOM_UTF8) != dialect.header:
                return None
            body = file.read()
        bodies.append(body if not body or body.endswith(b"\n") else body + b"\n")
    data = b"".join(bodies)
    block = dialect.reader.counted(data)
    census = block.census
    if census.found & Found.IRREGULAR or census.end < len(data) or census.lines > census.records or b"\0" in data:
        return None
    sizes = list(map(len, bodies))  # Lines are counted only for an error.

    def place(row: int) -> str:
        start = 0
        for part, size in zip(parts, sizes, strict=True):
            if row < (lines := data.count(b"\n", start, start + size)):
                return f"{part.name}, line {row + 2}"
            row, start = row - lines, start + size
        raise IndexError(row)

    try:
        batch = dialect.reader.read(block, wanted)
    except InputError:  # Reading the files one by one will name the one at fault.
        return None
    return replace(batch, place=place) if batch.frame.height == census.records else None


@dataclass(frozen=True)
class Block:
    data: bytes
    separator: bytes
    census: Census
    first_line: int = 1
    spread: int = 1  # 2 when "::" is read as ":" with an empty field between


@dataclass(frozen=True)
class Reader:
    text: Text
    separator: str
    layout: Layout
    offset: int

    def tasks(self, wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
        def surveyed(load: Callable[[], bytes], is_last: bool) -> tuple[bytes, Block, bool]:
            data = load()
            return data, self.surveyed(data), is_last

        def read(block: Callable[[], Block]) -> Batch:
            return self.read(block(), wanted)

        loads = pairwise(chain(self.text.blocks(self.offset, batch_bytes), [None]))
        pieces = (partial(surveyed, load, following is None) for load, following in loads if load)
        return (partial(read, block) for block in relay(pieces, self._settled, (b"", self.layout.start + 1)))

    def _settled(self, piece: tuple[bytes, Block, bool], before: tuple[bytes, int]) -> tuple[Block, tuple[bytes, int]]:
        """Number a block's lines. If the one before ended inside a quoted field, that record now goes with this one."""
        (data, block, is_last), (rest, line) = piece, before
        block = self.vouched(self.surveyed(rest + data) if rest else block, line)
        rest, line = block.data[block.census.end :], line + block.census.lines
        self.text.check_length(len(rest), line)
        if rest and is_last:
            raise self._open_quote(line)
        return replace(block, data=block.data[: block.census.end]), (rest, line)

    def counted(self, data: bytes) -> Block:
        width, separator = len(self.layout.columns), self.separator.encode()
        spread = len(separator)
        return Block(data, separator[:1], take_census(data, separator[0], (width - 1) * spread + 1), spread=spread)

    def surveyed(self, data: bytes) -> Block:
        block = self.counted(data)
        return self._tidied(block) if block.census.found & Found.IRREGULAR or block.census.end < len(data) else block

    def vouched(self, block: Block, line: int) -> Block:
        """Give the block its first line, and refuse a quote that is never closed."""
        if block.census.runaway >= 0:
            raise self._open_quote(line + block.data.count(b"\n", 0, block.census.runaway))
        return replace(block, first_line=line)

    def _refuse_swallowed_rows(self, block: Block) -> None:
        """Refuse a quoted field whose lines look like rows, since two stray quotes pair up into a well-formed field.

        Such lines have as many fields as a row. They also have numbers where the table does, or come in a long run.
        """
        data, separator, width = block.data, block.separator * block.spread, len(self.layout.columns)
        numeric = [position for position, cells in enumerate(self.layout.sample.values()) if mostly_numbers(cells)]
        beyond_chance = 1 if self.separator == "\t" else _LINES_BEYOND_CHANCE
        line_end = opening_end = -1
        opens_as_row, full_lines = False, 0
        for inner_end in block.census.inner_ends.tolist():
            if inner_end != line_end:  # This is the first line of another record.
                opening_end, full_lines = inner_end, 0
                opens_as_row = data.count(separator, data.rfind(b"\n", 0, inner_end) + 1, inner_end) >= width - 1
            line_end = data.index(b"\n", inner_end + 1)
            fields = data[inner_end + 1 : line_end].split(separator)
            full_lines = full_lines + 1 if opens_as_row and len(fields) == width else 0
            if full_lines >= beyond_chance or (full_lines and _are_numbers([fields[position] for position in numeric])):
                raise self._open_quote(
                    block.first_line + data.count(b"\n", 0, opening_end),
                    "If those lines really are one value, save the table as Parquet or JSON Lines.",
                )

    def _tidied(self, block: Block) -> Block:
        """Give the same records in the one dialect that both parsers read."""
        data, separator = unix_lines(block.data), block.separator
        if self.separator == "::":
            data, separator = data.replace(b"::", _UNIT_SEPARATOR), _UNIT_SEPARATOR
        elif self.separator == " ":
            data = re.sub(rb'(?m)("[^"\n]*")|^ +| +$|( ) +', rb"\1\2", data)
        count = partial(take_census, separator=separator[0], width=len(self.layout.columns))
        census = count(data)
        if (census.found & Found.STRAY_QUOTE or census.end < len(data)) and b'\\"' in data:
            doubled = re.sub(rb'\\[\\"]', lambda escape: b'""' if escape[0] == b'\\"' else escape[0], data)
            if (again := count(doubled)).runaway < 0 and not again.found & Found.STRAY_QUOTE:
                data, census = doubled, again
        return Block(data, separator, census, block.first_line)

    def _open_quote(self, line: int, other_remedy: str = "") -> InputError:
        return InputError(
            f"{self.text.name}, line {line}: a field opens with a quote that is not closed, "
            f"so it would swallow the rows after it. Close or remove that quote. {other_remedy}".strip()
        )

    def read(self, block: Block, wanted: Wanted) -> Batch:
        if not block.data:
            return Batch.empty()
        if len(block.census.inner_ends):
            self._refuse_swallowed_rows(block)
        found = block.census.found
        if found & Found.NON_ASCII:
            self.text.decoded(block.data, block.first_line)
        if not found & Found.IRREGULAR:
            for kinds in _attempts(wanted, bool(found & Found.PADDED)):
                with contextlib.suppress(pl.exceptions.PolarsError):
                    if (frame := self._with_polars(block, kinds)) is not None:
                        return Batch(frame, partial(self._place, block, []))
            if block.spread > 1:
                block = self._tidied(block)
        frame, blank = self._with_pyarrow(block, wanted)
        return Batch(frame, partial(self._place, block, blank), len(blank))

    def _with_polars(self, block: Block, kinds: Wanted) -> pl.DataFrame | None:
        columns = self.layout.columns
        fields = range((len(columns) - 1) * block.spread + 1)
        chosen = {columns.index(name) * block.spread: name for name in kinds}
        between = [str(field) for field in fields if field % block.spread]
        schema = {str(field): kinds[chosen[field]] if field in chosen else pl.String for field in fields}
        frame = (
            pl.scan_csv(
                _marked_as_text(block.data),
                has_header=False,
                separator=block.separator.decode(),
                quote_char='"' if block.census.found & Found.QUOTED else None,
                schema=schema | dict.fromkeys(between, pl.Boolean),
                decimal_comma=self.separator == ";",
                encoding="utf8-lossy",  # Skips a second validation of bytes that are known to be UTF-8.
            )
            .select(*map(str, chosen), *between)
            .collect()
        )
        if frame.height != block.census.records or any(frame[name].count() for name in between):
            return None
        return pl.DataFrame({name: frame[str(field)] for field, name in chosen.items()})

    def _with_pyarrow(self, block: Block, wanted: Wanted) -> tuple[pl.DataFrame, list[int]]:
        """Give the rows as text, and the numbers of the blank records that are not among them."""
        import pyarrow as pa
        from pyarrow import csv

        columns, blank, ragged = self.layout.columns, [], []

        def sort_out(row: Any) -> str:
            if row.text.strip(f' \t"{block.separator.decode()}'):
                ragged.append(row)
                return "error"
            blank.append(row.number - 1)
            return "skip"

        try:
            table = csv.read_csv(
                pa.BufferReader(block.data),
                csv.ReadOptions(use_threads=False, column_names=columns, block_size=len(block.data) + 1),
                csv.ParseOptions(
                    delimiter=block.separator.decode(),
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=sort_out,
                ),
                csv.ConvertOptions(column_types=dict.fromkeys(wanted, pa.string()), include_columns=list(wanted)),
            )
        except pa.ArrowInvalid:
            if not ragged:
                raise
            row = ragged[0]
            fields = plural(row.actual_columns, "field")
            raise InputError(
                f"{self._place(block, [], row.number - 1)}: {fields} "
                f"where the other rows have {len(columns)}: {shown(row.text.replace(chr(31), '::'))}. "
                "Mend or remove the line; a value that holds the separator needs quotes."
                + ("" if self.layout.has_header else f" {LIST_LINES}")
            ) from None
        return pl.DataFrame({name: pl.Series(table[name]).replace("", None) for name in wanted}), blank

    def _place(self, block: Block, blank: list[int], row: int) -> str:
        for record in blank:
            if record <= row:
                row += 1
        if block.census.lines != block.census.records:
            start = next(islice(_records(block.separator).finditer(block.data), row, None)).start()
            row = block.data.count(b"\n", 0, start)
        return f"{self.text.name}, line {block.first_line + row}"


@dataclass(frozen=True)
class _Dialect:
    header: bytes
    reader: Reader


def _attempts(wanted: Wanted, is_padded: bool) -> list[Wanted]:
    """List the types to parse with, narrowest first. An integer parser would alter a padded field, such as 007."""
    typed = {name: pl.String if is_padded and kind.is_integer() else kind for name, kind in wanted.items()}
    text = dict.fromkeys(wanted, pl.String)
    if pl.Int32 not in typed.values():
        return [typed, text]
    return [typed, {name: pl.Int64 if kind == pl.Int32 else kind for name, kind in typed.items()}, text]


def _are_numbers(fields: list[bytes]) -> bool:
    """Tell whether these could be a row's numbers: each is one or is missing, and not all are empty."""
    cells = [field.decode(errors="replace").strip() for field in fields]
    return any(cells) and all(map(NUMBER.fullmatch, filled_cells(cells)))


def _marked_as_text(data: bytes) -> bytes:
    """Put a byte order mark first, or Polars would inflate text that starts as compressed data does, such as `x^`.

    No compressed format starts with a digit, a quote or another letter, so the usual block is spared the copy.
    """
    first = data[:1]
    return data if (first.isalnum() or first == b'"') and first != b"x" else codecs.BOM_UTF8 + data


def unix_lines(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


@lru_cache
def _records(separator: bytes) -> re.Pattern[bytes]:
    """Make a pattern for one record, which only numbers an error's lines where quoted fields hold line ends."""
    field = rb'(?:"[^"]*")*+[^%s\n]*+' % re.escape(separator)
    return re.compile(rb"%s(?:%s%s)*+\n" % (field, re.escape(separator), field))
