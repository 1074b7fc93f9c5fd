"""Tells from a table's names and first rows whether it has a row for each user, and where the lists are."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import polars as pl

from fasteval.errors import InputError
from fasteval.io import names
from fasteval.io.cells import Spelling
from fasteval.io.layout import SAMPLE_LINES
from fasteval.io.lists import PLACE, ListColumn, Lists
from fasteval.io.request import ReadOptions, Request
from fasteval.io.scored_entries import Colons
from fasteval.io.sources import reading
from fasteval.io.table import Batch, Table, Task, Wanted, filled_cells, mostly_numbers, shown

_PEEK_BYTES = 2 << 20
_VALUE_ROLES = ("rank", "score", "rating")
_FRACTION = re.compile(r"-?\d*\.\d+")
_ITEM_WORDS = re.compile(r"rec(s|om+end\w*)?|top\w*|pred\w*|suggest\w*|rank(ed|ing)?\w*|pos(ition)?|labels?|ids?")


def find_lists(table: Table, request: Request, options: ReadOptions) -> tuple[Table, Lists | None]:
    """Also give the table to read from now on, since a stream's first rows cannot be read again."""
    if request.lists == "none" or table.roles or len(table.columns) < 2:
        return table, None
    finder = _Finder(table, request, options)
    if not table.has_header:
        return table, finder.without_header() if options.get("layout") == "lists" else None
    if finder.is_plainly_long():
        return table, None
    if not table.sample:
        table, finder.first = _peeked(table, request)
    if not finder.first.width:
        return table, None
    return table, finder.in_cells() or finder.in_numbered_columns()


def is_long_without_header(table: Table) -> bool:
    """Tell rows of ratings from lists: they are narrow, and a user has several."""
    users = table.cells(table.columns[0])
    return len(table.columns) <= 4 and len(set(users)) < len(users)


def first_cells(table: Table, column: str, request: Request) -> tuple[Table, list[str]]:
    """Give the table to read from now on, and the first values of a column of ids."""
    if table.sample or column in table.numeric:
        return table, table.cells(column)
    table, first = _peeked(table, request)
    return table, [str(cell) for cell in first.get_column(column, default=pl.Series())]


def _peeked(table: Table, request: Request) -> tuple[Table, pl.DataFrame]:
    """Read the first batch of a table with types, and put it back."""
    kept = set(map(names.plain, request.keep))
    columns = [
        name
        for name in table.columns
        if request.keep_all or names.plain(name) in kept or names.roles_of(name) != {"timestamp"}
    ]
    with reading(table.name):
        rest = table.tasks(dict.fromkeys(columns, pl.String), _PEEK_BYTES)
        first = next(rest, Batch.empty)()

    def chosen(task: Task, wanted: Wanted) -> Batch:
        batch = task()
        return batch if batch.frame.is_empty() else replace(batch, frame=batch.frame[list(wanted)])

    def tasks(wanted: Wanted, batch_bytes: int) -> Iterator[Task]:
        return (partial(chosen, task, wanted) for task in chain([lambda: first], rest))

    return replace(table, tasks=tasks), first.frame.head(SAMPLE_LINES)


class _Finder:
    def __init__(self, table: Table, request: Request, options: ReadOptions) -> None:
        self._table, self._request, self._options = table, request, options
        self.first = pl.DataFrame(dict(table.sample), dict.fromkeys(table.sample, pl.String))
        self._user, self._item = self._named("user", table.columns), self._named("item", table.columns)

    def is_plainly_long(self) -> bool:
        """Tell whether the table has one number for each item, which makes it long whatever its ids look like."""
        table, item = self._table, self._item
        if item is None:
            return False
        values = (self._named(role, table.columns) for role in _VALUE_ROLES)
        return item in table.numeric or any(name and name != item and table.is_numeric(name) for name in values)

    def without_header(self) -> Lists | None:
        user, *rest = self._table.columns
        if is_long_without_header(self._table):
            return None
        if len(rest) == 1:
            return self._lists([self._column(rest[0])], user)
        return self._lists([ListColumn(tuple(rest), {"": f"{rest[0]} to {rest[-1]}"}, is_spread=True)], user)

    def in_cells(self) -> Lists | None:
        others = [name for name in self.first.columns if name != self._user]
        candidates = [self._item] if self._item else others
        found = [name for name in candidates if self._holds_items(name)]
        if named := [name for name in found if name == self._item or _may_name_items(name)]:
            found = named
        elif not all(name in found or self._is_beside_lists(name) for name in others):
            return None  # That column may hold the items, and these their tags.
        if len(found) > 1:
            choice = " and ".join(map(shown, found[:6]))
            raise InputError(f"{self._table.name} has {choice}, and either could be the lists. Choose one with --item.")
        if not found:
            return None
        values = {self._named(role, [name for name in others if name != found[0]]) for role in _VALUE_ROLES}
        parallel = [name for name in others if name in values and self._holds_numbers(name)]
        return self._lists([self._column(name) for name in (found[0], *parallel)], self._user)

    def in_numbered_columns(self) -> Lists | None:
        if self._item:
            return None
        groups: dict[str, dict[int, str]] = {}
        for name in self._table.columns:
            if parts := re.fullmatch(r"(\D*)(\d{1,5})(\D*)", names.plain(name)):
                groups.setdefault(parts[1] + parts[3], {})[int(parts[2])] = name
        spread = {
            stem: tuple(group[number] for number in sorted(group))
            for stem, group in groups.items()
            if min(group) <= 1 and max(group) - min(group) == len(group) - 1
        }
        stems = [stem for stem in spread if "item" in names.roles_of(stem)]
        stems = stems or [stem for stem in spread if _may_name_items(stem)]
        stems = stems or [stem for stem in spread if self._options.get("layout") == "lists"]
        if not stems or self._is_matrix(spread[stems[0]]):
            return None
        items = spread.pop(stems[0])
        columns = [ListColumn(items, {"": f"{items[0]} to {items[-1]}"}, is_spread=True)]
        for stem in dict.fromkeys(self._named(role, list(spread)) for role in ("score", "rating")):
            if stem and stem not in self._table.columns:
                columns.append(ListColumn(spread[stem], {"": stem}, is_spread=True))
        return self._lists(columns, self._user)

    def _is_matrix(self, columns: tuple[str, ...]) -> bool:
        """Columns named after items hold ratings, which have fractions or repeat within most rows."""
        rows = [filled_cells(row) for row in self.first[list(columns)].cast(pl.String).fill_null("").rows()]
        cells = list(chain.from_iterable(rows))
        if not mostly_numbers(cells):
            return False
        repeating = sum(len(set(row)) < len(row) for row in rows)
        is_small = all(re.fullmatch(r"-?(\d|10)(\.\d*)?", cell) for cell in cells)
        if not all(_FRACTION.fullmatch(cell) for cell in cells if not cell.isdecimal()):
            return False
        fractions = sum(bool(re.search(r"\.\d*[1-9]", cell)) for cell in cells)
        return 2 * fractions > len(cells) or (is_small and (fractions > 0 or 2 * repeating > len(rows) > 1))

    def _holds_items(self, name: str) -> bool:
        if name != self._item and not _may_name_items(name) and names.roles_of(name) & {*_VALUE_ROLES, "title"}:
            return False
        if self._is_nested(name):
            return True
        if not (self._request.lists == "any" and (cells := self._cells(name))):
            return False
        spelling = Spelling.of(cells)
        entries = [cell.split(None if spelling.separator == " " else spelling.separator) for cell in cells]
        has_several = any(len(row) > 1 for row in entries)
        if spelling.is_bracketed:
            return has_several or self._has_one_row_a_user()
        # Fractions are predictions, unless they are a few lone ids among lists.
        fractions = sum(bool(re.search(r"\.\d", cell)) and mostly_numbers([cell]) for cell in cells)
        if not self._has_one_row_a_user() or 2 * fractions > len(cells) or (fractions and not has_several):
            return False
        # The words of a title are no list. Codes are, and so is what a name in the plural holds.
        are_codes = all(re.search(r"\d", entry) for row in entries for entry in row)
        is_plural = names.plain(name).endswith("s") and _may_name_items(name)
        if name == self._item:
            return has_several and (are_codes or is_plural)
        return is_plural or (has_several and (_may_name_items(name) or (are_codes and self.first.width == 2)))

    def _is_beside_lists(self, name: str) -> bool:
        if names.roles_of(name) & set(_VALUE_ROLES):
            return self._holds_numbers(name)
        return bool(names.roles_of(name)) or names.is_bookkeeping(name) or name in self._request.keep

    def _holds_numbers(self, name: str) -> bool:
        return self._is_nested(name) or not mostly_numbers(self._cells(name) or ["0"])

    def _has_one_row_a_user(self) -> bool:
        model = self._named("model", self.first.columns, self._options.get("model_column"))
        keys = [name for name in (self._user, model) if name]
        return self._user is None or 10 * self.first[keys].n_unique() >= 9 * self.first.height

    def _is_nested(self, name: str) -> bool:
        """Tell a column whose type is a list, as an array in JSON is too."""
        table = self._table
        if table.format.startswith("JSON") and table.sample:
            return name not in table.verbatim and any(cell.startswith("[") for cell in table.cells(name))
        return isinstance(self.first.schema[name], pl.List | pl.Array)

    def _cells(self, name: str) -> list[str]:
        column = self.first[name]
        return filled_cells(column.drop_nulls().cast(pl.String)) if column.dtype in (pl.String, pl.Categorical) else []

    def _column(self, name: str) -> ListColumn:
        kind, spelling = self.first.schema[name], None
        if isinstance(kind, pl.List | pl.Array):
            fields = [field.name for field in kind.inner.fields] if isinstance(kind.inner, pl.Struct) else []
            fields = ["item", "score"] if isinstance(kind.inner, pl.List) else fields
        else:
            spelling = Spelling.of(self._cells(name))
            fields = list(spelling.fields or (("item", "score") if spelling.has_pairs else ()))
        taken = set(self._table.columns) - {name}
        named = {field: f"{name}.{field}" if field in taken else field for field in fields}
        return ListColumn((name,), named or {"": name}, spelling)

    def _lists(self, columns: list[ListColumn], user: str | None) -> Lists:
        try:
            first_lists = columns[0].lists(Batch(self.first, lambda row: self._table.name))
        except InputError:  # Reading will name the row.
            first_lists = pl.Series(dtype=pl.List(pl.String))
        if first_lists.dtype == pl.List(pl.String):
            colons = Colons.of(first_lists.drop_nulls().list.drop_nulls().to_list())
            if len(columns) > 1:  # The items' numbers are in a column of their own.
                colons = replace(colons, may_mark_scores=False)
            columns = [self._with_colons(columns[0], colons), *columns[1:]]
        fields = list(columns[0].fields.values())
        item = self._named("item", fields) or next((name for name in fields if names.plain(name) == "id"), fields[0])
        others = [name for column in columns for name in column.fields.values() if name != item]
        score = self._named("score", others) or next(filter(_may_name_scores, others), None)
        rank = self._named("rank", others) or PLACE
        length = first_lists.list.len().mean()
        return Lists(tuple(columns), user, item, score, rank, max(length, 1) if isinstance(length, float) else 1)

    def _with_colons(self, column: ListColumn, colons: Colons) -> ListColumn:
        """Give the column a field of scores, if its entries are written as item:score."""
        known = self._request.scored_entries
        if not (colons.may_mark_scores and (colons.has_fractions if known is None else known)):
            return replace(column, colons=colons)
        item = column.fields[""]
        score = f"{item}.score" if "score" in self._table.columns else "score"
        return replace(column, fields={"item": item, "score": score}, colons=colons, is_scored=True)

    def _named(self, role: str, columns: list[str], given: object = None) -> str | None:
        """Find the column that the user gave for a role or, failing that, the one with its best name."""
        wanted = str(given or self._options.get(role) or "")
        is_for_this = self._request.is_main or (role == "user" and columns[:1] == [""])  # pandas' index has no name.
        if wanted.isdecimal() and columns is self._table.columns and is_for_this:
            return next(iter(columns[int(wanted) - 1 :]), None)
        if wanted and (chosen := [name for name in columns if names.plain(name) == names.plain(wanted)]):
            return chosen[0]
        ranks = {name: rank for name in columns if (rank := names.rank_for(role, name)) is not None}
        return min(ranks, key=ranks.__getitem__, default=None)


def _may_name_scores(name: str) -> bool:
    return names.is_prediction(name) or name == "value"  # Arrow holds a map as keys and values.


def _may_name_items(name: str) -> bool:
    plain = names.plain(name)
    if plain.endswith(("score", "scores", "rating", "ratings")) or plain == "ranks":
        return False
    singular = re.sub(r"(s|list)$", "", plain)
    return "item" in plain or "item" in names.roles_of(singular) or bool(_ITEM_WORDS.fullmatch(plain))
