"""How much memory a job may use, and how much some rows will need."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

import polars as pl

from fasteval.errors import UsageError

# The interpreter, the libraries, and the batches that are being parsed.
FIXED_BYTES = 500_000_000
_ASSUMED_BYTES = 8 << 30
_STRING_VIEW_BYTES = 16


def parse_budget(memory: str | int | None) -> int:
    """In bytes. By default, half of what is available."""
    if memory is None:
        return available_memory() // 2
    size = re.fullmatch(r"(\d+\.?\d*) *(?:([kmgt])(i?))?b?", str(memory).strip().lower())
    if not size or float(size[1]) == 0:
        raise UsageError(f'--memory is a size such as 2GB or 512MiB, not "{memory}".')
    return int(float(size[1]) * (1024 if size[3] else 1000) ** " kmgt".index(size[2] or " "))


def size_text(size: int) -> str:
    power = min((len(str(size)) - 1) // 3, 4)
    return f"{size / 1000**power:.3g}{('B', 'KB', 'MB', 'GB', 'TB')[power]}"


def room_for_rows(budget: int) -> int:
    return max(budget - FIXED_BYTES, budget // 4)


def bytes_held(frame: pl.DataFrame) -> int:
    return int(frame.estimated_size()) + frame.height * _STRING_VIEW_BYTES * frame.dtypes.count(pl.String())


def available_memory(root: Path = Path("/")) -> int:
    """The free memory of the machine, or the tightest limit of a container around this process."""
    limits = []
    with suppress(OSError, IndexError):
        limits.append(int(re.findall(r"MemAvailable:\s*(\d+)", (root / "proc/meminfo").read_text())[0]) * 1024)
    with suppress(OSError, ValueError, AttributeError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    groups = ["/"]
    with suppress(OSError):
        groups += re.findall(r"^\d+:(?:memory)?:(.*)", (root / "proc/self/cgroup").read_text(), re.MULTILINE)
    for folder in {parent.relative_to("/") for group in groups for parent in (Path(group), *Path(group).parents)}:
        for file in (folder / "memory.max", "memory" / folder / "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # "max" is no limit.
                limits.append(int((root / "sys/fs/cgroup" / file).read_text()))
    return min(limits, default=_ASSUMED_BYTES)
