"""Starts the local Spark sessions of the tests, and holds the cases that both kinds of session must pass."""

import importlib.util
import os
import shutil
import sys
from contextlib import contextmanager
from unittest import mock

import pytest

import fasteval as fe
from tests import reference

RATINGS = reference.ratings(2000, users=200)
SETTINGS = {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False, "spark.driver.host": "127.0.0.1"}


@contextmanager
def local_pyspark(*modules):
    """Give pyspark an environment that points at this machine alone. Without it the tests skip, except in CI."""
    is_installed = all(map(importlib.util.find_spec, ("pyspark", *modules))) and shutil.which("java")
    if "CI" not in os.environ and not is_installed:
        pytest.skip("needs the spark extra and Java")
    import pyspark

    others = {name: value for name, value in os.environ.items() if not name.startswith("SPARK_")}
    own = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_HOME": pyspark.__path__[0]}
    with mock.patch.dict(os.environ, others | own, clear=True):
        yield pyspark


def same(found, expected):
    reference.assert_agrees(found.to_dict(), {key: part for key, part in expected.to_dict().items() if key != "inputs"})


def check_an_awkward_frame(spark):
    """Use typed times in a zone that Polars lacks, large Arrow types, and unused columns of every awkward kind."""
    ratings = RATINGS.assign(user="u" + RATINGS.user.astype(str))
    ratings.loc[:50, "timestamp"] = 1_530_403_199  # The last second of June in UTC, and July in the session's zone.
    settings = {"spark.sql.session.timeZone": "GMT+05:30", "spark.sql.execution.arrow.useLargeVarTypes": "true"}
    frame = spark.createDataFrame(ratings).selectExpr(
        "1 as note",
        "'x' as note",
        "user",
        "item",
        "rating",
        "timestamp_seconds(timestamp) as timestamp",
        "array(current_timestamp()) as `seen.at`",
        "interval 1 year as age",
        "named_struct('a', 1, 'a', 2) as pair",
    )
    options = {"split": "time", "by": "month", "models": "item-mean"}
    try:
        for name, value in settings.items():
            spark.conf.set(name, value)
        same(fe.evaluate(frame, **options), fe.evaluate(ratings, **options))
    finally:
        for name in settings:
            spark.conf.unset(name)
