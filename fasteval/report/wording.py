"""How figures, names and counts are written, the same in every view."""

import math
from collections.abc import Sequence
from typing import Any, cast

from fasteval.metric_table import Metric, metric
from fasteval.report.document import Document
from fasteval.text import printable

UNDEFINED = "n/a"
# Figures are repeatable to this, so a smaller difference is none.
ROUNDING = 1e-12


def printable_document(document: Document) -> Document:
    """Copy a document, with newlines, terminal escapes and the like spelled out."""
    return cast(Document, _printable_copy(document))


def _printable_copy(value: Any) -> Any:
    if isinstance(value, dict):
        # A confusion matrix can be large, and holds no text.
        return {key: entry if key == "confusion" else _printable_copy(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_printable_copy(entry) for entry in value]
    return printable(value) if isinstance(value, str) else value


def figure(value: float | None, *, sign: str = "") -> str:
    if value is None:
        return UNDEFINED
    return f"{value:{sign}z.4f}" if abs(value) < 1e9 else f"{value:{sign}.4e}"


def error(value: float | None, *, sign: str = "") -> str:
    """Write a value as `figure` does, but so that a small error or difference does not look like none at all."""
    if value is not None and ROUNDING < abs(value) < 5e-5:
        return f"{value:{sign}.1e}"
    return figure(value, sign=sign)


def metric_value(entry: Metric, value: float | None) -> str:
    """Write a value as its metric's bounds suggest: a size of error, a figure of either sign, or a score."""
    if entry.bounds == (0, math.inf):
        return error(value)
    return figure(value, sign="+" if entry.bounds == (-math.inf, math.inf) else "")


def interval(ends: Sequence[float] | None, *, sign: str = "") -> str:
    return " to ".join(error(end, sign=sign) for end in ends) if ends else UNDEFINED


def p_value(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def count(value: int | None) -> str:
    return UNDEFINED if value is None else f"{value:,}"


def percent(share: float | None) -> str:
    if share is None:
        return UNDEFINED
    return f"{share * 100:.2g}%" if 0 < share < 0.001 else f"{share:.1%}"


def levels(values: Sequence[float]) -> list[str]:
    """Write ratings in as few digits as keep them apart, since the midpoints of bins can be long."""
    for digits in range(4, 18):
        names = [f"{float(f'{value:.{digits}g}'):z.15g}" for value in values]
        if len(set(names)) == len(set(values)):
            break
    return names


def metric_name(key: str) -> str:
    _, at, cutoff = key.partition("@")
    return metric(key).title + at + cutoff


def listed(names: Sequence[str]) -> str:
    """Join names, or the first few of many, so that a sentence stays one."""
    names = [*names[:4], f"{len(names) - 4:,} more"] if len(names) > 5 else names
    return " and ".join(names) if len(names) < 3 else f"{', '.join(names[:-1])} and {names[-1]}"
