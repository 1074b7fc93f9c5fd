"""The groups of test rows that `--by` asks about."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fasteval.engine.coding import as_labels
from fasteval.engine.dictionary import Dictionary, Totals
from fasteval.engine.needs import Needs
from fasteval.engine.rows import Array, Ids, taken
from fasteval.engine.steps import Shard
from fasteval.errors import InputError, LimitError, UsageError
from fasteval.io.table import shown
from fasteval.scale import RatingScale
from fasteval.splits.base import Split
from fasteval.splits.dataset import Dataset
from fasteval.splits.periods import DAY
from fasteval.splits.sides import USER_CODE, TestRows, user_totals

MAX_SLICES = 10_000
_COUNT_EDGES = (1, 5, 20, 100, 500)
_COUNT_NAMES = ("cold", "1-4", "5-19", "20-99", "100-499", "500+")


@dataclass(frozen=True)
class Slicing:
    """Gives each test row a key, and each key a name. This base goes by a column of the input."""

    by: str
    frame_column: str = ""
    counts_training = False

    @property
    def needs(self) -> Needs:
        return Needs(columns=frozenset([self._column]))

    @property
    def _column(self) -> str:
        return self.by.removeprefix("column:")

    def prepared(self, dataset: Dataset, scale: RatingScale | None) -> Slicing:
        """Give a copy that has what it needs from the whole dataset, and that can travel to a shard."""
        return replace(self, frame_column=dataset.test.given.columns.kept_column(self._column))

    def keys(self, shard: Shard, test: TestRows) -> Ids:
        return Ids.of(test.rows, self.frame_column)

    def names(self, keys: Ids, dataset: Dataset) -> list[tuple[int, str]]:
        """Give each key's position and name, in the order in which a report shows them."""
        names = enumerate(self._texts(keys, dataset))
        return [(place, name or "(empty)") for place, name in sorted(names, key=lambda entry: _natural(entry[1]))]

    def _texts(self, keys: Ids, dataset: Dataset) -> Iterable[str]:
        return dataset.names.of(keys)

    def coded(self, shard: Shard, test: TestRows) -> tuple[Dictionary, Array]:
        dictionary = Dictionary()
        codes = dictionary.encode(self.keys(shard, test))
        self._require_few(dictionary.size)
        return dictionary, codes

    def ordered(self, totals: Totals, dataset: Dataset) -> list[tuple[int, str]]:
        """Give each slice's place in the totals, and its name."""
        self._require_few(totals.dictionary.size)
        return self.names(totals.dictionary.ids, dataset)

    def _require_few(self, count: int) -> None:
        if count > MAX_SLICES:
            raise LimitError(f"--by {self.by} makes more than {MAX_SLICES:,} slices, which is the limit.")


@dataclass(frozen=True)
class _BuiltIn(Slicing):
    """A slicing whose keys are small integers."""

    def prepared(self, dataset: Dataset, scale: RatingScale | None) -> Slicing:
        return self

    def names(self, keys: Ids, dataset: Dataset) -> list[tuple[int, str]]:
        return [(place, self.name(int(keys.keys[place]))) for place in np.argsort(keys.keys).tolist()]

    def name(self, key: int) -> str:
        return _COUNT_NAMES[key]


@dataclass(frozen=True)
class UserActivity(_BuiltIn):
    split: Split | None = None
    counts_training = True
    needs = Needs.reading("user") | Needs(user_sums=True)

    def prepared(self, dataset: Dataset, scale: RatingScale | None) -> Slicing:
        return replace(self, split=dataset.split)

    def keys(self, shard: Shard, test: TestRows) -> Ids:
        users, codes, counts = test.indexed.users, test.indexed.user_codes, []
        assert self.split is not None
        for fold, span in zip(self.split.folds, test.spans, strict=True):
            totals = user_totals(shard, self.split, fold, users.find)
            joined = pl.LazyFrame({USER_CODE: codes[span]}).join(
                totals, on=USER_CODE, how="left", maintain_order="left"
            )
            counts.append(joined.select(pl.col("n").fill_null(0)).collect()["n"].to_numpy())
        return Ids(_band(np.concatenate(counts)))


@dataclass(frozen=True)
class ItemPopularity(_BuiltIn):
    items: Dictionary | None = None
    bands: Sequence[Array] = ()  # by fold and item code
    counts_training = True
    needs = Needs.reading("item") | Needs(item_sums=True)

    def prepared(self, dataset: Dataset, scale: RatingScale | None) -> Slicing:
        counts = (dataset.items.sums[:, fold.training_labels, 0].sum(axis=1) for fold in dataset.split.folds)
        return replace(self, items=dataset.items.dictionary, bands=[_band(each).astype(np.int8) for each in counts])

    def keys(self, shard: Shard, test: TestRows) -> Ids:
        assert self.items is not None
        codes = self.items.find(Ids.of(test.rows, "item"))
        found = [taken(bands, codes[span]) for bands, span in zip(self.bands, test.spans, strict=True)]
        return Ids(np.concatenate(found, dtype=np.int32))


@dataclass(frozen=True)
class HeadAndTail(_BuiltIn):
    """What `item-popularity` means for lists. It parts each user's relevant items, so the lists' scoring sums it."""

    counts_training = True
    needs = Needs()

    def name(self, key: int) -> str:
        return ("head", "tail")[key]


@dataclass(frozen=True)
class TrueRating(_BuiltIn):
    scale: RatingScale | None = None
    needs = Needs.reading("rating")

    def prepared(self, dataset: Dataset, scale: RatingScale | None) -> Slicing:
        return replace(self, scale=scale)

    def keys(self, shard: Shard, test: TestRows) -> Ids:
        assert self.scale is not None
        return Ids(self.scale.classes(test.rows["rating"]))

    def name(self, key: int) -> str:
        assert self.scale is not None
        return f"{self.scale.levels[key]:g}"


@dataclass(frozen=True)
class Period(_BuiltIn):
    """The UTC day, week or month. A week is named after its Monday."""

    needs = Needs.reading("timestamp") | Needs(kept_times=True)

    def keys(self, shard: Shard, test: TestRows) -> Ids:
        days = test.rows["timestamp"] // DAY
        if self.by == "month":
            return Ids(days.view("datetime64[D]").astype("datetime64[M]").view(np.int64))
        return Ids(days - (days + 3) % 7 if self.by == "week" else days)  # Day 0 was a Thursday.

    def name(self, key: int) -> str:
        return str(np.datetime64(key, "M" if self.by == "month" else "D"))


@dataclass(frozen=True)
class ItemColumn(Slicing):
    """A column of the table of items, unless the test rows have one of that name."""

    table: pl.DataFrame | None = None
    items: Dictionary | None = None
    codes: Array | None = None  # of the labels, by item, and last for an item that the table lacks
    labels: Sequence[str] = ()

    @property
    def needs(self) -> Needs:
        return super().needs | Needs.reading("item")

    def prepared(self, dataset: Dataset, scale: RatingScale | None) -> Slicing:
        if any(kept.name == self._column for kept in dataset.test.given.columns.kept):
            return Slicing(self.by).prepared(dataset, scale)
        assert self.table is not None
        table = self.table.with_columns(as_labels(self.table["value"], self.by).cast(pl.String)).unique()
        if len(disputed := table["item"].filter(table["item"].is_duplicated())):
            raise InputError(
                f"--by {self.by}: --items gives the item {shown(disputed.min())} several values. Keep one."
            )
        labels, codes = np.unique(np.append(table["value"].to_numpy(), ""), return_inverse=True)
        items = Dictionary()
        items.encode(Ids.hashed(table["item"]))
        return replace(self, table=None, items=items, codes=codes, labels=labels.tolist())

    def keys(self, shard: Shard, test: TestRows) -> Ids:
        assert self.items is not None and self.codes is not None
        return Ids(taken(self.codes, self.items.find(Ids.of(test.rows, "item"))))

    def _texts(self, keys: Ids, dataset: Dataset) -> Iterable[str]:
        return (self.labels[key] for key in keys.keys.tolist())


_BUILT_IN: Mapping[str, type[Slicing]] = {
    "user-activity": UserActivity,
    "item-popularity": ItemPopularity,
    "rating": TrueRating,
    **dict.fromkeys(("day", "week", "month"), Period),
}


def slice_columns(by: Sequence[str]) -> list[str]:
    return [name.removeprefix("column:") for name in by if name not in _BUILT_IN]


def slicings(
    by: Sequence[str], has_training: bool, item_columns: Mapping[str, pl.DataFrame], of_lists: bool = False
) -> list[Slicing]:
    kinds = {**_BUILT_IN, "item-popularity": HeadAndTail} if of_lists else _BUILT_IN

    def slicing_of(name: str) -> Slicing:
        table = None if name in kinds else item_columns.get(name.removeprefix("column:"))
        return kinds.get(name, Slicing)(name) if table is None else ItemColumn(name, table=table)

    found = list(map(slicing_of, dict.fromkeys(by)))
    for slicing in found:
        if slicing.counts_training and not has_training:
            raise UsageError(f"--by {slicing.by} counts training rows, so it needs --train.")
    return found


def _band(counts: Array) -> Array:
    return np.searchsorted(_COUNT_EDGES, counts, side="right")


def _natural(name: str) -> tuple[float, str]:
    try:
        return math.inf if math.isnan(number := float(name)) else number, name
    except ValueError:
        return math.inf, name
