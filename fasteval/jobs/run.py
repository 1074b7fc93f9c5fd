"""The frame around every job: its inputs, outputs and budget, and the report's common parts."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import Any, Self

import numpy as np

from fasteval import progress
from fasteval.baselines.specs import name_of
from fasteval.errors import LimitError, UsageError, import_extra
from fasteval.io.frames import FRAME, DemoRatings, is_spark
from fasteval.io.read import Input, Source, each_of, paths_of
from fasteval.io.request import ReadOptions, Request, listed, validated
from fasteval.io.sources import printable, stem
from fasteval.io.write import Outputs, writing
from fasteval.jobs.titles import Titles
from fasteval.report.result import SCHEMA, Report
from fasteval.scale import RatingScale
from fasteval.shards.budget import bytes_held, parse_budget, size_text
from fasteval.shards.load import Plan, load
from fasteval.shards.shard import Shards
from fasteval.version import __version__

PathLike = str | os.PathLike[str]

# These change where a run works and writes, never what it finds.
_NOT_SETTINGS = ("memory", "temp_dir", "force", "report", "save_predictions", "options")


class Run(ExitStack):
    """`arguments` are the job's own, by name. Outputs appear only if the block ends without an error."""

    def __init__(self, job: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
        super().__init__()
        self._job, self._arguments = job, dict(arguments)
        self.options: ReadOptions = validated(arguments["options"])
        self.budget = parse_budget(arguments["memory"])
        self.inputs: dict[str, Input] = {}
        self.notes: list[str] = []
        self._other_inputs: list[dict[str, Any]] = []
        self._page: Path | None = None
        if arguments.get("scale") is not None:
            self._arguments["scale"] = RatingScale.parse(arguments["scale"])
        if arguments["temp_dir"] is not None and not os.path.isdir(arguments["temp_dir"]):  # noqa: PTH112
            raise UsageError(f"--temp-dir {arguments['temp_dir']} is not a folder.")

    def __enter__(self) -> Self:
        given = self._arguments
        sources = [
            source
            for name in (*self._positional(), "test", "train", "items", "against")
            for source in _sources(given.get(name))
        ]
        self.outputs = Outputs([each for source in sources for each in each_of(source)], given["force"])
        if given.get("report") is not None:
            for module in ("jinja2", "matplotlib"):
                import_extra(module, "report")
            self._page = self.outputs.claim(given["report"])
        self.enter_context(self.outputs)
        return self

    def open(self, table: str, source: Source, request: Request, model: str | None = None) -> Input:
        given = self.inputs[table] = Input(source, request, self.options)
        given.name += f' "{model}"' if model and not given.paths else ""
        self.callback(given.close)
        if not all(other.has_header for other in self.inputs.values()):
            for other in self.inputs.values():
                other.prefer_names()
        return given

    def load(
        self, working_bytes: int, *, numbered: bool = False, writes: bool = False, shared: tuple[str, ...] = ()
    ) -> Shards:
        plan = Plan(
            self.budget,
            self._arguments["temp_dir"],
            working_bytes,
            numbered or writes,
            writes,
            ("user", "item", *shared),
        )
        shards = load(self.inputs, plan, self)
        progress.announce(f"Working on {sum(given.counts.used for given in self.inputs.values()):,} rows")
        return shards

    def require_row_order(self, split: str) -> None:
        if any(is_spark(given.source) for given in self.inputs.values()):
            raise UsageError(f'The {split} split depends on row order, which Spark does not keep. Use split="hash".')

    def titles(self) -> Titles:
        titles = Titles(self._arguments["items"], self.options)
        if (size := bytes_held(titles.table)) > self.budget:
            raise LimitError(f"The --items table takes {size_text(size)}, more than the memory budget. Raise --memory.")
        self._other_inputs += titles.records
        return titles

    def rows(self, tables: list[str], train: int, test: int) -> dict[str, int]:
        counts = [self.inputs[table].counts for table in tables if table in self.inputs]
        left_out = {name: sum(getattr(count, name) for count in counts) for name in ("read", "unrated", "skipped")}
        return left_out | {"train": train, "test": test}

    def document(self, **parts: Any) -> dict[str, Any]:
        inputs = self.inputs.values()
        settings = {
            name: _plain(value)
            for name, value in (self._arguments | self._arguments["options"]).items()
            if name not in (*_NOT_SETTINGS, *self._positional()) and value is not None
        }
        return {
            "schema": SCHEMA,
            "command": self._job.__name__,
            "version": __version__,
            "inputs": [given.record() for given in inputs] + self._other_inputs,
            "settings": settings,
            "repeat": self._command(settings),
            "notes": [note for given in inputs for note in given.notes] + self.notes,
        } | parts

    def finish(self, document: dict[str, Any]) -> Report:
        report = Report(document)
        if self._page is not None:
            progress.announce("Drawing the report")
            with writing(self._arguments["report"]):
                self._page.write_text(report.to_html(), encoding="utf-8", errors="backslashreplace")
        return report

    def _positional(self) -> list[str]:
        code = self._job.__code__
        return list(code.co_varnames[: code.co_argcount])

    def _command(self, settings: dict[str, Any]) -> str:
        is_demo = isinstance(self._arguments.get("ratings"), DemoRatings)
        words = ["fasteval", "demo" if is_demo else self._job.__name__]
        files: list[str] = []
        for name in [] if is_demo else self._positional():
            value = _plain(self._arguments[name])
            files += (
                [f"{key}={path}" for key in value for path in listed(value[key])]
                if isinstance(value, dict)
                else listed(value)
            )
        options: list[str] = []
        defaults = self._job.__kwdefaults__ or {}
        for name, value in settings.items():
            flag = {"models": "--model", "k": "-k"}.get(name, "--" + name.replace("_", "-"))
            if value != _plain(defaults.get(name)):
                entries = list(value.values()) if isinstance(value, dict) else listed(value)
                for entry in entries:
                    options += _option_words(flag, entry)
        if any(file.startswith("-") and file != "-" for file in files):
            return shlex.join([*words, *options, "--", *files])
        return shlex.join([*words, *files, *options])


def named_sources(sources: Source | Mapping[str, Source], fallback: str) -> list[tuple[str, bool, Source]]:
    """Each model's name, whether the user chose it, and its source."""
    if isinstance(sources, Mapping):
        return [(printable(str(name)), True, source) for name, source in sources.items()]
    entries = _sources(sources)
    paths = [(paths_of(source) or [""])[0].rstrip("/") for source in entries]
    names = [stem(path) if path not in ("", "-") else fallback for path in paths]
    for index, name in [(index, name) for index, name in enumerate(names) if names.count(name) > 1]:
        is_distinct = name != fallback and paths.count(paths[index]) == 1
        names[index] = printable(paths[index]) if is_distinct else f"{name}-{index + 1}"
    return [(name, False, source) for name, source in zip(names, entries, strict=True)]


def scale_record(scale: RatingScale) -> dict[str, float | None]:
    return {"low": float(scale.low), "high": float(scale.high), "step": scale.step and float(scale.step)}


def _option_words(flag: str, value: Any) -> list[str]:
    if value is True:
        return [flag]
    return [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]


def _sources(value: Any) -> list[Source]:
    if isinstance(value, Mapping):
        return list(value.values())
    return [] if value is None else each_of(value)


def _plain(value: Any) -> Any:
    """As JSON and the command line would have it."""
    if isinstance(value, RatingScale):
        return f"{value.low:.15g}:{value.high:.15g}:{value.step or 'bins'}"
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(entry) for entry in value]
    if isinstance(value, np.generic):
        return _plain(value.item())
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Report):
        return "<report>"
    return name_of(value) if hasattr(type(value), "predict") else f"<{FRAME}>"
