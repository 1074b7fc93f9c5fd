"""On real executor processes. Skipped without Spark, except in CI."""

import importlib

import pytest

import fasteval as fe
from fasteval.engine.spark import SparkShards
from tests import reference
from tests.engine.sparks import RATINGS, SETTINGS, check_an_awkward_frame, local_pyspark, same
from tests.reference import assert_agrees

pytestmark = pytest.mark.filterwarnings("ignore")  # PySpark leaves sockets for the collector to close.


@pytest.fixture(scope="module")
def spark():
    with local_pyspark() as pyspark:
        session = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]").config(map=SETTINGS).getOrCreate()
        yield session
        session.stop()


def test_an_awkward_frame(spark):
    check_an_awkward_frame(spark)


@pytest.mark.parametrize(
    "options",
    [
        {"split": "hash", "models": ["bias:epochs=2", "random"]},
        {"split": "last", "models": "item-mean"},
        {"split": "user", "test_size": 0.2, "models": "user-mean"},
        {"split": "rolling", "every": "2w", "folds": 3, "models": ["user-mean", "item-mean"]},
        {"split": "time", "until": "2018-06-01", "models": "user-mean"},
    ],
)
def test_evaluate(spark, options):
    ratings = RATINGS.assign(rating=RATINGS.rating.mask(RATINGS.index < 5))
    same(fe.evaluate(spark.createDataFrame(ratings), **options), fe.evaluate(ratings, **options))


def test_score_matches_ids_of_other_types_and_takes_a_local_frame_too(spark):
    floats = reference.predictions(RATINGS)[3:].astype({"user": float}).astype({"user": str})
    local = reference.predictions(RATINGS, seed=5)
    found = fe.score(spark.createDataFrame(RATINGS), [spark.createDataFrame(floats), local], missing="drop")
    same(found, fe.score(RATINGS, [floats, local], missing="drop"))


def test_like_or_not_on_a_column_of_row_ids(spark):
    truth = RATINGS.assign(Id=range(len(RATINGS)))
    offered = truth[["Id"]].assign(prediction=truth.item % 5)[::-1]
    options = {"on": "Id", "like": 4, "metric": "auc"}
    found = fe.score(spark.createDataFrame(truth), spark.createDataFrame(offered), **options)
    same(found, fe.score(truth, offered, **options))


def test_rank(spark):
    lists = reference.recommendations(RATINGS)
    same(fe.rank(spark.createDataFrame(RATINGS), spark.createDataFrame(lists)), fe.rank(RATINGS, lists))


def test_rank_takes_what_recommend_for_all_users_gives_and_lists_in_text(spark):
    lists = reference.recommendations(RATINGS)[["user", "item"]]
    lists["score"] = 100.0 - lists.groupby("user").cumcount()
    rows = [
        (user, list(zip(own.item.tolist(), own.score.tolist(), strict=True))) for user, own in lists.groupby("user")
    ]
    nested = spark.createDataFrame(rows, "user int, recommendations array<struct<item: int, rating: float>>")
    written = nested.selectExpr("user", "array_join(recommendations.item, ' ') as items", "interval 1 year as age")
    found = fe.rank(RATINGS, {"nested": nested, "written": written})
    assert_agrees(found.to_dict()["models"], fe.rank(RATINGS, {"nested": lists, "written": lists}).to_dict()["models"])


def test_describe_counts_each_row_once_when_tasks_fail_and_are_retried(spark, tmp_path, monkeypatch):
    def failing_once(name, function):
        def run(argument):
            from pyspark import TaskContext

            if TaskContext.get().attemptNumber() == 0 and not (tmp_path / name).exists():
                (tmp_path / name).touch()
                raise RuntimeError("lost on purpose")
            return function(argument)

        return run

    reduce = SparkShards.reduce
    monkeypatch.setattr(SparkShards, "reduce", lambda shards, function: reduce(shards, failing_once("job", function)))
    frame = spark.createDataFrame(RATINGS)
    # Counting needs no columns, so Spark runs this only when it reads the rows.
    flaky = frame.withColumn(
        "rating",
        importlib.import_module("pyspark.sql.functions").udf(failing_once("read", float), "double")("rating"),
    )
    same(fe.describe(flaky), fe.describe(RATINGS))
    assert {path.name for path in tmp_path.iterdir()} == {"read", "job"}


def test_faults_reach_the_driver_as_our_own_errors(spark):
    with pytest.raises(fe.UsageError, match="hash"):
        fe.evaluate(spark.createDataFrame(RATINGS))
    with pytest.raises(fe.UsageError, match="have no order"):
        fe.rank(spark.createDataFrame(RATINGS), spark.createDataFrame(RATINGS[["user", "item"]]), in_order=True)
    with pytest.raises(fe.InputError, match="either could be the rating"):
        fe.describe(spark.createDataFrame(RATINGS).select("*", "rating"))
    with pytest.raises(fe.InputError, match='"four" is not a number'):
        fe.describe(spark.createDataFrame([(1, 2, "four")], ["userId", "movieId", "rating"]))
