"""Checks that two sides gave the same answer."""

import math
from numbers import Number

import numpy as np

# Peers use a short series for Student's t, so their intervals are less exact than their other figures.
TOLERANCE, INTERVAL_TOLERANCE = 1e-9, 1e-6
# Our own two runs differ in their options and in what they say about them, by design.
_NOT_FIGURES = ("settings", "repeat", "notes")


def differences(ours, theirs, place="answer"):
    """Where `ours` departs from `theirs`. It may hold more keys: peers work out only the main figures."""
    ours, theirs = (side.tolist() if isinstance(side, np.ndarray) else side for side in (ours, theirs))
    if isinstance(theirs, dict) and "about" in theirs:  # A peer that works in 32 bits says so.
        yield from [] if _same(ours, theirs["about"], INTERVAL_TOLERANCE) else [f"{place}: {ours!r} against {theirs!r}"]
    elif isinstance(ours, dict) and isinstance(theirs, dict):
        for key in theirs.keys() - _NOT_FIGURES:
            yield from differences(ours.get(key, "absent"), theirs[key], f"{place}.{key}")
    elif isinstance(ours, list | tuple) and isinstance(theirs, list | tuple) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif not _same(ours, theirs, INTERVAL_TOLERANCE if "interval" in place else TOLERANCE):
        yield f"{place}: {ours!r} against {theirs!r}"


def _same(ours, theirs, tolerance):
    if isinstance(ours, Number) and isinstance(theirs, Number) and not isinstance(theirs, int):
        return math.isclose(ours, theirs, rel_tol=tolerance, abs_tol=tolerance)
    return ours == theirs
