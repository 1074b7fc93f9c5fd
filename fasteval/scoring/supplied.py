"""Someone else's predictions: where each model's are, how they reach the truth's rows, and their audit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import ROW, Array, Ids, Rows, row_count, take, where
from fasteval.engine.steps import Shard, Shards
from fasteval.engine.summary import Highest
from fasteval.errors import InputError, UsageError
from fasteval.io.read import Input
from fasteval.kernels.checks import count_absent_and_equal
from fasteval.report.document import JoinCounts
from fasteval.scoring.matching import Match
from fasteval.scoring.models import Predicted, outside_unit
from fasteval.scoring.stacked import shared_truth, unstacked
from fasteval.scoring.top import tie_breaks
from fasteval.splits.labelling import HELD
from fasteval.splits.sides import TestRows

PAIR = ("user", "item")
_SAMPLE = 1000


class ModelFile(NamedTuple):
    """An input that holds models, and the name that it gives to a model which has none of its own."""

    table: str
    given: Input
    stacked: Sequence[str] = ()
    name: str | None = None  # None for the truth's own table
    is_name_chosen: bool = False
    in_order: Rows | None = None  # its predictions, where they pair with the truth by position


class Supplied(NamedTuple):
    """Where a model's predictions are."""

    table: str
    stacked_as: str | None
    column: str
    in_order: Array | None = None


class Audit(NamedTuple):
    matched: int
    missing: int
    extra: int
    duplicate: int
    not_a_number: int  # missing rows whose pair is there, with NaN
    equal_to_truth: int
    unlike_truth: int  # rows where a column that was taken for a copy of the truth is not
    sample: Highest | None  # of the missing pairs, the same ones however rows are sharded
    conflicts: list[tuple[pl.DataFrame, list[float]]]  # a pair from each shard, and the values that it was given

    def counts(self) -> JoinCounts:
        return {"matched": self.matched, "missing": self.missing, "extra": self.extra, "duplicate": self.duplicate}


def supplied_models(files: Sequence[ModelFile]) -> dict[str, Supplied]:
    """Name the models. A file's only one takes the file's name. Several, or saved ones, take their columns'."""
    models: dict[str, Supplied] = {}
    for file in files:
        columns, stacked = file.given.columns.predictions, file.stacked
        if stacked and not {"user", "item"} <= set(file.given.columns.roles):
            raise InputError(
                f"{file.given.name} stacks several models, but has no user and item to pair their rows by. "
                "Add those columns, or give its column of models to --by."
            )
        for model in stacked or (None,):
            for column in columns:
                name = column.name
                if file.name is not None and len(columns) == 1 and (file.is_name_chosen or not column.is_saved):
                    name = file.name
                elif file.is_name_chosen or (name in models and not stacked):
                    name = f"{file.name}:{name}"
                if model is not None:
                    name = model if len(files) == len(columns) == 1 else f"{name}:{model}"
                if name in models:
                    raise UsageError(f'Two models are called "{name}". Name them with NAME=FILE.')
                in_order = None if file.in_order is None else file.in_order[column.column]
                models[name] = Supplied(file.table, model, column.column, in_order)
    return models


@dataclass(frozen=True)
class Supply:
    """Attaches the supplied models' predictions to a shard's truth."""

    models: Mapping[str, Supplied]
    on: tuple[str, ...]  # the columns that are matched besides the user
    missing: str
    fill: float | None
    shown: tuple[str, ...] = PAIR  # the columns that name a row in a message

    def truth(self, shard: Shard) -> tuple[TestRows, list[pl.DataFrame]]:
        """Give the shard's truth, and a pair on whose rating stacked models disagree, if there is one."""
        if not self._stacked(HELD):
            return TestRows.whole(shard.shared(HELD, Indexed)), []
        rows, disputed = shared_truth(shard[HELD], self.on)
        return TestRows.whole(Indexed(rows)), [pair_frame(disputed).head(1)] if row_count(disputed) else []

    def predictions(self, shard: Shard, truth: Indexed, audits: dict[str, Audit]) -> Iterator[Predicted]:
        """Yield each model's predictions and fill in its audit. Dropping rows needs all models at once."""
        attached = self._attached(shard, truth, audits)
        if self.missing != "drop":
            # Under "error" the run will stop. The other models are still audited, for the message.
            for name, values in attached:
                yield Predicted(name, _filled(values, self.fill or 0.0) if audits[name].missing else values)
        elif held := dict(attached):
            kept = reduce(np.logical_and, (~np.isnan(values) for values in held.values()))
            yield from (Predicted(name, values, kept=kept) for name, values in held.items())

    def within_unit(self, shards: Shards) -> list[str]:
        """Name the models whose predictions all lie from 0 to 1."""
        return [name for name, count in shards.reduce(self._outside_unit).items() if not count]

    def _outside_unit(self, shard: Shard) -> dict[str, int]:
        return {
            name: outside_unit(offered[self.models[name].column])
            for names, offered in self._offers(shard, shard[HELD])
            for name in names
        }

    def extra_pairs(self, name: str, shard: Shard) -> pl.DataFrame:
        table, stacked_as, *_ = self.models[name]
        offered = unstacked(shard[table], self._stacked(table))[stacked_as]
        return pair_frame(where(offered, Match(self.truth(shard)[0].indexed, offered, self.on).is_extra()))

    def _stacked(self, table: str) -> list[str]:
        return sorted({one.stacked_as for one in self.models.values() if one.table == table and one.stacked_as})

    def _offers(self, shard: Shard, truth: Rows) -> Iterator[tuple[list[str], Rows]]:
        """Yield the models that share some offered rows, and those rows."""
        for table, grouped in groupby(self.models, lambda name: self.models[name].table):
            of_table = {name: self.models[name] for name in grouped}
            in_order = {one.column: one.in_order for one in of_table.values() if one.in_order is not None}
            parts = unstacked(take(in_order, truth[ROW]) if in_order else shard[table], self._stacked(table))
            for stacked_as, names in groupby(of_table, lambda name: self.models[name].stacked_as):
                yield list(names), parts[stacked_as]

    def _attached(self, shard: Shard, truth: Indexed, audits: dict[str, Audit]) -> Iterator[tuple[str, Array]]:
        for names, offered in self._offers(shard, truth.rows):
            table, stacked_as, _, in_order = self.models[names[0]]
            is_aligned = in_order is not None or (table == HELD and stacked_as is None)
            match = None if is_aligned else Match(truth, offered, self.on)
            for name in names:
                values, audits[name] = _audited(truth.rows, offered, self.models[name].column, match, self.shown)
                yield name, values


def _audited(
    truth: Rows, offered: Rows, column: str, match: Match | None, shown: tuple[str, ...]
) -> tuple[Array, Audit]:
    """Without a match, the predictions are in the truth's own rows."""
    values, conflict = (offered[column], None) if match is None else match.values(offered[column])
    ratings = truth["rating"]
    missing, equal = count_absent_and_equal(values, ratings)
    sample, unlike = None, 0
    if missing and all(column in truth for column in shown):
        rows = where(truth, np.isnan(values))
        order = tie_breaks({"user": rows[shown[0]].astype(np.int64), "item": rows[shown[-1]].astype(np.int64)}, 0)
        sample = Highest.of(pair_frame(rows, shown).insert_column(0, pl.Series("order", order)), _SAMPLE)
    if match is not None and "witness" in offered:
        unlike = int(np.count_nonzero(np.abs(match.values(offered["witness"])[0] - ratings) > 1e-6 * np.abs(ratings)))
    matched = len(values) - missing
    return values, Audit(
        matched,
        missing,
        extra=match.extra if match else 0,
        duplicate=match.duplicate if match else 0,
        not_a_number=(match.found if match else len(values)) - matched,
        equal_to_truth=equal,
        unlike_truth=unlike,
        sample=sample,
        conflicts=[(pair_frame(take(truth, np.array([conflict.row])), shown), conflict.values)] if conflict else [],
    )


def pair_frame(rows: Rows, columns: Sequence[str] = PAIR) -> pl.DataFrame:
    return reduce(pl.DataFrame.hstack, (Ids.of(rows, column).frame(column) for column in columns))


def _filled(values: Array, fill: float) -> Array:
    return np.where(np.isnan(values), fill, values)
