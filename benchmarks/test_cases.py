"""Runs each case: the sides take turns, their answers are compared, and the times are kept."""

import os
import time
from pathlib import Path
from statistics import median

from benchmarks.answers import differences
from benchmarks.case import CALLING_THREAD, OURS, PARSER, Result
from benchmarks.cases import CASES
from benchmarks.pages import HEADLINES
from benchmarks.sides import Call
from benchmarks.table import Table

# Outside the headline cases, a peer takes no more turns once it has run for this long.
PATIENCE_SECONDS = 4
# Polars' allocator keeps freed memory for this long. A call that reused it would seem to need none.
RELEASE_SECONDS = 1.3


def test_case(case, sides, benchmark, record):
    samples = {name: [] for name in sides}
    in_process = isinstance(sides[OURS], Call)

    def turn(name):
        if in_process and case.rows > 10**6 and not samples[name]:
            time.sleep(RELEASE_SECONDS)
        compiled = _compiled_kernels()
        sample = sides[name]()
        # Compiling has a case of its own, and would swamp any other that has one round.
        if benchmark.enabled and compiled != _compiled_kernels():
            sample = sides[name]()
        samples[name].append(sample)

    def others():
        for name in sides:
            is_owed = case.name in HEADLINES and len(samples[name]) < 3
            if name != OURS and (is_owed or sum(sample.seconds for sample in samples[name]) < PATIENCE_SECONDS):
                turn(name)

    rounds = case.rounds or (1 if case.rows >= 10**8 and case.name not in HEADLINES else 3 if case.rows > 10**6 else 5)
    benchmark.pedantic(lambda: turn(OURS), setup=others, rounds=rounds)

    needs = samples[OURS][0].needs  # A refusal has no answer, and so no peers.
    peers = [] if needs else [name for name in sides if name not in (OURS, PARSER, CALLING_THREAD, *case.yardsticks)]
    for name in peers:
        theirs = samples[name][0].answer
        assert theirs is not None
        wrong = list(differences(samples[OURS][0].answer, theirs))
        assert not wrong, f"fasteval and {name} disagree:\n" + "\n".join(wrong[:10])

    shares = [sample.answer for sample in samples.pop(CALLING_THREAD, [])]
    assert all(0 < share < 1.01 for share in shares)  # The two clocks are read a moment apart.
    seconds = {name: median(sample.seconds for sample in taken) for name, taken in samples.items()}
    memory = {name: max(sample.memory or 0 for sample in taken) for name, taken in samples.items()}
    share, spilled = median(shares) if shares else None, samples[OURS][0].spilled
    result = Result(case.name, case.rows, seconds, memory, peers, in_process, share, spilled, needs)
    benchmark.extra_info.update(seconds=seconds, memory=memory, calling_share=share, spilled=spilled, needs=needs)
    if benchmark.enabled:
        record(result)


def _compiled_kernels():
    folder = os.environ.get("NUMBA_CACHE_DIR")
    return folder and {(file, file.stat().st_mtime_ns) for file in Path(folder).rglob("*.*")}


def test_a_row_shows_the_floor_the_calling_thread_and_the_spill():
    (case,) = (case for case in CASES if case.name == "evaluate-parquet-random-split-100M")
    seconds, memory = {OURS: 2, "Polars": 7, PARSER: 1.6}, {OURS: 6e8, "Polars": 1e9, PARSER: 1e8}
    row = Table.row(case, Result(case.name, case.rows, seconds, memory, ["Polars"], False, 0.04, 3e9))
    assert "| 600 MB (0.60×) | Polars 7.00 s (1.00 GB) | 3.50× |" in row
    assert "| 1.25× the parser alone (1.60 s); 4.0% on the calling thread; 3.00 GB spilled |" in row
    assert row.endswith("| **missed** 0.5× the memory |")


def test_every_headline_is_a_case():
    assert HEADLINES.keys() <= {case.name for case in CASES}


def test_the_check_sees_a_wrong_answer():
    ours = {"n": 10**12, "rmse": 1.0, "confusion": [[1, 2]], "more": 0}
    assert not list(differences(ours, {"n": 10**12, "rmse": 1 + 1e-12, "confusion": [[1, 2]]}))
    for theirs in (
        {"n": 10**12 + 1},
        {"rmse": 1 + 1e-8},
        {"confusion": [[1]]},
        {"mae": 1.0},
        {"rmse": {"about": 1.001}},
    ):
        assert list(differences(ours, theirs))
