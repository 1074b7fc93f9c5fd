"""Score top-N lists."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

import numpy as np
import polars as pl

from fasteval.baselines.base import TrainingRows
from fasteval.errors import InputError, UsageError
from fasteval.io import ids
from fasteval.io.read import Source
from fasteval.io.request import ReadOptions, Request, listed
from fasteval.io.table import shown
from fasteval.jobs.comparison import best_of, compared, digests, fingerprint
from fasteval.jobs.run import PathLike, Run, named_sources
from fasteval.jobs.slices import Slicing, slicings
from fasteval.kernels.partition import Partition
from fasteval.kernels.ranking import METRICS, score_lists
from fasteval.lists import require_count, require_seed
from fasteval.matching import repeated_pair
from fasteval.metrics.intervals import Moments
from fasteval.report.gates import Against, Gates
from fasteval.report.result import Report
from fasteval.scale import NOISE
from fasteval.shards.shard import Shard
from fasteval.shards.summary import Totals
from fasteval.splits.folds import Split


def rank(
    truth: Source,
    recommendations: Source | Mapping[str, Source],
    *,
    k: int | Sequence[int] = 10,
    like: float | None = None,
    gain: str = "binary",
    train: Source | None = None,
    seed: int = 42,
    by: str | Sequence[str] | None = None,
    require: str | Sequence[str] | None = None,
    against: Against | None = None,
    tolerance: float = 0.0,
    report: PathLike | None = None,
    force: bool = False,
    memory: str | int | None = None,
    temp_dir: PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Report:
    """Score each model's lists at every cut-off `k`. Models are given as for `score`."""
    with Run(rank, locals()) as run:
        cutoffs = sorted({require_count("-k", cutoff) for cutoff in listed(k) or [10]})
        if gain not in ("binary", "rating"):
            raise UsageError(f'--gain is binary or rating, not "{gain}".')
        if like is not None and not math.isfinite(like):
            raise UsageError(f"--like must be a finite number, not {like}.")
        slices, gates = slicings(listed(by), train is not None), Gates(listed(require), against, tolerance)
        if refused := [one.by for one in slices if set(one.needs) - {"user"}]:
            raise UsageError(
                f"Lists are scored by user, so --by takes user-activity or a user's column, not {refused[0]}."
            )

        rated = ("rating",) if like is not None or gain == "rating" else ()
        kept = tuple(column for one in slices for column in one.keeps)
        given = run.open("truth", truth, Request("truth", ("user", "item", *rated), () if rated else ("rating",), kept))
        files = named_sources(recommendations, "list")
        models = {name: f"list {index}" for index, (name, _, _) in enumerate(files)}
        if not models:
            raise UsageError("Give at least one file of recommendations.")
        for name, _, source in files:
            run.open(models[name], source, Request("recommendations", ("user", "item", "order")))
        if train is not None:
            run.open("train", train, Request("train", ("user", "item"), ("rating",)))

        shards = run.load(12 + 8 * len(cutoffs))
        found = shards.reduce(_Ranker(models, cutoffs, like, gain, require_seed(seed), slices))
        if not found.scored:
            raise InputError(f"No user has a relevant item in {given.name}. Lower --like.")
        for name, counts in found.lists.items():
            if counts["missing"] == found.scored:
                raise InputError(
                    f"{name} has a list for none of the {found.scored:,} users. "
                    "Look for lost leading zeros, or for user and item swapped."
                )
            if not counts["unrated"] and like is None:
                raise InputError(
                    f"Every pair in {name} is in the truth, so any order would look perfect. List unrated items too, "
                    "or give --like 4 to score it as a reranking of rated items."
                )
        run.notes += _leading_zeros(found.items.frame["item"])

        document = run.document(
            rows=run.rows(
                ["truth", "train"],
                run.inputs["train"].counts.used if train is not None else 0,
                given.counts.used,
            ),
            fingerprint=fingerprint(found.digests),
            **_figures(found, cutoffs, slices, train is not None),
        )
        gates.apply(document, list(models))
        return run.finish(document)


class _Ranked(NamedTuple):
    scored: int
    known: int  # users in the truth or in a list
    moments: dict[str, Moments]  # by figure, over the models
    lists: dict[str, dict[str, int]]
    slices: dict[str, dict[Any, Any]]  # by slicing and key: the users, then each model's sums
    items: Totals  # 0 where in the catalogue, and the best rank in each model
    digests: dict[str, int]


@dataclass(frozen=True)
class _Ranker:
    models: Mapping[str, str]
    cutoffs: Sequence[int]
    like: float | None
    gain: str
    seed: int
    slices: Sequence[Slicing]

    def __call__(self, shard: Shard) -> _Ranked:
        users, items, ranges = shard.codes("user"), shard.codes("item"), shard.ranges()
        rows, catalogue = shard.coded("truth", "user"), "train" if "train" in shard.schemas else "truth"

        def grouped(table: str, values: Any) -> Partition:
            return Partition(users.columns[table], items.columns[table], values, ranges)

        gains = rows["rating"].to_numpy() if self.gain == "rating" else np.ones(rows.height)
        if self.like is not None:
            gains = np.where(rows["rating"].to_numpy() >= self.like - NOISE, gains, 0.0)
        truth = grouped("truth", gains)
        seen = (
            grouped("train", None)
            if catalogue == "train"
            else Partition(*[users.ids[:0].cast(pl.Int32)] * 2, None, ranges)
        )
        known, relevant, codes = np.zeros(users.size, bool), np.zeros(users.size, bool), rows["user_code"].to_numpy()
        known[codes] = relevant[codes[gains > 0]] = True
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
                raise InputError(
                    f"{name} lists {repeated_pair(shard, table, items.columns[table], user, item, sign * scores)}. Keep one."
                )
            known |= result.has_list
            counts = {field: getattr(result, field) for field in ("duplicate", "already_rated", "unrated")}
            lists[name] = {"rows": offered.rows, "missing": int((relevant & ~result.has_list).sum())} | counts
            ranks[table] = pl.Series(result.best_rank)
            figures.append(result.figures.reshape(len(self.cutoffs) * len(METRICS), users.size).take(scored, axis=1))
            del offered, result

        names = _figure_names(self.cutoffs)
        moments = {name: Moments.of([model[column] for model in figures]) for column, name in enumerate(names)}
        slices = {one.by: self._sliced(one, shard, rows, scored, figures) for one in self.slices}
        totals = Totals(pl.DataFrame(ranks), "item", "min")
        return _Ranked(len(scored), int(known.sum()), moments, lists, slices, totals, digests(rows))

    def _sliced(
        self, slicing: Slicing, shard: Shard, rows: pl.DataFrame, scored: Any, figures: list[Any]
    ) -> dict[Any, Any]:
        codes, keys = slicing.coded(
            slicing.keys(rows, shard, TrainingRows(Split.given("train", "truth"), 0), None, None)
        )
        of_user = np.zeros(shard.codes("user").size, np.int32)
        of_user[rows["user_code"].to_numpy()] = codes.to_numpy()
        if len(mixed := np.flatnonzero(of_user[rows["user_code"].to_numpy()] != codes.to_numpy())):
            raise InputError(
                f"--by {slicing.by} needs one value for each user, but user {shown(rows['user'][int(mixed[0])])} has several."
            )
        columns = [None, *(column for model in figures for column in model)]
        sums = np.column_stack([np.bincount(of_user[scored], column, len(keys)) for column in columns])
        return {keys[int(code)]: sums[code] for code in np.flatnonzero(sums[:, 0])}


def _figure_names(cutoffs: Sequence[int]) -> list[str]:
    return [f"{metric}@{cutoff}" for cutoff in cutoffs for metric in METRICS]


def _figures(found: _Ranked, cutoffs: Sequence[int], slices: Sequence[Slicing], has_train: bool) -> dict[str, Any]:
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
        model["reranking"] = not counts["unrated"]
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


def _leading_zeros(items: pl.Series) -> list[str]:
    if items.dtype != pl.String:
        return []
    padded = items.filter(items.str.contains("^0.")).sort()
    twins = padded.filter(padded.str.strip_chars_start("0").is_in(items.implode()))
    if twins.is_empty():
        return []
    return [
        f"{len(twins):,} items, such as {shown(twins[0])}, also occur without their leading zeros, and count as "
        "different items. If one file has lost the zeros, read and write its ids as text."
    ]
