import inspect
import json
import os
import shlex
import subprocess
import sys

import click
import polars as pl
import pytest

import fasteval as fe
from fasteval.cli.commands import app
from tests import reference

RATINGS = reference.ratings()


@pytest.fixture
def files(tmp_path):
    RATINGS.to_csv(tmp_path / "r.csv", index=False)
    reference.predictions(RATINGS).to_parquet(tmp_path / "svd.parquet")
    reference.recommendations(RATINGS).to_csv(tmp_path / "als.csv", index=False)
    return tmp_path


@pytest.mark.parametrize("name", ["evaluate", "score", "rank", "describe", "split", "trend"])
def test_a_command_has_its_functions_options(name):
    options = {parameter.name for parameter in app.commands[name].params} - {
        "json",
        "markdown",
        "latex",
    }
    assert options == set(inspect.signature(getattr(fe, name)).parameters)


@pytest.mark.parametrize(
    "line",
    [
        "demo --model user-mean",
        "evaluate r.csv --model constant:-1 --split time --at 2017-10-01 --audit --unrated=-1 --scale 0:5:0.5",
        "score r.csv mine=svd.parquet svd.parquet --train r.csv --model item-mean --by rating",
        "rank r.csv als.csv -k 5 -k 10 --like 4",
        "describe r.csv r.csv",
    ],
)
def test_the_command_in_a_report_repeats_it(cli, files, line):
    first = json.loads(cli(*line.split(), "--json").stdout)
    reference.assert_agrees(json.loads(cli(*shlex.split(first["repeat"])[1:], "--json").stdout), first)


def test_exit_statuses_and_streams(cli, files):
    passed, failed = (
        cli("score", "r.csv", "svd.parquet", "--require", f"rmse<={limit}", "--json") for limit in (9, 0.1)
    )
    assert (passed.exit_code, passed.stderr) == (0, "")
    assert (failed.exit_code, json.loads(failed.stdout)["checks"][0]["passed"]) == (1, False)
    assert failed.stderr.startswith("Failed: svd: rmse is")
    bad = cli("evaluate", "\x1b[2Jnone.csv")
    assert (bad.exit_code, bad.stdout, bad.stderr) == (
        2,
        "",
        "Error: \\x1b[2Jnone.csv: no such file or folder.\n",
    )
    assert cli("evaluate", "r.csv", "--seed", "x").exit_code == 2


def test_outputs_never_replace_inputs_and_replace_others_only_by_force(cli, files):
    before = {path: path.read_bytes() for path in files.iterdir()}
    (files / "link.csv").symlink_to("r.csv")
    assert "is an input" in cli("evaluate", "r.csv", "--save-predictions", "link.csv", "--force").stderr
    assert "--force" in cli("evaluate", "r.csv", "--save-predictions", "als.csv").stderr
    assert cli("evaluate", "r.csv", "--save-predictions", "als.csv", "--force", "--scale", "1:2").exit_code == 2
    assert cli("evaluate", "r.csv", "--save-predictions", "new/p.csv", "--require", "nonsense<1").exit_code == 2
    (files / "link.csv").unlink()
    assert {path: path.read_bytes() for path in files.iterdir()} == before
    assert cli("evaluate", "r.csv", "--save-predictions", "als.csv", "--force").exit_code == 0
    assert pl.read_csv(files / "als.csv").height == 60


@pytest.mark.parametrize("name", ["d.csv", "d.parquet", "d.jsonl", "d.arrow", "d.tsv"])
def test_generate_writes_a_dump_that_reads_back(cli, tmp_path, name):
    assert cli("generate", name, "--rows", 5000, "--items", 400, "--ids", "text", "--order", "shuffled").exit_code == 0
    report = fe.describe(tmp_path / name)
    assert (report.rows, report.repeated_pairs) == (5000, 0)
    assert "--force" in cli("generate", name, "--rows", 5).stderr


def test_help_loads_no_engine():
    script = "import sys, fasteval.cli.commands; print({'polars', 'numpy', 'numba', 'rich'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_cached_kernels_run_in_a_new_process_without_the_oracles(files):
    script = """
import sys, fasteval as fe
fe.evaluate("r.csv", split="last", audit=True), fe.evaluate("r.csv"), fe.describe("r.csv", memory="60KB")
fe.score("r.csv", "svd.parquet"), fe.rank("r.csv", "als.csv")
print({"pandas", "sklearn"} & set(sys.modules))
"""
    for _ in range(2):
        run = subprocess.run([sys.executable, "-c", script], cwd=files, capture_output=True, text=True)
        assert (run.stdout, run.stderr) == ("set()\n", "")


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_the_first_run_says_that_it_compiles(tmp_path):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "fasteval", "demo", "--json"]
    run = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    )
    shown = os.read(ours, 10_000)
    os.close(ours), os.close(theirs)
    assert shown.count(b"Compiling") == 1
    assert json.loads(run.stdout)["best"] == "bias"


@pytest.mark.parametrize("option", ["--at 2017-01-01", "--against a.json", "--seed 1"])
def test_an_option_that_takes_one_value_is_refused_twice(cli, files, option):
    run = cli("evaluate", "r.csv", *option.split(), *option.split())
    assert (run.exit_code, run.stderr) == (2, f"Error: {option.split()[0]} takes one value, but was given 2 times.\n")


@pytest.mark.parametrize(
    "error", [KeyError("a"), pl.exceptions.PanicException("a\nb"), click.Abort(), EOFError(), SystemExit(1)]
)
def test_an_unexpected_exception_has_a_status_of_its_own(cli, monkeypatch, error):
    def fail(**_):
        raise error

    monkeypatch.setattr(fe, "demo", fail)
    run = cli("demo")
    assert (run.exit_code, run.stderr.count("\n")) == (3, 1)
    assert run.stderr.startswith(f"Unexpected error: {type(error).__name__}")


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("--help", 0),
        ("--help >&- 2>&- <&-", 0),
        ("evaluate --nonsense 2>&1", 2),
        ("describe - <&- 2>&-", 2),
        ("score r.csv svd.parquet", 0),
        ("score r.csv svd.parquet --json --require 'rmse<0' 2>&1", 1),
    ],
)
def test_closed_pipes_and_streams_change_no_status(files, line, status):
    reader, writer = os.pipe()
    os.close(reader)
    command = f"{shlex.quote(sys.executable)} -m fasteval {line}"
    run = subprocess.run(command, shell=True, cwd=files, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (status, b"")


@pytest.mark.parametrize("name", ["a=" + "b" * 300, "\udcff=\udcfe.csv"])
def test_an_odd_path_gets_a_message(cli, files, name):
    for words in ([name], ["svd.parquet", "--against", name]):
        run = cli("score", "r.csv", *words)
        assert (run.exit_code, run.stderr[:6]) == (2, "Error:")
