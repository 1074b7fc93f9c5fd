"""Each command is one library function with the same option names."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from typing import Annotated, Any, get_origin

import typer

import fasteval
from fasteval.cli.options import OPTIONS
from fasteval.cli.printing import printed, status_of
from fasteval.text import plural

app = typer.Typer(
    help="Score rating predictions fast, with every row accounted for. Try: fasteval demo",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich help takes twice as long to appear.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

_SPLITS = "split test_size seed folds at last audit"
_SCORES = "scale like average by require against tolerance items"
_OUTPUT = "json markdown force"
_READING = "user item rating timestamp separator encoding unrated date_format memory temp_dir"
_REQUIRED = ("out", "rows")
_RATINGS_HELP = "Files, folders, globs or archives of ratings; - is standard input."


def _command(options: str, **arguments: tuple[Any, Any]) -> Callable[[Callable[..., Any]], None]:
    """Register a function that takes these arguments, and as keywords those options that were given."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        inspect.Parameter(name, keyword, annotation=kind, default=how) for name, (kind, how) in arguments.items()
    ]
    for name in options.split():
        kind, metavar, text, _ = OPTIONS[name]
        default = ... if name in _REQUIRED else None
        how = typer.Option(default, _flag(name), metavar=metavar, help=text, show_default=False)
        # Typer would keep only the last of two values, so it gathers them all.
        gathered = list[kind] if _takes_one_value(name) else kind  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, keyword, annotation=gathered | None, default=how))

    def register(job: Callable[..., Any]) -> None:
        def run(values: dict[str, Any]) -> int:
            given = _given(values)
            as_json, as_markdown = given.pop("json", False), given.pop("markdown", False)
            return printed(lambda: job(**given), as_json, as_markdown)

        def command(**values: Any) -> None:
            # Typer would turn some exceptions into status 1, so none may reach it.
            raise typer.Exit(status_of(lambda: run(values)))

        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(job.__name__, help=job.__doc__)(command)

    return register


def _flag(name: str) -> str:
    return OPTIONS[name].flag or "--" + name.replace("_", "-")


def _takes_one_value(name: str) -> bool:
    return name in OPTIONS and OPTIONS[name].kind is not bool and get_origin(OPTIONS[name].kind) is not list


def _given(values: dict[str, Any]) -> dict[str, Any]:
    """Turn what Typer parsed into the library's keywords."""
    given = {name: value for name, value in values.items() if value is not None and value != []}
    for name in filter(_takes_one_value, given):
        if len(given[name]) > 1:
            raise fasteval.UsageError(f"{_flag(name)} takes one value, but was given {len(given[name])} times.")
        given[name] = given[name][0]
    if given.get("test_size", 0) > 1 and given["test_size"].is_integer():
        given["test_size"] = int(given["test_size"])
    return given


def _argument(kind: Any, metavar: str, text: str, default: Any = ...) -> tuple[Any, Any]:
    return kind, typer.Argument(default, metavar=metavar, help=text, show_default=False)


_RATINGS = _argument(list[str], "RATINGS", _RATINGS_HELP)
_TRUTH = _argument(str, "TRUTH", "The true ratings: a file, folder, quoted glob or archive.")


def _named(files: list[str]) -> Any:
    """NAME=FILE names a model, unless that is itself a path, such as a Hive folder."""
    from fasteval.jobs.run import named_sources

    chosen = [file.split("=", 1) if _is_named(file) else [None, file] for file in files]
    if all(name is None for name, _ in chosen):
        return files
    usual = named_sources([file for _, file in chosen], "prediction")
    names = [name or default for (name, _), (default, _, _) in zip(chosen, usual, strict=True)]
    if len(set(names)) < len(names):
        raise fasteval.UsageError(f"Two models have one name: {', '.join(names)}.")
    return dict(zip(names, (file for _, file in chosen), strict=True))


def _is_named(file: str) -> bool:
    name, equals, _ = file.partition("=")
    # Path.exists would raise on a name that is too long.
    return bool(name and equals) and "/" not in name and not os.path.exists(file)  # noqa: PTH110


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"fasteval {fasteval.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@_command(f"models {_SPLITS} top top_overall {_SCORES.removesuffix(' items')} save_predictions report {_OUTPUT}")
def demo(**options: Any) -> Any:
    """Run evaluate on built-in synthetic ratings."""
    return fasteval.demo(**options)


@_command(
    f"models test {_SPLITS} top top_overall {_SCORES} save_predictions report {_OUTPUT} {_READING}",
    ratings=_RATINGS,
)
def evaluate(**options: Any) -> Any:
    """Split ratings, fit baselines, and score them.

    Without --model: the lowest and highest rating as constants, random, the three means and bias.
    """
    return fasteval.evaluate(**options)


@_command(
    f"train models missing on seed {_SCORES} report {_OUTPUT} prediction model_column {_READING}",
    truth=_TRUTH,
    predictions=_argument(list[str] | None, "PREDICTIONS", "A FILE or NAME=FILE for each model.", None),
)
def score(truth: str, predictions: list[str] | None = None, **options: Any) -> Any:
    """Score and compare anyone's predictions.

    Without PREDICTIONS, the truth's own table holds the prediction columns.
    """
    return fasteval.score(truth, predictions and _named(predictions), **options)


@_command(
    f"k like gain train seed by require against tolerance report {_OUTPUT} score rank model_column {_READING}",
    truth=_TRUTH,
    recommendations=_argument(list[str], "RECOMMENDATIONS", "A FILE or NAME=FILE of user, item, and score or rank."),
)
def rank(truth: str, recommendations: list[str], **options: Any) -> Any:
    """Score top-N lists."""
    return fasteval.rank(truth, _named(recommendations), **options)


@_command(f"scale items report {_OUTPUT} {_READING}", ratings=_RATINGS)
def describe(**options: Any) -> Any:
    """Show what is in a dump."""
    return fasteval.describe(**options)


@_command(f"out format {_SPLITS} scale {_OUTPUT} {_READING}", ratings=_RATINGS)
def split(**options: Any) -> Any:
    """Write train and test files."""
    return fasteval.split(**options)


@_command(
    "rows users item_count seed ids order force",
    file=_argument(str, "OUT", "The file to write: .csv, .tsv, .parquet, .arrow or .jsonl."),
)
def generate(file: str, item_count: int | None = None, **options: Any) -> None:
    """Write a seeded synthetic dump."""
    fasteval.generate(file, items=item_count, **options)
    typer.echo(f"Wrote {plural(options['rows'], 'rating')} to {file}.", err=True)
