"""Brings what shards found out about rows back beside the input's frames, in order, for writing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from fasteval.engine import runs
from fasteval.engine.coding import FRAMES
from fasteval.engine.groups import Groups
from fasteval.engine.local import LocalEngine
from fasteval.engine.needs import Needs
from fasteval.engine.rows import ROW, Rows, beside
from fasteval.engine.steps import Engine, Shard, Table
from fasteval.errors import UsageError
from fasteval.io.whole import conformed, unified
from fasteval.io.write import streamed
from fasteval.splits.dataset import Loaded

ORDER_NEEDS = Needs(row_numbers=True, frames=True)
BY_FRAME = "by frame"
_MOST_GROUP_ROWS = 1 << 17


def require_local(engine: Engine, what: str) -> LocalEngine:
    if not isinstance(engine, LocalEngine):
        raise UsageError(f"On Spark only summaries reach the driver, so {what}.")
    return engine


class Ordered:
    """An input's frames, all of one schema."""

    def __init__(self, engine: Engine, loaded: Loaded) -> None:
        self._engine = require_local(engine, "rows cannot be written from here")
        self._frames, self._columns = loaded.tables[FRAMES], loaded.given.columns
        first_rows, schemas = zip(*sorted(loaded.seen.frames, key=lambda frame: frame[0]), strict=True)
        self._first_rows, self.schema = np.array(first_rows), unified(schemas)
        self._rows = loaded.seen.rows

    @property
    def nbytes(self) -> int:
        """Count the bytes of all the frames, once they are read."""
        return sum(run.widened_bytes for run in self._frames.runs)

    def group_rows(self, more_bytes: int = 0) -> int:
        """Count the rows that make about a batch when each has `more_bytes` beside it."""
        row_bytes = self.nbytes // self._rows + more_bytes
        return max(1, min(self._engine.budget.batch_bytes // row_bytes, _MOST_GROUP_ROWS))

    def whole(self) -> pl.DataFrame:
        return pl.concat(map(self.frame, range(len(self._first_rows))))

    def keep(self, shard: Shard, rows: Rows) -> None:
        """Keep numbered rows in the table `BY_FRAME`."""
        frames = (np.searchsorted(self._first_rows, rows[ROW], side="right") - 1).astype(np.int32)
        places = rows[ROW] - self._first_rows[frames]
        shard.keep(BY_FRAME, beside(rows, {ROW: places}), Groups.of(frames, len(self._first_rows)))

    def plan(self, kept: Table, combine: Callable[[pl.DataFrame, Rows], pl.DataFrame]) -> pl.LazyFrame:
        """Stream what `combine` makes of each frame and its kept rows, whose `ROW` is their place in the frame."""

        def combined(index: int) -> pl.DataFrame:
            return combine(self.frame(index), runs.read(kept.runs, index, index + 1))

        first = combined(0)

        def frames() -> Iterator[pl.DataFrame]:
            yield first
            yield from self._engine.pool.ordered(partial(combined, index) for index in range(1, len(self._first_rows)))

        return streamed(frames(), first.schema)

    def frame(self, index: int) -> pl.DataFrame:
        return conformed(runs.rows_as_frame(runs.read([self._frames.runs[index]])), self.schema, self._columns)
