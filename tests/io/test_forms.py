"""Any table, written in any supported form, reads back the same."""

import bz2
import csv
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import fasteval as fe

NAMES = ["userId", "movieId", "rating"]
ROWS = [(1, 31, 2.5), (1, 1029, 3.0), (2, 31, 5.0), (3, 7, 0.5)]


def text(rows, separator=",", header=True, end="\n", **dialect):
    csv.writer(out := io.StringIO(), delimiter=separator, lineterminator=end, **dialect).writerows(
        [NAMES] * header + rows
    )
    return out.getvalue().encode()


def frame(rows):
    return pl.DataFrame([[str(user), str(item), rating] for user, item, rating in rows], NAMES, orient="row")


def written(method, rows):
    getattr(frame(rows), method)(out := io.BytesIO())
    return out.getvalue()


def zipped(**members):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(f"dump/{name}.csv", data)
    return out.getvalue()


def objects(rows):
    return [dict(zip(NAMES, row, strict=True)) for row in rows]


FORMS = {
    "comma": text,
    "tab": lambda rows: text(rows, "\t"),
    "pipe without a header": lambda rows: text(rows, "|", header=False),
    "spaces": lambda rows: text(rows, " ").replace(b" ", b"   "),
    "colons": lambda rows: text(rows, "\t", header=False).replace(b"\t", b"::"),
    "decimal commas": lambda rows: text([(*row[:2], str(row[2]).replace(".", ",")) for row in rows], ";"),
    "quoted with a mark and CRLF": lambda rows: b"\xef\xbb\xbf" + text(rows, end="\r\n", quoting=csv.QUOTE_ALL),
    "CR": lambda rows: text(rows, end="\r"),
    "padded": lambda rows: text(rows).replace(b",", b" , "),
    "no last line end": lambda rows: text(rows)[:-1],
    "item blocks": lambda rows: "".join(
        f"{item}:\n{user},{rating},2005-01-01\n" for user, item, rating in rows
    ).encode(),
    "JSON Lines": lambda rows: "\n".join(map(json.dumps, objects(rows))).encode(),
    "JSON": lambda rows: json.dumps(objects(rows), indent=1).encode(),
    **{
        f"pandas' JSON by {orient}": lambda rows, orient=orient: frame(rows).to_pandas().to_json(orient=orient).encode()
        for orient in ("columns", "index", "split")
    },
    "Parquet": lambda rows: written("write_parquet", rows),
    "Arrow": lambda rows: written("write_ipc", rows),
    "Arrow stream": lambda rows: written("write_ipc_stream", rows),
    "Excel": lambda rows: written("write_excel", rows),
    "gzip": lambda rows: gzip.compress(text(rows)),
    "bz2": lambda rows: bz2.compress(text(rows)),
    "xz": lambda rows: lzma.compress(written("write_parquet", rows)),
    "zstd": lambda rows: pa.compress(text(rows), "zstd", asbytes=True),
    "zip": lambda rows: zipped(movies=b"movieId,title\n1,Up\n", ratings=text(rows), README=b"Hello"),
}

IDS = st.integers(11, 99) | st.integers(2**62, 2**66) | st.sampled_from(["007", "1e5", "1.10", "a7", "é", "+7", "-3"])
TABLES = st.lists(st.tuples(IDS, IDS, st.integers(1, 10).map(lambda half: half / 2)), min_size=2, max_size=60)


def read(source, **options):
    found = fe.scan_ratings(source, **options).collect()
    return found.select(pl.col("user", "item").cast(pl.String), "rating").rows()


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=10)
@given(rows=TABLES)
def test_every_form_reads_back_the_same(form, rows, tmp_path, small_blocks):
    (file := tmp_path / "r[1].dat").write_bytes(FORMS[form](rows))
    assert read(file) == frame(rows).rows()


def cells(lists, header, write):
    return text([header, *((user, write(items)) for user, items in lists.items())], header=False)


def lines(lists, line):
    return "".join(
        line.format(user=user, item=item, rank=rank, score=1 / rank) + "\n"
        for user, items in lists.items()
        for rank, item in enumerate(items, 1)
    ).encode()


def scored(items):
    return {item: 1 / rank for rank, item in reversed(list(enumerate(items, 1)))}


def records(items):
    return [{"movieId": item, "rating": score} for item, score in scored(items).items()]


def parquet(lists, **columns):
    held = {name: list(map(write, lists.values())) for name, write in columns.items()}
    pl.DataFrame({"user": list(lists)} | held).write_parquet(out := io.BytesIO())
    return out.getvalue()


def json_lines(lists, write):
    return "\n".join(json.dumps({"user": user, "recs": write(items)}) for user, items in lists.items()).encode()


def numbered(lists):
    rows = [[user, *items, *[""] * (12 - len(items))] for user, items in lists.items()]
    return text([["user", *(f"item_{place}" for place in range(1, 13))], *rows], header=False)


LIST_FORMS = {
    "list column": lambda lists: parquet(lists, items=list),
    "structs": lambda lists: parquet(lists, recommendations=records),
    "parallel scores": lambda lists: parquet(
        lists, item_ids=lambda items: list(scored(items)), scores=lambda items: list(scored(items).values())
    ),
    "spaced": lambda lists: cells(lists, ["user_id", "predictions"], " ".join),
    "Python": lambda lists: cells(lists, ["user_id", "item_id"], str),
    "Python pairs": lambda lists: cells(lists, ["user", "recs"], lambda items: list(scored(items).items())),
    "NumPy": lambda lists: cells(lists, ["user", "recs"], lambda items: np.array2string(np.array(items), 30)),
    "NumPy scalars": lambda lists: cells(lists, ["user", "recs"], lambda items: list(np.array(items))),
    "JSON cells": lambda lists: cells(lists, ["user", "recs"], json.dumps),
    "numbered columns": numbered,
    "JSON Lines": lambda lists: json_lines(lists, list),
    "JSON Lines of objects": lambda lists: json_lines(lists, records),
    "JSON array": lambda lists: json.dumps([{"user": user, "items": items} for user, items in lists.items()]).encode(),
    "pandas' JSON": lambda lists: pd.DataFrame(lists.items(), columns=["user", "items"]).to_json().encode(),
    "keyed": lambda lists: json.dumps(lists, indent=1).encode(),
    "keyed scores": lambda lists: json.dumps({user: scored(items) for user, items in lists.items()}).encode(),
    "lines": lambda lists: text([[user, *items] for user, items in lists.items()], " ", header=False),
    "lines with commas": lambda lists: text([[user, *items] for user, items in lists.items()], header=False),
    "lines with a cell": lambda lists: text([[user, " ".join(items)] for user, items in lists.items()], "\t", False),
    "lines with a colon": lambda lists: "".join(
        f"{user}: {' '.join(items)}\n" for user, items in lists.items()
    ).encode(),
    "lines as printed": lambda lists: "".join(f"{user}: {list(items)}\n" for user, items in lists.items()).encode(),
    "TREC": lambda lists: lines(lists, "{user} Q0 {item} {rank} {score} mine"),
    "pairs in order": lambda lists: b"user,item\n" + lines(lists, "{user},{item}"),
}
LISTS = st.dictionaries(
    IDS.map(str), st.lists(IDS.map(str), min_size=1, max_size=12, unique=True), min_size=2, max_size=6
)


@pytest.mark.parametrize("form", LIST_FORMS)
@settings(max_examples=2, phases=[Phase.explicit, Phase.generate])  # Shrinking a failure takes minutes.
@given(lists=LISTS)
@example(lists={"a7": ["91", "1e5"], "12": ["1.10"], "13": [str(2**62 + item) for item in range(5)]})
def test_every_layout_of_lists_ranks_as_its_long_table(form, lists, tmp_path, small_blocks):
    (file := tmp_path / "lists.dat").write_bytes(LIST_FORMS[form](lists))
    options = {"layout": "lists"} if form.startswith("lines") else {"in_order": form == "pairs in order"}
    rows = [(user, item, rank) for user, items in lists.items() for rank, item in enumerate(items, 1)]
    long = pl.DataFrame(rows, ["user", "item", "rank"], orient="row")
    unrated = long.with_columns(item="other" + pl.col("item"), rank=pl.col("rank") + 12)
    other = pl.concat([long[::2], unrated])

    def models(truth, ranking, **options):
        # Sums over users differ in their last bits with the order of the rows.
        report = fe.rank(truth, {"m": ranking}, k=[1, 3, 12], **options).to_json()
        return json.loads(report, parse_float=lambda figure: round(float(figure), 9))["models"][0]

    graded = pl.concat([long[::2], unrated]).with_columns(rating=(pl.col("rank") % 3 == 1).cast(pl.Int8))
    assert models(graded, file, **options) == models(graded, long)
    if form == "TREC":
        file.write_bytes(lines(lists, "{user} 0 {item} 1"))
    assert models(file, other, **options) == models(fe.Truth(file, **options), other) == models(long, other)


@pytest.mark.parametrize(
    "make",
    [
        frame,
        lambda rows: frame(rows).lazy(),
        lambda rows: frame(rows).to_arrow(),
        lambda rows: frame(rows).to_arrow().to_reader(),
        lambda rows: frame(rows).cast({"userId": pl.Categorical, "movieId": pl.Float64, "rating": pl.Float32}),
        lambda rows: pd.DataFrame(rows, columns=NAMES),
        lambda rows: pd.DataFrame(rows, columns=NAMES).set_index(NAMES[:2]),
        lambda rows: pd.DataFrame([("1.0", 31, 2.5), *rows[1:]], columns=NAMES),
        lambda rows: [frame(rows[:1]), pd.DataFrame(rows[1:], columns=NAMES)],
    ],
)
def test_frames_read_as_files_do(make):
    assert read(make(ROWS)) == frame(ROWS).rows()


def test_parts_are_read_in_natural_order_whatever_their_column_order(tmp_path):
    for name, rows in {"part-10": ROWS[3:], "part-2": ROWS[:3]}.items():
        frame(rows).select(NAMES if name == "part-2" else NAMES[::-1]).write_csv(tmp_path / f"{name}.csv")
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "part-3.csv").touch()
    assert read(tmp_path) == read(tmp_path / "part-*.csv") == frame(ROWS).rows()


def test_hive_folders_supply_their_columns(tmp_path):
    frame(ROWS).to_pandas().to_parquet(tmp_path, partition_cols=["rating"])
    assert sorted(read(tmp_path)) == sorted(frame(ROWS).rows())


def test_a_download_gives_its_ratings_and_names_the_rest(tmp_path):
    (file := tmp_path / "ml.zip").write_bytes(zipped(ratings=text(ROWS), tags=b"a,b\n1,2\n"))
    report = fe.describe(file)
    assert report.rows == 4
    assert report.notes[0].endswith("beside it: tags.")
    file.write_bytes(zipped(ratings=text(ROWS), train=text(ROWS[1:])))
    with pytest.raises(fe.InputError, match=r"train\.csv, which could be further parts of it or copies"):
        fe.describe(file)


def test_a_glob_takes_folders_of_parts_too(tmp_path):
    (tmp_path / "day2.csv").mkdir()
    for name, rows in {"day1.csv": ROWS[:2], "day2.csv/part-0.csv": ROWS[2:], "_committed": []}.items():
        (tmp_path / name).write_bytes(text(rows) if rows else b"{}")
    assert read(tmp_path / "*") == read(tmp_path / "**") == frame(ROWS).rows()


def test_a_workbook_gives_all_its_sheets_and_keeps_digits(tmp_path):
    with pd.ExcelWriter(file := tmp_path / "book.xlsx") as book:
        pd.DataFrame([(1, 2, 1 / 3)] * 150 + [("u7", 2, 4)], columns=NAMES).to_excel(book, sheet_name="A", startrow=2)
        pd.DataFrame(ROWS, columns=NAMES).to_excel(book, sheet_name="B")
        pd.DataFrame({"Read me": ["From the shop"]}).to_excel(book, sheet_name="C", index=False)
    rows = read(file)
    assert rows[0][2] == pytest.approx(1 / 3, abs=1e-15)
    assert rows[150:] == [("u7", "2", 4.0), *frame(ROWS).rows()]


def test_standard_input_may_be_compressed():
    command = [sys.executable, "-m", "fasteval", "describe", "-", "--json"]
    run = subprocess.run(command, input=gzip.compress(text(ROWS)), capture_output=True, check=True)
    assert (json.loads(run.stdout)["mean"], run.stderr) == (2.75, b"")


@pytest.mark.parametrize("encoding", ["utf-16", "cp949"])
def test_a_named_encoding_is_used(tmp_path, encoding):
    (file := tmp_path / "r.csv").write_text("user,item,rating\n가,나,4\n", encoding)
    assert read(file, encoding=encoding) == [("가", "나", 4.0)]
    with pytest.raises(fe.InputError, match="--encoding"):
        read(file)
