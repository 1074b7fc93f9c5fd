"""Judges from a table's first rows whether columns taken by position can be what they are taken for."""

from __future__ import annotations

import math
import re
from itertools import pairwise

from fasteval.io import names
from fasteval.io.table import NUMBER, Table, number_in

DENSE = (
    "It looks like a dense user-by-item matrix, which fasteval does not read: "
    "reshape it to one row a rating (melt in pandas, unpivot in Polars)."
)
LIST_LINES = "If each line is a user and then that user's items, give rank --layout lists."
_HIGHEST_RATING = 100
_ENOUGH_ROWS = 5
_TIME = re.compile(
    r"""[1-9]\d{8,18}([.,]\d+)?                          # a Unix time since 1973, in any unit
    | [1-9]\.\d+e\+?(0?[89]|1[0-8])                      # the same with an exponent
    | (19|20)\d\d(0[1-9]|1[0-2])[0-3]\d                  # 20240131
    | \d{1,4}[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{1,4}\b.*   # 2024-01-31, 31 January 2024
    | \d{4}-\d\d-\d\dT.*
    | ([a-z]{3,9}|\d\d?)[ ]\d\d?,?[ ]\d{4}\b.*           # January 31, 2024
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_dense(table: Table) -> bool:
    """Tell whether every column but a row label holds what look like ratings."""
    is_labelled = table.has_header or len(table.columns) > 4
    if table.has_header and any(names.roles_of(name) & {"item", "rating", "prediction"} for name in table.columns):
        return False
    cells = [cell for column in table.columns[1 if is_labelled else 0 :] for cell in table.cells(column)]
    if not all(abs(_number(cell)) <= 10 for cell in cells):
        return False
    if is_labelled:
        numeric = all(table.is_numeric(column) or not table.cells(column) for column in table.columns[1:])
        return numeric and len(table.columns) > (3 if cells else 5)
    # Three or four columns are a matrix only when the would-be ids are plainly not ids.
    pairs = _pairs(table, *table.columns[:2]) if len(table.columns) > 2 else []
    return _has_halves(pairs) or len(pairs) > 2 * len(set(pairs)) + 20


def is_dense_despite(table: Table, user: str, item: str) -> bool:
    """Tell whether a table is a matrix even though the user named its id columns.

    A long table of a few small ids has each pair once, and either repeats its users or is in order of item.
    """
    if not (is_dense(table) and table.sample):
        return False
    pairs = _pairs(table, user, item)
    users, items = [pair[0] for pair in pairs], [_number(pair[1]) for pair in pairs]
    is_long = len(set(pairs)) == len(pairs) and (len(set(users)) < len(users) or items == sorted(items))
    return _has_halves(pairs) or not is_long


def may_start_with_index(table: Table, columns: list[str]) -> bool:
    """Tell whether these headerless columns fit an index, a user, an item and so on at least as well."""
    first = table.cells(columns[0])
    if len(first) < _ENOUGH_ROWS or len(set(first)) < len(first) or not table.is_integer(columns[0]):
        return False
    if len(columns) == 4:
        return largest(table, columns[3]) <= _HIGHEST_RATING
    counts_rows = all(int(after) == int(before) + 1 for before, after in pairwise(first))
    repeats = sum(before == after for before, after in pairwise(table.cells(columns[1])))
    return len(columns) == 3 and counts_rows and 2 * repeats > len(first) and largest(table, columns[2]) > 10


def has_ratings_last(table: Table, taken: str, last: str) -> bool:
    """Tell whether the last column looks far more like ratings than the one that would be taken."""
    return largest(table, taken) > _HIGHEST_RATING and largest(table, last) <= 10


def holds_times(table: Table, column: str) -> bool:
    """Tell whether most first cells are dates or Unix times, which no rating looks like."""
    cells = table.cells(column)
    return 2 * sum(bool(_TIME.fullmatch(cell)) for cell in cells) > len(cells)


def has_items_for_ratings(table: Table, taken: str) -> bool:
    """Tell whether each user has one line, and the would-be ratings are whole numbers as large as the items."""
    users = table.cells(table.columns[0])
    is_one_a_user = len(set(users)) == len(users) >= _ENOUGH_ROWS
    ids = [largest(table, column) for column in table.columns[1:]]
    return is_one_a_user and table.is_integer(taken) and min(ids) > 10 and max(ids) < 10 * min(ids)


def largest(table: Table, column: str) -> float:
    return max(map(_number, table.cells(column)), default=math.nan)


def _number(cell: str) -> float:
    return number_in(cell) if NUMBER.fullmatch(cell) else math.nan


def _pairs(table: Table, first: str, second: str) -> list[tuple[str, str]]:
    return list(zip(table.sample.get(first, ()), table.sample.get(second, ()), strict=False))


def _has_halves(pairs: list[tuple[str, str]]) -> bool:
    return any(cell.endswith(".5") for pair in pairs for cell in pair)
