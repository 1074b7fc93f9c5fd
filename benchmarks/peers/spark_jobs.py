"""`score` with Spark's own join and evaluators, on two executor processes of this machine."""

import os
import sys
from pathlib import Path

import numpy as np
import pyspark
from pyspark.sql import SparkSession, functions

from benchmarks.peers import formulas


def local_cluster():
    home = Path(pyspark.__file__).parent
    (scala,) = home.glob("jars/scala-library-*.jar")
    os.environ.update(
        SPARK_HOME=str(home),
        SPARK_SCALA_VERSION=".".join(scala.stem.removeprefix("scala-library-").split(".")[:2]),
        SPARK_LOCAL_IP="127.0.0.1",
        PYSPARK_PYTHON=sys.executable,
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "8",
    }
    return SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()


def score(truth, predictions, ids, scale):
    # Imported here, because fasteval's side of the comparison shares `local_cluster`.
    from pyspark.ml.evaluation import RegressionEvaluator

    scale = formulas.Scale(*scale)

    def level(name):
        position = functions.floor((functions.col(name) - scale.origin) / scale.width)
        return functions.least(functions.greatest(position, functions.lit(0)), functions.lit(scale.size - 1))

    with local_cluster() as spark:
        supplied = spark.read.parquet(*predictions).hint("shuffle_hash")
        joined = spark.read.parquet(truth).join(supplied, ["userId", "movieId"])
        joined = joined.select("prediction", "rating").cache()
        evaluator = RegressionEvaluator(labelCol="rating")
        errors = {name: evaluator.setMetricName(name).evaluate(joined) for name in ("rmse", "mae")}
        classes = joined.select(level("prediction").cast("double"), level("rating").cast("double"))
        # The Python wrapper takes only an RDD, which would send every row through Python.
        metrics = spark._jvm.org.apache.spark.mllib.evaluation.MulticlassMetrics(classes._jdf)
        counts = np.array(list(metrics.confusionMatrix().toArray()), int)
        matrix = counts.reshape(len(metrics.labels()), -1, order="F")
    return {"models": [{"n": int(matrix.sum()), **errors, "confusion": matrix.tolist()}]}
