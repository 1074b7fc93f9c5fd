"""Which fold each row lands in under NumPy's legacy permutation, which scikit-learn cuts.

The permutation is never built. Positions are labelled by fold, a few bits each, and the shuffle's
swaps are undone, last first. That needs the draws in reverse, so the generator first skips through
them and its state is saved at each block. Skipping vectorises, and costs less than the fresh memory
that keeping the draws would take.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.bits import prefetch
from fasteval.kernels.jit import In, Out, kernel, step
from fasteval.kernels.threads import pipeline, spans

MAX_ROWS = 2**32 - 1  # Beyond this, NumPy draws differently.
_BLOCK = 1 << 20
_WORDS, _TWIST = 624, 397  # The Mersenne Twister's n and m.
_AHEAD = 192  # Swaps between asking for a word and needing it. With 64, five folds take half as long again.


def label_bits(folds: int) -> int:
    return next(bits for bits in (1, 2, 4, 8) if folds <= 1 << bits)


class ShuffledFolds:
    """The fold of each row, when the permutation is cut into consecutive pieces of these sizes."""

    def __init__(self, sizes: Sequence[int], seed: int) -> None:
        self.rows = sum(sizes)
        self._bits = label_bits(len(sizes))
        self._packed = np.zeros(self.rows * self._bits // 64 + 1, np.uint64)
        # For each value of a packed byte, its labels as the bytes of one integer.
        fields = np.arange(256)[:, None] >> np.arange(0, 8, self._bits) & (1 << self._bits) - 1
        self._unpacked = fields.astype(np.uint8).view(f"u{8 // self._bits}").ravel()

        # Position 0 has no swap of its own.
        self._packed[0] = next((fold for fold, size in enumerate(sizes) if size), 0)
        # A block is a fold, its first position and a count. Swaps inside the first piece change no label.
        blocks = [
            (fold, max(start, 1) + span.start, span.stop - span.start)
            for fold, (start, stop) in enumerate(pairwise(accumulate(sizes)), 1)
            for span in spans(stop - max(start, 1), _BLOCK)
        ]
        state, states = _seeded(seed), []
        for _, first, count in reversed(blocks):
            states.append(state.copy())
            _draw(state, first + count - 1, count, None)
        # A second thread draws into one buffer while this one undoes the swaps in the other.
        buffers = np.empty((2, min(_BLOCK, self.rows)), np.uint32)
        tasks = (
            partial(_draws, states.pop(), first, buffers[index % 2, :count])
            for index, (_, first, count) in enumerate(blocks)
        )
        for (fold, first, _), draws in zip(blocks, pipeline(tasks, workers=1), strict=True):
            _undo_swaps(draws, first, fold, self._bits, self._packed)

    def labels(self, start: int, stop: int) -> NDArray[np.uint8]:
        """Give the folds of the rows from `start` up to `stop`."""
        if not 0 <= start <= stop <= self.rows:
            raise ValueError(f"Rows {start} to {stop} are not among the {self.rows} that were shuffled.")
        per_byte = 8 // self._bits
        packed = self._packed.view(np.uint8)[start // per_byte : stop // per_byte + 1]
        labels = np.empty(len(packed), self._unpacked.dtype)
        _look_up(self._unpacked, packed, labels)
        return labels.view(np.uint8)[start % per_byte :][: stop - start]


def _draws(state: NDArray[np.uint32], first: int, draws: NDArray[np.uint32]) -> NDArray[np.uint32]:
    _draw(state, first + len(draws) - 1, len(draws), draws)
    return draws


def _seeded(seed: int) -> NDArray[np.uint32]:
    """Make a generator's state: the twister's words, their tempered outputs, and how many of those are used up."""
    state = np.zeros(2 * _WORDS + 1, np.uint32)
    for index in range(_WORDS):
        state[index] = seed
        seed = (1812433253 * (seed ^ seed >> 30) + index + 1) & 0xFFFFFFFF
    state[-1] = _WORDS
    return state


@step
def _twisted(high: Any, low: Any, far: Any) -> Any:
    word = high & 0x80000000 | low & 0x7FFFFFFF
    return far ^ word >> 1 ^ (0x9908B0DF if word & 1 else 0)


@step
def _refill(state: Out) -> None:
    for index in range(_WORDS - _TWIST):
        state[index] = _twisted(state[index], state[index + 1], state[index + _TWIST])
    for index in range(_TWIST - 1):
        at = index + _WORDS - _TWIST
        state[at] = _twisted(state[at], state[at + 1], state[index])
    state[_WORDS - 1] = _twisted(state[_WORDS - 1], state[0], state[_TWIST - 1])
    for index in range(_WORDS):
        word = state[index] ^ state[index] >> 11
        word ^= word << 7 & 0x9D2C5680
        word ^= word << 15 & 0xEFC60000
        state[_WORDS + index] = word ^ word >> 18


@step
def _count_up_to(state: In, start: Any, stop: Any, mask: int, limit: int) -> Any:
    count = np.int32(0)  # Narrow integers double the words in a vector.
    for index in range(start, stop):
        count = np.int32(count + (np.uint32(state[index] & mask) <= np.uint32(limit)))
    return np.int64(count)


@kernel
def _draw(state: Out, top: int, count: int, draws: Out | None) -> None:
    """Draw the swap targets for positions top, top - 1, ..., by masked rejection. Without `draws`, skip them."""
    used, made = int(np.int64(state[2 * _WORDS])), 0
    while made < count:
        if used == _WORDS:
            _refill(state)
            used = 0
        mask = limit = top - made
        for doubling in range(5):
            mask |= mask >> (1 << doubling)
        # Each word makes at most one draw, so this many cannot run past the mask or the block.
        words = min(_WORDS - used, min(count, top - (mask >> 1)) - made)
        start, stop = np.uint64(_WORDS + used), np.uint64(_WORDS + used + words)
        used += words
        # The limit falls with each draw, but seldom past one of the words. Then no word waits for the one before.
        accepted = _count_up_to(state, start, stop, mask, limit)
        if accepted != _count_up_to(state, start, stop, mask, limit - words):
            for index in range(start, stop):
                target = state[index] & mask
                if draws is not None:
                    draws[np.uint64(made)] = target
                made += int(target <= top - made)
        elif draws is None:
            made += accepted
        else:
            for index in range(start, stop):
                target = state[index] & mask
                draws[np.uint64(made)] = target
                made += int(target <= limit)  # No branch: a rejection cannot be predicted.
    state[2 * _WORDS] = used


@kernel
def _undo_swaps(draws: In, first: int, fold: int, bits: int, packed: Out) -> None:
    """Undo the swaps of the positions from `first` up, which start in this fold. Their draws are in reverse."""
    # Two folds are the common case, and with constants the compiler drops the masks and multiplications.
    if bits == 1:
        _undo(draws, first, np.uint64(1), np.uint64(1), packed)
    else:
        _undo(draws, first, np.uint64(fold), np.uint64(bits), packed)


@step
def _undo(draws: In, first: int, fold: Any, width: Any, packed: Out) -> None:
    mask = (np.uint64(1) << width) - np.uint64(1)
    here = np.uint64(first) * width
    for index in range(len(draws) - 1, -1, -1):
        if index >= _AHEAD:
            prefetch(packed, draws[np.uint64(index - _AHEAD)] * width >> np.uint64(6))
        # No earlier step has touched this position, so its label is still its own fold.
        there = draws[np.uint64(index)] * width
        word, shift = there >> np.uint64(6), there & np.uint64(63)
        moved = packed[word] >> shift & mask
        packed[word] = packed[word] & ~(mask << shift) | fold << shift
        packed[here >> np.uint64(6)] |= moved << (here & np.uint64(63))
        here += width


@kernel
def _look_up(table: In, indexes: In, found: Out) -> None:
    for index in range(len(indexes)):
        found[index] = table[indexes[index]]
