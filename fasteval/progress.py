"""Lets the command show what a job is doing, while the library itself never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

COMPILING = "Compiling kernels (first run only)"

_listeners: list[Callable[[str], None]] = []


def announce(step: str) -> None:
    for listener in _listeners:
        listener(step)


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
