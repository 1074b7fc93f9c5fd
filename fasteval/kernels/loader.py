"""Keeps kernels' machine code in files, and makes it callable.

Importing numba and reading its own cache would take longer than scoring ten million rows. Kernels allocate nothing, so
their code needs no part of numba to run: llvmlite links it, and ctypes calls it without the GIL.
"""

from __future__ import annotations

import ctypes
import functools
import hashlib
import os
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding as llvm

from fasteval import progress
from fasteval.kernels.variants import ArrayType, ValueType, Variant

_SCALARS: dict[Any, Any] = {"int": ctypes.c_int64, "float": ctypes.c_double, "bool": ctypes.c_bool}
_DIGEST_BYTES = 32


def load(variant: Variant, steps: Sequence[Callable[..., Any]]) -> Callable[..., Any]:
    """Give a function that runs the variant, which is compiled unless some process has done that before."""
    if _is_set("NUMBA_DISABLE_JIT"):
        return functools.partial(_interpret, variant.function)
    identity = variant.parameters, _is_set("NUMBA_BOUNDSCHECK"), _host(), sys.implementation.cache_tag
    name = f"{variant.function.__module__}.{variant.function.__name__}.{_digest(repr(identity).encode()).hex()[:16]}"
    linker = _linker()
    if not linker.get_function_address(name):
        if (code := _stored(name)) is None:
            progress.announce(progress.COMPILING)
            from fasteval.kernels.compiler import compile_variant, is_turned_off

            if is_turned_off():
                return functools.partial(_interpret, variant.function)
            code = _target_machine().emit_object(compile_variant(variant, steps, name))
            _store(name, code)
        linker.add_object_file(llvm.ObjectFileRef.from_data(code))
        linker.finalize_object()
    return _callable(variant, linker.get_function_address(name))


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "0") not in ("", "0")


def _interpret(function: Callable[..., Any], *arguments: Any) -> Any:
    """Run a kernel as Python, but as if compiled: integers wrap around silently, and results are plain numbers."""
    with np.errstate(all="ignore"):
        return _plain(function(*arguments))


def _plain(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_plain, result))
    return result.item() if isinstance(result, np.generic) else result


def _callable(variant: Variant, address: int) -> Callable[..., Any]:
    """Wrap machine code that takes room for its result and then the arguments, and returns whether it raised."""
    entry = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, *map(_c_type, variant.parameters))(address)
    returns_tuple = isinstance(variant.result, tuple)
    fields = variant.result if isinstance(variant.result, tuple) else tuple(filter(None, [variant.result]))
    layout = struct.Struct("".join(_SCALARS[field]._type_ for field in fields))
    room = ctypes.c_int64 * max(len(fields), 1)

    def call(*arguments: Any) -> Any:
        if entry(returned := room(), *arguments):  # Only a bounds check can raise in a kernel.
            raise IndexError(f"The kernel {variant.function.__name__} used an index that is out of bounds.")
        values = layout.unpack_from(returned)
        if returns_tuple:
            return values
        return values[0] if values else None

    return call


class _Floats:
    """Has ctypes pass a tuple of floats as an array."""

    @staticmethod
    def from_param(values: tuple[float, ...]) -> Any:
        return (ctypes.c_double * len(values))(*values)


def _c_type(kind: ValueType) -> Any:
    if kind is None or isinstance(kind, ArrayType):
        return ctypes.py_object
    return _Floats if isinstance(kind, tuple) else _SCALARS[kind]


@functools.cache
def _host() -> tuple[str, str, str]:
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, processor, features = _host()
    return llvm.Target.from_triple(triple).create_target_machine(processor, features, opt=3, jit=True)


@functools.cache
def _linker() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())


def _folders() -> Iterator[Path]:
    """Yield the places for the cache, the best first."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "fasteval")
        return
    yield Path(__file__).parent / "__pycache__"
    from platformdirs import user_cache_path

    yield user_cache_path("fasteval")


def _stored(name: str) -> bytes | None:
    """Read a variant's code. A file that is absent, damaged or from other source only means compiling again."""
    for folder in _folders():
        with suppress(OSError):
            content = (folder / f"{name}.kernel").read_bytes()
            seal, code = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
            if seal == _digest(_source_stamp() + code):
                return code
    return None


def _store(name: str, code: bytes) -> None:
    """Write the file whole or not at all, since processes may start together. If none can be written, do without."""
    for folder in _folders():
        draft = folder / f"{name}.{os.urandom(8).hex()}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(_digest(_source_stamp() + code) + code)
            draft.replace(folder / f"{name}.kernel")
            return
        except OSError:
            with suppress(OSError):
                draft.unlink()


@functools.cache
def _source_stamp() -> bytes:
    """Hash every kernel file, because a kernel holds the compiled steps of other files."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return _digest(b"".join([llvmlite.__version__.encode(), *map(Path.read_bytes, files)]))


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
