"""Picks items that a user has not seen, in time that follows the user's own rows and not the catalogue."""

from __future__ import annotations

import numpy as np

from fasteval.kernels.hashing import pair_unit, salt
from fasteval.kernels.jit import In, Out, kernel


@kernel
def pick_unseen(
    starts: In, seen: In, users: In, is_drawn: bool, seed: int, purpose: int, marks: Out, sizes: Out, picks: Out
) -> int:
    """List up to `sizes` items for each user, the lowest codes first or drawn at random, and return their number.

    `seen` holds item codes in order of user. `marks` has a -1 for each item. `sizes` shrinks where the items run out.
    """
    salted, count = salt(seed, purpose), 0
    for user in range(len(sizes)):
        unseen = len(marks)
        for row in range(starts[user], starts[user + 1]):
            unseen -= marks[seen[row]] != user
            marks[seen[row]] = user
        sizes[user] = min(sizes[user], unseen)
        stop, turn = count + sizes[user], 0
        while count < stop:
            item = int(pair_unit(salted, np.int64(users[user]), turn) * len(marks)) if is_drawn else turn
            turn += 1
            if marks[item] != user:
                marks[item], picks[count] = user, item
                count += 1
    return count
