"""The benchmarks' input files. Each is written the first time it is asked for, outside any timing."""

import hashlib
import math
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

import fasteval as fe
from benchmarks.layouts import LAYOUTS
from fasteval.synthetic import synthetic_ratings

PAIR = ["userId", "movieId"]
LIST_LENGTH = 100
_CATALOGUE = 59_999  # A prime, so that steps of any size visit distinct items.


def short(rows):
    """25000000 as 25M."""
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if rows % size == 0:
            return f"{rows // size}{letter}"
    return str(rows)


def _sparse(rows):
    spread = pl.col(PAIR).cast(pl.UInt64) * pl.lit(0x9E3779B97F4A7C15, pl.UInt64) % 2**63
    return (batch.with_columns(spread.cast(pl.Int64)) for batch in synthetic_ratings(rows))


def _continuous(rows):
    random = np.random.default_rng(1)
    for batch in synthetic_ratings(rows):
        blurred = batch["rating"] + pl.Series(random.uniform(-0.25, 0.25, batch.height))
        yield batch.with_columns(blurred.round(6).clip(0.5, 5))


def _giant_user(rows):
    for batch in synthetic_ratings(rows // 2, users=1):
        yield batch.with_columns(pl.col("userId") * 0)
    yield from synthetic_ratings(rows - rows // 2)


def _an_item_a_row(rows):
    first = 0
    for batch in synthetic_ratings(rows):
        yield batch.with_columns(movieId=pl.int_range(first, first + batch.height))
        first += batch.height


SHAPES = {
    "plain": synthetic_ratings,
    "shuffled": lambda rows: synthetic_ratings(rows, order="shuffled"),
    "text": lambda rows: synthetic_ratings(rows, users=rows // 3, ids="text", order="shuffled"),
    "sparse": _sparse,
    "continuous": _continuous,
    "giant": _giant_user,
    "items": _an_item_a_row,
}


@dataclass(frozen=True)
class Dump:
    """One set of ratings, and the files made from it. `ids` and `scale` are what peers are told."""

    folder: Path
    rows: int
    shape: str = "plain"
    ids: str = "int32"
    scale: tuple = (0.5, 5.0, 0.5)

    @classmethod
    def synthetic(cls, folder, rows, shape):
        ids = {"text": "text", "sparse": "int64"}.get(shape, "int32")
        return cls(folder, rows, shape, ids, (0.5, 5.0, None if shape == "continuous" else 0.5))

    @classmethod
    def own(cls, folder, source):
        """Someone's real ratings, rewritten in the one layout that the peers read."""
        ratings = fe.scan_ratings(source).collect()
        ratings = ratings.unique(["user", "item"], keep="last", maintain_order=True)
        narrow = all(
            ratings[key].dtype.is_integer() and ratings[key].is_between(0, 2**31 - 1).all() for key in ("user", "item")
        )
        kind = pl.Int64 if narrow else pl.String
        # Peers read Unix seconds. Where the dump has something else, its rows are taken to be in order of time.
        times = ratings.get_column("timestamp", default=pl.Series())
        has_seconds = times.dtype.is_integer() and times.is_between(10**8, 2**31 - 1).fill_null(False).all()
        ratings = ratings.select(
            userId=pl.col("user").cast(kind),
            movieId=pl.col("item").cast(kind),
            rating="rating",
            timestamp=times if has_seconds else pl.int_range(pl.len()) + 10**9,
        )
        scale = fe.describe(ratings).to_dict()["scale"]
        name = "own-" + hashlib.sha256(ratings.hash_rows().to_numpy()).hexdigest()[:8]
        scale = scale["low"], scale["high"], scale["step"]
        dump = cls(folder, ratings.height, name, "int32" if narrow else "text", scale)
        dump.file(".parquet", ratings.write_parquet)
        dump.file(".csv", ratings.write_csv)
        return dump

    def resized(self, rows):
        return replace(self, rows=rows)

    def csv(self):
        def write(path):
            with path.open("wb") as file:
                for index, batch in enumerate(SHAPES[self.shape](self.rows)):
                    batch.write_csv(file, include_header=index == 0)

        return self.file(".csv", write)

    def parquet(self):
        def write(path):
            tables = (batch.to_arrow() for batch in SHAPES[self.shape](self.rows))
            first = next(tables)
            with pq.ParquetWriter(path, first.schema) as file:
                file.write_table(first)
                for table in tables:
                    file.write_table(table)

        return self.file(".parquet", write)

    def frame(self):
        return pl.read_parquet(self.parquet())

    def layout(self, name):
        layout = LAYOUTS[name]
        return self.file(f"-{name}{layout.suffix}", lambda path: layout.write(self.frame(), path))

    def changed(self, ending, change):
        """What a function makes of the ratings, as CSV or Parquet."""

        def write(path):
            frame = change(self.frame())
            frame.write_csv(path) if path.suffix == ".csv" else _write_parquet(frame, path)

        return self.file(ending, write)

    def parts(self):
        """A folder of CSV files: a thousand at 10M rows."""

        def write(path):
            path.mkdir()
            for index, part in enumerate(self.frame().iter_slices(min(10_000, math.ceil(self.rows / 10)))):
                part.write_csv(path / f"part-{index:05}.csv")

        return self.file("-parts", write)

    def predictions(self, model=0, *, suffix=".parquet", shuffled=True):
        """One prediction for every rating. Each model has its own noise and its own row order."""

        def write(path):
            truth = pl.read_parquet(self.parquet(), columns=[*PAIR, "rating"])
            random = np.random.default_rng(model)
            noise = pl.Series(random.normal(0, 0.4 + model / 50, truth.height))
            guess = 0.4 * pl.col("rating") + 0.6 * pl.col("rating").mean() + noise
            frame = truth.select(*PAIR, prediction=guess)
            frame = frame[random.permutation(frame.height)] if shuffled else frame
            frame.write_csv(path, float_precision=6) if suffix == ".csv" else _write_parquet(frame, path)

        return self.file(f"-model{model}{'' if shuffled else '-ordered'}{suffix}", write)

    def lists(self):
        """Ten relevant items a user, and shuffled lists with `rows` rows in all and no equal scores."""
        users = self.rows // LIST_LENGTH

        def pairs(user, place):
            first, stride = np.random.default_rng(0).integers(1, _CATALOGUE, (2, users))
            return {"userId": user + 1, "movieId": (first[user] + place * stride[user]) % _CATALOGUE + 1}

        def write_truth(path):
            user, nth = np.divmod(np.arange(users * 10), 10)
            place = 3 * nth**2 + np.random.default_rng(1).integers(0, 3, len(user))
            _write_parquet(pl.DataFrame(pairs(user, place)), path)

        def write_lists(path):
            random = np.random.default_rng(2)
            user, place = np.divmod(random.permutation(users * LIST_LENGTH), LIST_LENGTH)
            # Scores are far enough apart to stay distinct in pytrec_eval's single precision.
            position = (place + user % 30) % LIST_LENGTH + random.random(len(user)) / 2
            _write_parquet(pl.DataFrame({**pairs(user, place), "score": 1 - position / LIST_LENGTH}), path)

        return self.file("-relevant.parquet", write_truth), self.file("-lists.parquet", write_lists)

    def clicks(self):
        """Training rows for the users of `lists`, about 50 each. No two of the 40 most popular items tie."""
        users = self.rows // LIST_LENGTH

        def write(path):
            random = np.random.default_rng(3)
            fans = [random.choice(users, users * (60 - item) // 150, replace=False) for item in range(40)]
            user = np.concatenate([*fans, np.repeat(np.arange(users), 40)])
            popular = np.repeat(np.arange(40), list(map(len, fans)))
            item = np.concatenate([popular, random.integers(40, _CATALOGUE, users * 40)])
            _write_parquet(pl.DataFrame({"userId": user + 1, "movieId": item + 1}).sort(PAIR), path)

        return self.file("-clicks.parquet", write)

    def nested_lists(self):
        """The same lists with a row for each user, best first, as Spark's recommendForAllUsers gives them."""
        truth, lists = self.lists()

        def write(path):
            rows = pl.read_parquet(lists).sort("score", descending=True)
            nested = rows.group_by("userId").agg(recommendations=pl.struct("movieId", "score"))
            nested.write_parquet(path, row_group_size=10_000)

        return truth, self.file("-nested-lists.parquet", write)

    def file(self, ending, write):
        path = self.folder / f"{self.shape}-{short(self.rows)}{ending}"
        if not path.exists():
            # An interrupted run must not leave a short file that the next run would take for whole.
            draft = self.folder / "draft" / path.name / path.name
            shutil.rmtree(draft.parent, ignore_errors=True)
            draft.parent.mkdir(parents=True)
            write(draft)
            draft.rename(path)
            draft.parent.rmdir()
        return path


def _write_parquet(frame, path):
    """Snappy, like the ratings: the default of pandas, Spark and DuckDB."""
    frame.write_parquet(path, compression="snappy")
