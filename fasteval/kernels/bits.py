"""Operations on the bits and bytes of text that numba has no name for, in portable LLVM. Only kernels can call them."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fasteval.kernels.machine import element_address

_BYTE, _INT, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_BYTES = ir.VectorType(_BYTE, 64)


def _load(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    start = builder.bitcast(element_address(context, builder, signature, arguments), kind.as_pointer())
    return builder.load(start, typ=kind, align=1)


def _byte_comparison(operator: str) -> Any:
    def typer(_: Any, data: Any, start: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            loaded = _load(context, builder, signature, arguments, _BYTES)
            first = builder.insert_element(_BYTES(None), builder.trunc(arguments[2], _BYTE), _INT(0))
            repeated = builder.shuffle_vector(first, first, ir.VectorType(_INT, 64)(None))
            return builder.bitcast(builder.icmp_unsigned(operator, loaded, repeated), _WORD)

        return types.uint64(data, types.int64, types.int64), build

    return intrinsic(typer)


def _popcount(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def _lowest_bit(_: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), build


def _load_word(_: Any, data: Any, start: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(context, builder, signature, arguments, _WORD)

    return types.uint64(data, types.int64), build


# (data, start, value): one bit for each of the 64 bytes from `start`.
bytes_equal = _byte_comparison("==")
bytes_below = _byte_comparison("<")
popcount = intrinsic(_popcount)
lowest_bit = intrinsic(_lowest_bit)
# (data, start): the eight bytes from `start`, aligned or not.
load_word = intrinsic(_load_word)
