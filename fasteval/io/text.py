"""Text as a stream of UTF-8 blocks that end where lines do."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO

from fasteval.errors import InputError, LimitError

BLOCK_BYTES = 8 << 20  # Parsed while still in cache; 64 MB blocks took 40% longer.
MAX_LINE_BYTES = 16 << 20
_HEAD_BYTES = 1 << 20


class Text:
    def __init__(self, name: str, start: bytes, rest: IO[bytes], encoding: str | None, on_disk: bool) -> None:
        self.name = name
        first = start + rest.read(_HEAD_BYTES)
        more = () if on_disk and len(first) < _HEAD_BYTES else iter(partial(_read_block, rest, on_disk), b"")
        self._chunks: Iterator[bytes] = chain([first], more)
        if encoding:
            self._chunks = (chunk.encode() for chunk in codecs.iterdecode(self._chunks, encoding))
        self.head = next(self._chunks, b"").removeprefix(codecs.BOM_UTF8)
        if b"\0" in self.head:
            raise InputError(
                f"{name} is a binary file in no format that fasteval reads. "
                "If it is UTF-16 text, give --encoding utf-16. If it is a tar archive, unpack it."
            )

    def first_lines(self, count: int) -> list[bytes]:
        """With their line ends."""
        while len(lines := self.head.splitlines(keepends=True)) < 3 and (more := next(self._chunks, b"")):
            self.head += more
            self.check_length(len(lines[-1]) if lines else 0, len(lines))
        # The last may be cut short.
        return lines[:count] if len(lines) > count or len(self.head) < _HEAD_BYTES // 4 else lines[:-1] or lines

    def blocks(self, start: int = 0) -> Iterator[bytes]:
        """From byte `start` of the head. Every block ends with a line end."""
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

    def whole(self) -> bytes:
        self.head = b"".join([self.head, *self._chunks])
        return self.head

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


def _read_block(stream: IO[bytes], on_disk: bool) -> bytes:
    size = BLOCK_BYTES
    if on_disk:  # Looking ahead for the line end saves copying the block to cut it.
        start = stream.tell()
        stream.seek(start + size)
        size += len(stream.readline(1 << 16))
        stream.seek(start)
    return stream.read(size)
