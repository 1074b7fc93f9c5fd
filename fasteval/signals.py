"""Lets a run clean up when it is told to stop."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]  # Windows has no SIGHUP.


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
