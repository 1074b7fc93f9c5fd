"""Keeps each case's latest result, and shows it beside its targets."""

import json
import os
import platform
import re
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from benchmarks.case import NO_BUDGET, OURS, PARSER, WARM_CACHE, Result
from benchmarks.data import short
from benchmarks.pages import HEADLINES, write_pages
from benchmarks.sides import ROOT
from benchmarks.units import TIE, duration, figure, size
from fasteval.kernels.threads import thread_count

_PACKAGES = (
    "fasteval polars pyarrow numba numpy duckdb pandas scikit-learn scikit-surprise rapidstats "
    "pytrec-eval-terrier ranx pyspark"
)


class Table:
    """The cases of one size. Results outlive the run, so a part can be repeated."""

    def __init__(self, name, groups):
        self.cases = [case for cases in groups.values() for case in cases]
        self._file = ROOT / ".benchmarks" / f"results-{name}.json"

    def keep(self, result):
        kept = self._kept() | {result.name: {"result": asdict(result), "machine": _machine()}}
        self._file.parent.mkdir(exist_ok=True)
        self._file.write_text(json.dumps(kept, indent=1))

    def write(self):
        kept = {name: entry for name, entry in self._kept().items() if name in HEADLINES}
        results = {name: Result(**entry["result"]) for name, entry in kept.items()}
        write_pages(results, sorted({entry["machine"] for entry in kept.values()}))

    @staticmethod
    def row(case, result):
        def memory(side):
            return ("+" if result.in_process else "") + size(result.memory[side])

        others = [
            f"{side} {duration(result.seconds[side])}" + (f" ({memory(side)})" if side == result.fastest else "")
            for side in [*sorted(result.peers, key=result.seconds.get), *case.yardsticks]
        ]
        # What a call adds to its process can be nothing, so only whole processes have a ratio.
        has_ratio = result.peers and not result.in_process
        cells = [
            f"`{case.title}`",
            short(case.rows) if case.rows else "",
            duration(result.seconds[OURS]),
            memory(OURS) + (f" ({result.memory_ratio:.2f}×)" if has_ratio else ""),
            ", ".join(others),
            f"{figure(result.speedup())}×" if result.peers else "",
            "; ".join(_further_figures(result)),
            "; ".join(target.text for target in case.targets),
            _verdict(case, result),
        ]
        return f"| {' | '.join(cells)} |"

    def _kept(self):
        return json.loads(self._file.read_text()) if self._file.exists() else {}


def _further_figures(result):
    if floor := result.seconds.get(PARSER):
        yield f"{figure(result.seconds[OURS] / floor)}× {PARSER} ({duration(floor)})"
    if result.calling_share is not None:
        yield f"{result.calling_share:.1%} on the calling thread"
    if result.spilled is not None:
        yield f"{size(result.spilled)} spilled"
    if result.needs:
        yield f"refused: needs {result.needs}"


def _verdict(case, result):
    missed = [target.text for target in case.targets if not target.holds(result)]
    words = []
    if missed:
        words.append("**missed**" + (f" {' and '.join(missed)}" if len(missed) < len(case.targets) else ""))
    elif case.targets:
        words.append("met")
    # Against our own other run there is a cost to report, but no contest.
    if result.peers and result.fastest not in (NO_BUDGET, WARM_CACHE):
        if result.speedup() < TIE:
            words.append("tie" if result.speedup() > 1 / TIE else "**loss**")
        elif not words:
            words.append("ahead")
    return ", ".join(words)


def _machine():
    processor = platform.processor() or platform.machine()
    with suppress(OSError, TypeError):
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    versions = [f"Python {platform.python_version()}"]
    for package in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    return (
        f"Measured on {thread_count()} cores of {processor} with {memory / 1e9:.0f} GB of memory, "
        f"under {platform.system()}. {', '.join(versions)}."
    )
