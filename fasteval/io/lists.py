"""Turns a table with a row for each user into the long table, batch by batch."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from fasteval.io.cells import Spelling
from fasteval.io.ids import common_type
from fasteval.io.scored_entries import Colons, split_scores
from fasteval.io.table import MISSING_WORDS, Batch, Table, Task, Wanted, shown

# These stand for a column of ranks, where no stored column has them.
PLACE, ROW_ORDER = "place in the list", "order of the rows"


@dataclass(frozen=True)
class ListColumn:
    """One list in each row, held in one column or spread over several."""

    sources: tuple[str, ...]
    # The long table's name for each field of the entries. An entry that is no struct is the field "".
    fields: Mapping[str, str]
    spelling: Spelling | None = None
    is_spread: bool = False
    colons: Colons = field(default_factory=Colons)
    is_scored: bool = False  # whether the entries are written as item:score

    @property
    def colons_per_item(self) -> float:
        return self.colons.per_entry - 1 if self.is_scored else self.colons.per_entry

    def lists(self, batch: Batch) -> pl.Series:
        """Give each row's list, of values or of structs with the `fields`."""
        lists = self._as_written(batch)
        return split_scores(batch, lists) if self.is_scored else lists

    def _as_written(self, batch: Batch) -> pl.Series:
        if self.is_spread:
            return _gathered([batch.frame[source] for source in self.sources])
        column = batch.frame[self.sources[0]]
        if not isinstance(column.dtype, pl.List | pl.Array):
            return (self.spelling or Spelling(False, " ")).lists(batch, column)
        lists = column.cast(pl.List(column.dtype.inner))
        if not isinstance(column.dtype.inner, pl.List):
            return lists
        pair = pl.element().list
        if (odd := lists.list.eval(pair.len() != 2).list.any().fill_null(False)).any():
            raise batch.fault(odd, lists, "the list holds lists that are not pairs of an item and a score")
        return lists.list.eval(pl.struct(item=pair.first(), score=pair.last()))


@dataclass(frozen=True)
class Lists:
    """Where a table's lists are. The first of the `columns` has the items, and the others run parallel to it."""

    columns: tuple[ListColumn, ...]
    user: str | None
    item: str
    score: str | None
    rank: str
    mean_length: float  # in the first rows

    def sources(self, wanted: list[str]) -> list[str]:
        """List the stored columns that these columns of the long table come from."""
        made = {PLACE, *(name for column in self.columns for name in column.fields.values())}
        stored = [source for column in self._needed(wanted) for source in column.sources]
        return [name for name in wanted if name not in made] + stored

    def long(self, table: Table) -> Table:
        """Leave a table without these columns as it is, for the check that parts are alike."""
        if not {source for column in self.columns for source in column.sources} <= set(table.columns):
            return table

        def tasks(wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
            listed = {source for column in self.columns for source in column.sources}
            stored = {name: pl.String if name in listed else wanted[name] for name in self.sources(list(wanted))}
            return (partial(self._exploded, task, list(wanted)) for task in table.tasks(stored, batch_bytes))

        made = {source: list(column.fields.values()) for column in self.columns for source in column.sources}
        columns = list(dict.fromkeys(name for source in table.columns for name in made.get(source, [source])))
        return replace(
            table,
            columns=[*columns, PLACE],
            tasks=tasks,
            sample={name: cells for name, cells in table.sample.items() if name not in made},
            has_header=True,
            all_tasks=None,
            together=None,
            rows=None,
            roles={"item": self.item, "rank": self.rank} | ({"user": self.user} if self.user is not None else {}),
        )

    def _needed(self, wanted: list[str]) -> list[ListColumn]:
        names = {self.item, *wanted, self.score if PLACE in wanted else None}
        return [column for column in self.columns if not names.isdisjoint(column.fields.values())]

    def _exploded(self, task: Task, wanted: list[str]) -> Batch:
        """Read a batch, and give each item a row. A row whose list is empty is counted as skipped."""
        batch = task()
        if batch.frame.is_empty():
            return batch
        users = batch.frame.get_column(self.user or "", default=pl.Series())
        if users.dtype == pl.String and (headers := (users == self.user).fill_null(False)).any():
            batch = batch.only(~headers, int(headers.sum()))
        needed = self._needed(wanted)
        lists = [column.lists(batch) for column in needed]
        lengths = lists[0].list.len().fill_null(0)
        values: dict[str, pl.Series] = {}
        for column, held in zip(needed, lists, strict=True):
            if (uneven := held.list.len().fill_null(0) != lengths).any():
                problem = f"the list {shown(next(iter(column.fields.values())))} is not as long as the list of items"
                raise batch.fault(uneven, lengths, problem, "Give each item one value.")
            entries = (held if lengths.min() else held.filter(lengths > 0)).explode(empty_as_null=False)
            values |= {name: entries.struct.field(key) if key else entries for key, name in column.fields.items()}
        sizes = lengths.to_numpy()
        rows = pl.Series(np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes))
        skipped = batch.skipped + int(np.count_nonzero(sizes == 0))
        if rows.is_empty():
            return replace(Batch.empty(), skipped=skipped)
        long = Batch(pl.DataFrame(), lambda row: batch.place(rows[row]), skipped)
        if PLACE in wanted:
            starts = np.repeat(np.cumsum(sizes, dtype=np.int32) - sizes.astype(np.int32), sizes)
            places = pl.Series(np.arange(1, len(rows) + 1, dtype=np.int32) - starts)
            values[PLACE] = _by_score(long, values[self.score], rows, places) if self.score else places
        frame = {name: values[name] if name in values else batch.frame[name].gather(rows) for name in wanted}
        return replace(long, frame=pl.DataFrame(frame))


def _gathered(columns: list[pl.Series]) -> pl.Series:
    """Make one list of each row's cells. Empty cells are padding."""
    kind = common_type(column.dtype for column in columns if column.null_count() < len(column))
    cells = pl.all().cast(kind)
    if kind == pl.String:
        cells = pl.when(~cells.str.strip_chars().str.to_lowercase().is_in(MISSING_WORDS)).then(cells)
    elif kind.is_float():
        cells = cells.fill_nan(None)
    return pl.DataFrame(columns).select(cells).select(pl.concat_list(pl.all()).list.drop_nulls()).to_series()


def _by_score(batch: Batch, written: pl.Series, rows: pl.Series, places: pl.Series) -> pl.Series:
    """Give the places by falling score. Items of equal score stay in the list's order."""
    scores = (written.str.strip_chars() if written.dtype == pl.String else written).cast(pl.Float64, strict=False)
    if (odd := scores.is_nan().fill_null(True)).any():
        raise batch.fault(odd, written, "the score {} is not a number", "Fill it in, or remove the item.")
    values = scores.to_numpy()
    if not np.any((values[1:] > values[:-1]) & (places.to_numpy()[1:] > 1)):
        return places
    frame = pl.DataFrame({"row": rows, "score": scores})
    return frame.select(pl.col("score").rank("ordinal", descending=True).over("row")).to_series()
