"""Writes the test rows, in order, with each model's predictions and errors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from fasteval.engine.rows import ROW, Rows, take, where
from fasteval.engine.steps import Shard, Table
from fasteval.io.columns import SAVED_PREFIX
from fasteval.io.write import Outputs, format_of, write_table, writing
from fasteval.scoring.models import Predicted
from fasteval.scoring.titles import Titles
from fasteval.settings import PathLike
from fasteval.splits.base import LABEL
from fasteval.splits.dataset import Dataset
from fasteval.splits.ordered import Ordered
from fasteval.splits.sides import TestRows


class PredictionsFile:
    """Writes `--save-predictions`. It claims its path at once, so that a refusal comes before the work."""

    def __init__(self, path: PathLike, outputs: Outputs) -> None:
        self._path, self._format, self._draft = path, format_of(path), outputs.claim(path)

    def prepare(self, dataset: Dataset) -> None:
        self._ordered = Ordered(dataset.engine, dataset.test)
        self._are_times_parsed = dataset.test.given.request.times != "as written"

    def keep(self, shard: Shard, test: TestRows, predictions: Sequence[Predicted]) -> None:
        """Under `--top`, keep the rows that some model was scored on, with NaN for the other models."""
        rows = {ROW: test.rows[ROW]} | ({LABEL: test.rows[LABEL]} if len(test.spans) > 1 else {})
        for name, values, _, kept in predictions:
            rows[SAVED_PREFIX + name] = values if kept is None else np.where(kept, values, np.nan)
        masks = [one.kept for one in predictions if one.kept is not None]
        self._ordered.keep(shard, where(rows, np.any(masks, axis=0)) if masks else rows)

    def write(self, kept: Table, titles: Titles) -> None:
        rows = self._ordered.plan(kept, partial(_beside, self._are_times_parsed))
        group_rows = self._ordered.group_rows(more_bytes=8 * len(rows.collect_schema()))
        with writing(self._path):
            write_table(
                titles.beside(rows) if titles.is_given else rows, self._draft, self._format, ["title"], group_rows
            )


def _beside(are_times_parsed: bool, frame: pl.DataFrame, kept: Rows) -> pl.DataFrame:
    kept = take(kept, np.argsort(kept[ROW]))
    saved = frame.select(role for role in ("user", "item", "rating", "timestamp") if role in frame)[kept[ROW]]
    saved = saved.cast({pl.Int32: pl.Int64})
    if are_times_parsed and "timestamp" in saved:
        saved = saved.cast({"timestamp": pl.Datetime("us")})
    columns = [pl.Series("fold", kept[LABEL])] if LABEL in kept else []
    for column in (column for column in kept if column not in (ROW, LABEL)):
        values = pl.Series(column, kept[column], nan_to_null=True)
        columns += [values, (values - saved["rating"]).alias(f"error:{column.removeprefix(SAVED_PREFIX)}")]
    return saved.hstack(columns)
