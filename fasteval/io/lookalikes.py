"""Finds ids that two inputs spell differently: with and without leading zeros, as a number, or in Unicode."""

from __future__ import annotations

import polars as pl

from fasteval.errors import InputError
from fasteval.io.table import shown

# An exponent needs its sign, as R, Python and spreadsheets write it. Without one, hexadecimal ids would qualify.
_SPELT_NUMBER = r"^[-+]?[0-9]+(\.[0-9]+)?([eE][-+][0-9]+)?$"
_ODD = r"^[0+].|^-?[0-9]+(\.[0-9]|[eE][-+])|[^\x00-\x7f]"


def unusual(ids: pl.Series) -> pl.Series:
    """Pick the text ids that may have a plainer spelling."""
    return ids.filter(ids.str.contains(_ODD))


def respelt(ids: pl.Series) -> pl.DataFrame:
    """Give `text` and its `plain` spelling, for those text ids where the two differ."""
    text, plain = pl.col("text"), pl.col("plain")
    odd = unusual(ids).to_frame("text").lazy().unique()
    odd = odd.with_columns(plain=text.str.normalize("NFKC").str.replace(r"^\+?0*(.)", "${1}"))
    number = plain.cast(pl.Float64, strict=False)
    is_spelt = text.str.contains(_SPELT_NUMBER) & text.str.contains("[.eE]") & number.is_not_null()
    whole = number.cast(pl.Int64, strict=False)
    shortest = pl.when(whole == number).then(whole.cast(pl.String)).otherwise(number.cast(pl.String))
    return odd.with_columns(plain=pl.when(is_spelt).then(shortest).otherwise(plain)).filter(plain != text).collect()


def require_same_spelling(role: str, spellings: pl.DataFrame, held: dict[str, pl.Series]) -> None:
    """Stop if one input has only one spelling of an id, and another input only another.

    `spellings` comes from `respelt`, and `held` gives each input's name and its ids as text.
    """
    plain = spellings.select(text="plain", plain="plain")
    known = pl.concat([spellings, plain]).unique()
    found = {name: known.filter(pl.col("text").is_in(ids.implode())) for name, ids in held.items()}
    for index, (first, ours) in enumerate(found.items()):
        for second, theirs in list(found.items())[index + 1 :]:
            only_ours, only_theirs = ours.join(theirs, on="text", how="anti"), theirs.join(ours, on="text", how="anti")
            twins = only_ours.join(only_theirs, on="plain").sort("text", "text_right")
            if twins.height:
                one, other = twins.select("text", "text_right").row(0)
                raise InputError(
                    f"The {role} {shown(one)} in {first} and {shown(other)} in {second} differ only in "
                    f"{_difference(one, other)}, so they would not match ({twins.height:,} such ids). "
                    "Read and write ids as text, so that both files spell them alike. If they really are "
                    "different ids, put a letter before every id."
                )


def _difference(one: str, other: str) -> str:
    if one.lstrip("0") == other.lstrip("0"):
        return "leading zeros"
    return "how the number is spelt" if (one + other).isascii() else "their Unicode form"
