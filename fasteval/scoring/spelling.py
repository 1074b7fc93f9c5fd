"""Stops a run in which two inputs spell the same ids differently."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl

from fasteval.engine.dictionary import Dictionary
from fasteval.engine.needs import Needs
from fasteval.engine.rows import Array, Ids
from fasteval.engine.steps import Shard
from fasteval.io.lookalikes import require_same_spelling, respelt, unusual
from fasteval.splits.dataset import Dataset

SPELLING_NEEDS = Needs.naming("user", "item") | Needs(training_rows=True)
# A file that has lost its zeros has lost many, so a sample of this size finds them.
_MOST_SPELLINGS = 500_000


def require_same_ids(dataset: Dataset, titled_items: pl.Series) -> None:
    """Compare the ids of every two inputs, and the items with those of the table of titles."""
    if len(dataset.inputs) < 2 and titled_items.is_empty():
        return
    candidates = dataset.names.scan(lambda names: unusual(names["text"]).to_frame())["text"]
    spellings = _with_possible_twins(respelt(pl.concat([candidates, titled_items])), dataset, titled_items)
    if spellings.is_empty():
        return
    spellings = spellings.bottom_k(_MOST_SPELLINGS, by=pl.col("plain").hash())
    texts, watched = pl.concat([spellings["text"], spellings["plain"]]).unique(), Dictionary()
    watched.encode(Ids.hashed(texts))
    holders = dataset.holders
    found = dataset.shards.reduce(partial(_watched_ids, list(holders), watched))
    for role in ("user", "item"):
        held: dict[str, pl.Series] = {}
        for table, given in holders.items():
            name, present = f"the {given.request.role} ({given.name})", texts.filter(found[table, role] > 0)
            held[name] = pl.concat([held.get(name, present.clear()), present])
        require_same_spelling(role, spellings, held | ({"--items": titled_items} if role == "item" else {}))


def _with_possible_twins(spellings: pl.DataFrame, dataset: Dataset, titled_items: pl.Series) -> pl.DataFrame:
    """Keep the spellings whose plain form is an integer, is shared, or is itself some input's id."""
    if spellings.is_empty():
        return spellings
    plain = Ids.hashed(spellings["plain"])
    named = dataset.names.known(plain)["text"]
    is_known = pl.col("plain").is_in(pl.concat([named, titled_items]).implode())
    return spellings.filter(is_known | pl.col("plain").is_duplicated() | plain.frame("id")["id check"].eq(0))


def _watched_ids(tables: list[str], watched: Dictionary, shard: Shard) -> Mapping[tuple[str, str], Array]:
    found = {}
    for table in tables:
        for role in ("user", "item"):
            present = np.zeros(watched.size + 1, np.bool_)
            if role in shard[table]:
                present[watched.find(Ids.of(shard[table], role))] = True
            found[table, role] = present[:-1]
    return found
