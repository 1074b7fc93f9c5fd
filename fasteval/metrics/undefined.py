"""The warning for a score that the data leaves undefined."""

from __future__ import annotations

import functools
import sys
import warnings
from types import FrameType


class UndefinedMetricWarning(UserWarning):
    """A score had nothing to divide by, and a stand-in was returned.

    Filter it as any other warning.

    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=fe.metrics.UndefinedMetricWarning):
    ...     fe.metrics.precision_score([0, 1], [0, 0])
    0.0
    """

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # Raised as an error in a worker, it must reach a parent that lacks the class made below.
        return UndefinedMetricWarning, self.args


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_undefined(message: str) -> None:
    """Where scikit-learn is loaded, filters written for its warning of the same name apply too."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "UndefinedMetricWarning", None)
    warn(message, _also(theirs) if theirs else UndefinedMetricWarning)


@functools.cache
def _also(theirs: type) -> type[Warning]:
    return type(UndefinedMetricWarning.__name__, (UndefinedMetricWarning, theirs), {})
