"""Keeps runs in memory while there is room, and on disk after that."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial

import numpy as np
import psutil

from fasteval.engine.rows import Array
from fasteval.engine.runs import Run, merged
from fasteval.engine.spill import Spill
from fasteval.kernels.threads import Pool

# NumPy asks for huge pages for large arrays. Touching those cost a tenth of what small pages did.
_SLAB_BYTES = 64 << 20
_MERGE_BYTES = 16 << 20


class Store(ExitStack):
    def __init__(self, room: int, most_growth: int, temp_dir: str | os.PathLike[str] | None) -> None:
        """Runs get at most `room`. They give way to whatever else has grown the process, as large row groups do."""
        super().__init__()
        self.room, self._ceiling = room, _resident_bytes() + most_growth
        self._spill = self.enter_context(Spill(temp_dir))
        self._lock = threading.Lock()
        self._slabs: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()
        self._free: Array = np.empty(0, np.uint8)

    def keep(self, runs: Sequence[Run]) -> Run:
        """Keep runs that are stored alike, as one."""
        run, is_held = merged(runs, self._allocate)
        return run if is_held else self._spill.write(run)

    def _allocate(self, size: int) -> Array | None:
        """Cut memory from a slab. A slab is freed with the last of its runs, which makes room again."""
        with self._lock:
            if len(self._free) < size:
                held = sum(map(len, self._slabs.values()))
                left = min(self.room - held, self._ceiling - _resident_bytes())
                if size > left:
                    return None
                self._free = np.empty(max(size, min(2 * held, _SLAB_BYTES, left)), np.uint8)
                self._slabs[id(self._free)] = self._free
            memory, self._free = self._free[:size], self._free[size:]
            return memory


def _resident_bytes() -> int:
    return int(psutil.Process().memory_info().rss)


class TableBuilder:
    """Takes a table's runs in order. Those in groups are merged, so that a shard is read in few and long pieces."""

    def __init__(self, store: Store, pool: Pool) -> None:
        self._store, self._pool = store, pool
        self._merge_bytes = min(_MERGE_BYTES, store.room // (8 * pool.workers))
        self._waiting: list[Run] = []
        self._waiting_bytes = 0
        self._kept: list[Future[Run]] = []

    def add(self, run: Run) -> None:
        if self._waiting and run.forms != self._waiting[0].forms:
            self._keep_waiting()
        self._waiting.append(run)
        self._waiting_bytes += run.nbytes
        if run.is_batch or self._waiting_bytes >= self._merge_bytes:
            self._keep_waiting()

    def finish(self) -> list[Run]:
        if self._waiting:
            self._keep_waiting()
        return [future.result() for future in self._kept]

    def _keep_waiting(self) -> None:
        # The pool works in order, so these tasks cannot pile up behind the batches that feed them.
        self._kept.append(self._pool.submit(partial(self._store.keep, self._waiting)))
        self._waiting, self._waiting_bytes = [], 0
        if len(self._kept) > self._pool.workers:
            self._kept[-self._pool.workers - 1].result()  # A full disk stops the run at once.
