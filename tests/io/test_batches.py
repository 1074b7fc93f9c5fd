"""Batches: their size, their seams, the threads that make them, and the memory budget."""

import csv
import gzip
import json
import os
import re
import threading

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasteval as fe
from fasteval.io import delimited, ids, portions, room, text, times
from fasteval.io.read import Input
from fasteval.io.request import Request
from fasteval.io.table import bytes_held
from fasteval.kernels.threads import Pool

ROLES = ("user", "item", "rating")
WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
    "parquet": lambda rows, path: rows.write_parquet(path, row_group_size=700),
    "arrow": lambda rows, path: rows.write_ipc(path, record_batch_size=30),
    "arrows": pl.DataFrame.write_ipc_stream,
}


def ratings(count, start=0):
    user = np.arange(start, start + count)
    return pl.DataFrame({"user": user, "item": user % 7, "rating": user % 5 + 1.0, "timestamp": 10**9 + user})


def frames(source, *roles, batch_bytes=2000, workers=3, budget=None, **request):
    with Pool(workers) as pool:
        return list(
            Input(source, Request("ratings", (*ROLES, *roles), **request), {}, budget=budget).frames(pool, batch_bytes)
        )


def saved(rows, path):
    WRITERS[path.suffix[1:]](rows, path)
    return path


@pytest.mark.parametrize("form", [*WRITERS, "frame", "lazy", "pandas", "parquet.gz", "arrow.gz"])
def test_batches_are_bounded_in_bytes_and_hold_every_row_in_order(tmp_path, form):
    rows = ratings(2000).with_columns(review=pl.col("user").cast(pl.String).str.pad_start(1000, "x"))
    source = {"frame": rows, "lazy": rows.lazy(), "pandas": rows.to_pandas()}.get(form)
    if source is None:
        source = saved(rows, tmp_path / f"r.{form.removesuffix('.gz')}")
        if form.endswith(".gz"):
            source.write_bytes(gzip.compress(source.read_bytes()))
    found = frames(source, "timestamp", batch_bytes=50_000, keep=("review",))
    assert max(map(bytes_held, found)) <= 110_000
    assert {chunks for frame in found for chunks in frame.n_chunks("all")} == {1}
    whole = pl.concat(found)
    assert whole["user"].to_list() == list(range(2000))
    assert whole["timestamp"].to_list() == (rows["timestamp"] * 10**6).to_list()
    assert whole[:, -1].to_list() == rows["review"].to_list()


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_quoted_fields_may_span_many_blocks_and_later_lines_keep_their_numbers(tmp_path, small_blocks, workers, mark):
    reviews = ['so "good"\n' * (row % 30) + "end" for row in range(200)]
    with (path := tmp_path / "r.csv").open("w", newline="", encoding="utf-8") as file:
        file.write(mark)
        csv.writer(file).writerows([(*ROLES, "review"), *((row, 1, 3, review) for row, review in enumerate(reviews))])
    assert pl.concat(frames(path, workers=workers, keep=("review",)))[:, -1].to_list() == reviews
    lines = path.read_bytes().count(b"\n")
    path.write_bytes(path.read_bytes() + b"1,1,good,x")
    with pytest.raises(fe.InputError, match=f"line {lines + 1}: the rating"):
        frames(path, workers=workers)


def test_the_calling_thread_touches_no_rows(tmp_path, small_blocks, monkeypatch):
    threads = {}

    def watch(owner, name):
        function = getattr(owner, name)

        def watched(*arguments):
            threads.setdefault(name, set()).add(threading.current_thread())
            return function(*arguments)

        monkeypatch.setattr(owner, name, watched)

    watch(text.Text, "_read")
    watch(delimited.Reader, "counted")
    watch(portions, "check")
    watch(times, "_readings")
    frames(saved(ratings(100), tmp_path / "r.csv"), "timestamp")
    assert len(threads) == 4
    assert threading.current_thread() not in set().union(*threads.values())


def test_a_later_block_keeps_to_the_unit_of_time_that_the_first_settled(tmp_path, small_blocks):
    seconds = [10**9] * 8 + [20200131] * 60
    path = saved(ratings(68).with_columns(timestamp=pl.Series(seconds)), tmp_path / "r.csv")
    assert pl.concat(frames(path, "timestamp", workers=8))["timestamp"].to_list() == [one * 10**6 for one in seconds]


def test_late_ids_may_be_too_wide_for_the_first_ones_type(tmp_path, small_blocks):
    users = [*range(150), 2**31, -(2**31) - 1, 2**32 + 5]
    for form in ("csv", "jsonl", "parquet"):
        found = frames(saved(ratings(153).with_columns(user=pl.Series(users)), tmp_path / f"r.{form}"), batch_bytes=500)
        assert found[0]["user"].dtype == pl.Int32
        assert [int(user) for frame in found for user in frame["user"]] == users


@pytest.mark.parametrize(("form", "place"), [("csv", "line 5"), ("parquet", "row 4"), ("jsonl", "line 4")])
def test_small_parts_are_joined_and_a_fault_names_its_own_part(tmp_path, form, place):
    for part in range(30):
        saved(ratings(10, 10 * part), tmp_path / f"{part}.{form}")
    assert [frame["user"].to_list() for frame in frames(tmp_path, batch_bytes=1 << 20)] == [
        list(range(10)),
        list(range(10, 300)),
    ]
    assert fe.describe(tmp_path).inputs[0].files == 30
    saved(ratings(10).with_columns(pl.col("timestamp").replace(10**9 + 3, None)), tmp_path / f"17.{form}")
    with pytest.raises(fe.InputError, match=rf"17\.{form}, {place}: the time"):
        frames(tmp_path, "timestamp", batch_bytes=1 << 20)


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_small_part_that_lacks_even_an_unused_column_stops_the_run(tmp_path, form):
    for part in range(5):
        saved(ratings(10).select(ROLES) if part == 3 else ratings(10), tmp_path / f"{part}.{form}")
    with pytest.raises(fe.InputError, match="columns differ"):
        frames(tmp_path, batch_bytes=1 << 20)


def test_small_parts_that_unpack_to_many_rows_come_in_bounded_batches(tmp_path):
    for part in range(6):
        pl.DataFrame({"user": [part] * 20_000, "item": 1, "rating": 3.0}).write_parquet(tmp_path / f"{part}.parquet")
    found = frames(tmp_path, batch_bytes=50_000)
    assert max(map(bytes_held, found)) <= 100_000
    assert pl.concat(found)["user"].to_list() == np.repeat(range(6), 20_000).tolist()


@pytest.mark.parametrize("form", ["json", "parquet", "arrow", "arrows", "xlsx"])
def test_what_is_read_whole_is_refused_with_a_budget_that_works(tmp_path, monkeypatch, form):
    monkeypatch.setattr(room, "_ALWAYS_ALLOWED", 0)
    path = tmp_path / f"r.{form}"
    if form == "xlsx":
        pytest.importorskip("fastexcel")
        ratings(1000).to_pandas().to_excel(path, index=False)
    else:
        saved(ratings(1000), path)
    with pytest.raises(fe.LimitError, match="needs a memory budget") as refusal:
        frames(path, budget=2000)
    gigabytes = float(re.search(r"--memory ([\d.]+)GB", str(refusal.value))[1])
    assert pl.concat(frames(path, budget=int(gigabytes * 1e9))).height == 1000


@pytest.mark.parametrize("form", ["parquet", "arrow", "arrows"])
def test_ids_of_128_bits_are_read(tmp_path, form):
    path = saved(ratings(2).with_columns(user=pl.Series([1, 2**100], dtype=pl.Int128)), tmp_path / f"r.{form}")
    assert pl.concat(frames(path))["user"].to_list() == ["1", str(2**100)]


def test_an_arrow_file_that_is_cut_short_during_the_run_is_an_error(tmp_path):
    path = saved(ratings(50_000), tmp_path / "r.arrow")
    with Pool(1) as pool:
        batches = Input(path, Request("ratings", ROLES), {}).frames(pool, 2000)
        next(batches)
        os.truncate(path, 100)
        with pytest.raises(fe.InputError, match="changed while it was being read"):
            list(batches)


def test_rows_are_known_from_footers_and_guessed_from_sizes(tmp_path):
    def sizes(source):
        opened = Input(source, Request("ratings", ROLES), {})
        opened.close()
        return opened.footer_rows, opened.size_hint

    rows = ratings(5000)
    parquet, plain = saved(rows, tmp_path / "a.parquet"), saved(rows, tmp_path / "b.csv")
    (packed := tmp_path / "c.gz").write_bytes(gzip.compress(plain.read_bytes()))
    assert sizes([parquet, rows, rows.to_pandas(), rows.to_arrow()]) == (20_000, 20_000)
    assert sizes(rows.lazy()) == (None, None)
    assert sizes([parquet, plain]) == (None, pytest.approx(10_000, rel=0.2))
    assert 5000 <= sizes(packed)[1] <= 20_000


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_true_and_false_are_one_and_zero(tmp_path, form):
    path = saved(
        ratings(5).with_columns(rating=pl.Series(["True", "false", " TRUE", "NA", "1"])), tmp_path / f"r.{form}"
    )
    assert pl.concat(frames(path))["rating"].to_list() == [1, 0, 1, 1]


def test_json_booleans_are_one_and_zero(tmp_path):
    (path := tmp_path / "r.json").write_text(
        json.dumps([{"user": 1, "item": 1, "clicked": one} for one in (True, False)])
    )
    assert pl.concat(frames(path))["rating"].to_list() == [1, 0]


@given(st.lists(st.text("07-.a é\u00a0", max_size=20) | st.integers().map(str), min_size=1, max_size=20))
def test_text_has_a_second_hash_unless_it_spells_an_integer(labels):
    column = pl.concat([pl.Series(["cut off, and long"]), pl.Series(labels), pl.Series(pa.array(labels))])[1:]
    keys, checks = ids.hashed(column)
    for label, key, check in zip(labels * 2, keys.tolist(), checks.tolist(), strict=True):
        is_integer = bool(re.fullmatch(r"0|-?[1-9]\d*", label)) and -(2**63) <= int(label) < 2**63
        assert (key, check) == (int(label), 0) if is_integer else check not in (0, key)
    assert len(set(zip(keys, checks, strict=True))) == len(set(labels))


@given(st.text("07.a \t\u00a0", max_size=16))
def test_one_untidy_id_among_tidy_ones_is_respelled(label):
    expected = re.sub(r"^(0|[1-9]\d*)\.0+$", r"\1", label.strip()) or None
    assert ids.canonical(pl.Series(["a", label, "b"])).to_list() == ["a", expected, "b"]
