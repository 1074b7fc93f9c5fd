"""What every format's reader gives the rest of `io`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import polars as pl

from fasteval.errors import InputError, LimitError
from fasteval.io.sources import Part
from fasteval.text import printable

MAX_COLUMNS = 10_000
DECODED_PER_BYTE = 2  # A batch of decoded columns may be this much larger than a batch of text.
VIEW_BYTES = 16  # Each text value takes this much beside its characters.
MISSING_WORDS = ("", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "\\n")
# The quantifiers are possessive, since backtracking through a long run of digits takes quadratic time.
NUMBER = re.compile(r"[-−+]?(\d++[.,]?\d*+|[.,]\d++)([eE][-−+]?\d++)?", re.ASCII)

# The columns to read, each with a type to try first. A reader may give a wider type or text instead.
Wanted = Mapping[str, type[pl.DataType]]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Batch:
    frame: pl.DataFrame
    place: Callable[[int], str]  # a row's file and line, worked out only for an error
    skipped: int = 0

    @classmethod
    def empty(cls) -> Batch:
        return cls(pl.DataFrame(), str)

    def between(self, start: int, stop: int) -> Batch:
        """Give some of the rows. The skipped lines go with the first of them."""
        place, skipped = self.place, 0 if start or not stop else self.skipped
        return Batch(self.frame.slice(start, stop - start), lambda row: place(start + row), skipped)

    def halved_to(self, most_bytes: int) -> list[Batch]:
        rows = self.frame.height
        if rows < 2 or bytes_held(self.frame) <= most_bytes:
            return [self]
        halves = self.between(0, rows // 2), self.between(rows // 2, rows)
        if bytes_held(halves[0].frame) >= bytes_held(self.frame):  # Such bytes are shared, as categories are.
            return [self]
        return [piece for half in halves for piece in half.halved_to(most_bytes)]

    def only(self, kept: pl.Series, skipped: int = 0) -> Batch:
        return Batch(self.frame.filter(kept), lambda row: self.place(kept.arg_true()[row]), self.skipped + skipped)

    def fault(self, bad: pl.Series, column: pl.Series, problem: str, remedy: str = "") -> InputError:
        """Make an error about the first bad row. `{}` in `problem` stands for its value."""
        row, count = bad.arg_true()[0], int(bad.sum())
        more = f" (at least {count:,} such rows)" if count > 1 else ""
        return InputError(f"{self.place(row)}: {problem.replace('{}', shown(column[row]))}{more}. {remedy}".strip())


Task = Callable[[], Batch]
# Gives the tasks that read these columns in batches of about so many bytes. They run side by side, in any order, and
# may outlast the opening of the next table.
Tasks = Callable[[Wanted, int], Iterator[Task]]


@dataclass
class Table:
    name: str
    format: str
    columns: list[str]
    tasks: Tasks
    sample: Mapping[str, Sequence[str]] = field(default_factory=dict)  # first cells, in formats without types
    numeric: frozenset[str] = frozenset()  # in formats with types
    has_header: bool = True
    decimal_comma: bool = False
    skipped: int = 0  # lines above the header
    # Where later rows may bring new columns: as `tasks`, but with every column.
    all_tasks: Tasks | None = None
    verbatim: frozenset[str] = frozenset()  # columns whose text must not be taken for numbers
    # Reads small files that are laid out just as this one is in one go. It gives None if they are not.
    together: Callable[[Sequence[Part], Wanted, int], Batch | None] | None = None
    rows: int | None = None  # where they are held in memory
    roles: Mapping[str, str] = field(default_factory=dict)  # those that a layout of lists settles
    dialect: object = None  # lets the next part with the same first line skip the guesswork

    def __post_init__(self) -> None:
        check_width(self.name, len(self.columns))

    @property
    def row_bytes(self) -> float:
        """Guess the least that a row takes in a plain file."""
        written = [sum(map(len, cells)) / len(cells) + 1 for cells in self.sample.values() if cells]
        return sum(written) or 4 * len(self.columns) or 1

    def cells(self, column: str) -> list[str]:
        return filled_cells(self.sample.get(column, ()))

    def is_numeric(self, column: str) -> bool:
        cells = self.cells(column)
        return column in self.numeric or mostly_numbers(cells) or (column in self.sample and not cells)

    def is_integer(self, column: str) -> bool:
        return all(re.fullmatch(r"0|-?[1-9][0-9]{0,18}", cell) for cell in self.sample.get(column, ["?"]))

    def is_short(self, column: str) -> bool:
        """Tell whether the first cells, if they are integers, surely fit 32 bits."""
        return all(len(cell) < 10 for cell in self.sample.get(column, ()))


def placed(frame: pl.DataFrame, name: str, first: int, unit: str = "row") -> Batch:
    return Batch(frame, lambda row: f"{name}, {unit} {first + row}")


def bytes_held(frame: pl.DataFrame) -> int:
    return int(frame.estimated_size()) + frame.height * VIEW_BYTES * frame.dtypes.count(pl.String())


def runs(items: Iterable[Item], size_of: Callable[[Item], int], limit: int) -> Iterator[list[Item]]:
    """Group neighbours while their sizes stay within the limit. A larger item is alone."""
    run: list[Item] = []
    total = 0
    for item in items:
        size = size_of(item)
        if run and total + size > limit:
            yield run
            run, total = [], 0
        run.append(item)
        total += size
    if run:
        yield run


def filled_cells(cells: Iterable[str]) -> list[str]:
    """Strip the cells, and leave out those that are empty or say that a value is missing."""
    return [cell.strip() for cell in cells if cell.strip().lower() not in MISSING_WORDS]


def number_in(cell: str) -> float:
    """Give the value of a cell that `NUMBER` matches."""
    return float(cell.replace(",", ".").replace("−", "-"))


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Tell a column of numbers. One bad cell is a fault to report, not a reason to pass over the column."""
    filled = filled_cells(cells)
    return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in filled) > len(filled)


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise LimitError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "If it is a dense user-by-item matrix, reshape it to one row a rating."
        )


def shown(value: object) -> str:
    """Write a user's value for a message: quoted, short, and free of control characters."""
    text = printable(str(value)[:61])
    return f'"{text[:60]}..."' if len(text) > 60 else f'"{text}"'
