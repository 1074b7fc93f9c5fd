"""Score top-N lists."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from itertools import permutations
from numbers import Integral

from fasteval.engine.needs import Needs
from fasteval.engine.steps import Shards
from fasteval.errors import InputError, UsageError
from fasteval.io.frames import is_spark
from fasteval.io.lists import PLACE
from fasteval.io.request import Request, listed
from fasteval.io.table import shown
from fasteval.metric_table import LIST_METRICS
from fasteval.report.document import Findings
from fasteval.report.result import Report
from fasteval.run import Run, named_sources, rows_record
from fasteval.scoring.audit import pair_names
from fasteval.scoring.catalogue import BASELINES, Catalogue
from fasteval.scoring.comparison import require_reference
from fasteval.scoring.list_audit import ListAudit
from fasteval.scoring.lists import ListScores, ListScoring, ListSource
from fasteval.scoring.matching import repeated_values
from fasteval.scoring.slices import slicings
from fasteval.scoring.spelling import SPELLING_NEEDS, require_same_ids
from fasteval.scoring.stacked import stacked_models
from fasteval.settings import Rank, job, require_choice, require_count, require_seed
from fasteval.splits.base import TEST, TRAINING, Given
from fasteval.splits.dataset import Dataset
from fasteval.splits.labelling import HELD
from fasteval.splits.leakage import LEAKAGE_NEEDS, count_leakage
from fasteval.text import plural

_ROW_BYTES = 64  # The working memory for each row of a shard.


@job(Rank)
def rank(settings: Rank) -> Report:
    """Score each model's top-N lists at every cut-off `k`.

    `recommendations` is one file or frame, a list with one for each model, or a dict from names to them.
    With `train`, `models` adds the baselines `popular` and `random`, which need no `recommendations`.

    >>> truth = pl.DataFrame({"user": [1], "item": [20]})
    >>> fe.rank(truth, pl.DataFrame({"user": 1, "item": [10, 20], "rank": [1, 2]}))["list"]["mrr@10"]
    0.5
    """
    with Run(settings) as run:
        cutoffs = sorted({require_count("-k", cutoff) for cutoff in listed(settings.k) or [10]})
        require_choice("--gain", settings.gain, ("binary", "rating"))
        if settings.like is not None and not math.isfinite(settings.like):
            raise UsageError(f"--like must be a finite number, not {settings.like}.")
        has_training = settings.train is not None
        needs = Needs(item_sums=True, shard_bytes=_ROW_BYTES) | SPELLING_NEEDS
        baselines, metric = _baselines(settings), _metric(settings.metric, cutoffs, has_training)
        if settings.exclude_seen and not has_training:
            raise UsageError("--exclude-seen removes training pairs, so it needs --train.")
        if has_training:
            needs |= LEAKAGE_NEEDS
        slices = slicings(listed(settings.by), has_training, {}, of_lists=True)
        for slicing in slices:
            needs |= slicing.needs
            if slicing.needs.roles - {"user"}:
                raise UsageError(
                    "Lists are scored by user, so --by takes user-activity, item-popularity or a user's column, "
                    f"not {slicing.by}."
                )

        dataset, models = _load(run, settings, needs)
        if repeated := models.keys() & baselines:
            raise UsageError(f'Two models are called "{min(repeated)}". Rename the file\'s with NAME=FILE.')
        require_reference(settings.reference, [*models, *baselines])
        slices = [slicing.prepared(dataset, None) for slicing in slices]
        seed = require_seed(settings.seed)
        catalogue = Catalogue.of(dataset, seed) if has_training else None
        scoring = ListScoring(
            models,
            baselines,
            cutoffs,
            metric,
            settings.reference,
            settings.like,
            settings.gain,
            seed,
            settings.exclude_seen,
            slices,
            catalogue,
            run.budget,
        )
        scores = _shards(dataset, scoring).reduce(scoring.summarise)

        relevance = _relevance(dataset.test.given.columns.roles.get("rating"), settings.like)
        _require_scores(scores, dataset, relevance)
        for name in models:
            audit = scores.audits[name]
            _require_order(name, audit, dataset)
            run.notes += _match_notes(name, audit, scores, dataset, settings)
        found = scoring.findings(scores, dataset)
        if found["best"] is None:
            raise InputError(
                f"No model lists an item of the training rows for a scored user, so {metric} is undefined."
            )
        sides: Findings = {"rows": rows_record(dataset), "relevance": relevance}
        if has_training:
            sides["leakage"] = count_leakage(dataset)
        return run.finish(sides, found, gated=list(models or baselines))


def _baselines(settings: Rank) -> list[str]:
    names = list(dict.fromkeys(listed(settings.models)))
    for name in names:
        require_choice("--model", name, BASELINES)
    if names and settings.train is None:
        raise UsageError("--model learns from training rows, so it needs --train.")
    return names


def _metric(name: str | None, cutoffs: Sequence[int], has_training: bool) -> str:
    """Give the key of the figure that `--metric` names. Without a cut-off, it is the one at the largest."""
    key, at, cutoff = ("ndcg" if name is None else name).lower().partition("@")
    metrics = {entry.key: entry for entry in LIST_METRICS}
    require_choice("--metric", key, list(metrics))
    if metrics[key].needs_training and not has_training:
        raise UsageError(f"--metric {key} counts training rows, so it needs --train.")
    if at and cutoff not in map(str, cutoffs):
        advice = f"Add -k {cutoff}." if cutoff.isdecimal() else f"Write it as {key}@{cutoffs[-1]}."
        raise UsageError(f"--metric {name} is not at one of the cut-offs, {', '.join(map(str, cutoffs))}. {advice}")
    return f"{key}@{cutoff or cutoffs[-1]}"


def _shards(dataset: Dataset, scoring: ListScoring) -> Shards:
    """Cut smaller shards where a baseline's lists, which are made one shard at a time, outnumber the inputs' rows."""
    if scoring.catalogue is None or not scoring.baselines:
        return dataset.shards
    made = scoring.catalogue.test_users * min(scoring.cutoffs[-1], scoring.catalogue.items.size)
    read = sum(loaded.seen.rows for loaded in dataset.inputs)
    if made <= read:
        return dataset.shards
    return dataset.engine.shards(dataset.tables, _ROW_BYTES * (1 + 2 * made // read))


def _load(run: Run, settings: Rank, needs: Needs) -> tuple[Dataset, dict[str, ListSource]]:
    pair, keep = ("user", "item"), tuple(sorted(needs.columns))
    times = () if settings.train is None else ("timestamp",)  # Only the count of leakage looks at them.
    side = partial(Request, lists="any", times="if possible")
    request = side("truth", pair, ("rating", *times), keep)
    if settings.like is not None or settings.gain == "rating":
        request = side("truth", (*pair, "rating"), times, keep)
    truth = run.open(HELD, settings.truth, request)
    if not ((sources := named_sources(settings.recommendations, "list")) or settings.models):
        raise UsageError("Give at least one file of recommendations, or a baseline: --train FILE --model popular.")
    request = Request("recommendations", ("user", "item", "order"), ("model",), lists="any")
    for index, (name, is_chosen, source) in enumerate(sources):
        if is_chosen and _is_list_of_ids(source):
            raise UsageError("A dict names several models. If it gives each user a list, pass fasteval.ranked(lists).")
        given = run.open(f"list {index}", source, request, name)
        if given.is_in_file_order and is_spark(source):
            raise UsageError("A Spark frame's rows have no order, so in_order cannot apply. Add a column of ranks.")
        if settings.in_order and not given.is_in_file_order and not given.lists:
            column = given.columns.roles.get("rank") or given.columns.roles["score"]
            run.notes.append(f"{given.name} is ordered by {shown(column)}, so --in-order does not apply to it.")
    if settings.train is not None:
        run.open("train", settings.train, side("train", pair, ("rating", *times)))
    for one, other in permutations(run.inputs.values(), 2):
        one.keep_ids_like(other)

    test, lists = run.truth(truth, needs), {}
    models: dict[str, ListSource] = {}
    for index, (name, _, _) in enumerate(sources):
        table = f"list {index}"
        given = run.inputs[table]
        listing = partial(ListSource, table, given.may_repeat_items, given.columns.roles.get("rank") == PLACE)
        lists[table] = run.loader.unlabelled(given, SPELLING_NEEDS)
        stacked = stacked_models(lists[table].seen, given.name)
        models |= {f"{name}:{model}" if len(sources) > 1 else model: listing(model) for model in stacked}
        if not stacked:
            models[name] = listing(None)
    train = None if settings.train is None else run.loader.labelled(run.inputs["train"], Given(TRAINING), needs)
    dataset = Dataset(run.engine, Given(TEST), needs, test, train, lists)
    require_same_ids(dataset, run.titles.items)
    return dataset, models


def _is_list_of_ids(source: object) -> bool:
    return isinstance(source, list | tuple) and bool(source) and isinstance(source[0], Integral)


def _relevance(column: str | None, like: float | None) -> str:
    if column is None:
        return "Every truth row is relevant, since the truth has no rating or label."
    limit = "above 0" if like is None else f"at least {like:g}"
    return f"A truth row is relevant when its {shown(column)} is {limit}."


def _require_scores(scores: ListScores, dataset: Dataset, relevance: str) -> None:
    if not scores.scored:
        raise InputError(f"No user has a relevant item in {dataset.test.given.name}. {relevance}")
    for by, (_, mixed) in scores.slices.items():
        if mixed:
            user = shown(dataset.names.of(mixed[0])[0])
            raise InputError(f"--by {by} needs one value for each user, but user {user} has several.")


def _require_order(name: str, audit: ListAudit, dataset: Dataset) -> None:
    if audit.conflicts:
        pair, values = audit.conflicts[0]
        raise InputError(
            f"{name} lists {pair_names(pair, dataset.names)[0]} {repeated_values(values)}. Keep one or, if the file "
            "holds several models, name their column with --model-column."
        )
    if audit.twice:
        raise InputError(
            f"{name} has more than one list for user {shown(dataset.names.of(audit.twice[0])[0])}. Keep one or, if "
            "the file holds several models, name their column with --model-column."
        )
    if audit.long and not audit.ordered:
        raise InputError(f"{name} gives all of a user's items the same rank. Order them by a --score column.")
    if audit.contradicted:
        raise InputError(
            f"{name} ranks items above others that have a higher score. Say which column orders the lists, "
            "with --score (highest first) or --rank (lowest first)."
        )


def _match_notes(name: str, audit: ListAudit, scores: ListScores, dataset: Dataset, settings: Rank) -> list[str]:
    """Note what looks wrong about how the lists meet the truth, or stop where their figures would mean nothing."""
    doubt = "Check that both use the same ids, and that user and item are not swapped."
    if audit.missing == scores.scored:
        raise InputError(f"{name} has no list for any of the truth's {plural(scores.scored, 'user')}. {doubt}")
    if audit.is_reranking and settings.like is None and 100 * scores.lesser <= dataset.test_count:
        raise InputError(
            f"{name} lists {'almost ' if audit.unrated else ''}only pairs that are in the truth, so any order would "
            "look perfect. List unrated items too, or give --like 4 to score it as a reranking of rated items."
        )
    if not audit.rated:
        return [f"None of the pairs in {name} is in the truth. {doubt}"]
    if audit.missing and audit.strangers:
        return [f"{name} has no list for {plural(audit.missing, 'user')}, but lists {audit.strangers:,} more. {doubt}"]
    return []
