"""The `fasteval` command: arguments, printing and exit statuses. The work is the library's."""

from __future__ import annotations

import gc
import os
import sys
from contextlib import suppress

from fasteval.cli.printing import status_of
from fasteval.cli.streams import prepare_streams


def main() -> None:
    # This process is ours alone, so it may choose what a library must not.
    gc.disable()  # Collecting during the imports costs 0.1 s, and rows are freed by their counts anyway.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle BLAS threads spin on the cores that parse.
    prepare_streams()
    status = status_of(_run)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # Every file is closed by now. Tearing down the libraries and gigabytes of frames would take up to a second.
    os._exit(status)


def _run() -> int:
    from fasteval.cli.commands import app

    try:
        app(prog_name="fasteval")
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0
