import copy

import polars as pl
import pytest

import fasteval as fe
from fasteval.report.answer import answer, outcome
from fasteval.report.comparison import differences


def with_rival(document, **figures):
    document = copy.deepcopy(document)
    document["models"][0] |= figures
    return answer(document)


def test_a_clear_lead(by_eye):
    found = with_rival(by_eye, rmse_difference_interval=[1.1, 1.5], rmse_p_value=0.001)
    assert found.headline == "near is best, with RMSE 0.7071"
    assert found.sentences == [
        "That is 1.2929 (64.6%) lower than far, the next best.",
        "The lead is clear: its 95% interval is 1.1000 to 1.5000.",
    ]


def test_a_lead_that_could_be_chance(by_eye):
    found = with_rival(by_eye, rmse_difference_interval=[-0.1, 2.7])
    assert found.sentences[1] == "The lead could be chance: its 95% interval, -0.1000 to 2.7000, includes zero."


def test_a_tie_names_no_winner(ratings):
    same = ratings.select("user", "item", prediction=3.0)
    assert answer(fe.score(ratings, {"a": same, "b": same}).to_dict()).headline.startswith("a and b tie")


def test_without_users_there_is_no_interval():
    found = answer(fe.score(pl.DataFrame({"rating": [4.0, 5, 0.5, 3], "prediction": [3.5, 5, 1, 5]})).to_dict())
    assert found.headline.endswith("has RMSE 1.0607")
    assert found.sentences == ["How sure that is cannot be said: an interval needs a user column."]


@pytest.mark.parametrize(
    ("users", "reason"),
    [([1] * 8, "needs at least two users"), ([1] * 6 + [2, 3], "one user holds most of the test rows")],
)
def test_without_an_interval_there_is_a_reason_and_no_verdict(users, reason):
    document = fe.score(pl.DataFrame({"user": users, "rating": 3.0, "a": 3.5, "b": 5.0})).to_dict()
    assert reason in answer(document).sentences[-1]
    assert "verdict" not in differences(document).header


def test_the_rule_of_relevance_comes_last(ranked):
    rule = 'A truth row is relevant when its "clicked" is above 0.'
    assert answer(ranked | {"relevance": rule}).sentences[-1] == rule


@pytest.mark.parametrize(
    ("option", "rows"),
    [
        ("top", "each user's 3 highest predictions (--top)"),
        ("top_overall", "its 3 highest predictions of all"),
    ],
)
def test_top_picks_have_no_best(ratings, option, rows):
    found = answer(fe.evaluate(ratings, models=["random", "item-mean"], **{option: 3}).to_dict())
    assert found.headline == "No model is called best"
    assert rows in found.sentences[0]


def test_for_lists_higher_is_better(ranked):
    found, metric = answer(ranked), ranked["metric"]
    sharp, blunt = ranked["models"]
    low, high = blunt[f"{metric}_difference_interval"]
    assert found.headline == f"sharp is best, with {metric.upper()} {sharp[metric]:.4f}"
    assert "higher than blunt" in found.sentences[0]
    assert found.sentences[1] == f"The lead is clear: its 95% interval is {-high:.4f} to {-low:.4f}."
    assert "reranking of rated items" in found.sentences[2]


@pytest.mark.parametrize(("better", "opening"), [("global-mean", "The global"), ("user-mean", "A user's own")])
def test_describe_judges_by_leave_one_out_and_not_by_the_deviations(described, better, opening):
    held_out = {"global-mean": 1.2, "user-mean": 1.2, better: 1.1, "better": better}
    found = answer(described | {"leave_one_out": held_out})
    assert found.headline == "3,200 ratings by 80 users of 40 items"
    assert found.sentences[0].startswith(f"{opening} mean predicts better")
    assert found.sentences[0].endswith("1.1000 against 1.2000.")


def test_checks_are_summed_up(by_eye, described):
    assert outcome(by_eye) == "1 of 2 checks failed."
    assert outcome(described) is None
