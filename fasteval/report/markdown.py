"""A report as compact Markdown, for a pull request."""

import re
from collections.abc import Sequence

from fasteval.report import accounting, comparison
from fasteval.report.answer import outcome
from fasteval.report.blocks import Block, Facts, Section, Table
from fasteval.report.document import Document
from fasteval.report.folds import folds
from fasteval.report.outline import findings, opening, reading
from fasteval.report.slices import slices
from fasteval.report.wording import printable_document

# Inline markup, table cells, and GitHub's maths, links and emoji.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#]|:(?=//|[\w+-]+:)")
# GitHub finds mentions and issue numbers after it has undone escapes. Only code is safe from that.
_REFERENCE = re.compile(r"((?:(?<![A-Za-z0-9])@\w|#\d)[\w/@#-]*)")
# What would turn a paragraph into a list or a rule.
_OPENING = re.compile(r"^(\d+(?=[.)] )|(?=[-+]))(.)")


def render(document: Document) -> str:
    document = printable_document(document)
    found = opening(document)
    parts = [f"### {_escaped(found.headline)}", _escaped(" ".join(found.sentences))]
    if checked := outcome(document):
        parts.append(f"**{checked}**")
    if "best" in document:
        parts += [_block(table) for table in _model_tables(document)]
        sections = [folds(document), *slices(document), accounting.audit(document)]
    else:
        sections = [*findings(document)]
    for section in (accounting.checks(document), *sections, reading(document)):
        parts += _section(section) if section else []
    if notes := accounting.notes(document):
        parts += _section(notes)
    if repeat := document.get("repeat"):
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", repeat)), default=0))
        parts.append(f"{fence}sh\n{repeat}\n{fence}")
    return "\n\n".join(part for part in parts if part) + "\n"


def _model_tables(document: Document) -> list[Table]:
    """Markdown has the width to put each model's difference from the best in the same row."""
    board = comparison.leaderboard(document)
    header, rows = list(board.header), [list(row) for row in board.rows]
    if gaps := comparison.differences(document):
        cells = {row[0]: row[1:] for row in gaps.rows}
        header += gaps.header[1:]
        rows = [[*row, *cells.get(row[0], [""] * (len(gaps.header) - 1))] for row in rows]
    tables = [Table(header, rows, best=board.best)]
    for k in document.get("cutoffs", []):
        top = comparison.at_cutoff(document, k)
        tables.append(Table([f"top {k}", *top.header[1:]], top.rows, best=top.best))
    return tables


def _section(section: Section) -> list[str]:
    return [f"#### {_escaped(section.title)}", *map(_block, section.blocks)]


def _block(block: Block) -> str:
    if isinstance(block, str):
        return _escaped(block)
    if isinstance(block, Facts):
        lines = (
            f"- **{_inline(label)}:** {_escaped(text)}" if label else f"  - {_escaped(text)}"
            for label, text in block.pairs
        )
        return "\n".join(lines)
    if not isinstance(block, Table):
        return ""
    if block.is_long:
        return f"<details><summary>{len(block.rows):,} rows</summary>\n\n{_table(block)}\n\n</details>"
    return _table(block)


def _table(table: Table) -> str:
    alignment = [":--" if index < table.words else "--:" for index in range(len(table.header))]
    lines = [_row(table.header), f"|{'|'.join(alignment)}|"]
    lines += [_row(row, bold=row[0] == table.best) for row in table.rows]
    return "\n".join(lines) + (f"\n\n{_escaped(table.legend)}" if table.legend else "")


def _row(cells: Sequence[str], *, bold: bool = False) -> str:
    first, *rest = (_inline(cell) for cell in cells)
    return f"| {' | '.join([f'**{first}**' if bold else first, *rest])} |"


def _inline(text: str) -> str:
    pieces = _REFERENCE.split(text.strip())  # Every second piece is a reference.
    return "".join(f"`{piece}`" if index % 2 else _MARKUP.sub(r"\\\g<0>", piece) for index, piece in enumerate(pieces))


def _escaped(text: str) -> str:
    return _OPENING.sub(r"\1\\\2", _inline(text))
