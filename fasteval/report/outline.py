"""Which findings a report shows between its answer and its checks, and in what order."""

from fasteval.report import accounting, comparison, dataset, mistakes
from fasteval.report.blocks import Section
from fasteval.report.document import Document
from fasteval.report.folds import folds
from fasteval.report.liking import liking
from fasteval.report.slices import slices


def findings(document: Document) -> list[Section]:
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
