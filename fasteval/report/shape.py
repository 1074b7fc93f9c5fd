"""The shape of a saved report (docs/reports.md), so that a damaged one is refused when it is opened."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

_NULL = type(None)
_FIGURE = (float, _NULL)

# A tuple lists alternatives, and a list holds the shape of every entry. In a dictionary, a key that ends in "?"
# may be absent, and "*" stands for every key. Keys that are not listed may hold anything.
_MODEL = {
    "name": str,
    **{f"{key}?": _FIGURE for key in ("n", "cold", "users", "user_rmse", "rmse", "mse", "mae", "r2", "mean_error")},
    **{f"{key}?": _FIGURE for key in ("accuracy", "precision", "recall", "f1", "kappa")},
    "rmse_interval?": ([float], _NULL),
    "labels?": [float],
    "confusion?": [[float]],
    "classes?": [{"*": _FIGURE}],
    "like?": dict,
    "join?": dict,
    "lists?": dict,
    "folds?": [dict],
    "slices?": [{"by": str}],
    "worst_items?": [dict],
}
_EVERY_REPORT = {
    "command": str,
    "version": str,
    "inputs": [{"role": str, "name": str}],
    "settings": dict,
    "repeat": str,
    "notes": [str],
    "rows": (int, {"read": int, "unrated": int, "skipped": int, "train": int, "test": int}),
    "scale?": {"low": float, "high": float, "step": _FIGURE},
    "split?": {"kind": str, "description": str},
    "leakage?": dict,
    "cutoffs?": [int],
    "outputs?": [{"path": str, "rows": int}],
    "checks?": [{"model": str, "condition": str, "passed": bool, "message": str}],
    "models?": [_MODEL],
}


def damage(document: dict[str, Any]) -> str | None:
    """Describe the first part of a report that is absent or of the wrong kind."""
    shape = _EVERY_REPORT
    if document["command"] in ("evaluate", "score", "rank"):
        model = _MODEL | {str(document.get("metric")): _FIGURE}
        shape = shape | {"metric": str, "best": (str, _NULL), "fingerprint": {"*": str}, "models": [model]}
    return next(_faults(document, shape, "report"), None)


def _faults(value: Any, shape: Any, place: str) -> Iterator[str]:
    if isinstance(shape, dict) and isinstance(value, dict):
        for key, inner in shape.items():
            name = key.removesuffix("?")
            if key == "*":
                for other, entry in value.items():
                    yield from _faults(entry, inner, f"{place}.{other}")
            elif name in value:
                yield from _faults(value[name], inner, f"{place}.{name}")
            elif name == key:
                yield f"{place}.{name} is missing"
    elif isinstance(shape, list) and isinstance(value, list):
        for index, entry in enumerate(value):
            yield from _faults(entry, shape[0], f"{place}[{index}]")
    elif not _fits(value, shape):
        yield f"{place} holds the wrong kind of value"


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, tuple):
        return any(not any(_faults(value, alternative, "")) for alternative in shape)
    if shape is float:
        return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= sys.float_info.max
    if shape is int:
        return type(value) is int
    return isinstance(shape, type) and isinstance(value, shape)
