"""Passes over sorted scores: down all the thresholds, and over the pairs of each user's rows."""

from __future__ import annotations

import numpy as np

from fasteval.kernels.jit import In, Out, kernel, step

_STRIP = 1024
# The columns of a sweep's point. Each weight takes two: the liked rows', and then the others'.
_THRESHOLD, _AT_OR_ABOVE, _AT = 0, 1, 3


@kernel
def sweep_down(
    liked: In,
    liked_weights: In | None,
    others: In,
    other_weights: In | None,
    above: tuple[float, float],
    totals: tuple[float, float],
    steps: int,
    points: Out,
) -> tuple[float, float, float, float, int]:
    """Lower the threshold through two ascending arrays of scores, starting from the weights `above` them.

    Return the pairs in the right order (a tie is half), the sum of the precision at each liked row, the best F1 and its
    threshold, and the number of points. A point is written whenever either side passes another `steps`-th of its
    total: the threshold, each side's weight at or above it, and each side's weight at it.
    """
    hits, misses = float(above[0]), float(above[1])
    pairs = precisions = best_share = best_threshold = 0.0
    hit_mark, miss_mark = _next_mark(hits, totals[0], steps), _next_mark(misses, totals[1], steps)
    left, right, count = len(liked), len(others), 0
    while left or right:
        threshold = max(liked[left - 1] if left else -np.inf, others[right - 1] if right else -np.inf)
        new_hits = new_misses = 0.0
        while left and liked[left - 1] == threshold:
            left -= 1
            new_hits += 1.0 if liked_weights is None else liked_weights[left]
        while right and others[right - 1] == threshold:
            right -= 1
            new_misses += 1.0 if other_weights is None else other_weights[right]
        pairs += new_misses * (hits + 0.5 * new_hits)
        hits, misses = hits + new_hits, misses + new_misses
        if new_hits:
            precisions += new_hits * hits / (hits + misses)
            share = hits / (hits + misses + totals[0])
            if share > best_share:
                best_share, best_threshold = share, threshold
        if hits * steps >= hit_mark or misses * steps >= miss_mark:
            points[count, 0], points[count, 1], points[count, 2] = threshold, hits, misses
            points[count, 3], points[count, 4] = new_hits, new_misses
            count += 1
            hit_mark, miss_mark = _next_mark(hits, totals[0], steps), _next_mark(misses, totals[1], steps)
    return pairs, precisions, 2 * best_share, best_threshold, count


@step
def _next_mark(weight: float, total: float, steps: int) -> float:
    """Give the next multiple of the total above `weight * steps`. Whole numbers keep it exact."""
    return (weight * steps // total + 1) * total if total and steps else np.inf


@kernel
def find_cuts(scores: In, cuts: In, found: Out) -> None:
    """Find for each score the last of the ascending cuts that it reaches, or else the first.

    A strip's searches go a step at a time together, which vectorises: ten times as fast as NumPy's `searchsorted`.
    """
    for start in range(0, len(scores), _STRIP):
        own, places = scores[start : start + _STRIP], found[start : start + _STRIP]
        for row in range(len(own)):
            places[row] = 0
        left = len(cuts)
        while left > 1:
            half = left // 2
            for row in range(len(own)):
                places[row] += half * (cuts[np.uint64(places[row] + half)] <= own[row])
            left -= half


@kernel
def weigh_others_above(scores: In, is_liked: In, found: In, points: In, above: Out) -> None:
    """Give each row the weight of the other class above its score, with a tie as half.

    `points` are a sweep's, by rising threshold, and `found` has each score's. Between two, the weight falls evenly.
    """
    for row in range(len(scores)):
        here, further = points[found[row]], points[min(found[row] + 1, len(points) - 1)]
        other, beyond = np.int64(is_liked[row]), scores[row] - here[_THRESHOLD]
        tied_share = 1.0 if beyond > 0 else 0.5 if beyond == 0 else 0.0
        weight = here[_AT_OR_ABOVE + other] - here[_AT + other] * tied_share
        if beyond > 0 and further[_THRESHOLD] > here[_THRESHOLD]:
            weight += (further[_AT_OR_ABOVE + other] - weight) * beyond / (further[_THRESHOLD] - here[_THRESHOLD])
        above[row] = weight


@kernel
def count_pairs(starts: In, levels: In, scores: In, tree: Out, alike: Out, counts: Out) -> None:
    """For each group, count its pairs of rows with different levels: all, those in the right order, and tied ones.

    A group's rows ascend by score. `tree` (Fenwick's) and `alike` are zeros, one more than there are levels.
    """
    for group in range(len(starts) - 1):
        first, stop = int(np.int64(starts[group])), int(np.int64(starts[group + 1]))
        differing = right = wrong = 0
        start = first
        while start < stop:
            end = start + 1
            while end < stop and scores[end] == scores[start]:
                end += 1
            for row in range(start, end):
                right += _rows_below(tree, levels[row])
                wrong += start - first - _rows_below(tree, levels[row] + 1)
            for row in range(start, end):
                differing += row - first - alike[levels[row]]
                alike[levels[row]] += 1
                _add_row(tree, levels[row], 1)
            start = end
        for row in range(first, stop):
            alike[levels[row]] = 0
            _add_row(tree, levels[row], -1)
        counts[group, 0], counts[group, 1], counts[group, 2] = differing, right, differing - right - wrong


@step
def _rows_below(tree: In, level: int) -> int:
    count, node = 0, np.int64(level)
    while node:
        count += tree[node]
        node &= node - 1
    return count


@step
def _add_row(tree: Out, level: int, change: int) -> None:
    node = np.int64(level) + 1
    while node < len(tree):
        tree[node] += change
        node += node & -node
