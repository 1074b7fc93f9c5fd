"""The conditions of `--require`: a figure against a number, or against another model's on the same rows."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fasteval.errors import UsageError
from fasteval.report.document import Check, Figure, Measured, ModelFigures
from fasteval.report.wording import ROUNDING

_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "==": operator.eq,
    "=": operator.eq,
}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_FIGURE = r"\s*([a-z][\w@.]*)\s*(?:\[(.*?)\])?\s*"
# Equality is tried last, since a model's name may hold "=".
_CONDITIONS = [
    rf"(?:(.+?):)?{_FIGURE}({signs})\s*(?:([-+]?{_NUMBER})|(.+?):{_FIGURE}([-+]\s*{_NUMBER})?)"
    for signs in ("<=|>=|<|>", "==|=")
]


@dataclass(frozen=True)
class Term:
    """A model's figure, overall or in one slice."""

    model: str | None
    figure: str
    part: str | None

    def __str__(self) -> str:
        return self.figure if self.part is None else f"{self.figure}[{self.part}]"

    def value(self, model: ModelFigures, has_differences: bool) -> Figure:
        """Read the figure, which is undefined in a slice where the model has no rows."""
        entry = model if self.part is None else _slice_of(model, self.part)
        if entry is None:
            return None
        figures = _figures(entry, has_differences)
        for key in (self.figure, f"like.{self.figure}"):
            if key in figures:
                return figures[key]
        known = [key for key in figures if not re.search(r"^(join|lists)\.|_difference|_p_value", key)]
        raise UsageError(f'--require: there is no figure "{self}". There are: {", ".join(known)}.')


@dataclass(frozen=True)
class Condition:
    own: Term
    comparison: str
    limit: float  # beside another model's figure, the margin
    other: Term | None = None

    @classmethod
    def parse(cls, text: str) -> Condition:
        parts = next(filter(None, (re.fullmatch(form, text.strip(), re.I) for form in _CONDITIONS)), None)
        if parts is None:
            raise UsageError(
                f"\"{text}\" is not a condition. Write 'rmse<=0.9', 'svd:rmse<=0.9' or 'new:rmse<=old:rmse+0.005', "
                "in quotes so that the shell leaves < and > alone."
            )
        model, figure, part, sign, number, rival, their_figure, their_part, margin = parts.groups()
        own = Term(model and model.strip(), figure.lower(), part)
        if rival is None:
            return cls(own, sign, float(number))
        other = Term(rival.strip(), their_figure.lower(), part if their_part is None else their_part)
        return cls(own, sign, float("".join((margin or "0").split())), other)

    def __str__(self) -> str:
        if self.other is None:
            return f"{self.own}{self.comparison}{self.limit:.15g}"
        margin = f"{self.limit:+.15g}" if self.limit else ""
        return f"{self.own}{self.comparison}{self.other.model}:{self.other}{margin}"

    @property
    def named_models(self) -> list[str]:
        return [term.model for term in (self.own, self.other) if term is not None and term.model is not None]

    def check(self, name: str, models: Mapping[str, ModelFigures], has_differences: bool) -> Check:
        value = self.own.value(models[name], has_differences)
        limit: Figure = self.limit
        beside = ""
        if self.other is not None and self.other.model is not None:
            theirs = self.other.value(models[self.other.model], has_differences)
            limit = None if theirs is None else theirs + self.limit
            if value is not None and limit is not None and abs(value - limit) <= ROUNDING:
                limit = value  # Rounding noise does not decide between equal models.
            beside = f" against {self.other.model}'s {_written(theirs, value)}"
        passed = value is not None and limit is not None and _OPERATORS[self.comparison](value, limit)
        message = (
            f"{name}: {self.own} is {_written(value, limit)}{beside}, which {'meets' if passed else 'fails'} {self}."
        )
        if self.own.part is not None and _slice_of(models[name], self.own.part) is None:
            labels = [entry["slice"] for entry in models[name].get("slices", [])]
            message += f" No row is in that slice. There are: {', '.join(labels[:12])}."
        return {"model": name, "condition": str(self), "value": value, "passed": bool(passed), "message": message}


def _written(value: Figure, near: Figure) -> str:
    if value is None:
        return "undefined"
    return f"{value:.{15 if value and math.isclose(value, near or 0, rel_tol=1e-5) else 6}g}"


def _slice_of(model: ModelFigures, part: str) -> Measured | None:
    """Find `BY=SLICE`, or a slice by its name alone."""
    entries, by = model.get("slices", []), part.partition("=")[0].strip()
    found = [entry for entry in entries if part.strip() in (f"{entry['by']}={entry['slice']}", entry["slice"])]
    if len(found) > 1:
        raise UsageError(f"--require: several slices are called {part}. Write [{found[0]['by']}={part}].")
    if not found and (not entries or ("=" in part and all(entry["by"] != by for entry in entries))):
        raise UsageError(f"--require names the slice [{part}], so add --by {by if '=' in part else 'SLICE'}.")
    return found[0] if found else None


def _figures(entry: Mapping[str, Any], has_differences: bool) -> dict[str, Figure]:
    """Flatten a model or a slice into its single figures."""
    figures: dict[str, Any] = {}
    if "slice" not in entry:  # A baseline predicts every row, once. Slices have no such counts.
        figures |= {"missing": 0, "extra": 0, "duplicate": 0}
    for key, value in entry.items():
        if isinstance(value, dict):
            figures |= {f"{key}.{inner}": figure for inner, figure in value.items()}
            if key in ("join", "lists"):
                figures |= value
        else:
            figures[key] = value
    for key, value in list(figures.items()):
        if has_differences and f"{key}_interval" in figures and not key.endswith("_difference"):
            # A report leaves out the reference's difference from itself.
            figures.setdefault(f"{key}_difference", None if value is None else 0.0)
    return {key: value for key, value in figures.items() if not isinstance(value, list | str) and "interval" not in key}
