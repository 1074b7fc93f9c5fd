"""How figures, names and counts are written, the same in every view."""

import unicodedata
from collections.abc import Sequence
from typing import Any

UNDEFINED = "n/a"
# Figures are repeatable to this, so a smaller difference is none.
ROUNDING = 1e-12
# Persian and Indic spelling needs the two joiners. Other invisible characters can reorder or hide text.
_JOINERS = "\u200c\u200d"
_METRICS = {"rmse": "RMSE", "ndcg": "NDCG", "map": "MAP", "mrr": "MRR", "hit": "hit rate"}


def printable(value: Any) -> Any:
    """A copy of a document in which newlines, terminal escapes and the like are spelled out."""
    if isinstance(value, dict):
        return {key: entry if key == "confusion" else printable(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [printable(entry) for entry in value]
    if isinstance(value, str) and not value.isprintable():
        return "".join(char if _shows(char) else ascii(char)[1:-1] for char in value)
    return value


def _shows(char: str) -> bool:
    return char.isprintable() or char in _JOINERS or unicodedata.category(char) == "Zs"


def figure(value: float | None, *, sign: str = "") -> str:
    if value is None:
        return UNDEFINED
    return f"{value:{sign}z.4f}" if abs(value) < 1e9 else f"{value:{sign}.4e}"


def error(value: float | None, *, sign: str = "") -> str:
    """As `figure`, but a small error or difference does not look like none at all."""
    if value is not None and ROUNDING < abs(value) < 5e-5:
        return f"{value:{sign}.1e}"
    return figure(value, sign=sign)


def interval(ends: Sequence[float] | None, *, sign: str = "") -> str:
    return " to ".join(error(end, sign=sign) for end in ends) if ends else UNDEFINED


def count(value: int | None) -> str:
    return UNDEFINED if value is None else f"{value:,}"


def counted(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'' if value == 1 else 's'}"


def percent(share: float | None) -> str:
    if share is None:
        return UNDEFINED
    return f"{share * 100:.2g}%" if 0 < share < 0.001 else f"{share:.1%}"


def levels(values: Sequence[float]) -> list[str]:
    """Ratings in as few digits as keep them apart: the midpoints of bins can be long."""
    for digits in range(4, 18):
        names = [f"{float(f'{value:.{digits}g}'):z.15g}" for value in values]
        if len(set(names)) == len(set(values)):
            break
    return names


def metric_name(key: str) -> str:
    name, at, cutoff = key.partition("@")
    return _METRICS.get(name, name) + at + cutoff


def listed(names: Sequence[str]) -> str:
    return " and ".join(names) if len(names) < 3 else f"{', '.join(names[:-1])} and {names[-1]}"
