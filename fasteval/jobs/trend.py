"""`trend`: one figure of each model, over a series of saved reports."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, cast

from fasteval import metric_table
from fasteval.errors import InputError, UsageError
from fasteval.io.write import Outputs, write_page
from fasteval.report.document import (
    SCHEMA,
    Document,
    Rows,
    figure_of,
    has_figure,
    has_same_rows,
    interval_of,
    is_probable,
)
from fasteval.report.result import Report
from fasteval.report.saved import SavedReport, labelled_sources, saved_reports
from fasteval.report.trend_document import ModelTrend, Point, ReportRecord, TrendDocument
from fasteval.report.wording import listed, metric_name
from fasteval.settings import job
from fasteval.signals import exit_on_terminate
from fasteval.trend_settings import Trend
from fasteval.version import __version__

_COMPARING = ("evaluate", "score", "rank")


@job(Trend)
def trend(settings: Trend) -> Report:
    """Line up saved reports: a figure for each model in each, and where the test rows changed.

    The reports are those of `evaluate`, `score` or `rank`. A `Report` may stand for a file, and a dict names them.

    >>> weeks = [fe.evaluate("ratings.csv", models="bias", seed=seed) for seed in (1, 1, 2)]
    >>> fe.trend(weeks).to_polars()["rows_changed"].to_list()
    [False, False, True]
    """
    sources = labelled_sources(settings.reports)
    with exit_on_terminate(), Outputs([source for _, source in sources], settings.force) as outputs:
        page = None if settings.report is None else outputs.claim(settings.report)
        report = Report(cast(Document, _document(settings, saved_reports(sources))))
        if page is not None:
            write_page(report.to_html(), page, settings.report)
    return report


def _document(settings: Trend, given: Sequence[SavedReport]) -> TrendDocument:
    comparisons = [saved for saved in given if saved.document["command"] in _COMPARING]
    if not comparisons:
        raise InputError("trend needs reports of evaluate, score or rank, and was given none. Save some with --json.")
    metric = _chosen_metric(settings.metric, [saved.document for saved in comparisons])
    kept = [saved for saved in comparisons if _holds(saved.document, metric)]
    notes = list(_changed_options(kept, metric))
    names = {saved.name for saved in kept}
    if others := [saved.name for saved in given if saved.name not in names]:
        notes.insert(0, f"Left out for having no {metric_name(metric)}: {listed(others)}.")
    return {
        "schema": SCHEMA,
        "command": settings.command,
        "version": __version__,
        "inputs": [],
        "settings": {"metric": metric},
        "repeat": _repeat(settings),
        "notes": notes,
        "metric": metric,
        "reports": _records(kept),
        "models": _models(kept, metric),
    }


def _repeat(settings: Trend) -> str:
    files = []
    for label, source in labelled_sources(settings.reports):
        file = "<report>" if isinstance(source, Report) else os.fspath(source)
        files.append(f"{label}={file}" if label else file)
    options = [] if settings.metric is None else ["--metric", settings.metric]
    if any(file.startswith("-") for file in files):
        options.append("--")
    return shlex.join(["fasteval", settings.command, *options, *files])


def _holds(document: Document, key: str) -> bool:
    return metric_table.is_metric(key) and any(has_figure(model, key) for model in document["models"])


def _chosen_metric(asked: str | None, documents: Sequence[Document]) -> str:
    """Find the figure in the latest report that has it. `auc` is `like.auc`, and `recall` is at the largest k."""
    name = (asked or documents[-1]["metric"]).strip().lower()
    for document in reversed(documents):
        for key in (name, f"like.{name}", f"{name}@{max(document.get('cutoffs', []), default=0)}"):
            if _holds(document, key):
                return key
    keys = [entry.key for entry in metric_table.RATING_METRICS]
    cutoffs = sorted({k for document in documents for k in document.get("cutoffs", [])})
    keys += [f"{entry.key}@{k}" for k in cutoffs for entry in metric_table.LIST_METRICS]
    known = [key for key in keys if any(_holds(document, key) for document in documents)]
    raise UsageError(f'--metric: these reports have no "{name}". They have: {", ".join(known)}.')


def _records(reports: Sequence[SavedReport]) -> list[ReportRecord]:
    changes = [False, *(not has_same_rows(old.document, new.document) for old, new in pairwise(reports))]
    return [
        {
            "name": name,
            "command": document["command"],
            "test_rows": cast(Rows, document["rows"])["test"],
            "rows_changed": changed,
        }
        for (name, document), changed in zip(reports, changes, strict=True)
    ]


def _models(reports: Sequence[SavedReport], metric: str) -> list[ModelTrend]:
    points: dict[str, list[Point]] = {}
    for name, document in reports:
        for model in document["models"]:
            point: Point = {"report": name, "value": figure_of(model, metric), "interval": interval_of(model, metric)}
            points.setdefault(model["name"], []).append(point)
    return [{"name": name, "points": own} for name, own in points.items()]


def _changed_options(reports: Sequence[SavedReport], metric: str) -> Iterator[str]:
    for old, new in pairwise(reports):
        before, after = _defining_options(old.document, metric), _defining_options(new.document, metric)
        if flags := [f"--{name.replace('_', '-')}" for name in before | after if before.get(name) != after.get(name)]:
            yield (
                f"{old.name} and {new.name} differ in {listed(flags)}, "
                f"so {metric_name(metric)} may not mean the same in both."
            )


def _defining_options(document: Document, metric: str) -> dict[str, Any]:
    """Give the options in force that the figure depends on, besides the rows and the predictions."""
    names = ["top", "top_overall", "gain", "exclude_seen"]
    if document["command"] == "rank" or metric.startswith("like.") or any(map(is_probable, document["models"])):
        names += ["like", "threshold"]
    if metric in metric_table.AVERAGED_KEYS:
        names.append("average")
    given = {name: document["settings"].get(name) for name in names}
    return {name: value for name, value in given.items() if value is not None and value is not False}
