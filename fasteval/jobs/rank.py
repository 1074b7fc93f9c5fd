"""Score top-N lists."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Unpack

from fasteval.errors import InputError, UsageError
from fasteval.io.read import Source
from fasteval.io.request import ReadOptions, Request, listed
from fasteval.io.table import shown
from fasteval.jobs.comparison import fingerprint
from fasteval.jobs.list_scoring import Ranker, is_reranking, list_figures
from fasteval.jobs.run import PathLike, Run, named_sources
from fasteval.jobs.slices import slicings
from fasteval.jobs.stacked import Unstacked
from fasteval.lists import require_count, require_seed
from fasteval.matching import require_same_ids
from fasteval.report.gates import Against, Gates
from fasteval.report.result import Report


def rank(
    truth: Source,
    recommendations: Source | Mapping[str, Source],
    *,
    k: int | Sequence[int] = 10,
    like: float | None = None,
    gain: str = "binary",
    train: Source | None = None,
    seed: int = 42,
    by: str | Sequence[str] | None = None,
    require: str | Sequence[str] | None = None,
    against: Against | None = None,
    tolerance: float = 0.0,
    report: PathLike | None = None,
    force: bool = False,
    memory: str | int | None = None,
    temp_dir: PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Report:
    """Score each model's lists at every cut-off `k`. Models are given as for `score`."""
    with Run(rank, locals()) as run:
        cutoffs = sorted({require_count("-k", cutoff) for cutoff in listed(k) or [10]})
        if gain not in ("binary", "rating"):
            raise UsageError(f'--gain is binary or rating, not "{gain}".')
        if like is not None and not math.isfinite(like):
            raise UsageError(f"--like must be a finite number, not {like}.")
        slices, gates = slicings(listed(by), train is not None), Gates(listed(require), against, tolerance)
        if refused := [one.by for one in slices if set(one.needs) - {"user"}]:
            raise UsageError(
                f"Lists are scored by user, so --by takes user-activity or a user's column, not {refused[0]}."
            )

        rated = ("rating",) if like is not None or gain == "rating" else ()
        kept = tuple(column for one in slices for column in one.keeps)
        given = run.open("truth", truth, Request("truth", ("user", "item", *rated), () if rated else ("rating",), kept))
        files = named_sources(recommendations, "list")
        models = {name: f"list {index}" for index, (name, _, _) in enumerate(files)}
        if not models:
            raise UsageError("Give at least one file of recommendations.")
        for name, _, source in files:
            run.open(models[name], source, Request("recommendations", ("user", "item", "order"), ("model",)), name)
        if train is not None:
            run.open("train", train, Request("train", ("user", "item"), ("rating",)))

        loaded = run.load(12 + 8 * len(cutoffs))
        require_same_ids(loaded, run.inputs)
        shards = Unstacked(loaded, run.inputs)
        for name, table in list(models.items()):
            for model in shards.models.get(table, []):
                models.pop(name, None)
                models[f"{name}:{model}" if len(files) > 1 else model] = f"{table}/{model}"
        found = shards.reduce(Ranker(models, cutoffs, like, gain, require_seed(seed), slices))
        rule = _relevance(given.columns.roles.get("rating"), like)
        if not found.scored:
            raise InputError(f"No user has a relevant item in {given.name}. {rule}")
        for name, counts in found.lists.items():
            if counts["missing"] == found.scored:
                raise InputError(
                    f"{name} has a list for none of the {found.scored:,} users. "
                    "Look for lost leading zeros, or for user and item swapped."
                )
            if counts["ordered"] == 0 < counts["tied"]:
                raise InputError(f"{name} gives all of a user's items the same rank. Order them by a --score column.")
            if counts["contradicted"]:
                raise InputError(
                    f"{name} ranks items above others that have a higher score. Say which column orders the lists, "
                    "with --score (highest first) or --rank (lowest first)."
                )
            if is_reranking(counts) and like is None and counts["irrelevant"] * 100 <= given.counts.used:
                raise InputError(
                    f"{name} lists only pairs that are in the truth, so any order would look perfect. "
                    "List unrated items too, or give --like 4 to score it as a reranking of rated items."
                )
            doubt = "Check the ids for lost leading zeros, and for user and item swapped."
            if not counts["rated"]:
                run.notes.append(f"No pair that {name} lists is in the truth. {doubt}")
            elif counts["missing"] and counts["strangers"]:
                gap = f"{name} has no list for {counts['missing']:,} users, but lists {counts['strangers']:,} others."
                run.notes.append(f"{gap} {doubt}")

        document = run.document(
            rows=run.rows(
                ["truth", "train"],
                run.inputs["train"].counts.used if train is not None else 0,
                given.counts.used,
            ),
            fingerprint=fingerprint(found.digests),
            relevance=rule,
            **list_figures(found, cutoffs, slices, train is not None),
        )
        gates.apply(document, list(models))
        return run.finish(document)


def _relevance(column: str | None, like: float | None) -> str:
    if column is None:
        return "Every truth row is relevant, since the truth has no rating or label."
    limit = "above 0" if like is None else f"at least {like:g}"
    return f"A truth row is relevant when its {shown(column)} is {limit}."
