"""The ways to split, one small class each."""

from __future__ import annotations

import math
from concurrent.futures import Future
from dataclasses import fields
from numbers import Integral

import numpy as np

from fasteval.engine.coding import Seen
from fasteval.engine.local import LocalEngine
from fasteval.engine.needs import Needs
from fasteval.engine.pairs import Indexed, top_rows
from fasteval.engine.rows import Array, Ids, Rows, row_count, taken
from fasteval.engine.steps import Engine, Table
from fasteval.errors import InputError, LimitError, UsageError
from fasteval.io import times
from fasteval.io.ids import Purpose
from fasteval.kernels import shuffle
from fasteval.kernels.hashing import mark_below, pair_units
from fasteval.report.document import SplitRecord
from fasteval.settings import Splitting, require_choice, require_count, require_seed
from fasteval.splits.base import TEST, TRAINING, UNDECIDED, Fold, Split
from fasteval.splits.labelling import ratings_of
from fasteval.splits.quantile import count_before, time_at
from fasteval.splits.rolling import Rolling

MAX_FOLDS = 255


class TestSize:
    """A share of the rows or, where that is allowed, a whole number of them."""

    def __init__(self, size: float, may_count: bool) -> None:
        if not (0 < size < 1 or (may_count and isinstance(size, Integral) and size >= 1)):
            raise UsageError(f"--test-size is a share between 0 and 1, such as 0.1, not {size:g}.")
        self.size = size

    def __str__(self) -> str:
        return f"{self.size * 100:g}%" if self.size < 1 else f"{self.size:,} rows"

    def of(self, rows: int) -> int:
        return min(math.ceil(self.size * rows) if self.size < 1 else int(self.size), rows)


class _Shuffled(Split):
    """Cuts scikit-learn's permutation into pieces."""

    looks_first = goes_by_row_order = True
    seed: int
    _early: tuple[int, Future[shuffle.ShuffledFolds]] | None = None

    def sizes(self, rows: int) -> list[int]:
        raise NotImplementedError

    def expect(self, rows: int, engine: Engine) -> None:
        if isinstance(engine, LocalEngine) and rows:
            self._early = rows, engine.pool.submit(lambda: self._shuffle(rows, engine))

    def decide(self, engine: Engine, batches: Table, seen: Seen) -> None:
        if self._early is None or self._early[0] != seen.rows:  # Unrated rows change the count.
            self.expect(seen.rows, engine)
        assert self._early is not None
        self.pieces = self._early[1].result()

    def _shuffle(self, rows: int, engine: Engine) -> shuffle.ShuffledFolds:
        if rows > shuffle.MAX_ROWS:
            raise LimitError(f"The {self.kind} split takes at most {shuffle.MAX_ROWS:,} rows. Use --split hash.")
        sizes = self.sizes(rows)
        size = rows * shuffle.label_bits(len(sizes)) // 8
        engine.budget.require(size, f"The {self.kind} split of {rows:,} rows", remedy=", or use --split hash")
        return shuffle.ShuffledFolds(sizes, self.seed)


class Random(_Shuffled):
    kind, options = "random", ("test_size",)

    def __init__(self, settings: Splitting, date_format: str | None) -> None:
        self.size, self.seed = TestSize(settings.test_size, may_count=True), settings.seed

    def sizes(self, rows: int) -> list[int]:
        return [self.size.of(rows), rows - self.size.of(rows)]

    def label(self, rows: Rows, first_row: int) -> Array:
        return self.pieces.labels(first_row, first_row + row_count(rows)) ^ np.uint8(1)  # The first piece is tested.

    def record(self, counts: Array) -> SplitRecord:
        return {"kind": self.kind, "description": f"{self.size} at random, seed {self.seed}"}


class KFold(_Shuffled):
    kind, options = "kfold", ("folds",)

    def __init__(self, settings: Splitting, date_format: str | None) -> None:
        self.seed = settings.seed
        self.label_count = require_count("--folds", settings.folds, MAX_FOLDS, least=2) + 1
        self.folds = tuple(Fold(label, self.label_count) for label in range(1, self.label_count))

    def sizes(self, rows: int) -> list[int]:
        count = len(self.folds)
        if rows < count:
            raise InputError(f"{rows:,} rows cannot make {count} folds. Give fewer --folds.")
        return [rows // count + int(fold < rows % count) for fold in range(count)]

    def label(self, rows: Rows, first_row: int) -> Array:
        return self.pieces.labels(first_row, first_row + row_count(rows)) + np.uint8(1)

    def record(self, counts: Array) -> SplitRecord:
        return {"kind": self.kind, "description": f"{len(self.folds)} random folds, seed {self.seed}"}


class Hash(Split):
    kind, options, needs = "hash", ("test_size",), Needs.reading("user", "item")

    def __init__(self, settings: Splitting, date_format: str | None) -> None:
        self.size, self.seed = TestSize(settings.test_size, may_count=False), settings.seed

    def label(self, rows: Rows, first_row: int) -> Array:
        labels = np.empty(row_count(rows), np.uint8)
        mark_below(rows["user"], rows["item"], self.seed, int(Purpose.SPLIT), self.size.size, labels)
        return labels

    def record(self, counts: Array) -> SplitRecord:
        return {"kind": self.kind, "description": f"{self.size} of pairs by hash, seed {self.seed}"}


class User(Split):
    kind, options = "user", ("test_size",)
    settles, label_count = True, UNDECIDED + 1
    needs = Needs.reading("user", "item") | Needs(shard_bytes=56)

    def __init__(self, settings: Splitting, date_format: str | None) -> None:
        self.size, self.seed = TestSize(settings.test_size, may_count=False), settings.seed

    def label(self, rows: Rows, first_row: int) -> Array:
        return np.full(row_count(rows), UNDECIDED, np.uint8)

    def settle(self, undecided: Indexed) -> Array:
        """Test each user's pairs with the lowest units."""
        rows, groups, units = undecided.rows, undecided.by_user(), np.empty(undecided.count)
        pair_units(rows["user"], rows["item"], self.seed, int(Purpose.SPLIT), units)
        # Halves go up, also where floats fall just short of one, as 0.58 * 25 does.
        nearest = np.floor((self.size.size * groups.sizes).round(7) + 0.5).astype(np.int64)
        sizes = np.minimum(nearest, groups.sizes - 1)
        # Repeats of a pair go by the hash of their ratings, so that the order of the rows changes no figure.
        ties = groups.sort((ratings_of(rows) + 0.0).view(np.int64))
        labels = np.full(undecided.count, TRAINING, np.uint8)
        labels[top_rows(groups.starts, groups.sort(-units), sizes, undecided.users.ids.keys, ties, self.seed)] = TEST
        return groups.restore(labels)

    def record(self, counts: Array) -> SplitRecord:
        return {"kind": self.kind, "description": f"{self.size} of each user's rows by hash, seed {self.seed}"}


class Time(Split):
    kind, needs = "time", Needs.reading("timestamp")
    options: tuple[str, ...] = ("test_size", "at", "until")

    def __init__(self, settings: Splitting, date_format: str | None) -> None:
        self.size = TestSize(settings.test_size, may_count=True)
        self.looks_first = settings.at is None
        self.cut, self.until = 0, None
        if settings.at is not None:
            self.cut, self.options = times.moment("--at", settings.at, date_format), ("at", "until")
        if settings.until is not None:
            self.until = times.moment("--until", settings.until, date_format)
            self.after_until, self.label_count = TEST + 1, TEST + 2
            if settings.at is not None and self.until <= self.cut:
                raise UsageError(f"--until {times.iso(self.until)} must be later than --at {times.iso(self.cut)}.")

    def decide(self, engine: Engine, batches: Table, seen: Seen) -> None:
        assert seen.times is not None
        rows = seen.rows if self.until is None else count_before(engine, batches, self.until)
        if self.until is not None and not rows:
            raise InputError(f"The first time is {times.iso(seen.times.low)}. Give an --until later than that.")
        self.cut = time_at(engine, batches, seen.times, rows - self.size.of(rows))

    def label(self, rows: Rows, first_row: int) -> Array:
        labels = (rows["timestamp"] >= self.cut).view(np.uint8)
        return labels if self.until is None else labels + (rows["timestamp"] >= self.until)

    def record(self, counts: Array) -> SplitRecord:
        cut = times.iso(self.cut)
        if self.until is None:
            return {"kind": self.kind, "cut": cut, "description": f"by time, testing from {cut} on"}
        until = times.iso(self.until)
        description = f"by time, testing from {cut} until {until}"
        return {"kind": self.kind, "cut": cut, "until": until, "description": description}


class Last(Split):
    kind, options = "last", ("last",)
    settles, label_count = True, UNDECIDED + 1
    needs = Needs.reading("user", "item", "timestamp") | Needs(kept_times=True, shard_bytes=24)

    def __init__(self, settings: Splitting, date_format: str | None) -> None:
        self.count, self.seed = require_count("--last", settings.last), settings.seed

    def label(self, rows: Rows, first_row: int) -> Array:
        """Hold the latest rows of each run of one user, and one more, which shows that the user has a row to spare."""
        starts = Ids.of(rows, "user").runs()
        sizes, users = np.minimum(np.diff(starts), self.count + 1), taken(rows["user"], starts[:-1])
        labels = np.zeros(row_count(rows), np.uint8)
        labels[top_rows(starts, rows["timestamp"], sizes, users, rows["item"], self.seed)] = UNDECIDED
        return labels

    def settle(self, undecided: Indexed) -> Array:
        sizes = np.where(undecided.by_user().sizes > self.count, self.count, 0)
        return undecided.highest(undecided.rows["timestamp"], sizes, self.seed).view(np.uint8)

    def record(self, counts: Array) -> SplitRecord:
        return {"kind": self.kind, "description": f"each user's latest {self.count:,}"}


KINDS = {"random": Random, "kfold": KFold, "hash": Hash, "user": User, "time": Time, "rolling": Rolling, "last": Last}


def split_of(settings: Splitting, date_format: str | None) -> Split:
    """Make the split that the settings ask for. An option that it would ignore is refused."""
    require_choice("--split", settings.split, list(KINDS))
    require_seed(settings.seed)
    split: Split = KINDS[settings.split](settings, date_format)
    for name in changed_options(settings):
        if name != "split" and name not in split.options:
            reason = "--at" if name in type(split).options else f"--split {split.kind}"
            users = [kind for kind, other in KINDS.items() if name in other.options]
            advice = f" It goes with --split {' or '.join(users)}." if len(users) <= 2 else ""
            raise UsageError(f"--{name.replace('_', '-')} has no effect with {reason}.{advice}")
    return split


def changed_options(settings: Splitting) -> list[str]:
    """List the splitting options, apart from the seed, that are not at their defaults."""
    changed = (entry.name for entry in fields(Splitting) if getattr(settings, entry.name) != entry.default)
    return [name for name in changed if name != "seed"]
