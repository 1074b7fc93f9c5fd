"""Split ratings, fit baselines, and score them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

import polars as pl

from fasteval.baselines.specs import DEFAULT_MODELS, Models, extremes, named_models
from fasteval.errors import UsageError
from fasteval.io.columns import SAVED_PREFIX
from fasteval.io.read import Source
from fasteval.io.request import ReadOptions, Request, listed
from fasteval.io.write import format_of, write_table, writing
from fasteval.jobs.choice import Choice
from fasteval.jobs.comparison import digests, fingerprint
from fasteval.jobs.fitting import Fits, columns_needed, has_own, working_bytes
from fasteval.jobs.run import PathLike, Run, scale_record
from fasteval.jobs.scoring import Predicted, Scores, Scoring
from fasteval.jobs.slices import slicings
from fasteval.matching import require_same_ids
from fasteval.metrics.tally import Tally
from fasteval.report.gates import Against, Gates
from fasteval.report.result import Report
from fasteval.scale import ScaleLike
from fasteval.shards.shard import ROW, Collector, Shard
from fasteval.splits.folds import FOLD, TEST, Split
from fasteval.splits.leakage import count_leakage
from fasteval.splits.rules import SplitRule, Time


def evaluate(
    ratings: Source,
    *,
    models: Models | None = None,
    test: Source | None = None,
    split: str = "random",
    test_size: float = 0.1,
    seed: int = 42,
    folds: int = 5,
    at: Time | None = None,
    last: int = 1,
    audit: bool = False,
    top: int | None = None,
    top_overall: int | None = None,
    scale: ScaleLike | None = None,
    like: float | None = None,
    average: str = "weighted",
    by: str | Sequence[str] | None = None,
    require: str | Sequence[str] | None = None,
    against: Against | None = None,
    tolerance: float = 0.0,
    items: Source | None = None,
    save_predictions: PathLike | None = None,
    report: PathLike | None = None,
    force: bool = False,
    memory: str | int | None = None,
    temp_dir: PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Report:
    """Score baselines, or models of your own, on held-out ratings. Keywords are the command's options."""
    with Run(evaluate, locals()) as run:
        rule = SplitRule(split, test_size, seed, folds, at, last, options.get("date_format"))
        if test is not None and rule != SplitRule(seed=seed, date_format=rule.date_format):
            raise UsageError("--test gives the test rows, so --split and its options do not apply.")
        Tally(like=like).figures(average)  # Refuses a bad threshold or average before the work.
        chosen = named_models(models or DEFAULT_MODELS, seed)
        choice = Choice.of(top, top_overall, seed)
        slices, gates = slicings(listed(by), True), Gates(listed(require), against, tolerance)
        saving = save_predictions is not None
        saved = (run.outputs.claim(save_predictions), format_of(save_predictions)) if save_predictions else None
        audit, by_item, titles = (
            audit or test is not None,
            report is not None or items is not None,
            run.titles(),
        )

        needed = {*rule.needs, *columns_needed(chosen), *(column for one in slices for column in one.needs)}
        timed = "timestamp" in needed
        request = partial(
            Request,
            required=("user", "item", "rating", *["timestamp"] * timed),
            optional=("timestamp",) * (not timed and (audit or saving or has_own(chosen))),
            times="required" if timed else "if possible" if audit or has_own(chosen) else "as written",
        )
        kept = tuple(column for one in slices for column in one.keeps)
        given = run.open("ratings", ratings, request("ratings", keep=kept if test is None else ()))
        if test is not None:
            run.open("test", test, request("test", keep=kept))
        elif not ("item" in needed or audit or by_item or saving or choice.is_some):
            given.without("item")
        if test is None and rule.by_row_order:
            run.require_row_order(split)

        row_bytes = 8 + working_bytes(chosen) + 60 * audit + 24 * ("last" in rule.kind)
        test_bytes = 48 + 24 * choice.is_some + 24 * len(chosen) * saving
        share = 1 if split == "kfold" else 0.5 if test is not None or at or split == "last" else min(test_size, 1)
        shards = run.load(
            row_bytes + round(test_bytes * share), numbered=test is None and rule.by_row_order, writes=saving
        )
        require_same_ids(shards, run.inputs, titles.table["item"])
        collector = shards.collector() if saving else None

        if test is None:
            sides = replace(rule.decide(shards, given.counts.used), numbered=saving and split == "kfold")
        else:
            sides = Split.given("ratings", "test", f"test rows from {run.inputs['test'].name}")
        survey = sides.survey(shards)
        if not models:
            chosen = extremes(survey.spread() if sides.folds > 1 else survey.without(TEST)) | chosen
        scoring = Scoring(survey.scale(scale), like, average, slices, by_item, sides.folds, not choice.is_some)
        fits = Fits(shards, sides, survey, chosen, scoring)
        if top_overall is not None:
            choice = choice.with_cuts(shards.reduce(partial(choice.highest, fits)))
        scores, summed = shards.reduce(partial(_score_shard, fits, scoring, choice, collector))

        if collector and saved:
            rows = collector.rows()
            if "timestamp" in given.columns.roles and given.request.times != "as written":
                rows = rows.cast({pl.selectors.by_name("timestamp", require_all=False): pl.Datetime("us")})
            with writing(save_predictions):
                write_table(titles.beside(rows) if titles.is_given else rows, *saved, prose=["title"])

        tested = survey.spread(range(sides.folds)).n
        document = run.document(
            rows=run.rows(["ratings", "test"], survey.spread().n - tested, tested),
            scale=scale_record(scoring.scale),
            split=sides.described,
            **({"leakage": count_leakage(shards, sides)} if audit else {}),
            fingerprint=fingerprint(summed),
            **scoring.figures(scores, titles),
        )
        if cold := [model["name"] for model in document["models"] if model["cold"] == model["n"]]:
            document["notes"].append(
                f"Every test row is cold for {', '.join(cold)}. If that is a surprise, check that both sides write "
                "their ids alike, with the same leading zeros."
            )
        own = [model["name"] for model in document["models"] if model["cold"] is None]
        gates.apply(document, own or ([document["best"]] if document["best"] else list(chosen)))
        return run.finish(document)


def _score_shard(
    fits: Fits, scoring: Scoring, choice: Choice, collector: Collector | None, shard: Shard
) -> tuple[Scores, dict[str, int]]:
    folds = fits.test_rows(shard)
    rows = pl.concat(folds)
    predictions: Iterator[Predicted] = (choice.applied(rows, one) for one in fits.predictions(shard, folds))
    if collector is not None:
        held = list(predictions)
        collector.add(_to_save(rows, held))
        predictions = iter(held)
    return scoring.summarise(shard, rows, predictions), digests(rows)


def _to_save(rows: pl.DataFrame, predictions: list[Predicted]) -> pl.DataFrame:
    """Under `--top`, the rows that some model was scored on, with null for the others."""
    saved = rows.select(column for column in (ROW, "user", "item", "rating", "timestamp", FOLD) if column in rows)
    saved = saved.cast({pl.Int32: pl.Int64}).with_columns(pl.selectors.by_name(FOLD, require_all=False) + 1)
    for name, values, _, kept in predictions:
        values = values if kept is None else values.set(~kept, None)
        saved = saved.with_columns(values.alias(SAVED_PREFIX + name), (values - rows["rating"]).alias(f"error:{name}"))
    masks = [one.kept for one in predictions if one.kept is not None]
    return (
        saved.filter(pl.any_horizontal(mask.alias(str(index)) for index, mask in enumerate(masks))) if masks else saved
    )
