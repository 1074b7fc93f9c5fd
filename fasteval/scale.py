"""The rating scale: which levels exist, and which level a prediction counts as."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.errors import InputError, UsageError
from fasteval.strays import find_strays
from fasteval.text import plural

MAX_LEVELS = 1001
MAX_INFERRED_LEVELS = 101
BINS = 10
# In steps. A value this close below a boundary is on it, so that rounding noise moves no row.
NOISE = 1e-9
# In steps. Wide enough for a level such as 0.1 that was stored as float32.
_ON_LEVEL = 1e-5


@dataclass(frozen=True)
class RatingScale:
    """Holds the levels that a rating can take.

    - `low`, `high`: the lowest and the highest rating.
    - `step`: the distance between levels. With None, there are ten equal bins, named by their midpoints.

    >>> print(fe.RatingScale(0.5, 5, 0.5))
    0.5 to 5 by 0.5
    """

    low: float
    high: float
    step: float | None = 1.0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.high - self.low) and self.low <= self.high):
            raise UsageError(f"A scale runs from a lower number to a higher one, not {self}.")
        if self.step is None:
            if self.low == self.high:
                raise UsageError(f"The scale {self} has no width to divide.")
            return
        steps = (self.high - self.low) / self.step if 0 < self.step < math.inf else math.nan
        if steps >= MAX_LEVELS:
            raise UsageError(f"The scale {self} has more than {MAX_LEVELS:,} levels, which is the limit.")
        if math.isnan(steps) or abs(steps - round(steps)) > _ON_LEVEL:
            raise UsageError(f"The scale {self} does not reach its top in a whole number of steps.")

    @classmethod
    def parse(cls, spec: ScaleLike) -> RatingScale:
        """Read a `spec`: a scale, "low:high", "low:high:step", "low:high:bins" or a tuple of the numbers.

        >>> fe.RatingScale.parse("1:5")
        RatingScale(low=1.0, high=5.0, step=1.0)
        """
        if isinstance(spec, RatingScale):
            return spec
        try:
            parts = spec.split(":") if isinstance(spec, str) else spec
            low, high, step = parts if len(parts) == 3 else (*parts, 1)
            numbers = float(low), float(high), None if step in (None, "bins") else float(step)
        except (TypeError, ValueError):
            raise UsageError(f'Write the scale as low:high:step, such as 0.5:5:0.5, not "{spec}".') from None
        return cls(*numbers)

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g} " + ("in ten bins" if self.step is None else f"by {self.step:g}")

    @property
    def size(self) -> int:
        """Count the levels.

        >>> fe.RatingScale(1, 5).size
        5
        """
        return BINS if self.step is None else round((self.high - self.low) / self.step) + 1

    @property
    def width(self) -> float:
        """Give the distance between neighbouring levels.

        >>> fe.RatingScale(0, 100, None).width
        10.0
        """
        return (self.high - self.low) / BINS if self.step is None else self.step

    @property
    def origin(self) -> float:
        """Give where class 0 starts. A value's class is floor((value - origin) / width), clipped to the ends.

        >>> round(fe.RatingScale(1, 5).origin, 6)
        0.5
        """
        return self.low - self.width * (NOISE if self.step is None else 0.5 + NOISE)

    @property
    def levels(self) -> NDArray[np.float64]:
        """List the levels, ascending.

        >>> fe.RatingScale(1, 5).levels.tolist()
        [1.0, 2.0, 3.0, 4.0, 5.0]
        """
        first = self.low + (self.width / 2 if self.step is None else 0)
        digits = 12 - math.floor(math.log10(self.width))
        return np.array([round(first + index * self.width, digits) for index in range(self.size)], np.float64)

    def classes(self, values: Any) -> NDArray[np.int64]:
        """Give the position in `levels` that is nearest to each of the `values`.

        >>> fe.RatingScale(1, 5).classes([1.2, 3.5, 9]).tolist()
        [0, 3, 4]
        """
        positions = np.floor((np.asarray(values, np.float64) - self.origin) / self.width)
        return np.asarray(positions.clip(0, self.size - 1), np.int64)

    def nearest(self, values: Any) -> NDArray[np.float64]:
        """Round each of the `values` to its nearest level, ties going up. NaN stays NaN.

        >>> fe.RatingScale(1, 5).nearest([1.2, 3.5, 9]).tolist()
        [1.0, 4.0, 5.0]
        """
        values = np.asarray(values, np.float64)
        inside = np.nan_to_num(values.clip(self.low, self.high))
        return np.where(np.isnan(values), np.nan, self.levels[self.classes(inside)])

    @property
    def bounds(self) -> tuple[float, float]:
        """Give the lowest and highest values that are on the scale, with some slack for rounding.

        >>> fe.RatingScale(1, 5).bounds
        (0.99999, 5.00001)
        """
        slack = _ON_LEVEL * self.width
        return self.low - slack, self.high + slack

    def covers(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Tell for each of an array of `values` whether it lies between the ends.

        >>> fe.RatingScale(1, 5).covers(np.array([0, 2.5])).tolist()
        [False, True]
        """
        lowest, highest = self.bounds
        return (values >= lowest) & (values <= highest)

    def holds(self, values: NDArray[np.float64]) -> bool:
        """Tell whether each of an array of `values` is one of the levels.

        >>> fe.RatingScale(1, 5).holds(np.array([1, 2.5]))
        False
        """
        return bool((np.abs(self.nearest(values) - values) <= _ON_LEVEL * self.width).all())


ScaleLike = RatingScale | str | tuple[float, float] | tuple[float, float, float | None]

USUAL_SCALES = (
    RatingScale(0.0, 1.0),
    RatingScale(1.0, 5.0),
    RatingScale(0.0, 5.0),
    RatingScale(0.5, 5.0, 0.5),
    RatingScale(0.0, 5.0, 0.5),
    RatingScale(1.0, 10.0),
    RatingScale(0.0, 10.0),
)


def infer_scale(values: NDArray[np.float64], counts: NDArray[np.int64]) -> RatingScale:
    """Choose the scale for ratings whose distinct `values`, ascending, occur `counts` times."""
    if usual := _usual_scale(values):
        if usual.low == values[0] == 0 and usual.high > 1 and counts[0] > counts[1:].max():
            raise _likely_codes(values[:1], counts[0], f"the commonest rating on the scale {usual}", usual)
        return usual
    low, high = float(values[0]), float(values[-1])
    scale = _even_grid(values) or RatingScale(low, high, None)
    # A usual scale has known ends, so a value needs no gap to be outside it.
    for end, others in ((0, values[1:]), (-1, values[:-1]), (0, values[1:-1])):
        usual = _usual_scale(others)
        # Two levels are too little evidence: -1, 0, 1 is a scale in its own right.
        filled = usual and len(others) >= max(3, usual.size * 0.7)
        if usual and filled and not usual.covers(values)[end] and not _extends(usual, values[end]):
            raise _likely_codes(values[[end]], counts[end], f"outside the scale {usual} that the others fill", scale)
    refuse_strays(values, counts)
    return scale


def refuse_strays(
    values: NDArray[np.float64], counts: NDArray[np.int64], inner_rows: int = 0, inner_mean: float = 0.0
) -> None:
    """Stop at ratings that stand apart from the others. The arguments are those of `find_strays`."""
    strays = find_strays(values, counts, inner_rows, inner_mean)
    if strays.any():
        others = values[~strays]
        reason = f"far from the others, which run from {others[0]:g} to {others[-1]:g}"
        whole = _even_grid(values) or RatingScale(float(values[0]), float(values[-1]), None)
        raise _likely_codes(values[strays], counts[strays].sum(), reason, whole)


def exact_text(value: float) -> str:
    """Write a number so that it reads back as the same one."""
    return repr(float(value)).removesuffix(".0")


def _usual_scale(values: NDArray[np.float64]) -> RatingScale | None:
    return next((scale for scale in USUAL_SCALES if scale.holds(values)), None)


def _extends(scale: RatingScale, value: float) -> bool:
    """Tell a value just above the top, as on a scale of 1 to 11, which is one more level rather than a code."""
    return bool(value == scale.high + scale.width)


def _even_grid(values: NDArray[np.float64]) -> RatingScale | None:
    low, high = float(values[0]), float(values[-1])
    if low == high:
        return RatingScale(low, high)
    for steps in range(len(values) - 1, MAX_INFERRED_LEVELS):
        positions = (values - low) / (high - low) * steps
        if (np.abs(positions - positions.round()) <= _ON_LEVEL).all():
            return RatingScale(low, high, float(f"{(high - low) / steps:.12g}"))
    return None


def _likely_codes(values: NDArray[np.float64], rows: int, reason: str, scale: RatingScale) -> InputError:
    codes = [exact_text(value) for value in values]
    unrated = " ".join(f"--unrated={code}" for code in codes)
    spec = f"{exact_text(scale.low)}:{exact_text(scale.high)}:{exact_text(scale.step) if scale.step else 'bins'}"
    counted = plural(rows, "row")
    if len(codes) == 1:
        return InputError(
            f'The rating {codes[0]} ({counted}) is {reason}, so it may be a code for "not rated". '
            f"If it is, leave it out with {unrated}. If it is a real rating, give --scale={spec}."
        )
    return InputError(
        f'The ratings {", ".join(codes)} ({counted}) are {reason}, so they may be codes for "not rated". '
        f"If they are, leave them out with {unrated}. If they are real ratings, give --scale={spec}."
    )
