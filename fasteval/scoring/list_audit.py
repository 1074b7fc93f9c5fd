"""Counts how one model's lists meet the truth and the training rows, and finds where their order is in doubt."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from fasteval.engine.groups import Groups
from fasteval.engine.rows import Array, Ids, Rows, take, taken
from fasteval.report.document import ListCounts
from fasteval.scoring.supplied import pair_frame
from fasteval.scoring.toplists import Ranked, TopLists


class ListAudit(NamedTuple):
    rows: int
    missing: int  # users who have a relevant item but no list
    short: int  # those whose list ends before the largest cut-off
    strangers: int  # users who have a list but are not in the truth
    duplicate: int
    already_rated: int
    shown: int  # pairs within the largest cut-off
    shown_seen: int  # those that are in training
    rated: int  # listed pairs that are in the truth
    unrated: int  # those that are not, though their user is
    ordered: int  # users whose list has several ranks
    long: int  # users whose list has several items
    contradicted: int  # places where the score beside the rank would have put another item
    conflicts: list[tuple[pl.DataFrame, list[float]]]  # a pair from each shard, and the values that it was given
    twice: list[Ids]  # a user from each shard who has two different lists

    @classmethod
    def of(
        cls, rows: Rows, lists: TopLists, scores: Array, top: Ranked, depth: int, seed: int, has_places: bool
    ) -> ListAudit:
        truth, pairs, given = lists.truth, lists.pairs, lists.given_lengths
        rated, ordered, contradicted = lists.count_where(lists.at < len(truth.pairs)), 1, 0
        if "rank" in rows:
            starts = lists.starts[:-1][given > 0]
            ordered = int(np.count_nonzero(np.minimum.reduceat(scores, starts) < np.maximum.reduceat(scores, starts)))
        if "witness" in rows:
            witness = pairs.groups.sort(rows["witness"])
            by_witness = lists.top(np.nan_to_num(witness, nan=-np.inf), depth, seed)
            contradicted = int(np.count_nonzero(taken(witness, top.row) < taken(witness, by_witness.row)))
        is_scored, has_list = truth.relevant > 0, given[: truth.user_count] > 0
        lengths = lists.lengths[: truth.user_count]
        return cls(
            rows=lists.count,
            missing=int(np.count_nonzero(is_scored & ~has_list)),
            short=int(np.count_nonzero(is_scored & has_list & (lengths < depth))),
            strangers=len(given) - truth.user_count,
            duplicate=pairs.repeats,
            already_rated=lists.seen_count,
            shown=len(top.row),
            shown_seen=0 if lists.is_seen is None else int(np.count_nonzero(lists.is_seen[top.row])),
            rated=rated,
            unrated=int(lengths.sum()) - rated,
            ordered=ordered,
            long=int(np.count_nonzero(given > 1)),
            contradicted=contradicted,
            conflicts=_conflicts(rows, pairs.groups, pairs.firsts, scores) if pairs.repeats else [],
            twice=_listed_twice(rows, lists, scores, top) if has_places else [],
        )

    @property
    def is_reranking(self) -> bool:
        """Up to a tenth of unrated pairs, as filtering the truth leaves, do not make test pairs recommendations."""
        return self.rated > 0 and self.rated >= 9 * self.unrated

    def counts(self, has_training: bool) -> ListCounts:
        return {
            "rows": self.rows,
            "missing": self.missing,
            "short": self.short,
            "duplicate": self.duplicate,
            "already_rated": self.already_rated if has_training else None,
            "shown": self.shown,
            "shown_seen": self.shown_seen if has_training else None,
        }


def _conflicts(rows: Rows, groups: Groups, firsts: Array, scores: Array) -> list[tuple[pl.DataFrame, list[float]]]:
    if not len(differing := np.flatnonzero(scores != scores[firsts])):
        return []
    values = np.unique(scores[firsts == firsts[differing[0]]])
    pair = pair_frame(take(rows, groups.row_at(differing[0])))
    return [(pair, (values if "score" in rows else -values).tolist())]


def _listed_twice(rows: Rows, lists: TopLists, scores: Array, top: Ranked) -> list[Ids]:
    """Two items share a place only if they come from different lists."""
    places = taken(scores, top.row)
    shared = np.flatnonzero((places[1:] == places[:-1]) & (top.rank[1:] > 1))
    if not len(shared):
        return []
    return [Ids.of(rows, "user").take(lists.pairs.groups.row_at(top.row[shared[0]]))]
