"""Each command is one library function with the same option names."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import fasteval
from fasteval.cli.options import OPTIONS
from fasteval.cli.printing import printed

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
        kind, metavar, text, flag = OPTIONS[name]
        default = ... if name in _REQUIRED else None
        how = typer.Option(
            default, flag or "--" + name.replace("_", "-"), metavar=metavar, help=text, show_default=False
        )
        parameters.append(inspect.Parameter(name, keyword, annotation=kind | None, default=how))

    def register(job: Callable[..., Any]) -> None:
        def command(**values: Any) -> None:
            given = {name: value for name, value in values.items() if value is not None and value != []}
            if given.get("test_size", 0) > 1 and given["test_size"].is_integer():
                given["test_size"] = int(given["test_size"])
            as_json, as_markdown = given.pop("json", False), given.pop("markdown", False)
            raise typer.Exit(printed(lambda: job(**given), as_json, as_markdown))

        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(job.__name__, help=job.__doc__)(command)

    return register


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
    return bool(name and equals) and "/" not in name and not Path(file).exists()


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
    f"train models missing on seed {_SCORES} report {_OUTPUT} prediction {_READING}",
    truth=_TRUTH,
    predictions=_argument(list[str] | None, "PREDICTIONS", "A FILE or NAME=FILE for each model.", None),
)
def score(truth: str, predictions: list[str] | None = None, **options: Any) -> Any:
    """Score and compare anyone's predictions.

    Without PREDICTIONS, the truth's own table holds the prediction columns.
    """
    return fasteval.score(truth, predictions and _named(predictions), **options)


@_command(
    f"k like gain train seed by require against tolerance report {_OUTPUT} score rank {_READING}",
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
    typer.echo(f"Wrote {options['rows']:,} ratings to {file}.", err=True)
