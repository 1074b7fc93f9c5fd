"""Where rating predictions go wrong: by level and by item."""

from collections.abc import Mapping, Sequence

from fasteval.metric_table import CLASS_METRICS, ERROR_METRICS
from fasteval.report.answer import standings
from fasteval.report.blocks import Block, Curves, Matrix, Section, Table
from fasteval.report.comparison import CONTENDERS, by_model, metric_columns
from fasteval.report.document import Document, ItemFigures, ModelFigures, TopItem, is_probable
from fasteval.report.wording import count, levels


def more_figures(document: Document) -> Section:
    minor = (metric for metric in ERROR_METRICS if metric.is_minor)
    columns = metric_columns(standings(document), (*minor, *CLASS_METRICS))
    average = document.get("settings", {}).get("average", "weighted")
    legend = (
        "An error is prediction minus truth. Accuracy and the scores after it take each prediction "
        f"as its nearest level; precision, recall and F1 are {average} averages."
    )
    return Section("More figures", [by_model(document, columns, legend)])


def confusion(document: Document) -> Section | None:
    models = [model for model in standings(document) if model.get("confusion")]
    if not models:
        return None
    first, *others = (
        Matrix(
            f"confusion:{model['name']}" if index else "confusion",
            f"Confusion matrix of {model['name']}",
            levels(model["labels"]),
            model["confusion"],
        )
        for index, model in enumerate(models)
    )
    folded = {"The other models' confusion matrices": others} if others else {}
    return Section("Truth against prediction", [first, _mean_predictions(models)], folded)


def _mean_predictions(models: list[ModelFigures]) -> Curves:
    means = {
        model["name"]: {level["label"]: level["mean_prediction"] for level in model["classes"] if level["support"]}
        for model in models[: 2 * CONTENDERS]
        if is_probable(model) == is_probable(models[0])  # Labels and ratings do not share an axis.
    }
    ratings = sorted({rating for mean in means.values() for rating in mean})
    title = "Mean prediction for each true rating"
    return Curves(
        "mean-prediction",
        title if len(means) == len(models) else f"{title}, {len(means)} of {len(models)} models",
        "true rating",
        "mean prediction",
        ratings,
        levels(ratings),
        {name: [mean.get(rating) for rating in ratings] for name, mean in means.items()},
        diagonal=True,
    )


def worst_items(document: Document) -> Section | None:
    model = standings(document)[0]
    if not (items := model.get("worst_items")):
        return None
    columns = {"rows": [count(item.get("n")) for item in items]} | metric_columns(items, ERROR_METRICS)
    blocks: list[Block] = [by_item(items, columns, "A positive mean error is a prediction that is too high.")]
    return Section(f"Items that {model['name']} predicts worst", blocks)


def by_item(items: Sequence[ItemFigures | TopItem], columns: Mapping[str, list[str]], legend: str = "") -> Table:
    """Make a row for each item, with its title where an item table gave any."""
    names = {"item": [str(item["item"]) for item in items]}
    if any(item.get("title") for item in items):
        names = {"title": [item["title"] or "(no title)" for item in items]} | names
    rows = list(zip(*names.values(), *columns.values(), strict=True))
    return Table([*names, *columns], rows, legend, words=len(names))
