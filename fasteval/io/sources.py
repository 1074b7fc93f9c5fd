"""Turns paths, globs, folders, archives and standard input into parts that can be opened as bytes."""

from __future__ import annotations

import glob
import io
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

from fasteval.errors import FastevalError, InputError

# Never data: hidden files, markers such as _SUCCESS, and the papers that ship with a dump.
_NOT_DATA = re.compile(r"(^|/)[._]|(^|/)(readme|licen[sc]e|checksums)[^/]*$|\.(md|md5|crc|pdf)$", re.IGNORECASE)
_MAX_LAYERS = 3


@dataclass(frozen=True)
class Part:
    name: str
    opener: Callable[[], IO[bytes]]
    path: Path | None = None  # set when a library can open the part by itself
    partition: dict[str, str | None] = field(default_factory=dict)  # from Hive's key=value folders
    sheet: tuple[Any, str] | None = None  # a workbook, and the name of one of its sheets


def find_parts(source: str | os.PathLike[str]) -> tuple[list[Part], bool]:
    """The parts that a path names, and whether they are a folder's files, of which some may not be ratings."""
    name = os.fspath(source)
    if name == "-":
        return [Part("standard input", lambda: open(sys.stdin.fileno(), "rb", closefd=False))], False
    path = Path(name).expanduser()
    with reading(name):
        if name and path.is_dir():
            return _folder(path, ""), True
        if name and path.exists():
            return [_file(path, "")], False
    matches = [Path(match) for match in sorted(glob.glob(str(path), recursive=True), key=_natural)]  # noqa: PTH207
    parts: dict[str, Part] = {}
    for match in matches if name else ():
        # Spark writes "ratings.csv" as a folder of parts.
        found = _folder(match, f"{match.name}/") if match.is_dir() else [_file(match, match.as_posix())]
        parts |= {part.name: part for part in found if not _NOT_DATA.search(match.name)}
    if parts:
        return list(parts.values()), False
    if "://" in name:
        raise InputError(f"{name} is an address, and fasteval reads local files only. Download it first.")
    raise InputError(f"{name}: no such file or folder" + (", and no file matches it." if "*" in name else "."))


def zip_members(name: str, archive: zipfile.ZipFile) -> list[Part]:
    files = [member.filename for member in archive.infolist() if not member.is_dir()]
    return [
        Part(f"{name}/{member}", partial(archive.open, member), partition=_partition(member))
        for member in _data_members(name, files)
    ]


def open_part(part: Part, stack: ExitStack) -> tuple[bytes, IO[bytes], Path | None]:
    """The first bytes and the rest, both decompressed, and the path if it holds those very bytes."""
    stream, path = stack.enter_context(part.opener()), part.path
    for _ in range(_MAX_LAYERS):
        head = stream.read(16)
        if not (decompressor := _decompressor(head)):
            break
        stream, path = stack.enter_context(decompressor(io.BufferedReader(_Rejoined(head, stream)))), None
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
        advice = (
            "" if getattr(error, "errno", None) or name.endswith("data frame") else " It may be damaged or cut short."
        )
        raise InputError(f"{name} cannot be read: {reason.rstrip('.')}.{advice}") from error


def stem(name: str) -> str:
    """A file's name without its folder, format and compression."""
    base = PurePosixPath(re.sub(r"\.(gz|zst|bz2|xz|zip)$", "", name.replace("\\", "/"), flags=re.IGNORECASE))
    return base.stem if re.fullmatch(r"\.[A-Za-z]\w*", base.suffix) else base.name


def _folder(path: Path, prefix: str) -> list[Part]:
    files = (Path(folder, file) for folder, _, files in os.walk(path, followlinks=True) for file in files)
    members = {file.relative_to(path).as_posix(): file for file in files}
    return [_file(members[member], prefix + member) for member in _data_members(str(path), list(members))]


def _file(path: Path, relative: str) -> Part:
    return Part(str(path), lambda: path.open("rb"), path if path.is_file() else None, _partition(relative))


def _data_members(name: str, members: list[str]) -> list[str]:
    # A partition's folder may start with an underscore: _month=1.
    if data := [member for member in members if not _NOT_DATA.search(re.sub(r"[^/]*=[^/]*/", "", member))]:
        return sorted(data, key=_natural)
    raise InputError(f"{name} holds no data files.")


def _natural(name: str) -> list[Any]:
    """Sorts part-2 before part-10."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"(\d+)", name))]


def _partition(member: str) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in member.split("/")[:-1] if "=" in folder)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}


def _decompressor(head: bytes) -> Callable[[IO[bytes]], Any] | None:
    if head.startswith(b"\x1f\x8b"):
        from isal import igzip  # About three times as fast as the standard gzip.

        return igzip.open
    if re.match(rb"BZh\d(1AY&SY|\x17rE8P)", head):
        import bz2

        return bz2.open
    if head.startswith(b"\xfd7zXZ"):
        import lzma

        return lzma.open
    if head.startswith(b"\x28\xb5\x2f\xfd"):
        import pyarrow as pa

        return partial(pa.CompressedInputStream, compression="zstd")
    return None


class _Rejoined(io.RawIOBase):
    """Puts back the bytes that were read to recognise a stream, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = head, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, self._head = self._head or self._rest.read(len(buffer)), b""
        data, self._head = data[: len(buffer)], data[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)
