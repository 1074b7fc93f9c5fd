"""Recognises compressed bytes and unpacks them as a stream, to the very end."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import IO, Any

_PACKED_BYTES = 1 << 16


def rejoined(head: bytes, rest: IO[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Rejoined(head, rest))


def unpacked(head: bytes, rest: IO[bytes]) -> Any:
    """Return the decompressed stream that starts with `head`, or None if it is not compressed."""
    packed = rejoined(head, rest)
    if head.startswith(b"\x1f\x8b"):
        # isal is about three times as fast as the standard gzip, but has no wheels for some platforms.
        return import_module("isal.igzip" if find_spec("isal") else "gzip").open(packed)
    if re.match(rb"BZh\d(1AY&SY|\x17rE8P)", head):
        import bz2

        return io.BufferedReader(_EveryStream(packed, bz2.BZ2Decompressor))
    if head.startswith(b"\xfd7zXZ"):
        import lzma

        return io.BufferedReader(_EveryStream(packed, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ)))
    if re.match(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", head):  # pzstd starts with a skippable frame.
        import pyarrow as pa

        return pa.CompressedInputStream(packed, compression="zstd")
    return None


class _EveryStream(io.RawIOBase):
    """Unpacks streams laid end to end. `bz2.open` and `lzma.open` stop silently at padding or a damaged one."""

    def __init__(self, packed: IO[bytes], new_decompressor: Callable[[], Any]) -> None:
        self._packed, self._new_decompressor = packed, new_decompressor
        self._decompressor = new_decompressor()
        self._ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ended:
            packed = b""
            if self._decompressor.eof:
                if not (packed := self._after_padding()):
                    self._ended = True
                    break
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input and not (packed := self._packed.read(_PACKED_BYTES)):
                raise EOFError("Compressed file ended before the end-of-stream marker was reached")
            if data := self._decompressor.decompress(packed, len(buffer)):
                buffer[: len(data)] = data
                return len(data)
        return 0

    def _after_padding(self) -> bytes:
        following: bytes = self._decompressor.unused_data.lstrip(b"\0")
        while not following and (more := self._packed.read(_PACKED_BYTES)):
            following = more.lstrip(b"\0")
        return following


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
