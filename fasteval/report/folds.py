"""Each model's figure in each fold, or in each window of a backtest."""

import statistics
from collections.abc import Mapping, Sequence

from fasteval.report.answer import standings
from fasteval.report.blocks import Curves, Section, Table
from fasteval.report.comparison import CONTENDERS, by_model, held_by
from fasteval.report.document import Document, Figure, Window, figure_of, windows_of
from fasteval.report.wording import count, error, metric_name

_MOST_MODELS = 2 * CONTENDERS


def folds(document: Document) -> Section | None:
    models = standings(document)
    if not models[0].get("folds"):
        return None
    metric = held_by(models[0]["folds"][0], document)
    if windows := windows_of(document):
        return _over_time(document, windows, metric)
    columns = {
        f"fold {fold['fold']}": [error(figure_of(model["folds"][index], metric)) for model in models]
        for index, fold in enumerate(models[0]["folds"])
    }
    values = ([value for fold in model["folds"] if (value := figure_of(fold, metric)) is not None] for model in models)
    columns["spread"] = [error(statistics.stdev(own) if len(own) > 1 else None) for own in values]
    name = metric_name(metric)
    legend = f"Spread: the standard deviation of the folds' {name}s. Every other figure pools all folds."
    return Section(f"{name} in each fold", [by_model(document, columns, legend)])


def _over_time(document: Document, windows: Sequence[Window], metric: str) -> Section:
    """Windows go down the table, since there may be many. So only the leading models fit across it."""
    name, everyone = metric_name(metric), standings(document)
    models = everyone[:_MOST_MODELS]
    series = {model["name"]: [figure_of(fold, metric) for fold in model["folds"]] for model in models}
    starts = _shortened([window["start"] for window in windows])
    rows = [
        [f"{window['fold']}: {start}", count(window["test"]), *_cells(window, index, series)]
        for index, (window, start) in enumerate(zip(windows, starts, strict=True))
    ]
    tested = sum(window["test"] for window in windows)
    rows.append(["pooled", count(tested), *(error(figure_of(model, metric)) for model in models)])
    legend = "Each window trains on all rows before its start, which is in UTC. Every other figure pools all windows."
    if len(models) < len(everyone):
        legend += f" These are {len(models)} of {len(everyone)} models; --json has all."
    leaders = dict(list(series.items())[:CONTENDERS])
    title = f"{name} over time" + (f", {CONTENDERS} of {len(everyone)} models" if len(everyone) > CONTENDERS else "")
    days = [start.partition(" ")[0] for start in starts]
    ticks = days if len(set(days)) == len(days) else starts
    plot = Curves("windows", title, "start of the window", name, range(len(windows)), ticks, leaders)
    return Section(f"{name} in each window", [Table(["window", "test rows", *series], rows, legend), plot])


def _cells(window: Window, index: int, series: Mapping[str, Sequence[Figure]]) -> list[str]:
    return [error(values[index]) if window["test"] else "empty" for values in series.values()]


def _shortened(times: Sequence[str]) -> list[str]:
    """Leave out the clock, or its seconds, where they are zero in every time."""
    zeros = next((end for end in ("T00:00:00Z", ":00Z") if all(time.endswith(end) for time in times)), "Z")
    return [time.removesuffix(zeros).replace("T", " ") for time in times]
