"""Standard streams that stay quiet when they are closed, or when their reader has had enough, as `head` does.

Click and Rich both answer a broken pipe with status 1, which here means a failed gate. So they never see one.
"""

from __future__ import annotations

import errno
import io
import os
import sys
from typing import Any, TextIO


def prepare_streams() -> None:
    # Each takes the lowest free descriptor, which is its own, so that no data file can land there.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode, closefd=False))
    sys.stdout = _quiet(sys.stdout, holds_results=True)
    sys.stderr = _quiet(sys.stderr, holds_results=False)


def _quiet(stream: TextIO, *, holds_results: bool) -> TextIO:
    output = io.BufferedWriter(_QuietOutput(stream.fileno(), holds_results))
    return io.TextIOWrapper(output, stream.encoding, "backslashreplace", line_buffering=True)


class _QuietOutput(io.RawIOBase):
    """Drops what nobody reads. Results that are lost in another way, as on a full disk, are still an error."""

    def __init__(self, descriptor: int, holds_results: bool) -> None:
        self._file = os.fdopen(descriptor, "wb", buffering=0, closefd=False)
        self._holds_results = holds_results

    def write(self, data: Any) -> int | None:
        try:
            return self._file.write(data)
        except OSError as error:
            is_closed = isinstance(error, ConnectionError) or error.errno == errno.EBADF
            if self._holds_results and not is_closed:
                raise
            return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._file.fileno()

    def isatty(self) -> bool:
        return self._file.isatty()
