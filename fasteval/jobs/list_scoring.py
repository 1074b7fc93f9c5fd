"""From recommendation lists to a report's models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fasteval.baselines.base import TrainingRows
from fasteval.errors import InputError
from fasteval.io import ids
from fasteval.io.table import shown
from fasteval.jobs.comparison import best_of, compared, digests
from fasteval.jobs.slices import Slicing
from fasteval.kernels.partition import Partition
from fasteval.kernels.ranking import METRICS, score_lists
from fasteval.matching import repeated_pair
from fasteval.metrics.intervals import Moments
from fasteval.scale import NOISE
from fasteval.shards.shard import Shard
from fasteval.shards.summary import Totals
from fasteval.splits.folds import Split

_NO_CODES = np.empty(0, np.int32)


class Ranked(NamedTuple):
    scored: int
    known: int  # users in the truth or in a list
    moments: dict[str, Moments]  # by figure, over the models
    lists: dict[str, dict[str, int]]
    slices: dict[str, dict[Any, Any]]  # by slicing and key: the users, then each model's sums
    items: Totals  # 0 where in the catalogue, and the best rank in each model
    digests: dict[str, int]


@dataclass(frozen=True)
class Ranker:
    models: Mapping[str, str]
    cutoffs: Sequence[int]
    like: float | None
    gain: str
    seed: int
    slices: Sequence[Slicing]

    def __call__(self, shard: Shard) -> Ranked:
        users, items, ranges = shard.codes("user"), shard.codes("item"), shard.ranges()
        rows, catalogue = shard.coded("truth", "user"), "train" if "train" in shard.schemas else "truth"

        def grouped(table: str, values: Any) -> Partition:
            return Partition(users.columns[table], items.columns[table], values, ranges)

        gains: Any = rows["rating"].to_numpy() if self.gain == "rating" else np.ones(rows.height)
        if self.like is not None:
            gains = np.where(rows["rating"].to_numpy() >= self.like - NOISE, gains, 0.0)
        elif "rating" in rows:
            gains = np.where(rows["rating"].to_numpy() > 0, gains, 0.0)
        truth = grouped("truth", gains)
        seen = grouped("train", None) if catalogue == "train" else Partition(_NO_CODES, _NO_CODES, None, ranges)
        known, relevant, codes = np.zeros(users.size, bool), np.zeros(users.size, bool), rows["user_code"].to_numpy()
        known[codes] = relevant[codes[gains > 0]] = True
        in_truth = known.copy()
        scored, keys = np.flatnonzero(relevant), (ids.keys(users.ids), ids.keys(items.ids))

        outside = np.ones(items.size, np.int32)
        outside[items.columns[catalogue].to_numpy()] = 0
        ranks, figures, lists = {"item": items.ids, "outside": pl.Series(outside)}, [], {}
        for name, table in self.models.items():
            sign = 1 if "score" in shard[table] else -1
            offered = grouped(table, shard[table]["score"] if sign > 0 else -shard[table]["rank"])
            result = score_lists(offered, truth, seen, keys, (self.seed, int(ids.Purpose.TIES)), np.array(self.cutoffs))
            if result.conflict:
                user, item, scores = result.conflict
                pair = repeated_pair(shard, table, items.columns[table], user, item, sign * scores)
                raise InputError(f"{name} lists {pair}. Keep one.")
            strangers = int((result.has_list & ~in_truth).sum())
            known |= result.has_list
            counts = {field: getattr(result, field) for field in ("duplicate", "already_rated", "rated", "unrated")}
            lists[name] = {"rows": offered.rows, "missing": int((relevant & ~result.has_list).sum())} | counts
            lists[name]["strangers"] = strangers
            lists[name] |= _order_faults(shard[table]) | {"irrelevant": int((gains <= 0).sum())}
            ranks[f"list {len(figures)}"] = pl.Series(result.best_rank)
            figures.append(result.figures.reshape(len(self.cutoffs) * len(METRICS), users.size).take(scored, axis=1))
            del offered, result

        names = _figure_names(self.cutoffs)
        moments = {name: Moments.of([model[column] for model in figures]) for column, name in enumerate(names)}
        slices = {one.by: self._sliced(one, shard, rows, scored, figures) for one in self.slices}
        totals = Totals(pl.DataFrame(ranks), "item", "min")
        return Ranked(len(scored), int(known.sum()), moments, lists, slices, totals, digests(rows))

    def _sliced(
        self, slicing: Slicing, shard: Shard, rows: pl.DataFrame, scored: Any, figures: list[Any]
    ) -> dict[Any, Any]:
        codes, keys = slicing.coded(
            slicing.keys(rows, shard, TrainingRows(Split.given("train", "truth"), 0), None, None)
        )
        of_user = np.zeros(shard.codes("user").size, np.int32)
        of_user[rows["user_code"].to_numpy()] = codes.to_numpy()
        if len(mixed := np.flatnonzero(of_user[rows["user_code"].to_numpy()] != codes.to_numpy())):
            user = shown(rows["user"][int(mixed[0])])
            raise InputError(f"--by {slicing.by} needs one value for each user, but user {user} has several.")
        columns = [None, *(column for model in figures for column in model)]
        sums = np.column_stack([np.bincount(of_user[scored], column, len(keys)) for column in columns])
        return {keys[int(code)]: sums[code] for code in np.flatnonzero(sums[:, 0])}


def _order_faults(rows: pl.DataFrame) -> dict[str, int]:
    """Count the users whose ranks differ or are all the same, and the rows that a higher score follows."""
    if "rank" not in rows:
        return {"ordered": 0, "tied": 0, "contradicted": 0}
    rank, score = pl.col("rank"), pl.col("witness").fill_nan(None)
    users = rows.group_by("user").agg(differs=rank.min() < rank.max(), several=pl.col("item").n_unique() > 1)
    contradicted = 0
    if "witness" in rows:
        ordered = rows.sort("user", rank, -score)
        contradicted = ordered.select(((score.diff() > 0) & (pl.col("user") == pl.col("user").shift())).sum()).item()
    return {"ordered": int(users["differs"].sum()), "tied": int(users["several"].sum()), "contradicted": contradicted}


def is_reranking(counts: Mapping[str, int]) -> bool:
    """A few unrated pairs, as a blank rating in the truth leaves, do not make test pairs into recommendations."""
    return counts["rated"] >= 100 * counts["unrated"]


def _figure_names(cutoffs: Sequence[int]) -> list[str]:
    return [f"{metric}@{cutoff}" for cutoff in cutoffs for metric in METRICS]


def list_figures(found: Ranked, cutoffs: Sequence[int], slices: Sequence[Slicing], has_train: bool) -> dict[str, Any]:
    metric, names = f"ndcg@{cutoffs[-1]}", _figure_names(cutoffs)
    estimates = {
        figure: {name: moments.average(index) for index, name in enumerate(found.lists)}
        for figure, moments in found.moments.items()
    }
    best = best_of({name: estimate.value for name, estimate in estimates[metric].items()}, lowest=False)
    catalogue = found.items.frame.filter(outside=0)
    models = []
    for index, (name, counts) in enumerate(found.lists.items()):
        model: dict[str, Any] = {"name": name, "users": found.scored}
        for figure in names:
            model |= {figure: estimates[figure][name].value} | compared(figure, name, estimates[figure], best, high=1.0)
        model |= {f"coverage@{cutoff}": (catalogue[f"list {index}"] <= cutoff).mean() for cutoff in cutoffs}
        model["lists"] = {key: counts[key] for key in ("rows", "missing", "duplicate")}
        model["lists"]["already_rated"] = counts["already_rated"] if has_train else None
        model["reranking"] = is_reranking(counts)
        if slices:
            model["slices"] = [
                {"by": one.by, "slice": label, "users": int(sums[0])}
                | dict(zip(names, (sums[1 + index * len(names) :] / sums[0]).tolist(), strict=False))
                for one in slices
                for key, label in one.ordered(found.slices[one.by], None)
                for sums in [found.slices[one.by][key]]
            ]
        models.append(model)
    return {
        "users": {
            "scored": found.scored,
            "without_relevant": found.known - found.scored,
            "catalogue": catalogue.height,
        },
        "cutoffs": list(cutoffs),
        "reranking": any(model["reranking"] for model in models),
        "metric": metric,
        "best": best,
        "models": models,
    }
