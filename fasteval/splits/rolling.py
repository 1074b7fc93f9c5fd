"""Backtests: consecutive windows of time, each tested after training on all that came before it."""

from __future__ import annotations

import numpy as np

from fasteval.engine.coding import Seen
from fasteval.engine.needs import Needs
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Array, Rows
from fasteval.errors import UsageError
from fasteval.io import times
from fasteval.report.document import SplitRecord, Window
from fasteval.settings import Splitting, require_count
from fasteval.splits.base import TRAINING, Fold, Split
from fasteval.splits.periods import Period, next_second
from fasteval.text import plural

MAX_WINDOWS = 254  # A label is one byte, and the rows before and after the windows take one each.


class Rolling(Split):
    """A row's label is the number of edges at or before its time, so a window trains on the labels below its own."""

    kind, options, needs = "rolling", ("every", "folds", "until"), Needs.reading("timestamp")

    def __init__(self, settings: Splitting, date_format: str | None) -> None:
        if settings.every is None:
            raise UsageError("--split rolling needs the length of a window, such as --every 7d.")
        self.every = Period.of(settings.every)
        windows = require_count("--folds", settings.folds, MAX_WINDOWS)
        self.folds = tuple(Fold(label, label) for label in range(1, windows + 1))
        self.label_count, self.settles = windows + 2, settings.until is None
        if settings.until is None:
            self.needs |= Needs(kept_times=True)
        else:
            self.edges = self.every.edges(windows, times.moment("--until", settings.until, date_format))
            self.after_until = windows + 1

    def label(self, rows: Rows, first_row: int) -> Array:
        """Without `--until`, hold the rows that are late in their batch. The others are early whatever the end is."""
        if not self.settles:
            return self._edges_passed(rows["timestamp"])
        earliest = self.every.earliest_start(len(self.folds), int(rows["timestamp"].max()))
        return np.where(rows["timestamp"] < earliest, np.uint8(TRAINING), np.uint8(self.label_count - 1))

    def before_settling(self, seen: Seen) -> None:
        assert seen.times is not None
        self.edges = self.every.edges(len(self.folds), next_second(seen.times.high))

    def settle(self, undecided: Indexed) -> Array:
        return self._edges_passed(undecided.rows["timestamp"])

    def _edges_passed(self, moments: Array) -> Array:
        # Most rows come before every window, and need no search.
        labels = np.full(len(moments), TRAINING, np.uint8)
        held = np.flatnonzero(moments >= self.edges[0])
        labels[held] = np.searchsorted(self.edges, moments[held], side="right")
        return labels

    def record(self, counts: Array) -> SplitRecord:
        edges = [times.iso(edge) for edge in self.edges]
        windows: list[Window] = [
            {
                "fold": fold.test,
                "start": edges[fold.test - 1],
                "end": edges[fold.test],
                "train": int(counts[fold.training_labels].sum()),
                "test": int(counts[fold.test]),
            }
            for fold in self.folds
        ]
        description = f"{plural(len(windows), 'window')} of {self.every}, from {edges[0]} until {edges[-1]}"
        return {"kind": self.kind, "description": description, "until": edges[-1], "windows": windows}

    def remedy(self, counts: Array) -> str:
        """Name the most windows that leave rows before the first, where some number does."""
        filled = np.flatnonzero(counts[: len(self.folds) + 1])
        if len(filled) > 1:
            return f"Give --folds {len(self.folds) - filled[0]} or fewer, or a shorter --every."
        return "Choose another --every or --until, so that there are rows both in the windows and before them."
