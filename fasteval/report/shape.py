"""Checks a saved report against the document's types, so that a damaged one is refused when it is opened."""

import re
import sys
from collections.abc import Iterator
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints, is_typeddict

from fasteval.metric_table import is_metric
from fasteval.report.document import KEYS_BY_COMMAND, Document, Figure, Interval, LikeFigures, Measured, has_figure
from fasteval.report.trend_document import TrendDocument

_declared_types = cache(get_type_hints)


def damage(document: dict[str, Any]) -> str | None:
    """Describe the first part of a report that is absent or of the wrong kind."""
    faults = _trend_faults if document.get("command") == "trend" else _document_faults
    return next(faults(document), None)


def _trend_faults(document: dict[str, Any]) -> Iterator[str]:
    yield from _faults(document, TrendDocument, "report")
    if not is_metric(document["metric"]):
        yield "report.metric names no known figure"
    if not document["models"]:
        yield "report.models is empty"
    names = {report["name"] for report in document["reports"]}
    for index, model in enumerate(document["models"]):
        if not model["points"] or any(point["report"] not in names for point in model["points"]):
            yield f"report.models[{index}].points do not match report.reports"
        if any(len(point["interval"]) != 2 for point in model["points"] if point["interval"]):
            yield f"report.models[{index}].points hold an interval without two ends"


def _document_faults(document: dict[str, Any]) -> Iterator[str]:
    """Yield the faults. Each check may rely on those before it, since only the first fault is asked for."""
    yield from _faults(document, Document, "report")
    yield from (
        f"report.{key} is missing" for key in KEYS_BY_COMMAND.get(document["command"], ()) if key not in document
    )
    for key in ("rows", "users"):
        if key in document and isinstance(document[key], int) != (document["command"] == "describe"):
            yield f"report.{key} holds the wrong kind of value"
    if "metric" in document:
        metric = document["metric"]
        if not is_metric(metric):
            yield "report.metric names no known figure"
        if "reference" in document and all(one["name"] != document["reference"] for one in document.get("models", [])):
            yield "report.reference names no model"
        for index, model in enumerate(document.get("models", [])):
            if not has_figure(model, metric):
                yield f"report.models[{index}].{metric} is missing"


def _faults(value: Any, kind: Any, place: str) -> Iterator[str]:
    if is_typeddict(kind) and isinstance(value, dict):
        yield from (f"{place}.{key} is missing" for key in sorted(kind.__required_keys__ - value.keys()))
        for key, entry in value.items():
            yield from _faults(entry, _type_of(kind, key), f"{place}.{key}")
    elif get_origin(kind) is dict and isinstance(value, dict):
        for key, entry in value.items():
            yield from _faults(entry, get_args(kind)[1], f"{place}.{key}")
    elif get_origin(kind) is list and isinstance(value, list):
        (entry_kind,) = get_args(kind)
        for index, entry in enumerate(value):
            yield from _faults(entry, entry_kind, f"{place}[{index}]")
    elif not _fits(value, kind):
        yield f"{place} holds the wrong kind of value"


def _type_of(record: Any, key: str) -> Any:
    """Find what a record's key holds. A key that a later version added may hold anything."""
    declared = _declared_types(record)
    if key in declared:
        return declared[key]
    is_measured = declared.keys() >= _declared_types(Measured).keys()
    figure = ("like." if record is LikeFigures else "") + re.sub(r"(_difference|_p_value)?(_interval)?$", "", str(key))
    if (is_measured or record is LikeFigures) and is_metric(figure):
        return Interval if key.endswith("_interval") else Figure
    return Any


def _fits(value: Any, kind: Any) -> bool:
    if get_origin(kind) in (Union, UnionType):
        return any(not any(_faults(value, alternative, "")) for alternative in get_args(kind))
    if kind is float:
        return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= sys.float_info.max
    return kind is Any or type(value) is kind
