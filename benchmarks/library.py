"""Our side of the whole-process cases that use the library instead of the command."""

import fasteval as fe


def evaluate(path, models):
    return fe.evaluate(path, models=models).to_dict()


def score_on_spark(truth, predictions):
    from benchmarks.peers.spark_jobs import local_cluster

    with local_cluster() as spark:
        return fe.score(spark.read.parquet(truth), spark.read.parquet(predictions)).to_dict()
