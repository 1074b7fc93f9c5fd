"""Predictions as a like-or-not model: how they rank, how they do at their cut, and their curves."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from fasteval.metric_table import CUT_METRICS, LIKE_METRICS
from fasteval.report.answer import standings
from fasteval.report.blocks import Block, Lines, Section
from fasteval.report.comparison import CONTENDERS, by_model, metric_columns
from fasteval.report.document import Document, LikeFigures
from fasteval.report.wording import count, figure

_CELLS = {"TN": (0, 0), "FP": (0, 1), "FN": (1, 0), "TP": (1, 1)}


def liking(document: Document) -> Section | None:
    models = standings(document)
    likes = {model["name"]: model["like"] for model in models if "like" in model}
    if len(likes) < len(models):
        return None
    blocks: list[Block] = list(_pictures(dict(list(likes.items())[:CONTENDERS]), len(likes)))
    if ranking := metric_columns(models, LIKE_METRICS):
        ranking["at"] = [figure(like.get("best_threshold")) for like in likes.values()]
        legend = "These hold for any cut. The best F1 comes from counting predictions of at least that as liked."
        blocks.append(by_model(document, ranking, legend))
    columns = {"cut": [f"{like.get('cut', like['threshold']):g}" for like in likes.values()]}
    for title, (row, column) in _CELLS.items():
        columns[title] = [count(like["confusion"][row][column]) for like in likes.values()]
    legend = "FP: predicted at the cut or above, but not liked. FN: liked, but predicted below it."
    blocks.append(by_model(document, columns | metric_columns(models, CUT_METRICS), legend))
    return Section(f"Liked or not: a rating of at least {models[0]['like']['threshold']:g}", blocks)


def _pictures(likes: Mapping[str, LikeFigures], models: int) -> Iterator[Lines]:
    def lines(
        points_of: Callable[[LikeFigures], Sequence[Any]], x: str, y: str
    ) -> dict[str, list[tuple[float, float]]]:
        found = {name: [(point[x], point[y]) for point in points_of(like)] for name, like in likes.items()}
        return {name: points for name, points in found.items() if points}

    some = f", {len(likes)} of {models} models" if len(likes) < models else ""
    if roc := lines(lambda like: like.get("curve", []), "fpr", "recall"):
        roc = {name: [(0.0, 0.0), *points] for name, points in roc.items()}
        yield Lines("roc", f"ROC curve{some}", "false positive rate", "recall", roc, diagonal="chance")
        precisions = lines(lambda like: like.get("curve", []), "recall", "precision")
        yield Lines("precision-recall", f"Precision against recall{some}", "recall", "precision", precisions)
    if tenths := lines(lambda like: like.get("calibration", []), "mean_prediction", "liked"):
        title = f"Calibration by tenths{some}"
        yield Lines("calibration", title, "mean probability", "share liked", tenths, diagonal="a perfect model")
