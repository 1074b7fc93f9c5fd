"""Lays text and tables out in lines of a fixed width, so that words wrap and figures never do."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len, chop_cells
from rich.text import Text

from fasteval.report.blocks import Facts, Table

GAP = 2
# Names wrap down to the first width before column titles do, and to the second before a table is cut.
_ROOMY_NAME, _NARROWEST_NAME = 24, 12
_WIDEST_TITLE = 14
_WITHIN_WORD = r"(?<=\w[/_,:-])(?=.)"
_PLAIN = {"²": "2", "–": "-", "─": "-", "×": "x", "−": "-"}


@dataclass(frozen=True)
class Screen:
    width: int = 80
    encoding: str = "utf-8"
    colour: bool = False

    def can_show(self, text: str) -> bool:
        return text.encode(self.encoding, "ignore").decode(self.encoding) == text

    def spelled(self, text: str) -> str:
        """The text in characters that the stream can encode. It is measured after this, not before."""
        if self.can_show(text):
            return text
        return "".join(char if self.can_show(char) else _PLAIN.get(char, ascii(char)[1:-1]) for char in text)

    def paragraph(self, text: str, style: str = "") -> Iterator[Text]:
        return (Text(line, style) for line in wrapped(self.spelled(text), self.width))

    def facts(self, facts: Facts) -> Iterator[Text]:
        indent = max(len(label) for label, _ in facts.pairs) + GAP
        for label, text in facts.pairs:
            style = {"passed": "green", "FAILED": "bold red"}.get(label, "dim")
            for index, line in enumerate(wrapped(self.spelled(text), self.width - indent)):
                yield Text.assemble((("" if index else label).ljust(indent), style), line)

    def table(self, table: Table) -> Iterator[Text]:
        header = [self.spelled(title) for title in table.header]
        rows = [[self.spelled(cell) for cell in row] for row in table.rows]
        styles = ["bold green" if row[0] == table.best else "" for row in table.rows]
        for part, widths in enumerate(self._parts(header, rows, table.words)):
            if part:
                yield Text()
            yield from _row(header, widths, table.words, "bold", hanging=True)
            yield Text(self.spelled("─") * (sum(widths.values()) + GAP * (len(widths) - 1)), "dim")
            for row, style in zip(rows, styles, strict=True):
                yield from _row(row, widths, table.words, style)
        if table.legend:
            yield from self.paragraph(table.legend, "dim")

    def _parts(self, header: list[str], rows: list[list[str]], words: int) -> Iterator[dict[int, int]]:
        """Widths by column. A table that is too wide comes in parts, each with the text columns again."""
        cells = [max((cell_len(row[index]) for row in rows), default=0) for index in range(len(header))]
        full = [max(1, cell, cell_len(title)) for cell, title in zip(cells, header, strict=True)]
        spare = self.width - sum(full[words:]) - GAP * (len(full) - 1)
        if sum(min(width, _ROOMY_NAME) for width in full[:words]) <= spare:
            yield dict(enumerate(_shrunk(full[:words], spare) + full[words:]))
            return
        # Titles wrap between words, or within them too if that saves a part.
        parts, tight, room = min(
            (self._tightly(header, cells, words, breaks) for breaks in (" ", f" |{_WITHIN_WORD}")),
            key=lambda layout: len(layout[0]),
        )
        # Even parts, rather than a full one and then a single stray column.
        while room > 0 and len(evener := _packed(tight, room - 1)) == len(parts):
            parts, room = evener, room - 1
        spare = self.width + GAP - max(sum(part.values()) + GAP * len(part) for part in parts) - GAP * words
        for part in parts:
            yield dict(enumerate(_shrunk(full[:words], spare))) | part

    def _tightly(
        self, header: list[str], cells: list[int], words: int, breaks: str
    ) -> tuple[list[dict[int, int]], dict[int, int], int]:
        """The parts, the least width of each column of figures, and the room that there is for them."""
        titles = [min(_WIDEST_TITLE, max(map(cell_len, re.split(breaks, title)))) for title in header]
        least = list(map(max, cells, titles))
        room = self.width + GAP - sum(min(width, _NARROWEST_NAME) + GAP for width in least[:words])
        tight = dict(enumerate(least[words:], words))
        return _packed(tight, room), tight, room


def _shrunk(widths: list[int], room: int) -> list[int]:
    widths = list(widths)
    while sum(widths) > room and max(widths) > _NARROWEST_NAME // 2:
        widths[widths.index(max(widths))] -= 1
    return widths


def _packed(widths: dict[int, int], room: int) -> list[dict[int, int]]:
    parts: list[dict[int, int]] = [{}]
    for index, width in widths.items():
        if parts[-1] and sum(parts[-1].values()) + width + GAP * (len(parts[-1]) + 1) > room:
            parts.append({})
        parts[-1][index] = width
    return parts


def _row(
    cells: Sequence[str], widths: dict[int, int], words: int, style: str, *, hanging: bool = False
) -> Iterator[Text]:
    columns = [wrapped(cells[index], width) for index, width in widths.items()]
    if hanging:
        height = max(map(len, columns))
        columns = [[""] * (height - len(lines)) + lines for lines in columns]
    for pieces in zip_longest(*columns, fillvalue=""):
        padded = []
        for piece, (index, width) in zip(pieces, widths.items(), strict=True):
            padding = " " * (width - cell_len(piece))
            padded.append(piece + padding if index < words else padding + piece)
        yield Text((" " * GAP).join(padded).rstrip(), style)


def wrapped(text: str, width: int) -> list[str]:
    """Lines of at most `width` terminal cells, of which a Korean letter takes two."""
    if cell_len(text) <= width:
        return [text]
    lines: list[str] = []
    for word in text.split(" "):
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += " " + word
        elif word:
            lines += _broken(word, width)
    return [line.rstrip() for line in lines] or [""]


def _broken(word: str, width: int) -> list[str]:
    """A path or a model's spec breaks after its punctuation where it can."""
    lines: list[str] = []
    for piece in re.split(_WITHIN_WORD, word):
        if lines and cell_len(lines[-1] + piece) <= width:
            lines[-1] += piece
        else:
            lines += chop_cells(piece, max(2, width))
    return lines
