"""Error sums and confusion counts, from one read of truth and prediction.

Rows are taken a strip at a time. The first loop brings a strip in from memory and the others find it in
the cache, so each loop can be plain enough to vectorise. Indexes are unsigned for the same reason: numba
tests a signed one for wrapping around.
"""

from __future__ import annotations

import numpy as np
from numpy import float64, uint64

from fasteval.kernels.jit import In, Out, kernel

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
    like: float,
    liked: Out | None,
    grid: tuple[float, float, float, float, float],
    cells: Out | None,
    seen: Out | None,
    scratch: Out,
) -> bool:
    """Fill the outputs that are given, and tell whether some truth is outside the grid.

    `sums` gets a row for each strip. Unless `like` is NaN, `liked` gains TN, FP, FN and TP. `cells` is a
    flat matrix that gains the weight and the weighted prediction of each row, side by side, and `seen`
    marks the cells reached, which zero weights would hide. `grid` is the origin, the classes per unit, the
    number of classes, and the lowest and highest truth allowed. `scratch` holds a strip of uint32.
    """
    origin, density, classes, lowest, highest = grid
    outside = False
    for strip in range((len(truth) + STRIP - 1) // STRIP):
        start = uint64(strip * STRIP)
        left = uint64(len(truth)) - start
        length = left if left < uint64(STRIP) else uint64(STRIP)

        if sums is not None:
            # The heaviest row is near enough to the mean that at most ten bits cancel.
            heaviest = start
            if weights is not None:
                for row in range(start, start + length):
                    if weights[row] > weights[heaviest]:
                        heaviest = row
            true_centre = float64(truth[heaviest])
            error_centre = float64(prediction[heaviest]) - true_centre
            total = absolute = squared = true_sum = true_squares = error_sum = error_squares = 0.0
            worst = 0
            for row in range(start, start + length):
                weight = 1.0 if weights is None else weights[row]
                error = float64(prediction[row]) - float64(truth[row])
                size = abs(error)
                true_gap = float64(truth[row]) - true_centre
                error_gap = error - error_centre
                total += weight
                absolute += weight * size
                squared += weight * error * error
                true_sum += weight * true_gap
                true_squares += weight * true_gap * true_gap
                error_sum += weight * error_gap
                error_squares += weight * error_gap * error_gap
                # Positive floats sort as their bits do, and only an integer maximum vectorises.
                bits = float64(size).view(np.int64)
                worst = bits if bits > worst else worst
            sums[strip, WEIGHT] = total
            sums[strip, ABSOLUTE] = absolute
            sums[strip, SQUARED] = squared
            sums[strip, WORST] = np.int64(worst).view(float64)
            sums[strip, TRUTH] = true_centre
            sums[strip, TRUTH + 1] = true_sum
            sums[strip, TRUTH + 2] = true_squares
            sums[strip, ERROR] = error_centre
            sums[strip, ERROR + 1] = error_sum
            sums[strip, ERROR + 2] = error_squares

        if liked is not None and like == like:
            neither = only_predicted = only_true = both = 0.0
            for row in range(start, start + length):
                weight = 1.0 if weights is None else weights[row]
                high = weight if truth[row] >= like else 0.0
                low = 0.0 if truth[row] >= like else weight
                predicted = 1.0 if prediction[row] >= like else 0.0
                neither += low * (1.0 - predicted)
                only_predicted += low * predicted
                only_true += high * (1.0 - predicted)
                both += high * predicted
            liked[0] += neither
            liked[1] += only_predicted
            liked[2] += only_true
            liked[3] += both

        if cells is not None:
            top = classes - 1.0
            for offset in range(length):
                value = float64(truth[start + offset])
                outside |= (value < lowest) | (value > highest)
                down = (value - origin) * density
                across = (float64(prediction[start + offset]) - origin) * density
                # Written so that NaN lands in class 0 and not outside the matrix.
                down = down if down > 0.0 else 0.0
                across = across if across > 0.0 else 0.0
                down = np.floor(down if down < top else top)
                across = np.floor(across if across < top else top)
                scratch[offset] = np.int32(2.0 * (down * classes + across))
            for offset in range(length):
                cell = uint64(scratch[offset])
                weight = 1.0 if weights is None else weights[start + offset]
                weighted = weight * float64(prediction[start + offset])
                cells[cell] += weight
                cells[cell + uint64(1)] += weighted
                if seen is not None:
                    seen[cell >> uint64(1)] = True
    return outside


@kernel
def tally_groups(truth: In, prediction: In, codes: In, first: int, table: Out, scratch: Out) -> int:
    """Add the rows with codes from `first` on to the `table`, as far as it reaches, and count them.

    The table is flat, four numbers a code: rows, and sums of errors, absolute errors and squared errors.
    Each sum grows in row order, so it does not depend on how rows or codes are shared out.
    """
    groups = uint64(len(table) // 4)
    taken = 0
    for strip in range((len(codes) + STRIP - 1) // STRIP):
        start = uint64(strip * STRIP)
        left = uint64(len(codes)) - start
        # Rows are picked without a branch, which shuffled codes would make unpredictable.
        picked = uint64(0)
        for offset in range(left if left < uint64(STRIP) else uint64(STRIP)):
            scratch[picked] = offset
            picked += uint64(uint64(np.int64(codes[start + offset]) - first) < groups)
        taken += np.int64(picked)
        for pick in range(picked):
            row = start + uint64(scratch[pick])
            at = uint64(4 * (np.int64(codes[row]) - first))
            error = float64(prediction[row]) - float64(truth[row])
            table[at] += 1.0
            table[at + uint64(1)] += error
            table[at + uint64(2)] += abs(error)
            table[at + uint64(3)] += error * error
    return taken
