"""Each command is one library function with the same option names."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Collection
from dataclasses import MISSING, Field
from typing import Any, get_args, get_origin

import click

import fasteval
from fasteval import settings
from fasteval.cli.printing import printed, status_of
from fasteval.settings import Option, flag_of, options_of, own_fields_first
from fasteval.text import plural
from fasteval.trend_settings import Trend

# The flags that choose how a report is printed: their help, and the settings of the commands that have them.
_VIEWS: dict[str, tuple[str, tuple[type, ...]]] = {
    "json": ("Print one JSON document.", (settings.Job, Trend)),
    "markdown": ("Print Markdown, as for a pull request.", (settings.Job, Trend)),
    "latex": ("Print the table of models in LaTeX, as for a paper.", (settings.Comparing,)),
}


@click.group(no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(fasteval.__version__, message="fasteval %(version)s", help="Show the version.")
def app() -> None:
    """Score rating predictions fast, with every row accounted for. Try: fasteval demo"""


def _command(kind: type, without: Collection[str] = ()) -> Callable[[Callable[..., Any]], None]:
    """Register a function as the command that takes these settings. It gets those that were given, as keywords."""
    declared = [entry for entry in own_fields_first(kind) if entry.name not in without]
    options = options_of(kind)
    parameters = [_parameter(entry, options[entry.name]) for entry in declared]
    views = {name: text for name, (text, kinds) in _VIEWS.items() if issubclass(kind, kinds)}
    parameters += [click.Option([f"--{name}"], is_flag=True, help=text) for name, text in views.items()]
    arguments = [options[entry.name] for entry in declared if not entry.kw_only]

    def register(job: Callable[..., Any]) -> None:
        def run(**values: Any) -> int:
            chosen = [name for name in views if values.pop(name)]
            given = _given(values, options)
            return printed(lambda: job(**given), chosen)

        def command(**values: Any) -> None:
            # Click would turn some exceptions into status 1, so none may reach it.
            raise click.exceptions.Exit(status_of(lambda: run(**values)))

        text = "\n\n".join([inspect.getdoc(job) or "", *(f"{how.metavar}: {how.help}" for how in arguments)])
        app.add_command(click.Command(job.__name__, callback=command, params=parameters, help=text))

    return register


def _parameter(entry: Field[Any], how: Option) -> click.Parameter:
    is_required = entry.default is MISSING
    if not entry.kw_only:
        return click.Argument([entry.name], required=is_required, nargs=-1 if _is_repeated(how) else 1)
    names = [flag_of(entry.name, how), entry.name]
    if how.kind is bool:
        return click.Option(names, is_flag=True, help=how.help)
    # Click would keep only the last of two values, so every option gathers them all.
    kind = get_args(how.kind)[0] if _is_repeated(how) else how.kind
    return click.Option(names, type=kind, multiple=True, required=is_required, metavar=how.metavar, help=how.help)


def _is_repeated(how: Option) -> bool:
    return get_origin(how.kind) is list


def _given(values: dict[str, Any], options: dict[str, Option]) -> dict[str, Any]:
    """Turn what Click parsed into the library's keywords. Those that were not given keep the library's defaults."""
    given = {name: value for name, value in values.items() if value not in (None, ())}
    for name, value in given.items():
        if _is_repeated(options[name]):
            given[name] = list(value)
        elif isinstance(value, tuple) and len(value) > 1:
            raise fasteval.UsageError(
                f"{flag_of(name, options[name])} takes one value, but was given {len(value)} times."
            )
        elif isinstance(value, tuple):
            given[name] = value[0]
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
def rank(truth: str, recommendations: list[str] | None = None, **options: Any) -> Any:
    """Score top-N lists.

    Without RECOMMENDATIONS, --train and --model score a baseline alone.
    """
    return fasteval.rank(truth, recommendations and _named(recommendations), **options)


@_command(settings.Describe)
def describe(**options: Any) -> Any:
    """Show what is in a dump."""
    return fasteval.describe(**options)


@_command(settings.SplitFiles)
def split(**options: Any) -> Any:
    """Write train and test files."""
    return fasteval.split(**options)


@_command(Trend)
def trend(reports: list[str], **options: Any) -> Any:
    """Follow a figure over saved reports.

    It shows each model in each report, with intervals, and marks where the test rows changed.
    """
    return fasteval.trend([dict([file.split("=", 1)]) if _is_named(file) else file for file in reports], **options)


@_command(settings.Generate)
def generate(out: str, rows: int, **options: Any) -> None:
    """Write a seeded synthetic dump."""
    fasteval.generate(out, rows=rows, **options)
    click.echo(f"Wrote {plural(rows, 'rating')} to {out}.", err=True)
