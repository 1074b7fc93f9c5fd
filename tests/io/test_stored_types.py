"""Types and packings that other programs write give the results of a plain file, or a true message."""

import gzip
import os
import struct
import sys
import uuid
import zipfile
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import ipc, parquet

import fasteval as fe
from tests import reference
from tests.reference import assert_agrees

RATINGS = reference.ratings(200)
CSV = RATINGS.to_csv(index=False).encode()
TABLE = pa.Table.from_pandas(RATINGS, preserve_index=False).replace_schema_metadata()


def same(found, expected):
    assert_agrees(
        found.to_dict(), {key: value for key, value in expected.to_dict().items() if key not in ("inputs", "repeat")}
    )


def stored(table, form, folder):
    if form == "table":
        return table
    path = folder / "r.dat"
    if form == "parquet":
        parquet.write_table(table, path, row_group_size=30)
    elif form == "parts":
        for start in range(0, len(table), 50):
            parquet.write_table(table.slice(start, 50), folder / f"part-{start}.parquet")
        return folder
    else:
        with (ipc.new_file if form == "arrow" else ipc.new_stream)(path, table.schema) as writer:
            writer.write_table(table, max_chunksize=30)
    return path


every_form = pytest.mark.parametrize("form", ["table", "parquet", "parts", "arrow", "stream"])


def test_the_unicode_minus_is_a_minus(tmp_path):
    truth = "user,item,rating\n1,1,2\n1,2,-1.5\n2,1,3\n2,2,-2\n2,3,4\n"
    guesses = "user,item,score\n1,1,-2.5e-1\n1,2,-1\n2,1,3\n2,2,1\n2,3,2\n"
    files = tmp_path / "t.csv", tmp_path / "p.csv"

    def reports(minus):
        for file, text in zip(files, (truth, guesses), strict=True):
            file.write_text(text.replace("-", minus), encoding="utf-8")
        return fe.score(*files), fe.rank(*files, k=1, like=1), fe.describe(files[0], unrated=-2)

    for found, expected in zip(reports("−"), reports("-"), strict=True):
        same(found, expected)


UUIDS = [uuid.uuid5(uuid.NAMESPACE_OID, str(user)) for user in RATINGS.user]
WITH_TEXT_UUIDS = RATINGS.assign(user=list(map(str, UUIDS)))


@every_form
@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary(16), pa.binary()], ids=str)
def test_stored_uuids_match_their_text(tmp_path, form, kind):
    table = TABLE.set_column(0, "user", pa.array([one.bytes for one in UUIDS], kind))
    guesses = reference.predictions(WITH_TEXT_UUIDS)
    same(fe.score(stored(table, form, tmp_path), guesses), fe.score(WITH_TEXT_UUIDS, guesses))


def test_uuid_objects_match_their_text():
    guesses = reference.predictions(WITH_TEXT_UUIDS)
    for truth in (
        RATINGS.assign(user=UUIDS),
        RATINGS.assign(user=pd.Categorical(UUIDS)),
        RATINGS.assign(user=[*UUIDS[:9], *map(str, UUIDS[9:])]),
        RATINGS.assign(user=[*map(str, UUIDS[:9]), *UUIDS[9:]]),
        pl.DataFrame(TABLE).with_columns(pl.Series("user", UUIDS)),
    ):
        same(fe.score(truth, guesses), fe.score(WITH_TEXT_UUIDS, guesses))


def test_split_writes_uuids_as_text(cli, tmp_path):
    table = TABLE.set_column(0, "user", pa.array([one.bytes for one in UUIDS], pa.uuid()))
    result = cli("split", stored(table, "parquet", tmp_path), "--out", "out", "--format", "csv")
    assert result.exit_code == 0, result.output
    assert set(pl.read_csv(tmp_path / "out/*.csv")["user"]) == set(WITH_TEXT_UUIDS.user)


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (b"sixteen-letters!", "sixteen-letters!"),
        ("가나다라마1".encode(), "가나다라마1"),
        (uuid.UUID(int=5).bytes, "00000000-0000-0000-0000-000000000005"),
    ],
)
def test_sixteen_bytes_of_text_stay_text(raw, text):
    truth = pl.DataFrame({"user": [raw], "item": [1], "rating": [4]})
    assert (
        fe.score(truth, pl.DataFrame({"user": [text], "item": [1], "prediction": [3]})).to_dict()["models"][0]["n"] == 1
    )


def test_other_bytes_are_not_ids():
    with pytest.raises(fe.InputError, match="neither UTF-8 nor UUIDs"):
        fe.describe(pl.DataFrame({"user": [b"\xff\x00"], "item": [1], "rating": [4]}))


@every_form
def test_a_zone_with_minutes_keeps_its_instants(tmp_path, form):
    table = TABLE.set_column(3, "timestamp", TABLE["timestamp"].cast(pa.timestamp("s", "+05:30")))
    options = {"split": "time", "by": "month", "models": "item-mean"}
    same(fe.evaluate(stored(table, form, tmp_path), **options), fe.evaluate(RATINGS, **options))


def test_a_zone_with_minutes_in_pandas():
    times = pd.to_datetime(RATINGS.timestamp, unit="s", utc=True).dt.tz_convert("+05:30")
    same(fe.describe(RATINGS.assign(timestamp=times)), fe.describe(RATINGS))


@pytest.mark.parametrize("form", ["table", "arrow", "stream"])
def test_unused_columns_of_types_that_polars_lacks(tmp_path, form):
    table = TABLE
    for name, value, kind in [
        ("watched", (1, 2, 3), pa.month_day_nano_interval()),
        ("paid", Decimal(1), pa.decimal256(50, 0)),
        ("visits", [{"at": 5}], pa.list_(pa.struct({"at": pa.timestamp("s", "+05:30")}))),
    ]:
        table = table.append_column(name, pa.array([value] * len(table), kind))
    same(fe.describe(stored(table, form, tmp_path)), fe.describe(RATINGS))


def test_an_unused_interval_in_parquet(tmp_path):
    duckdb = pytest.importorskip("duckdb")  # pyarrow cannot write one.
    with duckdb.connect() as database:
        database.from_arrow(TABLE).select("*, interval 1 day as watched").to_parquet(str(tmp_path / "r.parquet"))
    same(fe.describe(tmp_path / "r.parquet"), fe.describe(RATINGS))


def test_a_repeated_name_matters_only_where_it_is_used():
    notes = RATINGS.assign(a="x", b="y").rename(columns={"a": "note", "b": "note"})
    table = pa.table([*TABLE.columns, TABLE["user"], TABLE["item"]], names=list(notes.columns))
    for frame in (notes, table):
        same(fe.describe(frame), fe.describe(RATINGS))
    with pytest.raises(fe.InputError, match="either could be the rating"):
        fe.describe(pd.concat([RATINGS, RATINGS.rating], axis=1))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_parquet_with_a_name_that_is_not_utf8(tmp_path):
    with (path := tmp_path / os.fsdecode(b"caf\xe9.parquet")).open("wb") as file:
        parquet.write_table(TABLE, file)
    same(fe.evaluate(path), fe.evaluate(RATINGS))


def test_pzstd_puts_a_skippable_frame_before_each_frame(tmp_path):
    frames = [pa.compress(half, "zstd", asbytes=True) for half in (CSV[:999], CSV[999:])]
    packed = b"".join(struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame for frame in frames)
    (tmp_path / "r.csv.zst").write_bytes(packed)
    same(fe.describe(tmp_path / "r.csv.zst"), fe.describe(RATINGS))


def test_gzip_without_isal(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "isal", None)
    monkeypatch.setitem(sys.modules, "isal.igzip", None)
    (file := tmp_path / "r.csv.gz").write_bytes(packed := gzip.compress(CSV[:999]) + gzip.compress(CSV[999:]))
    same(fe.describe(file), fe.describe(RATINGS))
    file.write_bytes(packed[:-20])
    with pytest.raises(fe.InputError, match="cut short"):
        fe.describe(file)


def refusal(path):
    with pytest.raises(fe.InputError) as caught:
        fe.describe(path)
    return str(caught.value)


def test_zstd_long_is_named(tmp_path):
    window, only_raw_block = bytes([(31 - 10) << 3]), (len(CSV) << 3 | 1).to_bytes(3, "little")
    (file := tmp_path / "r.csv.zst").write_bytes(b"\x28\xb5\x2f\xfd\0" + window + only_raw_block + CSV)
    assert refusal(file) == f"{file} was compressed with zstd --long. Unpack it first, with zstd -d --long=31."


@pytest.mark.parametrize(("field", "value", "words"), [("compress_type", 9, "Deflate64"), ("flag_bits", 1, "password")])
def test_a_zip_that_cannot_be_unpacked_says_why(tmp_path, field, value, words):
    with zipfile.ZipFile(file := tmp_path / "r.zip", "w") as archive:
        archive.writestr("r.csv", CSV)
        setattr(archive.getinfo("r.csv"), field, value)
    assert words in refusal(file)
    assert "damaged" not in refusal(file)


@pytest.mark.parametrize("form", ["parquet", "arrow", "stream"])
def test_a_file_that_is_cut_short_is_called_so(tmp_path, form):
    file = stored(TABLE, form, tmp_path)
    file.write_bytes(file.read_bytes()[:-50])
    assert "damaged or cut short" in refusal(file)


def test_a_whole_file_is_not_called_damaged(tmp_path):
    assert "damaged" not in refusal(stored(TABLE.append_column("rating", TABLE["rating"]), "parquet", tmp_path))


def test_a_first_row_with_the_unicode_minus_is_no_header(tmp_path):
    (truth := tmp_path / "truth.txt").write_text("a,x,−1\nb,y,1\nc,z,−5e−1\n", "utf-8")
    (guesses := tmp_path / "guesses.txt").write_text("−1\n1\n−0.5\n", "utf-8")
    assert fe.scan_ratings(truth).collect()["rating"].to_list() == [-1, 1, -0.5]
    report = fe.score(truth, guesses)
    assert (report.n, report.rmse) == (3, 0)
