"""What `rank` does with training rows, against the definitions in plain Python."""

import json
import math
import pickle
from collections import Counter
from itertools import count
from statistics import fmean

import pandas as pd
import pytest
from click.testing import CliRunner

import fasteval as fe
from fasteval.cli.commands import app
from fasteval.engine.local import LocalShards
from tests import reference
from tests.reference import assert_agrees


def frame(lists):
    rows = [(user, item, rank) for user, items in lists.items() for rank, item in enumerate(items, 1)]
    return pd.DataFrame(rows, columns=["user", "item", "rank"])


def pairs(lists):
    return frame(lists)[["user", "item"]]


def sets(rows):
    return {user: set(own.item) for user, own in rows.groupby("user")}


def unit(user, item, purpose):
    return reference.units({"user": [user], "item": [item]}, 42, purpose)[0]


def baseline(name, truth, train, k):
    seen, users = sets(train), Counter(train.drop_duplicates(["user", "item"]).item)
    order = sorted(users, key=lambda item: (-users[item], -unit(0, item, 3)))
    lists = {}
    for user in sets(truth):
        own, lists[user] = seen.get(user, set()), []
        for turn in count():
            if len(lists[user]) == min(k, len(order) - len(own)):
                break
            item = order[turn if name == "popular" else int(unit(user, turn, 1) * len(order))]
            if item not in own and item not in lists[user]:
                lists[user].append(item)
    return lists


def figures(lists, truth, train, k):
    relevant, top = sets(truth), {user: items[:k] for user, items in lists.items()}
    rows, users = Counter(train.item), Counter(train.drop_duplicates(["user", "item"]).item)
    scored = [top[user] for user in relevant if top.get(user)]
    shown = Counter(item for items in top.values() for item in items)
    times, everyone = [shown[item] for item in users], train.user.nunique()
    head = {item for item in users if sum(other >= users[item] for other in users.values()) <= len(users) / 5}

    def recall(wanted):
        found = [len(items & set(top.get(user, ()))) / len(items) for user, items in wanted.items() if items]
        return {"users": len(found), f"recall@{k}": fmean(found)}

    return recall(relevant) | {
        f"novelty@{k}": fmean(fmean(-math.log2(users.get(item, 1) / everyone) for item in own) for own in scored),
        f"popularity@{k}": fmean(fmean(rows[item] for item in own) for own in scored),
        f"gini@{k}": sum(abs(one - other) for one in times for other in times) / (2 * len(times) * sum(times)),
        f"coverage@{k}": fmean(map(bool, times)),
        "slices": [
            {"slice": "head"} | recall({user: items & head for user, items in relevant.items()}),
            {"slice": "tail"} | recall({user: items - head for user, items in relevant.items()}),
        ],
    }


def sides(text=False):
    """Training rows with repeats, and a truth with a new user, a new item and three training pairs."""
    ratings = reference.ratings(text=text)
    new = ratings[:1].assign(user="new" if text else 999, item="new" if text else 999)
    return pd.concat([ratings[397:], new]), pd.concat([ratings[:400], ratings[:30]])


@pytest.mark.parametrize(("text", "exclude_seen"), [(False, False), (True, True)])
def test_baselines_and_figures_follow_their_definitions(engine, text, exclude_seen):
    truth, train = sides(text)
    rows = reference.recommendations(pd.concat([truth, train])).sort_values("score", ascending=False)
    rows, seen = rows[rows.user != truth.user.iloc[0]], sets(train) if exclude_seen else {}
    own = {user: [item for item in its.item if item not in seen.get(user, ())] for user, its in rows.groupby("user")}
    options = {"models": ["popular", "random"], "by": "item-popularity", "exclude_seen": exclude_seen}
    report = fe.rank(truth, pd.concat([rows, rows[:9]]), train=train, k=[3, 50], **options, **engine).to_dict()
    expected = [own, baseline("popular", truth, train, 50), baseline("random", truth, train, 50)]
    for model, lists in zip(report["models"], expected, strict=True):
        for k in (3, 50):
            assert_agrees(model, figures(lists, truth, train, k))
        assert model["lists"]["short"] == sum(len(lists[user]) < 50 for user in sets(truth) if user in lists)
    assert report["models"][0]["lists"]["already_rated"] == len(rows.merge(train[["user", "item"]].drop_duplicates()))
    assert report["leakage"] == {"pairs": 3, "later_rows": (train.timestamp > truth.timestamp.min()).sum()}


def test_steps_can_travel_to_a_cluster(monkeypatch):
    truth, train = sides()
    options = {"train": train, "models": "random", "by": "item-popularity"}
    expected, run = fe.rank(truth, **options).to_dict()["models"], LocalShards.run
    monkeypatch.setattr(LocalShards, "run", lambda shards, step: run(shards, pickle.loads(pickle.dumps(step))))
    assert_agrees(fe.rank(truth, **options).to_dict()["models"], expected)


def test_the_command_scores_a_baseline_alone(tmp_path):
    pairs({1: [7], 2: [8]}).to_csv(truth := tmp_path / "truth.csv", index=False)
    pairs({1: [5], 2: [5, 7], 3: [5, 7, 8]}).to_csv(train := tmp_path / "train.csv", index=False)
    words = ["rank", str(truth), "--train", str(train), "-k", "1", "--json"]
    done = CliRunner().invoke(app, [*words, "--model", "popular", "--require", "hit@1>=1"])
    assert (done.exit_code, json.loads(done.stdout)["checks"][0]["model"]) == (0, "popular")
    assert CliRunner().invoke(app, words).exit_code == 2


def test_a_user_who_has_seen_everything_gets_no_list(engine):
    truth, train = pairs({1: [9]}), pairs({1: [5, 6]})
    report = fe.rank(truth, frame({1: [5]}), train=train, models=["popular", "random"], exclude_seen=True, **engine)
    assert [(model["novelty@10"], model["gini@10"], model["hit@10"]) for model in report.models] == [
        (None, None, 0)
    ] * 3
    assert "n/a" in str(report)
    with pytest.raises(fe.InputError, match="novelty@10 is undefined"):
        fe.rank(truth, train=train, models="popular", metric="novelty")


def test_the_answer_speaks_of_short_and_seen_lists_and_of_a_baseline():
    truth, train, lists = pairs({1: [9]}), pairs({1: [5, 6], 2: [7, 8, 9]}), frame({1: [5, 6, 9, 7, 8]})

    def said(**options):
        text = " ".join(str(fe.rank(truth, lists, train=train, **options)).split())
        return [words in text for words in ("shorter than", "already seen", "add --model popular")]

    assert said(k=3) == [False, True, True]
    assert said(k=6) == [True, False, True]
    assert said(k=3, exclude_seen=True, models="popular") == [False, False, False]


@pytest.mark.parametrize(
    ("metric", "key", "best"),
    [
        ("recall", "recall@2", "late"),
        ("Recall@1", "recall@1", "early"),
        ("novelty", "novelty@2", "late"),
        ("popularity", "popularity@2", "late"),
        ("coverage", "coverage@2", "late"),
        ("gini", "gini@2", "late"),
    ],
)
def test_any_list_figure_ranks_the_models(metric, key, best):
    truth, train = pairs({1: [1, 2], 2: [3]}), pairs({8: [1, 2, 3, 4, 5, 6], 9: [1, 4]})
    lists = {"early": frame({1: [1, 4], 2: [1, 4]}), "late": frame({1: [5, 2], 2: [6, 3]})}
    options = {"train": train, "k": [1, 2], "metric": metric, "by": ["item-popularity", "user-activity"]}
    report = fe.rank(truth, lists, **options)
    (other,) = lists.keys() - {best}
    assert (report.metric, report.best) == (key, best)
    assert report[other][f"{key}_difference"] == pytest.approx(report[other][key] - report[best][key])
    assert f"{best} is best" in str(report)
    assert not fe.rank(truth, {best: lists[other]}, against=report, **options).passed


def test_baselines_beside_lists_are_gated_only_by_name():
    truth, train = sides()
    lists = reference.recommendations(truth)
    before = fe.rank(truth, lists, train=train)
    report = fe.rank(
        truth, lists, train=train, models="popular", against=before, require=["hit@10>0", "popular:hit@10>0"]
    )
    assert [check.model for check in report.checks] == ["list", "popular", "list"]
    with pytest.raises(fe.InputError, match="--exclude-seen"):
        fe.rank(truth, lists, train=train, exclude_seen=True, against=before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "popular"}, "needs --train"),
        ({"exclude_seen": True}, "needs --train"),
        ({"metric": "gini"}, "needs --train"),
        ({"by": "item-popularity"}, "needs --train"),
        ({"models": "bias"}, "popular or random"),
        ({"metric": "rmse"}, "recall, ndcg"),
        ({"metric": "recall@5"}, "Add -k 5"),
        ({"models": "popular", "train": pairs({1: [3]})}, "NAME=FILE"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(fe.UsageError, match=message):
        fe.rank(pairs({1: [1]}), {"popular": frame({1: [1, 2]})}, **options)
