"""Each model's figure with its uncertainty, from sums by user, so that any two models can be paired."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from fasteval.engine.pairs import Indexed
from fasteval.engine.rows import Array
from fasteval.engine.steps import Engine, Shard, Table
from fasteval.metric_table import metric
from fasteval.metrics.intervals import Estimate, Moments
from fasteval.scoring.curves import Curve

SCORED, LIKED = "scored", "liked"


def ratio_columns(key: str, sums: Sequence[Mapping[str, Array]], same_rows: bool) -> list[Array]:
    """List each model's numerator of this figure, then the denominators. Those that are all alike stand once."""
    numerator, denominator = metric(key).by_user or ("", "")
    return [own[numerator] for own in sums] + [own[denominator] for own in (sums[:1] if same_rows else sums)]


def user_moments(key: str, sums: Sequence[Mapping[str, Array]], same_rows: bool) -> Moments:
    columns = ratio_columns(key, sums, same_rows)
    is_scored = np.any(columns[len(sums) :], axis=0)
    return Moments.of(columns if is_scored.all() else [column[is_scored] for column in columns])


def ratio_estimates(key: str, moments: Moments, names: Sequence[str], same_rows: bool) -> dict[str, Estimate]:
    estimate = moments.root_ratio if key == "rmse" else moments.ratio
    return {name: estimate(index, len(names) + (0 if same_rows else index)) for index, name in enumerate(names)}


def auc_estimates(engine: Engine, scored: Table, curves: Mapping[str, Curve]) -> dict[str, Estimate]:
    """Estimate each AUC in a further pass over the kept rows, since a row's influence depends on all the scores."""
    aucs = {name: curve.auc for name, curve in curves.items() if curve.auc is not None}
    if len(aucs) < len(curves):
        return {}
    moments = engine.shards({SCORED: scored}, 48).reduce(partial(_influences, curves))
    return {name: moments.influenced(auc, index, len(aucs)) for index, (name, auc) in enumerate(aucs.items())}


def _influences(curves: Mapping[str, Curve], shard: Shard) -> Moments:
    rows = Indexed(shard[SCORED])
    columns: list[Array] = []
    for index, curve in enumerate(curves.values()):
        scores = rows.rows[str(index)]
        influences = np.where(np.isnan(scores), 0, curve.influences(scores, rows.rows[LIKED]))
        columns.append(np.bincount(rows.user_codes, influences, rows.users.size))
    return Moments.of([*columns, np.bincount(rows.user_codes, None, rows.users.size).astype(np.float64)])
