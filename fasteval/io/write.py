"""Writes files whole or not at all, and never over an input."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl

from fasteval.errors import OutputError, UsageError
from fasteval.io.sources import find_parts

_FORMATS = {".parquet": "parquet", ".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".arrow": "arrow"}


class Outputs:
    """The files of one run. Each is drafted beside its target, and all are renamed once the run succeeds."""

    def __init__(self, inputs: Iterable[str], force: bool) -> None:
        self._inputs, self._force = [name for name in inputs if name != "-"], force
        self._drafts: dict[Path, Path] = {}
        self._folders: list[Path] = []

    def __enter__(self) -> Outputs:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            for target, draft in self._drafts.items() if failure is None else ():
                with writing(target):
                    draft.replace(target)
        finally:
            for draft in self._drafts.values():
                with suppress(OSError):
                    draft.unlink()
            for folder in self._folders if failure else ():
                with suppress(OSError):
                    folder.rmdir()

    def claim(self, path: str | os.PathLike[str]) -> Path:
        """A draft for this target. Claim before the work, so that a refusal comes at once."""
        target = Path(path).expanduser().resolve()
        if target in self._drafts:
            raise OutputError(f"{path} is named for two outputs.")
        with writing(path):
            if target.exists():
                sources = (part.path for name in self._inputs for part in find_parts(name)[0])
                if any(source and source.samefile(target) for source in sources):
                    raise OutputError(f"{path} is an input of this run, and is never replaced. Choose another name.")
                if not target.is_file():
                    raise OutputError(f"{path} is a folder or a device. Name a file.")
                if not self._force:
                    raise OutputError(f"{path} already exists. Give --force to replace it.")
            self._folders = [folder for folder in target.parents if not folder.exists()] + self._folders
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = self._drafts[target] = target.with_name(f".{uuid.uuid4().hex[:12]}.partial")
            draft.touch()
        return draft


def format_of(path: str | os.PathLike[str]) -> str:
    if (form := _FORMATS.get(Path(path).suffix.lower())) is None:
        raise UsageError(f"{path}: end the name in one of {', '.join(_FORMATS)}, to choose a format.")
    return form


@contextmanager
def writing(name: object) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise OutputError(f"{name} cannot be written: {reason.rstrip('.')}.") from error


def write_table(rows: pl.LazyFrame, draft: Path, form: str) -> None:
    with draft.open("wb") as file:
        if form == "parquet":
            rows.sink_parquet(file)
        elif form == "arrow":
            rows.sink_ipc(file)
        elif form == "jsonl":
            rows.sink_ndjson(file)
        else:
            rows.sink_csv(file, separator="," if form == "csv" else "\t")


def streamed(frames: Iterator[pl.DataFrame], schema: Any) -> pl.LazyFrame:
    """Frames as a plan that can be written once, holding only a few of them at a time."""
    from polars.io.plugins import register_io_source

    def source(columns: list[str] | None, predicate: pl.Expr | None, *_: object) -> Iterator[pl.DataFrame]:
        # Polars leaves the plan's filter and projection to its source.
        for frame in frames:
            kept = frame if predicate is None else frame.filter(predicate)
            yield kept if columns is None else kept.select(pl.selectors.by_name(columns))

    return register_io_source(source, schema=schema)
