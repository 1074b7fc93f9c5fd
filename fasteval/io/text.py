"""Text as a stream of UTF-8 blocks that end where lines do."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

from fasteval.errors import InputError, LimitError

BLOCK_BYTES = 8 << 20  # Parsed while still in cache; 64 MB blocks took 40% longer.
MAX_LINE_BYTES = 16 << 20
_HEAD_BYTES = 1 << 20


def block_bytes(batch_bytes: int) -> int:
    return min(batch_bytes, BLOCK_BYTES)


def _first_lines(text: bytes, count: int) -> list[bytes]:
    return [line[0] for line in islice(re.finditer(rb"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++", text), count)]


class Text:
    def __init__(self, name: str, start: bytes, rest: IO[bytes], encoding: str | None, path: Path | None) -> None:
        """`path` is a file that holds these very bytes, if there is one."""
        self.name, self._block_bytes = name, BLOCK_BYTES
        first = start + rest.read(_HEAD_BYTES)
        is_whole = path is not None and len(first) < _HEAD_BYTES
        more = () if is_whole else iter(lambda: rest.read(self._block_bytes), b"")
        self._chunks: Iterator[bytes] = chain([first], more)
        if encoding:
            self._chunks = (chunk.encode() for chunk in codecs.iterdecode(self._chunks, encoding))
        self.head = next(self._chunks, b"").removeprefix(codecs.BOM_UTF8)
        # Workers can find their own lines in a file of UTF-8 whose lines end in LF.
        self._path = None if encoding or is_whole or b"\n" not in first else path
        self._size = os.fstat(rest.fileno()).st_size if self._path else 0
        self._mark_bytes = len(first) - len(self.head)
        if b"\0" in self.head:
            raise InputError(
                f"{name} is a binary file in no format that fasteval reads. "
                "If it is UTF-16 text, give --encoding utf-16. If it is a tar archive, unpack it."
            )

    def first_lines(self, count: int) -> list[bytes]:
        """Give up to this many of the first lines, with their line ends."""
        while len(lines := _first_lines(self.head, max(count + 1, 3))) < 3 and (more := next(self._chunks, b"")):
            self.head += more
            self.check_length(len(lines[-1]) if lines else 0, len(lines))
        # The last may be cut short.
        return lines[:count] if len(lines) > count or len(self.head) < _HEAD_BYTES // 4 else lines[:-1] or lines

    def blocks(self, start: int, batch_bytes: int) -> Iterator[Callable[[], bytes]]:
        """Yield a way to get each block, from byte `start` of the head. A block is empty or ends with a line end."""
        self._block_bytes = size = block_bytes(batch_bytes)
        if self._path is None:
            return (partial(bytes, block) for block in self._streamed(start))
        first = self._mark_bytes + start
        return (partial(self._read, self._path, at, at + size, at == first) for at in range(first, self._size, size))

    def _read(self, path: Path, start: int, stop: int, is_first: bool) -> bytes:
        """Read the lines that begin from `start` and before `stop`."""
        with path.open("rb") as file:
            start = start if is_first else self._line_start(file, start)
            if start >= stop:
                return b""
            stop = self._line_start(file, stop)
            file.seek(start)
            block = file.read(stop - start)
        return block if not block or block.endswith(b"\n") else block + b"\n"

    def _line_start(self, file: IO[bytes], offset: int) -> int:
        file.seek(offset - 1)
        length = len(file.readline(MAX_LINE_BYTES + 1))
        self.check_length(length, None)
        return min(offset - 1 + length, self._size)

    def _streamed(self, start: int) -> Iterator[bytes]:
        rest = b""
        for chunk in chain([self.head[start:]], self._chunks):
            # A CR at the very end may be half of a CRLF.
            end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
            self.check_length(len(rest), None)
            if end:
                yield b"".join((rest, memoryview(chunk)[:end])) if rest or end < len(chunk) else chunk
                rest = b""
            rest += chunk[end:]
        if rest:
            yield rest + b"\n"

    def whole(self, fits: Callable[[int], bool]) -> int:
        """Make the head hold all the text, if its size fits, and give that size."""
        chunks, size = [self.head], len(self.head)
        for chunk in self._chunks:
            size += len(chunk)
            if fits(size):
                chunks.append(chunk)
        if fits(size):
            self.head = b"".join(chunks)
        return size

    def check_length(self, length: int, line: int | None) -> None:
        if length > MAX_LINE_BYTES:
            raise LimitError(
                f"{self.name}{f', line {line}' if line else ''}: a line is longer than the limit of "
                f"{MAX_LINE_BYTES >> 20} MB. Look for missing line ends, or a quote that is never closed."
            )

    def decoded(self, block: bytes, first_line: int) -> str:
        try:
            return block.decode()
        except UnicodeDecodeError as error:
            line = first_line + block.count(b"\n", 0, error.start)
            raise InputError(
                f"{self.name}, line {line}: the byte 0x{block[error.start]:02X} is not UTF-8. "
                "Name the file's encoding, such as --encoding latin-1 or --encoding cp949."
            ) from None
