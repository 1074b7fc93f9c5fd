"""Turns paths, globs, folders, archives and standard input into parts that can be opened as bytes."""

from __future__ import annotations

import os
import re
import stat
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

from fasteval.errors import FastevalError, InputError
from fasteval.io import folders
from fasteval.io.compression import unpacked

_MAX_LAYERS = 3
_ZIP_ENCRYPTED = 1
_ZIP_METHODS = {9: "Deflate64", 93: "Zstandard", 95: "XZ", 98: "PPMd"}
# What zstd says of a whole file that it will not unpack unasked, and what the user can do.
_ZSTD_REFUSALS = {
    "Frame requires too much memory": "was compressed with zstd --long. Unpack it first, with zstd -d --long=31.",
    "Dictionary mismatch": "was compressed with a zstd dictionary. Unpack it first, with zstd -d -D and that file.",
}
# The errors in which decompressors, pyarrow and fastexcel say that bytes break their format.
_FORMAT_ERRORS = {"EOFError", "BadGzipFile", "BadZipFile", "IsalError", "LZMAError", "ArrowInvalid", "CalamineError"}
_COMPRESSION = re.compile(r"\.(gz|zst|bz2|xz|zip)$", re.IGNORECASE)
_TABLE_FORMAT = re.compile(r"\.(csv|tsv|jsonl?|ndjson|parquet|arrow|feather|xlsx)$", re.IGNORECASE)
_PAPER = re.compile(r"(^|[/\\])(readme|licen[sc]es?|checksums)(?![a-z])[^/\\]*$", re.IGNORECASE)


@dataclass(frozen=True)
class FileState:
    """A regular file as it was when it was found."""

    handle: Path | int
    status: os.stat_result

    @classmethod
    def of(cls, handle: Path | int) -> FileState | None:
        status = os.stat(handle)  # noqa: PTH116
        return cls(handle, status) if stat.S_ISREG(status.st_mode) else None

    @property
    def identity(self) -> object:
        """This is equal for all the names of one file. Some file systems give no numbers."""
        return (self.status.st_dev, self.status.st_ino or self.handle)

    def has_changed(self) -> bool:
        before, now = self.status, os.stat(self.handle)  # noqa: PTH116
        return (before.st_ino, before.st_size, before.st_mtime_ns) != (now.st_ino, now.st_size, now.st_mtime_ns)


@dataclass(frozen=True)
class Part:
    name: str
    opener: Callable[[], IO[bytes]]
    path: Path | None = None  # set when the part is a regular file with a name
    partition: dict[str, str | None] = field(default_factory=dict)  # from Hive's key=value folders
    sheet: tuple[Any, Any] | None = None  # a workbook, and the first rows of one of its sheets
    state: FileState | None = None
    is_named: bool = False  # by the user, rather than found in a folder, glob or archive

    def is_named_as_compressed(self) -> bool:
        return bool(_COMPRESSION.search(self.name))

    def may_be_paper(self) -> bool:
        """Say whether its name suggests one of the papers that ship with a dump, such as LICENSE.txt."""
        name = _COMPRESSION.sub("", self.name)
        return not self.is_named and not self.sheet and bool(_PAPER.search(name)) and not _TABLE_FORMAT.search(name)


def local_path(name: str | os.PathLike[str]) -> Path:
    """Expand a leading ~. `Path.expanduser` would raise for a file called ~$r.csv."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def printable(name: str) -> str:
    """Spell out the bytes of a file's name that are not UTF-8, which no table can hold."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def find_parts(source: str | os.PathLike[str]) -> tuple[list[Part], bool]:
    """Give the parts that a path names, and whether they are a folder's files, of which some may not be ratings."""
    name = os.fspath(source)
    if name == "-":
        with reading("standard input"):
            number = sys.stdin.fileno()
            opener: Callable[[], Any] = partial(open, number, "rb", closefd=False)
            return [Part("standard input", opener, state=FileState.of(number), is_named=True)], False
    path = local_path(name)
    parts: dict[str, Part] = {}
    with reading(name):
        if name and path.is_dir():
            return _folder(path, ""), True
        if name and path.exists():
            return [_file(path, "", is_named=True)], False
        for match in folders.matches_of(path) if name else ():
            # Spark writes "ratings.csv" as a folder of parts.
            found = _folder(match, f"{match.name}/") if match.is_dir() else [_file(match, match.as_posix())]
            parts |= {part.name: part for part in found}
    if parts:
        return list(parts.values()), False
    if "://" in name:
        raise InputError(f"{name} is an address, and fasteval reads local files only. Download it first.")
    raise InputError(f"{name}: no such file or folder" + (", and no file matches it." if "*" in name else "."))


def zip_members(name: str, archive: zipfile.ZipFile) -> list[Part]:
    files = [member.filename for member in archive.infolist() if not member.is_dir()]
    folders.refuse_versioned_archive(name, files)
    if not (members := sorted(filter(folders.may_be_data, files), key=folders.natural_order)):
        raise InputError(f"{name} holds no data files.")
    return [
        Part(f"{name}/{member}", partial(_open_member, name, archive, member), partition=_partition(member))
        for member in members
    ]


def _open_member(name: str, archive: zipfile.ZipFile, member: str) -> IO[bytes]:
    entry = archive.getinfo(member)
    if entry.flag_bits & _ZIP_ENCRYPTED:
        raise InputError(f"{name} is protected by a password. Unpack it first.")
    try:
        return archive.open(entry)
    except NotImplementedError:
        method = _ZIP_METHODS.get(entry.compress_type, f"zip method {entry.compress_type}")
        raise InputError(f"{name} is compressed with {method}, which fasteval cannot read. Unpack it first.") from None


def second_names(parts: list[Part]) -> list[tuple[Part, Part]]:
    """Pair each further name of a file, such as a `latest` link, with the name to read it by."""
    names: dict[object, list[Part]] = {}
    for part in parts:
        if part.state:
            names.setdefault(part.state.identity, []).append(part)
    pairs = []
    for alike in names.values():
        if len(alike) > 1:
            own, *others = sorted(alike, key=_links_followed)
            pairs += [(other, own) for other in others]
    return pairs


def refuse_copies(parts: list[Part]) -> None:
    """Stop at two parts whose names differ only in format or compression."""
    seen: dict[str, Part] = {}
    for part in parts:
        first = seen.setdefault(_TABLE_FORMAT.sub("", _COMPRESSION.sub("", part.name)), part)
        if first is not part and not part.sheet:
            raise InputError(
                f"{first.name} and {part.name} look like two copies of one table. "
                "Name only the files to read, or rename one if their rows differ."
            )


def refuse_changed(parts: list[Part]) -> None:
    for part in parts:
        with reading(part.name):
            if part.state and part.state.has_changed():
                raise InputError(f"{part.name} changed while it was being read. Run again once it is complete.")


def open_part(part: Part, stack: ExitStack) -> tuple[bytes, IO[bytes], Path | None]:
    """Give the first bytes and the rest, both decompressed, and the path if it holds those very bytes."""
    stream, path = stack.enter_context(part.opener()), part.path
    for _ in range(_MAX_LAYERS):
        head = stream.read(16)
        if (inner := unpacked(head, stream)) is None:
            break
        stream, path = stack.enter_context(inner), None
    else:
        raise InputError(f"{part.name} is compressed several times over. Unpack it first.")
    return head, stream, path


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Whatever a library says about a damaged or unreadable input becomes a message that names it."""
    import polars as pl

    try:
        yield
    except (FastevalError, MemoryError):
        raise
    except UnicodeError as error:
        raise InputError(f"{name} is not in the encoding it was read with ({error}). Check --encoding.") from error
    except (Exception, pl.exceptions.PanicException) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0][:300] or type(error).__name__
        for words, refusal in _ZSTD_REFUSALS.items():
            if words in reason:
                raise InputError(f"{name} {refusal}") from error
        advice = " It may be damaged or cut short." if _shows_damage(error) and not name.endswith("data frame") else ""
        culprit = getattr(error, "filename", None) or name  # It may be a folder within the one named.
        raise InputError(f"{culprit} cannot be read: {reason.rstrip('.')}.{advice}") from error


def _shows_damage(error: BaseException) -> bool:
    """Tell bytes that break their format from a feature that a library lacks, or a fault of the system."""
    if type(error) is OSError:  # bz2 and pyarrow have no class of their own for it.
        return error.errno is None
    is_format_error = isinstance(error, zlib.error) or type(error).__name__ in _FORMAT_ERRORS
    return is_format_error or "out of specification" in str(error)  # Those are Polars' words.


def stem(name: str) -> str:
    """Give a file's name without its folder, format and compression."""
    base = PurePosixPath(_COMPRESSION.sub("", name.replace("\\", "/")))
    return printable(base.stem if re.fullmatch(r"\.[A-Za-z]\w*", base.suffix) else base.name)


def _folder(path: Path, prefix: str) -> list[Part]:
    if not (members := folders.files_under(path)):
        raise InputError(f"{path} holds no data files.")
    return [_file(path / member, prefix + member) for member in members]


def _file(path: Path, relative: str, is_named: bool = False) -> Part:
    state, partition = FileState.of(path), _partition(printable(relative))
    return Part(str(path), lambda: path.open("rb"), path if state else None, partition, state=state, is_named=is_named)


def _links_followed(part: Part) -> int:
    return sum(step.is_symlink() for step in (part.path, *part.path.parents)) if part.path else 0


def _partition(member: str) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in member.split("/")[:-1] if "=" in folder)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}
