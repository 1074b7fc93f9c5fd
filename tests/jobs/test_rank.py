import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasteval as fe
from tests import reference
from tests.reference import assert_agrees

TRUTH = pd.DataFrame({"user": 1, "item": [2, 4, 9], "rating": [5, 3, 4]})
LIST = pd.DataFrame({"user": 1, "item": [1, 2, 3, 4, 5], "rank": [1, 2, 3, 4, 5]})
TREC = {"precision": "P", "recall": "recall", "ndcg": "ndcg_cut", "map": "map_cut", "hit": "success"}


def test_a_list_small_enough_to_check_by_eye():
    ndcg = (1 / np.log2(3) + 1 / np.log2(5)) / (1 + 1 / np.log2(3) + 1 / 2)
    expected = {
        "precision@5": 0.4,
        "recall@5": 2 / 3,
        "ndcg@5": ndcg,
        "map@5": 1 / 3,
        "mrr@5": 0.5,
        "hit@5": 1.0,
    }
    report = fe.rank(TRUTH[["user", "item"]], LIST[::-1], k=[1, 5])
    assert_agrees(report.models[0], expected | {"hit@1": 0.0, "coverage@5": 2 / 3, "users": 1})


@settings(max_examples=8)
@given(
    seed=st.integers(0, 1000),
    length=st.integers(2, 25),
    like=st.sampled_from([None, 8]),
    graded=st.booleans(),
)
def test_agreement_with_trec_eval(engine, seed, length, like, graded):
    trec = pytest.importorskip("pytrec_eval")
    truth = reference.ratings(200, seed=seed, text=True).assign(rating=lambda rows: rows.rating * 2)
    lists = reference.recommendations(truth, length, seed).query("user != 'u1'")
    relevant = truth[truth.rating >= (like or 0)]
    judged = {
        user: {row.item: int(row.rating) if graded else 1 for row in rows.itertuples()}
        for user, rows in relevant.groupby("user")
    }
    report = fe.rank(truth, lists, k=[1, 3, 20], like=like, gain="rating" if graded else "binary", **engine)
    for k in (1, 3, 20):
        top = {
            user: dict(rows.nlargest(k, "score")[["item", "score"]].to_numpy()) for user, rows in lists.groupby("user")
        }
        measures = {f"{name}@{k}": f"{theirs}_{k}" for name, theirs in TREC.items()} | {f"mrr@{k}": "recip_rank"}
        users = trec.RelevanceEvaluator(judged, set(measures.values())).evaluate(top).values()
        assert_agrees(
            report.models[0],
            {ours: sum(user[theirs] for user in users) / len(judged) for ours, theirs in measures.items()},
        )
    assert report.users.without_relevant == truth.user.nunique() - len(judged)
    assert report.lists.missing == ("u1" in judged)


def test_equal_scores_go_by_the_hash_and_not_by_row_order(engine):
    truth = reference.ratings()
    lists = reference.recommendations(truth).assign(score=1.0)
    hashed = fe.rank(truth, lists.assign(score=reference.units(lists, 42, 3)), k=4)
    for rows in (lists, lists[::-1]):
        assert_agrees(fe.rank(truth, rows, k=4, **engine).to_dict()["models"], hashed.to_dict()["models"])


def test_repeats_collapse_and_conflicts_stop_the_run():
    report = fe.rank(pd.concat([TRUTH, TRUTH]), pd.concat([LIST, LIST[:2]]), k=5)
    assert (report.lists.duplicate, report["list"]["recall@5"]) == (2, 2 / 3)
    with pytest.raises(fe.InputError, match=r'item "1" more than once, as 1\.0 and 7\.0'):
        fe.rank(TRUTH, pd.concat([LIST, LIST[:1].assign(rank=7)]))


def test_scores_for_only_the_test_pairs_are_a_reranking():
    scored = TRUTH[["user", "item"]].assign(prediction=[1.0, 3.0, 2.0])
    with pytest.raises(fe.InputError, match="--like"):
        fe.rank(TRUTH, scored)
    report = fe.rank(TRUTH, scored, like=4)
    assert (report.reranking, report["list"]["mrr@10"]) == (True, 0.5)


def test_training_rows_give_the_catalogue_the_already_rated_and_slices(engine):
    ratings = reference.ratings().assign(group=lambda rows: rows.user % 2)
    train, truth = ratings[:400], ratings[400:]
    lists = reference.recommendations(ratings)
    report = fe.rank(truth, lists, k=1, train=train, by=["group", "user-activity"], **engine)
    first = lists.loc[lists.groupby("user").score.idxmax()]
    assert report.lists.already_rated == len(lists.merge(train))
    assert report["list"]["coverage@1"] == pytest.approx(len(set(first.item) & set(train.item)) / train.item.nunique())
    for group, found in enumerate(report.slices[:2]):
        alone = fe.rank(truth[truth.group == group], lists, k=1).models[0]
        assert_agrees(found, {"slice": str(group), "users": alone.users, "ndcg@1": alone["ndcg@1"]})
    assert sum(found.users for found in report.slices[2:]) == truth.user.nunique()
    with pytest.raises(fe.InputError, match="one value for each user"):
        fe.rank(truth, lists, by="timestamp", **engine)


def test_models_are_compared_and_gated():
    truth = reference.ratings()
    blind = reference.recommendations(truth, 30)
    informed = blind.merge(truth, how="left").assign(score=lambda rows: rows.score + rows.rating.notna())[blind.columns]
    report = fe.rank(truth, {"blind": blind, "informed": informed}, require="ndcg@10>=0.5")
    assert report.best == "informed"
    assert report["blind"]["ndcg@10_difference_interval"][1] < 0
    assert [check.passed for check in report.checks] == [False, True]


def test_lists_for_other_users_stop_the_run():
    with pytest.raises(fe.InputError, match=r"any of the truth's 1 user\."):
        fe.rank(TRUTH.assign(user=2), LIST)


def test_a_stray_pair_does_not_hide_a_file_of_test_pairs():
    truth = reference.ratings()
    with pytest.raises(fe.InputError, match="--like"):
        fe.rank(truth[truth.user != 1][1:], reference.predictions(truth))


def test_a_column_of_unknown_direction_is_asked_about():
    with pytest.raises(fe.InputError, match="--rank"):
        fe.rank(TRUTH, LIST.rename(columns={"rank": "order"}).astype({"order": float}))


def test_graded_gains_make_the_order_of_test_pairs_matter():
    scored = TRUTH[["user", "item"]].assign(score=[1.0, 3.0, 2.0])
    report = fe.rank(TRUTH, scored, gain="rating")
    assert report.reranking
    assert report["list"]["ndcg@10"] == pytest.approx((3 + 4 / np.log2(3) + 5 / 2) / (5 + 4 / np.log2(3) + 3 / 2))
    with pytest.raises(fe.InputError, match="--like"):
        fe.rank(TRUTH.assign(rating=4), scored, gain="rating")


def test_lists_of_nearly_all_test_pairs_are_refused_but_good_lists_are_not():
    lists = pd.DataFrame({"user": 1, "item": range(100), "rank": range(1, 101)})
    with pytest.raises(fe.InputError, match="almost only pairs"):
        fe.rank(lists[["user", "item"]][:98], lists)
    assert not fe.rank(lists[["user", "item"]][:80], lists).reranking
