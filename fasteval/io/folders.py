"""Lists the files of a folder or a glob: all of them, or an error."""

from __future__ import annotations

import glob
import os
import re
from collections import deque
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from fasteval.errors import InputError

# Hidden files, markers such as _SUCCESS, Excel's lock files, documents and checksums.
_NEVER_DATA = re.compile(r"^[._]|^~\$.*\.xlsx$|\.(md|md5|crc|pdf)$", re.IGNORECASE)

# A file that marks each kind of table, its name, and how to read it.
_VERSIONED_TABLES = (
    ("_delta_log/*", "a Delta", "polars.scan_delta"),
    ("metadata/*.metadata.json*", "an Iceberg", "polars.scan_iceberg"),
    (".hoodie/*", "a Hudi", 'Spark\'s format("hudi"), as Polars has no scanner for it,'),
)


def may_be_data(member: str) -> bool:
    """Say whether a path within a folder or an archive could be a table."""
    *folders, file = member.split("/")
    return not _NEVER_DATA.search(file) and not any(map(_is_hidden_folder, folders))


def natural_order(name: str) -> list[Any]:
    """Sort part-2 before part-10."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"(\d+)", name))]


def files_under(root: Path) -> list[str]:
    """List the data files as relative paths. `os.walk` would pass over a folder that it cannot read."""
    files: list[str] = []
    pending, visited = deque([(root, "")]), set()
    while pending:
        folder, prefix = pending.popleft()
        if (real := folder.resolve()) in visited:
            continue
        visited.add(real)
        with os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if not entry.is_dir():
                    files.append(prefix + entry.name)
                elif not _is_hidden_folder(entry.name):
                    # Links wait until last, so that a folder is met under its own name first.
                    add = pending.append if entry.is_symlink() else pending.appendleft
                    add((Path(entry.path), f"{prefix}{entry.name}/"))
    return sorted(filter(may_be_data, files), key=natural_order)


def matches_of(pattern: Path) -> list[Path]:
    """List what a glob matches, less hidden names. `glob` alone would pass over a folder that it cannot read."""
    for level in (pattern, *pattern.parents):
        if glob.has_magic(str(level)):
            for folder in glob.glob(f"{level.parent}{os.sep}", recursive=True):  # noqa: PTH207
                os.scandir(folder).close()
    matches = sorted(glob.glob(str(pattern), recursive=True), key=natural_order)  # noqa: PTH207
    return [match for match in map(Path, matches) if may_be_data(match.name)]


def refuse_versioned_folders(files: Iterable[Path]) -> None:
    """Stop if any Parquet file lies within a table whose log alone says which files are current."""
    folders = {file.parent for file in files if file.suffix == ".parquet"}
    enclosing = {above for folder in map(Path.resolve, folders) for above in (folder, *folder.parents)}
    for folder in sorted(enclosing):
        for marker, kind, reader in _VERSIONED_TABLES:
            if any(folder.glob(marker)):
                raise _versioned(str(folder), kind, reader)


def refuse_versioned_archive(name: str, members: list[str]) -> None:
    for marker, kind, reader in _VERSIONED_TABLES:
        if any(fnmatchcase(f"/{member}", f"*/{marker}") for member in members):
            raise _versioned(name, kind, reader)


def _versioned(name: str, kind: str, reader: str) -> InputError:
    return InputError(
        f"{name} holds {kind} table, whose files include replaced and deleted rows. "
        f"Open it with {reader} and pass the frame to the library, or save that as one Parquet file."
    )


def _is_hidden_folder(name: str) -> bool:
    # A partition's folder may start with an underscore: _month=1.
    return name.startswith((".", "_")) and "=" not in name
