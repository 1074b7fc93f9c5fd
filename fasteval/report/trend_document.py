"""The document of `trend` (docs/reports.md), whose models have a figure for each of several reports."""

from typing import TypedDict, cast

from fasteval.report.document import Document, Figure, Interval, RunRecord


class ReportRecord(TypedDict):
    name: str
    command: str
    test_rows: int
    rows_changed: bool


class Point(TypedDict):
    report: str
    value: Figure
    interval: Interval


class ModelTrend(TypedDict):
    name: str
    points: list[Point]  # Only for the reports that have the model.


class TrendDocument(RunRecord):
    metric: str
    reports: list[ReportRecord]
    models: list[ModelTrend]


def as_trend(document: Document) -> TrendDocument | None:
    """Give the document as a trend, if it is one."""
    return cast(TrendDocument, document) if document["command"] == "trend" else None
