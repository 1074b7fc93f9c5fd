"""Orders each user's list and scores it at every cut-off, in one pass."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.hashing import pair_unit, salt
from fasteval.kernels.jit import In, Out, kernel, step
from fasteval.kernels.partition import Pairs
from fasteval.kernels.threads import balanced, parallel
from fasteval.kernels.top import below, replace_lowest

METRICS = ("precision", "recall", "ndcg", "map", "mrr", "hit")
UNLISTED = np.iinfo(np.int32).max
_ITEM = 0xFFFFFFFF
# Columns of the per-item scratch. A mark holds the last user who had the item, so it is never cleared.
_RATED, _COUNTED, _LISTED, _SEEN = range(4)
_GAIN, _SCORE = range(2)


class ScoredLists(NamedTuple):
    figures: NDArray[np.float64]  # by user, cut-off and metric
    best_rank: NDArray[np.int32]  # by item: its highest place in any list, or UNLISTED
    unrated: int  # listed pairs that are not in the truth
    duplicate: int
    already_rated: int
    conflict: int  # a row whose item has another score in the same list, or -1


def score_lists(
    lists: Pairs,
    truth: Pairs,
    train: Pairs,
    keys: tuple[NDArray[np.int64], NDArray[np.int64]],
    tie_seed: tuple[int, int],
    cutoffs: NDArray[np.int64],
) -> ScoredLists:
    """All three are grouped by user. Values are scores in `lists` and gains in `truth`."""
    users, items = len(keys[0]), len(keys[1])
    figures = np.zeros((users, len(cutoffs), len(METRICS)))
    depth = int(min(cutoffs[-1], items))
    discounts = 1 / np.log2(np.arange(depth) + 2)
    bounds = balanced(lists.starts)
    best_ranks = np.full((len(bounds) - 1, items), UNLISTED, np.int32)
    tables = [part for pairs in (lists, truth) for part in (pairs.starts, pairs.rows, pairs.rows.view(np.float64))]

    def run(thread: int) -> tuple[int, ...]:
        scratch = (
            np.full((items, 4), -1, np.int32),
            np.empty((items, 2)),
            np.empty((depth, 3)),
            np.empty((depth, 3)),
        )
        given = (*tables, train.starts, train.rows, *keys, *tie_seed, cutoffs, discounts)
        return _score(bounds[thread], bounds[thread + 1], *given, *scratch, best_ranks[thread], figures)  # type: ignore[call-arg,arg-type]

    *sums, conflicts = zip(*parallel(run, range(len(bounds) - 1)), strict=True)
    unrated, duplicate, already_rated = map(sum, sums)
    return ScoredLists(figures, best_ranks.min(axis=0), unrated, duplicate, already_rated, max(conflicts))


@step
def _empty(heap: Out, size: int) -> None:
    for place in range(size):
        heap[place, 0] = heap[place, 1] = -np.inf


@step
def _sort(heap: Out, size: int) -> None:
    """Highest first; places that were never filled come last."""
    for last in range(size - 1, 0, -1):
        score, tie, payload = heap[last, 0], heap[last, 1], heap[last, 2]
        for column in range(3):
            heap[last, column] = heap[0, column]
        replace_lowest(heap, 0, last, score, tie, payload)


@kernel
def _score(
    first: int,
    stop: int,
    list_starts: In,
    lists: In,
    scores: In,
    truth_starts: In,
    truth: In,
    gains: In,
    train_starts: In,
    train: In,
    user_keys: In,
    item_keys: In,
    seed: int,
    purpose: int,
    cutoffs: In,
    discounts: In,
    marks: Out,
    values: Out,
    top: Out,
    ideal: Out,
    best_rank: Out,
    figures: Out,
) -> tuple[int, ...]:
    unrated = duplicate = already_rated = 0
    conflict = -1
    salted = salt(seed, purpose)
    for user in range(first, stop):
        for row in range(train_starts[user], train_starts[user + 1]):
            marks[train[row, 0] & _ITEM, _SEEN] = user
        for row in range(truth_starts[user], truth_starts[user + 1]):
            item = np.uint64(truth[row, 0] & _ITEM)
            if marks[item, _RATED] != user or gains[row, 1] > values[item, _GAIN]:
                marks[item, _RATED], values[item, _GAIN] = user, gains[row, 1]

        relevant = 0
        ideal_size = min(len(ideal), truth_starts[user + 1] - truth_starts[user])
        _empty(ideal, ideal_size)
        for row in range(truth_starts[user], truth_starts[user + 1]):
            item = np.uint64(truth[row, 0] & _ITEM)
            if marks[item, _COUNTED] != user and values[item, _GAIN] > 0:
                marks[item, _COUNTED] = user
                relevant += 1
                if below(ideal, 0, values[item, _GAIN], 0.0):
                    replace_lowest(ideal, 0, ideal_size, values[item, _GAIN], 0.0, 0.0)
        _sort(ideal, ideal_size)

        listed = 0
        size = min(len(top), list_starts[user + 1] - list_starts[user])
        _empty(top, size)
        for row in range(list_starts[user], list_starts[user + 1]):
            item, score = np.uint64(lists[np.uint64(row), 0] & _ITEM), scores[np.uint64(row), 1]
            if marks[item, _LISTED] == user:
                duplicate += 1
                if values[item, _SCORE] != score:
                    conflict = row
                continue
            marks[item, _LISTED], values[item, _SCORE] = user, score
            listed += 1
            unrated += marks[item, _RATED] != user
            already_rated += marks[item, _SEEN] == user
            if score >= top[0, 0]:
                tie = pair_unit(salted, user_keys[user], item_keys[item])
                if below(top, 0, score, tie):
                    replace_lowest(top, 0, size, score, tie, float(item))
        _sort(top, size)

        place = hits = 0
        gained = possible = precisions = reciprocal = 0.0
        for index in range(len(cutoffs)):
            while place < min(cutoffs[index], max(size, ideal_size)):
                if place < relevant:
                    possible += ideal[place, 0] * discounts[place]
                if place < listed:
                    item = np.uint64(top[place, 2])
                    best_rank[item] = min(best_rank[item], place + 1)
                    if marks[item, _COUNTED] == user:
                        hits += 1
                        gained += values[item, _GAIN] * discounts[place]
                        precisions += hits / (place + 1)
                        reciprocal = max(reciprocal, 1 / (place + 1))
                place += 1
            if hits:
                out = figures[user, index]
                out[0], out[1], out[2] = hits / cutoffs[index], hits / relevant, gained / possible
                out[3], out[4], out[5] = precisions / relevant, reciprocal, 1.0
    return unrated, duplicate, already_rated, conflict
