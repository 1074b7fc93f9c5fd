"""Score and compare anyone's predictions, with every row accounted for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import polars as pl

from fasteval.baselines.specs import named_models
from fasteval.engine.needs import Needs
from fasteval.engine.steps import Shard, summing
from fasteval.errors import InputError, UsageError
from fasteval.io import names
from fasteval.io.columns import Columns
from fasteval.io.request import Request, listed
from fasteval.io.table import shown
from fasteval.report.document import Findings
from fasteval.report.result import Report
from fasteval.run import Run, named_sources, rows_record, scale_record
from fasteval.scoring.audit import audit_notes, pair_names
from fasteval.scoring.error_findings import error_findings
from fasteval.scoring.errors import ErrorScoring, Scores
from fasteval.scoring.keyed import Owners
from fasteval.scoring.liking import Liking
from fasteval.scoring.models import FittedModels, needs_of
from fasteval.scoring.positional import in_order_of, require_order
from fasteval.scoring.spelling import SPELLING_NEEDS, require_same_ids
from fasteval.scoring.stacked import stacked_models
from fasteval.scoring.supplied import PAIR, Audit, ModelFile, Supply, supplied_models
from fasteval.settings import Score, job, require_choice, require_seed
from fasteval.splits.base import TEST, TRAINING, Fold, Given
from fasteval.splits.dataset import Dataset
from fasteval.splits.labelling import HELD
from fasteval.splits.leakage import LEAKAGE_NEEDS, count_leakage


class _Keys(NamedTuple):
    """What `--on` matches rows on."""

    roles: tuple[str, ...]
    others: tuple[str, ...]  # further columns, by the names that the user gave

    @classmethod
    def parse(cls, on: str | Sequence[str]) -> _Keys:
        given = [column.strip() for entry in listed(on) for column in entry.split(",")]
        if not (given and all(given)):
            raise UsageError("--on lists the columns to match on, such as user,item,timestamp or Id.")
        roles = [role for role in (*PAIR, "timestamp") if any(role in names.roles_of(name) for name in given)]
        return cls(tuple(roles), tuple(dict.fromkeys(name for name in given if names.roles_of(name).isdisjoint(roles))))

    @property
    def columns(self) -> tuple[str, ...]:
        """Give their names in a checked frame."""
        return (*self.roles, *map(Columns.kept_column, self.others))


@job(Score)
def score(settings: Score) -> Report:
    """Match each model's predictions to the truth, audit the match, and score them.

    `predictions` is one source, a list with one source a model, or a dict from names to sources. Without it, the
    truth's own table holds the predictions.

    >>> fe.score(pl.DataFrame({"rating": [4, 5], "prediction": [3, 4]})).rmse
    1.0
    """
    with Run(settings) as run:
        require_choice("--missing", settings.missing, ("error", "drop", "fill"))
        if settings.train is None and (settings.models or settings.missing == "fill"):
            learner = "--model" if settings.models else "--missing fill"
            raise UsageError(f"{learner} learns from training rows, so it needs --train.")
        baselines = named_models(settings.models, require_seed(settings.seed))
        scoring = ErrorScoring.of(settings, run.titles, has_training=settings.train is not None)

        on = _Keys.parse(settings.on)
        dataset, files = _load(run, settings, on, needs_of(baselines) | scoring.needs)
        fill = dataset.spread(Fold()).mean if settings.missing == "fill" else None
        beside_user = tuple(column for column in on.columns if column != "user") or ("user",)
        shown_as = PAIR if on.roles[:2] == PAIR else on.columns
        supply = Supply(supplied_models(files), beside_user, settings.missing, fill, shown_as)
        scale = dataset.scale(settings.scale)
        if repeated := supply.models.keys() & baselines.keys():
            raise UsageError(f'Two models are called "{min(repeated)}". Rename the file\'s with NAME=FILE.')
        fitted, models = FittedModels(dataset, baselines, scale), [*supply.models, *baselines]
        liking = Liking.of(
            settings, dataset.survey, scale, models, lambda: supply.within_unit(dataset.shards) + fitted.within_unit()
        )
        if fill is not None and liking is not None and any(map(liking.is_labelled, supply.models)):
            raise UsageError("--missing fill gives a rating, but these are probabilities. Give --missing drop.")
        scoring = scoring.prepared(dataset, scale, models, liking)
        (audits, disputed, scores), kept = dataset.shards.run(summing(partial(_score, supply, fitted, scoring)))

        # Where every row found its match, the truth and the predictions cannot spell an id differently.
        if settings.train is not None or run.titles.is_given or any(audit.missing for audit in audits.values()):
            require_same_ids(dataset, run.titles.items)
        if disputed:
            raise InputError(
                f"The stacked models differ in the true rating of {pair_names(disputed[0], dataset.names)[0]}."
            )
        run.notes += audit_notes(dataset, supply, audits, run.inputs)
        is_joined = {name: one.table != HELD or one.stacked_as is not None for name, one in supply.models.items()}
        joins = {name: audit.counts() for name, audit in audits.items() if is_joined[name] or audit.missing}
        found = error_findings(scoring, scores, kept, dataset, run.titles, joins)
        if not found["models"][0]["n"]:
            raise InputError("No row has a prediction from every model, so --missing drop leaves nothing to score.")
        sides: Findings = {"rows": rows_record(dataset), "scale": scale_record(scale)}
        if settings.train is not None:
            sides["leakage"] = count_leakage(dataset)
        return run.finish(sides, found, gated=list(supply.models or baselines))


def _load(run: Run, settings: Score, on: _Keys, needs: Needs) -> tuple[Dataset, list[ModelFile]]:
    """Read the truth, the predictions and the training rows."""
    sources = named_sources(settings.predictions, "prediction")
    needs |= SPELLING_NEEDS | Needs.naming(*on.columns) | Needs(kept_times=True, shard_bytes=56)
    needs |= Needs.reading(*set(on.roles) - set(PAIR))
    if settings.train is not None:
        needs |= LEAKAGE_NEEDS
    truth = run.open(HELD, settings.truth, _truth_request(settings, needs, on, is_inline=not sources))
    request = Request("predictions", (*on.roles, "prediction"), ("model",), on.others, keep_as_ids=on.others)
    truth_name = truth.columns.roles["rating"] if truth.has_header else "rating"
    request = replace(request, truth_name=truth_name, lone_role="prediction", stand_in=on.columns[0])
    inputs = {
        f"predictions {index}": run.open(f"predictions {index}", source, request, name)
        for index, (name, _, source) in enumerate(sources)
    }
    by_position = [table for table, given in inputs.items() if not (given.columns.roles or given.columns.kept)]
    if by_position:
        require_order(truth)
        needs |= Needs(row_numbers=True)
    if len(by_position) < len(inputs):
        needs |= Needs.reading(*on.roles)
    if any(role not in truth.columns.roles for role in needs.roles):
        truth.ask(replace(_truth_request(settings, needs, on, is_inline=False), lone_role=""))
    _require_predictions(run, listed(settings.prediction))
    if settings.train is not None:
        run.open(
            "train", settings.train, Request("train", ("user", "item", "rating"), ("timestamp",), times="if possible")
        )

    test, files, others = run.truth(truth, needs), [], {}
    lacks_users = "user" in truth.columns.roles and "user" not in on.roles and len(by_position) < len(inputs)
    owners = Owners.of(run.engine, test, on.columns) if lacks_users else None
    for (table, given), (name, is_chosen, _) in zip(inputs.items(), sources, strict=True):
        if table in by_position:
            files.append(ModelFile(table, given, (), name, is_chosen, in_order_of(truth, given, run.budget)))
            continue
        loaded = run.loader.unlabelled(given, SPELLING_NEEDS)
        others[table] = loaded if owners is None else owners.attached(loaded)
        files.append(ModelFile(table, given, stacked_models(loaded.seen, given.name), name, is_chosen))
    train = None if settings.train is None else run.loader.labelled(run.inputs["train"], Given(TRAINING), needs)
    dataset = Dataset(run.engine, Given(TEST), needs, test, train, others)
    return dataset, files or [ModelFile(HELD, truth, stacked_models(test.seen, truth.name))]


def _truth_request(settings: Score, needs: Needs, on: _Keys, is_inline: bool) -> Request:
    roles = ("user", "item", "timestamp") if settings.train is not None else ("user", "item")
    required = [role for role in ("user", "item", "timestamp") if role in needs.roles] + ["rating"]
    optional = [role for role in roles if role not in required]
    if is_inline:  # Baselines alone are something to score too.
        (optional if settings.models else required).append("prediction")
        optional.append("model")
    keep = (*on.others, *sorted(needs.columns))
    request = Request("truth", tuple(required), tuple(optional), keep, keep_as_ids=on.others, stand_in=on.columns[0])
    request = request if "timestamp" in required else replace(request, times="if possible")
    return request if is_inline else replace(request, lone_role="" if keep else "rating")


def _require_predictions(run: Run, wanted: Sequence[object]) -> None:
    found = {names.plain(one.source) for given in run.inputs.values() for one in given.columns.predictions}
    for column in map(str, wanted):
        if not (column.isdecimal() or names.plain(column) in found):
            raise InputError(f"--prediction names {shown(column)}, but no file of predictions has that column.")


def _score(
    supply: Supply, fitted: FittedModels, scoring: ErrorScoring, shard: Shard
) -> tuple[dict[str, Audit], list[pl.DataFrame], Scores]:
    test, disputed = supply.truth(shard)
    audits: dict[str, Audit] = {}
    supplied, baselines = supply.predictions(shard, test.indexed, audits), fitted.predictions(shard, test)
    if supply.missing == "drop" and (held := list(supplied)):
        supplied, baselines = iter(held), (one._replace(kept=held[0].kept) for one in baselines)
    return audits, disputed, scoring.summarise(shard, test, chain(supplied, baselines))
