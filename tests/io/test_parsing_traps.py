"""Text and frames that mislead a parser give the right rows, or an error that names the place."""

import json
from datetime import time, timedelta

import polars as pl
import pyarrow.parquet as pq
import pytest

import fasteval as fe
from fasteval.io import ids


@pytest.fixture(params=["one block", "many blocks"])
def file(request, tmp_path):
    if request.param == "many blocks":
        request.getfixturevalue("small_blocks")

    def write(lines):
        (tmp_path / "r.txt").write_text("".join(f"{line}\n" for line in lines))
        return tmp_path / "r.txt"

    return write


def rated(count, **extra):
    return [{"user": row % 7, "item": row, "rating": row % 5 + 1, **extra} for row in range(count)]


@pytest.mark.parametrize("separator", [",", "\t", ";", "::"])
@pytest.mark.parametrize("first_rating", ["NA", "", "?"])
@pytest.mark.parametrize(("between", "rating"), [(0, "4"), (0, "NA"), (1, "4e0"), (30, "?")])
def test_paired_stray_quotes_are_refused_whatever_the_ratings(file, separator, first_rating, between, rating):
    rows = ["user,item,rating,review", f"u,a,{first_rating},ok", "u,b,3,ok", "u,c,3,ok", 'u,d,4,"Great']
    rows += [f"v,e,{rating},ok"] * between + [f'w,f,{rating},mine is 12"', "w,g,1,ok"]
    with pytest.raises(fe.InputError, match="line 5: a field opens with a quote"):
        fe.describe(file(row.replace(",", separator) for row in rows), unrated="?")


@pytest.mark.parametrize(
    "rows",
    [
        ["user,item,rating,review", "u,a,NA,ok", 'u,b,3,"Good\nfast, cheap, light, red\nwow,,,"', "v,a,4,ok"],
        ["review,user,item,rating", "ok,u,a,NA", '"Good\nand cheap",u,b,3', "ok,v,a,4"],
    ],
)
def test_a_review_may_span_lines(file, rows):
    report = fe.describe(file(rows))
    assert (report.rows, report.unrated) == (2, 1)


@pytest.mark.parametrize("start", ["x^", "x\x01", '"x^"'])
def test_text_that_starts_as_compressed_data_does_is_text(file, start):
    path = file(["user,item,rating", *[f"{start},{row},3" for row in range(100)]])
    assert fe.scan_ratings(path).collect()["user"].to_list() == [start.strip('"')] * 100


def test_json_that_starts_as_compressed_data_does_is_located(file):
    with pytest.raises(fe.InputError, match="line 1101: not valid JSON"):
        fe.describe(file([*map(json.dumps, rated(1100)), "x^" * 200]))


def test_a_long_run_of_digits_that_ends_in_a_letter_is_an_id(tmp_path):
    long = "1" * 90_000 + "x"  # Backtracking through these would take minutes.
    (tmp_path / "r.csv").write_text(f"user,item,rating\n{long},1,3\n2,{long},4\n")
    assert fe.scan_ratings(tmp_path / "r.csv").collect()["user"].to_list() == [long, "2"]


@pytest.mark.parametrize(
    "late",
    [
        {"User": 1, "Item": 2, "Rating": 3},
        {"u": "a", "i": "b", "r": "good"},
        {"user": 1, "item": 2, "Rating": 3},
        {"user": 1, "item": 2, "stars": 3},
        {"user": 1, "item": 2, "bewertung": 3},
    ],
)
def test_a_late_object_with_other_keys_stops_the_run(file, late, tmp_path):
    rows = [*rated(1100), late]
    with pytest.raises(fe.InputError, match="line 1101: this object has"):
        fe.describe(file(map(json.dumps, rows)))
    with pytest.raises(fe.InputError, match="line 1101: this object has"):
        fe.split(file(map(json.dumps, rows)), out=tmp_path / "out")
    with pytest.raises(fe.InputError, match="object 1101: this object has"):
        fe.describe(file([json.dumps(rows)]))


def test_an_object_may_leave_its_rating_out(file):
    pair = {"user": 1, "item": 2}
    late = [pair, pair | {"score": 9}, pair | {"comment": "later"}, pair | {"minutes": 3, "rating": None}, {}]
    report = fe.describe(file(map(json.dumps, rated(1100, score=7) + late)))
    assert (report.rows, report.unrated, report.skipped) == (1100, 4, 1)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(("keys", "message"), [(12_000, "10,000 columns"), (9_000, "cells for each byte")])
def test_keys_that_keep_coming_are_refused_where_they_would_be_columns(tmp_path, nested, keys, message):
    extras = [{f"k{row}": 1} for row in range(keys)]
    rows = [row | ({"tags": extra} if nested else extra) for row, extra in zip(rated(keys), extras, strict=True)]
    for name, text in {"r.jsonl": "\n".join(map(json.dumps, rows)), "r.json": json.dumps(rows)}.items():
        (tmp_path / name).write_text(text)
        assert fe.describe(tmp_path / name).rows == keys
        with pytest.raises(fe.LimitError, match=message):
            fe.split(tmp_path / name, out=tmp_path / "out")


@pytest.mark.parametrize("line", [2, 80])
@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("20190215", "20190230"),
        ("20190215", "2019023"),
        ("20190215", "99999999"),
        ("20190215", "0"),
        ("201902", "201913"),
        ("201902151200", "201902152500"),
    ],
)
def test_one_bad_compact_date_is_an_error(file, line, good, bad):
    rows = [f"{row},{row},3,{bad if row == line else int(good) + row % 9}" for row in range(2, 100)]
    path = file(["user,item,rating,date", *rows])
    with pytest.raises(fe.InputError, match=f'line {line}: the time "{bad}".*%s'):
        fe.evaluate(path, split="time")
    assert fe.describe(path, date_format="%s").time.first.startswith("197")


@pytest.mark.parametrize("year", ["2x", "-3", "2", "2+"])
@pytest.mark.parametrize("spelling", ["03/26/{}", "03/26/{} 10:05:06", "26-Mar-{}", "3/26/{} 1:05 PM"])
def test_a_damaged_two_digit_year_is_an_error(file, spelling, year):
    def dated(*years):
        return file(["user,item,rating,date", *(f"1,{row},3,{spelling.format(one)}" for row, one in enumerate(years))])

    with pytest.raises(fe.InputError, match="line 4: the time"):
        fe.evaluate(dated(45, 46, year, 47), split="time")
    assert fe.describe(dated(45, 46)).time.first.startswith("2045-03-26")


@pytest.mark.parametrize("value", [timedelta(days=1), time(12), b"\xff", True, [1], {"day": 1}])
def test_a_time_column_of_another_type_is_named(value):
    frame = pl.DataFrame(rated(20, time=value))
    with pytest.raises(fe.InputError, match=r"the time column holds.*--timestamp"):
        fe.evaluate(frame, split="time")
    report = fe.describe(frame)
    assert (report.rows, report.time) == (20, None)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("odd", [5, 2_000_000_000, 2**32 + 1, -7, "b"])
def test_a_false_claim_of_order_changes_nothing(tmp_path, odd, descending):
    users = pl.Series([1, odd, 3, odd, 3, 2] * 5, strict=False)
    honest = pl.DataFrame(rated(30)).with_columns(user=users, timestamp=pl.col("item") * 7 % 30)
    flagged = honest.with_columns(column.set_sorted(descending=descending) for column in honest)
    stale = tmp_path / "stale.parquet"
    pq.write_table(honest.to_arrow(), stale, sorting_columns=[pq.SortingColumn(0, descending)], row_group_size=12)
    expected = fe.describe(honest)
    rmse = fe.evaluate(honest, models="user-mean", split="time").rmse
    for source in (flagged, honest.lazy().set_sorted("user", descending=descending), stale, pl.scan_parquet(stale)):
        report = fe.describe(source)
        assert (report.users, report.items, dict(report.time)) == (4, 30, dict(expected.time))
        assert fe.evaluate(source, models="user-mean", split="time").rmse == pytest.approx(rmse)
    assert flagged["user"].flags["SORTED_DESC" if descending else "SORTED_ASC"]


@pytest.mark.parametrize(
    "kind",
    [
        *(pl.Enum(["3", "2", "1"]), pl.Categorical("own"), pl.Int128, pl.UInt128, pl.Float16, pl.Decimal(9, 2)),
        *(pl.Boolean, pl.Date, pl.Time, pl.Duration("ms"), pl.Datetime("ns", "Asia/Seoul")),
    ],
    ids=str,
)
def test_a_column_of_any_type_may_be_flagged_as_sorted(kind):
    values = pl.Series(["1", "3", "2"] if isinstance(kind, pl.Enum | pl.Categorical) else [1, 3, 2]).cast(kind)
    honest = pl.DataFrame(rated(3)).with_columns(extra=values)
    model = fe.GlobalMean().fit(honest)
    flagged = honest.with_columns(honest["extra"].set_sorted())
    assert model.predict(flagged).collect().equals(model.predict(honest).collect())


def test_id_codes_do_not_trust_a_sorted_flag():
    assert ids.canonical(pl.Series([1, 2**32 + 1, 2]).set_sorted()).to_list() == [1, 2**32 + 1, 2]
