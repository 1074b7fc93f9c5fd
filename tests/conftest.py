import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from fasteval.io.read import Input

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
    from click.testing import CliRunner

    from fasteval.cli.commands import app

    monkeypatch.chdir(tmp_path)
    return lambda *words, **how: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False, **how)


@pytest.fixture
def small_blocks(monkeypatch):
    """Cuts text into blocks of a few lines, so that a small file meets every seam of a large one."""
    monkeypatch.setattr("fasteval.io.text.BLOCK_BYTES", 97)
    monkeypatch.setattr("fasteval.io.text._HEAD_BYTES", 400)


@pytest.fixture(params=["one shard", "many batches and shards", "on disk"])
def engine(request, monkeypatch):
    """Keywords for a job, which put its rows in this engine. Small inputs then meet every seam of large ones."""
    if request.param != "one shard":
        monkeypatch.setattr(Input, "frames", _in_small_frames(Input.frames))
        monkeypatch.setattr("fasteval.engine.local.SHARD_ROWS", 300)
        monkeypatch.setattr("fasteval.splits.quantile.FEW_TIMES", 1)
    return {"memory": "60KB"} if request.param == "on disk" else {}


def _in_small_frames(frames):
    def small(*arguments):
        for frame in frames(*arguments):
            yield from frame.iter_slices(max(97, frame.height // 20))

    return small
