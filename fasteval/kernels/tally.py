"""Error sums and confusion counts, from one read of truth and prediction.

Rows are taken a strip at a time. The first loop brings a strip in from memory and the others find it in
the cache, so each loop can be plain enough to vectorise. Indexes are unsigned for the same reason: numba
tests a signed one for wrapping around.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fasteval.kernels.bits import add_run, prefetch
from fasteval.kernels.jit import In, Out, kernel

STRIP = 1024
# Rows between asking for a group's sums and needing them: about one trip to memory.
_AHEAD = 24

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
    origin, density, classes, lowest, highest = grid
    outside: Any = 0
    for strip in range((len(truth) + STRIP - 1) // STRIP):
        start = np.uint64(strip * STRIP)
        left = np.uint64(len(truth)) - start
        length = left if left < np.uint64(STRIP) else np.uint64(STRIP)

        if sums is not None:
            # The heaviest row is near enough to the mean that at most ten bits cancel.
            heaviest: Any = start
            if weights is not None:
                for row in range(start, start + length):
                    if weights[row] > weights[heaviest]:
                        heaviest = row
            true_centre = np.float64(truth[heaviest])
            error_centre = np.float64(prediction[heaviest]) - true_centre
            total = absolute = squared = true_sum = true_squares = error_sum = error_squares = 0.0
            worst = np.int64(0)
            for row in range(start, start + length):
                weight = 1.0 if weights is None else weights[row]
                error = np.float64(prediction[row]) - np.float64(truth[row])
                size = abs(error)
                true_gap = np.float64(truth[row]) - true_centre
                error_gap = error - error_centre
                total += weight
                absolute += weight * size
                squared += weight * error * error
                true_sum += weight * true_gap
                true_squares += weight * true_gap * true_gap
                error_sum += weight * error_gap
                error_squares += weight * error_gap * error_gap
                # Positive floats sort as their bits do, and only an integer maximum vectorises.
                bits = np.float64(size).view(np.int64)
                worst = bits if bits > worst else worst
            sums[strip, WEIGHT] = total
            sums[strip, ABSOLUTE] = absolute
            sums[strip, SQUARED] = squared
            sums[strip, WORST] = np.int64(worst).view(np.float64)
            sums[strip, TRUTH] = true_centre
            sums[strip, TRUTH + 1] = true_sum
            sums[strip, TRUTH + 2] = true_squares
            sums[strip, ERROR] = error_centre
            sums[strip, ERROR + 1] = error_sum
            sums[strip, ERROR + 2] = error_squares

        if liked is not None and like[0] == like[0]:
            neither = only_predicted = only_true = both = 0.0
            for row in range(start, start + length):
                weight = 1.0 if weights is None else weights[row]
                high = weight if truth[row] >= like[0] else 0.0
                low = 0.0 if truth[row] >= like[0] else weight
                predicted = 1.0 if prediction[row] >= like[1] else 0.0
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
            stride = np.int32(classes)
            for offset in range(length):
                value = np.float64(truth[start + offset])
                outside += (value < lowest) | (value > highest)
                down: Any = (value - origin) * density
                across: Any = (np.float64(prediction[start + offset]) - origin) * density
                # Written so that NaN lands in class 0 and not outside the matrix.
                down = down if down > 0.0 else 0.0
                across = across if across > 0.0 else 0.0
                down = down if down < top else top
                across = across if across < top else top
                scratch[offset] = 2 * (np.int32(down) * stride + np.int32(across))
            for offset in range(length):
                # Counting leaves memory idle, so the next strip is fetched meanwhile: a tenth faster.
                if not offset & np.uint64(7):
                    prefetch(truth, start + offset + np.uint64(STRIP))
                    prefetch(prediction, start + offset + np.uint64(STRIP))
                cell = np.uint64(scratch[offset])
                weight = 1.0 if weights is None else weights[start + offset]
                add_run(cells, cell, (weight, weight * np.float64(prediction[start + offset])))
                if seen is not None:
                    seen[cell >> np.uint64(1)] = True
    return bool(outside > 0)


@kernel
def tally_groups(truth: In, prediction: In, codes: In, first: int, table: Out, scratch: Out) -> int:
    """Add the rows with codes from `first` on to the `table`, as far as it reaches, and count them.

    The table has at least one row, of: count, and sums of errors, absolute errors and squared errors.
    Each sum grows in row order, so it does not depend on how rows or codes are shared out.
    """
    groups = np.uint64(len(table))
    taken: Any = 0
    # A run of one code is summed in registers, since adding through memory takes three times as long.
    row: Any
    group = np.uint64(0)
    rows, total, absolute, squared = table[0, 0], table[0, 1], table[0, 2], table[0, 3]
    for strip in range((len(codes) + STRIP - 1) // STRIP):
        start = np.uint64(strip * STRIP)
        left = np.uint64(len(codes)) - start
        length = left if left < np.uint64(STRIP) else np.uint64(STRIP)

        mine = np.int64(np.uint64(np.int64(codes[start]) - first) < groups)
        changes = 0
        for row in range(start + np.uint64(1), start + length):
            mine += np.uint64(np.int64(codes[row]) - first) < groups
            changes += codes[row] != codes[row - np.uint64(1)]
        taken += mine
        # A mispredicted branch costs more than a short run saves, so those are not looked for.
        scattered = changes > STRIP // 12

        # Where other threads own some of the rows, ours are picked without a branch.
        shared = 0 < mine < np.int64(length)
        picked = np.uint64(0)
        for offset in range(length if shared else np.uint64(0)):
            scratch[picked] = offset
            picked += np.uint64(np.uint64(np.int64(codes[start + offset]) - first) < groups)

        for pick in range(np.uint64(mine)):
            row = start + (np.uint64(scratch[pick]) if shared else pick)
            code = np.uint64(np.int64(codes[row]) - first)
            if pick + np.uint64(_AHEAD) < picked:
                later = start + np.uint64(scratch[pick + np.uint64(_AHEAD)])
                prefetch(table, np.uint64(4 * (np.int64(codes[later]) - first)))
            if scattered | (code != group):
                table[group, 0], table[group, 1] = rows, total
                table[group, 2], table[group, 3] = absolute, squared
                group = code
                rows, total = table[group, 0], table[group, 1]
                absolute, squared = table[group, 2], table[group, 3]
            error = np.float64(prediction[row]) - np.float64(truth[row])
            rows += 1.0
            total += error
            absolute += abs(error)
            squared += error * error
    table[group, 0], table[group, 1] = rows, total
    table[group, 2], table[group, 3] = absolute, squared
    return int(taken)
