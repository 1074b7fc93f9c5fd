"""Conditions that a pipeline sets on a report: `--require` and `--against`."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import Any

from fasteval import metric_table
from fasteval.errors import InputError, UsageError
from fasteval.report.conditions import Condition
from fasteval.report.document import (
    Check,
    Document,
    Figure,
    ModelFigures,
    figure_of,
    has_figure,
    has_same_rows,
    is_baseline,
)
from fasteval.report.result import Report, checked_document, document_of
from fasteval.report.wording import ROUNDING

Against = str | os.PathLike[str] | Report | dict[str, Any]


class Gates:
    """Holds a run's conditions. It is made first, so that a bad condition or saved report stops the run at once."""

    def __init__(self, require: Sequence[str], against: Against | None, tolerance: float) -> None:
        if not 0 <= tolerance < math.inf:
            raise UsageError(f"--tolerance is a number from 0 up, not {tolerance}.")
        if tolerance and against is None:
            raise UsageError("--tolerance goes with --against.")
        self._conditions, self._tolerance = [Condition.parse(text) for text in require], tolerance
        if isinstance(against, dict):
            against = Report(checked_document(against, "The report given as against"))
        elif not (against is None or isinstance(against, Report)):
            against = Report.load(against)
        self._earlier = None if against is None else document_of(against)

    def apply(self, document: Document, covered: Sequence[str]) -> None:
        """Add `checks` to the document. A condition that names no model applies to the `covered` ones."""
        if not (self._conditions or self._earlier):
            return
        models = {model["name"]: model for model in document["models"]}
        checks, counted = [], set()
        for condition in self._conditions:
            if unknown := [name for name in condition.named_models if name not in models]:
                raise UsageError(f'--require names "{unknown[0]}", but the models are: {", ".join(models)}.')
            others = [name for name in covered if name not in condition.named_models]
            if not (names := others if condition.own.model is None else [condition.own.model]):
                raise UsageError(f"--require {condition} covers no other model. Name one, as in 'new:{condition}'.")
            checks += [condition.check(name, models, document["best"] is not None) for name in names]
            if condition.own.figure.removeprefix("join.") == "missing":
                counted.update(names)
        if self._earlier:
            checks += self._compared(document, self._earlier, models)
        for name, model in models.items():
            if "join" in model and (missing := model["join"]["missing"]) and name not in counted:
                message = (
                    f"{name} has no prediction for {missing:,} rows. To allow that, add --require 'missing<={missing}'."
                )
                checks.append(_check(name, "missing==0", missing, False, message))
        document["checks"] = checks

    def _compared(self, document: Document, earlier: Document, models: dict[str, ModelFigures]) -> list[Check]:
        metric = document["metric"]
        before = {model["name"]: model for model in earlier.get("models", []) if has_figure(model, metric)}
        if not before:
            raise InputError(
                f"--against: the saved report has no {metric}. Save one with the same command and options."
            )
        saved = {"exclude_seen": False} | earlier["settings"]
        for option in _defining_options(document["command"], metric):
            if document["settings"].get(option) != saved.get(option):
                flag = option.replace("_", "-")
                raise InputError(f"--against: the two runs differ in --{flag}, so their {metric} cannot be compared.")
        for name in before.keys() & models.keys():
            if _meaning(models[name], metric) != _meaning(before[name], metric):
                raise InputError(
                    f"--against: the two runs differ in --like or --threshold, or in whether {name} predicts "
                    f"probabilities, so their {metric} cannot be compared."
                )
        names = self._comparable(document, before)
        if not has_same_rows(document, earlier):
            sign = ">=" if metric_table.metric(metric).higher_is_better else "<="
            document["notes"].append(
                "The test rows differ from those of the saved report, so a change may come from the rows as well as "
                "from the model. Only --tolerance is allowed for it. To gate changing data, score both models on the "
                f"same rows, with --require 'new:{metric}{sign}old:{metric}'."
            )
        return [
            self._no_worse(name, metric, figure_of(models[name], metric), figure_of(before[name], metric))
            for name in names
        ]

    def _comparable(self, document: Document, before: dict[str, ModelFigures]) -> list[str]:
        """Choose every supplied model or, where there is none, the baselines that both runs have."""
        names = [model["name"] for model in document["models"]]
        supplied = [model["name"] for model in document["models"] if not is_baseline(model)]
        common = [name for name in supplied or names if name in before]
        new = [name for name in supplied if name not in before]
        required = {condition.own.model for condition in self._conditions}
        if unchecked := [name for name in new if name not in required]:
            metric = document["metric"]
            example = f"{metric}>=0.2" if metric_table.metric(metric).higher_is_better else f"{metric}<=0.9"
            raise InputError(
                f"--against: the saved report has {', '.join(before)}, but not {', '.join(unchecked)}. "
                "Give a model its saved name with NAME=FILE or, if it is new, a condition of its own, "
                f"such as --require '{unchecked[0]}:{example}'."
            )
        if not (supplied or common):
            raise InputError(
                f"--against: no model in common. This run has {', '.join(names)}; "
                f"the saved report has {', '.join(before)}."
            )
        if new:
            document["notes"].append(f"The saved report lacks {', '.join(new)}, which only --require checks.")
        return common

    def _no_worse(self, name: str, metric: str, new: Figure, old: Figure) -> Check:
        allowed = self._tolerance
        condition = f"{metric} no worse than before by more than {allowed:.6g}"
        if new is None or old is None:
            return _check(name, condition, new, False, f"{name}: {metric} is undefined in one of the runs.")
        passed = metric_table.metric(metric).worsening(old, new) <= allowed + ROUNDING
        verdict = "within" if passed else "worse by more than"
        message = f"{name}: {metric} went from {old:.6g} to {new:.6g}, {verdict} the {allowed:.6g} allowed."
        return _check(name, condition, new, passed, message)


def _defining_options(command: str, metric: str) -> list[str]:
    """List the options that change what the figure means for every model."""
    if command == "rank":
        return ["like", "gain", "exclude_seen"]
    return ["top", "top_overall", "average"] if metric in metric_table.AVERAGED_KEYS else ["top", "top_overall"]


def _meaning(model: ModelFigures, metric: str) -> object:
    """Give what a figure depends on besides the rows and the predictions."""
    if (like := model.get("like")) is None:
        return None
    if metric in (entry.key for entry in metric_table.CUT_METRICS):
        return like["threshold"], like.get("cut", like["threshold"])
    is_of_labels = metric.startswith("like.") or (like.get("probabilities") and like["threshold"] > 1)
    return like["threshold"] if is_of_labels else None


def _check(model: str, condition: str, value: Figure, passed: bool, message: str) -> Check:
    return {
        "model": model,
        "condition": condition,
        "value": value,
        "passed": bool(passed),
        "message": message,
    }
