"""Our side of the whole-process cases that use the library instead of the command."""

import time

import fasteval as fe


def evaluate(path, models):
    return fe.evaluate(path, models=models).to_dict()


def calling_share(path, options):
    """Measure the share of a job's CPU time that is on the calling thread, and which more cores cannot shorten."""
    fe.demo(**options)  # Some modules, most of numba's among them, are imported only when first used.
    thread, process = time.thread_time(), time.process_time()
    fe.evaluate(path, **options)
    return (time.thread_time() - thread) / (time.process_time() - process)


def score_on_spark(truth, predictions):
    from benchmarks.peers.spark_jobs import local_cluster

    with local_cluster() as spark:
        return fe.score(spark.read.parquet(truth), spark.read.parquet(predictions)).to_dict()
