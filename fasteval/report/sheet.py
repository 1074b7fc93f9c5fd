"""What all pictures share: their size, colours and type, and labels that fit and stay plain text."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from rich.cells import cell_len, chop_cells

from fasteval.errors import import_extra
from fasteval.report.screen import wrapped

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

INK, GREY, FAINT, BLUE = "#1c2430", "#5b6675", "#e3e7ed", "#1f62c4"
# In inches. Narrow enough to read on a phone, and two fit side by side on a desktop.
WIDTH = 4.6
_LINE = 0.17
_TITLE_POINTS = 10.5
# DejaVu comes with matplotlib but has no Korean, Chinese or Japanese. The last has a box for every letter.
_FALLBACKS = (
    "Noto Sans CJK KR",
    "Noto Sans CJK JP",
    "Noto Sans KR",
    "Apple SD Gothic Neo",
    "Malgun Gothic",
    "NanumGothic",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Arial Unicode MS",
    "Last Resort High-Efficiency",
)


class Sheet:
    """A figure with one pair of axes, made without pyplot so that nothing global keeps it."""

    def __init__(self, title: str, across: str, up: str, *, height: float) -> None:
        make = import_extra("matplotlib.figure", "report").Figure
        self.figure: Figure = make(figsize=(WIDTH, height), layout="constrained", facecolor="white")
        title = _folded_title(title)
        self._grow(_LINE * title.count("\n"))
        # matplotlib logs a complaint for each fallback font that has no bold.
        weight = "bold" if title.isascii() else "normal"
        self.figure.suptitle(title, x=0.01, ha="left", fontsize=_TITLE_POINTS, fontweight=weight, color=INK)
        self.axes = self.figure.add_subplot(facecolor="white", axisbelow=True)
        self.axes.set_xlabel(across, color=GREY, fontsize=9)
        self.axes.set_ylabel(up, color=GREY, fontsize=9)
        self.axes.tick_params(length=0, pad=5, labelsize=9, labelcolor=INK)
        self.axes.ticklabel_format(useOffset=False)
        self.axes.grid(False)
        for side, spine in self.axes.spines.items():
            spine.set(color=FAINT, visible=side == "bottom")

    def _grow(self, inches: float) -> None:
        self.figure.set_figheight(self.figure.get_figheight() + inches)

    def rows(self, names: Sequence[str], *, least: float) -> None:
        """Name each row from the top down, and make the figure as tall as they need."""
        labels = [folded(name, 18, 2) for name in names]
        lines = 1 + max((label.count("\n") for label in labels), default=0)
        self._grow(len(labels) * max(least, _LINE * lines + 0.03))
        self.axes.set_yticks(range(len(labels)), labels)
        self.axes.set_ylim(len(labels) - 0.5, -0.5)
        self.axes.locator_params(axis="x", nbins=4 if max(map(cell_len, names), default=0) > 12 else 5)
        self.axes.grid(True, axis="x", color=FAINT)

    def ticks(self, axis: Axis, positions: Sequence[float], labels: Sequence[str]) -> None:
        """Label as many of the positions as have room."""
        longest = max((cell_len(line) for label in labels for line in label.splitlines()), default=1)
        room = 44 / (longest + 1) if axis is self.axes.xaxis else 12
        gap = (positions[-1] - positions[0]) / min(room, 11) if positions else 0
        kept: list[int] = []
        for index, position in enumerate(positions):
            if not kept or position - positions[kept[-1]] >= gap:
                kept.append(index)
        axis.set_ticks([positions[index] for index in kept], [labels[index] for index in kept])

    def legend(self, entries: Sequence[tuple[str, Line2D]]) -> None:
        names = [folded(name, 42, 2) for name, _ in entries]
        columns = max(1, min(3, 54 // (max(map(cell_len, names)) + 5)))
        columns = math.ceil(len(names) / math.ceil(len(names) / columns))
        self._grow(0.2 * math.ceil(sum(1 + name.count("\n") for name in names) / columns))
        legend = self.figure.legend(
            [line for _, line in entries],
            ["model"] * len(names),
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            fontsize=9,
            labelcolor=INK,
            columnspacing=1.2,
            handlelength=1.6,
        )
        # Set afterwards, as matplotlib would leave out a name that starts with an underscore.
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)

    def finished(self) -> Figure:
        for text in self.figure.findobj(import_extra("matplotlib.text", "report").Text):
            families = ["DejaVu Sans"] if text.get_text().isascii() else _families()
            text.set(parse_math=False, usetex=False, fontfamily=families)
        return self.figure


def folded(text: str, width: int, most: int) -> str:
    """Fold into at most `most` lines. A longer name loses its middle, as names tend to differ at their ends."""
    lines = wrapped(text, width)
    if len(lines) > most:
        ending = chop_cells(text[::-1], width - 1)[0][::-1]
        lines = [*lines[: most - 1], f"…{ending}"]
    return "\n".join(lines)


def _folded_title(title: str) -> str:
    """Fold a title to fit the sheet. Bold capitals are far wider than the average letter, so lines are measured."""
    font = import_extra("matplotlib.font_manager", "report").FontProperties(
        family="DejaVu Sans", weight="bold", size=_TITLE_POINTS
    )
    measure = import_extra("matplotlib.textpath", "report").text_to_path.get_text_width_height_descent
    for letters in range(44, 20, -4):
        text = folded(title, letters, 3)
        # Other letters may be missing from this font, and are not set in bold.
        lines = [line for line in text.splitlines() if line.isascii()]
        if all(measure(line, font, ismath=False)[0] <= 0.98 * WIDTH * 72 for line in lines):
            break
    return text


@cache
def _families() -> list[str]:
    installed = {font.name for font in import_extra("matplotlib.font_manager", "report").fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in _FALLBACKS if name in installed)]
