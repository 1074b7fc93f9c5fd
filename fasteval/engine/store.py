"""Keeps runs in memory while there is room, and on disk after that."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack

import numpy as np

from fasteval.engine.groups import Groups
from fasteval.engine.rows import Array, Rows
from fasteval.engine.runs import Run, merged
from fasteval.engine.spill import Spill
from fasteval.kernels.threads import Pool

# NumPy asks for huge pages for large arrays. Touching those cost a tenth of what small pages did.
_SLAB_BYTES = 64 << 20
_SPILL_BYTES = 32 << 20


class Store(ExitStack):
    def __init__(self, room: int, temp_dir: str | os.PathLike[str] | None) -> None:
        super().__init__()
        self.room = room
        self._spill = self.enter_context(Spill(temp_dir))
        self._lock = threading.Lock()
        self._slabs: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()
        self._free: Array = np.empty(0, np.uint8)

    @property
    def has_spilled(self) -> bool:
        return self._spill.is_used

    def keep(self, rows: Rows, groups: Groups | None = None) -> Run:
        """Keep some rows. Grouped rows that find no room come back loose, for a `TableBuilder` to spill in bulk."""
        run = Run.of(rows, groups, self._allocate)
        return self._spill.write(run) if run.is_loose and groups is None else run

    def spill(self, runs: Sequence[Run]) -> Run:
        return self._spill.write(merged(runs))

    def _allocate(self, size: int) -> Array | None:
        """Cut memory from a slab. A slab is freed with the last of its runs, which makes room again."""
        with self._lock:
            if len(self._free) < size:
                held = sum(map(len, self._slabs.values()))
                if held + size > self.room:
                    return None
                self._free = np.empty(max(size, min(2 * held, _SLAB_BYTES, self.room - held)), np.uint8)
                self._slabs[id(self._free)] = self._free
            memory, self._free = self._free[:size], self._free[size:]
            return memory


class TableBuilder:
    """Takes a table's runs in order. Loose ones are merged before they are spilled, so that reads are few and long."""

    def __init__(self, store: Store, pool: Pool) -> None:
        self._store, self._pool = store, pool
        self._spill_bytes = min(_SPILL_BYTES, store.room // 16)
        self._runs: list[Run] = []
        self._loose: list[Run] = []
        self._writing: Future[Run] | None = None

    def add(self, run: Run) -> None:
        if self._loose and not (run.is_loose and run.forms == self._loose[0].forms):
            self._write()
        if not run.is_loose:
            self._wait()
            self._runs.append(run)
            return
        self._loose.append(run)
        if sum(loose.nbytes for loose in self._loose) >= self._spill_bytes:
            self._write()

    def finish(self) -> list[Run]:
        if self._loose:
            self._write()
        self._wait()
        return self._runs

    def _write(self) -> None:
        self._wait()
        runs, self._loose = self._loose, []
        self._writing = self._pool.submit(lambda: self._store.spill(runs))

    def _wait(self) -> None:
        if self._writing is not None:
            self._runs.append(self._writing.result())
            self._writing = None
