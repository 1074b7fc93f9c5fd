"""Splits lists that are written in one cell: between separators, or in brackets as Python, NumPy and JSON print."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from fasteval.io.table import MISSING_WORDS, Batch

_DOUBLE_QUOTED = r'"(?:[^"\\]|\\.|"")*"'
QUOTED = _DOUBLE_QUOTED + r"|'(?:[^'\\]|\\.)*'"
_BRACKETED = r"(?s)^(?:\[.*\]|\(.*\)|\{.*\})$"
_NUMPY_SCALAR = r"np\.\w+\(([^()]*)\)"
# As in "array([1, 2], dtype=int32)" and "tensor([1, 2])". A sample may lack the end.
_WRAPPED = r"(?s)^[\w.]+\((\[.*?)(?:(?:,\s*\w+=[^\]]*)?\))?$"
_REMEDY = "Mend the row, or save the lists as Parquet."


@dataclass(frozen=True)
class Spelling:
    """How a column writes its lists."""

    is_bracketed: bool
    separator: str
    fields: tuple[str, ...] = ()  # of entries that are JSON objects
    has_pairs: bool = False  # whether each entry is an item and its score

    @classmethod
    def of(cls, cells: Sequence[str]) -> Spelling:
        """Judge from some filled cells."""
        # The last line of a quoted cell can get into a sample as a row of its own.
        cells = [re.sub(_WRAPPED, r"\1", cell) for cell in cells if not re.fullmatch(r'[^"]*[])}]"', cell)]
        bare = [re.sub(QUOTED, "q", cell) for cell in cells]
        if 2 * sum(map(_starts_a_list, bare)) <= len(cells):
            return cls(False, next((mark for mark in "|;," if any(mark in cell for cell in bare)), " "))
        fields: dict[str, None] = {}
        for cell in cells:
            with suppress(ValueError, TypeError):
                fields |= {key: None for entry in json.loads(cell) if isinstance(entry, dict) for key in entry}
        has_spaces = any(len(cell[1:-1].split()) > 1 and "," not in cell for cell in bare)
        separator = " " if has_spaces and not any("," in cell for cell in bare) else ","
        return cls(True, separator, tuple(fields), any(re.match(r".\s*[(\[{]|\{[^,]*:", cell) for cell in bare))

    def fits(self, cell: str) -> bool:
        """Tell whether the cell could be a list in this spelling, other than a lone id."""
        return bool(re.match(_BRACKETED, cell)) if self.is_bracketed else self.separator in cell

    def lists(self, batch: Batch, column: pl.Series) -> pl.Series:
        """Give a list of texts, or of structs of texts, for each cell."""
        text = column.cast(pl.String).str.strip_chars()
        text = text.set(text.str.to_lowercase().is_in([*MISSING_WORDS, "set()"]).fill_null(False), None)
        if not self.is_bracketed:
            return split(text, self.separator)
        text = text.str.replace(_WRAPPED, "${1}")
        if (odd := ~text.str.contains(_BRACKETED).fill_null(True)).any():
            raise batch.fault(odd, text, "{} is not a list in brackets, as other rows have", _REMEDY)
        if self.fields:
            return self._objects(batch, text)
        if (cut := text.str.contains(r"[\s,]\.\.\.[\s,\]]").fill_null(False)).any():
            outside = text.str.replace_all(QUOTED, "q").str.contains(r"(^.|,|\d|q)\s+\.\.\.[\s,\]]")
            if (cut := cut & outside.fill_null(False)).any():
                raise batch.fault(cut, text, 'the list {} was cut short with "..." when it was printed', _REMEDY)
        # NumPy prints the float 7.0 as "7.".
        text = text.zip_with(text.str.contains("[\"']"), text.str.replace_all(r"(\d)\.([\s,\]])", "${1}${2}"))
        marks = r",\[\](){}" + (":" if self.has_pairs else "") + (r"\s" if self.separator == " " else "")
        entries = _entries(text.str.replace_all(_NUMPY_SCALAR, "${1}"), QUOTED, marks)
        if not self.has_pairs:
            return entries
        openings = text.str.replace_all(_NUMPY_SCALAR, "q").str.replace_all(QUOTED, "q").str.slice(1)
        if (odd := (entries.list.len() != 2 * openings.str.count_matches(r"[(\[:]")).fill_null(False)).any():
            raise batch.fault(odd, text, "the list {} does not hold pairs of an item and a score", _REMEDY)
        entry = pl.element()
        return entries.list.eval(pl.struct(item=entry.gather_every(2), score=entry.gather_every(2, 1)))

    def _objects(self, batch: Batch, text: pl.Series) -> pl.Series:
        try:
            return text.str.json_decode(pl.List(pl.Struct(dict.fromkeys(self.fields, pl.String))))
        except pl.exceptions.PolarsError:
            odd = pl.Series([cell is not None and not _holds_objects(cell) for cell in text])
            if not odd.any():
                raise
            raise batch.fault(odd, text, "{} is not a JSON list of objects, as other rows have", _REMEDY) from None


def split(text: pl.Series, separator: str) -> pl.Series:
    """Cut at a separator that is outside double quotes. Empty entries are padding, and are left out."""
    return _entries(text, _DOUBLE_QUOTED, r"\s" if separator == " " else separator[0])


def _starts_a_list(cell: str) -> bool:
    """Tell a list in brackets. A sample may have only the start of a long cell, or of one that spans lines."""
    is_open = sum(map(cell.count, "[({")) > sum(map(cell.count, "])}"))
    return bool(re.match(_BRACKETED, cell)) or (cell.startswith(("[", "(", "{")) and is_open)


def _entries(text: pl.Series, quoted: str, marks: str) -> pl.Series:
    entries = text.str.extract_all(rf"{quoted}|[^\s{marks}][^{marks}]*")
    if not text.str.contains("[\"']").any():
        return entries
    entry = pl.element()
    is_quoted = entry.str.contains(f"^(?:{quoted})$")
    escaped = entries.explode(empty_as_null=False).drop_nulls()
    escaped = escaped.filter(escaped.str.contains(r'\\|.""')).unique()
    inner = entry.str.slice(1).str.head(-1)
    if len(escaped):
        inner = entry.replace_strict(escaped, [_unescaped(one) for one in escaped], default=inner)
    return entries.list.eval(pl.when(is_quoted).then(inner).otherwise(entry))


def _unescaped(quoted: str) -> str:
    with suppress(ValueError, SyntaxError):
        return str(json.loads(quoted) if quoted.startswith('"') else ast.literal_eval(quoted))
    return quoted[1:-1].replace('""', '"')


def _holds_objects(cell: str) -> bool:
    try:
        return all(isinstance(entry, dict) for entry in json.loads(cell))
    except ValueError:
        return False
