"""Has numba compile a kernel, and puts an entry that C can call in front of it."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import register_jitable

from fasteval.kernels.variants import ArrayType, ValueType, Variant

# "reassoc" lets sums vectorise. Full fastmath would also delete the NaN checks.
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"reassoc"},
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}
_SCALARS: dict[Any, Any] = {None: types.none, "int": types.int64, "float": types.float64, "bool": types.boolean}
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
# NumPy's PyArrayObject begins with the object's header, its data, its number of dimensions, its shape and its strides.
_ARRAY_OBJECT = ir.LiteralStructType(
    [ir.ArrayType(_BYTE, object.__basicsize__), cgutils.voidptr_t, ir.IntType(32), cgutils.voidptr_t, cgutils.voidptr_t]
)
_DATA, _SHAPE, _STRIDES = 1, 3, 4


def is_turned_off() -> bool:
    """Tell whether the program, or numba's own file of settings, has turned the JIT off."""
    return bool(numba.config.DISABLE_JIT)


def compile_variant(variant: Variant, steps: Sequence[Callable[..., Any]], name: str) -> Any:
    """Give an LLVM module whose only public symbol is the entry, under this name."""
    importlib.import_module("fasteval.kernels.lowering")
    for function in steps:
        _declare_step(function)
    signature = _numba_type(variant.result)(*map(_numba_type, variant.parameters))
    dispatcher = numba.njit(signature, **_OPTIONS)(variant.function)
    module = llvm.parse_assembly(dispatcher.inspect_llvm(signature.args))
    module.link_in(llvm.parse_assembly(str(_entry(dispatcher.overloads[signature.args], name))))
    # numba's names are distinct only within one process, and code from many is linked together.
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != name:
            symbol.linkage = "internal"
    return module


@functools.cache
def _declare_step(function: Callable[..., Any]) -> None:
    register_jitable(**_OPTIONS, forceinline=True)(function)


def _numba_type(kind: ValueType) -> Any:
    if isinstance(kind, ArrayType):
        element, layout = numba.from_dtype(np.dtype(kind.dtype)), "C" if kind.is_contiguous else "A"
        return types.Array(element, kind.dimensions, layout, readonly=not kind.is_written)
    return types.Tuple([_SCALARS[field] for field in kind]) if isinstance(kind, tuple) else _SCALARS[kind]


def _entry(compiled: Any, name: str) -> Any:
    """Write a function that takes room for the result and then the arguments, and returns whether the kernel raised."""
    context, described = compiled.target_context, compiled.fndesc
    module = context.create_module(name)
    passed = [context.get_data_type(kind) if _is_scalar(kind) else cgutils.voidptr_t for kind in described.argtypes]
    entry = ir.Function(module, ir.FunctionType(_BYTE, [cgutils.voidptr_t, *passed]), name)
    builder, (room, *given) = ir.IRBuilder(entry.append_basic_block()), entry.args
    arguments = [_argument(context, builder, *pair) for pair in zip(described.argtypes, given, strict=True)]
    kernel = context.declare_function(module, described)
    status, result = context.call_conv.call_function(builder, kernel, described.restype, described.argtypes, arguments)
    context.pack_value(builder, described.restype, result, _pointer(context, builder, room, described.restype))
    builder.ret(builder.zext(status.is_error, _BYTE))
    return module


def _is_scalar(kind: Any) -> bool:
    return isinstance(kind, types.Number | types.Boolean)


def _pointer(context: Any, builder: Any, address: Any, kind: Any) -> Any:
    return builder.bitcast(address, context.get_data_type(kind).as_pointer())


def _argument(context: Any, builder: Any, kind: Any, given: Any) -> Any:
    if kind == types.none:
        return context.get_dummy_value()
    if _is_scalar(kind):
        return context.data_model_manager[kind].from_data(builder, given)
    if isinstance(kind, types.Array):
        return _array(context, builder, kind, builder.load(builder.bitcast(given, _ARRAY_OBJECT.as_pointer())))
    return context.unpack_value(builder, kind, _pointer(context, builder, given, kind))


def _array(context: Any, builder: Any, kind: Any, array_object: Any) -> Any:
    def by_dimension(field: int) -> Any:
        words = ir.ArrayType(_WORD, kind.ndim).as_pointer()
        return builder.load(builder.bitcast(builder.extract_value(array_object, field), words))

    array = context.make_array(kind)(context, builder)
    context.populate_array(
        array,
        data=_pointer(context, builder, builder.extract_value(array_object, _DATA), kind.dtype),
        shape=by_dimension(_SHAPE),
        strides=by_dimension(_STRIDES),
        itemsize=context.get_abi_sizeof(context.get_data_type(kind.dtype)),
        meminfo=None,
    )
    return array._getvalue()
