"""A job's inputs after their batches have been reduced: the sums, and the rows that were kept."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from fasteval import progress
from fasteval.engine.budget import Budget
from fasteval.engine.coding import NAMES, Coder, Coding, MetIds, Seen, require_few_models
from fasteval.engine.dictionary import Totals
from fasteval.engine.local import LocalEngine
from fasteval.engine.names import Names
from fasteval.engine.needs import Needs
from fasteval.engine.rows import ROW, Array
from fasteval.engine.steps import Batch, Engine, Outcome, Shard, Step, Table, summing
from fasteval.engine.summary import merge
from fasteval.errors import InputError, UsageError
from fasteval.io.read import Input
from fasteval.metrics.survey import Spread, Survey
from fasteval.report.document import SplitRecord
from fasteval.scale import RatingScale, ScaleLike
from fasteval.splits.base import LABEL, TRAINING, Fold, Split
from fasteval.splits.labelling import HELD, TRAINING_ROWS, USER_SUMS, Labelling, Summation, Sums
from fasteval.splits.sides import held_rows

_UNLABELLED = "unlabelled"


@dataclass(frozen=True)
class Loaded:
    """One input, reduced."""

    given: Input
    seen: Seen
    sums: Sums | None
    tables: dict[str, Table]


def names_in(engine: Engine, inputs: list[Loaded]) -> Names:
    """Gather the text of ids that these inputs set aside."""
    return Names(engine, [loaded.tables[NAMES] for loaded in inputs if NAMES in loaded.tables])


class Loader:
    """Reduces a job's inputs, one after another."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._met = MetIds(engine.budget.room // 16)

    def labelled(self, given: Input, split: Split, needs: Needs, rows: pl.DataFrame | None = None) -> Loaded:
        """Label and reduce an input. `rows` are its checked rows, if they have been read already."""
        if split.goes_by_row_order and not isinstance(self.engine, LocalEngine):
            raise UsageError(
                f'The {split.kind} split depends on row order, which Spark does not keep. Use split="hash".'
            )
        labelling = partial(Labelling, split, needs, self.engine.budget)
        if not split.looks_first:
            (seen, sums), tables = self._read(given, needs, labelling, rows)
            return Loaded(given, seen, sums, tables)
        split.expect((given.footer_rows or 0) if rows is None else rows.height, self.engine)
        (seen, _), tables = self._read(given, needs, summing(lambda batch: batch.keep(_UNLABELLED, batch.rows)), rows)
        progress.announce(f"Splitting {seen.rows:,} rows")
        split.decide(self.engine, tables[_UNLABELLED], seen)
        sums, kept = self.engine.replay(tables.pop(_UNLABELLED), labelling, last_time=True)
        return Loaded(given, seen, sums, tables | kept)

    def unlabelled(self, given: Input, needs: Needs) -> Loaded:
        """Keep every row of someone's predictions or lists."""
        (seen, _), tables = self._read(given, needs, summing(lambda batch: batch.keep_by_user(HELD, batch.rows)))
        return Loaded(given, seen, None, tables)

    def _read(
        self, given: Input, needs: Needs, then: Callable[[], Step[Batch]], rows: pl.DataFrame | None = None
    ) -> Outcome:
        coding = partial(Coding, Coder.of(given), needs, self._met, then)
        outcome = self.engine.read(given if rows is None else rows, coding)  # type: ignore[arg-type]
        require_few_models(outcome.total[0].models)
        return outcome


class Dataset:
    """The test and training rows, which may come from one input or two, and further tables of the same users."""

    def __init__(
        self,
        engine: Engine,
        split: Split,
        needs: Needs,
        test: Loaded,
        train: Loaded | None = None,
        others: Mapping[str, Loaded] | None = None,
    ) -> None:
        self.engine, self.split, self.test, self.train = engine, split, test, train
        self.sides = [test] if train is None or train is test else [test, train]
        self.inputs = [*self.sides, *(others or {}).values()]
        self.names = names_in(engine, self.inputs)
        self.tables = {HELD: test.tables[HELD]} | {name: loaded.tables[HELD] for name, loaded in (others or {}).items()}
        if train is not None:
            self.tables |= {name: train.tables[name] for name in (TRAINING_ROWS, USER_SUMS) if name in train.tables}
        # The input whose rows each table holds.
        self.holders = {HELD: test.given} | {name: loaded.given for name, loaded in (others or {}).items()}
        if train is not None and TRAINING_ROWS in self.tables:
            self.holders[TRAINING_ROWS] = train.given
        self.shards = engine.shards(self.tables, needs.shard_bytes)

        self._sums = Sums(np.zeros(split.label_count, np.int64), None, None)
        for loaded in self.sides:
            self._sums = merge(self._sums, loaded.sums)
        # Settled rows are summed a second time, under their final labels.
        self._whole = self._sums.survey
        if split.settles:
            split.before_settling(test.seen)
            self._sums = merge(self._sums, self.shards.run(partial(_Settling, split, needs, engine.budget)).total)

    @property
    def survey(self) -> Survey:
        """Survey every rating, once."""
        assert self._whole is not None
        return self._whole

    @property
    def items(self) -> Totals:
        """Give the count and the sum of the ratings for each item and label."""
        assert self._sums.items is not None
        return self._sums.items

    def scale(self, given: ScaleLike | None) -> RatingScale:
        return self.survey.scale(given)

    @property
    def has_ratings(self) -> bool:
        return self._whole is not None

    def scale_if_rated(self, given: ScaleLike | None) -> RatingScale | None:
        """Give the scale, or None for a log without ratings."""
        if given is not None and not self.has_ratings:
            raise InputError(f"{self.test.given.name} has no rating column for --scale. Name it with --rating.")
        return self.scale(given) if self.has_ratings else None

    def spread(self, fold: Fold) -> Spread:
        """Describe the fold's training ratings."""
        assert self._sums.survey is not None
        return self._sums.survey.spread(fold.training_labels)

    def count(self, labels: list[int]) -> int:
        return int(self._sums.rows[labels].sum())

    @property
    def test_count(self) -> int:
        return self.count([fold.test for fold in self.split.folds])

    @property
    def training_count(self) -> int:
        """Count the rows that train and are never tested."""
        return self.count([TRAINING])

    @property
    def split_record(self) -> SplitRecord:
        return self.split.record(self._sums.rows)

    def has_text(self, role: str) -> bool:
        return any(role in loaded.seen.text_roles for loaded in self.inputs)

    def require_both_sides(self) -> None:
        if not (self.test_count and all(self.count(fold.training_labels) for fold in self.split.folds)):
            raise InputError(
                f"The split ({self.split_record['description']}) leaves no "
                f"{'training' if self.test_count else 'test'} rows out of {self.test.seen.rows:,}. "
                + self.split.remedy(self._sums.rows)
            )

    def labels(self) -> Array:
        """Give the label of each row of the test input, in order. The rows must have been numbered."""
        labels, split = np.full(self.test.seen.rows, TRAINING, np.uint8), self.split

        def fill(shard: Shard) -> None:
            held = held_rows(shard, split)
            labels[held[ROW]] = held[LABEL]

        self.shards.reduce(fill)
        return labels


class _Settling:
    def __init__(self, split: Split, needs: Needs, budget: Budget) -> None:
        self._split, self._summation = split, Summation(split.label_count, needs.item_sums, budget)

    def add(self, shard: Shard) -> None:
        held = held_rows(shard, self._split)
        self._summation.add(held, held[LABEL])

    def total(self) -> Sums:
        return self._summation.total()
