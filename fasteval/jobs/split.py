"""Write a split's training and test rows to files."""

from __future__ import annotations

import json
import os
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from fasteval import progress
from fasteval.engine.needs import Needs
from fasteval.engine.rows import ROW, Rows, taken
from fasteval.engine.steps import Shard, summing
from fasteval.errors import OutputError
from fasteval.io.read import Input
from fasteval.io.request import Request
from fasteval.io.write import write_table, writing
from fasteval.report.document import Findings, OutputRecord
from fasteval.report.result import Report
from fasteval.run import Run, rows_record, scale_record
from fasteval.settings import SplitFiles, job, require_choice
from fasteval.splits.base import LABEL, TRAINING, Split
from fasteval.splits.dataset import Dataset
from fasteval.splits.kinds import split_of
from fasteval.splits.leakage import LEAKAGE_NEEDS, count_leakage
from fasteval.splits.ordered import BY_FRAME, ORDER_NEEDS, Ordered
from fasteval.splits.sides import held_rows


@job(SplitFiles)
def split(settings: SplitFiles) -> Report:
    """Write `train` and `test` files, with every column of the input, and `split.json` to the folder `out`.

    >>> [output.rows for output in fe.split("ratings.csv", out="sides").outputs]
    [4500, 500]
    """
    with Run(settings) as run:
        rule = split_of(settings, settings.date_format)
        files = _files(settings, rule)
        drafts = {path: run.outputs.claim(path) for path in (*files, Path(settings.out, "split.json"))}
        needs = rule.needs | ORDER_NEEDS | (LEAKAGE_NEEDS if settings.audit else Needs(shard_bytes=32))

        given = run.open("ratings", settings.ratings, _request(settings, needs))
        loaded = run.loader.labelled(given, rule, needs)
        dataset, ordered = Dataset(run.engine, rule, needs, loaded, loaded), Ordered(run.engine, loaded)
        dataset.require_both_sides()
        scale = dataset.scale_if_rated(settings.scale)
        held = dataset.shards.run(summing(partial(_keep_labels, rule, ordered))).tables[BY_FRAME]

        outputs: list[OutputRecord] = []
        for path, labels in files.items():
            progress.announce(f"Writing {path}")
            with writing(path):
                rows = ordered.plan(held, partial(_side, given, labels))
                write_table(rows, drafts[path], settings.format, group_rows=ordered.group_rows())
            outputs.append({"path": str(path), "rows": dataset.count(labels)})
        found: Findings = {"rows": rows_record(dataset), "split": dataset.split_record}
        if scale is not None:
            found["scale"] = scale_record(scale)
        if settings.audit:
            found["leakage"] = count_leakage(dataset)
        report = run.finish(found, {"outputs": outputs})
        with writing(record := Path(settings.out, "split.json")):
            drafts[record].write_text(json.dumps(report.to_dict(), indent=1) + "\n")
        return report


def _files(settings: SplitFiles, rule: Split) -> dict[Path, list[int]]:
    """Give each file's path and the labels of its rows. Several folds get a folder each."""
    require_choice("--format", settings.format, ("parquet", "csv"))
    if os.path.isfile(settings.out):  # noqa: PTH113 - Path would raise under an unreadable folder.
        raise OutputError(f"--out names a folder, but {settings.out} is a file.")
    stale = Path(settings.out, f"fold-{len(rule.folds) + 1}")
    if len(rule.folds) > 1 and os.path.exists(stale):  # noqa: PTH110
        raise OutputError(f"{stale} is left from a split with more folds. Remove those, or choose another --out.")
    files = {}
    for fold in rule.folds:
        folder = Path(settings.out, f"fold-{fold.test}" if len(rule.folds) > 1 else "")
        files[folder / f"train.{settings.format}"] = fold.training_labels
        files[folder / f"test.{settings.format}"] = [fold.test]
    return files


def _request(settings: SplitFiles, needs: Needs) -> Request:
    roles, is_timed = ("user", "item"), "timestamp" in needs.roles
    return Request(
        "ratings",
        (*roles, "timestamp") if is_timed else roles,
        ("rating", "timestamp") if settings.audit and not is_timed else ("rating",),
        keep_all=True,
        exact_text=settings.format == "csv",
        times="required" if is_timed else "if possible",
    )


def _keep_labels(rule: Split, ordered: Ordered, shard: Shard) -> None:
    held = held_rows(shard, rule)
    ordered.keep(shard, {ROW: held[ROW], LABEL: held[LABEL]})


def _side(given: Input, wanted: list[int], frame: pl.DataFrame, held: Rows) -> pl.DataFrame:
    """Give a frame's rows with these labels, under the input's own names."""
    labels = np.full(frame.height, TRAINING, np.uint8)
    labels[held[ROW]] = held[LABEL]
    names = given.columns.kept_in(frame.columns)
    # An input without a header gets its roles' names, so that the files read back unaided.
    roles = {} if given.has_header else {source: role for role, source in given.columns.roles.items()}
    if not given.has_header and len(names) == len(roles) + 1 and "timestamp" not in roles.values():
        roles.setdefault(f"column {len(names)}", "timestamp")
    written = pl.DataFrame({roles.get(source, source): frame[column] for column, source in names.items()})
    return written.filter(taken(np.isin(np.arange(256), wanted), labels))
