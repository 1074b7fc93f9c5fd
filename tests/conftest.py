import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from fasteval.shards import load
from fasteval.shards.memory import MemoryShards
from fasteval.shards.shard import by_user

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if "FASTEVAL_DATA" not in os.environ:
        pytest.skip("FASTEVAL_DATA does not name a folder of real ratings")
    return Path(os.environ["FASTEVAL_DATA"])


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    from typer.testing import CliRunner

    from fasteval.cli.commands import app

    monkeypatch.chdir(tmp_path)
    return lambda *words, **how: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False, **how)


@pytest.fixture
def small_blocks(monkeypatch):
    """Cuts text into blocks of a few lines, so that a small file meets every seam of a large one."""
    monkeypatch.setattr("fasteval.io.text.BLOCK_BYTES", 97)
    monkeypatch.setattr("fasteval.io.text._HEAD_BYTES", 400)


@pytest.fixture(params=["one shard", "three shards", "on disk"])
def engine(request, monkeypatch):
    """Keywords for a job, which put its rows in this engine."""
    if request.param == "three shards":
        monkeypatch.setattr(load, "_local", _three_shards)
    return {"memory": "60KB"} if request.param == "on disk" else {}


def _three_shards(frames, plan, stack):
    whole = load.in_memory(list(load._numbered(frames)), plan)
    cut = {table: by_user(whole.shards[0][table], 3) for table in whole.schemas}
    shards = [{table: rows[starts[at] : starts[at + 1]] for table, (rows, starts) in cut.items()} for at in range(3)]
    return MemoryShards(whole.schemas, shards, plan.budget)
