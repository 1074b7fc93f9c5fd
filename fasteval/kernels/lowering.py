"""The operations of `kernels.bits` in portable LLVM. This is imported only when a kernel has to be compiled."""

from __future__ import annotations

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from fasteval.kernels import bits

_BYTE, _INT, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    """Point at the element that the first two arguments name, as a value of this kind."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), kind.as_pointer())


def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
    instruction = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
    reading, keep_near, data = map(_INT, (0, 3, 1))
    builder.call(instruction, [_address(context, builder, signature, arguments, _BYTE), reading, keep_near, data])
    return context.get_dummy_value()


def _add_run(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    width = len(signature.args[2])
    if context.enable_boundscheck:
        length = context.make_array(signature.args[0])(context, builder, arguments[0]).nitems
        for index in (arguments[1], builder.add(arguments[1], _WORD(width - 1))):
            cgutils.do_boundscheck(context, builder, index, length)
    vector = ir.VectorType(ir.DoubleType(), width)
    amounts = vector(ir.Undefined)
    for lane, amount in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
        amounts = builder.insert_element(amounts, amount, _INT(lane))
    address = _address(context, builder, signature, arguments, vector)
    builder.store(builder.fadd(builder.load(address, align=8, typ=vector), amounts), address, align=8)
    return context.get_dummy_value()


def _compare_line(operator: str, lane: Any, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Compare 64 bytes, as lanes of this type, with one value, and give a bit for each lane."""
    lanes = 512 // lane.width
    line = ir.VectorType(lane, lanes)
    loaded = builder.load(_address(context, builder, signature, arguments, line), typ=line, align=1)
    first = builder.insert_element(line(None), builder.trunc(arguments[2], lane), _INT(0))
    repeated = builder.shuffle_vector(first, first, ir.VectorType(_INT, lanes)(None))
    return builder.zext(builder.bitcast(builder.icmp_unsigned(operator, loaded, repeated), ir.IntType(lanes)), _WORD)


def _load_word(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments, _WORD), typ=_WORD, align=1)


def _popcount(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.ctpop(arguments[0])


def _lowest_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], ir.IntType(1)(0))


def _define(function: Any, typer: Any, emit: Any) -> None:
    """Register an operation. Its `typer` gives the signature that the arguments are cast to."""
    type_callable(function)(lambda context: typer)
    lower_builtin(function, types.VarArg(types.Any))(emit)


def _comparison_type(data: Any, start: Any, value: Any) -> Any:
    return types.uint64(data, types.int64, types.int64)


_define(bits.prefetch, lambda values, index: types.none(values, types.uint64), _prefetch)
_define(bits.add_run, lambda values, index, amounts: types.none(values, types.uint64, amounts), _add_run)
_define(bits.bytes_equal, _comparison_type, partial(_compare_line, "==", _BYTE))
_define(bits.bytes_below, _comparison_type, partial(_compare_line, "<", _BYTE))
_define(bits.words_equal, _comparison_type, partial(_compare_line, "==", _WORD))
_define(bits.load_word, lambda data, start: types.uint64(data, types.int64), _load_word)
_define(bits.popcount, lambda word: types.int64(types.uint64), _popcount)
_define(bits.lowest_bit, lambda word: types.int64(types.uint64), _lowest_bit)
