"""The pictures of a report as matplotlib figures. They are drawn from summaries, never from rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from fasteval.errors import UsageError, import_extra
from fasteval.report.blocks import Curves, Dots, Estimates, Histogram, Lines, Matrix, Picture, Timeline
from fasteval.report.document import Document
from fasteval.report.outline import findings
from fasteval.report.sheet import BLUE, FAINT, GREY, INK, Sheet, folded
from fasteval.report.wording import error, printable_document

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# After Okabe and Ito's palette for colour-blind readers. The markers differ too, for print.
_COLOURS = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a6a00", "#555555")
_MARKERS = "osD^vPX*"
MOST_NUMBERED_CLASSES = 11


def figures(document: Document) -> dict[str, Figure]:
    """Draw every picture, by name."""
    return {name: draw(picture) for name, picture in _pictures(document).items()}


def figure(document: Document, name: str) -> Figure:
    """Draw only the picture of this name."""
    pictures = _pictures(document)
    if name not in pictures:
        raise UsageError(f'This report has no plot "{name}". It has: {", ".join(pictures) or "none"}.')
    return draw(pictures[name])


def _pictures(document: Document) -> dict[str, Picture]:
    return {
        block.name: block
        for section in findings(printable_document(document))
        for blocks in (section.blocks, *section.folded.values())
        for block in blocks
        if isinstance(block, Picture)
    }


def draw(picture: Picture) -> Figure:
    match picture:
        case Estimates():
            sheet = _estimates(picture)
        case Matrix():
            sheet = _heat_map(picture)
        case Curves():
            sheet = _curves(picture)
        case Lines():
            sheet = _lines(picture)
        case Timeline():
            sheet = _timeline(picture)
        case Dots():
            sheet = _dots(picture)
        case Histogram():
            sheet = _histogram(picture)
    return sheet.finished()


def _estimates(picture: Estimates) -> Sheet:
    sheet = Sheet(picture.title, picture.measure, "", height=1.0)
    sheet.rows(list(picture.values), least=0.3 * picture.stretch)
    axes = sheet.axes
    for row, (name, (value, ends)) in enumerate(picture.values.items()):
        colour = BLUE if name == picture.best else GREY
        if ends:
            axes.plot(ends, [row, row], color=colour, linewidth=1.6, marker="|", markersize=9)
        axes.plot([value], [row], color=colour, marker="o", markersize=4.5)
        axes.annotate(
            error(value, sign="+" if picture.differences else ""),
            (1, row),
            xycoords=("axes fraction", "data"),
            xytext=(6, 0),
            textcoords="offset points",
            va="center",
            color=BLUE if name == picture.best else INK,
            fontsize=9,
        )
    if picture.differences:
        axes.axvline(0, color=BLUE, linewidth=1.2)
    axes.margins(x=0.08)
    return sheet


def _heat_map(picture: Matrix) -> Sheet:
    sheet = Sheet(picture.title, "prediction", "truth", height=4.3)
    axes, size = sheet.axes, len(picture.labels)
    totals = [max(1, sum(row)) for row in picture.counts]
    shares = [[count / total for count in row] for row, total in zip(picture.counts, totals, strict=True)]
    darkest = max(map(max, shares)) or 1
    colours = import_extra("matplotlib.colors", "report")
    ramp = colours.LinearSegmentedColormap.from_list("shares", ["#ffffff", "#8fbbe8", BLUE, "#0c2f66"])
    # The square root keeps the many small shares visible beside a few large ones.
    norm = colours.PowerNorm(0.5, vmin=0, vmax=darkest)
    image = axes.imshow(shares, cmap=ramp, norm=norm, interpolation="none", aspect="auto", origin="upper")
    # The diagonal is outlined rather than drawn, so that no line runs through a count.
    edges = [index - 0.5 for index in range(size + 1)]
    for side in ("pre", "post"):
        axes.step(edges, edges, where=side, color=_COLOURS[1], linewidth=1 if size <= 25 else 0.4)
    axes.set(xlim=(edges[0], edges[-1]), ylim=(edges[-1], edges[0]))
    sheet.ticks(axes.xaxis, range(size), picture.labels)
    sheet.ticks(axes.yaxis, range(size), picture.labels)
    for spine in axes.spines.values():
        spine.set_visible(True)
    if size <= MOST_NUMBERED_CLASSES:
        for row, counts in enumerate(picture.counts):
            for column, count in enumerate(counts):
                if count:
                    ink = "white" if shares[row][column] > 0.3 * darkest else INK
                    text, points = (f"{count:,}", 10) if size <= 3 else (_brief(count), 8)
                    axes.text(
                        column,
                        row,
                        text,
                        color=ink,
                        fontsize=points,
                        ha="center",
                        va="center",
                        in_layout=False,
                    )
    bar = sheet.figure.colorbar(image, ax=axes, location="bottom", aspect=45, pad=0.02, shrink=0.9)
    marks = [0, *[mark for mark in (0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1) if mark <= darkest][-4:]]
    bar.set_ticks(marks, labels=[f"{mark * 100:g}%" for mark in marks])
    bar.set_label("share of the rows with that true rating", color=GREY, fontsize=9)
    bar.ax.tick_params(length=0, labelsize=8, colors=GREY)
    bar.ax.spines["outline"].set_color(FAINT)
    return sheet


def _brief(count: float) -> str:
    """Write a count in at most four characters, which is what a cell or an axis has room for."""
    if count < 10_000:
        return f"{count:.0f}"
    for suffix in "kMGT":  # noqa: B007 - the last one reached is used below
        count /= 1000
        if count < 999.5:
            break
    return (f"{count:.1f}".removesuffix(".0") if count < 9.95 else f"{count:.0f}") + suffix


def _curves(picture: Curves) -> Sheet:
    sheet = Sheet(picture.title, picture.across, picture.measure, height=3.5)
    axes, positions = sheet.axes, picture.positions
    lines = {}
    for index, (name, values) in enumerate(picture.series.items()):
        (lines[name],) = axes.plot(
            positions,
            _with_gaps(values),
            color=_COLOURS[index],
            linewidth=1.2 if index else 2,
            marker=_MARKERS[index],
            markersize=4 if len(positions) <= 25 else 1.5,
            zorder=20 - index,
        )
    legend = list(lines.items())
    if picture.diagonal and positions:
        ends = [positions[0], positions[-1]]
        legend.append(("a perfect model", axes.plot(ends, ends, color=GREY, linewidth=1, linestyle=":")[0]))
    sheet.ticks(axes.xaxis, positions, picture.labels)
    axes.grid(True, axis="y", color=FAINT)
    sheet.legend(legend)
    return sheet


def _lines(picture: Lines) -> Sheet:
    sheet = Sheet(picture.title, picture.across, picture.measure, height=4.0)
    axes, legend = sheet.axes, []
    for index, (name, points) in enumerate(picture.series.items()):
        (line,) = axes.plot(
            *zip(*points, strict=True),
            color=_COLOURS[index],
            linewidth=1.2 if index else 2,
            marker=_MARKERS[index],
            markersize=4,
            markevery=1 + len(points) // 12,
            zorder=20 - index,
            clip_on=False,
        )
        legend.append((name, line))
    if picture.diagonal:
        legend.append((picture.diagonal, axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle=":")[0]))
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.grid(True, color=FAINT)
    sheet.legend(legend)
    return sheet


def _timeline(picture: Timeline) -> Sheet:
    sheet = Sheet(picture.title, "", picture.measure, height=3.5)
    axes, size, legend = sheet.axes, len(picture.labels), []
    for index, (name, values) in enumerate(picture.series.items()):
        # A small offset for each model, or their intervals would hide one another.
        places = [place + 0.06 * (index - (len(picture.series) - 1) / 2) for place in range(size)]
        (line,) = axes.plot(
            places,
            _with_gaps(values),
            color=_COLOURS[index],
            linewidth=1.2 if index else 2,
            marker=_MARKERS[index],
            markersize=4 if size <= 25 else 2,
            zorder=20 - index,
        )
        if spans := [(place, *ends) for place, ends in zip(places, picture.intervals[name], strict=True) if ends]:
            axes.vlines(*zip(*spans, strict=True), color=_COLOURS[index], linewidth=1.2, alpha=0.55)
        legend.append((name, line))
    if marks := [axes.axvline(place - 0.5, color=GREY, linewidth=0.8, linestyle="--") for place in picture.changes]:
        legend.append(("test rows changed", marks[0]))
    axes.set_xlim(-0.5, size - 0.5)
    sheet.ticks(axes.xaxis, range(size), [folded(label, 12, 2) for label in picture.labels])
    axes.grid(True, axis="y", color=FAINT)
    sheet.legend(legend)
    return sheet


def _dots(picture: Dots) -> Sheet:
    sheet = Sheet(picture.title, picture.measure, "", height=1.0)
    sheet.rows(picture.labels, least=0.28)
    legend, models = [], len(picture.series)
    for index, (name, values) in enumerate(picture.series.items()):
        # A small offset for each model, or equal values would hide one another.
        rows = [row + 0.12 * (index - (models - 1) / 2) for row in range(len(values))]
        (dots,) = sheet.axes.plot(
            _with_gaps(values), rows, _MARKERS[index], color=_COLOURS[index], markersize=5, zorder=20 - index
        )
        legend.append((name, dots))
    sheet.axes.grid(True, axis="y", color=FAINT, linestyle=":")
    sheet.legend(legend)
    return sheet


def _histogram(picture: Histogram) -> Sheet:
    positions, counts = range(len(picture.counts)), picture.counts
    if any("–" in label for label in picture.labels):
        # Ranges are long labels, and only a column has room for all of them.
        sheet = Sheet(picture.title, picture.unit, picture.measure, height=1.0)
        sheet.rows(picture.labels, least=0.2)
        sheet.axes.barh(positions, counts, height=0.8, color=BLUE)
        amounts = sheet.axes.xaxis
    else:
        sheet = Sheet(picture.title, picture.measure, picture.unit, height=3.0)
        sheet.axes.bar(positions, counts, width=0.85 if len(counts) < 40 else 1, color=BLUE)
        sheet.ticks(sheet.axes.xaxis, positions, picture.labels)
        sheet.axes.grid(True, axis="y", color=FAINT)
        amounts = sheet.axes.yaxis
    ticker = import_extra("matplotlib.ticker", "report")
    amounts.set_major_locator(ticker.MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    amounts.set_major_formatter(ticker.FuncFormatter(_amount))
    return sheet


def _amount(value: float, _position: int) -> str:
    return f"{value:,.0f}" if value < 100_000 else _brief(value)


def _with_gaps(values: Sequence[float | None]) -> list[float]:
    return [math.nan if value is None else value for value in values]
