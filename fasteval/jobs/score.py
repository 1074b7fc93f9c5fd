"""Score and compare anyone's predictions, with every row accounted for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain
from operator import and_
from typing import Unpack

from fasteval import matching
from fasteval.baselines.specs import Models, named_models
from fasteval.errors import InputError, UsageError
from fasteval.io import names
from fasteval.io.read import Input, Source
from fasteval.io.request import ReadOptions, Request, listed
from fasteval.io.table import shown
from fasteval.jobs.comparison import digests, fingerprint
from fasteval.jobs.fitting import Fits, columns_needed, working_bytes
from fasteval.jobs.run import PathLike, Run, named_sources, scale_record
from fasteval.jobs.scoring import Predicted, Scores, Scoring
from fasteval.jobs.slices import slicings
from fasteval.jobs.stacked import Unstacked
from fasteval.lists import require_seed
from fasteval.matching import Audit, Supplied
from fasteval.metrics.tally import Tally
from fasteval.report.gates import Against, Gates
from fasteval.report.result import Report
from fasteval.scale import ScaleLike
from fasteval.shards.shard import Shard, Shards
from fasteval.splits.folds import TEST, Split
from fasteval.splits.leakage import count_leakage

KEPT = "column:"
_MISSING = ("error", "drop", "fill")


def score(
    truth: Source,
    predictions: Source | Mapping[str, Source] | None = None,
    *,
    train: Source | None = None,
    models: Models | None = None,
    missing: str = "error",
    on: str | Sequence[str] = "user,item",
    seed: int = 42,
    scale: ScaleLike | None = None,
    like: float | None = None,
    average: str = "weighted",
    by: str | Sequence[str] | None = None,
    require: str | Sequence[str] | None = None,
    against: Against | None = None,
    tolerance: float = 0.0,
    items: Source | None = None,
    report: PathLike | None = None,
    force: bool = False,
    memory: str | int | None = None,
    temp_dir: PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Report:
    """Score predictions against the truth. Without `predictions`, the truth's table holds them too.

    `predictions` is one source, a list with one source a model, or a dict from names to sources.
    """
    with Run(score, locals()) as run:
        if missing not in _MISSING:
            raise UsageError(f'--missing is one of {", ".join(_MISSING)}, not "{missing}".')
        if train is None and (models or missing == "fill"):
            raise UsageError(
                f"{'--model' if models else '--missing fill'} learns from training rows, so it needs --train."
            )
        Tally(like=like).figures(average)  # Refuses a bad threshold or average before the work.
        baselines, further = named_models(models, require_seed(seed)), _matched_on(on)
        slices, gates = slicings(listed(by), train is not None), Gates(listed(require), against, tolerance)
        files, titles = named_sources(predictions, "prediction"), run.titles()

        keyed = {"user", "item"} if files or train is not None else set()
        keyed |= {*columns_needed(baselines), *further, *(column for one in slices for column in one.needs)}
        inline = not files and not baselines
        required = [role for role in ("user", "item", "timestamp") if role in keyed]
        on_columns = tuple(column.removeprefix(KEPT) for column in further if column != "timestamp")
        optional = [role for role in ("user", "item", *["timestamp"] * (train is not None)) if role not in required]
        request = Request(
            "truth",
            (*required, "rating", *["prediction"] * inline),
            (*optional, *["prediction"] * (not files and not inline), *["model"] * (not files)),
            (*on_columns, *(column for one in slices for column in one.keeps)),
            keep_as_ids=on_columns,
            times="required" if "timestamp" in required else "if possible",
        )
        supplied = _models_in("truth", run.open("truth", truth, request), None, {})
        for index, (name, chosen, source) in enumerate(files):
            roles = ("user", "item", *["timestamp"] * ("timestamp" in further), "prediction")
            truth_name = run.inputs["truth"].columns.roles["rating"]
            request = Request(
                "predictions", roles, ("model",), keep=on_columns, keep_as_ids=on_columns, truth_name=truth_name
            )
            given = run.open(f"predictions {index}", source, request, name)
            supplied |= _models_in(f"predictions {index}", given, (name, chosen), supplied)
        found = {names.plain(one.source) for given in run.inputs.values() for one in given.columns.predictions}
        for column in map(str, listed(options.get("prediction"))):
            if not (column.isdecimal() or names.plain(column) in found):
                raise InputError(f"--prediction names {shown(column)}, but no file of predictions has that column.")
        if repeated := supplied.keys() & baselines.keys():
            raise UsageError(f'Two models are called "{min(repeated)}". Rename the file\'s with NAME=FILE.')
        if train is not None:
            run.open(
                "train",
                train,
                Request("train", ("user", "item", "rating"), ("timestamp",), times="if possible"),
            )

        loaded = run.load(
            18 + 4 * len(supplied) * (missing == "drop") + working_bytes(baselines) + 8 * (train is not None),
            shared=tuple(further),
        )
        matching.require_same_ids(loaded, run.inputs, titles.table["item"])
        shards = Unstacked(loaded, run.inputs)
        supplied = _unstacked(supplied, shards, len(files) > 1)
        _require_copies(shards, run.inputs, further)
        sides = Split.given(None if train is None else "train", "truth")
        survey = sides.survey(shards)
        scoring = Scoring(survey.scale(scale), like, average, slices, report is not None or items is not None)
        fits = Fits(shards, sides, survey, baselines, scoring)
        fill = survey.without(TEST).mean if missing == "fill" else None
        audits, scores, summed = shards.reduce(_Scorer(supplied, further, missing, fill, fits, scoring))
        run.notes += _judged(shards, supplied, audits, missing, fill)

        joins = {name: audit.counts() for name, audit in audits.items() if files or shards.models or audit.missing}
        document = run.document(
            rows=run.rows(["truth", "train"], survey.without(TEST).n, survey.spread([TEST]).n),
            scale=scale_record(scoring.scale),
            **({} if train is None else {"leakage": count_leakage(shards, sides)}),
            fingerprint=fingerprint(summed),
            **scoring.figures(scores, titles, joins),
        )
        if not document["models"][0]["n"]:
            raise InputError("No row has a prediction from every model, so --missing drop leaves nothing to score.")
        gates.apply(document, list(supplied or baselines))
        return run.finish(document)


@dataclass(frozen=True)
class _Scorer:
    supplied: Mapping[str, Supplied]
    on: Sequence[str]
    missing: str
    fill: float | None
    fits: Fits
    scoring: Scoring

    def __call__(self, shard: Shard) -> tuple[dict[str, Audit], Scores, dict[str, int]]:
        (rows,) = self.fits.test_rows(shard)
        summed, audits = digests(rows), {}

        def attached() -> Iterator[Predicted]:
            for name, values, audits[name] in matching.attach(shard, "truth", self.supplied, self.on):
                # Under "error" the run will stop. The other models are still audited, for the message.
                stand_in = audits[name].missing and self.missing != "drop"
                yield Predicted(name, values.fill_nan(self.fill or 0.0) if stand_in else values)

        predictions = attached()
        if self.missing == "drop" and (held := list(predictions)):
            shared = reduce(and_, (one.values.is_not_nan() for one in held))
            rows, predictions = (
                rows.filter(shared),
                (Predicted(one.name, one.values.filter(shared)) for one in held),
            )
        baselines = self.fits.predictions(shard, [rows])
        return audits, self.scoring.summarise(shard, rows, chain(predictions, baselines)), summed


def _matched_on(on: str | Sequence[str]) -> list[str]:
    """The columns that are matched besides user and item."""
    given = [column.strip() for entry in listed(on) for column in entry.split(",")]
    roles = [min(names.roles_of(column) & {"user", "item", "timestamp"}, default=KEPT + column) for column in given]
    if not {"user", "item"} <= set(roles):
        raise UsageError("--on lists user, item and any further columns, such as user,item,timestamp.")
    return [role for role in dict.fromkeys(roles) if role not in ("user", "item")]


def _models_in(
    table: str, given: Input, file: tuple[str, bool] | None, taken: Mapping[str, Supplied]
) -> dict[str, Supplied]:
    """A file's only model is named after the file. Several, and our own saved ones, after their columns."""
    columns = given.columns.predictions
    file_name, chosen = file or ("", False)
    models = {}
    for prediction in columns:
        name, column = prediction.name, prediction.column
        if file and len(columns) == 1 and (chosen or not prediction.is_saved):
            name = file_name
        elif chosen or name in taken:
            name = f"{file_name}:{name}"
        if name in taken or name in models:
            raise UsageError(f'Two models are called "{name}". Name them with NAME=FILE.')
        models[name] = Supplied(table, column)
    return models


def _unstacked(supplied: Mapping[str, Supplied], shards: Unstacked, several_files: bool) -> dict[str, Supplied]:
    models = {}
    for name, (table, column) in supplied.items():
        if table not in shards.models:
            models[name] = Supplied(table, column)
            continue
        if not {"user", "item"} <= set(shards.schemas[table]):
            raise InputError(
                "Several models are stacked in this table, but it has no user and item to pair their rows by. "
                "Add those columns, or give its column of models to --by."
            )
        alone = not several_files and len(supplied) == 1
        for model in shards.models[table]:
            models[model if alone else f"{name}:{model}"] = Supplied(f"{table}/{model}", column)
    return models


def _require_copies(shards: Unstacked, inputs: Mapping[str, Input], on: Sequence[str]) -> None:
    """Stop where a column that was passed over as a copy of the truth is not one."""

    def differing(table: str, shard: Shard) -> int:
        ((_, values, _),) = matching.attach(shard, "truth", {table: Supplied(table, "witness")}, on)
        ratings = shard["truth"]["rating"]
        return int(((values - ratings).abs().fill_nan(0) > 1e-6 * ratings.abs()).sum())

    for table, given in inputs.items():
        parts = [f"{table}/{model}" for model in shards.models.get(table, [])] or [table]
        if "witness" in given.columns.roles and any(shards.reduce(partial(differing, part)) for part in parts):
            raise InputError(
                f"{given.name}: {shown(given.columns.roles['witness'])} is not a copy of the true ratings, "
                "so it could be the "
                f"prediction as well as {shown(given.record()['columns']['prediction'])}. Choose with --prediction."
            )


def _judged(
    shards: Shards,
    supplied: Mapping[str, Supplied],
    audits: Mapping[str, Audit],
    missing: str,
    fill: float | None,
) -> list[str]:
    """Notes on the audits, unless they stop the run."""
    notes, faults = [], []
    for name, audit in audits.items():
        causes = matching.explain(shards, "truth", name, supplied[name].table, audit)
        rows = audit.matched + audit.missing
        gap = f"{shown(name)} has no prediction for {audit.missing:,} of {rows:,} rows"
        gap += f" (empty or NaN: {audit.not_a_number:,})" * bool(audit.not_a_number) + matching.examples(audit)
        if not audit.matched:
            faults += [f"Nothing matches: {gap}.", *causes]
        elif audit.missing and missing == "error":
            remedy = "Score the rows that all models share with --missing drop, or give --missing fill and --train."
            faults += [f"{gap}.", *causes, remedy]
        elif audit.missing:
            fate = "They are left out for every model." if fill is None else f"They got the training mean, {fill:.4f}."
            notes += [f"{gap}. {fate}", *causes]
        if audit.equal_to_truth == audit.matched:
            notes.append(f"{name} equals the truth on every row. If it is the truth, choose another with --prediction.")
    if faults:
        raise InputError(" ".join(reversed(dict.fromkeys(reversed(faults)))))
    return notes
