"""Has rich lay text and tables out in lines of a fixed width, so that words wrap and figures never do."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from fasteval.report.blocks import Facts, Table

GAP = 2
# Names wrap down to the first width before column titles do, and to the second before a table comes in parts.
_ROOMY_NAME, _NARROWEST_NAME = 24, 12
_WIDEST_TITLE = 14
_PLAIN = {"²": "2", "–": "-", "─": "-", "×": "x", "−": "-"}
_LABEL_STYLES = {"passed": "green", "FAILED": "bold red"}


@dataclass(frozen=True)
class Screen:
    """Rich gets users' text only as `Text`, in which it looks for no markup."""

    width: int = 80
    encoding: str = "utf-8"
    colour: bool = False

    def can_show(self, text: str) -> bool:
        return text.encode(self.encoding, "ignore").decode(self.encoding) == text

    def spelled(self, text: str) -> str:
        """Write the text in characters that the stream can encode. It is measured after this, not before."""
        if self.can_show(text):
            return text
        return "".join(char if self.can_show(char) else _PLAIN.get(char, ascii(char)[1:-1]) for char in text)

    def paragraph(self, text: str, style: str = "") -> Iterator[Text]:
        return (Text(line, style) for line in wrapped(self.spelled(text), self.width))

    def facts(self, facts: Facts) -> Iterator[Text]:
        grid = rich.table.Table.grid(padding=(0, GAP, 0, 0))
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        for label, text in facts.pairs:
            grid.add_row(Text(label, _LABEL_STYLES.get(label, "dim")), Text(self.spelled(text)))
        return self._lines(grid)

    def table(self, table: Table) -> Iterator[Text]:
        """Draw a table. One that is too wide comes in parts, each with the text columns again."""
        columns = [[self.spelled(cell) for cell in column] for column in zip(table.header, *table.rows, strict=True)]
        names, figures = columns[: table.words], columns[table.words :]
        name_widths = [_full_width(column) for column in names]
        widths = self._widths(name_widths, figures)
        styles = ["bold green" if row[0] == table.best else "" for row in table.rows]
        for index, part in enumerate(self._parts(name_widths, widths)):
            if index:
                yield Text()
            yield from self._lines(_rich_table(names, figures[part], widths[part], styles))
        if table.legend:
            yield from self.paragraph(table.legend, "dim")

    def _widths(self, name_widths: list[int], figures: list[list[str]]) -> list[int]:
        """Choose the width of each column of figures. Titles wrap no more than they must, the longest first."""
        ranges = [(_least_width(column), _full_width(column)) for column in figures]
        for limit in range(self.width, 0, -1):
            widths = [max(least, min(limit, full)) for least, full in ranges]
            if self._fits(name_widths, _ROOMY_NAME, widths):
                break
        return widths

    def _fits(self, name_widths: list[int], name_limit: int, widths: list[int]) -> bool:
        every_width = [*(min(name_limit, width) for width in name_widths), *widths]
        return sum(every_width) + GAP * (len(every_width) - 1) <= self.width

    def _parts(self, name_widths: list[int], widths: list[int]) -> list[slice]:
        """Share the columns of figures evenly among the fewest parts that fit. Rich would cut the figures short."""
        size, parts = len(widths), [slice(0)]
        for count in range(1, size + 1):
            parts = [slice(size * index // count, size * (index + 1) // count) for index in range(count)]
            if all(self._fits(name_widths, _NARROWEST_NAME, widths[part]) for part in parts):
                break
        return parts

    def _lines(self, table: rich.table.Table) -> Iterator[Text]:
        for segments in _console().render_lines(table, _console().options.update_width(self.width), pad=False):
            line = Text.assemble(*((self.spelled(text), style or "") for text, style, _ in segments))
            line.rstrip()
            yield line


def _rich_table(
    names: list[list[str]], figures: list[list[str]], widths: list[int], styles: list[str]
) -> rich.table.Table:
    # The box's blank divider is the other half of the gap. Older rich miscounts padding on the last column's right.
    table = rich.table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, GAP - 1), border_style="dim"
    )
    for title, *_ in names:
        table.add_column(Text(title), overflow="fold")
    for (title, *_), width in zip(figures, widths, strict=True):
        table.add_column(Text(title), justify="right", overflow="fold", width=width)
    _, *rows = zip(*names, *figures, strict=True)
    for row, style in zip(rows, styles, strict=True):
        table.add_row(*map(Text, row), style=style)
    return table


def _full_width(column: Sequence[str]) -> int:
    return max(1, *map(cell_len, column))


def _least_width(column: Sequence[str]) -> int:
    """Find the width that holds every figure whole, once the title has wrapped."""
    title, *cells = column
    return max(min(_WIDEST_TITLE, _full_width(title.split(" "))), _full_width(["", *cells]))


def wrapped(text: str, width: int) -> list[str]:
    """Break text into lines of at most `width` terminal cells, of which a Korean letter takes two."""
    return [line.plain.rstrip() for line in Text(text).wrap(_console(), width, overflow="fold")]


@cache
def _console() -> Console:
    """Make a console that only lays out, and never prints."""
    return Console(file=io.StringIO(), force_jupyter=False, legacy_windows=False)
