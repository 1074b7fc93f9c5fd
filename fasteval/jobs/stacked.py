"""Turns a table in which several models are stacked into a table for each."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

import polars as pl

from fasteval.errors import InputError, LimitError
from fasteval.io.read import Input
from fasteval.io.table import shown
from fasteval.shards.shard import Collector, Shard, Shards, Summary
from fasteval.shards.summary import Totals

MAX_MODELS = 1000


class Unstacked:
    """Shards in which the table `T` of a stacked input is also there as `T/MODEL`, for each model."""

    def __init__(self, shards: Shards, inputs: Mapping[str, Input]) -> None:
        self._shards, self.budget, self.in_memory = shards, shards.budget, shards.in_memory
        self.schemas = dict(shards.schemas)
        self.models: dict[str, list[str]] = {}
        self._parts: dict[str, tuple[str, str, str]] = {}
        for table, given in inputs.items():
            if "model" in given.columns.roles and len(found := _models(shards, table, "model", given.name)) > 1:
                self.models[table] = found
                self._parts |= {f"{table}/{name}": (table, "model", name) for name in found}
        self.schemas |= {part: self.schemas[table] for part, (table, _, _) in self._parts.items()}

    def reduce(self, function: Callable[[Shard], Summary]) -> Summary:
        if not self._parts:
            return self._shards.reduce(function)
        schemas, parts = self.schemas, self._parts
        return self._shards.reduce(lambda shard: function(Shard(schemas, partial(_read, shard, parts))))

    def collector(self) -> Collector:
        return self._shards.collector()


def _models(shards: Shards, table: str, column: str, name: str) -> list[str]:
    found = shards.reduce(lambda shard: Totals(shard[table].group_by(column).len(), column)).frame[column]
    if len(found) > MAX_MODELS:
        raise LimitError(f"{name} stacks over {MAX_MODELS:,} models. If it holds one, give --model-column none.")
    if len(found) > 1 and "" in found:
        raise InputError(f"{name} stacks several models, but some rows name none. Fill those in.")
    return sorted(found)


def _read(shard: Shard, parts: Mapping[str, tuple[str, str, str]], table: str) -> pl.DataFrame:
    if table in parts:
        whole, column, name = parts[table]
        return shard[whole].filter(pl.col(column) == name)
    rows = shard[table]
    columns = {column for whole, column, _ in parts.values() if whole == table}
    if table != "truth" or not columns:
        return rows
    # The truth is every pair, as the first model that has it gives it.
    model, pair = pl.col(columns.pop()), ["user", "item"]
    truth = rows.filter(model == model.min().over(pair))
    if (other := rows.join(truth, on=[*pair, "rating"], how="anti")).height:
        user, item = other.select(pair).row(0)
        raise InputError(f"The stacked models differ in the true rating of user {shown(user)}, item {shown(item)}.")
    return truth
