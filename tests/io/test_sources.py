"""Every row of an input's files is read once, or the run stops."""

import bz2
import gzip
import io
import json
import lzma
import os
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fasteval as fe
from fasteval.io.read import Input
from fasteval.io.request import Request
from fasteval.kernels.threads import Pool

HEADER = b"user,item,rating\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs links and permissions")


def lines(count, first=0):
    return "".join(f"{row % 50},{row},{row % 5 + 1}\n" for row in range(first, first + count)).encode()


def put(file, count=10):
    file.parent.mkdir(parents=True, exist_ok=True)
    rows = pl.read_csv(HEADER + lines(count))
    write = {".parquet": rows.write_parquet, ".arrow": rows.write_ipc}.get(file.suffix, rows.write_csv)
    write(data := io.BytesIO())
    file.write_bytes(gzip.compress(data.getvalue()) if file.suffix == ".gz" else data.getvalue())
    return file


@pytest.mark.parametrize("name", ["Licensed_Toys.csv", "License_Plates.txt", "licence.csv", "Readme", "~$r.csv"])
def test_a_table_is_not_taken_for_a_paper(tmp_path, name):
    put((folder := tmp_path / "dump") / "Books.csv")
    put(folder / name)
    for paper in ("LICENSE", "LICENSE-MIT", "README.txt", "readme_en.html", "checksums.sha1", "~$book.xlsx"):
        (folder / paper).write_text("Terms of use\n\nYou may use this, as it is, for research.\n")
    archive = shutil.make_archive(tmp_path / "packed", "zip", folder)
    assert [fe.describe(source).rows for source in (folder, folder / "*", archive)] == [20, 20, 20]


@pytest.mark.parametrize("pattern", ["", "*", "*/*.csv", "**/*.csv", "*/1.csv"])
def test_an_unreadable_folder_stops_the_run(tmp_path, monkeypatch, pattern):
    put(tmp_path / "open/1.csv")
    put(tmp_path / "shut/1.csv")
    scandir = os.scandir

    def guarded(folder):  # Permissions do not bind the superuser.
        if Path(folder).name == "shut":
            raise PermissionError(13, "Permission denied", str(folder))
        return scandir(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", guarded)
        with pytest.raises(fe.InputError, match=r"shut.? cannot be read: Permission denied"):
            fe.describe(tmp_path / pattern)


@posix
def test_a_file_with_several_names_is_read_once(tmp_path):
    put(tmp_path / "day=1/r.csv")
    put(tmp_path / "day=2/r.csv", 20)
    (tmp_path / "current").symlink_to("day=2")
    (tmp_path / "a-latest.csv").symlink_to("day=2/r.csv")
    for source in (tmp_path, tmp_path / "*", tmp_path / "**/*.csv", sorted(tmp_path.glob("*/r.csv"))):
        assert fe.describe(source).rows == 30
    (tmp_path / "day=1/loop").symlink_to(tmp_path)
    assert "a-latest.csv is the same file as" in fe.describe(tmp_path).notes[0]


@pytest.mark.parametrize("copy", ["2.csv.gz", "2.parquet"])
def test_a_part_beside_its_copy_stops_the_run(tmp_path, copy):
    files = [put(tmp_path / name) for name in ("1.csv", "2.csv", copy)]
    for source in (tmp_path, tmp_path / "*", files):
        with pytest.raises(fe.InputError, match=rf"{copy} look like two copies"):
            fe.describe(source)
    assert fe.describe(files[:2]).rows == 20
    files[2].rename(tmp_path / f"other-{copy}")
    assert fe.describe(tmp_path).rows == 30


def test_a_hidden_sheet_is_left_out(tmp_path):
    with pd.ExcelWriter(file := tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        for name in ("New", "Backup"):
            pd.read_csv(put(tmp_path / "r.csv")).to_excel(book, sheet_name=name, index=False)
        book.sheets["Backup"].hide()
    report = fe.describe(file)
    assert report.rows == 10
    assert report.notes[0].endswith("were not read: Backup.")


@pytest.mark.parametrize(
    ("marker", "advice"),
    [
        ("_delta_log/0.json", "Delta.*scan_delta"),
        ("metadata/v1.metadata.json", "Iceberg.*scan_iceberg"),
        (".hoodie/hoodie.properties", "Hudi.*Spark"),
    ],
)
def test_a_versioned_table_is_refused(tmp_path, marker, advice):
    table = tmp_path / "lake/table"
    files = [put(table / f"data/{part}.parquet") for part in range(2)]
    put(table / marker)
    archive = shutil.make_archive(tmp_path / "packed", "zip", table)
    for source in (table, table.parent, table / "data", table / "data/*.parquet", files, archive):
        with pytest.raises(fe.InputError, match=advice):
            fe.describe(source)
    assert fe.describe(files[0]).rows == 10


@pytest.mark.parametrize("padding", [0, 4, 200_000])
@pytest.mark.parametrize("pack", [lzma.compress, bz2.compress, gzip.compress])
def test_every_stream_is_read(tmp_path, pack, padding):
    streams = [pack(HEADER + lines(12_000)), pack(b""), pack(lines(24_000, 12_000)), b""]
    (file := tmp_path / "r.dat").write_bytes(bytes(padding).join(streams))
    assert fe.describe(file).rows == 36_000


@pytest.mark.parametrize(
    "damage", [lambda data: b"?" + data[1:], lambda data: data[:20] + data[30:], lambda data: data[:3]]
)
@pytest.mark.parametrize(
    "pack", [lzma.compress, bz2.compress, gzip.compress, partial(pa.compress, codec="zstd", asbytes=True)]
)
def test_a_damaged_later_stream_stops_the_run(tmp_path, pack, damage):
    (file := tmp_path / "r.dat").write_bytes(pack(HEADER + lines(99)) + damage(pack(lines(99))))
    with pytest.raises(fe.InputError, match=r"r\.dat cannot be read"):
        fe.describe(file)


@pytest.mark.parametrize("rows_after", [500, 1000, 2000])
def test_a_file_that_changes_while_it_is_read_stops_the_run(tmp_path, small_blocks, rows_after):
    os.utime(file := put(tmp_path / "r.csv", 1000), (0, 0))
    given = Input(file, Request("ratings", ("user", "item", "rating")), {})
    put(file, rows_after)
    with pytest.raises(fe.InputError, match="changed while it was being read"), Pool(2) as pool:
        list(given.frames(pool))


@pytest.mark.parametrize("ending", [".csv", ".parquet", ".arrow"])
@pytest.mark.parametrize(
    "name", ["~$r", pytest.param("caf\udce9", marks=pytest.mark.skipif(sys.platform != "linux", reason="UTF-8 only"))]
)
def test_any_name_is_read_and_written(cli, tmp_path, name, ending):
    put(tmp_path / f"r{ending}", 3000).rename(file := name + ending)
    (tmp_path / name).mkdir()
    assert fe.score(file, file).to_dict()["rows"]["test"] == 3000
    saved = f"{name}/{file}"
    fe.evaluate(file, models=["bias"], save_predictions=saved, memory="60KB", temp_dir=name)
    assert fe.describe(saved).rows == 300


@pytest.mark.parametrize("predictions", ["./-r.csv", "-r.csv", "mine=-r.csv", "-m=-r.csv"])
def test_the_repeat_command_takes_a_file_that_looks_like_an_option(cli, tmp_path, predictions):
    put(tmp_path / "-r.csv")
    put(tmp_path / "truth.csv")
    first = json.loads(cli("score", "--json", "--train=-r.csv", "--", "truth.csv", predictions).stdout)
    _, command, *words = shlex.split(first["repeat"])
    assert json.loads(cli(command, "--json", *words).stdout) == first
