"""How sure a figure is, how far a model is from the reference, and which rows were tested."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping

import numpy as np

from fasteval.engine.rows import Rows, row_count
from fasteval.errors import UsageError
from fasteval.kernels.hashing import digest
from fasteval.metric_table import RATING_METRICS, metric
from fasteval.metrics.intervals import Estimate
from fasteval.metrics.significance import holm
from fasteval.report.document import Findings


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


def require_reference(reference: str | None, names: Collection[str]) -> None:
    if reference is not None and reference not in names:
        raise UsageError(f'--reference names "{reference}", but the models are: {", ".join(names)}.')


def standing(key: str, best: str | None, reference: str | None) -> Findings:
    found: Findings = {"metric": key, "best": best}
    return found if reference is None else found | {"reference": reference}


def comparisons(
    key: str, values: Mapping[str, float | None], estimates: Mapping[str, Estimate], reference: str | None
) -> dict[str, dict[str, object]]:
    """Give each model's interval and its difference from the reference, which is paired where both have an estimate."""
    known = {name: estimates[name] for name, value in values.items() if value is not None and name in estimates}
    bounds = metric(key).bounds
    figures: dict[str, dict[str, object]] = {
        name: {f"{key}_interval": known[name].interval(*bounds) if name in known else None} for name in values
    }
    if reference is None or reference not in values:
        return figures
    rivals, base = [name for name in values if name != reference], values[reference]
    paired = {name: known[name] - known[reference] for name in rivals if name in known and reference in known}
    adjusted = holm({name: p for name, difference in paired.items() if (p := difference.p_value) is not None})
    for name in rivals:
        value = values[name]
        figures[name] |= {
            f"{key}_difference": None if value is None or base is None else value - base,
            f"{key}_difference_interval": paired[name].interval() if name in paired else None,
            f"{key}_p_value": adjusted.get(name),
        }
    return figures


def digests(rows: Rows) -> dict[str, int]:
    """Digest each column beside the user, so that runs which read different columns can be compared."""
    users, prefix = (rows["user"], "user,") if "user" in rows else (np.zeros(row_count(rows), np.int32), "")
    found = {f"{prefix}rating": digest(users, None, rows["rating"])} if "rating" in rows else {}
    return found | ({f"{prefix}item": digest(users, rows["item"], None)} if "item" in rows else {})


def fingerprint(summed: Mapping[str, int]) -> dict[str, str]:
    return {columns: f"{total % 2**64:016x}" for columns, total in summed.items()}
