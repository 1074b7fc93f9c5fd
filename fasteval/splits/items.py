"""Sums ratings by item and label, within the memory budget."""

from __future__ import annotations

import threading

from fasteval.engine.budget import Budget
from fasteval.engine.dictionary import Totals
from fasteval.engine.rows import Array, Ids
from fasteval.engine.sketch import Sketch
from fasteval.engine.steps import common_to_pass
from fasteval.kernels.grouping import sum_by_label

_ID_BYTES, _LABEL_BYTES = 48, 20  # An item in a dictionary, and its count and sum, each with room to grow.
_OWN_TABLES_PERCENT = 10
_SKETCH_MARGIN = 1.06


class ItemSums:
    """One worker's sums. It has a table of its own while that is small, and then takes turns on a common one."""

    def __init__(self, label_count: int, budget: Budget) -> None:
        self._budget = budget
        self._own: Totals | None = Totals((label_count, 2))
        self._common = common_to_pass(_CommonTable, label_count, budget)
        self._common.workers += 1

    def add(self, items: Ids, labels: Array, ratings: Array) -> None:
        if (own := self._own) is not None:
            codes = own.dictionary.encode(items)
            if self._budget.holds(0, _OWN_TABLES_PERCENT, each_worker=own.dictionary.size * self._common.item_bytes):
                own.make_room()
                sum_by_label(codes, labels, ratings, own.sums)
                return
            self._hand_over()
        self._common.add(items, labels, ratings)

    def total(self) -> Totals | None:
        """Give the sums of all workers if this is the last to be asked, and otherwise None."""
        self._hand_over()
        self._common.workers -= 1
        return None if self._common.workers else self._common.total()

    def _hand_over(self) -> None:
        if self._own is not None:
            self._common.absorb(self._own)
            self._own = None


class _CommonTable:
    """Once it would outgrow the budget it only counts the items, so that the refusal names a size that is enough."""

    def __init__(self, label_count: int, budget: Budget) -> None:
        self.workers, self.item_bytes = 0, _ID_BYTES + _LABEL_BYTES * label_count
        self._budget, self._lock = budget, threading.Lock()
        self._table: Totals | Sketch = Totals((label_count, 2))

    def add(self, items: Ids, labels: Array, ratings: Array) -> None:
        with self._lock:
            if (placed := self._placed(items)) is not None:
                codes, sums = placed
                sum_by_label(codes, labels, ratings, sums)

    def absorb(self, other: Totals) -> None:
        """Add another table, whose newest items may have no sums yet."""
        with self._lock:
            if isinstance(self._table, Totals) and not self._table.dictionary.size and self._fits(other):
                self._table = other
                other.make_room()
            elif (placed := self._placed(other.dictionary.ids)) is not None:
                codes, sums = placed
                sums[codes[: len(other.sums)]] += other.sums

    def total(self) -> Totals:
        if isinstance(self._table, Totals):
            return self._table
        count = self._table.count
        what = f"The table of items, of which there are about {round(count, 2 - len(str(count))):,},"
        raise self._budget.refusal(count * _SKETCH_MARGIN * self.item_bytes, what)

    def _fits(self, table: Totals) -> bool:
        return self._budget.holds(table.dictionary.size * self.item_bytes)

    def _placed(self, items: Ids) -> tuple[Array, Array] | None:
        """Give the items' codes and the table of sums, unless that no longer fits."""
        if isinstance(table := self._table, Sketch):
            table.add(items)
            return None
        codes = table.dictionary.encode(items)
        if not self._fits(table):
            self._table = Sketch(table.dictionary.ids)
            return None
        table.make_room()
        return codes, table.sums
