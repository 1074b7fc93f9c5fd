"""A report in the terminal, and as plain text."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from fasteval.report import accounting, shading
from fasteval.report.answer import outcome
from fasteval.report.blocks import Block, Facts, Histogram, Matrix, Section, Table
from fasteval.report.document import Document
from fasteval.report.outline import findings, opening, reading
from fasteval.report.screen import Screen
from fasteval.report.wording import printable_document

# Sentences are hard to read on longer lines, and a matrix needs room for at least one class.
_WIDEST, _NARROWEST = 120, 48


def show(document: Document) -> None:
    """Print a report without its notes, which the command sends to standard error."""
    console = Console(highlight=False, markup=False, emoji=False, force_jupyter=False)
    # Sixteen colours cannot make a ramp of one hue, so such terminals get the shade characters.
    shades = console.color_system in ("256", "truecolor") and not console.no_color
    screen = Screen(max(_NARROWEST, min(_WIDEST, console.width)), console.encoding, shades)
    console.print(Text("\n").join(_lines(screen, printable_document(document), notes=False)), soft_wrap=True)


def plain_text(document: Document) -> str:
    """Give the whole report, 80 columns wide and without colour."""
    return "\n".join(line.plain for line in _lines(Screen(), printable_document(document), notes=True))


def _lines(screen: Screen, document: Document, *, notes: bool) -> Iterator[Text]:
    found = opening(document)
    yield from screen.paragraph(f"{found.headline}.", "bold")
    yield from screen.paragraph(" ".join([*found.sentences, outcome(document) or ""]).strip())
    # Checks come last, where the eye lands in the log of a pipeline that failed.
    closing = (accounting.notes(document) if notes else None, accounting.checks(document))
    for section in (*findings(document), reading(document), *closing):
        if section:
            yield from _section(screen, section)


def _section(screen: Screen, section: Section) -> Iterator[Text]:
    drawn = [(block, lines) for block in section.blocks if (lines := list(_block(screen, block)))]
    for index, (block, lines) in enumerate(drawn):
        yield Text()
        # A picture brings its own title.
        if index == 0 and not isinstance(block, Matrix | Histogram):
            yield from screen.paragraph(section.title, "bold")
        yield from lines


def _block(screen: Screen, block: Block) -> Iterator[Text]:
    match block:
        case str():
            yield from screen.paragraph(block)
        case Facts():
            yield from screen.facts(block)
        case Table():
            yield from screen.table(block)
        case Matrix():
            yield from shading.matrix(screen, block)
        case Histogram():
            yield from shading.histogram(screen, block)
