"""Error sums and confusion counts, from one read of truth and prediction.

Rows are taken a strip at a time. The first loop brings a strip in from memory and the others find it in
the cache, so each loop can be plain enough to vectorise.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fasteval.kernels.bits import add_run, prefetch
from fasteval.kernels.jit import In, Out, kernel, step

STRIP = 1024

# The sums of a strip. Truth and error each have a centre, then the sums of their deviations from it and
# of the squares of those, which stay accurate however far from zero the values sit.
WEIGHT, ABSOLUTE, SQUARED, WORST = range(4)
TRUTH, ERROR = 4, 7
SUMS = 10


@kernel
def tally_rows(
    truth: In,
    prediction: In,
    weights: In | None,
    sums: Out | None,
    like: tuple[float, float],
    liked: Out | None,
    grid: tuple[float, float, float, float, float],
    cells: Out | None,
    seen: Out | None,
    scratch: Out,
) -> bool:
    """Fill the outputs that are given, and tell whether some truth is outside the grid.

    `sums` gets a row for each strip. `like` is where truth and prediction are cut, and unless it is NaN, `liked` gains
    TN, FP, FN and TP. `cells` is a flat matrix that gains the weight and the weighted prediction of each row, side by
    side, and `seen` marks the cells reached, which zero weights would hide. `grid` is the origin, the classes per
    unit, the number of classes, and the lowest and highest truth allowed. `scratch` holds a strip of uint32.
    """
    is_outside = False
    for strip in range((len(truth) + STRIP - 1) // STRIP):
        rows = slice(strip * STRIP, (strip + 1) * STRIP)
        own_weights = None if weights is None else weights[rows]
        if sums is not None:
            _sum_errors(truth[rows], prediction[rows], own_weights, sums[strip])
        if liked is not None and like[0] == like[0]:
            _count_likes(truth[rows], prediction[rows], own_weights, like, liked)
        if cells is not None:
            is_outside |= _find_cells(truth[rows], prediction[rows], grid, scratch)
            _add_to_cells(truth[rows], prediction[rows], own_weights, scratch, cells, seen)
    return is_outside


@step
def _sum_errors(truth: In, prediction: In, weights: In | None, sums: Out) -> None:
    # The heaviest row is near enough to the mean that at most ten bits cancel.
    heaviest = 0
    if weights is not None:
        for row in range(len(weights)):
            heaviest = row if weights[row] > weights[heaviest] else heaviest
    true_centre = np.float64(truth[heaviest])
    error_centre = np.float64(prediction[heaviest]) - true_centre
    total = absolute = squared = true_sum = true_squares = error_sum = error_squares = 0.0
    worst = np.int64(0)
    for row in range(len(truth)):
        weight = 1.0 if weights is None else weights[row]
        error = np.float64(prediction[row]) - np.float64(truth[row])
        true_gap, error_gap = np.float64(truth[row]) - true_centre, error - error_centre
        total += weight
        absolute += weight * abs(error)
        squared += weight * error * error
        true_sum += weight * true_gap
        true_squares += weight * true_gap * true_gap
        error_sum += weight * error_gap
        error_squares += weight * error_gap * error_gap
        # Positive floats sort as their bits do, and only an integer maximum vectorises.
        bits = np.float64(abs(error)).view(np.int64)
        worst = bits if bits > worst else worst
    sums[WEIGHT], sums[ABSOLUTE], sums[SQUARED] = total, absolute, squared
    sums[WORST] = np.int64(worst).view(np.float64)
    sums[TRUTH], sums[TRUTH + 1], sums[TRUTH + 2] = true_centre, true_sum, true_squares
    sums[ERROR], sums[ERROR + 1], sums[ERROR + 2] = error_centre, error_sum, error_squares


@step
def _count_likes(truth: In, prediction: In, weights: In | None, like: tuple[float, float], liked: Out) -> None:
    neither = only_predicted = only_true = both = 0.0
    for row in range(len(truth)):
        weight = 1.0 if weights is None else weights[row]
        high = weight if truth[row] >= like[0] else 0.0
        low = 0.0 if truth[row] >= like[0] else weight
        predicted = 1.0 if prediction[row] >= like[1] else 0.0
        neither += low * (1.0 - predicted)
        only_predicted += low * predicted
        only_true += high * (1.0 - predicted)
        both += high * predicted
    add_run(liked, 0, (neither, only_predicted, only_true, both))


@step
def _find_cells(truth: In, prediction: In, grid: tuple[float, ...], found: Out) -> bool:
    """Give each row its place in the flat matrix, and tell whether some truth is outside the grid."""
    origin, density, classes, lowest, highest = grid
    outside: Any = 0
    for row in range(len(truth)):
        value = np.float64(truth[row])
        outside += (value < lowest) | (value > highest)
        down = _class_at((value - origin) * density, classes)
        across = _class_at((np.float64(prediction[row]) - origin) * density, classes)
        found[row] = 2 * (down * np.int32(classes) + across)
    return bool(outside > 0)


@step
def _class_at(position: Any, classes: float) -> Any:
    """Give the nearest class. The tests are so written that NaN lands in class 0, and not outside the matrix."""
    position = position if position > 0.0 else 0.0
    return np.int32(position if position < classes - 1.0 else classes - 1.0)


@step
def _add_to_cells(truth: In, prediction: In, weights: In | None, found: In, cells: Out, seen: Out | None) -> None:
    for row in range(len(prediction)):
        # Counting leaves memory idle, so the next strip is fetched meanwhile: a tenth faster.
        if not row & 7:
            prefetch(truth, row + STRIP)
            prefetch(prediction, row + STRIP)
        weight = 1.0 if weights is None else weights[row]
        add_run(cells, found[row], (weight, weight * np.float64(prediction[row])))
        if seen is not None:
            seen[found[row] >> 1] = True


@kernel
def tally_groups(truth: In, prediction: In, codes: In, runs: In | None, table: Out) -> None:
    """Add to each code's line of the table its rows, and their errors, absolute errors and squared errors.

    There is a code for each row or, given where they start, for each of the `runs`.
    """
    for run in range(len(codes)):
        start, stop = (run, run + 1) if runs is None else (np.int64(runs[run]), np.int64(runs[run + 1]))
        total = absolute = squared = 0.0
        for offset in range(np.uint64(stop - start)):
            error = prediction[np.uint64(start) + offset] - truth[np.uint64(start) + offset]
            total += error
            absolute += abs(error)
            squared += error * error
        add_run(table, 4 * codes[run], (np.float64(stop - start), total, absolute, squared))
