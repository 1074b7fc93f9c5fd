"""Turns the audits of supplied predictions into notes, or into the reason why the run stops."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import polars as pl

from fasteval.engine.names import Names
from fasteval.engine.rows import Ids
from fasteval.engine.steps import Shard
from fasteval.errors import InputError
from fasteval.io.read import Input
from fasteval.io.table import shown
from fasteval.scoring.matching import repeated_values
from fasteval.scoring.supplied import PAIR, Audit, Supply
from fasteval.splits.dataset import Dataset

_EXAMPLES = 3


def audit_notes(
    dataset: Dataset, supply: Supply, audits: Mapping[str, Audit], inputs: Mapping[str, Input]
) -> list[str]:
    notes, faults = [], []
    for name, audit in audits.items():
        _require_one_reading(name, audit, inputs[supply.models[name].table], dataset.names)
        causes = _swapped(dataset, supply, name, audit)
        gap = f"{shown(name)} has no prediction for {audit.missing:,} of {audit.matched + audit.missing:,} rows"
        if audit.not_a_number:
            gap += f" (empty or NaN: {audit.not_a_number:,})"
        if audit.sample is not None:
            gap += ", such as " + "; ".join(pair_names(audit.sample.frame.head(_EXAMPLES), dataset.names))
        if not audit.matched:
            faults += [f"Nothing matches: {gap}.", *causes]
        elif audit.missing and supply.missing == "error":
            remedy = "Score the rows that all models share with --missing drop, or give --missing fill and --train."
            faults += [f"{gap}.", *causes, remedy]
        elif audit.missing and supply.fill is None:
            notes += [f"{gap}. They are left out for every model.", *causes]
        elif audit.missing:
            notes += [f"{gap}. They got the training mean, {supply.fill:.4f}.", *causes]
        if audit.equal_to_truth == audit.matched:
            notes.append(f"{name} equals the truth on every row. If it is the truth, choose another with --prediction.")
    if faults:
        # A remedy that several models share is given once, after the last of them.
        raise InputError(" ".join(reversed(dict.fromkeys(reversed(faults)))))
    return notes


def pair_names(pairs: pl.DataFrame, names: Names) -> list[str]:
    """Name each row of a `pair_frame`, such as `user "7", item "12"`."""
    named = [
        [
            f"{column.removeprefix('column:')} {shown(text)}"
            for text in names.of(Ids(pairs[column].to_numpy(), pairs[f"{column} check"].to_numpy()))
        ]
        for column in pairs.columns
        if f"{column} check" in pairs.columns
    ]
    return [", ".join(parts) for parts in zip(*named, strict=True)]


def _require_one_reading(name: str, audit: Audit, given: Input, names: Names) -> None:
    if audit.conflicts:
        pair, values = audit.conflicts[0]
        raise InputError(
            f"{name} predicts {pair_names(pair, names)[0]} {repeated_values(values)}. Remove one or, if a pair is "
            "rated at several times, match with --on user,item,timestamp. If the file holds several models, name "
            "their column with --model-column."
        )
    if audit.unlike_truth:
        raise InputError(
            f"{given.name}: {shown(given.columns.roles['witness'])} is not a copy of the true ratings, so it could be "
            f"the prediction as well as {shown(given.columns.predictions[0].source)}. Choose with --prediction."
        )


def _swapped(dataset: Dataset, supply: Supply, name: str, audit: Audit) -> list[str]:
    """Say so if swapped columns account for the unmatched rows."""
    if audit.sample is None or not audit.extra or supply.shown != PAIR:
        return []
    sample = audit.sample.frame.drop("order").unique()
    swapped = pl.concat(dataset.shards.reduce(partial(_mirrored, supply, name, sample))).n_unique()
    # Where ids are small numbers, a few pairs are each other's mirror by chance.
    if 2 * swapped <= sample.height:
        return []
    return [
        f"{name}: {swapped:,} of {sample.height:,} unmatched pairs that were checked match with user and item "
        "swapped. Swap those columns in one of the files."
    ]


def _mirrored(supply: Supply, name: str, sample: pl.DataFrame, shard: Shard) -> list[pl.DataFrame]:
    mirror = ["item", "item check", "user", "user check"]
    return [sample.join(supply.extra_pairs(name, shard), left_on=sample.columns, right_on=mirror, how="semi")]
