"""What a report is made of. The content is put into these once, and each view draws them its own way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Answer:
    headline: str
    sentences: Sequence[str]
    # The few figures to remember, each with what it is.
    highlights: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Facts:
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    """The first `words` columns hold text, which may wrap. The others hold figures, which may not."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    legend: str = ""
    words: int = 1
    best: str | None = None

    @property
    def is_long(self) -> bool:
        """Tell whether it would bury the rest of a page or a pull request, as dozens of months or models do."""
        return len(self.rows) > 30 or len(self.rows) * len(self.header) > 400


@dataclass(frozen=True)
class Picture:
    name: str
    title: str


@dataclass(frozen=True)
class Matrix(Picture):
    labels: Sequence[str]
    counts: Sequence[Sequence[int]]


@dataclass(frozen=True)
class Histogram(Picture):
    measure: str
    unit: str
    labels: Sequence[str]
    counts: Sequence[int]


@dataclass(frozen=True)
class Estimates(Picture):
    """A value and its interval for each model."""

    measure: str
    values: Mapping[str, tuple[float, Sequence[float] | None]]
    best: str | None = None
    differences: bool = False
    # Spreads the rows, to be as tall as the picture beside it.
    stretch: float = 1


@dataclass(frozen=True)
class Curves(Picture):
    """A line for each model, over positions that have an order."""

    across: str
    measure: str
    positions: Sequence[float]
    labels: Sequence[str]
    series: Mapping[str, Sequence[float | None]]
    diagonal: bool = False


@dataclass(frozen=True)
class Lines(Picture):
    """A line for each model, through points of its own in the unit square."""

    across: str
    measure: str
    series: Mapping[str, Sequence[tuple[float, float]]]
    diagonal: str = ""  # what it stands for, if it is drawn


@dataclass(frozen=True)
class Dots(Picture):
    """A dot for each model in each group."""

    measure: str
    labels: Sequence[str]
    series: Mapping[str, Sequence[float | None]]


@dataclass(frozen=True)
class Timeline(Picture):
    """A line for each model over a series of reports, with intervals."""

    measure: str
    labels: Sequence[str]
    series: Mapping[str, Sequence[float | None]]
    intervals: Mapping[str, Sequence[Sequence[float] | None]]
    # The places whose test rows are not those of the place before.
    changes: Sequence[int]


Block = str | Facts | Table | Picture


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    # Pictures that only the page has room for, folded away under their heading.
    folded: Mapping[str, Sequence[Picture]] = field(default_factory=dict)
