"""Results to standard output; progress, notes and errors to standard error."""

from __future__ import annotations

import shutil
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from fasteval import progress
from fasteval.errors import FastevalError, UsageError
from fasteval.signals import exit_on_terminate
from fasteval.text import printable

if TYPE_CHECKING:
    from fasteval.report.result import Report

DONE, CONDITION_FAILED, BAD_INPUT, UNEXPECTED, INTERRUPTED = 0, 1, 2, 3, 130
_SIGNALLED = 128  # A signal's number is added to this.
_QUIET_SECONDS = 1.0


def status_of(work: Callable[[], int]) -> int:
    """Give the status that the work returns or, if it raises anything, a message and a status other than 1."""
    try:
        return work()
    except FastevalError as error:
        _tell("Error", str(error))
        return BAD_INPUT
    except MemoryError:
        _tell("Error", "Out of memory. Give a smaller --memory, so that rows go to disk sooner.")
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BaseException as error:  # Polars' panics are not Exceptions.
        if isinstance(error, SystemExit) and isinstance(error.code, int) and error.code > _SIGNALLED:
            return error.code
        if isinstance(error, OSError) and error.filename is not None:
            _tell("Error", f"{error.filename}: {error.strerror}.")
            return BAD_INPUT
        first_line = str(error).strip().partition("\n")[0][:300]
        _tell("Unexpected error", f"{type(error).__name__}: {first_line}".removesuffix(": "))
        return UNEXPECTED


def printed(job: Callable[[], Report | None], views: Sequence[str]) -> int:
    """Run the job, print what it found, and say by the status whether its conditions held."""
    if len(views) > 1:
        raise UsageError(f"Give --{views[0]} or --{views[1]}, not both.")
    line = _ProgressLine()
    try:
        with exit_on_terminate(), progress.listening(line.show):
            report = job()
    finally:
        line.clear()
    return DONE if report is None else _print(report, views)


def _print(report: Report, views: Sequence[str]) -> int:
    from fasteval.report.result import document_of

    document = document_of(report)
    writers = {"json": report.to_json, "markdown": report.to_markdown, "latex": report.to_latex}
    try:
        if views:
            print(writers[views[0]]().rstrip("\n"))
        else:
            from fasteval.report.terminal import show

            show(document)
        sys.stdout.flush()
    except OSError as error:
        _tell("Error", f"The results cannot be written: {error.strerror}.")
        return BAD_INPUT
    # Notes follow the results, as one for each of many files would push the answer off the screen.
    for note in document["notes"]:
        _tell("Note", note)
    for check in document.get("checks", []):
        if not check["passed"]:
            _tell("Failed", check["message"])
    return DONE if report.passed else CONDITION_FAILED


def _tell(kind: str, message: str) -> None:
    print(f"{kind}: {printable(message)}", file=sys.stderr)


class _ProgressLine:
    """One line that rewrites itself, on a terminal only, once the work has proved long."""

    def __init__(self) -> None:
        self._started, self._lock = time.monotonic(), threading.Lock()
        self._drawn = self._told_of_compiling = False

    def show(self, step: str) -> None:
        if not sys.stderr.isatty():
            return
        with self._lock:
            seconds = time.monotonic() - self._started
            if step == progress.COMPILING and not self._told_of_compiling:
                self._told_of_compiling = True
                self.clear()
                print(f"{step}...", file=sys.stderr)
            elif step != progress.COMPILING and seconds > _QUIET_SECONDS:
                self._drawn = True
                text = f"{seconds:4.0f} s  {printable(step)}"[: shutil.get_terminal_size().columns - 1]
                print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._drawn = False
