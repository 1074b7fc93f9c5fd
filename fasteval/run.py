"""The frame around every job: its inputs, outputs, budget and engine, and the report's common parts."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

from fasteval import progress
from fasteval.engine.budget import LEAST_BUDGET, Budget, size_text
from fasteval.engine.local import LocalEngine
from fasteval.engine.needs import Needs
from fasteval.engine.steps import Engine
from fasteval.errors import UsageError, import_extra
from fasteval.io.frames import is_spark
from fasteval.io.read import Input, Source, paths_of, require_named_columns
from fasteval.io.request import ReadOptions, Request, listed, listed_sources, validated
from fasteval.io.snapshot import origin
from fasteval.io.sources import stem
from fasteval.io.write import Outputs, write_page
from fasteval.repeat import repeat_command, settings_record
from fasteval.report.document import SCHEMA, Document, Findings, Rows, ScaleRecord
from fasteval.report.gates import Gates
from fasteval.report.result import Report
from fasteval.scale import RatingScale
from fasteval.scoring.slices import slice_columns
from fasteval.scoring.titles import Titles
from fasteval.settings import Comparing, Job, Paged, Titled, options_of
from fasteval.signals import exit_on_terminate
from fasteval.splits.base import TEST, Given
from fasteval.splits.dataset import Dataset, Loaded, Loader
from fasteval.text import printable
from fasteval.truth import Truth
from fasteval.version import __version__


class Run(ExitStack):
    """Frames a job, and checks what it can before the work. Outputs appear only if the block ends without error."""

    def __init__(self, settings: Job) -> None:
        super().__init__()
        settings = _with_options_of_truths(settings)
        self._settings, self._record = settings, settings_record(settings)
        given = {entry.name: getattr(settings, entry.name) for entry in fields(settings)}
        reading = {name: value for name, value in given.items() if name in ReadOptions.__annotations__}
        self.options = validated(cast(ReadOptions, reading))
        self.budget = Budget.of(settings.memory)
        self.inputs: dict[str, Input] = {}
        self.notes: list[str] = []
        self._page: Path | None = None
        self._gates = None
        if isinstance(settings, Comparing):
            self._gates = Gates(listed(settings.require), settings.against, settings.tolerance)
        if settings.temp_dir is not None and not os.path.isdir(settings.temp_dir):  # noqa: PTH112
            raise UsageError(f"--temp-dir {settings.temp_dir} is not a folder.")
        inputs = [given[name] for name, how in options_of(settings).items() if how.is_input]
        sources = [each for value in inputs for source in _sources(value) for each in listed_sources(origin(source))]
        self.outputs = Outputs(sources, settings.force)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(exit_on_terminate())
            stack.enter_context(self.outputs)
            if isinstance(self._settings, Paged) and self._settings.report is not None:
                for module in ("jinja2", "matplotlib"):
                    import_extra(module, "report")
                self._page = self.outputs.claim(self._settings.report)
            items = self._settings.items if isinstance(self._settings, Titled) else None
            by = listed(self._settings.by) if isinstance(self._settings, Comparing) else []
            self.titles = Titles(items, self.options, slice_columns(by))
            self.budget.require(self.titles.table.estimated_size(), "The --items table")
            self.push(stack.pop_all())
        return self

    def open(self, table: str, source: Source, request: Request, model: str | None = None) -> Input:
        budget = self.budget.total if self.budget.can_be_kept else None
        request = replace(request, is_among_others=True, may_lack=tuple(self.titles.columns))
        given = self.inputs[table] = Input(
            source, request, self.options, budget=budget, temp_dir=self._settings.temp_dir
        )
        given.name += f' "{model}"' if model and not given.paths else ""
        self.callback(given.close)
        if not all(other.has_header for other in self.inputs.values()):
            for other in self.inputs.values():
                other.prefer_names()
        return given

    @cached_property
    def engine(self) -> Engine:
        """Start the engine that suits the inputs, which must all be open by now."""
        require_named_columns(list(self.inputs.values()))
        if any(is_spark(given.source) for given in self.inputs.values()):
            from fasteval.engine.spark import SparkEngine

            return self.enter_context(SparkEngine(self.budget, self.inputs.values()))
        return self.enter_context(LocalEngine(self.budget, self._size_hint, self._settings.temp_dir))

    @cached_property
    def loader(self) -> Loader:
        return Loader(self.engine)

    def truth(self, given: Input, needs: Needs) -> Loaded:
        """Load an input whose rows are all test rows."""
        if isinstance(self.engine, LocalEngine) and isinstance(given.source, Truth):
            return given.source.loaded(given, needs)
        return self.loader.labelled(given, Given(TEST), needs)

    @property
    def _size_hint(self) -> int | None:
        hints = [given.size_hint for given in self.inputs.values()]
        return None if None in hints else sum(filter(None, hints))

    def document(self, *findings: Findings) -> Document:
        inputs, notes = self.inputs.values(), self.notes
        if not self.budget.can_be_kept and self._settings.memory is not None:
            notes = [
                *notes,
                f"--memory {size_text(self.budget.total)} cannot be kept: with Python and the libraries, a run needs "
                f"{size_text(LEAST_BUDGET)}.",
            ]
        document: Document = {
            "schema": SCHEMA,
            "command": self._settings.command,
            "version": __version__,
            "inputs": cast(Any, [given.record() for given in inputs] + self.titles.records),
            "settings": self._record,
            "repeat": repeat_command(self._settings),
            "notes": [note for given in inputs for note in given.notes] + notes,
        }
        for part in findings:
            document.update(cast(Any, part))
        return document

    def finish(self, *findings: Findings, gated: Sequence[str] = ()) -> Report:
        """Make the report. A condition that names no model applies to the `gated` ones."""
        document = self.document(*findings)
        if self._gates is not None:
            self._gates.apply(document, gated)
        report = Report(document)
        if isinstance(self._settings, Paged) and self._page is not None:
            progress.announce("Drawing the report")
            write_page(report.to_html(), self._page, self._settings.report)
        return report


def rows_record(dataset: Dataset) -> Rows:
    counts = [loaded.given.counts for loaded in dataset.sides]
    rows: Rows = {
        "read": sum(count.read for count in counts),
        "unrated": sum(count.unrated for count in counts),
        "skipped": sum(count.skipped for count in counts),
        "train": dataset.training_count,
        "test": dataset.test_count,
    }
    if dataset.split.after_until is not None:
        rows["after_until"] = dataset.count([dataset.split.after_until])
    return rows


def named_sources(sources: Source | Mapping[str, Source], fallback: str) -> list[tuple[str, bool, Source]]:
    """Give each model's name, whether the user chose it, and its source."""
    if isinstance(sources, Mapping):
        return [(printable(str(name)), True, source) for name, source in sources.items()]
    entries = _sources(sources)
    paths = [(paths_of(source) or [""])[0].rstrip("/") for source in entries]
    names = [stem(path) if path not in ("", "-") else fallback for path in paths]
    for index, name in [(index, name) for index, name in enumerate(names) if names.count(name) > 1]:
        is_distinct = name != fallback and paths.count(paths[index]) == 1
        names[index] = printable(paths[index]) if is_distinct else f"{name}-{index + 1}"
    return [(name, False, source) for name, source in zip(names, entries, strict=True)]


def scale_record(scale: RatingScale) -> ScaleRecord:
    return {"low": float(scale.low), "high": float(scale.high), "step": scale.step and float(scale.step)}


def _with_options_of_truths(settings: Job) -> Job:
    """Take a `Truth`'s reading options as if the job had been given them."""
    values = vars(settings)
    held = {name: value for one in values.values() if isinstance(one, Truth) for name, value in one.options.items()}
    unset: dict[str, Any] = {name: value for name, value in held.items() if values.get(name, "") is None}
    return replace(settings, **unset)


def _sources(value: Any) -> list[Source]:
    if isinstance(value, Mapping):
        return list(value.values())
    return [] if value is None else listed_sources(value)
