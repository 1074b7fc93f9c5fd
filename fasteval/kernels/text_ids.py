"""Passes over text ids where they lie, in Arrow's string views.

A view is 16 bytes: a length, and then either up to 12 bytes of text or a prefix, a buffer's number and an offset.
`views` holds them as 32-bit words. `memory` spans the views and the buffers, and `starts` says where in it the views
and then each buffer begin.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fasteval.kernels.bits import load_word
from fasteval.kernels.hashing import mix
from fasteval.kernels.jit import In, Out, kernel, step

_INLINE_BYTES = 12
_SPACE, _MINUS, _POINT, _ZERO, _DELETE = b" -.0\x7f"
_CHECK_SEED = np.uint64(0xD6E8FEB86659FD93)


@step
def _span(views: In, starts: In, row: int) -> tuple[int, int]:
    length = views[4 * row]
    is_inline = length <= _INLINE_BYTES
    start = starts[0] + 16 * row + 4 if is_inline else starts[1 + views[4 * row + 2]] + views[4 * row + 3]
    return start, start + length


@step
def _integer(memory: In, start: int, stop: int) -> tuple[Any, Any]:
    """Tell whether the text is a 64-bit integer in its usual spelling, and give its bits."""
    negative = stop - start > 1 and memory[start] == _MINUS
    first = start + 1 if negative else start
    is_integer = 0 < stop - first < 20 and (memory[first] != _ZERO or stop - start == 1)
    size = np.uint64(0)
    while is_integer and first < stop:
        is_integer = _ZERO <= memory[first] < _ZERO + 10
        size = size * np.uint64(10) + np.uint64(memory[first] - _ZERO)
        first += 1
    if negative:
        return is_integer and size <= np.uint64(2**63), np.uint64(0) - size
    return is_integer and size < np.uint64(2**63), size


@step
def _last_bytes(memory: In, start: int, stop: int) -> Any:
    """Give the bytes after the last whole word, without reading outside the text or its view."""
    bits = np.uint64((stop - start) % 8 * 8)
    if bits == 0:
        return np.uint64(0)
    if stop - start > 8:
        return load_word(memory, stop - 8) >> (np.uint64(64) - bits)
    return load_word(memory, start) & ((np.uint64(1) << bits) - np.uint64(1))


@kernel
def hash_text(views: In, memory: In, starts: In, keys: Out, checks: Out) -> None:
    """Stored splits and fingerprints depend on every bit of the keys (docs/figures.md). The checks are not stored."""
    for row in range(len(keys)):
        start, stop = _span(views, starts, row)
        is_integer, key = _integer(memory, start, stop)
        check = np.uint64(0)
        if not is_integer:
            key = np.uint64(stop - start)
            check = (key + np.uint64(1)) * _CHECK_SEED
            for at in range(start, stop - 7, 8):
                word = load_word(memory, at)
                key, check = mix(key ^ word), mix(check + word)
            word = _last_bytes(memory, start, stop)
            key, check = mix(key ^ word), max(mix(check + word), np.uint64(1))
        keys[row] = key
        checks[row] = check


@kernel
def is_tidy(views: In, memory: In, starts: In) -> bool:
    """Tell whether every id begins and ends with a visible ASCII character, and none ends as 7.0 or 7.00 does."""
    for row in range(len(views) // 4):
        start, stop = _span(views, starts, row)
        if start == stop or not (_SPACE < memory[start] < _DELETE and _SPACE < memory[stop - 1] < _DELETE):
            return False
        last = stop - 1
        while last > start and memory[last] == _ZERO:
            last -= 1
        if memory[last] == _POINT and last < stop - 1:
            return False
    return True
