"""Whole inputs as frames with the names that users see, for the library functions that hand rows back."""

from __future__ import annotations

import polars as pl

from fasteval.io.read import Input, Source
from fasteval.io.request import ReadOptions, Request
from fasteval.shards.load import load_in_memory


def read_frame(source: Source, request: Request, options: ReadOptions) -> pl.DataFrame:
    return read_whole(Input(source, request, options))


def read_whole(given: Input) -> pl.DataFrame:
    return given.columns.public(load_in_memory({"ratings": given}).shards[0]["ratings"], given.request.keep_all)
