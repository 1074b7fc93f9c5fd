"""Turns the merged sums of rating predictions into a report's models."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from fasteval.engine.dictionary import Totals
from fasteval.engine.steps import Table
from fasteval.errors import InputError
from fasteval.metrics.intervals import Estimate
from fasteval.metrics.tally import Tally
from fasteval.report.document import Findings, ModelFigures, figure_of, model_entry
from fasteval.scoring.comparison import best_of, comparisons, fingerprint, standing
from fasteval.scoring.errors import ErrorScoring, ModelScores, Scores
from fasteval.scoring.estimates import SCORED, auc_estimates, ratio_estimates
from fasteval.scoring.titles import Titles
from fasteval.splits.dataset import Dataset

_LEAST_ITEM_ROWS = 5


def error_findings(
    scoring: ErrorScoring,
    scores: Scores,
    kept: Mapping[str, Table],
    dataset: Dataset,
    titles: Titles,
    joins: Mapping[str, Any] | None = None,
) -> Findings:
    """Finish the figures from the shards' merged `scores`, and the tables that they `kept`."""
    main, names = scoring.metric or "rmse", list(scores.models)
    curves = {}
    pooled = {name: _pooled(model, scoring.average) for name, model in scores.models.items()}
    for name, model in scores.models.items():
        if scoring.liking is not None and model.like is not None and pooled[name]["n"]:
            curves[name] = scoring.liking.curve(name, model.like, dataset.engine, kept)
            pooled[name]["like"] |= scoring.liking.figures(name, model.like, curves[name])
    estimates = {key: ratio_estimates(key, found, names, scoring.same_rows) for key, found in scores.users.items()}
    if SCORED in kept:
        estimates[main] = auc_estimates(dataset.engine, kept[SCORED], curves)
    best = best_of(main, {name: figure_of(pooled[name], main) for name in names}) if scoring.same_rows else None
    if scoring.same_rows and best is None and pooled[names[0]]["n"]:
        raise InputError(f"--metric {main} is undefined on these rows for every model. Choose another.")

    reference = scoring.reference or best
    compared = [_compared(scoring, key, pooled, estimates.get(key, {}), reference) for key in scoring.compared_keys]
    slices = list(_slices(scoring, scores, dataset, reference))
    models: list[ModelFigures] = []
    for name, model in scores.models.items():
        counts = {"n": pooled[name]["n"], "cold": None if model.cold is None else sum(model.cold.values())}
        users = {"users": model.users or None, "user_rmse": model.user_rmses / model.users if model.users else None}
        details: dict[str, object] = {"join": joins[name]} if joins and name in joins else {}
        if len(model.tallies) > 1:
            details |= _folds(model, scoring)
        if scoring.slicings:
            details["slices"] = [one[name] for one in slices if name in one]
        if model.items is not None:
            details["worst_items"] = _worst_items(model.items, dataset, titles)
        models.append(model_entry(name, counts, pooled[name], users, *(one[name] for one in compared), details))
    return {"fingerprint": fingerprint(scores.digests)} | standing(main, best, scoring.reference) | {"models": models}


def _pooled(model: ModelScores, average: str) -> dict[str, Any]:
    figures = sum(model.tallies.values(), Tally()).figures(average)
    if model.pairs is not None:
        figures["fcp"] = model.pairs[0] / model.pairs[1] if model.pairs[1] else None
    return figures


def _compared(
    scoring: ErrorScoring,
    key: str,
    figures: Mapping[str, Mapping[str, Any]],
    estimates: Mapping[str, Estimate],
    reference: str | None,
) -> dict[str, dict[str, object]]:
    """Compare the models with the reference, but not errors against labels with errors against ratings."""
    values, liking = {name: figure_of(own, key) for name, own in figures.items()}, scoring.liking
    apart = {}
    if liking is not None and reference is not None and key == "rmse":
        apart = {name: value for name, value in values.items() if not liking.is_alike(name, reference)}
    alike = {name: value for name, value in values.items() if name not in apart}
    return comparisons(key, alike, estimates, reference) | comparisons(key, apart, estimates, None)


def _folds(model: ModelScores, scoring: ErrorScoring) -> dict[str, object]:
    folds = []
    for fold, tally in sorted(model.tallies.items()):
        figures = tally.figures(scoring.average)
        if scoring.liking is not None:
            figures["like"]["threshold"] = scoring.liking.like  # A tally of labels knows only that 1 is liked.
        folds.append({"fold": fold + 1, "cold": None if model.cold is None else model.cold[fold]} | figures)
    rmses = [tally.rmse for tally in model.tallies.values() if tally.n]
    return {"folds": folds, "fold_rmse_std": statistics.stdev(rmses) if len(rmses) > 1 else None}


def _slices(
    scoring: ErrorScoring, scores: Scores, dataset: Dataset, reference: str | None
) -> Iterator[dict[str, dict[str, object]]]:
    """Yield each slice's entry for every model that has rows in it."""
    names = list(scores.models)
    for slicing in scoring.slicings:
        errors, all_moments = scores.slices[slicing.by]
        for place, label in slicing.ordered(errors, dataset):
            own = zip(names, errors.sums[place].tolist(), strict=True)
            figures = {name: _slice_figures(*sums) for name, sums in own if sums[0]}
            entries: dict[str, dict[str, object]] = {name: {"by": slicing.by, "slice": label} for name in figures}
            moments = all_moments.find(errors.dictionary, place)
            for key in scoring.slice_keys:
                estimates = ratio_estimates(key, moments[key], names, scoring.same_rows) if moments else {}
                for name, comparison in _compared(scoring, key, figures, estimates, reference).items():
                    entries[name] |= figures[name] | comparison
            yield entries


def _slice_figures(n: float, errors: float, absolute: float, squares: float) -> dict[str, float]:
    return {"n": int(n), "rmse": math.sqrt(squares / n), "mae": absolute / n, "mean_error": errors / n}


def _worst_items(items: Totals, dataset: Dataset, titles: Titles) -> list[dict[str, Any]]:
    counts = items.sums[:, 0]
    # One unlucky row says nothing about an item.
    judged = np.flatnonzero(counts >= np.clip(counts.max(initial=1), 1, _LEAST_ITEM_ROWS))
    n, errors, _, squares = items.sums[judged].T
    figures = pl.DataFrame({"n": n.astype(np.int64), "rmse": np.sqrt(squares / n), "mean_error": errors / n})
    return titles.leaders(dataset, items.dictionary.ids.take(judged), figures, figures["rmse"].round(9))
