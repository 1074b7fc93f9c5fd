"""From recommendation lists to a report's models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from fasteval.engine.groups import Dictionary, Groups, Totals
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Array, Ids, Rows, take, taken
from fasteval.engine.steps import Shard
from fasteval.metric_table import LIST_METRICS
from fasteval.metrics.intervals import Moments
from fasteval.report.document import Findings, ListCounts, model_entry
from fasteval.scale import NOISE
from fasteval.scoring.comparison import best_of, compared, digests, fingerprint
from fasteval.scoring.matching import unsorted_row
from fasteval.scoring.slices import Slicing
from fasteval.scoring.stacked import unstacked
from fasteval.scoring.supplied import pair_frame
from fasteval.scoring.toplists import Hits, Ranked, Relevance, TopLists
from fasteval.splits.dataset import Dataset
from fasteval.splits.labelling import HELD, TRAINING_ROWS
from fasteval.splits.sides import TestRows


class ListSource(NamedTuple):
    """Where a model's lists are."""

    table: str
    may_repeat_items: bool
    has_places: bool  # whether the ranks are places in one row's list
    stacked_as: str | None


class ListAudit(NamedTuple):
    rows: int
    missing: int  # users who have a relevant item but no list
    strangers: int  # users who have a list but are not in the truth
    duplicate: int
    already_rated: int
    rated: int  # listed pairs that are in the truth
    unrated: int  # those that are not, though their user is
    ordered: int  # users whose list has several ranks
    long: int  # users whose list has several items
    contradicted: int  # places where the score beside the rank would have put another item
    conflicts: list[tuple[pl.DataFrame, list[float]]]  # a pair from each shard, and the values that it was given
    twice: list[Ids]  # a user from each shard who has two different lists

    @property
    def is_reranking(self) -> bool:
        """A few unrated pairs, as a blank rating in the truth leaves, do not make test pairs into recommendations."""
        return self.rated >= 100 * self.unrated


class ListScores(NamedTuple):
    scored: int
    known: int  # users in the truth or in a list
    irrelevant: int  # truth rows
    moments: dict[str, Moments]  # by figure, over the models
    audits: dict[str, ListAudit]
    shown: dict[str, Totals]  # by model: how often each item is shown, at each cut-off
    slices: dict[str, Totals]  # by slicing: the users, then each model's sum of each figure
    mixed: dict[str, list[Ids]]  # by slicing: a user from each shard who is in several slices
    digests: dict[str, int]


@dataclass(frozen=True)
class ListScoring:
    models: Mapping[str, ListSource]
    cutoffs: Sequence[int]
    like: float | None
    gain: str
    seed: int
    slicings: Sequence[Slicing]
    has_training: bool

    @property
    def figure_keys(self) -> list[str]:
        return [f"{metric.key}@{cutoff}" for cutoff in self.cutoffs for metric in LIST_METRICS]

    def summarise(self, shard: Shard) -> ListScores:
        truth = shard.shared(HELD, Indexed)
        gains = self._gains(truth)
        relevance, everyone = Relevance(truth, gains, self.cutoffs[-1]), truth.users.copy()
        audits, shown, figures = {}, {}, []
        for table, names in groupby(self.models, lambda name: self.models[name].table):
            stacked = sorted(one.stacked_as for one in self.models.values() if one.table == table and one.stacked_as)
            parts = unstacked(shard[table], stacked)
            for name in names:
                rows = parts[self.models[name].stacked_as]
                lists = TopLists(rows, relevance)
                scores = lists.pairs.groups.sort(rows["score"] if "score" in rows else -rows["rank"])
                if self.models[name].may_repeat_items:
                    scores = lists.best_of_repeats(scores)
                top = lists.top(scores, self.cutoffs[-1], self.seed)
                hits = [Hits(lists, top, cutoff) for cutoff in self.cutoffs]
                figures.append([np.asarray(metric.of(each), np.float64) for each in hits for metric in LIST_METRICS])
                audits[name], shown[name] = self._audit(shard, rows, lists, scores, top), self._shown(lists, top)
                if self.models[name].has_places:
                    audits[name] = audits[name]._replace(twice=_listed_twice(rows, lists, scores, top))
                everyone.encode(lists.pairs.users.ids)
        moments = {key: Moments.of([model[index] for model in figures]) for index, key in enumerate(self.figure_keys)}
        sliced = {one.by: _sliced(one, shard, truth, relevance.relevant > 0, figures) for one in self.slicings}
        return ListScores(
            int(np.count_nonzero(relevance.relevant)),
            everyone.size,
            int(np.count_nonzero(gains <= 0)),
            moments,
            audits,
            shown,
            {by: totals for by, (totals, _) in sliced.items()},
            {by: mixed for by, (_, mixed) in sliced.items()},
            digests(truth.rows),
        )

    def findings(self, scores: ListScores, dataset: Dataset) -> Findings:
        main = f"ndcg@{self.cutoffs[-1]}"
        estimates = {
            key: {name: moments.average(index) for index, name in enumerate(self.models)}
            for key, moments in scores.moments.items()
        }
        best = best_of(main, {name: estimate.value for name, estimate in estimates[main].items()})
        # The catalogue is the items that occur in training or, without it, in the truth.
        in_catalogue = np.append(dataset.items.sums[:, 0 if self.has_training else 1, 0] > 0, False)
        models = []
        for index, (name, audit) in enumerate(scores.audits.items()):
            figures: dict[str, object] = {"users": scores.scored}
            for key in self.figure_keys:
                figures |= {key: estimates[key][name].value} | compared(key, name, estimates[key], best)
            shown = scores.shown[name].sums[
                in_catalogue[dataset.items.dictionary.find(scores.shown[name].dictionary.ids)]
            ]
            for cutoff, times in zip(self.cutoffs, shown.T, strict=True):
                figures[f"coverage@{cutoff}"] = int(np.count_nonzero(times)) / int(in_catalogue.sum())
            counts: ListCounts = {
                "rows": audit.rows,
                "missing": audit.missing,
                "duplicate": audit.duplicate,
                "already_rated": audit.already_rated if self.has_training else None,
            }
            slices = {"slices": self._slice_figures(scores, dataset, index)} if self.slicings else {}
            models.append(model_entry(name, figures, {"lists": counts, "reranking": audit.is_reranking}, slices))
        return {
            "fingerprint": fingerprint(scores.digests),
            "users": {
                "scored": scores.scored,
                "without_relevant": scores.known - scores.scored,
                "catalogue": int(in_catalogue.sum()),
            },
            "cutoffs": list(self.cutoffs),
            "reranking": any(audit.is_reranking for audit in scores.audits.values()),
            "metric": main,
            "best": best,
            "models": models,
        }

    def _gains(self, truth: Indexed) -> Array:
        if "rating" not in truth.rows:
            return np.ones(truth.count)
        ratings = truth.rows["rating"]
        is_relevant = ratings > 0 if self.like is None else ratings >= self.like - NOISE
        return np.where(is_relevant, ratings if self.gain == "rating" else 1.0, 0.0)

    def _audit(self, shard: Shard, rows: Rows, lists: TopLists, scores: Array, top: Ranked) -> ListAudit:
        truth, pairs, lengths = lists.truth, lists.pairs, lists.lengths
        rated, already_rated, ordered, contradicted = lists.count_where(lists.at < len(truth.pairs)), 0, 1, 0
        if self.has_training:
            already_rated = lists.count_where(pairs.are_among(shard[TRAINING_ROWS]))
        if "rank" in rows:
            starts = lists.starts[:-1][lengths > 0]
            ordered = int(np.count_nonzero(np.minimum.reduceat(scores, starts) < np.maximum.reduceat(scores, starts)))
        if "witness" in rows:
            witness = pairs.groups.sort(rows["witness"])
            by_witness = lists.top(np.nan_to_num(witness, nan=-np.inf), self.cutoffs[-1], self.seed)
            contradicted = int(np.count_nonzero(taken(witness, top.row) < taken(witness, by_witness.row)))
        return ListAudit(
            rows=lists.count,
            missing=int(np.count_nonzero((truth.relevant > 0) & (lengths[: truth.user_count] == 0))),
            strangers=len(lengths) - truth.user_count,
            duplicate=pairs.repeats,
            already_rated=already_rated,
            rated=rated,
            unrated=int(lengths[: truth.user_count].sum()) - rated,
            ordered=ordered,
            long=int(np.count_nonzero(lengths > 1)),
            contradicted=contradicted,
            conflicts=_conflicts(rows, pairs.groups, pairs.firsts, scores) if pairs.repeats else [],
            twice=[],
        )

    def _shown(self, lists: TopLists, top: Ranked) -> Totals:
        items = Dictionary()
        codes = items.encode(lists.pairs.item_ids.take(top.row))
        counts = [np.bincount(codes[top.rank <= cutoff], minlength=items.size) for cutoff in self.cutoffs]
        return Totals.of(items, np.column_stack(counts).astype(np.float64))

    def _slice_figures(self, scores: ListScores, dataset: Dataset, model: int) -> list[dict[str, object]]:
        keys = self.figure_keys
        return [
            {"by": slicing.by, "slice": name, "users": int(sums[0])}
            | dict(zip(keys, (sums[1 + model * len(keys) :] / sums[0]).tolist(), strict=False))
            for slicing in self.slicings
            for name, sums in slicing.named(scores.slices[slicing.by], dataset)
            if sums[0]
        ]


def _conflicts(rows: Rows, groups: Groups, firsts: Array, scores: Array) -> list[tuple[pl.DataFrame, list[float]]]:
    if not len(differing := np.flatnonzero(scores != scores[firsts])):
        return []
    values = np.unique(scores[firsts == firsts[differing[0]]])
    pair = pair_frame(take(rows, np.array([unsorted_row(groups, differing[0])])))
    return [(pair, (values if "score" in rows else -values).tolist())]


def _listed_twice(rows: Rows, lists: TopLists, scores: Array, top: Ranked) -> list[Ids]:
    """Two items share a place only if they come from different lists."""
    places = taken(scores, top.row)
    shared = np.flatnonzero((places[1:] == places[:-1]) & (top.rank[1:] > 1))
    if not len(shared):
        return []
    return [Ids.of(rows, "user").take(np.array([unsorted_row(lists.pairs.groups, top.row[shared[0]])]))]


def _sliced(
    slicing: Slicing, shard: Shard, truth: Indexed, scored: Array, figures: list[list[Array]]
) -> tuple[Totals, list[Ids]]:
    keys, codes = slicing.coded(shard, TestRows.whole(truth))
    of_user = np.zeros(truth.users.size, np.int32)
    of_user[truth.user_codes] = codes
    mixed = np.flatnonzero(of_user[truth.user_codes] != codes)[:1]
    columns = [None, *(column for model in figures for column in model)]
    sums = np.column_stack([np.bincount(of_user[scored], column, keys.size) for column in columns]).astype(np.float64)
    return Totals.of(keys, sums), [Ids.of(truth.rows, "user").take(mixed)] if len(mixed) else []
