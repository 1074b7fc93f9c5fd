"""A private folder of Arrow files that is removed however the job ends."""

from __future__ import annotations

import os
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, groupby
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fasteval.errors import OutputError
from fasteval.kernels.threads import parallel

_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]  # Windows has no SIGHUP.


@dataclass(frozen=True)
class Run:
    """A file of rows sorted into groups, of which any span can be read without the rest."""

    path: Path
    starts: NDArray[np.uint32]

    def whole(self) -> pl.DataFrame:
        return pl.from_arrow(self._mapped(), rechunk=False)  # type: ignore[return-value]

    def part(self, first: int, stop: int) -> Any:
        """A copy, as an Arrow batch. A mapped slice keeps megabytes resident, and a shard has thousands of slices."""
        import pyarrow as pa

        rows = self._mapped().slice(int(self.starts[first]), int(self.starts[stop] - self.starts[first]))
        return pa.concat_batches(rows.to_batches())

    def _mapped(self) -> Any:
        import pyarrow as pa

        with pa.memory_map(os.fsencode(self.path)) as file:
            return pa.ipc.open_file(file).read_all()

    def has(self, first: int, stop: int) -> bool:
        return bool(self.starts[first] < self.starts[stop])


def read_runs(runs: Iterable[Run], first: int, stop: int) -> list[pl.DataFrame]:
    """A span of groups from each run, in order."""
    import pyarrow as pa

    parts = parallel(lambda run: run.part(first, stop), [run for run in runs if run.has(first, stop)])
    tables = (pa.Table.from_batches(list(alike)) for _, alike in groupby(parts, lambda part: part.schema))
    return [pl.from_arrow(table, rechunk=False) for table in tables]  # type: ignore[misc]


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
            with pa.OSFile(os.fsencode(path), "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
                writer.write_table(table)
        return Run(path, np.array(starts or [0, rows.height], np.uint32))


@contextmanager
def spill_folder(parent: str | os.PathLike[str] | None) -> Iterator[Spill]:
    with exit_on_terminate():
        with _spilling(parent or tempfile.gettempdir()):
            folder = tempfile.TemporaryDirectory(prefix="fasteval-", dir=parent)
        with folder:
            yield Spill(Path(folder.name))
            parallel(Path.unlink, list(Path(folder.name).iterdir()))  # Freeing gigabytes of cache takes a while.


@contextmanager
def exit_on_terminate() -> Iterator[None]:
    """Let SIGTERM and SIGHUP unwind the stack, so that clean-up runs. A program's own handlers are left alone."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    ours = [number for number in _STOP_SIGNALS if on_main_thread and signal.getsignal(number) == signal.SIG_DFL]

    def handle_with(handler: Any) -> None:
        for number in ours:
            signal.signal(number, handler)

    def unwind(number: int, _: object) -> NoReturn:
        handle_with(signal.SIG_IGN)  # A closing terminal signals twice, which would cut the clean-up short.
        raise SystemExit(128 + number)

    handle_with(unwind)
    try:
        yield
    finally:
        handle_with(signal.SIG_DFL)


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
