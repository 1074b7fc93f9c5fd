"""Predictions that are matched on columns other than the user, such as Kaggle's `Id`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from fasteval.engine.dictionary import Dictionary
from fasteval.engine.pairs import combined
from fasteval.engine.rows import Array, Ids, Rows, beside
from fasteval.engine.steps import Engine, Shard, Table, summing
from fasteval.errors import InputError
from fasteval.scoring.audit import pair_names
from fasteval.splits.dataset import Loaded, names_in
from fasteval.splits.labelling import HELD

_OWNER, _OFFERED = "owner", "offered"
_WORKING_BYTES = 64


@dataclass(frozen=True)
class Owners:
    """The user of each of the truth's rows, kept by the row's key."""

    engine: Engine
    truth: Loaded
    on: tuple[str, ...]
    table: Table

    @classmethod
    def of(cls, engine: Engine, truth: Loaded, on: tuple[str, ...]) -> Owners:
        shards = engine.shards({HELD: truth.tables[HELD]}, _WORKING_BYTES)
        return cls(engine, truth, on, shards.run(summing(partial(_keep_owners, on))).tables[_OWNER])

    def attached(self, offered: Loaded) -> Loaded:
        """Give each offered row the user whose truth row has its key, so that the two meet in that user's shard."""
        together = self.engine.shards({_OWNER: self.table, _OFFERED: offered.tables[HELD]}, _WORKING_BYTES)
        shared_keys, tables = together.run(summing(partial(_keep_by_owner, self.on)))
        if shared_keys:
            names = names_in(self.engine, [self.truth])
            raise InputError(
                f"{self.truth.given.name} has rows of several users that --on cannot tell apart, such as those with "
                f"{pair_names(shared_keys[0], names)[0]}. Add the user to --on and to the predictions, or leave that "
                "column out of the truth."
            )
        return replace(offered, tables=offered.tables | tables)


def _keep_owners(on: tuple[str, ...], shard: Shard) -> None:
    rows = shard[HELD]
    keys = Ids.of(rows, on[0]).columns("user") | combined(rows, on).columns("key")
    shard.keep_by_user(_OWNER, keys | Ids.of(rows, "user").columns(_OWNER))


def _keep_by_owner(on: tuple[str, ...], shard: Shard) -> list[pl.DataFrame]:
    """Keep the offered rows by their owners, and give a key that has several, if there is one."""
    owners, offered, keys = shard[_OWNER], shard[_OFFERED], Dictionary()
    codes = keys.encode(Ids.of(owners, "key"))
    found = keys.find(combined(offered, on))

    def by_key(values: Array) -> Array:
        spread = np.zeros(keys.size + 1, values.dtype)  # A key that the truth lacks is extra for any user.
        spread[codes] = values
        return spread

    owner_of_key = Ids.of(owners, _OWNER).map(by_key)
    users = owner_of_key.take(found)
    users = users._replace(keys=np.where(found == keys.size, offered["user"], users.keys))
    shard.keep_by_user(HELD, beside(beside(offered, {}, without=["user check"]), users.columns("user")))
    return _shared_key(owners, owner_of_key.take(codes), on[0]) if keys.size < len(codes) else []


def _shared_key(owners: Rows, chosen: Ids, column: str) -> list[pl.DataFrame]:
    """Give the key of a row whose user is not the one that was `chosen` for its key."""
    is_other = np.any([owners[name] != values for name, values in chosen.columns(_OWNER).items()], axis=0)
    return [Ids.of(owners, "user").take(np.flatnonzero(is_other)[:1]).frame(column)] if is_other.any() else []
