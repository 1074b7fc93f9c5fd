import numpy as np
import pandas as pd
import pytest

import fasteval as fe
from tests import reference
from tests.reference import assert_agrees


@pytest.mark.parametrize("text", [False, True])
def test_every_figure_agrees_with_pandas(engine, text):
    ratings = reference.ratings(300, users=90, text=text)
    ratings = pd.concat([ratings, ratings[:7]], ignore_index=True)
    users, stars = ratings.groupby("user").rating, ratings.rating
    others = (stars.sum() - stars) / (len(stars) - 1)
    own = ((users.transform("sum") - stars) / (users.transform("size") - 1)).fillna(others)
    report = fe.describe(ratings, **engine)
    expected = {
        "rows": 307,
        "users": users.ngroups,
        "items": ratings.item.nunique(),
        "density": 300 / users.ngroups / ratings.item.nunique(),
        "repeated_pairs": 7,
        "std": stars.std(),
        "mean_user_std": users.std().mean(),
        "single_rating_share": (users.size() == 1).mean(),
        "histogram": [{"rating": half / 2, "count": (stars == half / 2).sum()} for half in range(1, 11)],
        "ratings_per_user": {"min": 1, "median": users.size().median(), "max": users.size().max()},
        "leave_one_out": {
            "global-mean": np.sqrt(((others - stars) ** 2).mean()),
            "user-mean": np.sqrt(((own - stars) ** 2).mean()),
        },
    }
    assert_agrees(report.to_dict(), expected)
    assert report.top_items[0].n == ratings.item.value_counts().max()
    for part in report.ratings_per_item.histogram:
        assert part.count == ratings.item.value_counts().between(part.low, part.high).sum()
    for part in report.user_std_histogram:
        assert part.count == (users.std() + 1e-12).between(part.low, part.high, inclusive="left").sum()


def test_small_deviations_on_sparse_data_do_not_make_the_user_mean_better():
    random = np.random.default_rng(0)
    report = fe.describe(pd.DataFrame({"user": np.arange(4000) // 2, "item": 1, "rating": random.uniform(1, 5, 4000)}))
    assert report.mean_user_std < report.std
    assert report.leave_one_out.better == "global-mean"
    assert sum(level.count for level in report.histogram) == 4000


def test_one_rating_leaves_the_deviations_undefined():
    report = fe.describe(pd.DataFrame({"user": [1], "item": [1], "rating": [4]}))
    assert (report.std, report.mean_user_std, report.leave_one_out.better) == (None, None, None)


@pytest.mark.parametrize("key", ["user", "item"])
def test_the_lazy_tables_agree_with_a_group_by(key):
    ratings = reference.ratings()
    found = getattr(fe, f"{key}_stats")(ratings).sort(key).collect().to_pandas().set_index(key)
    pd.testing.assert_frame_equal(found, ratings.groupby(key).rating.agg(n="size", sum="sum", mean="mean", std="std"))
