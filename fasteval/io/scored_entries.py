"""Tells list entries such as `102:0.9`, which are an item and its score, from ids that hold a colon."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from fasteval.io.table import NUMBER, Batch

_SCORED = r"^(?P<item>.+):(?P<score>[^:]+)$"


@dataclass(frozen=True)
class Colons:
    """What the colons in the entries of the first lists suggest."""

    per_entry: float = 0.0
    may_mark_scores: bool = False
    has_fractions: bool = False

    @classmethod
    def of(cls, lists: Iterable[Sequence[str]]) -> Colons:
        entries = [(row, entry) for row, held in enumerate(lists) for entry in held]
        cut = [(row, *entry.strip().rpartition(":")) for row, entry in entries]
        scores = {(row, item): score for row, item, _, score in cut if item and NUMBER.fullmatch(score.strip())}
        # Items differ within a list, whereas a prefix such as that of movie:102 repeats.
        items_differ = 2 * len(scores) > len(entries) and len({item for _, item in scores}) > 1
        has_fractions = any(re.search(r"\.\d", score) for score in scores.values())
        return cls(colons_per_id([entry for _, entry in entries]), items_differ, has_fractions)


def colons_per_id(ids: Sequence[str]) -> float:
    return sum(one.count(":") for one in ids) / max(len(ids), 1)


def split_scores(batch: Batch, lists: pl.Series) -> pl.Series:
    """Cut each entry at its last colon, into a struct of the item and the score."""
    lists = lists.cast(pl.List(pl.String))
    unscored = lists.list.eval(pl.element().filter(~pl.element().str.contains(_SCORED))).list.first()
    if unscored.count():
        problem = "the entry {} is not item:score, as the others are"
        raise batch.fault(unscored.is_not_null(), unscored, problem, "Give every item a score.")
    return lists.list.eval(pl.element().str.extract_groups(_SCORED))
