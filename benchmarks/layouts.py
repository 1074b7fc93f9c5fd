"""Each file layout: how to write it, and the fastest way that Polars alone reads it."""

import bz2
import lzma
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import polars as pl

SCHEMA = {"userId": pl.Int32, "movieId": pl.Int32, "rating": pl.Float64, "timestamp": pl.Int64}


@dataclass(frozen=True)
class Layout:
    suffix: str
    write: Callable  # (frame, path)
    scan: Callable  # path -> LazyFrame with at least the columns of SCHEMA


def _scan(source, quote_char=None, schema=SCHEMA, **options):
    return pl.scan_csv(source, schema=schema, quote_char=quote_char, **options)


def _delimited(suffix, **options):
    return Layout(suffix, lambda frame, path: frame.write_csv(path, **options), partial(_scan, **options))


def _compressed(suffix, compress, scan):
    return Layout(suffix, lambda frame, path: path.write_bytes(compress(frame.write_csv().encode())), scan)


def _write_colons(frame, path):
    path.write_text(frame.write_csv(include_header=False).replace(",", "::"))


def _scan_colons(path):
    # The separator is one byte, so an empty column lies between each two.
    schema = dict(field for item in SCHEMA.items() for field in (item, (f"after {item[0]}", pl.String)))
    schema.popitem()
    return _scan(path, schema=schema, separator=":", has_header=False)


def _write_blocks(frame, path):
    line = pl.format("{},{},{}", "userId", "rating", pl.from_epoch("timestamp").dt.date())
    opened = pl.when(pl.col("movieId").is_first_distinct()).then(pl.format("{}:\n{}", "movieId", line))
    lines = frame.sort("movieId", maintain_order=True).select(opened.otherwise(line))
    lines.write_csv(path, include_header=False, quote_style="never")


def _scan_blocks(path):
    schema = {"first": pl.String, "rating": pl.Float64, "timestamp": pl.String}
    first, opens = pl.col("first"), pl.col("rating").is_null()
    return (
        _scan(path, schema=schema, has_header=False, missing_columns="insert")
        .with_columns(first.str.strip_suffix(":").cast(pl.Int32))
        .with_columns(userId=first, movieId=pl.when(opens).then(first).forward_fill())
        .filter(~opens)
    )


def _write_zip(frame, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("ratings.csv", frame.write_csv())


def _scan_zip(path):
    with zipfile.ZipFile(path) as archive:
        return _scan(archive.read("ratings.csv"))


LAYOUTS = {
    "comma": _delimited(".csv"),
    "tab": _delimited(".tsv", separator="\t"),
    "semicolon": _delimited(".csv", separator=";", decimal_comma=True),
    "pipe": _delimited(".txt", separator="|"),
    "space": _delimited(".txt", separator=" "),
    "colons": Layout(".dat", _write_colons, _scan_colons),
    "headerless": Layout(
        ".csv", partial(pl.DataFrame.write_csv, include_header=False), partial(_scan, has_header=False)
    ),
    "quoted": Layout(".csv", partial(pl.DataFrame.write_csv, quote_style="always"), partial(_scan, quote_char='"')),
    "netflix": Layout(".txt", _write_blocks, _scan_blocks),
    "jsonl": Layout(".jsonl", pl.DataFrame.write_ndjson, partial(pl.scan_ndjson, schema=SCHEMA)),
    "json": Layout(".json", pl.DataFrame.write_json, lambda path: pl.read_json(path, schema=SCHEMA).lazy()),
    "parquet": Layout(".parquet", pl.DataFrame.write_parquet, pl.scan_parquet),
    "arrow": Layout(".arrow", pl.DataFrame.write_ipc, pl.scan_ipc),
    "xlsx": Layout(".xlsx", pl.DataFrame.write_excel, lambda path: pl.read_excel(path).lazy()),
    "gzip": Layout(".csv.gz", partial(pl.DataFrame.write_csv, compression="gzip"), _scan),
    "zstd": Layout(".csv.zst", partial(pl.DataFrame.write_csv, compression="zstd"), _scan),
    "bzip2": _compressed(".csv.bz2", bz2.compress, lambda path: _scan(bz2.decompress(path.read_bytes()))),
    "xz": _compressed(
        ".csv.xz", partial(lzma.compress, preset=1), lambda path: _scan(lzma.decompress(path.read_bytes()))
    ),
    "zip": Layout(".zip", _write_zip, _scan_zip),
}
