"""Numbers ids from zero in order of first appearance, and remembers which ids have been met."""

from __future__ import annotations

import numpy as np

from fasteval.kernels.bits import prefetch
from fasteval.kernels.hashing import home_slot
from fasteval.kernels.jit import In, Out, kernel

WAYS = 8  # The slots of one cache line.
_AHEAD = 32
_CACHED_BITS = 16  # A table this small stays in the cache.


@kernel
def number(
    keys: In, checks: In | None, adds: bool, direct: Out, slots: Out, bits: int, known: Out, size: int, codes: Out
) -> tuple[int, int]:
    """Give each id its code, and return the rows done and the new size. It stops early when `known` is full.

    `known` holds each code's key and check. Small integers find their code plus one in `direct`, and other ids in the
    hash table `slots`. Unless it `adds`, a new id gets the code `size`.
    """
    mask, last_key, last_check = np.uint64(len(slots) - 1), np.int64(0), 0
    last_row = np.uint64(len(keys) - 1)
    for row in range(np.uint64(len(keys))):
        key, check = np.int64(keys[row]), 0 if checks is None else checks[row]
        is_small = np.uint64(key) < np.uint64(len(direct)) and check == 0
        if is_small:
            slot = np.uint64(key)
            found = direct[slot]
        elif row and key == last_key and check == last_check:
            codes[row] = codes[row - np.uint64(1)]
            continue
        else:
            if bits > _CACHED_BITS:
                prefetch(slots, home_slot(np.int64(keys[min(row + np.uint64(_AHEAD), last_row)]), bits))
            slot = home_slot(key, bits)
            found = slots[slot]
            while found and (known[np.uint64(found - 1), 0] != key or known[np.uint64(found - 1), 1] != check):
                slot = (slot + np.uint64(1)) & mask
                found = slots[slot]
        if not found:
            found = size + 1
            if adds:
                if size == len(known):
                    return int(np.int64(row)), size
                known[size, 0], known[size, 1] = key, check
                size += 1
                if is_small:
                    direct[slot] = size
                else:
                    slots[slot] = size
        codes[row] = found - 1
        last_key, last_check = key, check
    return len(keys), size


@kernel
def find_unmet(checks: In, met: Out, rows: Out) -> int:
    """List the rows whose text id is not in the cache `met`, and put it there.

    A full line forgets an id, and threads may race for a slot. Either only lists an id once more.
    """
    count = 0
    lines = np.uint64(len(met) // WAYS - 1)
    for row in range(len(checks)):
        check, later = checks[row], checks[min(row + _AHEAD, len(checks) - 1)]
        prefetch(met, (np.uint64(later) >> np.uint64(8) & lines) * np.uint64(WAYS))
        line = (np.uint64(check) >> np.uint64(8) & lines) * np.uint64(WAYS)
        matches = used = 0
        for way in range(np.uint64(WAYS)):
            matches += met[line + way] == check
            used += met[line + way] != 0
        if check and not matches:
            met[line + np.uint64(used if used < WAYS else row % WAYS)] = check
            rows[count] = row
            count += 1
    return count
