"""Files as people really have them give the right rows, or a message that names the cause."""

import gzip
import json
import re

import pandas as pd
import polars as pl
import pytest

import fasteval as fe

HEADER = "user,item,rating,note\n"
CLEAN = "".join(f"{row % 7 + 11},{row + 20},{row % 5 + 1},ok\n" for row in range(150))


@pytest.fixture
def file(tmp_path):
    def write(content, name="r.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture(params=["one block", "many blocks"])
def late(request, file):
    """A file whose line 152 is this."""
    if request.param == "many blocks":
        request.getfixturevalue("small_blocks")
    return lambda oddity: file(HEADER + CLEAN + oddity + "\n" + CLEAN)


@pytest.mark.parametrize(
    ("oddity", "rows", "unrated", "skipped"),
    [
        ("007,1,3.5,ok", [("007", "1", 3.5)], 0, 0),
        ("7.0,+1,3,ok", [("7", "+1", 3.0)], 0, 0),
        ("18446744073709551617,1e5,3,ok", [("18446744073709551617", "1e5", 3.0)], 0, 0),
        (
            '1,1,3,a 7" disc\n2,2,4,ok\n3,3,5,a 12" one',
            [("1", "1", 3.0), ("2", "2", 4.0), ("3", "3", 5.0)],
            0,
            0,
        ),
        ('1,1,3,"two\nlines, 1,2,3' + "\n." * 80 + '"', [("1", "1", 3.0)], 0, 0),
        ('"1","x\\"","4","ok"', [("1", 'x"', 4.0)], 0, 0),
        ('"1","x\\","4","ok"', [("1", "x\\", 4.0)], 0, 0),
        ('1,1,"3,5",ok', [("1", "1", 3.5)], 0, 0),
        ("1,1,,ok\n1,2,NA,ok\n1,3,nan,ok", [], 3, 0),
        ("\n  \n,,,\n,", [], 0, 4),
        (HEADER.strip(), [], 0, 1),
    ],
)
def test_a_late_oddity_changes_only_its_own_rows(late, oddity, rows, unrated, skipped):
    found = fe.scan_ratings(late(oddity)).select(pl.col("user", "item").cast(pl.String), "rating").collect().rows()
    assert found[150:-150] == rows
    assert found[:150] == found[-150:]
    report = fe.describe(late(oddity))
    assert (report.rows, report.unrated, report.skipped) == (300 + len(rows), unrated, skipped)


@pytest.mark.parametrize(
    ("oddity", "message"),
    [
        ("1,1,four,ok", 'line 152: the rating "four" is not a number'),
        ("1,1,inf,ok", 'line 152: the rating "inf"'),
        ("1,1,3,5,ok", "line 152: 5 fields"),
        ("1,1,3,5,ok\n1,1,3", "line 152: 5 fields"),
        ("1,3,ok", "line 152: 3 fields"),
        (",1,3,ok", "line 152: the user id is empty"),
        ('\n1,1,3,"a\nb"\n1,1,NA,ok\n1, ,3,ok', "line 156: the item id is empty"),
        ('1,1,3,"open', "line 152: a field opens with a quote"),
        ('1,1,3,"7 disc\n1,2,3,ok\n1,1,3,"12 disc', "line 152: a field opens with a quote"),
        ('1,1,3,"Best ever\n1,2,3,ok\n1,3,3,fits a 12"', "line 152: a field opens with a quote"),
        ('1,1,"1,250",ok', "decimals or thousands"),
        ("1,1,\x1b[2J,ok", '"\\x1b[2J"'),
    ],
)
def test_a_late_fault_is_located(late, oddity, message):
    with pytest.raises(fe.InputError, match=re.escape(message)):
        fe.scan_ratings(late(oddity))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        (HEADER, "no rows"),
        (HEADER + "1,2,,ok\n", "All 1 are unrated"),
        (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        (gzip.compress((HEADER + CLEAN).encode())[:-20], "cut short"),
        (b"PAR1 and no more", "cannot be read"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 4\n", "Matrix Market"),
        ("user,m1,m2,m3\n1,4,,5\n2,,3,1\n", "dense"),
        ("user,10,20\n1,4,5\n2,3,1\n", "no item column"),
        ("4,5,3,1,2\n3,3,,1,5\n", "dense"),
        ("4.5,5,3\n3,3.5,1\n", "dense"),
        ("11,20,3,99,x\n12,21,4,98,y\n", "--user 1 --item 2 --rating 3"),
        ("1,20,1500000000,4\n2,21,1500000001,3\n", "--rating 4"),
        ("user,item,foo\n1,2,3\n", "--rating"),
        ("user,item,rating,stars\n1,2,3,4\n", '"rating" and "stars"'),
        ("user,item,rating,rating\n1,2,3,4\n", "either could be the rating"),
        ('{"user":1,"item":2,"rating":3}\n{"user":1,\n', "line 2: not valid JSON"),
        ('{"user":1,"item":2,"rating":3}\n\n{"item":2,"rating":3}\n', "line 3: the user id is empty"),
        ('// export\n{"user":1,"item":2,"rating":3}\n', "line 1: not valid JSON"),
        ("1:\n5,3,2005-01-01\n2:\n\n6,x,2005-01-01\n", "line 5: the rating"),
        ("1::2::3\n4::5::4\n6::7::8::9\n", "line 3: 4 fields"),
    ],
)
def test_an_unusable_file_gets_its_own_message(file, content, message):
    with pytest.raises(fe.InputError, match=re.escape(message)):
        fe.scan_ratings(file(content))


def test_limits_are_refused(file):
    with pytest.raises(fe.LimitError, match="longer than the limit"):
        fe.scan_ratings(file(HEADER + CLEAN + "x" * (40 << 20)))
    with pytest.raises(fe.LimitError, match="columns"):
        fe.scan_ratings(file(("1," * 20_000 + "\n") * 3))


def test_missing_paths_and_unlike_parts_are_named(file, tmp_path):
    with pytest.raises(fe.InputError, match=r"nowhere\.csv: no such file"):
        fe.scan_ratings(tmp_path / "nowhere.csv")
    with pytest.raises(fe.InputError, match=r"columns differ.*b\.csv"):
        fe.scan_ratings([file(HEADER + CLEAN, "a.csv"), file("user,item,rating\n1,2,3\n", "b.csv")])


@pytest.mark.parametrize(
    ("header", "taken"),
    [
        ("reviewTime,overall,asin,reviewerID,unixReviewTime", "reviewerID,asin,overall,unixReviewTime"),
        ("asin,parent_asin,user_id,rating,timestamp", "user_id,parent_asin,rating,timestamp"),
        ("review_id,user_id,business_id,stars,date", "user_id,business_id,stars,date"),
        ("User-ID,ISBN,Book-Rating", "User-ID,ISBN,Book-Rating"),
        (",user,movie,rate,time", "user,movie,rate,time"),
        ("user_id:token,item_id:token,rating:float", "user_id:token,item_id:token,rating:float"),
        ("uid,iid,r_ui,est", "uid,iid,r_ui"),
        ("User ID,book_id,RATING", "User ID,book_id,RATING"),
    ],
)
def test_usual_names_are_found(file, header, taken):
    report = fe.describe(file(f"{header}\n{','.join('3' * (header.count(',') + 1))}\n"))
    assert ",".join(report.inputs[0].columns.values()) == taken


def test_a_title_is_skipped_but_data_above_a_sorted_header_is_not(file):
    titled = fe.describe(file("Ratings export\n\n" + HEADER + CLEAN))
    assert (titled.rows, titled.skipped) == (150, 2)
    moved = fe.describe(file("1,2,3,ok\n4,5,3,ok\n" + HEADER + CLEAN))
    assert (moved.rows, moved.skipped) == (152, 1)


def test_without_a_header_the_run_says_what_it_assumed(file):
    path = file("B01,A7,5,1500000000\nB02,A7,3,1500000001\n")
    assert re.search(r'user \(such as "B01"\).*--user 2 --item 1', fe.describe(path).notes[0])
    swapped = fe.describe(path, user=2, item="1")
    assert (swapped.users, swapped.notes) == (1, [])


def test_positions_are_for_the_inputs_without_a_header(file):
    headed, bare = file("user,item,rating\n11,20,3\n12,21,5\n"), file("% bip\n20 11 3\n21 12 5\n", "bare.txt")
    for train, test in ((headed, bare), (bare, headed)):
        assert fe.evaluate(train, test=test, user=2, item=1, models="user-mean").rmse == 0


@pytest.mark.parametrize(
    ("written", "spelling"), [("13022020", "%d%m%Y"), ("2132020", "%m%d%Y"), ("20/02/13", "%y/%m/%d")]
)
def test_dates_in_no_certain_order_need_their_format(file, written, spelling):
    path = file(f"user,item,rating,date\n1,1,3,{written}\n")
    assert "--date-format" in fe.describe(path).notes[0]
    assert fe.describe(path, date_format=spelling).time.first == "2020-02-13T00:00:00Z"


def test_a_float32_rating_is_the_decimal_that_it_stands_for():
    rows = pl.DataFrame({"rating": [0.7, 0.1, 99.9], "prediction": 1.0}).cast({"rating": pl.Float32})
    assert fe.score(rows, like=0.7, unrated=99.9).like.confusion == [[0, 1], [0, 1]]


def test_a_lone_colon_inside_colon_separated_text_is_kept(file):
    assert fe.scan_ratings(file("1::2::3\n4::a:b::5\n")).collect()["item"].to_list() == ["2", "a:b"]


def test_json_from_python_may_hold_nan_and_late_keys(file, tmp_path):
    lines = '{"user":1,"item":2,"rating":3}\n' * 1200 + '{"user":1,"item":2,"rating":NaN}\n'
    path = file(lines + '{"user":"007","item":2,"rating":4,"late":"yes"}\n')
    assert fe.describe(path).unrated == 1
    fe.split(path, out=tmp_path / "out")
    assert pl.read_parquet(tmp_path / "out/*.parquet").drop_nulls().rows() == [("007", 2, 4.0, "yes")]


def test_a_json_array_may_be_one_long_line_with_a_late_odd_id(file, small_blocks, monkeypatch):
    monkeypatch.setattr("fasteval.io.text.MAX_LINE_BYTES", 1000)
    rows = [{"user": 7, "item": 1, "rating": 3}] * 1200 + [{"user": 7.5, "item": 2**70, "rating": 4}]
    assert fe.scan_ratings(file(json.dumps(rows))).collect().row(-1) == ("7.5", str(2**70), 4.0)


def test_long_ids_in_floats_are_refused():
    with pytest.raises(fe.InputError, match="too long for a float"):
        fe.scan_ratings(pd.DataFrame({"user": [2.0**60], "item": [1], "rating": [3]}))


def test_a_likely_code_stops_the_run_until_it_is_explained(file):
    path = file(HEADER + CLEAN + "1,1,99,ok\n1,2,?,ok\n")
    with pytest.raises(fe.InputError, match="--unrated=99"):
        fe.describe(path, unrated="?")
    with pytest.raises(fe.InputError, match="--unrated=-1"):
        fe.GlobalMean().fit(file(HEADER + CLEAN + "1,1,99,ok\n1,2,-1,ok\n", "two.csv"))
    assert fe.describe(path, unrated=[99, "?"]).unrated == 2
    with pytest.raises(fe.InputError, match="99 is outside the scale"):
        fe.describe(path, unrated="?", scale="1:5")


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("1580601600", "1581552000"),
        ("1580601600000", "1581552000000"),
        ("1580601600.0", "1581552000.0"),
        ("20200202", "20200213"),
        ("202002020000", "202002130000"),
        ("43863", "43874.0"),
        ("2020-02-02", "2020-02-13 00:00:00"),
        ("2020-02-02T01:00:00+01:00", "2020-02-13T00:00:00.000Z"),
        ("02/02/2020", "13/02/2020"),
        ("2/2/20 12:00 AM", "2/13/20 12:00 AM"),
        ("02.02.2020 00:00", "13.02.2020 00:00"),
        ('"02 2, 2020"', '"02 13, 2020"'),
        ("2 Feb 2020", "13 February 2020"),
    ],
)
def test_times_are_read_in_the_usual_spellings(file, first, last):
    report = fe.describe(file(f"user,item,rating,time\n1,1,3,{first}\n1,2,4,{last}\n"))
    assert dict(report.time) == {"first": "2020-02-02T00:00:00Z", "last": "2020-02-13T00:00:00Z"}


def test_times_like_the_first_do_not_decide_how_the_others_are_read(file):
    written = {
        "2020-02-02T10:00:00Z": "2020-02-02T10:00:00Z",
        "2020-02-02T10:00:00.250Z": "2020-02-02T10:00:00.250000Z",
        "2020-02-02T10:00:00.000007+00:00": "2020-02-02T10:00:00.000007Z",
        "2020-02-02T10:00:00.5+01:00": "2020-02-02T09:00:00.500000Z",
        "2020-02-02T10:00:00-03:00": "2020-02-02T13:00:00Z",
        " 2020-02-02 10:00:00.123456789 ": "2020-02-02T10:00:00.123456Z",
    }
    for first in written:
        for other, expected in written.items():
            rows = f"1,1,3,{first.replace('2020', '2019')}\n1,2,4,{other}\n"
            assert fe.describe(file(f"user,item,rating,time\n{rows}")).time.last == expected


def test_a_late_row_settles_day_and_month_or_the_user_does(file, small_blocks):
    early = "user,item,rating,date\n" + "1,1,3,01/02/2020\n1,2,4,03/02/2020\n" * 60
    assert fe.describe(file(early + "1,3,5,13/02/2020\n")).time.first == "2020-02-01T00:00:00Z"
    with pytest.raises(fe.InputError, match=r"line 2: day and month.*--date-format"):
        fe.evaluate(file(early), split="time")
    assert fe.evaluate(file(early), split="time", date_format="%m/%d/%Y").split.cut == "2020-03-02T00:00:00Z"
    assert fe.evaluate(file(early)).rows.test == 12
    undated = fe.describe(file(early))
    assert (undated.rows, undated.time) == (120, None)
    assert "times were not used" in undated.notes[0]
