"""Runs the examples: each page's Python blocks and `fasteval` lines, in order, and the `>>>` lines of docstrings.

A console block that starts with `$ fasteval` shows how that command's output begins.
"""

import doctest
import importlib
import inspect
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fasteval as fe

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
MODULES_WITH_EXAMPLES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for file in sorted(ROOT.glob("fasteval/**/*.py"))
    if re.search(r"^ *>>> ", file.read_text("utf-8"), re.MULTILINE)
]


def examples(page):
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            yield language, code, ""
        elif language == "sh":
            yield from ((language, line, "") for line in code.splitlines() if line.startswith("fasteval "))
        elif code.startswith("$ fasteval "):
            command, _, shown = code.removeprefix("$ ").partition("\n")
            yield language, command, shown


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_examples_run(page, cli, tmp_path, request):
    if "ml-latest-small/ratings.csv" in page.read_text("utf-8"):
        (tmp_path / "ml-latest-small").symlink_to(request.getfixturevalue("real_data") / "ml-latest-small")
    names = {}
    for language, code, shown in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        command, _, target = code.partition(" > ")
        result = cli(*shlex.split(command, comments=True)[1:])
        assert result.exit_code == 0, f"{code}\n{result.stderr}"
        assert result.stdout.split()[: len(shown.split())] == shown.split(), code
        if target:
            (tmp_path / target).write_text(result.stdout)


@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_docstring_examples_hold(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fe.generate("ratings.csv", rows=5000)
    results = doctest.testmod(importlib.import_module(module), globs={"fe": fe, "pl": pl, "np": np}, verbose=False)
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(",", "").replace(" ", "-") for heading in headings]


PUBLIC = {
    **{name: getattr(fe, name) for name in fe.__all__},
    **{f"metrics.{name}": getattr(fe.metrics, name) for name in fe.metrics.__all__},
    **{f"Report.{name}": getattr(fe.Report, name) for name in vars(fe.Report) if not name.startswith("_")},
}


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_name_has_an_example(name):
    assert ">>> " in (PUBLIC[name].__doc__ or "")


@pytest.mark.parametrize("name", [name for name in fe.__all__ if PUBLIC[name].__module__.startswith("fasteval.jobs.")])
def test_help_lists_every_parameter(name):
    listed = re.findall(r"^    (\w+): ", inspect.getdoc(PUBLIC[name]), re.MULTILINE)
    assert sorted(listed) == sorted(inspect.signature(PUBLIC[name]).parameters)
