"""Split ratings, fit baselines, and score them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from fasteval.baselines.specs import DEFAULT_MODELS, extremes, named_models
from fasteval.engine.needs import Needs
from fasteval.engine.steps import Shard, summing
from fasteval.engine.summary import Highest
from fasteval.errors import UsageError
from fasteval.io.request import Request
from fasteval.report.document import Findings
from fasteval.report.result import Report
from fasteval.run import Run, rows_record, scale_record
from fasteval.scoring.error_findings import error_findings
from fasteval.scoring.errors import ErrorScoring, Scores
from fasteval.scoring.liking import Liking
from fasteval.scoring.models import FittedModels, needs_of, own_names
from fasteval.scoring.saving import PredictionsFile
from fasteval.scoring.spelling import SPELLING_NEEDS, require_same_ids
from fasteval.scoring.top import TopNFilter, without_noise
from fasteval.settings import Evaluate, job
from fasteval.splits.base import TEST, TRAINING, Fold, Given, Split
from fasteval.splits.dataset import Dataset
from fasteval.splits.kinds import changed_options, split_of
from fasteval.splits.leakage import LEAKAGE_NEEDS, count_leakage
from fasteval.splits.ordered import BY_FRAME, ORDER_NEEDS
from fasteval.splits.sides import test_rows


@job(Evaluate)
def evaluate(settings: Evaluate) -> Report:
    """Split ratings, fit baselines or models of your own to the training rows, and score them on the test rows.

    A frame may stand for any file. `models` also takes objects with `fit(train)` and `predict(test)`, which are given
    Polars LazyFrames, and a dict names them.

    >>> fe.evaluate("ratings.csv", models=["global-mean", "user-mean"]).best
    'user-mean'
    """
    with Run(settings) as run:
        models = named_models(settings.models or DEFAULT_MODELS, settings.seed)
        top = TopNFilter(settings.top, settings.top_overall, settings.seed)
        scoring = ErrorScoring.of(settings, run.titles, has_training=True, same_rows=top.keeps_all)
        saving = None if settings.save_predictions is None else PredictionsFile(settings.save_predictions, run.outputs)

        dataset = _load(run, settings, needs_of(models) | top.needs | scoring.needs, scoring.by_item)
        scale = dataset.scale(settings.scale)
        if not settings.models:
            # The constants serve every fold, so they come from the rows that always train, where there are any.
            models = extremes(dataset.spread(Fold()) if dataset.training_count else dataset.survey.spread()) | models
        fitted = FittedModels(dataset, models, scale)
        liking = Liking.of(settings, dataset.survey, scale, models, fitted.within_unit)
        scoring = scoring.prepared(dataset, scale, models, liking)
        if top.overall:
            top = top.knowing(dataset.shards.reduce(partial(_highest, dataset.split, fitted, top)))
        if saving:
            saving.prepare(dataset)
        scores, kept = dataset.shards.run(summing(partial(_score, dataset.split, fitted, top, scoring, saving)))
        if saving:
            saving.write(kept[BY_FRAME], run.titles)

        found = error_findings(scoring, scores, kept, dataset, run.titles)
        sides: Findings = {"rows": rows_record(dataset), "scale": scale_record(scale), "split": dataset.split_record}
        if settings.audit or settings.test is not None:
            sides["leakage"] = count_leakage(dataset)
        run.notes += _cold_notes(found)
        return run.finish(sides, found, gated=own_names(models) or ([found["best"]] if found["best"] else list(models)))


def _load(run: Run, settings: Evaluate, needs: Needs, by_item: bool) -> Dataset:
    """Read the ratings and split them, or read the two sides."""
    split = split_of(settings, settings.date_format) if settings.test is None else Given(TEST)
    if settings.test is not None and changed_options(settings):
        raise UsageError("--test gives the test rows, so --split and its options do not apply.")
    needs |= split.needs
    if settings.audit or settings.test is not None:
        needs |= LEAKAGE_NEEDS
    if settings.test is not None or settings.items is not None:
        needs |= SPELLING_NEEDS
    request = _request(needs, writes_times=settings.save_predictions is not None)
    if settings.save_predictions is not None:
        needs |= ORDER_NEEDS | Needs.reading("item") | Needs(shard_bytes=needs.shard_bytes + 128)

    if settings.test is None:
        given = run.open("ratings", settings.ratings, request)
        if "item" not in needs.roles and not by_item:
            given.without("item")
        train = test = run.loader.labelled(given, split, needs)
    else:
        given = run.open("ratings", settings.ratings, replace(request, keep=()))
        tested = run.open("test", settings.test, replace(request, role="test"))
        split = Given(TEST, f"test rows from {tested.name}")
        train, test = run.loader.labelled(given, Given(TRAINING), needs), run.truth(tested, needs)
    dataset = Dataset(run.engine, split, needs, test, train)
    dataset.require_both_sides()
    require_same_ids(dataset, run.titles.items)
    return dataset


def _request(needs: Needs, writes_times: bool) -> Request:
    """Times are read where some step must have them, can use them, or only writes them out again."""
    request = Request("ratings", ("user", "item", "rating"), keep=tuple(sorted(needs.columns)))
    if "timestamp" in needs.roles:
        return replace(request, required=(*request.required, "timestamp"))
    if needs.kept_times or needs.frames:
        return replace(request, optional=("timestamp",), times="if possible")
    return replace(request, optional=("timestamp",), times="as written") if writes_times else request


def _highest(split: Split, fitted: FittedModels, top: TopNFilter, shard: Shard) -> dict[str, Highest]:
    test = test_rows(shard, split)
    return {one.name: top.highest(test.rows, without_noise(one.values)) for one in fitted.predictions(shard, test)}


def _score(
    split: Split,
    fitted: FittedModels,
    top: TopNFilter,
    scoring: ErrorScoring,
    saving: PredictionsFile | None,
    shard: Shard,
) -> Scores:
    test = test_rows(shard, split)
    predictions = fitted.predictions(shard, test)
    if not top.keeps_all:
        predictions = (
            one._replace(kept=top.kept(test.indexed, one.name, without_noise(one.values))) for one in predictions
        )
    if saving is None:
        return scoring.summarise(shard, test, predictions)
    saving.keep(shard, test, held := list(predictions))
    return scoring.summarise(shard, test, held)


def _cold_notes(found: Findings) -> list[str]:
    if not (cold := [model["name"] for model in found["models"] if model["cold"] == model["n"]]):
        return []
    return [
        f"Every test row is cold for {', '.join(cold)}. If that is a surprise, check that both sides use the same ids."
    ]
