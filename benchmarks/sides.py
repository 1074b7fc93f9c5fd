"""The two ways to measure one side of a comparison: as a whole process, or as a call."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.environments import Environment

ROOT = Path(__file__).parent.parent
_NEEDED_BUDGET = re.compile(r"budget\s+of\s+([\d.]+[MGT]B)")


@dataclass(frozen=True)
class Sample:
    seconds: float
    memory: int | None
    answer: Any
    spilled: int | None = None
    needs: str | None = None  # The budget that a refusal named.


@dataclass(frozen=True)
class Process:
    """From start to exit. `answer` makes what is compared out of the standard output."""

    arguments: list
    answer: Callable[[str], Any] = json.loads
    environment: dict = field(default_factory=dict)
    remove_first: Path | None = None
    may_refuse: bool = False  # Whether a refusal that names a larger budget is an outcome too.
    runs_in: Environment | None = None  # It must be created before the process runs.

    def __call__(self):
        if self.remove_first:
            shutil.rmtree(self.remove_first, ignore_errors=True)
        launcher = [sys.executable, "-I", "-S", ROOT / "benchmarks" / "launch.py"]
        done = subprocess.run(
            [*launcher, *map(str, self.arguments)],
            cwd=ROOT,
            env=os.environ | self.environment,
            capture_output=True,
            text=True,
        )
        refusal = self.may_refuse and done.returncode and _NEEDED_BUDGET.search(done.stderr)
        if done.returncode and not refusal:
            raise RuntimeError(f"{self.arguments} ended with status {done.returncode}:\n{done.stderr[-3000:]}")
        output, _, figures = done.stdout.rstrip().rpartition("\n")
        seconds, memory, written = figures.split()
        if refusal:
            return Sample(float(seconds), int(memory), None, needs=refusal[1])
        # Beside its temp folder, such a command writes only its report.
        spilled = int(written) - len(output.encode()) if "--temp-dir" in self.arguments else None
        return Sample(float(seconds), int(memory), self.answer(output), spilled)


def command(*arguments, **options):
    """The installed `fasteval` command, as a user types it."""
    return Process([Path(sysconfig.get_path("scripts"), "fasteval"), *arguments], **options)


def script(function, *arguments, runs_in=None, **options):
    """Make a process that imports only `benchmarks.<module>.<function>`'s module, and prints its result.

    Like our command, it runs without the garbage collector and exits without tearing down, which saves it about 50 ms.
    """
    module, _, name = function.rpartition(".")
    code = (
        f"import gc, json, os, sys; gc.disable(); from benchmarks.{module} import {name}; "
        f"print(json.dumps({name}(*json.loads(sys.argv[1]))), flush=True); os._exit(0)"
    )
    python = runs_in.python if runs_in else sys.executable
    return Process([python, "-c", code, json.dumps(arguments, default=str)], runs_in=runs_in, **options)


@dataclass(frozen=True)
class Call:
    """One call in this process, averaged over `repeats`. `answer` runs outside the timing."""

    function: Callable[[], Any]
    answer: Callable[[Any], Any] = lambda result: result
    repeats: int = 1

    def __call__(self):
        before = _reset_peak()
        start = time.perf_counter()
        for _ in range(self.repeats):
            result = self.function()
        seconds = (time.perf_counter() - start) / self.repeats
        return Sample(seconds, before and max(0, _peak() - before), self.answer(result))


def _peak():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _reset_peak():
    """Lower this process's recorded peak to what it holds now, and return that. Only Linux can."""
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return _peak()
