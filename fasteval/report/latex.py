"""The comparison of models as a LaTeX table, for a paper."""

import re
from collections.abc import Sequence

from fasteval import metric_table
from fasteval.errors import UsageError
from fasteval.metric_table import ERROR_METRICS, HIT_METRICS
from fasteval.report.answer import LEVEL, standings, verdict
from fasteval.report.document import Document, ModelFigures, figure_of, interval_of, reference_of
from fasteval.report.wording import ROUNDING, error, interval, metric_name, printable_document

_SPELLINGS = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    # After the end of a row, these would be read as options of its line break.
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "²": r"\textsuperscript{2}",
}
# Fonts join two hyphens into a dash, and two commas into a quotation mark.
_LIGATURE = re.compile(r"([-,])(?=\1)")
_MARKS = {"clearly worse": r"$^{\dagger}$", "clearly better": r"$^{*}$"}


def render(document: Document) -> str:
    if "best" not in document:
        raise UsageError(f"A LaTeX table compares the models of evaluate, score or rank, not {document['command']}.")
    document = printable_document(document)
    models, metric = standings(document), document["metric"]
    columns = [["Model", *(_escaped(model["name"]) for model in models)]]
    keys = _figures(document)
    for key in keys:
        columns.append([_escaped(metric_name(key)), *_cells(document, models, key)])
        if key == metric and any(interval_of(model, key) for model in models):
            columns.append([r"95\% interval", *(_signed(interval(interval_of(model, key))) for model in models)])
    header, *rows = (" & ".join(row) + r" \\" for row in zip(*columns, strict=True))
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_caption(document, keys)}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(columns) - 1)}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _figures(document: Document) -> list[str]:
    """Choose the figure that ranks the models, and as many of the usual ones as fit the width of a page."""
    metric = document["metric"]
    if cutoff := metric.partition("@")[2]:
        usual = [f"{entry.key}@{cutoff}" for entry in HIT_METRICS[:3]]
    else:
        usual = [entry.key for entry in ERROR_METRICS if not entry.is_minor]
    return list(dict.fromkeys([metric, *usual]))


def _has_winner(document: Document) -> bool:
    return document["best"] is not None and len(document["models"]) > 1


def _cells(document: Document, models: Sequence[ModelFigures], key: str) -> list[str]:
    values, entry = [figure_of(model, key) for model in models], metric_table.metric(key)
    defined = [value for value in values if value is not None]
    best = min(defined, key=lambda value: entry.worsening(0, value), default=0)
    cells = []
    for model, value in zip(models, values, strict=True):
        cell = _signed(error(value))
        if _has_winner(document) and value is not None and abs(value - best) <= ROUNDING:
            cell = rf"\textbf{{{cell}}}"
        # The mark takes no width, so that the digits stay in line.
        cells.append(rf"{cell}\rlap{{{mark}}}" if (mark := _MARKS.get(verdict(model, key))) else cell)
    return cells


def _caption(document: Document, keys: Sequence[str]) -> str:
    models = document["models"]
    if not _has_winner(document):
        return "Figures on the test rows." if document["best"] else "Each model is scored on its own top picks."
    sentences = ["The best of each column is in bold."]
    found = {verdict(model, key) for model in models for key in keys}
    reference = _escaped(reference_of(document) or "")
    sentences += [f"{mark}{words.capitalize()} than {reference}." for words, mark in _MARKS.items() if words in found]
    if tested := [key for key in keys if any(interval_of(model, f"{key}_difference") for model in models)]:
        is_adjusted = any(figure_of(model, f"{key}_p_value") is not None for model in models for key in tested)
        rule = f"$p < {LEVEL}$ after Holm's adjustment" if is_adjusted else r"a 95\% interval without zero"
        names = _escaped(", ".join(map(metric_name, tested)))
        sentences.append(f"Differences from {reference} in {names} are paired by user, and marked for {rule}.")
    return " ".join(sentences)


def _signed(figures: str) -> str:
    return figures.replace("-", "$-$")


def _escaped(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", text.translate(str.maketrans(_SPELLINGS)))
