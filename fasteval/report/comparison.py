"""Models side by side: their figures, their differences from the best, their folds and their slices."""

from collections.abc import Iterator, Mapping
from typing import Any

from fasteval.report.answer import standings, verdict
from fasteval.report.blocks import Block, Curves, Document, Dots, Estimates, Model, Section, Table
from fasteval.report.wording import count, error, figure, interval, metric_name

LIST_METRICS = ("precision", "recall", "ndcg", "map", "mrr", "hit", "coverage")
# A hopeless baseline on the same axis would squeeze the contenders into one spot.
CONTENDERS = 4
MOST_DOTS = 20


def by_model(document: Document, columns: Mapping[str, list[str]], legend: str = "") -> Table:
    """A row for each model, from columns that are in the order of `standings`."""
    names = [model["name"] for model in standings(document)]
    rows = list(zip(names, *columns.values(), strict=True))
    return Table(["model", *columns], rows, legend, best=document["best"] if len(names) > 1 else None)


def leaderboard(document: Document) -> Table:
    models, metric = standings(document), document["metric"]
    columns = {metric_name(metric): [error(model[metric]) for model in models]}
    legend = []
    if _any(models, f"{metric}_interval"):
        columns["95% interval"] = [interval(model.get(f"{metric}_interval")) for model in models]
    if document["command"] == "rank":
        return by_model(document, columns | {"users": [count(model["users"]) for model in models]})
    if _any(models, "user_rmse"):
        columns["per-user RMSE"] = [error(model.get("user_rmse")) for model in models]
        legend.append("RMSE pools all rows; per-user RMSE averages each user's own.")
    columns["MAE"] = [error(model["mae"]) for model in models]
    columns["R²"] = [figure(model["r2"]) for model in models]
    if any(model["n"] != document["rows"]["test"] for model in models):
        columns["rows"] = [count(model["n"]) for model in models]
    if _any(models, "cold"):
        columns["cold"] = [count(model.get("cold")) for model in models]
        legend.append("Cold: rows whose user or item the model had not seen in training.")
    return by_model(document, columns, " ".join(legend))


def differences(document: Document) -> Table | None:
    metric, rivals = document["metric"], _rivals(document)
    if not rivals:
        return None
    header = ["model", f"{metric_name(metric)} minus the best", "95% interval", "verdict"]
    rows = [
        [
            model["name"],
            error(model[f"{metric}_difference"], sign="+"),
            interval(model.get(f"{metric}_difference_interval"), sign="+"),
            verdict(model, metric),
        ]
        for model in rivals
    ]
    if not _any(rivals, f"{metric}_difference_interval"):
        return Table(header[:2], [row[:2] for row in rows])
    legend = "Differences are paired by user, so they can be clear where the models' own intervals overlap."
    return Table(header, rows, legend)


def overview(document: Document) -> Section:
    metric, name, best = document["metric"], metric_name(document["metric"]), document["best"]
    blocks: list[Block | None] = []
    if values := _estimates(standings(document), metric):
        sure = ", with 95% intervals" if any(ends for _, ends in values.values()) else ""
        measure = f"{name} ({'lower' if metric == 'rmse' else 'higher'} is better)"
        blocks.append(Estimates("models", f"{name} of each model{sure}", measure, values, best))
    if gaps := _estimates(_rivals(document)[: CONTENDERS - 1], f"{metric}_difference"):
        title, measure = f"How far the nearest rivals are from {best}", f"{name} minus the best"
        stretch = min(2.7, len(values) / len(gaps))
        blocks.append(Estimates("differences", title, measure, gaps, differences=True, stretch=stretch))
    blocks += [leaderboard(document), differences(document)]
    return Section("Models", [block for block in blocks if block])


def _rivals(document: Document) -> list[Model]:
    key = f"{document['metric']}_difference"
    return [model for model in standings(document) if model.get(key) is not None]


def _estimates(models: list[Model], key: str) -> dict[str, tuple[float, Any]]:
    defined = [model for model in models if model[key] is not None]
    return {model["name"]: (model[key], model.get(f"{key}_interval")) for model in defined}


def _any(models: list[Model], key: str) -> bool:
    return any(model.get(key) is not None for model in models)


def at_cutoff(document: Document, k: int) -> Table:
    models = standings(document)
    columns = {metric_name(name): [figure(model.get(f"{name}@{k}")) for model in models] for name in LIST_METRICS}
    return by_model(document, columns)


def cutoffs(document: Document) -> Iterator[Section]:
    sizes, models = sorted(document["cutoffs"]), standings(document)[: 2 * CONTENDERS]
    for k in sizes:
        yield Section(f"The top {k}", [at_cutoff(document, k)])
    if len(sizes) > 1:
        curves = [
            Curves(
                f"cutoffs:{key}",
                f"{name[0].upper()}{name[1:]} as the lists get longer",
                "list length, k",
                name,
                sizes,
                [str(k) for k in sizes],
                {model["name"]: [model[f"{key}@{k}"] for k in sizes] for model in models},
            )
            for key, name in (("ndcg", "NDCG"), ("recall", "recall"))
        ]
        yield Section("By list length", curves)


def folds(document: Document) -> Section | None:
    models = standings(document)
    if not models[0].get("folds"):
        return None
    columns = {
        f"fold {fold['fold']}": [error(model["folds"][index]["rmse"]) for model in models]
        for index, fold in enumerate(models[0]["folds"])
    }
    columns["spread"] = [error(model.get("fold_rmse_std")) for model in models]
    legend = "Spread: the standard deviation of the folds' RMSEs. Every other figure pools all folds."
    return Section("RMSE in each fold", [by_model(document, columns, legend)])


def slices(document: Document) -> Iterator[Section]:
    metric, models = document["metric"], standings(document)
    size, unit = ("users", "users") if document["command"] == "rank" else ("n", "rows")
    found: dict[str, dict[str, dict[str, Mapping[str, Any]]]] = {}
    for model in models:
        for entry in model.get("slices") or []:
            label = "(empty)" if entry["slice"] in (None, "") else str(entry["slice"])
            found.setdefault(entry["by"], {}).setdefault(label, {})[model["name"]] = entry
    for by, groups in found.items():
        series = {
            model["name"]: [group.get(model["name"], {}).get(metric) for group in groups.values()] for model in models
        }
        # Under --top each model has rows of its own, so a slice's size is a range.
        sizes = [[entry[size] for entry in group.values()] for group in groups.values()]
        spans = [" to ".join(map(count, sorted({min(each), max(each)}))) for each in sizes]
        rows = list(zip(groups, spans, *(map(error, values) for values in series.values()), strict=True))
        picture = _sliced(by, metric_name(metric), list(groups), [max(each) for each in sizes], series)
        yield Section(f"{metric_name(metric)} by {by}", [picture, Table([by, unit, *series], rows)])


def _sliced(
    by: str, measure: str, labels: list[str], sizes: list[int], series: dict[str, list[float | None]]
) -> Curves | Dots:
    name, title = f"slices:{by}", f"Slices of {by}"
    if len(series) > CONTENDERS:
        title += f", {CONTENDERS} of {len(series)} models"
        series = dict(list(series.items())[:CONTENDERS])
    if by == "month" and len(labels) > MOST_DOTS:
        return Curves(name, title, by, measure, range(len(labels)), labels, series)
    if len(labels) > MOST_DOTS:
        title += f", the {MOST_DOTS} largest of {len(labels):,} slices"
    kept = sorted(sorted(range(len(labels)), key=lambda index: -sizes[index])[:MOST_DOTS])
    series = {model: [values[index] for index in kept] for model, values in series.items()}
    return Dots(name, title, measure, [labels[index] for index in kept], series)
