"""The table of items: their titles, for wherever items are shown, and the columns that `--by` names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import polars as pl

from fasteval.engine.rows import Ids
from fasteval.io.read import Input, Source
from fasteval.io.request import ReadOptions, Request
from fasteval.io.whole import read_checked
from fasteval.splits.dataset import Dataset

_LEADERS = 10


class Titles:
    """The item table of `--items`, which may be absent."""

    def __init__(self, source: Source | None, options: ReadOptions, wanted: Sequence[str] = ()) -> None:
        """Of the further columns that are `wanted`, `columns` holds those that the table has, beside `item`."""
        self.is_given = source is not None
        self.records: list[dict[str, Any]] = []
        self.table = pl.DataFrame(schema={"item": pl.String, "title": pl.String})
        self.columns: dict[str, pl.DataFrame] = {}
        if self.is_given:
            request = Request("items", ("item",), ("title",), tuple(wanted), may_lack=tuple(wanted))
            given = Input(source, request, options)
            if not given.columns.kept:
                given.ask(Request("items", ("item", "title")))
            rows, self.records = read_checked(given).cast({"item": pl.String}), [given.record()]
            if "title" in rows:
                self.table = rows.select("item", "title").drop_nulls().unique("item", keep="first")
            self.columns = {kept.name: rows.select("item", value=kept.column) for kept in given.columns.kept}

    @property
    def items(self) -> pl.Series:
        return self.table["item"]

    def leaders(self, dataset: Dataset, items: Ids, figures: pl.DataFrame, order: pl.Series) -> list[Any]:
        """List the ten items that are highest in `order`, with their titles and figures. Ties go by the id."""
        contenders = (order >= (order.top_k(_LEADERS).min() or 0)).arg_true()
        names = dataset.names.of(items.take(contenders.to_numpy()))
        rows = figures[contenders].insert_column(0, names.alias("item").cast(str if dataset.has_text("item") else int))
        return self.beside(rows.sort(-order[contenders], "item").head(_LEADERS).lazy()).collect().to_dicts()

    def beside(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Give the rows with `title` after `item`."""
        names = [name for name in rows.collect_schema() if name != "title"]
        table = self.table.lazy().rename({"item": "__item"})
        titled = rows.drop("title", strict=False).join(
            table,
            left_on=pl.col("item").cast(pl.String),
            right_on="__item",
            how="left",
            maintain_order="left",
        )
        names.insert(names.index("item") + 1, "title")
        return titled.select(pl.selectors.by_name(names))
