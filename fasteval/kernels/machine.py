"""Two machine instructions that numba does not emit by itself. Each is plain Python with the JIT off."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from fasteval.kernels.jit import In, Out


def prefetch(values: In, index: Any) -> None:
    """Start fetching an element of a contiguous array into the cache. The index may be past the end."""


def add_run(values: Out, index: Any, amounts: tuple[float, ...]) -> None:
    """Add the amounts to neighbouring elements of a contiguous float64 array, in one instruction."""
    for offset, amount in enumerate(amounts):
        values[int(index) + offset] += amount


def element_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = builder.bitcast(element_address(context, builder, signature, arguments), cgutils.voidptr_t)
    shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    instruction = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
    reading, keep_near, data = map(cgutils.int32_t, (0, 3, 1))
    builder.call(instruction, [address, reading, keep_near, data])
    return context.get_dummy_value()


def _emit_add_run(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    width = len(signature.args[2])
    if context.enable_boundscheck:
        length = context.make_array(signature.args[0])(context, builder, arguments[0]).nitems
        for index in (arguments[1], builder.add(arguments[1], cgutils.intp_t(width - 1))):
            cgutils.do_boundscheck(context, builder, index, length)
    vector = ir.VectorType(ir.DoubleType(), width)
    amounts = vector(ir.Undefined)
    for lane, amount in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
        amounts = builder.insert_element(amounts, amount, cgutils.int32_t(lane))
    address = builder.bitcast(element_address(context, builder, signature, arguments), vector.as_pointer())
    builder.store(builder.fadd(builder.load(address, align=8, typ=vector), amounts), address, align=8)
    return context.get_dummy_value()


type_callable(prefetch)(lambda context: lambda values, index: types.none)
lower_builtin(prefetch, types.Array, types.uint64)(_emit_prefetch)
type_callable(add_run)(lambda context: lambda values, index, amounts: types.none)
lower_builtin(add_run, types.Array, types.uint64, types.UniTuple)(_emit_add_run)
