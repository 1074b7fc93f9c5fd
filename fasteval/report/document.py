"""The report's document (docs/reports.md). Jobs build it, views read it, and a saved one is checked against it."""

from collections.abc import Mapping
from typing import Any, NotRequired, Required, TypedDict, cast

SCHEMA = 1

Figure = float | None  # None where it is undefined.
Interval = list[float] | None
Id = int | str


class InputRecord(TypedDict):
    role: str
    name: str
    files: int
    format: str | None
    columns: dict[str, str]
    read: int
    unrated: int
    skipped: int


class Rows(TypedDict):
    read: int
    unrated: int
    skipped: int
    train: int
    test: int
    after_until: NotRequired[int]


class ScaleRecord(TypedDict):
    low: float
    high: float
    step: float | None


class Window(TypedDict):
    fold: int
    start: str
    end: str
    train: int
    test: int


class SplitRecord(TypedDict):
    kind: str
    description: str
    cut: NotRequired[str]
    until: NotRequired[str]
    windows: NotRequired[list[Window]]


class Leakage(TypedDict):
    pairs: int
    later_rows: int | None


class Check(TypedDict):
    model: str
    condition: str
    value: Figure | bool
    passed: bool
    message: str


class OutputRecord(TypedDict):
    path: str
    rows: int


class UserCounts(TypedDict):
    scored: int
    without_relevant: int
    catalogue: int | None


class ClassFigures(TypedDict):
    label: float
    support: int
    precision: Figure
    recall: Figure
    f1: Figure
    mean_prediction: Figure


class CurvePoint(TypedDict):
    threshold: float
    fpr: float
    recall: float
    precision: float


class CalibrationBin(TypedDict):
    low: float
    high: float
    n: int
    mean_prediction: float
    liked: float


class LikeFigures(TypedDict):
    """It also holds the like metrics of the table, such as `auc`."""

    threshold: float
    cut: NotRequired[float]
    probabilities: NotRequired[bool]
    best_threshold: NotRequired[Figure]
    curve: NotRequired[list[CurvePoint]]
    calibration: NotRequired[list[CalibrationBin]]
    confusion: list[list[int]]
    accuracy: Figure
    precision: Figure
    recall: Figure
    f1: Figure


class JoinCounts(TypedDict):
    matched: int
    missing: int
    extra: int
    duplicate: int


class ListCounts(TypedDict):
    rows: int
    missing: int
    duplicate: int
    already_rated: int | None
    short: NotRequired[int]
    shown: NotRequired[int]
    shown_seen: NotRequired[int | None]


class Measured(TypedDict, total=False):
    """Some rows or users that were scored.

    It also holds figures from the table of metrics, under keys such as `rmse`, `ndcg@10` and
    `ndcg@10_difference_interval`. Those keys are open-ended, so `figure_of` and `interval_of` read them.
    """

    n: int
    cold: int | None
    users: int | None
    accuracy: Figure
    precision: Figure
    recall: Figure
    f1: Figure
    kappa: Figure
    labels: list[float]
    confusion: list[list[int]]
    classes: list[ClassFigures]
    like: LikeFigures


class FoldFigures(Measured):
    fold: int


class SliceFigures(Measured):
    by: str
    slice: str


class ItemFigures(Measured):
    item: Id
    title: str | None


class ModelFigures(Measured, total=False):
    name: Required[str]
    user_rmse: Figure
    folds: list[FoldFigures]
    fold_rmse_std: Figure
    join: JoinCounts
    lists: ListCounts
    baseline: bool
    reranking: bool
    slices: list[SliceFigures]
    worst_items: list[ItemFigures]


class TimeSpan(TypedDict):
    first: str
    last: str


class RatingCount(TypedDict):
    rating: float
    count: int


class Bin(TypedDict):
    low: float
    high: float
    count: int


class Distribution(TypedDict):
    min: int
    median: float
    mean: float
    max: int
    histogram: list[Bin]


class TopItem(TypedDict):
    item: Id
    title: str | None
    n: int
    mean: Figure


LeaveOneOut = TypedDict("LeaveOneOut", {"global-mean": Figure, "user-mean": Figure, "better": str | None})


class Findings(TypedDict, total=False):
    """What a job found. `KEYS_BY_COMMAND` says which of these keys a command's report cannot be without."""

    rows: Rows | int  # A count in `describe`.
    users: UserCounts | int  # The same.
    scale: ScaleRecord
    split: SplitRecord
    leakage: Leakage
    outputs: list[OutputRecord]

    fingerprint: dict[str, str]
    metric: str
    best: str | None
    reference: str
    models: list[ModelFigures]
    checks: list[Check]
    cutoffs: list[int]
    reranking: bool
    relevance: str

    unrated: int
    skipped: int
    items: int
    density: float
    repeated_pairs: int
    time: TimeSpan | None
    mean: Figure  # None for a log without ratings.
    std: Figure
    histogram: list[RatingCount]
    ratings_per_user: Distribution
    ratings_per_item: Distribution
    mean_user_std: Figure
    user_std_histogram: list[Bin]
    single_rating_users: int
    single_rating_share: float
    leave_one_out: LeaveOneOut
    top_items: list[TopItem]


class RunRecord(TypedDict):
    """What every report says of the run that it came from."""

    schema: int
    command: str
    version: str
    inputs: list[InputRecord]
    settings: dict[str, Any]
    repeat: str
    notes: list[str]


class Document(Findings, RunRecord):
    """The findings, and the run that they came from."""


_COMPARISON = ("rows", "fingerprint", "metric", "best", "models")
KEYS_BY_COMMAND = {
    "evaluate": _COMPARISON,
    "score": _COMPARISON,
    "rank": (*_COMPARISON, "users", "cutoffs"),
    "split": ("rows", "split", "outputs"),
    "describe": (
        *("rows", "users", "items", "density", "repeated_pairs", "mean", "std", "histogram"),
        *("ratings_per_user", "ratings_per_item", "mean_user_std", "single_rating_users", "single_rating_share"),
        "leave_one_out",
    ),
}


def model_entry(name: str, *parts: Mapping[str, object]) -> ModelFigures:
    """Put a model's entry together from groups of figures, in the order given. `like.auc` goes inside `like`."""
    entry: dict[str, Any] = {"name": name}
    for part in parts:
        for key, value in part.items():
            group, _, inner = key.rpartition(".")
            (entry[group] if group else entry)[inner] = value
    return cast(ModelFigures, entry)


def reference_of(document: Document) -> str | None:
    """Name the model that differences are measured from."""
    return document.get("reference", document["best"])


def is_baseline(model: ModelFigures) -> bool:
    """Tell whether the run made this model's output itself. Among rating models, only those count cold rows."""
    return model.get("baseline", model.get("cold") is not None)


def is_probable(model: Measured) -> bool:
    return "like" in model and model["like"].get("probabilities", False)


def windows_of(document: Findings) -> list[Window]:
    """Give the windows of a backtest. Any other report has none."""
    return document["split"].get("windows", []) if "split" in document else []


def has_same_rows(one: Findings, other: Findings) -> bool:
    """Tell whether two runs tested the same rows, by the columns that both of them read."""
    ours, theirs = one["fingerprint"], other["fingerprint"]
    shared = ours.keys() & theirs.keys()
    return bool(shared) and all(ours[key] == theirs[key] for key in shared)


def has_figure(entry: Mapping[str, Any], key: str) -> bool:
    group, _, inner = key.rpartition(".")
    return inner in (entry.get(group, {}) if group else entry)


def figure_of(entry: Mapping[str, Any], key: str) -> Figure:
    """Read a figure whose key is worked out, such as `like.auc`. One that an older report lacks is undefined."""
    group, _, inner = key.rpartition(".")
    return cast(Figure, (entry.get(group, {}) if group else entry).get(inner))


def interval_of(entry: Mapping[str, object], key: str) -> Interval:
    """Read the interval around the figure of this key."""
    return cast(Interval, figure_of(entry, f"{key}_interval"))
