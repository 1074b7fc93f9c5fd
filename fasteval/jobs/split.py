"""Write a split's training and test rows to files."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Unpack

import polars as pl

from fasteval import progress
from fasteval.errors import OutputError, UsageError
from fasteval.io.columns import Columns
from fasteval.io.read import Source
from fasteval.io.request import ReadOptions, Request
from fasteval.io.write import write_table, writing
from fasteval.jobs.run import PathLike, Run, scale_record
from fasteval.report.result import Report
from fasteval.scale import ScaleLike
from fasteval.shards.shard import ROW, Shard, beside
from fasteval.splits.folds import FOLD
from fasteval.splits.leakage import count_leakage
from fasteval.splits.rules import SplitRule, Time


def split(
    ratings: Source,
    *,
    out: PathLike,
    format: str = "parquet",
    split: str = "random",
    test_size: float = 0.1,
    seed: int = 42,
    folds: int = 5,
    at: Time | None = None,
    last: int = 1,
    audit: bool = False,
    scale: ScaleLike | None = None,
    force: bool = False,
    memory: str | int | None = None,
    temp_dir: PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Report:
    """Write `train` and `test` files, with every column of the input, and `split.json` to the folder `out`."""
    with Run(_JOB, locals()) as run:
        rule = SplitRule(split, test_size, seed, folds, at, last, options.get("date_format"))
        if format not in ("parquet", "csv"):
            raise UsageError(f'--format is parquet or csv, not "{format}".')
        if Path(out).is_file():
            raise OutputError(f"--out names a folder, but {out} is a file.")
        folders = [Path(out, f"fold-{fold + 1}") for fold in range(folds)] if split == "kfold" else [Path(out)]
        if split == "kfold" and (stale := Path(out, f"fold-{folds + 1}")).exists():
            raise OutputError(f"{stale} is left from a split with more folds. Remove those, or choose another --out.")
        files = {
            (fold, side): folder / f"{side}.{format}"
            for fold, folder in enumerate(folders)
            for side in ("train", "test")
        }
        drafts = {key: run.outputs.claim(path) for key, path in files.items()}
        record = run.outputs.claim(Path(out, "split.json"))

        timed = "timestamp" in rule.needs
        roles = ("user", "item", "rating", *["timestamp"] * timed), ("timestamp",) * (audit and not timed)
        request = Request(
            "ratings",
            *roles,
            keep_all=True,
            exact_text=format == "csv",
            times="required" if timed else "if possible",
        )
        given = run.open("ratings", ratings, request)
        shards = run.load(24 + 60 * audit, writes=True)
        collector = shards.collector()
        sides = rule.decide(shards, given.counts.used)
        survey = sides.survey(shards)
        levels = survey.scale(scale)

        def collect(shard: Shard) -> None:
            originals = shard["ratings"].select(
                pl.selectors.by_name(list(given.columns.kept_in(shard["ratings"].columns))),
                *[ROW] * (ROW in shard["ratings"]),
            )
            collector.add(beside(originals, sides.labels(shard, "ratings")))

        shards.reduce(collect)
        outputs = []
        for (fold, side), path in files.items():
            progress.announce(f"Writing {path}")
            rows = collector.rows(pl.col(FOLD) == fold if side == "test" else pl.col(FOLD) != fold).drop(FOLD)
            with writing(path):
                write_table(
                    rows.rename(_written_names(given.columns, given.has_header, rows)),
                    drafts[fold, side],
                    format,
                )
            outputs.append(
                {
                    "path": str(path),
                    "rows": (survey.spread([fold]) if side == "test" else survey.without(fold)).n,
                }
            )

        tested = survey.spread(range(sides.folds)).n
        document = run.document(
            rows=run.rows(["ratings"], given.counts.used - tested, tested),
            scale=scale_record(levels),
            split=sides.described,
            **({"leakage": count_leakage(shards, sides)} if audit else {}),
            outputs=outputs,
        )
        with writing(Path(out, "split.json")):
            record.write_text(json.dumps(document, indent=1) + "\n")
        return run.finish(document)


_JOB = split  # Inside the function, the name is its option.


def _written_names(columns: Columns, has_header: bool, rows: pl.LazyFrame) -> dict[str, str]:
    """The input's own. One without a header gets its roles' names, so that the files read back unaided."""
    roles = {} if has_header else {source: role for role, source in columns.roles.items()}
    if not has_header and len(rows.collect_schema()) == 4:
        roles.setdefault("column 4", "timestamp" if "timestamp" not in roles.values() else "column 4")
    originals = columns.kept_in(rows.collect_schema())
    return {name: roles.get(original, original) for name, original in originals.items()}
