"""Compiling, caching and threads. Most of it shows only in a fresh process."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fasteval.kernels.threads import parallel, pipeline, spans, thread_count

ROOT = Path(__file__).parents[2]
SCORE = """
import numpy as np
from fasteval import progress
from fasteval.kernels.labels import half_range

compiled = []
with progress.listening(compiled.append):
    assert half_range(np.array([1, 2.5], "{dtype}")) == (1, 2.5, True)
print(len(compiled))
"""


def start(*arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    return subprocess.Popen(
        [sys.executable, *arguments],
        env=inherited | {name: str(value) for name, value in environment.items()},
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    return output.strip()


def test_the_cache_survives_a_cold_race_and_damage(tmp_path):
    def score(dtype):
        return start("-c", SCORE.format(dtype=dtype), NUMBA_CACHE_DIR=tmp_path)

    for process in [score(dtype) for dtype in ("f8", "f4", "f8")]:
        finish(process)
    assert [finish(process) for process in (score("f8"), score("f4"))] == ["0", "0"]
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert len(files) == 2
    for file in files:
        file.write_bytes(file.read_bytes()[:100])
    assert finish(score("f8")) == "1"


def test_kernels_run_where_no_folder_is_writable():
    # Permissions do not bind root, so the file system is made to refuse instead.
    refusal = """
import os
def refuse(*arguments, **options):
    raise PermissionError
os.makedirs = refuse
"""
    assert finish(start("-c", refusal + SCORE.format(dtype="f8"))) == "0"


def test_kernels_pass_with_bounds_checks_and_without_the_jit():
    arguments = ("-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/kernels/test_tally.py")
    for process in [start(*arguments, NUMBA_BOUNDSCHECK=1), start(*arguments, NUMBA_DISABLE_JIT=1)]:
        assert " passed" in finish(process)


def test_metrics_load_no_frame_library():
    script = """
import sys
from fasteval.metrics import Tally
assert not {"polars", "pyarrow", "pandas", "sklearn"} & set(sys.modules)
import polars as pl
print(Tally().update(pl.Series([1.0]), pl.Series([3.0])).rmse, {"pyarrow", "pandas"} & set(sys.modules))
"""
    assert finish(start("-c", script)) == "2.0 set()"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_workers_can_score():
    script = """
import multiprocessing
import numpy as np
from fasteval.metrics import Tally

def score(error):
    return Tally().update(np.zeros(2_000_000), np.full(2_000_000, error))

first = score(1.0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(sum(pool.map(score, [2.0, 6.0]), first).mae)
"""
    assert finish(start("-W", "ignore", "-c", script, POLARS_MAX_THREADS=2)) == "3.0"


def test_results_keep_their_order(monkeypatch):
    def slowly(number):
        time.sleep(0.002 * (5 - number))
        return number

    monkeypatch.setenv("POLARS_MAX_THREADS", "3")
    assert thread_count() == 3
    assert parallel(slowly, range(5)) == [0, 1, 2, 3, 4]
    assert list(pipeline((lambda number=number: slowly(number) for number in range(5)), 2)) == [0, 1, 2, 3, 4]
    assert spans(5, 2) == [slice(0, 2), slice(2, 4), slice(4, 5)]
    with pytest.raises(ZeroDivisionError):
        parallel(lambda number: 1 / number, [1, 0, 2])
