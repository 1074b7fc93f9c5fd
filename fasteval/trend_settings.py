"""The settings of `trend`, the one job that reads reports rather than ratings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, dataclass
from typing import TYPE_CHECKING, ClassVar

from fasteval.settings import Paged, PathLike, option

if TYPE_CHECKING:
    from fasteval.report.result import Report

    Saved = PathLike | Report | Mapping[str, PathLike | Report]


@dataclass(frozen=True)
class Trend(Paged):
    command: ClassVar[str] = "trend"
    reports: Saved | Sequence[Saved] = option(  # noqa: RUF009 - it makes a field
        MISSING,
        list[str],
        "REPORTS",
        "Reports saved with --json, oldest first: a FILE, NAME=FILE, folder or glob.",
        is_input=True,
    )
    _: KW_ONLY
    metric: str | None = option(
        None, str, "NAME", "The figure to follow, such as mae or recall@10 (default: the one of the last report)."
    )
    force: bool = option(False, bool, None, "Replace the page if it exists.", is_recorded=False)
