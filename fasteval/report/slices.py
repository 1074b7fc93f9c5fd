"""Each model's figure in each slice, and how sure the differences there are."""

from collections.abc import Iterator, Mapping

from fasteval.report.answer import standings
from fasteval.report.blocks import Curves, Dots, Section, Table
from fasteval.report.comparison import CONTENDERS, MOST_DOTS, difference_columns, held_by
from fasteval.report.document import Document, SliceFigures, figure_of, interval_of, reference_of
from fasteval.report.wording import count, error, interval, metric_name


def slices(document: Document) -> Iterator[Section]:
    models = standings(document)
    unit = "users" if document["command"] == "rank" else "rows"
    found: dict[str, dict[str, dict[str, SliceFigures]]] = {}
    for model in models:
        for entry in model.get("slices") or []:
            label = entry["slice"] or "(empty)"
            found.setdefault(entry["by"], {}).setdefault(label, {})[model["name"]] = entry
    for by, groups in found.items():
        metric = held_by(next(entry for group in groups.values() for entry in group.values()), document)
        series = {
            model["name"]: [figure_of(group.get(model["name"], {}), metric) for group in groups.values()]
            for model in models
        }
        # Under --top each model has rows of its own, so a slice's size is a range.
        sizes = [[entry.get("n") or entry.get("users") or 0 for entry in group.values()] for group in groups.values()]
        spans = [" to ".join(map(count, sorted({min(each), max(each)}))) for each in sizes]
        rows = list(zip(groups, spans, *(map(error, values) for values in series.values()), strict=True))
        picture = _sliced(by, metric_name(metric), list(groups), [max(each) for each in sizes], series)
        header = [by, unit, *series]
        spreads = [interval_of(group.get(models[0]["name"], {}), metric) for group in groups.values()]
        if len(models) == 1 and any(spreads):
            header.append("95% interval")
            rows = [(*row, interval(ends)) for row, ends in zip(rows, spreads, strict=True)]
        blocks = [picture, Table(header, rows), *_differences(document, by, metric, groups)]
        yield Section(f"{metric_name(metric)} by {by}", blocks)


def _differences(
    document: Document, by: str, metric: str, groups: Mapping[str, Mapping[str, SliceFigures]]
) -> Iterator[Table]:
    """Set the nearest rival against the reference in each slice. The document has the other models too."""
    reference = reference_of(document)
    rival = next((model["name"] for model in standings(document) if model["name"] != reference), "")
    entries = {label: group[rival] for label, group in groups.items() if rival in group}
    if any(interval_of(entry, f"{metric}_difference") for entry in entries.values()):
        columns = difference_columns(document, list(entries.values()), metric)
        legend = f"{rival} against {reference}, paired by user. About one slice in twenty looks clear by chance alone."
        yield Table([by, *columns], list(zip(entries, *columns.values(), strict=True)), legend)


def _sliced(
    by: str, measure: str, labels: list[str], sizes: list[int], series: dict[str, list[float | None]]
) -> Curves | Dots:
    name, title = f"slices:{by}", f"Slices of {by}"
    if len(series) > CONTENDERS:
        title += f", {CONTENDERS} of {len(series)} models"
        series = dict(list(series.items())[:CONTENDERS])
    if by in ("day", "week", "month") and len(labels) > MOST_DOTS:
        return Curves(name, title, by, measure, range(len(labels)), labels, series)
    if len(labels) > MOST_DOTS:
        title += f", the {MOST_DOTS} largest of {len(labels):,} slices"
    kept = sorted(sorted(range(len(labels)), key=lambda index: -sizes[index])[:MOST_DOTS])
    series = {model: [values[index] for index in kept] for model, values in series.items()}
    return Dots(name, title, measure, [labels[index] for index in kept], series)
