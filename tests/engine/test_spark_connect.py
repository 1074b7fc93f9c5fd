"""Through a Spark Connect server that the tests start on this machine."""

import os

import pytest

import fasteval as fe
from tests import reference
from tests.engine.sparks import RATINGS, SETTINGS, check_an_awkward_frame, local_pyspark, same

pytestmark = pytest.mark.filterwarnings("ignore")  # PySpark leaves sockets for the collector to close.


@pytest.fixture(scope="module")
def spark():
    with local_pyspark("grpc") as pyspark:
        settings = SETTINGS | {"spark.connect.grpc.binding.address": "127.0.0.1"}
        pyspark.SparkContext._ensure_initialized()
        # The server then takes a free port, and the client asks it which. Java would read more into this variable.
        os.environ["SPARK_TESTING"] = "1"
        session = pyspark.sql.SparkSession.builder.remote("local[2]").config(map=settings).getOrCreate()
        yield session
        session.stop()


def test_an_awkward_frame(spark):
    check_an_awkward_frame(spark)


def test_score_beside_a_local_frame(spark):
    guesses = reference.predictions(RATINGS)
    same(fe.score(spark.createDataFrame(RATINGS), guesses), fe.score(RATINGS, guesses))
