"""Synthetic ratings: as a file for benchmark runs, and as the demo's input."""

from __future__ import annotations

from itertools import chain
from typing import Any

import polars as pl

from fasteval import progress
from fasteval.io.frames import DemoRatings
from fasteval.io.write import Outputs, format_of, streamed, write_table, writing
from fasteval.jobs.evaluate import evaluate
from fasteval.report.result import Report
from fasteval.settings import Generate, job
from fasteval.synthetic import synthetic_ratings

_DEMO_ROWS = 200_000


@job(Generate)
def generate(settings: Generate) -> None:
    """Write a seeded dump shaped like MovieLens, in the format that the name's ending says.

    >>> fe.generate("small.parquet", rows=1000)
    >>> pl.read_parquet("small.parquet").height
    1000
    """
    out, rows = settings.out, settings.rows
    with Outputs([], settings.force) as outputs:
        form, draft = format_of(out), outputs.claim(out)
        batches = synthetic_ratings(
            rows, users=settings.users, items=settings.items, seed=settings.seed, ids=settings.ids, order=settings.order
        )
        first = next(batches)
        progress.announce(f"Writing {rows:,} ratings to {out}")
        with writing(out):
            write_table(streamed(chain([first], batches), first.schema), draft, form)


def demo(**options: Any) -> Report:
    """Run `evaluate` on built-in synthetic ratings.

    Args:
        options: Any keywords of `evaluate`.

    >>> fe.demo(models=["global-mean", "bias"]).best
    'bias'
    """
    return evaluate(DemoRatings(pl.concat(synthetic_ratings(_DEMO_ROWS))), **options)
