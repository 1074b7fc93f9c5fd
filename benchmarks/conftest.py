"""The suite's options, and the fixtures that make a case's inputs and keep its result."""

import os
import shutil
from pathlib import Path

import pytest

from benchmarks.case import at_size
from benchmarks.cases import GROUPS
from benchmarks.data import Dump
from benchmarks.options import add_options
from benchmarks.sides import Process
from benchmarks.table import Table

# At the tiny size, starting this one would take longer than all of a dozen other cases.
SLOW_STARTER = "ranx"

_OWN_DUMP, _TABLE = pytest.StashKey[Dump | None](), pytest.StashKey[Table]()


def pytest_addoption(parser):
    add_options(parser.getgroup("fasteval").addoption)


def pytest_configure(config):
    option = config.option
    option.data = option.data.resolve()
    own = config.stash[_OWN_DUMP] = option.ratings and Dump.own(option.data, option.ratings)
    groups = {title: at_size(cases, option.size, own and own.rows) for title, cases in GROUPS.items()}
    config.stash[_TABLE] = Table(own.shape if own else option.size, groups)


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        option = metafunc.config.option
        cases = [
            case
            for case in metafunc.config.stash[_TABLE].cases
            if not case.on_request or option.all or case.title in option.keyword
        ]
        metafunc.parametrize("case", cases, ids=lambda case: case.name)


def pytest_terminal_summary(config):
    if config.option.write:
        config.stash[_TABLE].write()


@pytest.fixture
def sides(case, pytestconfig):
    option = pytestconfig.option
    sides = case.sides(pytestconfig.stash[_OWN_DUMP] or Dump.synthetic(option.data, case.rows, case.shape))
    apart = {name: side.runs_in for name, side in sides.items() if isinstance(side, Process) and side.runs_in}
    if option.size == "tiny":  # This size installs nothing.
        sides = {name: side for name, side in sides.items() if name not in (SLOW_STARTER, *apart)}
    else:
        for environment in apart.values():
            environment.create()
        if not option.setuponly:
            _settle(sides)
    yield sides
    for scratch in ("output", "cold-cache"):
        shutil.rmtree(option.data / scratch, ignore_errors=True)


@pytest.fixture
def record(case, pytestconfig, capsys):
    def keep(result):
        pytestconfig.stash[_TABLE].keep(result)
        with capsys.disabled():
            print("\n" + Table.row(case, result), end=" ", flush=True)

    return keep


def _settle(sides):
    """Finish writing the inputs and read them once, so that the first side pays for neither."""
    os.sync()
    processes = [side for side in sides.values() if isinstance(side, Process)]
    for path in {argument for side in processes for argument in side.arguments if isinstance(argument, Path)}:
        if path.is_file():
            with path.open("rb", buffering=0) as file:
                while file.read(1 << 20):
                    pass
