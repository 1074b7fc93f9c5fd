"""What a job wants from an input, and what the user said about reading it."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any, Literal, TypedDict

from fasteval.errors import UsageError
from fasteval.keywords import require_known, require_type

Column = str | int

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


class ReadOptions(TypedDict, total=False):
    """The keywords that every function which reads ratings takes. docs/inputs.md explains them."""

    user: Column | None
    item: Column | None
    rating: Column | None
    timestamp: Column | None
    prediction: Column | Sequence[Column] | None
    score: Column | None
    rank: Column | None
    model_column: Column | None
    separator: str | None
    encoding: str | None
    unrated: float | str | Sequence[float | str] | None
    date_format: str | None
    on: str | Sequence[str] | None
    layout: str | None
    in_order: bool


@dataclass(frozen=True)
class Request:
    role: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # further columns, by name
    may_lack: tuple[str, ...] = ()  # those of them that another input may have instead
    keep_all: bool = False
    keep_as_ids: tuple[str, ...] = ()  # those kept columns that rows are matched on
    keep_unrated: bool = False
    truth_name: str = ""  # what the truth calls its ratings, which is then no name for a prediction
    lone_role: str = ""  # the role of the only column of a table without ids, whose rows pair by position
    stand_in: str = ""  # the checked column that rows are sharded by, where they have no user
    is_among_others: bool = False  # whether a column that an option names may be another input's
    # Which rows for each user become a row for each item. With "typed", text that looks like a list is one id.
    lists: Literal["none", "typed", "any"] = "none"
    # Whether a list's entry such as 102:5 is an item and its score. With None, only a fraction shows that it is.
    scored_entries: bool | None = None
    exact_text: bool = False  # whether kept ratings stay as they were written
    # "if possible" is for figures that a job can do without: unreadable times are then a note.
    times: Literal["required", "if possible", "as written"] = "required"

    @property
    def is_main(self) -> bool:
        """Overrides must fit the main input. For the others they apply where they fit."""
        return self.role in ("ratings", "truth")


def listed(values: Any) -> list[Any]:
    """List the values of an option that may be given once, several times or not at all."""
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def listed_sources(source: Any) -> list[Any]:
    """Give the parts of a source. A list of numbers or of records is a single table."""
    if not isinstance(source, list | tuple) or (source and isinstance(source[0], Number | dict)):
        return [source]
    is_record = bool(source) and isinstance(source[0], tuple) and any(isinstance(cell, Number) for cell in source[0])
    return [source] if is_record or (source and hasattr(source[0], "_fields")) else list(source)


def validated(options: ReadOptions) -> ReadOptions:
    require_known(options, ReadOptions.__annotations__, elsewhere=("seed", "folds", "test_size"))
    for name, value in options.items():
        require_type(name, value, ReadOptions.__annotations__[name].__forward_arg__)
    options = options.copy()
    if (separator := options.get("separator")) is not None:
        options["separator"] = separator = _SEPARATOR_NAMES.get(separator, separator)
        if separator != "::" and (
            len(separator) != 1 or not separator.isascii() or separator in '"\r\n' or separator.isalnum()
        ):
            raise UsageError(f'--separator is one ASCII mark, "::", "tab" or "space", not "{separator}".')
    if options.get("layout") not in (None, "lists"):
        raise UsageError(f'--layout takes only "lists", not "{options.get("layout")}". Other layouts need no option.')
    if encoding := options.get("encoding"):
        try:
            "a".encode(encoding)
        except LookupError:
            raise UsageError(f'"{encoding}" is not an encoding. Try latin-1, cp1252, cp949 or utf-16.') from None
        options["encoding"] = None if codecs.lookup(encoding).name == "utf-8" else encoding
    return options
