"""Which fold each row lands in under NumPy's legacy permutation, which scikit-learn cuts.

The permutation is never built. Positions are labelled by fold, a few bits each, and the shuffle's
swaps are undone, last first. That needs the draws in reverse, so they are made twice: once to save
the generator's state at each block, and again block by block. Memory is the labels alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasteval.kernels.jit import In, Out, kernel, step
from fasteval.kernels.machine import prefetch
from fasteval.kernels.threads import parallel, pipeline, spans

MAX_ROWS = 2**32 - 1  # Beyond this, NumPy draws differently.
_BLOCK = 1 << 19
_WORDS, _TWIST = 624, 397  # The Mersenne Twister's n and m.
_AHEAD = 24


def label_bits(folds: int) -> int:
    return next(bits for bits in (1, 2, 4, 8) if folds <= 1 << bits)


class ShuffledFolds:
    """The fold of each row, when the permutation is cut into consecutive pieces of these sizes."""

    def __init__(self, sizes: Sequence[int], seed: int) -> None:
        self.rows = sum(sizes)
        self._bits = label_bits(len(sizes))
        self._packed = np.zeros(self.rows * self._bits // 64 + 1, np.uint64)
        ends = np.cumsum(sizes)

        # The twister's words, their tempered outputs, and how many of those are used up.
        state = np.zeros(2 * _WORDS + 1, np.uint32)
        _seed(state, seed)
        # Swaps inside the first piece change no label.
        blocks = [(self.rows - 1 - span.start, span.stop - span.start) for span in spans(self.rows - sizes[0], _BLOCK)]
        states = []
        for top, count in blocks:
            states.append(state.copy())
            if len(states) < len(blocks):
                _draws(state, top, count)
        again = [partial(_draws, saved, *block) for saved, block in zip(states, blocks, strict=True)]
        for (top, _), draws in zip(blocks[::-1], pipeline(again[::-1], workers=1), strict=True):
            _undo_swaps(draws, top, ends, self._bits, self._packed)

    def labels(self, rows: NDArray[Any] | None = None) -> NDArray[np.uint8]:
        """Of these rows, or of all rows in order."""
        labels = np.empty(self.rows if rows is None else len(rows), np.uint8)

        def unpack(span: slice) -> None:
            _unpack(self._packed, self._bits, None if rows is None else rows[span], span.start, labels[span])

        parallel(unpack, spans(len(labels), 1 << 22))
        return labels


def _draws(state: NDArray[np.uint32], top: int, count: int) -> NDArray[np.uint32]:
    draws = np.empty(count, np.uint32)
    _draw(state, top, draws)
    return draws


def _seed(state: NDArray[np.uint32], seed: int) -> None:
    for index in range(_WORDS):
        state[index] = seed
        seed = (1812433253 * (seed ^ seed >> 30) + index + 1) & 0xFFFFFFFF
    state[-1] = _WORDS


@step
def _twisted(high: Any, low: Any, far: Any) -> Any:
    word = high & 0x80000000 | low & 0x7FFFFFFF
    return far ^ word >> 1 ^ (word & 1) * 0x9908B0DF


@kernel
def _draw(state: Out, top: int, draws: Out) -> None:
    """The swap targets for positions top, top - 1, ..., by masked rejection."""
    used, made = state[2 * _WORDS] + 0, 0
    while made < len(draws):
        if used == _WORDS:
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
            used = 0
        mask = 1
        for bits in range(1, 32):
            mask |= (top - made) >> bits | (top - made)
        # Each word makes at most one draw, so this many cannot run past the mask or the block.
        words = min(_WORDS - used, min(len(draws), top - (mask >> 1)) - made)
        for index in range(used, used + words):
            target = state[np.uint64(_WORDS + index)] & mask
            draws[np.uint64(made)] = target
            made += target <= top - made  # No branch: a rejection cannot be predicted.
        used += words
    state[2 * _WORDS] = used


@kernel
def _undo_swaps(draws: In, top: int, ends: In, bits: int, packed: Out) -> None:
    fold = 0
    width = np.uint64(bits)
    mask = np.uint64((1 << bits) - 1)
    for index in range(len(draws) - 1, -1, -1):
        prefetch(packed, draws[np.uint64(max(index - _AHEAD, 0))] * width >> np.uint64(6))
        while top - index >= ends[fold]:
            fold += 1
        # No earlier step has touched this position, so its label is still its own fold.
        here, there = np.uint64(top - index) * width, np.uint64(draws[np.uint64(index)]) * width
        word, shift = there >> np.uint64(6), there & np.uint64(63)
        moved = packed[word] >> shift & mask
        packed[word] ^= (moved ^ np.uint64(fold)) << shift
        packed[here >> np.uint64(6)] |= moved << (here & np.uint64(63))


@kernel
def _unpack(packed: In, bits: int, rows: In | None, start: int, labels: Out) -> None:
    mask = np.uint64((1 << bits) - 1)
    for index in range(len(labels)):
        at = np.uint64((start + index if rows is None else rows[index]) * bits)
        labels[index] = packed[at >> np.uint64(6)] >> (at & np.uint64(63)) & mask
