"""Compiling, caching and threads. Most of it shows only in a fresh process."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fasteval.kernels.threads import parallel, pipeline, spans, thread_count

ROOT = Path(__file__).parents[2]
UNTESTED_NUMBA = "import numba; numba.__version__ = '0.99.0'\n"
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


@pytest.mark.parametrize("prelude", ["", UNTESTED_NUMBA], ids=["tested", "untested"])
def test_the_cache_follows_the_content_of_every_kernel_file(tmp_path, prelude):
    shutil.copytree(ROOT / "fasteval", tmp_path / "fasteval", ignore=shutil.ignore_patterns("__pycache__"))
    helper = tmp_path / "fasteval/kernels/helper.py"
    helper.write_text("from .jit import step\n@step\ndef number(): return 1\n")
    helper.with_stem("caller").write_text(
        "from .jit import kernel\nfrom .helper import number\n@kernel\ndef call(): return number()\n"
    )
    script = f"import sys; sys.path.insert(0, {str(tmp_path)!r})\n{prelude}"
    script += "from fasteval.kernels.caller import call; print(call())"

    def run():
        result = finish(start("-B", "-c", script))
        return result, {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*.nbc")}

    result, cached = run()
    assert (result, len(cached)) == ("1", 1)
    os.utime(helper, (0, 0))
    assert run() == ("1", cached)
    helper.write_text(helper.read_text().replace("1", "2"))
    assert run()[0] == "2"


def test_an_untested_numba_announces_only_what_it_compiles(tmp_path):
    script = UNTESTED_NUMBA + SCORE.format(dtype="f8")
    assert [finish(start("-c", script, NUMBA_CACHE_DIR=tmp_path)) for _ in range(2)] == ["1", "0"]


def test_numba_waits_for_a_kernel_and_lowering_for_a_compilation(tmp_path):
    script = """
import importlib, pkgutil, sys
import numpy as np
import fasteval
from fasteval.kernels import hashing, jit, threads
for module in pkgutil.walk_packages(fasteval.__path__, "fasteval."):
    if not module.name.endswith(("__main__", ".compiler", ".lowering", ".spark")):
        importlib.import_module(module.name)
assert not {"numba", "llvmlite"} & set(sys.modules)
with threads.Pool(4) as pool:
    warming = pool.submit(jit.warm_up)
    assert len(set(pool.ordered([lambda: hashing.digest(np.arange(3), np.arange(3))] * 4))) == 1
    warming.result()
print("fasteval.kernels.lowering" in sys.modules)
"""
    assert [finish(start("-c", script, NUMBA_CACHE_DIR=tmp_path)) for _ in range(2)] == ["True", "False"]


def test_byte_operations_agree_without_the_jit():
    script = """
import polars as pl
from fasteval.io import ids
from fasteval.kernels import census
text = 'a,"b\\nc",007\\r\\né,2,3\\n'.encode() * 9
keys = ids.hashed(pl.Series(["7", "abc", "a text of more than twelve bytes"]))
print(census.take_census(text, 44, 3), keys)
"""
    compiled, plain = start("-c", script), start("-c", script, NUMBA_DISABLE_JIT=1)
    assert finish(compiled) == finish(plain)


@pytest.mark.parametrize("prelude", ["", UNTESTED_NUMBA], ids=["tested", "untested"])
def test_kernels_run_where_no_folder_is_writable(prelude):
    # Permissions do not bind root, so the file system is made to refuse instead.
    refusal = """
import os
def refuse(*arguments, **options):
    raise PermissionError
os.makedirs = refuse
"""
    assert finish(start("-c", prelude + refusal + SCORE.format(dtype="f8"))) == "0"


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
