"""Outputs never replace an input or another run's files, and keep text as text."""

import os
import stat
import sys

import polars as pl
import pytest

import fasteval as fe
from fasteval.io.write import Outputs, write_table


@pytest.fixture
def ratings(tmp_path):
    fe.generate(file := tmp_path / "r.csv", rows=500)
    return file


def test_redirected_standard_input_is_never_replaced(ratings, monkeypatch):
    before = ratings.read_bytes()
    with ratings.open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        with pytest.raises(fe.OutputError, match="is an input"):
            fe.evaluate("-", save_predictions=ratings, force=True)
    assert ratings.read_bytes() == before


@pytest.mark.parametrize(
    "scan",
    [
        pl.scan_csv,
        lambda file: pl.scan_csv(file.parent / "*.csv").filter(pl.nth(2) > 0),
        lambda file: [pl.concat([pl.read_csv(file).lazy(), pl.scan_csv(file.read_bytes()), pl.scan_csv(file)])],
    ],
)
def test_a_scanned_file_is_never_replaced(ratings, scan):
    ratings.with_name("a.csv").write_bytes(before := ratings.read_bytes())
    with pytest.raises(fe.OutputError, match="is an input"):
        fe.evaluate(scan(ratings), save_predictions=ratings, force=True)
    assert ratings.read_bytes() == before
    (other := ratings.with_name("other.tsv")).touch()
    fe.evaluate(scan(ratings), models=["bias"], save_predictions=other, force=True)
    assert other.stat().st_size


def test_the_later_of_two_runs_writes_nothing(tmp_path):
    slow = Outputs([], force=False)
    for name in ("own", "shared"):
        slow.claim(tmp_path / name).write_text("slow")
    with Outputs([], force=False) as quick:
        quick.claim(tmp_path / "shared").write_text("quick")
    with pytest.raises(fe.OutputError, match=r"shared already exists.*--force"), slow:
        pass
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"shared": "quick"}


@pytest.mark.skipif(os.name != "posix", reason="needs permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_mode(ratings, mode):
    ratings.chmod(mode)
    with Outputs([], force=True) as outputs:
        draft = outputs.claim(ratings)
        draft.write_text("new")
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    assert (ratings.read_text(), stat.S_IMODE(ratings.stat().st_mode)) == ("new", mode)


@pytest.mark.parametrize("form", ["csv", "tsv", "parquet"])
def test_titles_stay_text_and_ids_stay_exact(tmp_path, form):
    formulas, plain = ["=SUM(A1:A9)", "+1", "-30-", "@home", " =1"], ["Up", "E=mc2", None]
    rows = pl.DataFrame({"item": formulas + plain, "title": formulas + plain, "error": -1.5})
    write_table(rows.lazy(), file := tmp_path / "saved", form, prose=["title"])
    if form == "parquet":
        assert pl.read_parquet(file).equals(rows)
    else:
        marked = pl.Series([f"'{title}" for title in formulas] + plain)
        assert pl.read_csv(file, separator="," if form == "csv" else "\t").equals(rows.with_columns(title=marked))
