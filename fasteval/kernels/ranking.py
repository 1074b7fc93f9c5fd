"""Orders each user's list and scores it at every cut-off, in one pass."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.hashing import pair_unit, salt
from fasteval.kernels.jit import In, Out, kernel, step
from fasteval.kernels.partition import Partition, waves
from fasteval.kernels.threads import balanced, parallel, thread_count
from fasteval.kernels.top import below, replace_lowest

METRICS = ("precision", "recall", "ndcg", "map", "mrr", "hit")
UNLISTED = np.iinfo(np.int32).max
_ITEM = 0xFFFFFFFF
# Columns of the per-item scratch. A mark holds the last user who had the item, so it is never cleared.
_RATED, _COUNTED, _LISTED, _SEEN = range(4)
_GAIN, _SCORE = range(2)


class ScoredLists(NamedTuple):
    figures: NDArray[np.float64]  # by cut-off, metric and user
    best_rank: NDArray[np.int32]  # by item: its highest place in any list, or UNLISTED
    has_list: NDArray[np.bool_]  # by user
    rated: int  # listed pairs that are in the truth
    unrated: int  # those that are not, though their user is
    duplicate: int
    already_rated: int
    conflict: tuple[int, int, NDArray[np.float64]] | None  # a user and item that have several scores


def score_lists(
    lists: Partition,
    truth: Partition,
    train: Partition,
    keys: tuple[NDArray[np.int64], NDArray[np.int64]],
    tie_seed: tuple[int, int],
    cutoffs: NDArray[np.int64],
) -> ScoredLists:
    """Values are scores in `lists` and gains in `truth`. `keys` are the users' and the items', by code."""
    users, items = len(keys[0]), len(keys[1])
    figures, has_list = np.zeros((len(cutoffs), len(METRICS), users)), np.zeros(users, np.bool_)
    depth = int(min(cutoffs[-1], items))
    discounts = 1 / np.log2(np.arange(depth) + 2)
    best_ranks = np.full((thread_count(), items), UNLISTED, np.int32)

    def run(tables: list[Any], base: int, bounds: list[int], thread: int) -> tuple[int, ...]:
        scratch = np.full((items, 4), -1, np.int32), np.empty((items, 2)), np.empty((depth, 3)), np.empty((depth, 3))
        given: Any = (*tables, *keys, *tie_seed, cutoffs, discounts, *scratch, best_ranks[thread], figures)
        return _score(base, bounds[thread], bounds[thread + 1], *given)

    totals, conflict = np.zeros(4, np.int64), None
    for wave in waves(lists, truth, train):
        grouped, span = [table.by_user(wave) for table in (lists, truth, train)], lists.ranges.users_in(wave)
        tables = [part for pairs in grouped for part in (pairs.starts, pairs.rows, pairs.rows.view(np.float64))][:-1]
        has_list[span], bounds = np.diff(grouped[0].starts) > 0, balanced(grouped[0].starts)
        for *counts, row in parallel(partial(run, tables, span.start, bounds), range(len(bounds) - 1)):
            totals += counts
            conflict = conflict or (grouped[0].values_of(row) if row >= 0 else None)
    rated, unrated, duplicate, already_rated = totals.tolist()
    return ScoredLists(figures, best_ranks.min(axis=0), has_list, rated, unrated, duplicate, already_rated, conflict)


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
    base: int,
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
    rated = unrated = duplicate = already_rated = 0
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
            rated += marks[item, _RATED] == user
            unrated += (marks[item, _RATED] != user) & (ideal_size > 0)
            already_rated += marks[item, _SEEN] == user
            if score >= top[0, 0]:
                tie = pair_unit(salted, user_keys[base + user], item_keys[item])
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
                found = (
                    hits / cutoffs[index],
                    hits / relevant,
                    gained / possible,
                    precisions / relevant,
                    reciprocal,
                    1.0,
                )
                for metric in range(len(found)):
                    figures[index, metric, base + user] = found[metric]
    return rated, unrated, duplicate, already_rated, conflict
