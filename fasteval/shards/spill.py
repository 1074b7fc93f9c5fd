"""A private folder of Arrow files that is removed however the job ends."""

from __future__ import annotations

import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NoReturn

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fasteval.errors import OutputError


@dataclass(frozen=True)
class Run:
    """A file of rows sorted into groups, of which any span can be read without the rest."""

    path: Path
    starts: NDArray[np.uint32]

    def read(self, first: int = 0, stop: int = -1) -> pl.DataFrame:
        import pyarrow as pa

        start = int(self.starts[first])
        with pa.memory_map(str(self.path)) as file:
            rows = pa.ipc.open_file(file).read_all().slice(start, int(self.starts[stop]) - start)
        return pl.from_arrow(rows, rechunk=False)  # type: ignore[return-value]

    def has(self, first: int, stop: int) -> bool:
        return bool(self.starts[first] < self.starts[stop])


class Spill:
    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, count()

    def write(self, rows: pl.DataFrame, starts: list[int] | None = None) -> Run:
        import pyarrow as pa

        path = self._folder / f"{next(self._numbers)}.arrow"
        # The older string layout keeps a slice's text together, so reading it touches no other pages.
        table = rows.to_arrow(compat_level=pl.CompatLevel.oldest())
        with _spilling(self._folder.parent):
            path.touch(0o600)
            with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
                writer.write_table(table)
        return Run(path, np.array(starts or [0, rows.height], np.uint32))


@contextmanager
def spill_folder(parent: str | os.PathLike[str] | None) -> Iterator[Spill]:
    with exit_on_terminate():
        with _spilling(parent or tempfile.gettempdir()):
            folder = tempfile.TemporaryDirectory(prefix="fasteval-", dir=parent)
        with folder:
            yield Spill(Path(folder.name))


@contextmanager
def exit_on_terminate() -> Iterator[None]:
    """Lets SIGTERM unwind the stack, so that clean-up runs. A handler of the program's own is left alone."""

    def unwind(number: int, _: object) -> NoReturn:
        raise SystemExit(128 + number)

    ours = threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if ours:
        signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def _spilling(folder: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Rows that do not fit in memory cannot be spilled to {folder}: "
            f"{os.strerror(error.errno) if error.errno else error}. "
            "Free some disk space, choose another --temp-dir, or raise --memory."
        ) from error
