"""Each command is one library function with the same option names."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Collection
from dataclasses import MISSING, fields
from typing import Annotated, Any, get_origin

import typer

import fasteval
from fasteval import settings
from fasteval.cli.printing import printed, status_of
from fasteval.settings import Option, flag_of, options_of
from fasteval.text import plural

app = typer.Typer(
    help="Score rating predictions fast, with every row accounted for. Try: fasteval demo",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich help takes twice as long to appear.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

_VIEWS = {
    "json": Option(bool, None, "Print one JSON document."),
    "markdown": Option(bool, None, "Print Markdown, as for a pull request."),
}


def _command(kind: type, without: Collection[str] = ()) -> Callable[[Callable[..., Any]], None]:
    """Register a function as the command that takes these settings. It gets those that were given, as keywords."""
    options = {name: how for name, how in options_of(kind).items() if name not in without}
    # Help lists a command's own options before those that every command has.
    options = dict(sorted(options.items(), key=lambda entry: entry[0] in options_of(settings.Job)))
    options |= _VIEWS if issubclass(kind, settings.Job) else {}
    declared = {entry.name: entry for entry in fields(kind)}
    # Typer would keep only the last of two values, so it gathers them all.
    single = [
        name
        for name, how in options.items()
        if name in declared and declared[name].kw_only and how.kind is not bool and get_origin(how.kind) is not list
    ]
    parameters = []
    for name, how in options.items():
        default = ... if name in declared and declared[name].default is MISSING else None
        if name in declared and not declared[name].kw_only:
            described = typer.Argument(default, metavar=how.metavar, help=how.help, show_default=False)
        else:
            described = typer.Option(
                default, flag_of(name, how), metavar=how.metavar, help=how.help, show_default=False
            )
        annotation = (list[how.kind] if name in single else how.kind) | None  # type: ignore[name-defined]
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=described)
        )

    def register(job: Callable[..., Any]) -> None:
        def run(values: dict[str, Any]) -> int:
            given = _given(values, {name: options[name] for name in single})
            as_json, as_markdown = given.pop("json", False), given.pop("markdown", False)
            return printed(lambda: job(**given), as_json, as_markdown)

        def command(**values: Any) -> None:
            # Typer would turn some exceptions into status 1, so none may reach it.
            raise typer.Exit(status_of(lambda: run(values)))

        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(job.__name__, help=job.__doc__)(command)

    return register


def _given(values: dict[str, Any], single: dict[str, Option]) -> dict[str, Any]:
    """Turn what Typer parsed into the library's keywords. Those that were not given keep the library's defaults."""
    given = {name: value for name, value in values.items() if value is not None and value != []}
    for name in single.keys() & given.keys():
        if len(given[name]) > 1:
            flag = flag_of(name, single[name])
            raise fasteval.UsageError(f"{flag} takes one value, but was given {len(given[name])} times.")
        given[name] = given[name][0]
    if given.get("test_size", 0) > 1 and given["test_size"].is_integer():
        given["test_size"] = int(given["test_size"])
    return given


def _named(files: list[str]) -> Any:
    """NAME=FILE names a model, unless that is itself a path, such as a Hive folder."""
    from fasteval.run import named_sources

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


@_command(settings.Evaluate, without=["ratings", "test", "items", "memory", "temp_dir", *options_of(settings.Reading)])
def demo(**options: Any) -> Any:
    """Run evaluate on built-in synthetic ratings."""
    return fasteval.demo(**options)


@_command(settings.Evaluate)
def evaluate(**options: Any) -> Any:
    """Split ratings, fit baselines, and score them.

    Without --model: the lowest and highest rating as constants, random, the three means and bias.
    """
    return fasteval.evaluate(**options)


@_command(settings.Score)
def score(truth: str, predictions: list[str] | None = None, **options: Any) -> Any:
    """Score and compare anyone's predictions.

    Without PREDICTIONS, the truth's own table holds the prediction columns.
    """
    return fasteval.score(truth, predictions and _named(predictions), **options)


@_command(settings.Rank)
def rank(truth: str, recommendations: list[str], **options: Any) -> Any:
    """Score top-N lists."""
    return fasteval.rank(truth, _named(recommendations), **options)


@_command(settings.Describe)
def describe(**options: Any) -> Any:
    """Show what is in a dump."""
    return fasteval.describe(**options)


@_command(settings.SplitFiles)
def split(**options: Any) -> Any:
    """Write train and test files."""
    return fasteval.split(**options)


@_command(settings.Generate)
def generate(out: str, rows: int, **options: Any) -> None:
    """Write a seeded synthetic dump."""
    fasteval.generate(out, rows=rows, **options)
    typer.echo(f"Wrote {plural(rows, 'rating')} to {out}.", err=True)
