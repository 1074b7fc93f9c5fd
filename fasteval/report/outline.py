"""What a report shows: its answer, its findings in their order, and what was read."""

from fasteval.report import accounting, comparison, dataset, mistakes, trends
from fasteval.report.answer import answer
from fasteval.report.blocks import Answer, Section
from fasteval.report.document import Document
from fasteval.report.folds import folds
from fasteval.report.liking import liking
from fasteval.report.slices import slices
from fasteval.report.trend_document import as_trend


def opening(document: Document) -> Answer:
    return trends.answer(trend) if (trend := as_trend(document)) else answer(document)


def reading(document: Document) -> Section | None:
    """Account for the rows. A trend reads none, and its table names its reports."""
    return None if as_trend(document) else accounting.reading(document)


def findings(document: Document) -> list[Section]:
    if trend := as_trend(document):
        return trends.sections(trend)
    if document["command"] == "describe":
        return list(dataset.sections(document))
    if document["command"] == "split":
        return [accounting.outputs(document)]
    sections: list[Section | None] = [comparison.overview(document)]
    if document["command"] == "rank":
        sections += [*comparison.cutoffs(document), *slices(document)]
    else:
        sections += [
            folds(document),
            mistakes.confusion(document),
            mistakes.more_figures(document),
            liking(document),
            *slices(document),
            mistakes.worst_items(document),
        ]
    return [section for section in (*sections, accounting.audit(document)) if section]
