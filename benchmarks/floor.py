"""The floor under the CSV cases: Polars' parser alone."""

import polars as pl

from benchmarks.peers import formulas
from benchmarks.peers.polars_plans import collect, scan


def parse(files, ids, scale):
    """Stream these columns of each file through the parser, in the peers' narrow types, and keep no row."""
    plans = [scan(path, ids, formulas.Scale(*scale)).select(columns) for path, columns in files]
    # A count of nulls is free once a column is parsed, and cannot be had without parsing it.
    return [counts.row(0) for counts in collect(*(plan.select(pl.all().null_count()) for plan in plans))]
