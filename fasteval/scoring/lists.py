"""From recommendation lists to a report's models."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fasteval.engine.budget import Budget
from fasteval.engine.dictionary import Dictionary, Totals
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Array, Rows
from fasteval.engine.steps import Shard
from fasteval.metric_table import EXPOSURE_METRICS, HIT_METRICS, SHOWN_METRICS, Metric
from fasteval.metrics.intervals import Estimate, Moments
from fasteval.report.document import Figure, Findings, model_entry
from fasteval.scale import NOISE
from fasteval.scoring.catalogue import Catalogue
from fasteval.scoring.comparison import best_of, comparisons, digests, fingerprint, standing
from fasteval.scoring.exposure import Exposure, Shown
from fasteval.scoring.list_audit import ListAudit
from fasteval.scoring.list_slices import ListSlices
from fasteval.scoring.slices import HeadAndTail, Slicing
from fasteval.scoring.stacked import unstacked
from fasteval.scoring.toplists import Hits, Ranked, Relevance, TopLists
from fasteval.splits.dataset import Dataset
from fasteval.splits.labelling import HELD, TRAINING_ROWS


class ListSource(NamedTuple):
    """Where a model's lists are."""

    table: str
    may_repeat_items: bool
    has_places: bool  # whether the ranks are places in one row's list
    stacked_as: str | None


class ListScores(NamedTuple):
    scored: int
    known: int  # users in the truth or in a list
    lesser: int  # truth rows that are not relevant, or that gain less than their user's best
    moments: dict[str, Moments]  # by figure, over the models
    audits: dict[str, ListAudit]
    shown: dict[str, Totals]  # by model: how often each item is shown, at each cut-off
    slices: dict[str, ListSlices]  # by slicing
    digests: dict[str, int]


@dataclass(frozen=True)
class ListScoring:
    models: Mapping[str, ListSource]
    baselines: Sequence[str]
    cutoffs: Sequence[int]
    metric: str
    reference: str | None
    like: float | None
    gain: str
    seed: int
    exclude_seen: bool
    slicings: Sequence[Slicing]
    catalogue: Catalogue | None  # None without training rows
    budget: Budget

    def summarise(self, shard: Shard) -> ListScores:
        truth, depth = shard.shared(HELD, Indexed), self.cutoffs[-1]
        gains = self._gains(truth)
        relevance, everyone = Relevance(truth, gains, depth), truth.users.copy()
        audits, shown, figures = {}, {}, []
        placed_hits: dict[str, list[tuple[Array, Array]]] = {}
        columns: dict[str, list[Array]] = {}
        for name, rows in self._rows(shard, truth):
            source = self.models.get(name)
            training = shard[TRAINING_ROWS] if self.catalogue and source else None
            lists = TopLists(rows, relevance, training, self.exclude_seen)
            scores = lists.pairs.groups.sort(rows["score"] if "score" in rows else -rows["rank"])
            if source and source.may_repeat_items:
                scores = lists.best_of_repeats(scores)
            top = lists.top(scores, depth, self.seed)
            hits = [Hits(lists, top, cutoff) for cutoff in self.cutoffs]
            figures.append([np.asarray(metric.of(each), np.float64) for each in hits for metric in HIT_METRICS])
            if any(isinstance(one, HeadAndTail) for one in self.slicings):
                for each in hits:
                    placed_hits.setdefault(f"recall@{each.cutoff}", []).append((each.user, lists.at[each.row]))
            for key, sums in self._shown_columns(lists, top):
                columns.setdefault(key, []).extend(sums)
            audits[name] = ListAudit.of(rows, lists, scores, top, depth, self.seed, bool(source and source.has_places))
            shown[name] = self._shown(lists, top)
            everyone.encode(lists.pairs.users.ids)
        by_user = {key: [model[index] for model in figures] for index, key in enumerate(self._keys(HIT_METRICS))}
        sliced = {}
        for one in self.slicings:
            if isinstance(one, HeadAndTail) and self.catalogue is not None:
                in_head = self.catalogue.are_in_head(relevance.pairs.item_ids)
                sliced[one.by] = ListSlices.of_head_and_tail(in_head, relevance, placed_hits)
            else:
                sliced[one.by] = ListSlices.of_users(one, shard, truth, relevance.relevant > 0, by_user, self.budget)
        return ListScores(
            int(np.count_nonzero(relevance.relevant)),
            everyone.size,
            self._count_lesser(truth, gains),
            {key: Moments.of(of_models) for key, of_models in (columns | by_user).items()},
            audits,
            shown,
            sliced,
            truth.derived(digests),
        )

    def findings(self, scores: ListScores, dataset: Dataset) -> Findings:
        # The catalogue is the items that occur in training or, without it, in the truth.
        in_catalogue = np.append(dataset.items.sums[:, 0 if self.catalogue else 1, 0] > 0, False)
        estimates, names = self._estimates(scores), [*self.models, *self.baselines]
        values: dict[str, dict[str, Figure]] = {
            key: {name: found[name].value if name in found else None for name in names}
            for key, found in estimates.items()
        }
        for name, shown in scores.shown.items():
            times = shown.sums[in_catalogue[dataset.items.dictionary.find(shown.dictionary.ids)]]
            for cutoff, column in zip(self.cutoffs, times.T, strict=True):
                exposure = Exposure(column, int(in_catalogue.sum()))
                for metric in self._available(EXPOSURE_METRICS):
                    values.setdefault(f"{metric.key}@{cutoff}", {})[name] = metric.of(exposure)
        best, models = best_of(self.metric, values[self.metric]), []
        reference = self.reference or best
        compared = {key: comparisons(key, found, estimates.get(key, {}), reference) for key, found in values.items()}
        sliced = [
            entry for one in self.slicings for entry in scores.slices[one.by].entries(one, dataset, names, reference)
        ]
        for name in names:
            figures: dict[str, object] = {"baseline": name in self.baselines, "users": scores.scored}
            for key, of_models in values.items():
                figures |= {key: of_models[name]} | compared[key][name]
            audit = scores.audits[name]
            figures["lists"] = audit.counts(self.catalogue is not None)
            figures["reranking"] = name in self.models and audit.is_reranking
            slices = {"slices": [entry[name] for entry in sliced]} if self.slicings else {}
            models.append(model_entry(name, figures, slices))
        found: Findings = {
            "fingerprint": fingerprint(scores.digests),
            "users": {
                "scored": scores.scored,
                "without_relevant": scores.known - scores.scored,
                "catalogue": int(in_catalogue.sum()),
            },
            "cutoffs": list(self.cutoffs),
            "reranking": any(model["reranking"] for model in models),
        }
        return found | standing(self.metric, best, self.reference) | {"models": models}

    def _available(self, metrics: Sequence[Metric]) -> list[Metric]:
        return [metric for metric in metrics if self.catalogue or not metric.needs_training]

    def _keys(self, metrics: Sequence[Metric]) -> list[str]:
        return [f"{metric.key}@{cutoff}" for cutoff in self.cutoffs for metric in self._available(metrics)]

    def _rows(self, shard: Shard, truth: Indexed) -> Iterator[tuple[str, Rows]]:
        for table, names in groupby(self.models, lambda name: self.models[name].table):
            stacked = sorted(one.stacked_as for one in self.models.values() if one.table == table and one.stacked_as)
            parts = unstacked(shard[table], stacked)
            yield from ((name, parts[self.models[name].stacked_as]) for name in names)
        for name in self.baselines:
            assert self.catalogue is not None
            yield name, self.catalogue.lists(name, truth, shard[TRAINING_ROWS], self.cutoffs[-1], self.seed)

    def _shown_columns(self, lists: TopLists, top: Ranked) -> Iterator[tuple[str, list[Array]]]:
        """Give each figure that is a mean over the users who have a list, beside the mark of those users."""
        if self.catalogue is None:
            return
        for cutoff in self.cutoffs:
            shown = Shown(self.catalogue, lists, top, cutoff)
            yield from ((f"{metric.key}@{cutoff}", [metric.of(shown), shown.has_list]) for metric in SHOWN_METRICS)

    def _estimates(self, scores: ListScores) -> dict[str, dict[str, Estimate]]:
        """Estimate each mean over users, for the models that have any to average."""
        names, moments = list(enumerate([*self.models, *self.baselines])), scores.moments
        estimates = {key: {name: moments[key].average(at) for at, name in names} for key in self._keys(HIT_METRICS)}
        for key in self._keys(SHOWN_METRICS):
            sums = moments[key]
            estimates[key] = {name: sums.ratio(2 * at, 2 * at + 1) for at, name in names if sums.mean[2 * at + 1]}
        return estimates

    def _count_lesser(self, truth: Indexed, gains: Array) -> int:
        is_lesser = gains <= 0
        if self.gain == "rating":
            np.maximum.at(best := np.zeros(truth.users.size), truth.user_codes, gains)
            is_lesser |= gains < best[truth.user_codes]
        return int(np.count_nonzero(is_lesser))

    def _gains(self, truth: Indexed) -> Array:
        if "rating" not in truth.rows:
            return np.ones(truth.count)
        ratings = truth.rows["rating"]
        is_relevant = ratings > 0 if self.like is None else ratings >= self.like - NOISE
        return np.where(is_relevant, ratings if self.gain == "rating" else 1.0, 0.0)

    def _shown(self, lists: TopLists, top: Ranked) -> Totals:
        items = Dictionary()
        codes = items.encode(lists.pairs.item_ids.take(top.row))
        counts = [np.bincount(codes[top.rank <= cutoff], minlength=items.size) for cutoff in self.cutoffs]
        return Totals.of(items, np.column_stack(counts).astype(np.float64))
