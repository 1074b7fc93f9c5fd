import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from fasteval import synthetic
from fasteval.errors import UsageError
from fasteval.synthetic import synthetic_ratings

PAIR = ["userId", "movieId"]


def dump(rows, **options):
    return pl.concat(synthetic_ratings(rows, **options))


@given(st.data(), st.integers(1, 40), st.integers(1, 40), st.sampled_from(synthetic.ORDERS))
def test_any_possible_shape_is_filled_exactly_with_no_pair_twice(data, users, items, order):
    rows = data.draw(st.integers(users, users * items) | st.just(users * items))
    ratings = dump(rows, users=users, items=items, order=order)
    assert ratings.height == ratings.n_unique(PAIR) == rows
    assert set(ratings["userId"]) == set(range(1, users + 1))
    assert ratings["movieId"].is_between(1, items).all()


@pytest.mark.parametrize("rows", [1, 2, 3, 10, 157, 5000])
@pytest.mark.parametrize("given", [{}, {"users": 1}, {"items": 1}, {"ids": "text", "order": "shuffled"}])
def test_defaults_leave_room_for_every_row(rows, given):
    ratings = dump(rows, **given)
    assert ratings.columns == [*PAIR, "rating", "timestamp"]
    assert ratings.height == ratings.n_unique(PAIR) == rows


def test_the_seed_decides_the_dump():
    assert_frame_equal(dump(2000, order="shuffled"), dump(2000, order="shuffled"))
    assert not dump(2000, seed=1).equals(dump(2000, seed=2))


def test_shuffling_mixes_the_same_rows_across_all_batches(monkeypatch):
    grouped = dump(100_000).with_row_index("place")
    monkeypatch.setattr(synthetic, "BATCH_ROWS", 7000)
    batches = list(synthetic_ratings(100_000, order="shuffled"))
    assert max(batch.height for batch in batches) == 7000
    shuffled = pl.concat(batches)
    places = shuffled.join(grouped, on=shuffled.columns, maintain_order="left")["place"].to_numpy()
    assert grouped["userId"].is_sorted()
    assert sorted(places) == list(range(100_000))
    # Every tenth of the shuffled dump draws evenly on every tenth of the grouped one.
    cells = np.histogram2d(places, np.arange(100_000), bins=10)[0]
    assert np.abs(cells - 1000).max() < 150
    assert abs(np.corrcoef(places[1:], places[:-1])[0, 1]) < 0.02


def test_text_ids_only_rename():
    numbers, texts = dump(20_000), dump(20_000, ids="text")
    assert_frame_equal(numbers.drop(PAIR), texts.drop(PAIR))
    for column in PAIR:
        assert set(texts[column].str.len_chars()) == {28}
        renamings = set(zip(numbers[column], texts[column], strict=True))
        assert len(renamings) == numbers[column].n_unique() == texts[column].n_unique()


def test_it_looks_like_movielens():
    ratings = dump(500_000)
    assert set(ratings["rating"]) == {half / 2 for half in range(1, 11)}
    assert 3.4 < ratings["rating"].mean() < 3.7
    assert 0.95 < ratings["rating"].std() < 1.1
    assert ratings["timestamp"].is_between(820_000_000, 1_700_000_000).all()
    for column in PAIR:
        groups = ratings.group_by(column).agg(n=pl.len(), mean=pl.col("rating").mean())
        assert groups["n"].max() > 20 * groups["n"].median()
        assert groups.filter(pl.col("n") > 200)["mean"].std() > 0.3


def test_billions_of_rows_start_without_being_held():
    batch = next(synthetic_ratings(5 * 10**9, users=100_000, order="shuffled"))
    assert batch.height == batch.n_unique(PAIR) == synthetic.BATCH_ROWS
    assert batch["userId"].max() > 99_000


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (0, {}, "--rows is a whole number from 1 up, not 0"),
        (2.5, {}, "--rows"),
        (10, {"users": 0}, "--users"),
        (10, {"items": -1}, "--items"),
        (10, {"seed": -1}, "--seed"),
        (10, {"users": 11}, "11 users need at least as many rows"),
        (10, {"users": 3, "items": 3}, "only 9 pairs"),
        (10, {"ids": "uuid"}, 'integer or text, not "uuid"'),
        (10, {"order": "sorted"}, "grouped or shuffled"),
    ],
)
def test_impossible_requests_are_refused_before_the_first_batch(rows, options, message):
    with pytest.raises(UsageError, match=message):
        synthetic_ratings(rows, **options)
