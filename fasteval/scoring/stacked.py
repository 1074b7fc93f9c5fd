"""Takes apart a table in which several models are stacked."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from fasteval.engine.coding import Seen
from fasteval.engine.dictionary import Dictionary
from fasteval.engine.groups import Groups
from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Ids, Rows, sliced, take, where
from fasteval.errors import InputError


def stacked_models(seen: Seen, name: str) -> list[str]:
    """List the models that an input stacks. One that names a single model stacks none."""
    if len(seen.models) > 1 and "" in seen.models:
        raise InputError(f"{name} stacks several models, but some rows name none. Fill those in.")
    return sorted(seen.models) if len(seen.models) > 1 else []


def unstacked(rows: Rows, models: Sequence[str]) -> dict[str | None, Rows]:
    """Give each model's rows, or all of them under None where nothing is stacked."""
    if not models:
        return {None: rows}
    known = Dictionary()
    known.encode(Ids.hashed(pl.Series(models)))
    groups = Groups.of(known.find(Ids.of(rows, "model")), len(models))
    rows, starts = groups.sort_rows(rows), groups.starts.tolist()
    return {model: sliced(rows, slice(*starts[index : index + 2])) for index, model in enumerate(models)}


def shared_truth(rows: Rows, on: tuple[str, ...]) -> tuple[Rows, Rows]:
    """Give every pair as the first model that has it gives it, and the rows whose rating then differs from that."""
    pairs = Indexed(rows).pairs(on)
    rows = pairs.groups.sort_rows(rows)
    models, ratings = Dictionary().encode(Ids.of(rows, "model")), rows["rating"]
    is_truth = models == models[pairs.firsts]
    frame = pl.DataFrame({"pair": pairs.firsts, "rating": ratings}).with_row_index()
    doubtful = frame.filter(~is_truth & (ratings != ratings[pairs.firsts]))
    if doubtful.height:  # A pair that was rated twice has two ratings in every model.
        doubtful = doubtful.join(frame.filter(is_truth), on=["pair", "rating"], how="anti")
    return where(rows, is_truth), take(rows, np.asarray(doubtful["index"]))
