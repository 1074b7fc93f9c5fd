"""Turns a wrong keyword, or a value of the wrong type, into a message that names the right one."""

from __future__ import annotations

import difflib
import os
from collections.abc import Collection, Iterable
from numbers import Integral, Real

from fasteval.errors import UsageError

# What other libraries call our keywords.
_OTHER_NAMES = {
    "seed": "random_state random_seed rng",
    "folds": "n_splits n_folds cv",
    "test_size": "test_ratio test_fraction train_size",
    "separator": "sep delimiter",
    "user": "user_col col_user user_column user_id",
    "item": "item_col col_item item_column item_id",
    "rating": "rating_col col_rating rating_column target label",
    "timestamp": "time time_col col_timestamp timestamp_col",
    "scale": "rating_scale",
    "k": "top_k n cutoff",
    "memory": "memory_limit",
}
# By a setting's annotation: the types that it takes, and how to say so.
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "str": ((str,), "text"),
    "float": ((Real,), "a number"),
    "int": ((Integral,), "a whole number"),
    "Column": ((str, Integral), "a column's name or position"),
    "PathLike": ((str, os.PathLike), "a path"),
}


def require_known(keywords: Iterable[str], known: Collection[str], elsewhere: Collection[str] = ()) -> None:
    """Refuse a keyword that is not `known`. The message may also point to one that is taken `elsewhere`."""
    for keyword in keywords:
        if keyword not in known:
            offered = [*known, *elsewhere]
            meant = [name for name in offered if keyword in _OTHER_NAMES.get(name, "").split()]
            meant = meant or difflib.get_close_matches(keyword, [name for name in offered if name != keyword], 1)
            advice = f"Use {meant[0]}." if meant else f"There are: {', '.join(sorted(known))}."
            raise UsageError(f"There is no keyword {keyword}. {advice}")


def require_type(keyword: str, value: object, annotation: str) -> None:
    """Check a value against a plain annotation, such as `str | Sequence[str] | None`. Others are checked in use."""
    kinds = [kind.strip() for kind in annotation.split("|")]
    plain = [kind.removeprefix("Sequence[").removesuffix("]") for kind in kinds if kind != "None"]
    if (value is None and "None" in kinds) or not _TYPES.keys() >= set(plain):
        return
    is_several = any(kind.startswith("Sequence") for kind in kinds) and not isinstance(value, str)
    for one in value if is_several and isinstance(value, Iterable) else [value]:
        if isinstance(one, bool) or not any(isinstance(one, _TYPES[kind][0]) for kind in plain):
            wanted = " or ".join(dict.fromkeys(_TYPES[kind][1] for kind in plain))
            raise UsageError(f"{keyword} takes {wanted}, not {type(one).__name__} {str(one)[:40]!r}.")
