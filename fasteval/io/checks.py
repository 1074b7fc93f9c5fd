"""The checks that every batch passes, whatever its format."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fasteval.errors import InputError
from fasteval.io import ids
from fasteval.io.columns import Columns, Kept
from fasteval.io.request import ReadOptions, Request, listed
from fasteval.io.table import MISSING_WORDS, NUMBER, Batch, Table, number_in, shown
from fasteval.kernels.checks import all_within

MAX_MAGNITUDE = 1e100  # Squares, and the squares of their sums, must stay finite.
NUMBER_ROLES = ("rating", "score", "rank", "witness")
_MINUS = "\N{MINUS SIGN}"
_TRUTHS = {"true": 1.0, "false": 0.0}
_EXACT_INTEGERS: dict[object, int] = {pl.Float16: 2**11, pl.Float32: 2**24, pl.Float64: 2**53}


@dataclass(frozen=True)
class Checked:
    batch: Batch
    unrated: NDArray[np.int64]  # the places of the rows that were left out for that


def check(batch: Batch, table: Table, columns: Columns, request: Request, options: ReadOptions) -> Checked:
    """Give the columns their roles' names and types, and leave out blank and unrated rows."""
    batch = _without_blanks(batch, table.has_header)
    unrated = np.empty(0, np.int64)
    if batch.frame.is_empty():
        return Checked(batch, unrated)
    values: dict[str, pl.Series] = {}
    if "rating" in columns.roles:
        rating = _ratings(batch, batch.frame[columns.roles["rating"]], table, options)
        if not request.keep_unrated and rating.has_nulls():
            unrated = rating.is_null().arg_true().cast(pl.Int64).to_numpy()
            batch, rating = batch.only(rating.is_not_null()), rating.drop_nulls()
        if rating.is_empty():
            return Checked(batch, unrated)
        values["rating"] = rating
    for role, source in columns.roles.items():
        if role != "rating":
            values[role] = _in_role(batch, batch.frame[source], role, table, request)
    for prediction in columns.predictions:
        values[prediction.column] = _outputs(batch, batch.frame[prediction.source], "prediction", table)
    known = set(columns.sources())
    late = [Kept.of(name, name) for name in batch.frame.columns if request.keep_all and name not in known]
    for kept in (*columns.kept, *late):
        column = batch.frame.get_column(kept.source, default=None)
        if column is None:  # A key that none of these JSON objects has.
            continue
        if kept.name in request.keep_as_ids:
            values[kept.column] = _as_names(column)
        elif kept.source == columns.roles.get("rating") and column.dtype == pl.String and not request.exact_text:
            values[kept.column] = values["rating"]
        elif request.keep_all and kept.source not in (columns.roles.get("user"), columns.roles.get("item")):
            values[kept.column] = _kept(column, table)  # Other bytes are written out as they came.
        else:
            values[kept.column] = _kept(ids.spelled_out(column), table)
    frame = pl.DataFrame([column.alias(name).rechunk() for name, column in values.items()])
    return Checked(replace(batch, frame=frame), unrated)


def _in_role(batch: Batch, column: pl.Series, role: str, table: Table, request: Request) -> pl.Series:
    if role in ("user", "item"):
        return _ids(batch, column, role)
    if role == "model":
        return _as_names(column).cast(pl.String)
    if role == "title":
        return column.cast(pl.String).str.strip_chars().replace("", None)
    if role == "timestamp":
        return _kept(column, table) if request.times == "as written" else column
    return _outputs(batch, column, "prediction" if role == "witness" else role, table)


def _as_names(column: pl.Series) -> pl.Series:
    """Spell values that rows are matched on in one way, whatever their type."""
    if not column.dtype.is_integer():
        column = ids.spelled_out(column).cast(pl.String)
        for word in ("True", "False"):
            column = column.replace(word, word.lower()) if (column == word).any() else column
    spelled = ids.canonical(column)
    return spelled.cast(pl.String).fill_null("") if spelled.has_nulls() else spelled


def _without_blanks(batch: Batch, has_header: bool) -> Batch:
    """Skip empty rows and repeats of the header."""
    columns = batch.frame.get_columns()
    if any(column.dtype != pl.String and not column.has_nulls() for column in columns):
        return batch
    blank = header = pl.repeat(True, batch.frame.height, eager=True)
    for column in columns:
        if not (blank.any() or header.any()):
            return batch
        text = column.str.strip_chars(" \t\ufeff") if column.dtype == pl.String else None
        blank = blank & (column.is_null() if text is None else text.fill_null("") == "")
        header = header & (text.fill_null("") == column.name.strip() if text is not None and has_header else False)
    return batch.only(~dropped, int(dropped.sum())) if (dropped := blank | header).any() else batch


def _ids(batch: Batch, column: pl.Series, role: str) -> pl.Series:
    column = ids.spelled_out(column)
    if column.dtype == pl.Binary:
        raise InputError(
            f"{batch.place(0)}: the {role} column {shown(column.name)} holds bytes that are neither UTF-8 nor UUIDs. "
            "Store ids as text."
        )
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(f"{batch.place(0)}: the {role} column {shown(column.name)} holds {column.dtype}, not ids.")
    if (limit := _EXACT_INTEGERS.get(column.dtype.base_type())) and (long := column.fill_nan(0).abs() >= limit).any():
        raise batch.fault(long, column, f"the {role} id {{}} is too long for a float to hold", "Store ids as text.")
    found = ids.canonical(column)
    if found.has_nulls():
        raise batch.fault(found.is_null(), column, f"the {role} id is empty", "Fill it in, or remove the row.")
    return found


def _ratings(batch: Batch, column: pl.Series, table: Table, options: ReadOptions) -> pl.Series:
    """Read the ratings, with null where a row is unrated."""
    codes = [str(code).strip().replace(_MINUS, "-") for code in listed(options.get("unrated"))]
    remedy = 'If it means "not rated", give it to --unrated. If the ratings are in another column, give --rating.'
    ratings = _numbers(batch, column, "rating", table, [code.lower() for code in codes], remedy)
    if column.dtype == pl.Float32:  # 0.7 in a float32 is a little less, and would fall short of --like 0.7.
        ratings = (short := ratings.round(3)).zip_with((short.cast(pl.Float32) == column).fill_null(False), ratings)
    if numbers := [number_in(code) for code in codes if NUMBER.fullmatch(code)]:
        ratings = ratings.set(ratings.is_in(numbers).fill_null(False), None)
    return ratings if _is_tame(batch, ratings, column, "rating") else ratings.fill_nan(None)


def _outputs(batch: Batch, column: pl.Series, role: str, table: Table) -> pl.Series:
    """Read a model's numbers. A missing prediction is NaN, for the audit to count."""
    numbers = _numbers(batch, column, role, table, [], f"If it is in another column, give --{role}.")
    numbers = numbers.fill_null(np.nan) if numbers.has_nulls() else numbers
    if role == "prediction":
        _is_tame(batch, numbers, column, role)
    elif not all_within(numbers.to_numpy(), np.inf):
        raise batch.fault(numbers.is_nan(), column, f"the {role} is missing", "Fill it in, or remove the row.")
    return numbers


def _is_tame(batch: Batch, numbers: pl.Series, column: pl.Series, role: str) -> bool:
    """Tell whether there is no NaN. An endless number is an error."""
    values = numbers.to_numpy()
    if all_within(values, MAX_MAGNITUDE):
        return True
    if (endless := pl.Series(np.abs(values) > MAX_MAGNITUDE)).any():
        problem = f"the {role} {{}} is not a finite number below {MAX_MAGNITUDE:g}"
        raise batch.fault(endless, column, problem, "Mend or remove the row.")
    return False


def _numbers(batch: Batch, column: pl.Series, role: str, table: Table, codes: list[str], remedy: str) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.Float64).rechunk()
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        raise InputError(f"{batch.place(0)}: the {role} column {shown(column.name)} holds {column.dtype}. {remedy}")
    text = column.cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    text = text.str.strip_chars().str.replace_all(_MINUS, "-", literal=True)
    commas = text.filter(text.str.contains(",", literal=True))
    thousands = r"^-?[1-9][0-9]{0,2},[0-9]{3}$"
    if len(commas) and not table.decimal_comma and commas.str.contains(thousands).all():
        problem = f"the comma in the {role} {{}} could mark decimals or thousands"
        raise batch.fault(text.str.contains(thousands), text, problem, "Save the file with decimal points.")
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    words = text.str.to_lowercase()
    if role in ("rating", "prediction"):
        truths = {word: value for word, value in _TRUTHS.items() if word not in codes}
        numbers = numbers.fill_null(words.replace_strict(truths, default=None, return_dtype=pl.Float64))
    if (odd := numbers.is_null() & text.is_not_null() & ~words.is_in([*MISSING_WORDS, *codes])).any():
        raise batch.fault(odd, text, f"the {role} {{}} is not a number", remedy)
    return numbers


def _kept(column: pl.Series, table: Table) -> pl.Series:
    untyped = table.sample and column.name not in table.verbatim
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    return ids.integers_if_exact(column) if untyped and column.dtype == pl.String else column
