"""Lengths of time such as 7d or 1mo, and the edges of consecutive windows of that length."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from fasteval.errors import UsageError
from fasteval.io import times
from fasteval.io.table import shown

_SECOND, DAY = 10**6, 86_400 * 10**6
# There is no "m", which is minutes to some and months to others.
_MICROSECONDS = {"w": 7 * DAY, "d": DAY, "h": 3600 * _SECOND, "min": 60 * _SECOND, "s": _SECOND, "ms": 1000, "us": 1}
_MONTHS = {"mo": 1, "y": 12}
_MOST_MONTHS = 12 * 10_000  # Further back than any time that is read, and well within NumPy's dates.


class Period(NamedTuple):
    count_of_units: int
    unit: str

    @classmethod
    def of(cls, every: str | timedelta) -> Period:
        text = period_text(every) if isinstance(every, timedelta) else str(every)
        found = re.fullmatch(r"0*([1-9][0-9]{0,19}) ?([a-z]+)", text.strip().lower())
        if not found or found[2] not in _MICROSECONDS | _MONTHS:
            raise UsageError(
                f"--every takes a whole number above 0 and a unit, such as 30min, 12h, 7d, 2w, 1mo or 1y, "
                f"not {shown(text)}."
            )
        return cls(int(found[1]), found[2])

    def __str__(self) -> str:
        return f"{self.count_of_units}{self.unit}"

    def edges(self, windows: int, end: int) -> tuple[int, ...]:
        """Give the start of each window, and the end of the last. Each is counted back from the end."""
        edges = tuple(self._before(end, steps * self.count_of_units) for steps in range(windows, -1, -1))
        if edges[0] < times.EARLIEST:
            raise UsageError(f"--every {self} reaches back before the year 1000. Shorten it, or give fewer --folds.")
        return edges

    def earliest_start(self, windows: int, time: int) -> int:
        """Give a time before which no window starts, if they end after this one. A short month can cost a day."""
        margin = DAY if self.unit in _MONTHS else 0
        return max(self._before(time, windows * self.count_of_units) - margin, times.EARLIEST)

    def _before(self, end: int, units: int) -> int:
        if self.unit in _MICROSECONDS:
            return end - units * _MICROSECONDS[self.unit]
        month = np.datetime64(end, "us").astype("datetime64[M]")
        earlier = month - np.timedelta64(min(units * _MONTHS[self.unit], _MOST_MONTHS), "M")
        day, clock = divmod(end - _start(month), DAY)
        last_day = _start(earlier + np.timedelta64(1, "M")) - DAY
        return min(_start(earlier) + day * DAY, last_day) + clock


def period_text(length: timedelta) -> str:
    """Spell a length as `--every` takes it, in the largest unit that divides it."""
    microseconds = length // timedelta(microseconds=1)
    unit = next(unit for unit, size in _MICROSECONDS.items() if microseconds % size == 0)
    return f"{microseconds // _MICROSECONDS[unit]}{unit}"


def next_second(time: int) -> int:
    return (time // _SECOND + 1) * _SECOND


def _start(month: np.datetime64) -> int:
    return int(month.astype("datetime64[us]").astype(np.int64))
