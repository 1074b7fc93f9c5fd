"""What the views show of a trend: its answer, its plots and its tables."""

from collections.abc import Callable, Sequence

from fasteval import metric_table
from fasteval.report.blocks import Answer, Block, Section, Table, Timeline
from fasteval.report.trend_document import ModelTrend, Point, TrendDocument
from fasteval.report.wording import count, error, interval, listed, metric_name
from fasteval.text import plural

# More lines than this, each with its intervals, cannot be told apart.
_MODELS_IN_A_PLOT = 4
_ABSENT = "–"


def _ordered(trend: TrendDocument) -> list[ModelTrend]:
    """Order the models by their latest figure. Those that have gone come after those that are still there."""
    places = {report["name"]: place for place, report in enumerate(trend["reports"])}
    metric = metric_table.metric(trend["metric"])

    def place(model: ModelTrend) -> tuple[int, bool, float]:
        last = model["points"][-1]
        return -places[last["report"]], last["value"] is None, metric.worsening(0, last["value"] or 0)

    return sorted(trend["models"], key=place)


def answer(trend: TrendDocument) -> Answer:
    measure, reports, leader = metric_name(trend["metric"]), trend["reports"], _ordered(trend)[0]
    name, first, last = leader["name"], leader["points"][0], leader["points"][-1]
    highlights = [(error(last["value"]), f"latest {measure} of {name}")]
    sentences = []
    if first is not last and first["value"] is not None and last["value"] is not None:
        change = error(last["value"] - first["value"], sign="+")
        sentences.append(f"It had {error(first['value'])} in {first['report']}, a change of {change}.")
        highlights.append((change, f"since {first['report']}"))
    if changed := [report["name"] for report in reports if report["rows_changed"]]:
        where = "in every report" if len(changed) == len(reports) - 1 > 1 else f"in {listed(changed)}"
        sentences.append(f"The test rows changed {where}, so a change may come from the rows as well as from a model.")
    elif len(reports) > 1:
        sentences.append(f"All {len(reports):,} reports have the same test rows.")
    else:
        sentences.append("There is only one report, so nothing has changed yet.")
    latest = [model for model in trend["models"] if model["points"][-1]["report"] == last["report"]]
    if len(latest) > 1 and last["value"] is not None:
        side = "highest" if metric_table.metric(trend["metric"]).higher_is_better else "lowest"
        sentences.insert(0, f"That is the {side} of the {len(latest):,} models there.")
    if len(reports) > 1 and (new := [model["name"] for model in latest if len(model["points"]) == 1]):
        sentences.append(f"New in {last['report']}: {listed(new)}.")
    if gone := [model["name"] for model in trend["models"] if model not in latest]:
        sentences.append(f"No longer there: {listed(gone)}.")
    highlights.append((count(len(reports)), "reports"))
    return Answer(f"{name} has {measure} {error(last['value'])} in {last['report']}", sentences, highlights)


def sections(trend: TrendDocument) -> list[Section]:
    models, measure = _ordered(trend), metric_name(trend["metric"])
    plots = [_timeline(trend, models, start) for start in range(0, len(models), _MODELS_IN_A_PLOT)]
    legend = []
    if any(report["rows_changed"] for report in trend["reports"]):
        legend.append("Changed: the test rows are not those of the report before.")
    if any(len(model["points"]) < len(trend["reports"]) for model in models):
        legend.append("A dash: the report does not have the model.")
    blocks: list[Block] = [*plots[:2], _table(trend, models, lambda point: error(point["value"]), " ".join(legend))]
    folded = {"The other models' plots": plots[2:]} if plots[2:] else {}
    found = [Section(f"{measure} over {plural(len(trend['reports']), 'report')}", blocks, folded)]
    if any(point["interval"] for model in models for point in model["points"]):
        found.append(Section("95% intervals", [_table(trend, models, lambda point: interval(point["interval"]))]))
    return found


def _aligned(trend: TrendDocument, model: ModelTrend) -> list[Point | None]:
    points = {point["report"]: point for point in model["points"]}
    return [points.get(report["name"]) for report in trend["reports"]]


def _table(trend: TrendDocument, models: Sequence[ModelTrend], cell: Callable[[Point], str], legend: str = "") -> Table:
    names = [report["name"] for report in trend["reports"]]
    sizes = [count(report["test_rows"]) + (" changed" if report["rows_changed"] else "") for report in trend["reports"]]
    columns = [[cell(point) if point else _ABSENT for point in _aligned(trend, model)] for model in models]
    header = ["report", "test rows", *(model["name"] for model in models)]
    return Table(header, list(zip(names, sizes, *columns, strict=True)), legend, words=2)


def _timeline(trend: TrendDocument, models: Sequence[ModelTrend], start: int) -> Timeline:
    shown, measure = models[start : start + _MODELS_IN_A_PLOT], metric_name(trend["metric"])
    title = f"{measure} in each report"
    if len(shown) < len(models):
        span = f"models {start + 1} to {start + len(shown)}" if len(shown) > 1 else f"model {start + 1}"
        title += f", {span} of {len(models)}"
    aligned = {model["name"]: _aligned(trend, model) for model in shown}
    side = "higher" if metric_table.metric(trend["metric"]).higher_is_better else "lower"
    return Timeline(
        f"trend:{1 + start // _MODELS_IN_A_PLOT}" if start else "trend",
        title,
        f"{measure} ({side} is better)",
        [report["name"] for report in trend["reports"]],
        {name: [point["value"] if point else None for point in points] for name, points in aligned.items()},
        {name: [point["interval"] if point else None for point in points] for name, points in aligned.items()},
        [place for place, report in enumerate(trend["reports"]) if report["rows_changed"]],
    )
