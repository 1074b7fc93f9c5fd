"""From predictions to a report's models. `evaluate` and `score` both end here."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fasteval.jobs.comparison import best_of, compared
from fasteval.jobs.slices import Slicing
from fasteval.jobs.titles import Titles
from fasteval.metrics.intervals import Moments
from fasteval.metrics.tally import Tally, group_errors
from fasteval.scale import RatingScale
from fasteval.shards.shard import Shard
from fasteval.shards.summary import Totals
from fasteval.splits.folds import FOLD

SLICE = "slice:"
_ROWS, _ERRORS, _ABSOLUTE, _SQUARES = range(4)
_WORST_ITEMS, _LEAST_ITEM_ROWS = 10, 5


class Predicted(NamedTuple):
    name: str
    values: pl.Series
    cold: pl.Series | None = None
    kept: pl.Series | None = None  # the rows that it is scored on, if not all


class ModelScores(NamedTuple):
    tallies: dict[int, Tally]  # by fold
    cold: dict[int, int] | None
    users: int
    user_rmses: float  # their sum
    slices: dict[str, dict[Any, Any]]
    items: Totals | None


class Scores(NamedTuple):
    models: dict[str, ModelScores]
    # By user: each model's squared errors, then the rows (of each model, where their rows differ).
    users: Moments | None


@dataclass(frozen=True)
class Scoring:
    scale: RatingScale
    like: float | None
    average: str
    slicings: Sequence[Slicing]
    by_item: bool
    folds: int = 1
    same_rows: bool = True

    def summarise(self, shard: Shard, rows: pl.DataFrame, predictions: Iterable[Predicted]) -> Scores:
        """The rows are in order of fold. Models come one at a time, so that their memory does too."""
        keys = {}
        for slicing in self.slicings:
            codes, keys[slicing.by] = slicing.coded(rows[SLICE + slicing.by])
            rows = rows.with_columns(codes.alias(SLICE + slicing.by))
        models, squares, counts, present = {}, [], [], None
        for name, values, cold, kept in predictions:
            scored = rows.with_columns(prediction=values, cold=cold)
            scored = scored if kept is None else scored.filter(kept)
            users, rmses = 0, 0.0
            if "user_code" in rows:
                sums = _sums(scored, "user_code", shard.codes("user").size)
                if present is None or not self.same_rows:
                    present = (
                        np.flatnonzero(sums[:, _ROWS]) if self.same_rows else np.unique(rows["user_code"].to_numpy())
                    )
                    counts.append(sums[:, _ROWS][present])
                squares.append(sums[:, _SQUARES][present])
                users, rmses = (
                    int(np.count_nonzero(counts[-1])),
                    float(np.sqrt(squares[-1] / counts[-1].clip(1)).sum()),
                )
            folds = dict(enumerate(self._by_fold(scored)))
            models[name] = ModelScores(
                {
                    fold: Tally(self.scale, like=self.like).update(part["rating"], part["prediction"])
                    for fold, part in folds.items()
                },
                None if cold is None else {fold: int(part["cold"].sum()) for fold, part in folds.items()},
                users,
                rmses,
                {by: _by_key(_sums(scored, SLICE + by, len(found)), found) for by, found in keys.items()},
                _by_item(scored, shard) if self.by_item and "item_code" in rows else None,
            )
        return Scores(models, Moments.of(squares + counts) if squares else None)

    def _by_fold(self, rows: pl.DataFrame) -> list[pl.DataFrame]:
        if self.folds == 1:
            return [rows]
        starts = [rows[FOLD].search_sorted(fold) for fold in range(self.folds)]
        return [rows[start:stop] for start, stop in zip(starts, [*starts[1:], rows.height], strict=True)]

    def figures(self, scores: Scores, titles: Titles, joins: Mapping[str, Any] | None = None) -> dict[str, Any]:
        pooled = {
            name: sum(model.tallies.values(), Tally()).figures(self.average) for name, model in scores.models.items()
        }
        best = best_of({name: found["rmse"] for name, found in pooled.items()}, lowest=True) if self.same_rows else None
        estimates = {
            name: scores.users.root_ratio(index, len(pooled) + (0 if self.same_rows else index))
            for index, name in enumerate(pooled)
            if scores.users is not None
        }
        models = []
        for name, model in scores.models.items():
            entry = {"name": name, "n": 0, "cold": model.cold and sum(model.cold.values())} | pooled[name]
            entry |= {
                "users": model.users or None,
                "user_rmse": model.user_rmses / model.users if model.users else None,
            }
            entry |= compared("rmse", name, estimates, best) if estimates else _unpaired(pooled, name, best)
            if self.folds > 1:
                entry |= self._fold_figures(model)
            if joins and name in joins:
                entry["join"] = joins[name]
            if self.slicings:
                entry["slices"] = [
                    {"by": slicing.by, "slice": label} | _errors(model.slices[slicing.by][key])
                    for slicing in self.slicings
                    for key, label in slicing.ordered(model.slices[slicing.by], self.scale)
                ]
            if model.items is not None:
                entry["worst_items"] = _worst_items(model.items.frame, titles)
            models.append(entry)
        return {"metric": "rmse", "best": best, "models": models}

    def _fold_figures(self, model: ModelScores) -> dict[str, Any]:
        folds: list[dict[str, Any]] = [
            {"fold": fold + 1, "cold": model.cold and model.cold[fold]} | tally.figures(self.average)
            for fold, tally in sorted(model.tallies.items())
        ]
        rmses = [fold["rmse"] for fold in folds if fold["n"]]
        return {"folds": folds, "fold_rmse_std": statistics.stdev(rmses) if len(rmses) > 1 else None}


def _sums(rows: pl.DataFrame, codes: str, groups: int) -> Any:
    return (
        group_errors(rows["rating"], rows["prediction"], rows[codes], groups) if rows.height else np.zeros((groups, 4))
    )


def _by_key(sums: Any, keys: pl.Series) -> dict[Any, Any]:
    return {keys[int(code)]: sums[code].copy() for code in np.flatnonzero(sums[:, _ROWS])}


def _by_item(rows: pl.DataFrame, shard: Shard) -> Totals:
    items = shard.codes("item").ids
    sums = _sums(rows, "item_code", len(items))
    table = pl.DataFrame({"item": items, "n": sums[:, _ROWS], "errors": sums[:, _ERRORS], "squares": sums[:, _SQUARES]})
    return Totals(table.filter(pl.col("n") > 0), "item")


def _errors(sums: Any) -> dict[str, Any]:
    n, errors, absolute, squares = sums.tolist()
    return {"n": int(n), "rmse": math.sqrt(squares / n), "mae": absolute / n, "mean_error": errors / n}


def _unpaired(pooled: Mapping[str, Any], name: str, best: str | None) -> dict[str, Any]:
    """Without users there is no sampling unit, and so no interval."""
    if best is None or best == name:
        return {"rmse_interval": None}
    difference = pooled[name]["rmse"] - pooled[best]["rmse"]
    return {"rmse_interval": None, "rmse_difference": difference, "rmse_difference_interval": None}


def _worst_items(totals: pl.DataFrame, titles: Titles) -> list[dict[str, Any]]:
    n = pl.col("n")
    # One unlucky row says nothing about an item.
    judged = totals.filter(n >= pl.min_horizontal(n.max(), _LEAST_ITEM_ROWS))
    table = judged.select(
        "item", n.cast(pl.Int64), rmse=(pl.col("squares") / n).sqrt(), mean_error=pl.col("errors") / n
    )
    worst = table.lazy().sort(-pl.col("rmse").round(9), "item").head(_WORST_ITEMS)
    return titles.beside(worst).collect().to_dicts()
