"""Predictions that are matched on columns other than the user, such as Kaggle's `Id`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from fasteval.engine.dictionary import Dictionary
from fasteval.engine.pairs import combined
from fasteval.engine.rows import Array, Ids, beside
from fasteval.engine.steps import Engine, Shard, Table, summing
from fasteval.splits.dataset import Loaded
from fasteval.splits.labelling import HELD

_OWNER, _OFFERED = "owner", "offered"
_WORKING_BYTES = 64


def owners_of(engine: Engine, truth: Loaded, on: tuple[str, ...]) -> Table:
    """Keep the user of each of the truth's rows, by the row's key."""
    return (
        engine.shards({HELD: truth.tables[HELD]}, _WORKING_BYTES).run(summing(partial(_keep_owners, on))).tables[_OWNER]
    )


def with_users(engine: Engine, owners: Table, offered: Loaded, on: tuple[str, ...]) -> Loaded:
    """Give each offered row the user whose truth row has its key, so that the two meet in that user's shard."""
    together = engine.shards({_OWNER: owners, _OFFERED: offered.tables[HELD]}, _WORKING_BYTES)
    return replace(offered, tables=offered.tables | together.run(summing(partial(_keep_by_owner, on))).tables)


def _keep_owners(on: tuple[str, ...], shard: Shard) -> None:
    rows = shard[HELD]
    keys = Ids.of(rows, on[0]).columns("user") | combined(rows, on).columns("key")
    shard.keep_by_user(_OWNER, keys | Ids.of(rows, "user").columns(_OWNER))


def _keep_by_owner(on: tuple[str, ...], shard: Shard) -> None:
    owners, offered, keys = shard[_OWNER], shard[_OFFERED], Dictionary()
    codes = keys.encode(Ids.of(owners, "key"))
    found = keys.find(combined(offered, on))

    def spread(values: Array) -> Array:
        by_key = np.zeros(keys.size + 1, values.dtype)  # A key that the truth lacks is extra for any user.
        by_key[codes] = values
        return by_key[found]

    users = Ids.of(owners, _OWNER).map(spread)
    strays = found == keys.size
    users = users._replace(keys=np.where(strays, offered["user"], users.keys))
    shard.keep_by_user(HELD, beside(beside(offered, {}, without=["user check"]), users.columns("user")))
