"""Runs steps over batches and shards, and keeps the rows between them: in memory, on disk or on Spark."""
