import json
import math
import shlex

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold, train_test_split

import fasteval as fe
from tests import reference


def by_time(ratings, seed):
    return ratings[ratings.timestamp >= sorted(ratings.timestamp)[-math.ceil(0.1 * len(ratings))]]


def by_last(ratings, seed):
    ordered = ratings.assign(tie=reference.units(ratings, seed, 3)).sort_values(["timestamp", "tie"])
    return ordered[ordered.groupby("user").rating.transform("size") > 2].groupby("user").tail(2)


ORACLES = {
    "random": ({}, lambda ratings, seed: train_test_split(ratings, test_size=0.1, random_state=seed)[1]),
    "hash": ({"test_size": 0.3}, lambda ratings, seed: ratings[reference.units(ratings, seed, 0) < 0.3]),
    "time": ({}, by_time),
    "last": ({"last": 2}, by_last),
}


@pytest.mark.parametrize("kind", ORACLES)
@settings(max_examples=4)
@given(rows=st.integers(100, 400), seed=st.integers(0, 1000), text=st.booleans())
def test_each_row_lands_on_the_side_that_the_oracle_says(engine, tmp_path, kind, rows, seed, text):
    options, oracle = ORACLES[kind]
    ratings = reference.ratings(rows, seed=seed, text=text).rename_axis("place").reset_index()
    tested = ratings.place.isin(oracle(ratings, seed).place)
    fe.split(ratings, out=tmp_path, split=kind, seed=seed, force=True, **options, **engine)
    frames = fe.train_test_split(ratings, split=kind, seed=seed, **options)
    for name, frame, expected in zip(("train", "test"), frames, (ratings[~tested], ratings[tested]), strict=True):
        expected = list(expected.itertuples(index=False))
        assert pl.read_parquet(tmp_path / f"{name}.parquet").rows() == expected == frame.collect().rows()


def test_folds_are_written_to_a_folder_each(engine, tmp_path):
    ratings = reference.ratings(101).rename_axis("place").reset_index()
    fe.split(ratings, out=tmp_path, split="kfold", folds=3, format="csv", **engine)
    expected = KFold(3, shuffle=True, random_state=42).split(ratings)
    for fold, (places, frames) in enumerate(zip(expected, fe.kfold(ratings, folds=3), strict=True), 1):
        for name, place, frame in zip(("train", "test"), places, frames, strict=True):
            assert pd.read_csv(tmp_path / f"fold-{fold}/{name}.csv").place.tolist() == place.tolist()
            assert frame.collect()["place"].to_list() == place.tolist()


def test_a_pair_keeps_its_side_when_the_dump_changes(tmp_path):
    ratings = reference.ratings()
    grown = pd.concat([ratings[::-1], pd.DataFrame([("text", "007", 3.0, 0)], columns=ratings.columns)])
    grown.to_csv(tmp_path / "grown.csv", index=False)
    before, after = (fe.train_test_split(source, split="hash")[1] for source in (ratings, tmp_path / "grown.csv"))
    pairs = [set(side.select(pl.col("user", "item").cast(pl.String)).collect().rows()) for side in (before, after)]
    assert pairs[0] == pairs[1] - {("text", "007")}


def test_a_date_cuts_for_everybody():
    ratings = reference.ratings()
    _, test = fe.train_test_split(ratings, split="time", at="2017-10-01")
    assert test.collect()["timestamp"].to_list() == ratings.timestamp[ratings.timestamp >= 1506816000].tolist()


def test_audit_counts_a_pair_on_both_sides(engine):
    twice = pd.concat([reference.ratings(200)] * 2, ignore_index=True)
    train, test = train_test_split(twice, test_size=0.1, random_state=42)
    pairs = len(test.merge(train[["user", "item"]].drop_duplicates()))
    assert fe.evaluate(twice, models="global-mean", audit=True, **engine).leakage.pairs == pairs
    assert dict(fe.evaluate(twice, models="global-mean", split="time", audit=True).leakage) == {
        "pairs": 0,
        "later_rows": 0,
    }


def test_files_keep_every_value_as_written_and_say_how_to_repeat(cli, tmp_path):
    lines = [f'{row}.0,00{row},{row % 5 + 1}.50,"a, ""b""",1.10' for row in range(30)]
    (tmp_path / "my ratings.csv").write_text("\n".join(["User ID,ISBN,Stars,note,price", *lines]).replace("5.50", "5"))
    assert (
        cli("split", "my ratings.csv", "--out", "a", "--format", "csv", "--split", "hash", "--seed", 7).exit_code == 0
    )
    files = [(tmp_path / f"a/{side}.csv").read_text().splitlines() for side in ("train", "test")]
    assert sorted(files[0] + files[1][1:]) == sorted((tmp_path / "my ratings.csv").read_text().splitlines())

    repeat = shlex.split(json.loads((tmp_path / "a/split.json").read_text())["repeat"])[1:]
    assert "--force" in cli(*repeat).stderr
    (tmp_path / "a/test.csv").unlink()
    assert cli(*repeat, "--force").exit_code == 0
    assert (tmp_path / "a/test.csv").read_text().splitlines() == files[1]


def test_files_from_a_dump_without_a_header_read_back_unaided(tmp_path):
    reference.ratings()[["item", "user", "rating", "timestamp"]].to_csv(tmp_path / "u.data", header=False, index=False)
    fe.split(tmp_path / "u.data", out=tmp_path / "out", user=2, item=1)
    assert pl.read_parquet(tmp_path / "out/test.parquet").columns == ["item", "user", "rating", "timestamp"]


def test_an_unnamed_index_and_typed_values_are_kept(tmp_path):
    reference.ratings().to_csv(tmp_path / "indexed.csv")
    fe.split(tmp_path / "indexed.csv", out=tmp_path / "a", format="csv")
    assert (tmp_path / "a/test.csv").read_text().startswith('"",user,item')
    assert fe.train_test_split(tmp_path / "indexed.csv")[1].collect().shape == (60, 5)

    typed = reference.ratings(20).assign(price=1.5, new=True, code="12", tags=[[1, 2]] * 20)
    typed.to_json(tmp_path / "typed.jsonl", orient="records", lines=True)
    for source in (typed, tmp_path / "typed.jsonl"):
        fe.split(source, out=tmp_path / "b", force=True)
        assert pl.read_parquet(tmp_path / "b/test.parquet").row(0)[4:] == (1.5, True, "12", [1, 2])
