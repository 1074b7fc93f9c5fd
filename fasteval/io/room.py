"""Keeps what cannot be read in batches within the memory budget."""

from __future__ import annotations

import math
import os
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO

from fasteval.errors import LimitError

_ALWAYS_ALLOWED = 100_000_000  # Ordinary batches take about as much, whatever the budget.


@dataclass(frozen=True)
class Room:
    budget: int | None = None
    temp_dir: str | os.PathLike[str] | None = None

    def holds(self, size: int) -> bool:
        """Reading may take half of the budget. The rest is for the libraries and the job."""
        return self.budget is None or size <= max(self.budget // 2, _ALWAYS_ALLOWED)

    def require(self, size: int, problem: str, remedy: str) -> None:
        if not self.holds(size):
            needed = f"{math.ceil(2 * size / 1e8) / 10:g}GB"
            raise LimitError(
                f"{problem}, which needs a memory budget of {needed}. Give --memory {needed}, or {remedy}."
            )

    def spooled(self, name: str, head: bytes, rest: IO[bytes]) -> IO[bytes]:
        """Copy a stream to a private file, which goes when it is closed, for a format that is read from its end."""
        with ExitStack() as unless_copied:
            try:
                file = unless_copied.enter_context(tempfile.TemporaryFile(dir=self.temp_dir))
                file.write(head)
                shutil.copyfileobj(rest, file)
                file.seek(0)
            except OSError as error:
                if error.errno is None:  # The stream is damaged.
                    raise
                raise LimitError(
                    f"{name} could not be copied to a temporary file: {error.strerror}. "
                    "Unpack or save it first, or give another --temp-dir."
                ) from error
            unless_copied.pop_all()
        return file
