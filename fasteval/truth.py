"""True ratings that are read, checked and indexed once, and then scored against many times."""

from __future__ import annotations

import copy
import sys
import threading
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Unpack

import polars as pl

from fasteval.engine.budget import Budget
from fasteval.engine.local import LocalEngine
from fasteval.engine.needs import Needs
from fasteval.io.read import Input, Source
from fasteval.io.request import ReadOptions, Request
from fasteval.io.snapshot import Snapshot
from fasteval.io.whole import read_whole
from fasteval.splits.base import TEST, Given
from fasteval.splits.dataset import Loaded, Loader
from fasteval.splits.labelling import HELD


class Truth(Snapshot):
    """The true ratings of `source`, held in memory with their index. Threads may share it.

    `options` are the usual reading options, such as `user=` and `unrated=`. A job gives the same report for a `Truth`
    as for its source with those options. Later changes to the source are not seen.

    >>> truth = fe.Truth("ratings.csv")
    >>> fe.score(truth, truth.rows["rating"].to_numpy() + 0.5).rmse
    0.5
    """

    def __init__(self, source: Source, **options: Unpack[ReadOptions]) -> None:
        if isinstance(source, Snapshot):
            self.__dict__.update(source.__dict__)
            self.options = source.options | options
        else:
            super().__init__(source, options)
        self._lock = threading.Lock()
        self._loaded: dict[Hashable, Loaded] = {}

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The rated rows with all their columns, in the order in which an array of predictions pairs with them.

        A user's list of items becomes a row for each item.

        >>> fe.Truth(pl.DataFrame({"user": [1, 2], "items": ["10 20", "30"]})).rows["item"].to_list()
        [10, 20, 30]
        """
        request = Request(
            "ratings", (), ("user", "item", "rating", "timestamp"), keep_all=True, times="as written", lists="any"
        )
        given = Input(self, request, {})
        if given.lists and given.columns.roles.get("rating") in given.stored_columns:
            in_lists = {source for column in given.lists.columns for source in column.sources}
            if given.columns.roles["rating"] not in in_lists:  # A row with one rating pairs with one prediction.
                given.close()
                given = Input(self, replace(request, lists="typed"), {})
        return read_whole(given)

    def __len__(self) -> int:
        return self.rows.height

    def loaded(self, given: Input, needs: Needs) -> Loaded:
        """Reduce the rows as a job's own input of them would be, unless an earlier job had the same needs."""
        key = needs, given.request, repr(given.columns), repr(given.options)
        with self._lock:
            if key not in self._loaded:
                # No budget applies, since rows that spilled would not outlive this engine.
                with LocalEngine(Budget.of(sys.maxsize), given.size_hint) as engine:
                    self._loaded[key] = Loader(engine).labelled(given, Given(TEST), needs)
                self._loaded[key].tables[HELD].shared = {}
            first = self._loaded[key]
        given.count_as(first.given)
        return replace(first, given=given, sums=copy.deepcopy(first.sums))  # A job adds to its sums in place.
