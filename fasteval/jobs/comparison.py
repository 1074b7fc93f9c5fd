"""How sure a figure is, how far a model is from the best, and which rows were tested."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import polars as pl

from fasteval.io import ids
from fasteval.metrics.intervals import Estimate


def best_of(figures: Mapping[str, float | None], *, lowest: bool) -> str | None:
    """The first of the best. Rounding noise does not decide between equals."""
    known = {name: value if lowest else -value for name, value in figures.items() if value is not None}
    least = min(known.values(), default=0)
    return next((name for name, value in known.items() if value <= least + 1e-13 * abs(least)), None)


def compared(
    metric: str, name: str, estimates: Mapping[str, Estimate], best: str | None, high: float = math.inf
) -> dict[str, Any]:
    """A model's interval and, paired by user, its difference from the best model."""
    figures: dict[str, Any] = {f"{metric}_interval": estimates[name].interval(0.0, high)}
    if best not in (None, name):
        difference = estimates[name] - estimates[best or name]
        figures |= {
            f"{metric}_difference": difference.value,
            f"{metric}_difference_interval": difference.interval(),
        }
    return figures


def digests(rows: pl.DataFrame) -> dict[str, int]:
    """One for each column beside the user, so that runs which read different columns can be compared."""
    users = rows.get_column("user", default=None)
    columns = [column for column in ("rating", "item") if column in rows]
    found = ids.digests(
        pl.zeros(rows.height, pl.Int32, eager=True) if users is None else users, [rows[c] for c in columns]
    )
    return {"user," * (users is not None) + column: digest for column, digest in zip(columns, found, strict=True)}


def fingerprint(summed: Mapping[str, int]) -> dict[str, str]:
    return {columns: f"{total % 2**64:016x}" for columns, total in summed.items()}
