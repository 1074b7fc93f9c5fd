"""Predictions that have no ids, and so pair with the truth by position."""

from __future__ import annotations

import numpy as np

from fasteval.engine.budget import Budget
from fasteval.engine.rows import Rows
from fasteval.errors import InputError, UsageError
from fasteval.io.frames import is_spark
from fasteval.io.read import Input
from fasteval.io.whole import read_checked
from fasteval.text import plural


def require_order(truth: Input) -> None:
    if is_spark(truth.source):
        raise UsageError("Spark keeps no order of rows, so its predictions need ids to be matched on.")


def in_order_of(truth: Input, given: Input, budget: Budget) -> Rows:
    """Read a prediction for each of the truth's rated rows. Those for its unrated rows may be given, or left out."""
    budget.require(16 * truth.counts.read, f"{given.name}, which pairs with the truth by position,")
    frame, counts = read_checked(given), truth.counts
    rows = {column: frame[column].to_numpy() for column in frame.columns}
    if frame.height == counts.used:
        return rows
    if frame.height == counts.used + counts.unrated:
        return {column: np.delete(values, np.concatenate(truth.unrated_rows)) for column, values in rows.items()}
    unrated = f", and {counts.unrated:,} more that are unrated" if counts.unrated else ""
    raise InputError(
        f"{given.name} has {plural(frame.height, 'prediction')}, but {truth.name} has {plural(counts.used, 'row')}"
        f"{unrated}. Without ids they pair by position, so give one for each row, or add the user and item."
    )
