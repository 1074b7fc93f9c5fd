"""Compiling, caching and threads. Most of it shows only in a fresh process."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from fasteval.kernels import grouping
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


def test_a_program_may_turn_the_jit_off_in_numba_s_settings(tmp_path):
    script = "import numba; numba.config.DISABLE_JIT = True" + SCORE.format(dtype="f8")
    finish(start("-c", script, NUMBA_CACHE_DIR=tmp_path))
    assert not list(tmp_path.rglob("*.kernel"))


@pytest.mark.skipif(sys.platform == "win32", reason="there is no limit on a file's size")
def test_a_full_disk_leaves_nothing_in_the_cache(tmp_path):
    script = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))" + SCORE.format(dtype="f8")
    assert finish(start("-B", "-c", script, NUMBA_CACHE_DIR=tmp_path)) == "1"
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]


def test_the_cache_follows_the_content_of_every_kernel_file(tmp_path):
    shutil.copytree(ROOT / "fasteval", tmp_path / "fasteval", ignore=shutil.ignore_patterns("__pycache__"))
    helper = tmp_path / "fasteval/kernels/helper.py"
    helper.write_text("from .jit import step\n@step\ndef number(): return 1\n")
    helper.with_stem("caller").write_text(
        "from .jit import kernel\nfrom .helper import number\n@kernel\ndef call() -> 'int': return number()\n"
    )
    script = f"import sys; sys.path.insert(0, {str(tmp_path)!r})\n"
    script += "from fasteval.kernels.caller import call; print(call())"

    def run():
        result = finish(start("-B", "-c", script))
        return result, {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*.kernel")}

    result, cached = run()
    assert (result, len(cached)) == ("1", 1)
    os.utime(helper, (0, 0))
    assert run() == ("1", cached)
    helper.write_text(helper.read_text().replace("1", "2"))
    assert run()[0] == "2"


def test_numba_is_imported_only_to_compile(tmp_path):
    script = """
import importlib, pkgutil, sys
import numpy as np
import fasteval
from fasteval.kernels import hashing, threads
for module in pkgutil.walk_packages(fasteval.__path__, "fasteval."):
    if not module.name.endswith(("__main__", ".compiler", ".loader", ".lowering", ".spark")):
        importlib.import_module(module.name)
assert not {"numba", "llvmlite"} & set(sys.modules)
with threads.Pool(4) as pool:
    assert len(set(pool.ordered([lambda: hashing.digest(np.arange(3), np.arange(3), None)] * 4))) == 1
print("numba" in sys.modules)
"""
    assert [finish(start("-c", script, NUMBA_CACHE_DIR=tmp_path)) for _ in range(2)] == ["True", "False"]


def test_a_kernel_reads_any_layout_and_refuses_what_machine_code_would_misread():
    values, places, target = np.arange(10, dtype=np.uint32), np.array([2, 0], np.uint32), np.zeros(4, np.uint32)
    grouping.fetch(values[::-3], places, target[1::2])
    assert target.tolist() == [0, 3, 0, 9]
    unaligned = np.zeros(41, np.uint8)[1:].view(np.uint32)
    for wrong in (values.astype(">u4"), values.astype(object), unaligned):
        with pytest.raises(TypeError, match="A kernel takes"):
            grouping.fetch(wrong, places, target)
    target.flags.writeable = False
    with pytest.raises(TypeError, match="read-only"):
        grouping.fetch(values, places, target)


def test_bounds_checks_can_be_turned_on():
    script = """
import numpy as np
from fasteval.kernels.grouping import fetch
try:
    fetch(np.zeros(4)[:2], np.array([2]), np.zeros(1))
except IndexError as error:
    print(error)
"""
    checked, unchecked = start("-c", script, NUMBA_BOUNDSCHECK=1), start("-c", script)
    assert (finish(checked), finish(unchecked)) == ("The kernel fetch used an index that is out of bounds.", "")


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


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is elsewhere")
def test_the_cache_goes_to_the_first_folder_that_can_be_written(tmp_path):
    shutil.copytree(ROOT / "fasteval", tmp_path / "fasteval", ignore=shutil.ignore_patterns("__pycache__"))
    script = f"import sys; sys.path.insert(0, {str(tmp_path)!r})" + SCORE.format(dtype="f8")
    # Permissions do not bind root, so files stand where the folders would go.
    (blocked := tmp_path / "fasteval/kernels/__pycache__").touch()
    for home, compilations in ((blocked, ["1", "1"]), (tmp_path / "cache", ["1", "0"])):
        assert [finish(start("-B", "-c", script, XDG_CACHE_HOME=home)) for _ in range(2)] == compilations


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
