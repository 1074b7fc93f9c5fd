"""The step that labels each batch, sums what it can, and keeps only the rows that later steps need."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fasteval.engine.budget import Budget
from fasteval.engine.dictionary import Totals
from fasteval.engine.needs import Needs
from fasteval.engine.rows import ROW, Array, Ids, Rows, beside, row_count, where
from fasteval.engine.steps import Batch
from fasteval.engine.summary import merge
from fasteval.kernels.grouping import sum_training
from fasteval.metrics.survey import Survey
from fasteval.splits.base import LABEL, TRAINING, Fold, Split
from fasteval.splits.items import ItemSums

# The tables that it keeps by user.
HELD, TRAINING_ROWS, USER_SUMS = "held", "training rows", "user sums"


class Sums(NamedTuple):
    """By label: the rows, their ratings, and each item's count and sum."""

    rows: Array
    survey: Survey | None
    items: Totals | None


class Summation:
    """Adds labelled rows to one worker's sums."""

    def __init__(self, label_count: int, by_item: bool, budget: Budget) -> None:
        self._label_count = label_count
        self._rows = np.zeros(label_count, np.int64)
        self._survey: Survey | None = None
        self._items = ItemSums(label_count, budget) if by_item else None

    def add(self, rows: Rows, labels: Array) -> None:
        if "rating" in rows:
            survey = Survey.of(rows["rating"], labels, self._label_count)
            self._survey = merge(self._survey, survey)
            self._rows += survey.rows
        else:
            self._rows += np.bincount(labels, minlength=self._label_count)
        if self._items is not None:
            self._items.add(Ids.of(rows, "item"), labels, ratings_of(rows))

    def total(self) -> Sums:
        return Sums(self._rows, self._survey, None if self._items is None else self._items.total())


class Labelling:
    def __init__(self, split: Split, needs: Needs, budget: Budget) -> None:
        self._split, self._needs = split, needs
        self._summation = Summation(split.label_count, needs.item_sums, budget)

    def add(self, batch: Batch) -> None:
        needs, labels = self._needs, self._split.label(batch.rows, batch.first_row)
        self._summation.add(batch.rows, labels)
        rows = beside(batch.rows, {}, without=() if needs.kept_times else ["timestamp"])
        more = {LABEL: labels} if self._split.label_count > 2 else {}
        if needs.row_numbers:
            more[ROW] = np.arange(batch.first_row, batch.first_row + len(labels))
        batch.keep_by_user(HELD, where(beside(rows, more), labels != TRAINING))
        if needs.training_rows:
            batch.keep_by_user(TRAINING_ROWS, where(rows, labels == TRAINING))
        if needs.user_sums:
            batch.keep_by_user(USER_SUMS, summed_runs(rows, labels, Fold()))

    def total(self) -> Sums:
        return self._summation.total()


def summed_runs(rows: Rows, labels: Array, fold: Fold) -> Rows:
    """Give a user, `n` and `sum` for each run of one user's rows, counting those that train in the fold."""
    users = Ids.of(rows, "user")
    starts = users.runs()
    counts, sums = np.empty((2, len(starts) - 1))
    sum_training(starts, ratings_of(rows), labels, fold.test, fold.limit, counts, sums)
    return users.take(starts[:-1]).columns("user") | {"n": counts, "sum": sums}


def ratings_of(rows: Rows) -> Array:
    """Give the ratings, or zeros for a log, in which only the counts matter."""
    return rows["rating"] if "rating" in rows else np.zeros(row_count(rows))
