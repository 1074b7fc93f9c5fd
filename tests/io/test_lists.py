"""Lists are scored as their long table is, and what only looks like a list is not split."""

import json
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import fasteval as fe

TRUTH = pl.DataFrame({"user": [1, 2], "item": [20, 30]})


@pytest.fixture
def saved(tmp_path):
    def save(text, name="lists.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def model(truth, lists, **options):
    return json.loads(fe.rank(truth, lists, **options).to_json())["models"][0]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("user,items\n1,10 20 10 20\n2,30\n", {}),
        ('{"1": [10, 20, 10, 20], "2": [30]}', {}),
        ('{"1": {"20": 0.5, "10": 0.9, "10": 0.1, "20": 0.2}, "2": {"30": 1}}', {}),
        ("user,item\n1,10\n2,30\n1,20\n1,20\n1,10\n", {"in_order": True}),
        ("1 10 20 20 10\n2 30\n", {"layout": "lists"}),
        ("1 Q0 20 4 0.1 a\n1 Q0 10 1 0.9 a\n1 Q0 20 2 0.8 a\n1 Q0 10 3 0.7 a\n2 Q0 30 1 1 a\n", {}),
    ],
)
def test_a_repeated_item_counts_once_at_its_first_place(saved, text, options):
    found = model(TRUTH, saved(text), **options)
    assert (found["mrr@10"], found["lists"]["duplicate"], found["lists"]["rows"]) == (0.75, 2, 5)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("user,prediction\n1,10 20\n2,\n", {}),
        ('user,recs\n1,"[10, 20]"\n2,[]\n', {}),
        ("user,item_1,item_2\n1,10,20\n2,,NA\n", {}),
        ('{"user": 1, "items": [10, 20]}\n{"user": 2, "items": []}\n', {}),
        ('{"1": [10, 20], "2": null}', {}),
        ("1,10,20\n2\n", {"layout": "lists"}),
        ("1: 10, 20\n2:\n", {"layout": "lists"}),
        ("1 : 10 20\n2 :\n", {"layout": "lists"}),
    ],
)
def test_an_empty_list_is_a_user_without_one(saved, text, options):
    report = json.loads(fe.rank(TRUTH, saved(text), **options).to_json())
    assert (report["models"][0]["mrr@10"], report["models"][0]["lists"]["missing"]) == (0.25, 1)
    assert (report["inputs"][1]["read"], report["inputs"][1]["skipped"]) == (3, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('user,items\n1,"[10, 20]"\n2,"[1, 2]"\n3,"[30, 4"\n', "line 4: .* is not a list in brackets"),
        ("user,items\n1,[10 20]\n2,[1 2 3 ... 7 8 9]\n", "line 3: .* was cut short"),
        ("user,items\n1,10 20\n,30 40\n", "line 3: the user id is empty"),
        ("user,items,scores\n1,10 20,2 1\n2,30 40,1\n", 'line 3: the list "scores" is not as long'),
        ("user,items,scores\n1,10 20,2 1\n2,30 40,1 high\n", 'line 3: the score "high" is not a number'),
        ('{"1": [10, 20], "2": [30, null]}', 'user "2": the item id is empty'),
        ('{"1": [10, 20], "2": 30, "3": [', "not valid JSON"),
        ('{"user": 1, "items": [10, 20]}\n{"user": 1, "items": [30]}\n', 'more than one list for user "1"'),
        ("user,item\n1,10\n1,20\n", "--in-order"),
        ("1 10 20\n2 30 40\n", "--layout lists"),
        ("1 10 20 30 40\n2 30 40 50 60\n", "--layout lists"),
        ("user,item_1,item_2,item_3\n1,4,4,5\n2,3,1,3\n", "dense user-by-item matrix"),
    ],
)
def test_a_fault_names_the_row_and_the_cause(saved, text, message):
    with pytest.raises(fe.InputError, match=message):
        fe.rank(TRUTH, saved(text))


def test_a_line_that_lacks_the_colon_of_the_others_is_named(saved):
    lines = "".join(f"{user}: 10 20\n" for user in range(2000)) + "2000 10 20\n"
    with pytest.raises(fe.InputError, match=r"line 2,?001: .* does not start with a user and a colon"):
        fe.rank(TRUTH, saved(lines), layout="lists")


@pytest.mark.parametrize("lines", ["1 20\n2 30 40\n3 50 60\n", "".join(f"{user} 20 3{user}\n" for user in range(1, 7))])
def test_a_truth_of_lines_asks_for_the_layout(saved, lines):
    truth, lists = saved(lines), fe.ranked({1: [20, 99]})
    with pytest.raises(fe.InputError, match="--layout lists"):
        fe.rank(truth, lists)
    assert model(truth, lists, layout="lists")["users"] == lines.count("\n")


@pytest.mark.parametrize("ids", [["Toy Story", "Top Gun"], ["[1]", "[2]"], ["12 34", "56 78"]])
@pytest.mark.parametrize("as_file", [False, True])
def test_ids_that_look_like_lists_stay_whole(saved, ids, as_file):
    truth = pl.DataFrame({"user": [1, 2], "item": ids})
    lists = pl.DataFrame({"user": [1, 1, 2, 2], "item": ids * 2, "rank": [1, 2, 1, 2]})
    for options, given in (({}, lists), ({"in_order": True}, lists.drop("rank"))):
        both = [saved(one.write_csv(), f"{at}.csv") if as_file else one for at, one in enumerate((truth, given))]
        assert model(*both, **options)["mrr@10"] == 0.75


def test_tags_are_not_taken_for_the_items():
    truth = TRUTH.rename({"item": "thing"}).with_columns(tags=pl.lit(["a", "b"]))
    with pytest.raises(fe.InputError, match="no item column"):
        fe.rank(truth, fe.ranked({1: [10, 20]}))
    assert model(truth, fe.ranked({1: [10, 20]}), item="thing")["mrr@10"] == 0.25


def test_a_truth_gives_its_lists_as_rows():
    assert fe.Truth(fe.ranked({1: [10, 20], 2: [30]})).rows.select("user", "item").rows() == [(1, 10), (1, 20), (2, 30)]


def test_ratings_without_a_header_stay_ratings_beside_lines(saved):
    truth = saved("1\t20\t5\n1\t10\t0\n2\t30\t4\n", "truth.tsv")
    assert model(truth, saved("1 10 20\n2 30\n"), layout="lists")["mrr@10"] == 0.75


def test_ranked_drops_padding_and_orders_by_score_and_then_place():
    items = np.array([[10, 20, -1], [40, 50, 30]], np.int32)
    assert fe.ranked([1, 2], items)["items"].to_list() == [[10, 20], [40, 50, 30]]
    assert model(TRUTH, fe.ranked(np.array([1, 2]), items, [[1, 1, np.nan], [1, 2, 3]]))["mrr@10"] == 0.75
    assert model(TRUTH, fe.ranked({1: [(20, 0.1), (10, 0.2)], 2: {30: 1}}))["mrr@10"] == 0.75
    with pytest.raises(fe.UsageError, match="got 1 and 2"):
        fe.ranked([1], items)
    with pytest.raises(fe.UsageError, match=r"fasteval\.ranked"):
        fe.rank(TRUTH, {1: [10, 20]})


@pytest.mark.parametrize("cells", [[[10, 20], [30]], ["10 20", "30"], [[(10, 0.9), (20, 0.1)], [(30, 0.5)]]])
def test_frames_and_streams_hold_lists(cells):
    frame = pd.DataFrame({"user": [1, 2], "recommendations": cells})
    for source in (frame, pl.from_pandas(frame).lazy(), pl.from_pandas(frame).to_arrow().to_reader()):
        assert model(TRUTH, source)["mrr@10"] == 0.75


def test_a_sparse_matrix_is_a_table_of_its_stored_cells():
    matrix = sparse.csr_matrix(([5.0, 4.0], ([1, 2], [20, 30])), shape=(9, 40))
    assert fe.scan_ratings(matrix).collect().rows() == [(1, 20, 5.0), (2, 30, 4.0)]
    assert model(fe.Truth(matrix), fe.ranked({1: [10, 20], 2: [30]}))["mrr@10"] == 0.75


def test_parts_keep_their_order_and_layout(saved, tmp_path, small_blocks):
    for part, rows in enumerate(["1,10\n2,30\n", "1,20\n", "2,40\n"]):
        saved("user,item\n" + rows, f"pairs-{part}.csv")
        saved("user,items\n" + ["1,10 20\n", "2,30\n", "3,\n"][part], f"cells-{part}.csv")
    assert model(TRUTH, tmp_path / "pairs-*", in_order=True)["mrr@10"] == 0.75
    assert model(TRUTH, tmp_path / "cells-*")["mrr@10"] == 0.75


def test_lines_come_from_standard_input_and_the_command_repeats(saved):
    truth = saved(TRUTH.write_csv(), "truth.csv")

    def run(*words):
        command = [sys.executable, "-m", "fasteval", *words, "--json"]
        return json.loads(subprocess.run(command, input=b"1 10 20\n2 30\n", capture_output=True, check=True).stdout)

    report = run("rank", truth, "-", "--layout", "lists", "--in-order")
    assert report["models"][0]["mrr@10"] == 0.75
    assert run(*shlex.split(report["repeat"])[1:]) == report


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("length", [60, 20_000])
def test_arrays_that_numpy_printed_over_several_lines_are_lists(saved, index, length):
    printed = [np.array2string(np.arange(first, first + length), threshold=length) for first in (19, 30)]
    text = pd.DataFrame({"user": [1, 2], "recs": printed}).to_csv(index=index)
    found = model(TRUTH, saved(text))
    assert (found["mrr@10"], found["lists"]["rows"]) == (0.75, 2 * length)


@pytest.mark.parametrize("title", ["Top lists\n\n", "Top lists,,\nMade on Monday,,\n", "sep=,\n"])
def test_lists_may_be_below_a_title(saved, title):
    assert model(TRUTH, saved(title + "user,item_1,item_2\n1,10,20\n2,30,40\n"))["mrr@10"] == 0.75


@pytest.mark.parametrize("text", ["user,prediction\n1,10 20\n2,30\n3,1.10\n", "user,top1,top2\n1,1.10,20\n2,30,\n"])
def test_an_id_that_looks_like_a_fraction_is_an_item(saved, text):
    assert model(TRUTH, saved(text))["mrr@10"] == 0.75


@pytest.mark.parametrize(
    "cell",
    ["tensor([{}, {}])", "tensor([{},\n  {}], device='cuda:0')", "array([{}, {}], dtype=int32)", "[ {}. {}.]"],
)
def test_printed_arrays_and_tensors_are_lists(saved, cell):
    text = f'user,recs\n1,"{cell.format(10, 20)}"\n2,"{cell.format(30, 40)}"\n'
    assert model(TRUTH, saved(text))["mrr@10"] == 0.75


def test_the_index_of_a_saved_matrix_can_be_named_as_the_user(saved):
    lists = saved(pd.DataFrame([[10, 20], [30, 40]], index=[1, 2]).to_csv())
    with pytest.raises(fe.InputError, match="--user"):
        fe.rank(TRUTH, lists, layout="lists")
    assert model(TRUTH, lists, layout="lists", user=1)["mrr@10"] == 0.75


@pytest.mark.parametrize("truth", [TRUTH, pl.DataFrame({"user": [1, 2], "items": [[20], [30]]})])
@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("user,items\n1,20:0.5 10:0.9\n2,30:1\n", {}),
        ("user,prediction\n1,20:3|10:5\n2,30:1\n", {}),
        ('user,recs\n1,"20:-0.5, 10:1e-3"\n2,30:1\n', {}),
        ("user,item_1,item_2\n1,20:0.5,10:0.9\n2,30:1,\n", {}),
        ("1 20:0.5 10:0.9\n2 30:1\n", {"layout": "lists"}),
    ],
)
def test_entries_with_a_colon_are_items_and_scores(saved, truth, text, options):
    assert model(truth, saved(text), **options)["mrr@10"] == 0.75


@pytest.mark.parametrize("score", ["", ":0.5"])
@pytest.mark.parametrize("ids", [("a:1", "b:2", "c:3"), ("a:1.5", "b:2.5", "c:3.5"), ("x:1.1", "x:1.2", "x:1.3")])
def test_ids_with_a_colon_stay_whole(saved, ids, score):
    first, second, third = (one + score for one in ids)
    lists = saved(f"user,items\n1,{first} {second}\n2,{third}\n")
    assert model(pl.DataFrame({"user": [1, 2], "item": ids[1:]}), lists)["mrr@10"] == 0.75


def test_an_entry_without_its_score_is_named(saved):
    with pytest.raises(fe.InputError, match='line 3: the entry "30" is not item:score'):
        model(TRUTH, saved("user,items\n1,20:0.5 10:0.9\n2,40:0.1 30\n"))


def test_whole_scores_in_a_frame_are_told_by_the_ids_of_the_truth():
    lists = pl.DataFrame({"user": [1, 2], "items": ["20:3 10:5", "30:1"]})
    assert model(TRUTH, lists)["mrr@10"] == model(fe.Truth(TRUTH), lists.lazy())["mrr@10"] == 0.75
