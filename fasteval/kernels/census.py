"""Counts the line ends, separators and quotes of delimited text, at close to memory speed.

Polars drops its own checks when it reads only some columns. A block that the census finds regular
is safe to read that way. The census extracts no values.
"""

from __future__ import annotations

from enum import IntFlag
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.bits import bytes_below, bytes_equal, lowest_bit, popcount
from fasteval.kernels.jit import In, Out, kernel

_QUOTED, _STRAY_QUOTE, _RAGGED, _LONE_CR, _PADDED, _NON_ASCII = (1 << bit for bit in range(6))
_LF, _CR, _QUOTE, _ZERO = b'\n\r"0'
_NONE, _ONE, _LAST, _ALL = np.uint64(0), np.uint64(1), np.uint64(63), np.uint64(2**64 - 1)


class Found(IntFlag):
    QUOTED = _QUOTED
    STRAY_QUOTE = _STRAY_QUOTE
    RAGGED = _RAGGED  # a record with another number of fields
    LONE_CR = _LONE_CR
    PADDED = _PADDED  # a field such as 007 or +7, which an integer parser would alter
    NON_ASCII = _NON_ASCII
    IRREGULAR = _STRAY_QUOTE | _RAGGED | _LONE_CR


class Census(NamedTuple):
    found: Found
    end: int  # where the last whole record ends
    records: int
    lines: int  # more than the records where quoted fields hold line ends
    runaway: int  # the offset of a quote that opens a field and swallows later lines, or -1
    inner_ends: NDArray[np.int32]  # the offsets of the line ends inside quoted fields


def take_census(text: bytes, separator: int, width: int) -> Census:
    tail = np.frombuffer(text[len(text) // 64 * 64 :].ljust(64, b"x"), np.uint8)
    inner = np.empty(len(text), np.int32)  # Pages that stay untouched cost nothing.
    found, end, records, runaway, count = _census(np.frombuffer(text, np.uint8), tail, separator, width, inner)
    inner = inner[: np.searchsorted(inner[:count], end)].copy()
    return Census(Found(found), end, records, records + len(inner), runaway, inner)


@kernel
def _census(text: In, tail: In, separator: int, width: int, inner: Out) -> tuple[int, int, int, int, int]:
    found = end = records = separators = opened = inner_count = 0
    closed, runaway = -2, -1
    inside = cr_carry = zero_carry = lone_cr = padded = non_ascii = _NONE
    start_carry = _ONE
    for offset in range(0, len(text), 64):
        source, at = (text, offset) if offset + 64 <= len(text) else (tail, 0)
        quotes = bytes_equal(source, at, _QUOTE)
        quoted, pending = inside, quotes
        while pending:
            position = offset + lowest_bit(pending)
            toggles = True
            if inside:
                closed = position
                after = text[position + 1] if position + 1 < len(text) else _LF
                if after != separator and after != _LF and after != _CR and after != _QUOTE:
                    found |= _STRAY_QUOTE
                    for earlier in range(opened, position):
                        if text[earlier] == _LF and runaway < 0:
                            runaway = opened
                    opened = position
            elif position == 0 or text[position - 1] == separator or text[position - 1] == _LF:
                opened = position
                found |= _QUOTED
            elif position != closed + 1:
                toggles = False
                found |= _STRAY_QUOTE
            if toggles:
                inside = ~inside
                quoted ^= _ALL << np.uint64(position - offset)
            pending &= pending - _ONE

        ends = bytes_equal(source, at, _LF)
        pending, ends = ends & quoted, ends & ~quoted
        while pending:
            inner[inner_count] = offset + lowest_bit(pending)
            inner_count += 1
            pending &= pending - _ONE
        gaps = bytes_equal(source, at, separator) & ~quoted
        returns = bytes_equal(source, at, _CR) & ~quoted
        lone_cr |= (returns << _ONE | cr_carry) & ~ends
        non_ascii |= ~bytes_below(source, at, 128)

        bounds = ends | gaps | quotes | returns
        starts = bounds << _ONE | start_carry
        signs = bytes_below(source, at, _ZERO)
        zeros = starts & bytes_equal(source, at, _ZERO)
        padded |= starts & signs & ~bounds
        padded |= (zeros << _ONE | zero_carry) & bytes_below(source, at, _ZERO + 10) & ~signs
        cr_carry, start_carry, zero_carry = returns >> _LAST, bounds >> _LAST, zeros >> _LAST

        while ends:
            records += 1
            if separators + popcount(gaps & (ends ^ (ends - _ONE))) != records * (width - 1):
                found |= _RAGGED
            end = offset + lowest_bit(ends) + 1
            ends &= ends - _ONE
        separators += popcount(gaps)
    if lone_cr:
        found |= _LONE_CR
    if padded:
        found |= _PADDED
    if non_ascii:
        found |= _NON_ASCII
    return found, end, records, runaway, inner_count
