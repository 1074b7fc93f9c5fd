"""The answer that a report opens with: which model is best, by how much, and how sure that is."""

from typing import cast

from fasteval import metric_table
from fasteval.report.blocks import Answer
from fasteval.report.described import described
from fasteval.report.document import (
    Document,
    Measured,
    ModelFigures,
    Rows,
    figure_of,
    interval_of,
    is_baseline,
    is_probable,
    windows_of,
)
from fasteval.report.wording import ROUNDING, count, error, interval, listed, metric_name, p_value, percent
from fasteval.text import plural

LEVEL = 0.05


def answer(document: Document) -> Answer:
    if document["command"] == "describe":
        return described(document)
    if document["command"] == "split":
        return _written(document)
    return _unranked(document) if document["best"] is None else _ranked(document)


def standings(document: Document) -> list[ModelFigures]:
    """Order the models from best to worst, or as they were given when none is best."""
    models, metric, best = document["models"], document["metric"], document["best"]
    if best is None:
        return list(models)

    def place(model: ModelFigures) -> tuple[bool, bool, float]:
        value = figure_of(model, metric)
        return model["name"] != best, value is None, metric_table.metric(metric).worsening(0, value or 0)

    return sorted(models, key=place)


def verdict(entry: Measured, metric: str) -> str:
    """Say what a paired difference from the reference shows. A report without p-values goes by the interval."""
    gap, ends = figure_of(entry, f"{metric}_difference"), interval_of(entry, f"{metric}_difference")
    if gap is not None and abs(gap) <= ROUNDING:
        return "tied"
    if gap is None or not ends:
        return "unknown"
    chance = figure_of(entry, f"{metric}_p_value")
    is_unclear = ends[0] <= 0 <= ends[1] if chance is None else chance >= LEVEL
    if is_unclear:
        return "could be chance"
    return "clearly worse" if metric_table.metric(metric).worsening(0, gap) > 0 else "clearly better"


def outcome(document: Document) -> str | None:
    """Sum up the checks in one sentence, if there were any."""
    checks = document.get("checks")
    if not checks:
        return None
    failed = sum(not check["passed"] for check in checks)
    if len(checks) == 1:
        return "The check failed." if failed else "The check passed."
    return f"{failed} of {len(checks)} checks failed." if failed else f"All {len(checks)} checks passed."


def _ranked(document: Document) -> Answer:
    metric, name = document["metric"], metric_name(document["metric"])
    best, *others = standings(document)
    value, ends = error(figure_of(best, metric)), interval_of(best, metric)
    highlights = [(value, f"{name} of {best['name']}")]
    sentences = []
    if not others:
        headline = f"{best['name']} has {name} {value}"
        sentences.append(f"The 95% interval is {interval(ends)}." if ends else _no_interval(best, metric))
    elif "reference" in document:
        headline, sentences, highlights = _challenged(document)
    elif tied := [model["name"] for model in others if verdict(model, metric) == "tied"]:
        headline = f"{listed([best['name'], *tied])} tie for best, with {name} {value}"
        sentences.append(f"Differences are measured from {best['name']}.")
    else:
        headline = f"{best['name']} is best, with {name} {value}"
        sentences += _lead(best, others, metric)
        if (gap := figure_of(others[0], f"{metric}_difference")) is not None:
            highlights.append((error(abs(gap)), f"ahead of {others[0]['name']}"))
    if document.get("reranking"):
        names = listed([model["name"] for model in document["models"] if model.get("reranking")])
        sentences.append(
            f"This is a reranking of rated items: all or nearly all pairs listed by {names} are in the truth, "
            "so the figures do not compare with those of lists drawn from the whole catalogue."
        )
    if document["command"] == "rank":
        sentences += _list_cautions(document)
    sentences += _windows(document)
    sentences += _probabilities([model for model in document["models"] if is_probable(model)])
    if relevance := document.get("relevance"):
        sentences.append(relevance)
    sizes = {"test rows scored": best.get("n"), "users": best.get("users")}
    highlights += [(count(size), label) for label, size in sizes.items() if size is not None]
    return Answer(headline, sentences, highlights)


def _list_cautions(document: Document) -> list[str]:
    depth, sentences, shortfalls, seen = max(document["cutoffs"], default=0), [], [], []
    for model in document["models"]:
        if (counts := model.get("lists")) is None:
            continue
        if short := counts.get("short"):
            shortfalls.append(f"{short:,} of {plural(model.get('users') or 0, 'user')} in {model['name']}")
        if 2 * (known := counts.get("shown_seen") or 0) > (shown := counts.get("shown", 0)) > 0:
            seen.append(f"{percent(known / shown)} in {model['name']}")
    if shortfalls:
        sentences.append(f"Lists are shorter than {depth:,} for {listed(shortfalls)}. Empty places count as misses.")
    if seen:
        sentences.append(
            f"Most of the top {depth:,} was already seen in training: {listed(seen)}. "
            "--exclude-seen removes those items."
        )
    if not any(map(is_baseline, document["models"])):
        train = "" if "train" in document["settings"] else "--train FILE "
        sentences.append(f"For a baseline to compare with, add {train}--model popular.")
    return sentences


def _probabilities(models: list[ModelFigures]) -> list[str]:
    if not models:
        return []
    like, names = models[0]["like"], [model["name"] for model in models]
    whose = f"The predictions of {listed(names)}" if len(names) < 4 else f"The predictions of {len(names)} models"
    label = f"1 for a rating of at least {like['threshold']:g}, and otherwise 0" if like["threshold"] > 1 else "0 or 1"
    return [f"{whose} are taken as probabilities, cut at {like['cut']:g}. Their errors are against the label: {label}."]


def _lead(best: ModelFigures, others: list[ModelFigures], metric: str) -> list[str]:
    second = others[0]
    gap, ends = figure_of(second, f"{metric}_difference"), interval_of(second, f"{metric}_difference")
    if gap is None:
        return []
    value, higher_is_better = figure_of(second, metric), metric_table.metric(metric).higher_is_better
    share = f" ({percent(abs(gap / value))})" if value else ""
    side = "higher" if higher_is_better else "lower"
    lead = f"That is {error(abs(gap))}{share} {side} than {second['name']}, the next best."
    if not ends:
        return [lead, _no_interval(best, metric)]
    span = interval([-ends[1], -ends[0]] if higher_is_better else ends)
    unsure = [model["name"] for model in others if verdict(model, metric) == "could be chance"]
    if second["name"] in unsure and ends[0] <= 0 <= ends[1]:
        sentences = [lead, f"The lead could be chance: its 95% interval, {span}, includes zero."]
    elif second["name"] in unsure:
        sentences = [lead, f"Among so many models the lead could be chance: {_adjusted(second, metric)}."]
    else:
        sentences = [lead, f"The lead is clear: its 95% interval is {span}."]
    if rest := [name for name in unsure if name != second["name"]]:
        sentences.append(f"These test rows cannot tell {best['name']} from {listed(rest)}.")
    return sentences


def _challenged(document: Document) -> tuple[str, list[str], list[tuple[str, str]]]:
    """Set the best of the other models against the reference."""
    metric, name, models = document["metric"], metric_name(document["metric"]), standings(document)
    reference = next(model for model in models if model["name"] == document["reference"])
    first, *rest = (model for model in models if model is not reference)
    relation = {
        "clearly better": "is clearly better than",
        "clearly worse": "is clearly worse than",
        "could be chance": "cannot be told from",
        "tied": "ties with",
        "unknown": "is set beside",
    }[verdict(first, metric)]
    ours, theirs = (error(figure_of(model, metric)) for model in (first, reference))
    headline = f"{first['name']} {relation} {reference['name']}, with {name} {ours} against {theirs}"
    gap, ends = error(figure_of(first, f"{metric}_difference"), sign="+"), interval_of(first, f"{metric}_difference")
    sentences = [f"The difference is {gap}.", _no_interval(first, metric)]
    if ends:
        sentences[1] = f"Its 95% interval is {interval(ends, sign='+')}, and {_adjusted(first, metric)}."
    for found in ("clearly better", "clearly worse"):
        if names := [model["name"] for model in rest if verdict(model, metric) == found]:
            sentences.append(f"{found.capitalize()} than {reference['name']}: {listed(names)}.")
    highlights = [(ours, f"{name} of {first['name']}"), (theirs, f"{name} of {reference['name']}, the reference")]
    return headline, sentences, highlights


def _adjusted(model: ModelFigures, metric: str) -> str:
    return f"its adjusted p-value is {p_value(figure_of(model, f'{metric}_p_value'))}"


def _no_interval(model: ModelFigures, metric: str) -> str:
    if (users := model.get("users")) is None:
        reason = "an interval needs a user column"
    elif users < 2:
        reason = "an interval needs at least two users"
    elif metric != "rmse" and any(value for key, value in model.items() if key.endswith("_interval")):
        reason = f"there is no interval for {metric_name(metric)} here"
    else:
        reason = "one user holds most of the test rows, which leaves too little to compare for an interval"
    return f"How sure that is cannot be said: {reason}."


def _unranked(document: Document) -> Answer:
    settings, models = document.get("settings", {}), document["models"]
    if top := settings.get("top"):
        rows = f"each user's {_highest(top)} (--top)"
    elif top := settings.get("top_overall"):
        rows = f"its {_highest(top)} of all (--top-overall)"
    else:
        rows = "its own highest predictions"
    if len(models) > 1:
        reason = f"Each model is scored only on {rows}. They pick different rows, so none is called best."
        return Answer("No model is called best", [reason, *_windows(document)], [])
    name, measure = models[0]["name"], metric_name(document["metric"])
    value = error(figure_of(models[0], document["metric"]))
    return Answer(
        f"{name} has {measure} {value} on its top picks",
        [f"It is scored only on {rows}, so the figure does not compare with one on other rows.", *_windows(document)],
        [(value, f"{measure} of {name}"), (count(models[0]["n"]), "test rows scored")],
    )


def _highest(top: int) -> str:
    return "highest prediction" if top == 1 else f"{top:,} highest predictions"


def _windows(document: Document) -> list[str]:
    """Say which windows of a backtest are empty."""
    windows = windows_of(document)
    if not (empty := [window for window in windows if not window["test"]]):
        return []
    if len(empty) == 1:
        return [f"Window {empty[0]['fold']} is empty: no row is from {empty[0]['start']} until {empty[0]['end']}."]
    which = f": {listed([str(window['fold']) for window in empty])}" if len(empty) <= 10 else ""
    return [f"{len(empty)} of the {len(windows)} windows are empty{which}."]


def _written(document: Document) -> Answer:
    rows, files = cast(Rows, document["rows"]), plural(len(document["outputs"]), "file")
    if document["split"]["kind"] == "kfold":
        return Answer(f"Wrote {files}", [f"Each of the {rows['test']:,} rows is tested in one fold."], [])
    left_out = [f"Left out: {plural(late, 'row')} from --until on."] if (late := rows.get("after_until")) else []
    if len(windows := windows_of(document)) > 1:
        tested = f"{len(windows)} windows test {plural(rows['test'], 'row')}. Each trains on all rows before it."
        return Answer(f"Wrote {files}", [tested, *_windows(document), *left_out], [])
    share = percent(rows["test"] / max(1, rows["train"] + rows["test"]))
    sides = f"{plural(rows['train'], 'row')} for training and {rows['test']:,} ({share}) for testing."
    return Answer(f"Wrote {files}", [sides, *left_out], [])
