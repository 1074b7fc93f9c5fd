import numpy as np
import polars as pl
import pytest
from scipy import stats

import fasteval as fe
from fasteval.metrics.intervals import Moments, t_quantile
from tests import reference

TRUTH = reference.ratings()
GOOD, POOR = reference.predictions(TRUTH, 0.5), reference.predictions(TRUTH, 0.9, seed=2)
TRIALS = 1500
ACTIVITY = {
    "even": lambda random, shape: np.full(shape, 5.0),
    "lognormal": lambda random, shape: np.ceil(random.lognormal(2, 1.5, shape)),
    "pareto": lambda random, shape: np.ceil(3 * random.pareto(1.1, shape)).clip(1, 5000),
}


def effective(weights):
    return weights.sum() ** 2 / (weights**2).sum()


def coverage(intervals, true):
    """The share of the given intervals that hold the true value. Withholding them all would be no remedy."""
    given = [ends for ends in intervals if ends]
    assert len(given) > 0.8 * len(intervals)
    assert all(low < high for low, high in given)
    return np.mean([low <= true <= high for low, high in given])


def test_intervals_follow_their_formula(engine):
    report = fe.score(TRUTH, {"poor": POOR, "good": GOOD}, **engine)
    rows, influence, degrees = TRUTH.groupby("user").size(), {}, {}

    def expected(value, influences, degrees):
        error = np.sqrt((influences**2).sum() * effective(rows) / (effective(rows) - 1)) / len(rows)
        return pytest.approx(stats.t.interval(0.95, degrees, value, error))

    for name, predicted in {"poor": POOR, "good": GOOD}.items():
        squares = ((predicted.prediction - TRUTH.rating) ** 2).groupby(TRUTH.user).sum()
        rmse = np.sqrt(squares.sum() / rows.sum())
        influence[name] = (squares - rmse**2 * rows) / (2 * rmse * rows.mean())
        degrees[name] = min(effective(rows) - 1, effective(rows**2), effective(squares**2))
        assert report[name].rmse_interval == expected(rmse, influence[name], degrees[name])
        assert report[name].user_rmse == pytest.approx(np.sqrt(squares / rows).mean())
    gap, paired = report["poor"].rmse - report["good"].rmse, influence["poor"] - influence["good"]
    assert report["poor"].rmse_difference_interval == expected(gap, paired, min(degrees.values()))


def test_a_list_figure_exposes_its_standard_error_and_degrees():
    figures = np.array([0, 0, 0, 0.5, 1])
    estimate = Moments.of([figures]).average(0)
    squared_hit = 5.25 / (effective(figures) + 4)
    assert estimate.standard_error == pytest.approx(np.sqrt(stats.sem(figures) ** 2 + 2 * squared_hit / 20))
    assert estimate.degrees == 4
    assert estimate.interval() == pytest.approx(stats.t.interval(0.95, 4, 0.3, estimate.standard_error), abs=1e-5)


def test_t_quantiles():
    degrees = [*np.arange(1, 40, 0.1), 1000, 10**9]
    assert list(map(t_quantile, degrees)) == pytest.approx(stats.t.ppf(0.975, degrees), abs=1e-5)


@pytest.mark.parametrize("users", [10, 50, 300])
@pytest.mark.parametrize("activity", ACTIVITY)
def test_rmse_intervals_cover_with_long_tailed_users(activity, users):
    random, shape = np.random.default_rng(users), (TRIALS, users)
    rows = ACTIVITY[activity](random, shape)
    bias = random.normal(0, 0.6, shape) + random.normal(0, 0.5, shape) / np.sqrt(rows)
    within = 0.25 * random.gamma((rows - 1) / 2, 2)
    squares = [rows * (bias + random.normal(0, spread, shape)) ** 2 + within for spread in (0.2, 0.5)]
    true = np.sqrt(0.61 + np.array([0.04, 0.25]))
    samples = [Moments.of(columns) for columns in zip(*squares, rows, strict=True)]
    pairs = [(moments.root_ratio(0, 2), moments.root_ratio(1, 2)) for moments in samples]
    assert coverage([first.interval() for first, _ in pairs], true[0]) >= 0.9
    assert coverage([(second - first).interval() for first, second in pairs], true[1] - true[0]) >= 0.9


@pytest.mark.parametrize(("users", "chance"), [(10, 0.05), (30, 0.5), (50, 0.02), (50, 0.98), (200, 0.3), (500, 0.02)])
@pytest.mark.parametrize(
    "worth",
    [np.ones(1), 1 / np.log2(np.arange(2, 12)), 1 / np.arange(1, 101), np.full(1, 0.1)],
    ids=["hit", "ndcg", "mrr", "precision"],
)
def test_list_intervals_cover_with_few_hits_or_few_misses(users, chance, worth):
    random, shape = np.random.default_rng(users), (TRIALS // 2, users)
    figures = [np.where(random.random(shape) < rate, random.choice(worth, shape), 0) for rate in (chance, chance / 4)]
    samples = [Moments.of(columns) for columns in zip(*figures, strict=True)]
    true = chance * worth.mean()
    assert coverage([moments.average(0).interval(0, 1) for moments in samples], true) >= 0.9
    assert coverage([(moments.average(0) - moments.average(1)).interval() for moments in samples], 0.75 * true) >= 0.9


def test_many_hits_keep_the_usual_width():
    random = np.random.default_rng(0)
    figures = np.where(random.random(1000) < 0.4, random.random(1000), 0)
    assert Moments.of([figures]).average(0).standard_error == pytest.approx(stats.sem(figures), rel=0.01)


@pytest.mark.parametrize(("hits", "is_clear"), [(0, False), (5, False), (6, True)])
def test_a_lead_needs_as_many_hits_as_the_sign_test(engine, hits, is_clear):
    truth = pl.DataFrame({"user": range(200), "item": 1})
    none = truth.with_columns(item=2, rank=1)
    some = none.with_columns(item=pl.when(pl.col("user") < hits).then(1).otherwise(2))
    model = fe.rank(truth, {"some": some, "none": none}, k=1, **engine)["none"]
    assert model["ndcg@1_interval"] == pytest.approx([0, 0.014], abs=1e-4)
    assert (model["ndcg@1_difference_interval"][1] < 0) == is_clear


@pytest.mark.parametrize(
    ("rows", "has_interval"), [([9], False), ([20, 1, 1], False), ([4, 1, 1], True), ([3, 3], True)]
)
def test_there_is_no_interval_when_one_user_outweighs_the_rest(engine, rows, has_interval):
    user = np.repeat(np.arange(len(rows)), rows)
    report = fe.score(pl.DataFrame({"user": user, "rating": 3.0, "a": 3.1 + user / 10, "b": 5.0}), **engine)
    assert (report["a"].rmse_interval is not None) == has_interval
    assert (report["b"].rmse_difference_interval is not None) == has_interval


def test_a_diverged_model_still_gets_an_interval():
    estimate = Moments.of([np.array([1e80, 1, 2]), np.ones(3)]).root_ratio(0, 1)
    assert estimate.degrees == 1
    assert np.isfinite(estimate.interval()).all()


def test_intervals_cover_the_truth_when_errors_go_together_within_users():
    random, trials, covered = np.random.default_rng(0), 600, np.zeros(2)
    for _ in range(trials):
        user = np.repeat(np.arange(2000), random.geometric(0.2, 2000))
        shared = random.normal(0, 0.6, 2000)[user] + random.normal(0, 0.5, len(user))
        first, second = (shared + random.normal(0, spread, 2000)[user] for spread in (0.2, 0.5))
        report = fe.score(pl.DataFrame({"user": user, "rating": 3.0, "a": 3 + first, "b": 3 + second}))
        true = np.sqrt(0.61 + np.array([0.04, 0.25]))
        (low, high), (least, most) = report["a"].rmse_interval, report["b"].rmse_difference_interval
        covered += low <= true[0] <= high, least <= true[1] - true[0] <= most
    assert covered / trials == pytest.approx([0.95, 0.95], abs=0.02)
