"""Models side by side: their figures, their differences from the best."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import cast

from fasteval import metric_table
from fasteval.metric_table import ERROR_METRICS, LIST_METRICS, Metric
from fasteval.report.answer import standings, verdict
from fasteval.report.blocks import Block, Curves, Estimates, Section, Table
from fasteval.report.document import (
    Document,
    Interval,
    Measured,
    ModelFigures,
    Rows,
    figure_of,
    has_figure,
    interval_of,
    reference_of,
)
from fasteval.report.wording import count, error, interval, metric_name, metric_value, p_value

_UNTRAINED = [entry for entry in LIST_METRICS if not entry.needs_training]
_CURVES = ("ndcg", "recall")
# A hopeless baseline on the same axis would squeeze the contenders into one spot.
CONTENDERS = 4
MOST_DOTS = 20
_MOST_ESTIMATES = 12


def by_model(document: Document, columns: Mapping[str, list[str]], legend: str = "") -> Table:
    """Make a row for each model, from columns that are in the order of `standings`."""
    names = [model["name"] for model in standings(document)]
    rows = list(zip(names, *columns.values(), strict=True))
    return Table(["model", *columns], rows, legend, best=document["best"] if len(names) > 1 else None)


def metric_columns(entries: Sequence[Measured], metrics: Iterable[Metric], cutoff: str = "") -> dict[str, list[str]]:
    """Make a column for each of these metrics that the entries hold. An older report may lack some."""
    return {
        metric.title: [metric_value(metric, figure_of(entry, metric.key + cutoff)) for entry in entries]
        for metric in metrics
        if any(has_figure(entry, metric.key + cutoff) for entry in entries)
    }


def leaderboard(document: Document) -> Table:
    models, metric = standings(document), document["metric"]
    columns = {metric_name(metric): [error(figure_of(model, metric)) for model in models]}
    legend = []
    if _any(models, f"{metric}_interval"):
        columns["95% interval"] = [interval(interval_of(model, metric)) for model in models]
    if document["command"] == "rank":
        return by_model(document, columns | {"users": [count(model.get("users")) for model in models]})
    if metric == "rmse" and _any(models, "user_rmse"):
        columns["per-user RMSE"] = [error(model.get("user_rmse")) for model in models]
        legend.append("RMSE pools all rows; per-user RMSE averages each user's own.")
    columns |= metric_columns(models, (entry for entry in ERROR_METRICS if not entry.is_minor))
    if any(model.get("n") != cast(Rows, document["rows"])["test"] for model in models):
        columns["rows"] = [count(model.get("n")) for model in models]
    if _any(models, "cold"):
        columns["cold"] = [count(model.get("cold")) for model in models]
        legend.append("Cold: rows whose user or item the model had not seen in training.")
    return by_model(document, columns, " ".join(legend))


def differences(document: Document) -> Table | None:
    metric, rivals = document["metric"], _rivals(document)
    if not rivals:
        return None
    columns = difference_columns(document, rivals, metric)
    rows = list(zip((model["name"] for model in rivals), *columns.values(), strict=True))
    legend = "Differences are paired by user, so they can be clear where the models' own intervals overlap."
    if "p" in columns and len(rivals) > 1:
        legend += f" p is adjusted by Holm's method for {len(rivals)} comparisons, and decides the verdict."
    return Table(["model", *columns], rows, legend if len(columns) > 1 else "")


def difference_columns(document: Document, entries: Sequence[Measured], metric: str) -> dict[str, list[str]]:
    key = f"{metric}_difference"
    columns = {_difference_name(document, metric): [error(figure_of(entry, key), sign="+") for entry in entries]}
    if _any(entries, f"{key}_interval"):
        columns["95% interval"] = [interval(interval_of(entry, key), sign="+") for entry in entries]
        if _any(entries, f"{metric}_p_value"):
            columns["p"] = [p_value(figure_of(entry, f"{metric}_p_value")) for entry in entries]
        columns["verdict"] = [verdict(entry, metric) for entry in entries]
    return columns


def _difference_name(document: Document, metric: str) -> str:
    return f"{metric_name(metric)} minus {document.get('reference', 'the best')}"


def overview(document: Document) -> Section:
    metric, name, best = document["metric"], metric_name(document["metric"]), document["best"]
    blocks: list[Block | None] = []
    models = standings(document)
    shown = [
        model
        for place, model in enumerate(models)
        if place < _MOST_ESTIMATES or model["name"] == reference_of(document)
    ]
    if values := _estimates(shown, metric):
        which = "each model" if len(shown) == len(models) else f"{len(shown)} of the {len(models)} models"
        sure = ", with 95% intervals" if any(ends for _, ends in values.values()) else ""
        side = "higher" if metric_table.metric(metric).higher_is_better else "lower"
        measure = f"{name} ({side} is better)"
        blocks.append(Estimates("models", f"{name} of {which}{sure}", measure, values, best))
    if gaps := _estimates(_rivals(document)[: CONTENDERS - 1], f"{metric}_difference"):
        title = f"How far the nearest rivals are from {reference_of(document)}"
        measure = _difference_name(document, metric)
        stretch = min(2.7, len(values) / len(gaps))
        blocks.append(Estimates("differences", title, measure, gaps, differences=True, stretch=stretch))
    blocks += [leaderboard(document), differences(document)]
    return Section("Models", [block for block in blocks if block])


def _rivals(document: Document) -> list[ModelFigures]:
    key = f"{document['metric']}_difference"
    return [model for model in standings(document) if figure_of(model, key) is not None]


def _estimates(models: list[ModelFigures], key: str) -> dict[str, tuple[float, Interval]]:
    return {
        model["name"]: (value, interval_of(model, key))
        for model in models
        if (value := figure_of(model, key)) is not None
    }


def _any(models: Sequence[Measured], key: str) -> bool:
    return any(figure_of(model, key) is not None for model in models)


def at_cutoff(document: Document, k: int) -> Table:
    return by_model(document, metric_columns(standings(document), _UNTRAINED, f"@{k}"))


def _against_training(document: Document, k: int) -> list[Table]:
    columns = metric_columns(standings(document), (entry for entry in LIST_METRICS if entry.needs_training), f"@{k}")
    legend = (
        "Gini: 0 if all items are shown equally often, near 1 if only a few are. "
        "Novelty: how rare the items are in training, in bits. Popularity: their mean number of training rows."
    )
    return [by_model(document, columns, legend)] if columns else []


def cutoffs(document: Document) -> Iterator[Section]:
    sizes, models = sorted(document["cutoffs"]), standings(document)[: 2 * CONTENDERS]
    for k in sizes:
        yield Section(f"The top {k}", [at_cutoff(document, k), *_against_training(document, k)])
    if len(sizes) > 1:
        curves = [
            Curves(
                f"cutoffs:{metric.key}",
                f"{metric.title[0].upper()}{metric.title[1:]} as the lists get longer",
                "list length, k",
                metric.title,
                sizes,
                [str(k) for k in sizes],
                {model["name"]: [figure_of(model, f"{metric.key}@{k}") for k in sizes] for model in models},
            )
            for metric in (metric_table.metric(f"{key}@{sizes[0]}") for key in _CURVES)
        ]
        yield Section("By list length", curves)


def held_by(part: Measured, document: Document) -> str:
    """Name the figure to show for a fold or slice: the one that ranks the models, if parts have it."""
    cutoff = document["metric"].partition("@")[2]
    choices = [
        document["metric"],
        *(key for key in part if metric_table.is_metric(key) and key.partition("@")[2] == cutoff),
    ]
    return next(key for key in choices if has_figure(part, key))
