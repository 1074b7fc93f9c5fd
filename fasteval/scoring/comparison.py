"""How sure a figure is, how far a model is from the best, and which rows were tested."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from fasteval.engine.rows import Rows, row_count
from fasteval.errors import UsageError
from fasteval.kernels.hashing import digest
from fasteval.metric_table import RATING_METRICS, metric
from fasteval.metrics.intervals import Estimate


def rating_metric(name: str) -> str:
    """Give the key of the figure that `--metric` names."""
    keys = [entry.key for entry in RATING_METRICS if entry.bounds != (-math.inf, math.inf)]  # A bias is best at 0.
    for key in (name.lower(), f"like.{name.lower()}"):
        if key in keys:
            return key
    advice = " Figures at k belong to rank." if "@" in name else ""
    raise UsageError(f'--metric is one of {", ".join(keys)}, not "{name}".{advice}')


def best_of(key: str, figures: Mapping[str, float | None]) -> str | None:
    """Name the first of the best models by this figure. Rounding noise does not decide between equals."""
    known = {name: metric(key).worsening(0, value) for name, value in figures.items() if value is not None}
    least = min(known.values(), default=0)
    return next((name for name, value in known.items() if value <= least + 1e-13 * abs(least)), None)


def compared(key: str, name: str, estimates: Mapping[str, Estimate], best: str | None) -> dict[str, object]:
    """Give a model's interval and, paired by user, its difference from the best model."""
    figures: dict[str, object] = {f"{key}_interval": estimates[name].interval(*metric(key).bounds)}
    if best is not None and best != name:
        difference = estimates[name] - estimates[best]
        figures |= {f"{key}_difference": difference.value, f"{key}_difference_interval": difference.interval()}
    return figures


def unpaired(key: str, name: str, values: Mapping[str, float | None], best: str | None) -> dict[str, object]:
    """Give the bare difference, where there is no sampling unit or the figure has no interval."""
    figures: dict[str, object] = {f"{key}_interval": None}
    if best is not None and best != name:
        own, theirs = values[name], values[best]
        difference = None if own is None or theirs is None else own - theirs
        figures |= {f"{key}_difference": difference, f"{key}_difference_interval": None}
    return figures


def digests(rows: Rows) -> dict[str, int]:
    """Digest each column beside the user, so that runs which read different columns can be compared."""
    users, prefix = (rows["user"], "user,") if "user" in rows else (np.zeros(row_count(rows), np.int32), "")
    # Adding zero gives -0.0 the bits of 0.0.
    columns = {"rating": (rows["rating"] + 0.0).view(np.int64)} if "rating" in rows else {}
    columns |= {"item": rows["item"]} if "item" in rows else {}
    return {prefix + column: int(digest(users, values)) for column, values in columns.items()}


def fingerprint(summed: Mapping[str, int]) -> dict[str, str]:
    return {columns: f"{total % 2**64:016x}" for columns, total in summed.items()}
