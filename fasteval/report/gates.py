"""Conditions that a pipeline sets on a report: `--require` and `--against`."""

from __future__ import annotations

import math
import operator
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fasteval.errors import InputError, UsageError
from fasteval.report.result import Report

Document = dict[str, Any]
Against = str | os.PathLike[str] | Report | Document

_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_CONDITION = re.compile(r"(?:(.+):)?\s*([\w@.-]+)\s*(<=|>=|==|=|<|>)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)", re.I)
_ROUNDING = 1e-12  # Two runs of one job agree to this, and no closer.


@dataclass(frozen=True)
class Condition:
    model: str | None
    figure: str
    comparison: str
    limit: float

    @classmethod
    def parse(cls, text: str) -> Condition:
        if not (parts := _CONDITION.fullmatch(text.strip())):
            raise UsageError(
                f"\"{text}\" is not a condition. Write 'rmse<=0.9' or 'svd:rmse<=0.9', "
                "in quotes so that the shell leaves < and > alone."
            )
        return cls(parts[1] and parts[1].strip(), parts[2].lower(), parts[3], float(parts[4]))

    def __str__(self) -> str:
        return f"{self.figure}{self.comparison}{self.limit:.15g}"


class Gates:
    """Made before the work, so that a malformed condition or an unreadable report stops the run at once."""

    def __init__(self, require: Sequence[str], against: Against | None, tolerance: float) -> None:
        if not 0 <= tolerance < math.inf:
            raise UsageError(f"--tolerance is a number from 0 up, not {tolerance}.")
        if tolerance and against is None:
            raise UsageError("--tolerance goes with --against.")
        self._conditions, self._tolerance = [Condition.parse(text) for text in require], tolerance
        if not (against is None or isinstance(against, Report)):
            against = Report(against) if isinstance(against, dict) else Report.load(against)
        self._earlier = None if against is None else against.to_dict()

    def apply(self, document: Document, covered: Sequence[str]) -> None:
        """Add `checks` to the document. A condition that names no model applies to the `covered` ones."""
        if not (self._conditions or self._earlier):
            return
        models = {model["name"]: model for model in document["models"]}
        checks, counted = [], set()
        for condition in self._conditions:
            if condition.model is not None and condition.model not in models:
                raise UsageError(f'--require names "{condition.model}", but the models are: {", ".join(models)}.')
            for name in covered if condition.model is None else [condition.model]:
                checks.append(_required(condition, models[name]))
                counted |= {name} if condition.figure.removeprefix("join.") == "missing" else set()
        if self._earlier:
            checks += self._compared(document, self._earlier, models)
        for name, model in models.items():
            if (missing := model.get("join", {}).get("missing")) and name not in counted:
                message = (
                    f"{name} has no prediction for {missing:,} rows. To allow that, add --require 'missing<={missing}'."
                )
                checks.append(_check(name, "missing==0", missing, False, message))
        document["checks"] = checks

    def _compared(self, document: Document, earlier: Document, models: dict[str, Document]) -> list[Document]:
        metric = document["metric"]
        before = {model["name"]: model for model in earlier.get("models", []) if metric in model}
        if not (common := [name for name in models if name in before]):
            raise InputError(
                f"--against: no model in common. This run has {', '.join(models)}; "
                f"the saved report has {metric} for {', '.join(before) or 'none'}. NAME=FILE names a model."
            )
        for option in ("like", "gain") if document["command"] == "rank" else ("top", "top_overall"):
            if document["settings"].get(option) != earlier.get("settings", {}).get(option):
                flag = option.replace("_", "-")
                raise InputError(f"--against: the two runs differ in --{flag}, so their {metric} cannot be compared.")
        now, then = document["fingerprint"], earlier.get("fingerprint", {})
        same_rows = bool(shared := now.keys() & then.keys()) and all(now[key] == then[key] for key in shared)
        if not same_rows:
            document["notes"].append(
                "The test rows differ from those of the saved report (their fingerprints differ), so the comparison "
                "allows for both runs' sampling error. To compare on the same rows, use --split hash or a fixed --test."
            )
        checks = []
        for name in common:
            new, old = models[name][metric], before[name][metric]
            noise = 0.0 if same_rows else math.hypot(*(_margin(run, metric) for run in (models[name], before[name])))
            allowed = self._tolerance + noise
            condition = f"{metric} no worse than before by more than {allowed:.6g}"
            if new is None or old is None:
                checks.append(_check(name, condition, new, False, f"{name}: {metric} is undefined in one of the runs."))
                continue
            passed = (new - old if metric == "rmse" else old - new) <= allowed + _ROUNDING
            verdict = "within" if passed else "worse by more than"
            message = f"{name}: {metric} went from {old:.6g} to {new:.6g}, {verdict} the {allowed:.6g} allowed."
            checks.append(_check(name, condition, new, passed, message))
        return checks


def _required(condition: Condition, model: Document) -> Document:
    figures = {"missing": 0, "extra": 0, "duplicate": 0}  # A baseline predicts every row, once.
    for key, value in model.items():
        if isinstance(value, dict):
            figures |= {f"{key}.{inner}": figure for inner, figure in value.items()}
            figures |= value if key in ("join", "lists") else {}
        elif key != "name":
            figures[key] = value
    figures = {key: value for key, value in figures.items() if not isinstance(value, list) and "interval" not in key}
    if condition.figure not in figures:
        known = ", ".join(key for key in figures if not key.startswith(("join.", "lists.")) and "difference" not in key)
        raise UsageError(f'--require: there is no figure "{condition.figure}". There are: {known}.')
    name, value = model["name"], figures[condition.figure]
    passed = value is not None and _OPERATORS[condition.comparison](value, condition.limit)
    digits = 15 if value and math.isclose(value, condition.limit, rel_tol=1e-5) else 6
    written = "undefined" if value is None else f"{value:.{digits}g}"
    message = f"{name}: {condition.figure} is {written}, which {'meets' if passed else 'fails'} {condition}."
    return _check(name, str(condition), value, passed, message)


def _margin(model: Document, metric: str) -> float:
    interval = model.get(f"{metric}_interval")
    return float(max(interval[1] - model[metric], model[metric] - interval[0])) if interval else 0.0


def _check(model: str, condition: str, value: float | None, passed: bool, message: str) -> Document:
    return {
        "model": model,
        "condition": condition,
        "value": value,
        "passed": bool(passed),
        "message": message,
    }
