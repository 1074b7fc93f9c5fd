"""Lets tasks that run side by side share work, or hand a little state from each to the next.

A result is worked out by whichever task first needs it, so no task waits for one that was cancelled.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Generic, TypeVar

Result = TypeVar("Result")
Piece = TypeVar("Piece")
Carry = TypeVar("Carry")


class Once(Generic[Result]):
    """Calls a function on first use, and then lets go of it and of all that it holds."""

    def __init__(self, function: Callable[[], Result]) -> None:
        self._function: Callable[[], Result] | None = function
        self._lock = threading.Lock()

    def __call__(self) -> Result:
        with self._lock:
            if self._function is not None:
                self._result = self._function()
                self._function = None
            return self._result


def relay(
    pieces: Iterable[Callable[[], Piece]], settle: Callable[[Piece, Carry], tuple[Result, Carry]], carry: Carry
) -> Iterator[Callable[[], Result]]:
    """Yield a task for each piece. Pieces are made side by side, and only `settle` runs in order."""

    def step(piece: Callable[[], Piece], before: Callable[[], tuple[object, Carry]]) -> tuple[Result, Carry]:
        return settle(piece(), before()[1])

    def result(settled: Callable[[], tuple[Result, Carry]]) -> Result:
        return settled()[0]

    before: Callable[[], tuple[object, Carry]] = Once(lambda: (None, carry))
    for piece in pieces:
        before = settled = Once(partial(step, piece, before))
        yield partial(result, settled)
