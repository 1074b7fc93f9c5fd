"""How much memory a job may use, and how that is shared out between threads, batches, kept rows and tables."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path

import polars as pl
import psutil

from fasteval.errors import LimitError, UsageError

LEAST_BUDGET = 500_000_000
_FIXED_BYTES = 250_000_000  # The interpreter and the libraries.
_POLARS_THREAD_BYTES = 3_000_000
_TRIFLE_BYTES = 4_000_000  # Nothing this small is worth refusing.
_BATCH_BYTES = 16 << 20
# A batch is there as text, as a frame and as arrays, in each of two queues, and allocators hold on to some of it.
_BATCH_COPIES = 8


@dataclass(frozen=True)
class Budget:
    """Of what is left after the fixed costs, kept rows get 40%, the work in hand 35% and tables by item 25%."""

    total: int
    cores: int

    @classmethod
    def of(cls, memory: str | int | None) -> Budget:
        # Polars counts the cores that a container's quota really grants.
        return cls(available_memory() // 2 if memory is None else parse_size(memory), pl.thread_pool_size())

    @property
    def can_be_kept(self) -> bool:
        return self.total >= LEAST_BUDGET

    @property
    def room(self) -> int:
        return max(self.total - _FIXED_BYTES - _POLARS_THREAD_BYTES * self.cores, self.total // 4)

    @property
    def workers(self) -> int:
        """Count the workers. One more than the cores hides the moments when one waits for the GIL or for Polars."""
        return max(2, min(self.cores + 1, self.work_bytes // (_BATCH_COPIES * _BATCH_BYTES // 4)))

    @property
    def batch_bytes(self) -> int:
        return max(1 << 20, min(_BATCH_BYTES, self.work_bytes // (self.workers * _BATCH_COPIES)))

    @property
    def kept_bytes(self) -> int:
        return self.room * 40 // 100

    @property
    def work_bytes(self) -> int:
        return self.room * 35 // 100

    def holds(self, size: float, percent: int = 25, each_worker: float = 0) -> bool:
        """Tell whether something fits its share. A budget that cannot be kept anyway only bounds each thing alone."""
        if not self.can_be_kept:
            return max(size, each_worker) <= max(self.total, _TRIFLE_BYTES)
        return size + each_worker * self.workers <= self.room * percent // 100

    def require(self, size: float, what: str, percent: int = 25, remedy: str = "", each_worker: float = 0) -> None:
        if not self.holds(size, percent, each_worker):
            raise self.refusal(size, what, percent, remedy, each_worker)

    def refusal(
        self, size: float, what: str, percent: int = 25, remedy: str = "", each_worker: float = 0
    ) -> LimitError:
        """Name a budget that is enough. A larger one may have more workers, so each size is tried in turn."""
        larger = (replace(self, total=total) for total in _round_sizes() if total > self.total)
        needed = next(budget.total for budget in larger if budget.holds(size, percent, each_worker))
        return LimitError(
            f"{what} would not fit in --memory {size_text(self.total)}. "
            f"It needs a budget of {size_text(needed)}. Raise --memory{remedy}."
        )


def _round_sizes() -> Iterator[int]:
    """Yield every size of two digits and then zeros, in rising order."""
    return (digits * 10**power for power in count() for digits in range(10, 100))


def parse_size(memory: str | int) -> int:
    size = re.fullmatch(r"(\d++\.?\d*+) *(?:([kmgt])(i?))?b?", str(memory).strip().lower())
    if not size or float(size[1]) == 0:
        raise UsageError(f'--memory is a size such as 2GB or 512MiB, not "{memory}".')
    return int(float(size[1]) * (1024 if size[3] else 1000) ** " kmgt".index(size[2] or " "))


def size_text(size: int) -> str:
    power = min((len(str(size)) - 1) // 3, 4)
    return f"{size / 1000**power:.3g}{('B', 'KB', 'MB', 'GB', 'TB')[power]}"


def available_memory(root: Path = Path("/")) -> int:
    """Give the machine's available memory, or what is left under the tightest limit of a container around us."""
    left = [int(psutil.virtual_memory().available)]
    for file in _limit_files(root):
        with suppress(OSError, ValueError):  # "max" is no limit.
            left.append(max(int(file.read_text()) - _used(file.parent), 1 << 20))
    return min(left)


@cache
def _limit_files(root: Path) -> list[Path]:
    """Find the files that hold the memory limits of our control groups, and of those above them."""
    groups = ["/"]
    with suppress(OSError):
        groups += re.findall(r"^\d+:(?:memory)?:(.*)", (root / "proc/self/cgroup").read_text(), re.MULTILINE)
    folders = {parent.relative_to("/") for group in groups for parent in (Path(group), *Path(group).parents)}
    files = (
        root / "sys/fs/cgroup" / file
        for folder in folders
        for file in (folder / "memory.max", folder / "memory.high", "memory" / folder / "memory.limit_in_bytes")
    )
    return list(filter(os.path.exists, files))


def _used(group: Path) -> int:
    """Count what the container's processes hold. Cached files are left out, since they give way."""
    with suppress(OSError):
        held = re.findall(r"^(?:anon|shmem|total_rss|total_shmem) (\d+)", (group / "memory.stat").read_text(), re.M)
        return sum(map(int, held))
    return 0
