"""Finds saved reports in files, folders and globs, and gives each a short name of its own."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from fasteval.errors import InputError, UsageError
from fasteval.io.sources import find_parts, reading
from fasteval.report.document import Document
from fasteval.report.result import Report, document_of, parsed_document


class SavedReport(NamedTuple):
    name: str
    document: Document


def labelled_sources(reports: Any) -> list[tuple[str | None, Any]]:
    """List the paths and reports that were given, each with the name that the user chose for it."""
    if isinstance(reports, Mapping):
        return [(str(name), source) for name, source in reports.items()]
    if isinstance(reports, list | tuple):
        return [pair for entry in reports for pair in labelled_sources(entry)]
    return [(None, reports)]


def saved_reports(sources: Sequence[tuple[str | None, Any]]) -> list[SavedReport]:
    """Read the reports in the order given, and those of one folder or glob in the order of their names."""
    found: list[tuple[str | None, str, Document]] = []
    for label, source in sources:
        if isinstance(source, Report):
            found.append((label or f"report {len(found) + 1}", "", document_of(source)))
        elif _is_path(source):
            files = list(_read(source))
            found += [(label if len(files) == 1 else None, path, document) for path, document in files]
        else:
            raise UsageError(f"trend takes paths and reports, alone or in a list, not {type(source).__name__}.")
    short = _short_names([path for label, path, _ in found if not label])
    reports: dict[str, Document] = {}
    for place, (label, path, document) in enumerate(found, 1):
        name = label or short[path]
        while name in reports:
            name += f" ({place})"
        reports[name] = document
    return [SavedReport(*entry) for entry in reports.items()]


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _read(source: str | os.PathLike[str]) -> Iterator[tuple[str, Document]]:
    parts, is_folder = find_parts(source)
    parts = [part for part in parts if not is_folder or part.name.lower().endswith(".json")]
    if not parts:
        raise InputError(f"{source} holds no .json file. Save reports there with --json.")
    for part in parts:
        path = str(part.path or part.name)
        with reading(path), part.opener() as file:
            content = file.read()
        yield path, parsed_document(content, path)


def _short_names(paths: Sequence[str]) -> dict[str, str]:
    """Name files by their stems or, where those repeat, by the parts in which their paths differ."""
    stems = {path: PurePath(path).stem for path in paths}
    if len(set(stems.values())) == len(stems):
        return stems
    parts = {path: PurePath(path).parts for path in paths}
    shared = set.intersection(*map(set, parts.values()))
    return {path: "/".join(part for part in own if part not in shared) or path for path, own in parts.items()}
