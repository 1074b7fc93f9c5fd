"""A report's figures as Polars frames."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from fasteval.errors import UsageError
from fasteval.report.document import Document
from fasteval.report.trend_document import TrendDocument, as_trend
from fasteval.settings import require_choice

_SOURCES = {"slices": "evaluate, score or rank with --by", "folds": "evaluate with a split into folds, such as kfold"}


def frame(document: Document, table: str) -> pl.DataFrame:
    require_choice("The table", table, ["models", *_SOURCES])
    rows = [dict(_cells(row)) for row in _rows(document, table)]
    # A column of undefined figures still holds numbers, so that it stacks with those of other reports.
    return pl.DataFrame(rows, infer_schema_length=None).with_columns(pl.col(pl.Null).cast(pl.Float64))


def _rows(document: Document, table: str) -> list[Mapping[str, Any]]:
    models: list[Any] = document.get("models", [])
    if table != "models":
        if parts := [{"name": model["name"], **part} for model in models for part in model.get(table, [])]:
            return [*parts]
        raise UsageError(f"This report has no {table}. They come from {_SOURCES[table]}.")
    if trend := as_trend(document):
        return list(_points(trend))
    return models or [{key: value for key, value in document.items() if key != "settings"}]


def _points(trend: TrendDocument) -> Iterator[dict[str, Any]]:
    reports, metric = {report["name"]: report for report in trend["reports"]}, trend["metric"]
    for model in trend["models"]:
        for point in model["points"]:
            yield {
                "name": model["name"],
                "report": point["report"],
                "test_rows": reports[point["report"]]["test_rows"],
                "rows_changed": reports[point["report"]]["rows_changed"],
                metric: point["value"],
                f"{metric}_interval": point["interval"],
            }


def _cells(entry: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Give every single value under its dotted key, and each interval as its two ends."""
    for key, value in entry.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}.")
        elif key.endswith("_interval"):
            figure = prefix + key.removesuffix("_interval")
            yield from zip((f"{figure}_low", f"{figure}_high"), value or (None, None), strict=False)
        elif not isinstance(value, list):
            yield prefix + key, value
