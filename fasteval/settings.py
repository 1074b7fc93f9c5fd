"""Every job's settings. A field here is at once a keyword, a command-line option and an entry in the report.

This module imports nothing heavy, so that `--help` is quick. Its classes do without `eq` and `repr`, which nothing uses
and which would double the time that defining them adds to every command.
"""

from __future__ import annotations

import functools
import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, Field, dataclass, field, fields
from datetime import date, timedelta
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, ParamSpec, TypeVar

from fasteval.errors import UsageError
from fasteval.keywords import require_known, require_type

if TYPE_CHECKING:
    from fasteval.baselines.specs import Models
    from fasteval.io.read import Source
    from fasteval.report.gates import Against
    from fasteval.scale import ScaleLike

PathLike = str | os.PathLike[str]
Column = str | int
Time = str | float | date

Keywords = ParamSpec("Keywords")
Settings = TypeVar("Settings")
Result = TypeVar("Result")


class Option(NamedTuple):
    """How a setting appears on the command line, and what kind of thing it names."""

    kind: Any
    metavar: str | None
    help: str
    flag: str | None = None
    is_input: bool = False
    is_recorded: bool = True  # A setting that only changes where a run works and writes is left out of the report.


def option(default: Any, kind: Any, metavar: str | None, help: str, **more: Any) -> Any:
    return field(default=default, metadata={"option": Option(kind, metavar, help, **more)})


def options_of(settings: Any) -> dict[str, Option]:
    return {entry.name: entry.metadata["option"] for entry in fields(settings)}


def own_fields_first(settings: Any) -> list[Field[Any]]:
    """Order a job's fields for its help: its own come first, and those that every job has come last."""
    order = [name for base in settings.__mro__ for name in inspect.get_annotations(base)]
    return sorted(fields(settings), key=lambda entry: order.index(entry.name))


def flag_of(name: str, how: Option) -> str:
    return how.flag or "--" + name.replace("_", "-")


def _column(role: str) -> Any:
    return option(None, str, "COLUMN", f"The {role} column, by name or by position from 1.")


def _input(default: Any, kind: Any, metavar: str, help: str) -> Any:
    return option(default, kind, metavar, help, is_input=True)


def require_count(flag: str, value: object, most: int = 2**31 - 1, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise UsageError(f"{flag} is a whole number from {least} to {most:,}, not {value}.")
    return int(value)


def require_seed(seed: int) -> int:
    return require_count("--seed", seed, 2**32 - 1, least=0)


def require_choice(flag: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise UsageError(f'{flag} is {", ".join(choices[:-1])} or {choices[-1]}, not "{value}".')


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reading:
    user: Column | None = _column("user")
    item: Column | None = _column("item")
    rating: Column | None = _column("rating")
    timestamp: Column | None = _column("time")
    separator: str | None = option(None, str, "MARK", "Between fields, such as ';', '::' or tab.")
    encoding: str | None = option(None, str, "NAME", "Of text files (default utf-8).")
    unrated: float | str | Sequence[float | str] | None = option(
        None, list[str], "VALUE", 'A code that means "not rated", such as 0 or -1. Repeat for several.'
    )
    date_format: str | None = option(None, str, "FORMAT", "How dates are spelt, such as %d/%m/%Y.")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Job(Reading):
    """What every job that reads ratings takes."""

    command: ClassVar[str]
    force: bool = option(False, bool, None, "Replace output files that exist.", is_recorded=False)
    memory: str | int | None = option(
        None, str, "SIZE", "The memory budget, such as 2GB (default: half of what is available).", is_recorded=False
    )
    temp_dir: PathLike | None = option(
        None, str, "FOLDER", "Where rows go that do not fit in memory.", is_recorded=False
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Seeded:
    seed: int = option(42, int, "N", "Seeds all that is random, and tie-breaks (default 42).")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Splitting(Seeded):
    split: str = option("random", str, "KIND", "random (default), kfold, hash, user, time, rolling or last.")
    test_size: float = option(0.1, float, "SHARE", "The share of rows to test on (default 0.1).")
    folds: int = option(5, int, "N", "For --split kfold or rolling (default 5).")
    every: str | timedelta | None = option(
        None, str, "LENGTH", "For --split rolling: the length of a window, such as 12h, 7d, 2w or 1mo."
    )
    at: Time | None = option(None, str, "DATE", "For --split time: test on ratings from this time on.")
    until: Time | None = option(None, str, "DATE", "For --split time or rolling: leave out ratings from this time on.")
    last: int = option(1, int, "N", "For --split last: test on each user's latest N (default 1).")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audited:
    audit: bool = option(
        False, bool, None, "Count test pairs that are in training, and training rows after the first test."
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Scaled:
    scale: ScaleLike | None = option(
        None, str, "LOW:HIGH:STEP", "The rating scale, such as 0.5:5:0.5 (default: from the ratings)."
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Paged:
    report: PathLike | None = option(None, str, "FILE", "Write a self-contained HTML page.", is_recorded=False)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Titled:
    items: Source | None = _input(None, str, "FILE", "A table of items and their titles.")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparing(Paged, Seeded):
    """What the jobs that compare models take."""

    like: float | None = option(None, float, "RATING", "A rating of at least this counts as liked.")
    metric: str | None = option(None, str, "NAME", "The figure that ranks models: rmse (default), mae, auc, fcp...")
    reference: str | None = option(None, str, "NAME", "Measure differences from this model (default: the best).")
    by: str | Sequence[str] | None = option(
        None, list[str], "SLICE", "Slice by user-activity, item-popularity, rating, day, week, month or a column."
    )
    require: str | Sequence[str] | None = option(
        None, list[str], "CONDITION", "Exit with 1 unless this holds: 'rmse<=0.9' or 'new:rmse<=old:rmse+0.005'."
    )
    against: Against | None = _input(None, str, "FILE", "Exit with 1 if a model is worse than in this saved report.")
    tolerance: float = option(0.0, float, "X", "How much worse --against allows (default 0).")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Scoring(Titled, Comparing, Scaled):
    """What the jobs that score rating predictions take."""

    models: Models | None = option(
        None,
        list[str],
        "SPEC",
        "A baseline: constant:X, global-mean, user-mean, item-mean, bias, bias:epochs=10,user=15,item=10, "
        "random or normal. Repeat for several.",
        flag="--model",
    )
    threshold: float | None = option(
        None, float, "X", "Predictions of at least this count as liked (default: --like, or 0.5 for probabilities)."
    )
    average: str = option("weighted", str, "KIND", "For precision, recall and F1: weighted (default), macro or micro.")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Supplying:
    """What the jobs that read someone else's output take."""

    train: Source | None = _input(None, list[str], "FILE", "The ratings that the models were trained on.")
    model_column: Column | None = option(
        None, str, "COLUMN", "The column that names each row's model, where several are stacked in one table."
    )


def _ratings() -> Any:
    return _input(MISSING, list[str], "RATINGS", "Files, folders, globs or archives of ratings; - is standard input.")


def _truth() -> Any:
    return _input(MISSING, str, "TRUTH", "The true ratings: a file, folder, quoted glob or archive.")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluate(Audited, Splitting, Scoring, Job):
    command = "evaluate"
    ratings: Source = _ratings()
    _: KW_ONLY
    test: Source | None = _input(None, list[str], "FILE", "Test on these ratings, and train on all of RATINGS.")
    top: int | None = option(None, int, "N", "Score only each user's N highest predictions.")
    top_overall: int | None = option(None, int, "N", "Score only the N highest predictions of all.")
    save_predictions: PathLike | None = option(
        None, str, "FILE", "Write the test rows with each model's prediction and error.", is_recorded=False
    )


@dataclass(frozen=True, eq=False, repr=False)
class Score(Supplying, Scoring, Job):
    command = "score"
    truth: Source = _truth()
    predictions: Source | Mapping[str, Source] | None = _input(
        None, list[str], "PREDICTIONS", "A FILE or NAME=FILE for each model."
    )
    _: KW_ONLY
    missing: str = option("error", str, "RULE", "For rows without a prediction: error (default), drop or fill.")
    on: str | Sequence[str] = option(
        "user,item", str, "COLUMNS", "Match on these columns (default user,item), such as user,item,timestamp or Id."
    )
    prediction: Column | Sequence[Column] | None = option(
        None, list[str], "COLUMN", "A prediction column, by name or position. Repeat for several."
    )


@dataclass(frozen=True, eq=False, repr=False)
class Rank(Supplying, Comparing, Job):
    command = "rank"
    truth: Source = _truth()
    recommendations: Source | Mapping[str, Source] | None = _input(
        None, list[str], "RECOMMENDATIONS", "A FILE or NAME=FILE of user, item, and score or rank."
    )
    _: KW_ONLY
    k: int | Sequence[int] = option(
        10, list[int], "N", "Score the top N of each list (default 10). Repeat for several.", flag="-k"
    )
    like: float | None = option(None, float, "RATING", "Only a rating of at least this is relevant.")
    by: str | Sequence[str] | None = option(
        None, list[str], "SLICE", "Slice by user-activity, item-popularity or a user's column."
    )
    require: str | Sequence[str] | None = option(
        None, list[str], "CONDITION", "Exit with 1 unless this holds: 'ndcg@10>=0.2' or 'new:ndcg@10>=old:ndcg@10'."
    )
    metric: str | None = option(None, str, "NAME", "The figure that ranks models, such as recall@10 (default NDCG).")
    models: str | Sequence[str] | None = option(
        None, list[str], "NAME", "A baseline from --train: popular or random. Repeat for both.", flag="--model"
    )
    exclude_seen: bool = option(False, bool, None, "Remove the pairs of --train from the lists before the cut.")
    gain: str = option("binary", str, "KIND", "NDCG's gain for a relevant item: binary (default) or rating.")
    score: Column | None = option(None, str, "COLUMN", "The column that orders each list, highest first.")
    rank: Column | None = option(None, str, "COLUMN", "The column that orders each list, lowest first.")
    layout: str | None = option(None, str, "KIND", "lists: read inputs without a header as lines of user item item ...")
    in_order: bool = option(False, bool, None, "Lists have no rank or score: the order of their rows is the rank.")


@dataclass(frozen=True, eq=False, repr=False)
class Describe(Titled, Paged, Scaled, Job):
    command = "describe"
    ratings: Source = _ratings()


@dataclass(frozen=True, eq=False, repr=False)
class SplitFiles(Audited, Splitting, Scaled, Job):
    command = "split"
    ratings: Source = _ratings()
    _: KW_ONLY
    out: PathLike = option(MISSING, str, "FOLDER", "Where to write the files.")
    format: str = option("parquet", str, "KIND", "parquet (default) or csv.")


@dataclass(frozen=True, eq=False, repr=False)
class Generate(Seeded):
    command: ClassVar[str] = "generate"
    out: PathLike = option(MISSING, str, "OUT", "The file to write: .csv, .tsv, .parquet, .arrow or .jsonl.")
    _: KW_ONLY
    rows: int = option(MISSING, int, "N", "How many ratings.")
    users: int | None = option(None, int, "N", "How many users (default: in MovieLens's proportion).")
    items: int | None = option(None, int, "N", "How many items (default: in MovieLens's proportion).")
    ids: str = option("integer", str, "KIND", "integer (default) or text.")
    order: str = option("grouped", str, "KIND", "grouped by user (default) or shuffled.")
    force: bool = option(False, bool, None, "Replace the file if it exists.")


def job(settings: Callable[Keywords, Settings]) -> Callable[[Callable[[Settings], Result]], Callable[Keywords, Result]]:
    """Make a function of one settings object into one that takes the settings' fields as its parameters.

    Its docstring gains the list of those parameters, before the example.
    """
    signature = inspect.signature(settings)

    def decorate(function: Callable[[Settings], Result]) -> Callable[Keywords, Result]:
        @functools.wraps(function)
        def call(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Result:
            require_known(keywords, signature.parameters)
            try:
                given = signature.bind(*arguments, **keywords).arguments
            except TypeError as error:
                raise UsageError(f"{function.__name__}: {error}. See help(fasteval.{function.__name__}).") from None
            for name, value in given.items():
                require_type(name, value, signature.parameters[name].annotation)
            return function(settings(*arguments, **keywords))

        returned = inspect.signature(function).return_annotation
        call.__signature__ = signature.replace(return_annotation=returned)  # type: ignore[attr-defined]
        description, prompt, example = (inspect.getdoc(function) or "").partition(">>> ")
        call.__doc__ = f"{description.rstrip()}\n\n{_parameter_list(settings)}\n\n{prompt}{example}"
        return call

    return decorate


def _parameter_list(settings: Any) -> str:
    """Describe each parameter by its option's help, with the keywords in place of the flags that it mentions."""
    options = options_of(settings)
    keywords = {flag_of(name, how): f"`{name}`" for name, how in options.items()}
    lines = ["Args:"]
    for entry in own_fields_first(settings):
        text = re.sub(r"--[a-z-]+", lambda flag: keywords.get(flag[0], flag[0]), options[entry.name].help)
        text = text.replace("Repeat for", "Give a list for").replace("Exit with 1", "`passed` is false")
        lines.append(f"    {entry.name}: {text}")
    return "\n".join(lines)
