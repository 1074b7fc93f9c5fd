"""Each model's figure in each fold."""

import statistics

from fasteval.report.answer import standings
from fasteval.report.blocks import Section
from fasteval.report.comparison import by_model, held_by
from fasteval.report.document import Document, figure_of
from fasteval.report.wording import error, metric_name


def folds(document: Document) -> Section | None:
    models = standings(document)
    if not models[0].get("folds"):
        return None
    metric = held_by(models[0]["folds"][0], document)
    columns = {
        f"fold {fold['fold']}": [error(figure_of(model["folds"][index], metric)) for model in models]
        for index, fold in enumerate(models[0]["folds"])
    }
    values = ([value for fold in model["folds"] if (value := figure_of(fold, metric)) is not None] for model in models)
    columns["spread"] = [error(statistics.stdev(own) if len(own) > 1 else None) for own in values]
    name = metric_name(metric)
    legend = f"Spread: the standard deviation of the folds' {name}s. Every other figure pools all folds."
    return Section(f"{name} in each fold", [by_model(document, columns, legend)])
