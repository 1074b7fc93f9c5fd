import errno
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import fasteval as fe
from fasteval.engine import budget, local
from tests import reference
from tests.reference import assert_agrees

RATINGS = reference.ratings(3000, users=300, text=True)
JOBS = {
    "evaluate": lambda **how: fe.evaluate(RATINGS, split="kfold", folds=2, audit=True, by="item-popularity", **how),
    "score": lambda **how: fe.score(RATINGS, reference.predictions(RATINGS)[9:], missing="drop", by="month", **how),
    "rank": lambda **how: fe.rank(RATINGS, reference.recommendations(RATINGS), like=4, train=RATINGS[:99], **how),
    "describe": lambda **how: fe.describe(RATINGS, **how),
}


def assert_same_report(budgeted, free):
    expected = free.to_dict()
    assert "cannot be kept" in budgeted.notes[-1]
    expected["notes"].append(budgeted.notes[-1])
    assert_agrees(budgeted.to_dict(), expected)


@pytest.mark.parametrize("job", JOBS)
def test_a_tiny_budget_gives_the_same_report_from_private_files(job, tmp_path, monkeypatch):
    seen, run = [], local.LocalShards.run

    def watched(shards, step):
        seen.append((shards.count, {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")}))
        return run(shards, step)

    monkeypatch.setattr(local.LocalShards, "run", watched)
    assert_same_report(JOBS[job](memory="30KB", temp_dir=tmp_path), JOBS[job]())
    assert seen[0][0] > 5
    assert seen[0][1] == {0}
    assert list(tmp_path.iterdir()) == []


def test_ids_may_turn_to_text_after_rows_have_spilled():
    early = reference.ratings(3000, users=300)
    parts = [early, early[:50].assign(user="u7", item=10**12)]
    assert_same_report(fe.evaluate(parts, memory="100KB"), fe.evaluate(parts))


def test_a_user_or_an_item_table_that_does_not_fit_is_refused(tmp_path):
    with pytest.raises(fe.LimitError, match="one user's"):
        fe.describe(pd.DataFrame({"user": [1] * 200_000, "item": 1, "rating": 3}), memory="100KB", temp_dir=tmp_path)
    with pytest.raises(fe.LimitError, match="table of items"):
        fe.describe(pd.DataFrame({"user": range(200_000), "item": range(200_000), "rating": 3}), memory="100KB")
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_is_explained_and_leaves_nothing(tmp_path, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr("tempfile.mkstemp", full)
    with pytest.raises(fe.OutputError, match=r"No space left.*--temp-dir"):
        fe.split(RATINGS, out=tmp_path / "out", memory="100KB", temp_dir=tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_removes_spill_files_and_drafts(tmp_path, stop):
    stop = signal.Signals[stop]
    command = [
        "-m",
        "fasteval",
        "split",
        "-",
        "--out",
        tmp_path / "out",
        "--memory",
        "1MB",
        "--temp-dir",
        tmp_path,
    ]
    rows = "".join(f"{row},{row % 99},3\n" for row in range(100_000)).encode()
    with subprocess.Popen(
        [sys.executable, *command],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),  # A background shell or nohup ignores it.
    ) as run:
        deadline = time.monotonic() + 60
        while not list(tmp_path.glob("fasteval-*/*")) and time.monotonic() < deadline:
            run.stdin.write(rows)
            run.stdin.flush()
        run.send_signal(stop)
        assert b"Traceback" not in run.communicate(timeout=60)[1]
    assert run.returncode == 128 + stop
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "size"), [("2GB", 2 * 10**9), ("1.5 gib", 3 << 29), ("512M", 512 * 10**6), (4096, 4096)]
)
def test_sizes(text, size):
    assert budget.parse_size(text) == size


@pytest.mark.parametrize(
    ("membership", "folder", "file", "used"),
    [
        ("0::/jobs/one", "jobs", "memory.max", "anon"),
        ("0::/jobs/one", "jobs/one", "memory.high", "anon"),
        ("4:memory:/gone", "memory", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_containers_limit_counts_less_what_it_holds(tmp_path, membership, folder, file, used):
    files = {
        "proc/self/cgroup": membership,
        f"sys/fs/cgroup/{folder}/{file}": "9000000",
        f"sys/fs/cgroup/{folder}/memory.stat": f"file 5000000\n{used} 2000000",
        "sys/fs/cgroup/memory.max": "max",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    assert budget.available_memory(tmp_path) == 7_000_000
