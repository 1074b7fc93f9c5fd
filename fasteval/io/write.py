"""Writes files whole or not at all, and never over an input."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from fasteval.errors import OutputError, UsageError
from fasteval.io.sources import FileState, find_parts, local_path

_FORMATS = {".parquet": "parquet", ".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".arrow": "arrow"}
_FORMULA_START = r"^(\s*[=+@-]|[\t\r])"


class Outputs:
    """The files of one run. Each is drafted beside its target, and all are renamed once the run succeeds."""

    def __init__(self, sources: Iterable[Any], force: bool) -> None:
        """`sources` are the run's inputs, each a path or a frame."""
        self._sources, self._force = list(sources), force
        self._drafts: dict[Path, Path] = {}
        self._folders: list[Path] = []

    def __enter__(self) -> Outputs:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        published = False
        try:
            if failure is None:
                self._publish()
                published = True
        finally:
            for draft in self._drafts.values():
                with suppress(OSError):
                    draft.unlink()
            for folder in () if published else self._folders:
                with suppress(OSError):
                    folder.rmdir()

    def claim(self, path: str | os.PathLike[str]) -> Path:
        """Make a draft for this target. Claim before the work, so that a refusal comes at once."""
        target = Path(os.path.realpath(local_path(path)))
        if target in self._drafts:
            raise OutputError(f"{path} is named for two outputs.")
        with writing(path):
            if exists := target.exists():
                if (state := FileState.of(target)) and state.identity in self._input_files:
                    raise OutputError(f"{path} is an input of this run, and is never replaced. Choose another name.")
                if not target.is_file():
                    raise OutputError(f"{path} is a folder or a device. Name a file.")
                if not self._force:
                    raise OutputError(f"{path} already exists. Give --force to replace it.")
            self._folders = [folder for folder in target.parents if not folder.exists()] + self._folders
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = self._drafts[target] = target.with_name(f".{uuid.uuid4().hex[:12]}.partial")
            draft.touch(0o600 if exists else 0o666)  # The file that it replaces may be private.
        return draft

    @cached_property
    def _input_files(self) -> set[object]:
        paths = [path for source in self._sources for path in _paths_read(source)]
        return {part.state.identity for path in paths for part in find_parts(path)[0] if part.state}

    def _publish(self) -> None:
        if not self._force:
            self._reserve()
        for target, draft in self._drafts.items():
            with writing(target):
                with suppress(FileNotFoundError):
                    shutil.copymode(target, draft)
                draft.replace(target)

    def _reserve(self) -> None:
        """Take every target's name or none, since another run may have written one since it was claimed."""
        with ExitStack() as undo:
            for target in self._drafts:
                with writing(target):
                    try:
                        target.touch(exist_ok=False)
                    except FileExistsError:
                        raise OutputError(
                            f"{target} already exists: it appeared during this run. Give --force to replace it."
                        ) from None
                undo.callback(target.unlink)
            undo.pop_all()


def _paths_read(source: Any) -> list[Any]:
    if isinstance(source, str | os.PathLike):
        return [source]
    if not isinstance(source, pl.LazyFrame):
        return []
    # No public call lists a plan's files: `explain` names only the first of each scan.
    plan = source._ldf.visit()
    paths: list[str] = []
    pending = [plan.get_node()]
    while pending:
        plan.set_node(pending.pop())
        pending += plan.get_inputs()
        with suppress(NotImplementedError):  # Polars does not show every step, such as a scan of bytes.
            paths += getattr(plan.view_current_node(), "paths", [])
    return [path for path in (path.removeprefix("file://") for path in paths) if Path(path).is_file()]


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


def write_page(page: str, draft: Path, name: object) -> None:
    with writing(name):
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def write_table(
    rows: pl.LazyFrame, draft: Path, form: str, prose: Collection[str] = (), group_rows: int | None = None
) -> None:
    """Write the rows. In CSV and TSV, a `prose` value that a spreadsheet would run gets a leading apostrophe.

    Polars holds several Parquet row groups or Arrow record batches at once, so wide rows need few `group_rows`.
    """
    with draft.open("wb") as file:
        if form == "parquet":
            # Level 1 takes a quarter less time than the default, for 2% more bytes.
            rows.sink_parquet(file, compression_level=1, row_group_size=group_rows)
        elif form == "arrow":
            rows.sink_ipc(file, record_batch_size=group_rows)
        elif form == "jsonl":
            rows.sink_ndjson(file)
        else:
            marked = pl.selectors.by_name(prose, require_all=False).as_expr().str.replace(_FORMULA_START, "'${1}")
            rows.with_columns(marked).sink_csv(file, separator="," if form == "csv" else "\t")


def streamed(frames: Iterator[pl.DataFrame], schema: Any) -> pl.LazyFrame:
    """Frames as a plan that can be written once, holding only a few of them at a time."""
    from polars.io.plugins import register_io_source

    def source(columns: list[str] | None, predicate: pl.Expr | None, *_: object) -> Iterator[pl.DataFrame]:
        # Polars leaves the plan's filter and projection to its source.
        for frame in frames:
            kept = frame if predicate is None else frame.filter(predicate)
            yield kept if columns is None else kept.select(pl.selectors.by_name(columns))

    return register_io_source(source, schema=schema)
