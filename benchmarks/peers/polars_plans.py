"""The pieces that the Polars peers are made of."""

from pathlib import Path

import polars as pl

from benchmarks.peers import formulas

USER, ITEM, RATING, TIME = (pl.col(name) for name in ("userId", "movieId", "rating", "timestamp"))
ID_TYPES = {"int32": pl.Int32, "int64": pl.Int64, "text": pl.String}


def collect(*plans):
    """The streaming engine was as fast or faster on every plan that was tried both ways."""
    return pl.collect_all(plans, engine="streaming")


def scan(path, ids, scale=None):
    """A file, or a folder of CSV parts, in the narrowest types that hold it."""
    types = {
        "userId": ID_TYPES[ids],
        "movieId": ID_TYPES[ids],
        "rating": pl.Float32 if scale and scale.fits_float32 else pl.Float64,
        "timestamp": pl.Int32,
        "prediction": pl.Float64,
        "date": pl.String,
        "Id": pl.Int32,
    }
    if path.endswith(".parquet"):
        plan = pl.scan_parquet(path)
        return plan.cast({name: types[name] for name in plan.collect_schema() if name in types})
    files = sorted(Path(path).iterdir()) if Path(path).is_dir() else [Path(path)]
    with files[0].open() as file:
        header = file.readline().strip().split(",")
    plan = pl.scan_csv(files, schema={name: types[name] for name in header}, quote_char=None)
    if "date" not in header:
        return plan
    # This is six times as fast as having the reader parse the dates.
    dates = pl.col("date").str.to_datetime("%Y-%m-%d %H:%M:%S", cache=False)
    return plan.with_columns(timestamp=dates.to_physical()).drop("date")


def flag_sorted(frame, key="userId"):
    """Grouping is twice as fast on a column known to be sorted. The check stops at the first descent."""
    return frame.with_columns(pl.col(key).set_sorted()) if frame[key].is_sorted() else frame


def packed_pair():
    return USER.cast(pl.Int64) * 2**32 + ITEM


def with_draw(plan, purpose):
    """Adds `draw`, the top 53 bits of the pair's hash. A column a step keeps the expression from doubling."""
    draw = pl.col("draw")
    plan = plan.with_columns(draw=pl.lit(formulas.salt(purpose), pl.UInt64))
    for key in (USER, ITEM):
        plan = plan.with_columns(draw=draw.xor(key.cast(pl.UInt64)) + pl.lit(formulas.GOLDEN, pl.UInt64))
        for shift, multiplier in formulas.ROUNDS:
            folded = draw.xor(draw // 2**shift)
            plan = plan.with_columns(draw=folded * pl.lit(multiplier, pl.UInt64) if multiplier > 1 else folded)
    return plan.with_columns(draw // 2**11)


def cell(truth, prediction, scale):
    """A row's place in the flattened confusion matrix."""
    row, column = (
        ((value - scale.origin) / scale.width).clip(0, scale.size - 1).cast(pl.Int16, wrap_numerical=True)
        for value in (truth, prediction)
    )
    return (row * scale.size + column).alias("cell")


def tally(plan, predictions, scale, *more):
    """Each named prediction's figures, then the results of `more`, in one run over `plan`."""
    truth = RATING.cast(pl.Float64)
    errors = {name: pl.col(name) - truth for name in predictions}
    squares = ((error * error).sum().alias(name) for name, error in errors.items())
    users, absolute, *results = collect(
        plan.group_by(USER).agg(pl.len(), *squares),
        plan.select(error.abs().sum() for error in errors.values()),
        *(plan.group_by(cell(truth, pl.col(name), scale)).len() for name in predictions),
        *more,
    )
    models = [
        formulas.model_figures(
            name,
            scale,
            scale.matrix(counts["cell"].to_numpy(), counts["len"].to_numpy()),
            users[name].to_numpy(),
            users["len"].to_numpy(),
            absolute[name].item(),
        )
        for name, counts in zip(predictions, results, strict=False)
    ]
    return models, *results[len(models) :]
