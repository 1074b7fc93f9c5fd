"""Attaches someone else's predictions to the truth, and accounts for every row on both sides."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from fasteval.errors import InputError
from fasteval.io import ids
from fasteval.io.lookalikes import require_same_spelling, respelt
from fasteval.io.read import Input
from fasteval.io.table import shown
from fasteval.kernels.match import match
from fasteval.kernels.partition import Partition
from fasteval.shards.shard import Shard, Shards
from fasteval.shards.summary import Highest, Totals

_SAMPLE = 1000
_EXAMPLES = 3


class Supplied(NamedTuple):
    """Where a model's predictions are."""

    table: str
    column: str


class Audit(NamedTuple):
    matched: int
    missing: int
    extra: int
    duplicate: int
    not_a_number: int  # missing rows whose pair is there, with NaN
    equal_to_truth: int
    sample: Highest | None  # of the missing pairs, the same ones however rows are sharded

    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in self._fields[:4]}


def attach(
    shard: Shard, truth: str, models: Mapping[str, Supplied], on: Sequence[str]
) -> Iterator[tuple[str, pl.Series, Audit]]:
    """Each model's predictions in the order of the truth's rows, NaN where it has none."""
    rows, wanted = shard[truth], None
    for name, (table, column) in models.items():
        values, found, extra, duplicate = shard[table][column], rows.height, 0, 0
        if table != truth:
            if wanted is None:
                users, items, ranges = shard.codes("user"), _item_codes(shard, on), shard.ranges()
                wanted = Partition(users.columns[truth], items[truth], None, ranges)
            offered = Partition(users.columns[table], items[table], values, ranges)
            numbers, found, _, extra, duplicate, conflict = match(wanted, offered)
            if conflict:
                raise InputError(
                    f"{name} predicts {repeated_pair(shard, table, items[table], *conflict)}. "
                    "Remove one or, if a pair is rated at several times, match with --on user,item,timestamp."
                )
            del offered
            values = pl.Series(numbers)
        absent = values.is_nan()
        missing, sample = int(absent.sum()), None
        if missing and "user" in rows and "item" in rows:
            pairs = rows.select("user", "item").filter(absent)
            order = ids.pair_units(pairs["user"], pairs["item"], 0, ids.Purpose.TIES)
            sample = Highest.of(pairs.insert_column(0, pl.Series("order", order)), _SAMPLE)
        equal = int((values == rows["rating"]).sum())
        matched = rows.height - missing
        yield name, values, Audit(matched, missing, extra, duplicate, found - matched, equal, sample)


def repeated_pair(shard: Shard, table: str, items: pl.Series, user: int, item: int, values: Iterable[float]) -> str:
    """Describes a pair, given by its codes, that has more than one value."""
    same = (shard.codes("user").columns[table] == user) & (items == item)
    user, item = shard[table].filter(same).select("user", "item").row(0)
    written = " and ".join(repr(float(value)) for value in sorted(values)[:4])
    return f"user {shown(user)}, item {shown(item)} more than once, as {written}"


def examples(audit: Audit) -> str:
    if audit.sample is None:
        return ""
    pairs = audit.sample.frame.select("user", "item").head(_EXAMPLES).rows()
    return ", such as " + "; ".join(f"user {shown(user)}, item {shown(item)}" for user, item in pairs)


def explain(shards: Shards, truth: str, name: str, table: str, audit: Audit) -> list[str]:
    """Say whether lost leading zeros or swapped columns account for the unmatched rows."""
    if audit.sample is None or not audit.extra:
        return []
    sample = audit.sample.frame.select("user", "item").unique()
    found = shards.reduce(partial(_lookalikes, truth, table, sample))
    zeros, swapped = (len(set(found.get(cause, []))) for cause in ("zeros", "swapped"))
    causes = []
    if zeros:
        causes.append(
            f"{name}: {zeros:,} of {sample.height:,} unmatched pairs that were checked differ only in leading zeros, "
            "which one file has lost. Read and write ids as text."
        )
    # Where ids are small numbers, a few pairs are each other's mirror by chance.
    if 2 * swapped > sample.height:
        causes.append(
            f"{name}: {swapped:,} of {sample.height:,} unmatched pairs that were checked match with user and item "
            "swapped. Swap those columns in one of the files."
        )
    return causes


def _lookalikes(truth: str, table: str, sample: pl.DataFrame, shard: Shard) -> dict[str, list[tuple[object, ...]]]:
    """For each cause, the sampled pairs that one of this shard's extra rows would match."""
    user, item = pl.col("user"), pl.col("item")
    kind = ids.common_type(sample.dtypes)
    keys = {"swapped": ([item.cast(kind), user.cast(kind)], [user.cast(kind), item.cast(kind)])}
    if pl.String in sample.dtypes:
        bare = [column.cast(pl.String).str.strip_chars_start("0") for column in (user, item)]
        keys["zeros"] = (bare, bare)
    found = {}
    for cause, (theirs, ours) in keys.items():
        wanted = sample.lazy().select(a=ours[0], b=ours[1], wanted_user=user, wanted_item=item)
        offered = shard[table].lazy().select(user, item, a=theirs[0], b=theirs[1]).join(wanted, on=["a", "b"]).collect()
        rated = shard[truth].lazy().select(user, item).join(offered.lazy(), on=["user", "item"], how="semi")
        extra = offered.lazy().join(rated, on=["user", "item"], how="anti")
        found[cause] = extra.select("wanted_user", "wanted_item").unique().collect().rows()
    return found


def require_same_ids(shards: Shards, inputs: Mapping[str, Input], titles: pl.Series | None = None) -> None:
    """Stop where two inputs spell the same ids differently."""
    for role in ("user", "item"):
        tables = {
            table: f"the {table} ({given.name})" for table, given in inputs.items() if role in shards.schemas[table]
        }
        held = {"--items": titles} if role == "item" and titles is not None and len(titles) else {}
        is_text = any(shards.schemas[table][role] == pl.String for table in tables)
        if len(tables) + len(held) < 2 or not (is_text or held):
            continue
        found = shards.reduce(partial(_distinct, list(tables), role))
        held |= {tables[table]: totals.frame[role].cast(pl.String) for table, totals in found.items()}
        require_same_spelling(role, respelt(pl.concat(list(held.values()))), held)


def _distinct(tables: list[str], role: str, shard: Shard) -> dict[str, Totals]:
    return {table: Totals(shard[table].select(role).unique(), role) for table in tables}


def _item_codes(shard: Shard, on: Sequence[str]) -> Mapping[str, pl.Series]:
    """An Int32 for everything that is matched on besides the user. It need not be dense."""
    if all(schema["item"] == pl.Int32 for schema in shard.schemas.values()):
        codes: Mapping[str, pl.Series] = {table: shard[table]["item"] for table in shard.schemas}
    else:
        codes = shard.codes("item").columns
    for column in on:
        further = shard.codes(column)
        both = {table: codes[table].cast(pl.Int64) * further.size + more for table, more in further.columns.items()}
        codes = ids.encode(both).columns
    return codes
