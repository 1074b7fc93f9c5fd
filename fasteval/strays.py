"""Finds the few values at either end of the ratings that stand apart from the rest, as codes for "not rated" do."""

from __future__ import annotations

from itertools import product

import numpy as np
from numpy.typing import NDArray

_MOST_STRAYS = 4  # distinct values at one end
_NEIGHBOURS = 32  # distinct values that show how the others are spaced at that end
END_VALUES = _MOST_STRAYS + _NEIGHBOURS
_FEWEST_ROWS = 20


def find_strays(
    values: NDArray[np.float64], counts: NDArray[np.int64], inner_rows: int, inner_mean: float
) -> NDArray[np.bool_]:
    """Mark the strays among distinct `values`, ascending, which occur `counts` times.

    The values may be only the `END_VALUES` at each end. Then `inner_rows` further ratings lie between them.
    """
    found = []
    for below, above in product(range(_MOST_STRAYS + 1), repeat=2):
        body = slice(below, max(0, len(values) - above))
        strays = np.ones(len(values), np.bool_)
        strays[body] = False
        levels, rows = len(values[body]), int(counts[body].sum()) + inner_rows
        is_majority = bool(rows > counts[strays].sum())
        if not strays.any() or levels < 2 or rows < _FEWEST_ROWS or not (is_majority or levels > below + above):
            continue
        mean = float(values[body] @ (counts[body] / rows)) + inner_mean * (inner_rows / rows)
        # The low end is the high end of the negated ratings.
        ends = (
            (values[below:], counts[below:], above, mean),
            (-values[: body.stop][::-1], counts[: body.stop][::-1], below, -mean),
        )
        if all(not count or _top_stands_apart(side, times, count, rows, centre) for side, times, count, centre in ends):
            found.append(((is_majority, below + above), strays))
    return max(found, key=lambda entry: entry[0])[1] if found else np.zeros(len(values), np.bool_)


def _top_stands_apart(
    values: NDArray[np.float64], counts: NDArray[np.int64], strays: int, rows: int, mean: float
) -> bool:
    """Say whether the highest values lie beyond a wide gap that is not just part of the others' tail.

    `rows` and `mean` are those of the others. Only ratios of counts matter, so a file's size does not.
    """
    body, body_counts = values[:-strays], counts[:-strays]
    gap, width = values[-strays] - body[-1], body[-1] - body[0]
    spacings = np.diff(body[-_NEIGHBOURS:])
    # One spacing is little evidence of how the others are spaced.
    if gap < spacings.max() * (4 if len(spacings) > 1 else 8):
        return False

    edge = max(1, len(spacings) // 8)
    # Rows pile up on a code, whereas a tail's last values are its rarest.
    if counts[-strays:].max() > 3 * body_counts[-edge:].max():
        return True
    skips_levels = spacings.max() > 1.5 * spacings.min()
    is_long_tailed = mean - body[0] < 0.3 * width
    if is_long_tailed:
        # A long tail skips levels before it leaps.
        return bool(gap > 5 * width and not skips_levels)
    if skips_levels:
        return bool(gap > 2 * width)
    edge_density = body_counts[-edge:].sum() / spacings[-edge:].sum()
    ends_abruptly = edge_density > rows / width / 2
    return bool(ends_abruptly or gap > width / 2)
