"""The pictures that a terminal can draw: a shaded confusion matrix and a histogram."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from fasteval.report.blocks import Histogram, Matrix
from fasteval.report.screen import GAP, Screen
from fasteval.report.wording import percent

MOST_CLASSES = 21
MOST_BARS = 26
# The shares of a row at which the four shades begin.
_SHADES = (0.02, 0.10, 0.25, 0.50)
# From the 256-colour cube, each with its own ink, so that they read on light and dark terminals alike.
_COLOURS = (
    "color(16) on color(195)",
    "color(16) on color(153)",
    "color(16) on color(75)",
    "color(231) on color(26)",
)


def matrix(screen: Screen, picture: Matrix) -> Iterator[Text]:
    """Draw counts where they fit, then shares of each row, and only then fewer and wider classes."""
    size = len(picture.labels)
    for merged in _mergers(size, MOST_CLASSES):
        spans = _spans(size, merged)
        labels = [picture.labels[span] for span in spans]
        counts = [[sum(sum(row[b]) for row in picture.counts[a]) for b in spans] for a in spans]
        for shares in (False, True):
            lines = list(_grid(screen, labels, counts, shares=shares))
            if fits := max(line.cell_len for line in lines) <= screen.width:
                break
        if fits:
            break
    yield from screen.paragraph(picture.title, "bold")
    yield from lines
    key = Text("Share of the row:", "dim")
    for share in _SHADES:
        key += Text(" ") + _cell(screen, f"{share:.0%}+", share)
    yield key
    if shares:
        yield from screen.paragraph("Cells are percentages of their row; --json has the counts.", "dim")
    if merged > 1:
        condensed = f"The {size:,} classes are merged {merged} at a time to fit; --json has them all."
        yield from screen.paragraph(condensed, "dim")


def _grid(screen: Screen, labels: list[Sequence[str]], counts: list[list[int]], *, shares: bool) -> Iterator[Text]:
    names = [_range(group) for group in labels]
    margin = max(len("truth"), *map(len, names))
    cells = [[_count(value, sum(row), shares=shares) for value in row] for row in counts]
    headings = [[group[-1] for group in labels]]
    if len(labels[0]) > 1:
        headings.insert(0, [f"{group[0]}.." if len(group) > 1 else "" for group in labels])
    width = max(len(text) for row in (*cells, *headings) for text in row)
    totals = [f"{sum(row):,}" if shares else "" for row in counts]
    last = max(len("rows"), *map(len, totals)) + 1

    yield Text(" " * (margin + 2) + "prediction", "bold")
    for heading in headings:
        corner, end = ("truth", "rows" if shares else "") if heading is headings[-1] else ("", "")
        line = corner.rjust(margin) + " " + "".join(f" {text:>{width}} " for text in heading)
        yield Text((line + end.rjust(last)).rstrip(), "bold")
    for name, row, texts, total in zip(names, counts, cells, totals, strict=True):
        shaded = Text.assemble((name.rjust(margin), "bold"), " ")
        for value, text in zip(row, texts, strict=True):
            shaded += _cell(screen, text.rjust(width), value / max(1, sum(row)))
        if total:
            shaded.append(total.rjust(last))
        elif not screen.colour:
            shaded.rstrip()
        yield shaded


def _count(value: int, total: int, *, shares: bool) -> str:
    if not value:
        return "."
    if not shares:
        return str(value)
    return "<1" if value / total < 0.01 else f"{value / total * 100:.0f}"


def _cell(screen: Screen, text: str, share: float) -> Text:
    shade = sum(share >= start for start in _SHADES)
    if screen.colour or not shade:
        return Text.assemble((f" {text} ", _COLOURS[shade - 1] if shade else ""))
    marks = "░▒▓█" if screen.can_show("░▒▓█") else ":+*#"
    return Text(f" {text}{marks[shade - 1]}")


def histogram(screen: Screen, picture: Histogram) -> Iterator[Text]:
    merged = _mergers(len(picture.counts), MOST_BARS)[0]
    spans = _spans(len(picture.counts), merged)
    labels = [screen.spelled(_range(picture.labels[span])) for span in spans]
    counts = [sum(picture.counts[span]) for span in spans]
    total, tallest = max(1, sum(counts)), max([1, *counts])
    rows = [(picture.measure, picture.unit, "share")]
    rows += [(label, f"{n:,}", percent(n / total)) for label, n in zip(labels, counts, strict=True)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    heading, *lines = ((" " * GAP).join(map(str.rjust, row, widths)) for row in rows)
    room = max(1, min(50, screen.width - len(heading) - GAP))

    yield from screen.paragraph(picture.title, "bold")
    yield Text(heading, "dim")
    for line, n in zip(lines, counts, strict=True):
        yield Text.assemble(line, (" " * GAP + _bar(screen, n / tallest * room) if n else "", "blue"))
    if merged > 1:
        condensed = f"The {len(picture.counts):,} bars are merged {merged} at a time; --json has them all."
        yield from screen.paragraph(condensed, "dim")


def _bar(screen: Screen, length: float) -> str:
    eighths = "▏▎▍▌▋▊▉█"
    if not screen.can_show(eighths):
        return "#" * max(1, round(length))
    whole, part = divmod(max(1, round(length * 8)), 8)
    return eighths[-1] * whole + (eighths[part - 1] if part else "")


def _mergers(size: int, most: int) -> list[int]:
    """List round numbers of neighbours to merge, each of which leaves at most `most` groups."""
    return [merged for merged in (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000) if size <= most * merged]


def _spans(size: int, merged: int) -> list[slice]:
    return [slice(start, start + merged) for start in range(0, size, merged)]


def _range(labels: Sequence[str]) -> str:
    return labels[0] if len(labels) == 1 else f"{labels[0]}..{labels[-1]}"
