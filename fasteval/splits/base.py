"""What every split offers: a label for each row, and the folds that those labels make."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fasteval.engine.coding import Seen
from fasteval.engine.needs import Needs
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Array, Rows, row_count
from fasteval.engine.steps import Engine, Table
from fasteval.report.document import SplitRecord

# Rows labelled TRAINING train in every fold, so most steps need only their sums. All other rows are held.
TRAINING, TEST, UNDECIDED = 0, 1, 2
LABEL = "label"


@dataclass(frozen=True)
class Fold:
    """It tests on the rows labelled `test`, and trains on the other labels below `limit`. Some rows may do neither."""

    test: int = TEST
    limit: int = TEST

    @property
    def training_labels(self) -> list[int]:
        return [label for label in range(self.limit) if label != self.test]

    def trains(self, labels: Array) -> Array:
        return np.asarray((labels < self.limit) & (labels != self.test))


class Split:
    """A way to split. It holds only plain values, so that it can travel to wherever the rows are."""

    kind: ClassVar[str]
    options: tuple[str, ...] = ()  # the settings that it uses, besides the seed
    needs = Needs()
    folds: tuple[Fold, ...] = (Fold(),)
    label_count = 2
    looks_first = False  # whether it must `decide` from all the rows before it can label any
    goes_by_row_order = False
    settles = False  # whether its batches leave rows UNDECIDED
    after_until: int | None = None  # the label of the rows from --until on, which neither train nor test

    def expect(self, rows: int, engine: Engine) -> None:
        """Start on work that needs only the number of rows, which is likely to be this."""

    def decide(self, engine: Engine, batches: Table, seen: Seen) -> None:
        """Work out what depends on all the rows."""

    def label(self, rows: Rows, first_row: int) -> Array:
        """Label a batch of consecutive rows, as uint8."""
        raise NotImplementedError

    def before_settling(self, seen: Seen) -> None:
        """Take note of what reading all the rows has shown."""

    def settle(self, undecided: Indexed) -> Array:
        """Label the undecided rows of a shard, where each user's are together."""
        raise NotImplementedError

    def record(self, counts: Array) -> SplitRecord:
        """Describe the split, given the number of rows with each label."""
        raise NotImplementedError

    def remedy(self, counts: Array) -> str:
        """Say what to change when a side has no rows."""
        flags = ["--split", *(f"--{name.replace('_', '-')}" for name in self.options)]
        return f"Choose another {' or '.join(flags)}."

    @property
    def holds_training(self) -> bool:
        """Tell whether some of the held rows train."""
        return self.settles or any(fold.limit > TEST for fold in self.folds)


class Given(Split):
    """An input that is wholly on one side."""

    kind = "given"

    def __init__(self, label: int, description: str = "") -> None:
        self._label, self._description = label, description

    def label(self, rows: Rows, first_row: int) -> Array:
        return np.full(row_count(rows), self._label, np.uint8)

    def record(self, counts: Array) -> SplitRecord:
        return {"kind": self.kind, "description": self._description}
