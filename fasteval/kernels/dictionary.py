"""Numbers ids from zero in order of first appearance, and remembers which ids have been met."""

from __future__ import annotations

from typing import Any

import numpy as np

from fasteval.kernels.bits import lowest_bit, prefetch, words_equal
from fasteval.kernels.hashing import home_slot
from fasteval.kernels.jit import In, Out, kernel, step

WAYS = 8  # The slots of one cache line.
_AHEAD = 64  # Rows between asking for a slot and needing it.
_CACHED_BITS = 17  # A table this small stays in the cache.


@kernel
def number(
    keys: In, checks: In | None, adds: bool, direct: Out, slots: Out, bits: int, known: Out, size: int, codes: Out
) -> tuple[int, int]:
    """Give each id its code, and return the rows done and the new size. It stops early when `known` is full.

    `known` holds each code's key and check. Small integers find their code plus one in `direct`, and other ids in the
    hash table `slots`. Unless it `adds`, a new id gets the code `size`.
    """
    for row in range(len(keys)):
        key, check = np.int64(keys[row]), 0 if checks is None else checks[row]
        is_small = np.uint64(key) < np.uint64(len(direct)) and check == 0
        if is_small:
            slot = np.uint64(key)
            found = direct[slot]
        else:
            if bits > _CACHED_BITS and row + _AHEAD < len(keys):
                prefetch(slots, home_slot(np.int64(keys[row + _AHEAD]), bits))
                prefetch(known, 2 * (slots[home_slot(np.int64(keys[row + _AHEAD // 2]), bits)] - 1))
            slot = _slot_of(key, check, slots, bits, known)
            found = slots[slot]
        if not found:
            found = size + 1
            if adds:
                if size == len(known):
                    return row, size
                known[size, 0], known[size, 1] = key, check
                size += 1
                (direct if is_small else slots)[slot] = size
        codes[row] = found - 1
    return len(keys), size


@step
def _slot_of(key: Any, check: Any, slots: In, bits: int, known: In) -> Any:
    """Find the slot that holds an id, or the empty one that would."""
    slot = home_slot(key, bits)
    while slots[slot]:
        code = np.uint64(slots[slot] - 1)
        if (known[code, 0] == key) & (known[code, 1] == check):
            break
        slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
    return slot


@kernel
def find_unmet(checks: In, met: Out, rows: Out) -> int:
    """List the rows whose text id is not in the cache `met`, and put it there.

    A full line forgets an id, and threads may race for a slot. Either only lists an id once more.
    """
    count = 0
    for row in range(len(checks)):
        prefetch(met, _line_of(checks[min(row + _AHEAD, len(checks) - 1)], met))
        check, line = checks[row], _line_of(checks[row], met)
        matches = words_equal(met, line, check)
        if check and not matches:
            empty = words_equal(met, line, 0)
            met[line + (lowest_bit(empty) if empty else row % WAYS)] = check
            rows[count] = row
            count += 1
    return count


@step
def _line_of(check: Any, met: In) -> Any:
    return check & (len(met) - WAYS)
