"""A private folder of spilled runs. It is made when first needed, and removed however the job ends."""

from __future__ import annotations

import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from fasteval.engine.rows import Array
from fasteval.engine.runs import Run
from fasteval.errors import OutputError


class _File:
    """A spill file, which is deleted with the last of its columns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        weakref.finalize(self, path.unlink, missing_ok=True)


@dataclass(frozen=True)
class _Values:
    file: _File
    offset: int
    dtype: np.dtype[Any]
    nbytes: int

    def __getitem__(self, span: slice) -> Array:
        values = np.empty(span.stop - span.start, self.dtype)
        with self.file.path.open("rb") as file:
            file.seek(self.offset + span.start * self.dtype.itemsize)
            if file.readinto(values.data) != values.nbytes:
                raise OutputError(f"The spill file {self.file.path} was cut short during the run.")
        return values


class Spill:
    def __init__(self, parent: str | os.PathLike[str] | None) -> None:
        self._parent = parent
        self._lock = threading.Lock()
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder is not None:
            self._folder.cleanup()

    def write(self, run: Run) -> Run:
        with self._explained():
            with self._lock:
                self._folder = self._folder or tempfile.TemporaryDirectory(prefix="fasteval-", dir=self._parent)
            handle, path = tempfile.mkstemp(dir=self._folder.name)
            spilled, columns = _File(Path(path)), {}
            with os.fdopen(handle, "wb") as file:
                for name, column in run.columns.items():
                    values = column.values
                    columns[name] = column._replace(values=_Values(spilled, file.tell(), values.dtype, values.nbytes))
                    file.write(values.data)
        return replace(run, columns=columns)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OutputError(
                f"Rows that do not fit in memory cannot be spilled to {self._parent or tempfile.gettempdir()}: "
                f"{os.strerror(error.errno) if error.errno else error}. "
                "Free some disk space, choose another --temp-dir, or raise --memory."
            ) from error
