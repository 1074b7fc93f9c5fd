"""Exact ROC and precision–recall figures, without ever holding all of a model's scores.

Each shard keeps its distinct scores with their counts. They are dealt out again by ranges of score, and each range is
swept by itself, knowing only how many rows lie above it.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from fasteval.engine.groups import Groups
from fasteval.engine.rows import Array, Rows, row_count, taken
from fasteval.engine.steps import Batch, Engine, Shard, Table, summing
from fasteval.kernels.ranking import find_cuts, weigh_others_above
from fasteval.metrics.ranking import Side, Sweep, sweep
from fasteval.report.document import CurvePoint

_RANGES = "ranges"
_SAMPLE = 256
# The document gets a point at every 2% of either class. Intervals are worked out from ten times as many.
_STEPS, _SHOWN_STEPS = 500, 50


def counted_scores(scores: Array, is_liked: Array) -> Rows:
    """Give each of some ascending scores once, with its liked and other rows."""
    ends = np.append(np.flatnonzero(scores[1:] != scores[:-1]), len(scores) - 1)
    liked = np.diff(np.cumsum(is_liked, dtype=np.float64)[ends], prepend=0)
    return {"score": scores[ends], "liked": liked, "others": np.diff(ends, prepend=-1) - liked}


def sample_of(counted: Rows) -> Array:
    return counted["score"][:: max(1, row_count(counted) // _SAMPLE)].copy()


@dataclass(frozen=True)
class Curve:
    liked: float
    others: float
    ordered_pairs: float
    precisions: float
    best: tuple[float, float]  # the best F1, and the highest threshold that gives it
    points: Array  # as a sweep gives them, by falling threshold

    @classmethod
    def of(cls, engine: Engine, counted: Table, sample: Array) -> Curve:
        sample = np.sort(sample)
        counts, kept = engine.replay(counted, summing(partial(_deal, sample)), last_time=True)
        found = engine.shards(kept, 48).reduce(partial(_sweep_range, sample, counts))
        points, (liked, others) = np.concatenate(found.points), counts.sum(axis=0).tolist()
        falling = points[np.argsort(-points[:, 0])]
        return cls(liked, others, found.ordered_pairs, found.precisions, max(found.best), falling)

    @property
    def auc(self) -> float | None:
        return self.ordered_pairs / (self.liked * self.others) if self.liked and self.others else None

    @property
    def average_precision(self) -> float | None:
        return self.precisions / self.liked if self.liked else None

    def shown_points(self) -> list[CurvePoint]:
        if self.auc is None:
            return []
        marks = self.points[:, 1:3] * _SHOWN_STEPS // (self.liked, self.others)
        return [
            {"threshold": cut, "fpr": fp / self.others, "recall": tp / self.liked, "precision": tp / (tp + fp)}
            for cut, tp, fp, _, _ in self.points[np.diff(marks, axis=0, prepend=0).any(axis=1)].tolist()
        ]

    def influences(self, scores: Array, is_liked: Array) -> Array:
        """Give each row's influence on the AUC, after DeLong, from its place among the other class."""
        assert self.auc is not None
        rising, found, above = self.points[::-1].copy(), np.empty(len(scores), np.int32), np.empty(len(scores))
        find_cuts(scores, rising[:, 0].copy(), found)
        weigh_others_above(scores, is_liked, found, rising, above)
        of_liked = (1 - above / self.others - self.auc) / self.liked
        return np.asarray(np.where(is_liked, of_liked, (above / self.liked - self.auc) / self.others))


def _edges(sample: Array, ranges: int) -> Array:
    return taken(sample, np.arange(1, ranges) * len(sample) // ranges)


def _deal(sample: Array, batch: Batch) -> Array:
    """Keep a shard's counted scores by range, and count each range's liked and other rows."""
    rows = batch.rows
    inner = np.searchsorted(rows["score"], _edges(sample, batch.buckets))
    starts = np.array([0, *inner, row_count(rows)], np.uint32)
    batch.keep(_RANGES, rows, Groups(starts, None))
    return np.column_stack([np.diff(np.append(0, rows[side].cumsum())[starts]) for side in ("liked", "others")])


def _sweep_range(sample: Array, counts: Array, shard: Shard) -> Sweep:
    rows = shard[_RANGES]
    if not row_count(rows):
        return Sweep(0.0, 0.0, [], [])
    order = np.argsort(rows["score"])
    scores, liked, others = (taken(rows[column], order) for column in ("score", "liked", "others"))
    highest = np.searchsorted(_edges(sample, len(counts)), scores[-1], side="right")
    totals, above = tuple(counts.sum(axis=0).tolist()), tuple(counts[highest + 1 :].sum(axis=0).tolist())
    return sweep(Side(scores, liked), Side(scores, others), totals, above, _STEPS)
