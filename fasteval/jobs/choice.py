"""Which of its predictions a model is scored on: `--top` and `--top-overall`."""

from __future__ import annotations

from dataclasses import dataclass, replace

import polars as pl

from fasteval import lists
from fasteval.errors import UsageError
from fasteval.jobs.fitting import Fits
from fasteval.jobs.scoring import Predicted
from fasteval.shards.shard import Shard
from fasteval.shards.summary import Highest


@dataclass(frozen=True)
class Choice:
    each: int | None
    overall: int | None
    seed: int
    cuts: dict[str, lists.Cut] | None = None

    @classmethod
    def of(cls, each: int | None, overall: int | None, seed: int) -> Choice:
        if each is not None and overall is not None:
            raise UsageError("Give --top or --top-overall, not both.")
        for option, count in (("--top", each), ("--top-overall", overall)):
            if count is not None:
                lists.require_count(option, count)
        return cls(each, overall, seed)

    @property
    def is_some(self) -> bool:
        return bool(self.each or self.overall)

    def highest(self, fits: Fits, shard: Shard) -> dict[str, Highest]:
        folds = fits.test_rows(shard)
        rows, count = pl.concat(folds), self.overall or 0
        return {
            one.name: lists.highest(rows, lists.without_noise(one.values), count, self.seed)
            for one in fits.predictions(shard, folds)
        }

    def with_cuts(self, highest: dict[str, Highest]) -> Choice:
        return replace(self, cuts={name: lists.Cut.of(top) for name, top in highest.items()})

    def applied(self, rows: pl.DataFrame, predicted: Predicted) -> Predicted:
        if self.each:
            scores = lists.without_noise(predicted.values)
            return predicted._replace(kept=lists.top_of_each_user(rows, scores, self.each, self.seed))
        if self.cuts:
            scores = lists.without_noise(predicted.values)
            return predicted._replace(kept=self.cuts[predicted.name].keeps(rows, scores, self.seed))
        return predicted
