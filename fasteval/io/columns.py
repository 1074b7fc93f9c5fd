"""Which of a table's columns are read, and what each is called in a checked frame."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import polars as pl

# Saved predictions have a column of this name and then the model's.
SAVED_PREFIX = "prediction:"
_PREDICTION, _KEPT = "prediction:", "column:"


@dataclass(frozen=True)
class Prediction:
    """One model's predictions, as Float64 with NaN where one is missing."""

    column: str  # in a checked frame
    source: str  # in the table
    name: str  # of the model
    is_saved: bool

    @classmethod
    def of(cls, source: str) -> Prediction:
        name = source.removeprefix(SAVED_PREFIX).strip()
        return cls(_PREDICTION + source, source, name, source.startswith(SAVED_PREFIX))


@dataclass(frozen=True)
class Kept:
    """A further column that the job asked for."""

    column: str  # in a checked frame
    source: str  # in the table
    name: str  # as it was asked for

    @classmethod
    def of(cls, name: str, source: str) -> Kept:
        return cls(_KEPT + name, source, name)


@dataclass(frozen=True)
class Columns:
    """`roles` gives the table's own name for each role. A checked frame names that column after the role.

    Beside user, item, rating, timestamp, score, rank and title, `model` names each row's model where several are
    stacked, and `witness` is read only to confirm a guess: a copy of the truth, or the score beside a rank.
    """

    roles: Mapping[str, str]
    predictions: tuple[Prediction, ...] = ()
    kept: tuple[Kept, ...] = ()

    @staticmethod
    def kept_column(name: str) -> str:
        """Name the frame's column for one that was asked for by this name."""
        return _KEPT + name

    def kept_in(self, frame_columns: Iterable[str]) -> dict[str, str]:
        """Give the table's own name for each kept column of a frame, even a JSON key that first came in a late row."""
        known = {kept.column: kept.source for kept in self.kept}
        return {name: known.get(name, name.removeprefix(_KEPT)) for name in frame_columns if name.startswith(_KEPT)}

    def without(self, *roles: str) -> Columns:
        return replace(self, roles={role: source for role, source in self.roles.items() if role not in roles})

    def sources(self) -> list[str]:
        """List the table's columns that are read, each once."""
        further = [one.source for one in self.predictions] + [one.source for one in self.kept]
        return list(dict.fromkeys([*self.roles.values(), *further]))

    def respelled(self, spelling: Callable[[str], str]) -> Columns:
        """Read the same columns from a part that spells their names differently."""
        return Columns(
            {role: spelling(source) for role, source in self.roles.items()},
            tuple(replace(one, source=spelling(one.source)) for one in self.predictions),
            tuple(replace(one, source=spelling(one.source)) for one in self.kept),
        )

    def public(self, rows: pl.DataFrame, keep_all: bool) -> pl.DataFrame:
        """Name checked rows as users see them: columns with a role take its name, and the others keep their own."""
        roles = {source: role for role, source in self.roles.items() if role != "witness"}
        kept = {name.removeprefix(_KEPT): rows[name] for name in self.kept_in(rows.columns)}
        # A prediction from a text file is a number, not the text that it was written as.
        kept |= {one.source: rows[one.column] for one in self.predictions if one.source in kept}
        columns = {}
        for source in [*kept, *roles] if keep_all else [*roles, *kept]:
            role = roles.get(source)
            name = role or (f"{source} (unused)" if source in roles.values() else source)
            # Times are parsed to split by, but users get back what they wrote.
            column = kept[source] if source in kept and role in (None, "timestamp") else rows[name]
            # Int32 is a saving of our own, which should not make two reads of one dump differ in type.
            columns[name] = column.cast(pl.Int64) if name in ("user", "item") and column.dtype == pl.Int32 else column
        return pl.DataFrame(columns)
