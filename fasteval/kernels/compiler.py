"""Hands kernels to numba, and caches their machine code. `kernels.jit` imports this at the first call of a kernel."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from fasteval import progress

# `_variant_cache` extends a private class of numba's, so it serves only the versions that it was tested on.
TESTED_VERSIONS = {("0", "68")}

# "reassoc" lets sums vectorise. Full fastmath would also delete the NaN checks.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc"},
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


def dispatcher(function: Callable[..., Any], steps: list[Callable[..., Any]]) -> Any:
    """Make the callable that runs a kernel, which loads or compiles a variant for each set of argument types."""
    if numba.config.DISABLE_JIT:
        return functools.partial(_interpret, function)
    with contextlib.suppress(RuntimeError):  # No folder is writable, so each process compiles.
        if not numba.config.BOUNDSCHECK:
            return _cached(function, steps)
    _declare(steps)
    return numba.njit(**_OPTIONS)(function)


def _interpret(function: Callable[..., Any], *arguments: Any) -> Any:
    """Run a kernel as Python, but as if compiled: integers wrap around silently, and results are plain numbers."""
    with np.errstate(all="ignore"):
        return _plain(function(*arguments))


def _plain(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_plain, result))
    return result.item() if isinstance(result, np.generic) else result


def _cached(function: Callable[..., Any], steps: list[Callable[..., Any]]) -> Any:
    if tuple(numba.__version__.split(".")[:2]) in TESTED_VERSIONS:
        compiled = numba.njit(**_OPTIONS)(function)
        compiled._cache = _variant_cache()(function, functools.partial(_declare, steps))
        return compiled
    _declare(steps)
    # numba watches only the kernel's own file, but it names the cache's files after the function.
    function.__qualname__ = f"{function.__name__}_{_source_stamp()}"
    compiled = numba.njit(**_OPTIONS, cache=True)(function)
    event.register("numba:compile", _CompileNotice(compiled))
    return compiled


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Announces that a kernel is being compiled. numba sends no such event for what its cache holds."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is self._compiled:
            progress.announce(progress.COMPILING)

    def on_end(self, ended: Any) -> None:
        """Do nothing, since the notice needs no end."""


def _declare(steps: list[Callable[..., Any]]) -> None:
    """Teach numba the functions that kernels call. A kernel that comes from the cache has them built in."""
    importlib.import_module("fasteval.kernels.lowering")
    for function in steps:
        _declare_step(function)


@functools.cache
def _declare_step(function: Callable[..., Any]) -> None:
    register_jitable(**_OPTIONS, forceinline=True)(function)


@functools.cache
def _source_stamp() -> str:
    """Hash every kernel file, because a kernel holds the compiled steps of other files."""
    digest = hashlib.sha256(f"{numba.__version__} {np.__version__}".encode())
    for file in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def _variant_cache() -> Any:
    """Define the cache class on demand, since other versions of numba may lack its base."""
    from numba.core.caching import FunctionCache

    class VariantCache(FunctionCache):  # type: ignore[misc]
        """Keeps one self-contained file for each compiled variant.

        numba's own cache shares an index between variants, which processes that start together can
        cross-link, and it loads the whole compiler (0.3 s) to read a file. Kernels that allocate nothing
        need no part of the compiler to run.
        """

        def __init__(self, function: Callable[..., Any], before_compiling: Callable[[], None]) -> None:
            super().__init__(function)
            self._before_compiling = before_compiling

        def _file(self, signature: Any, codegen: Any) -> Path:
            variant = hashlib.sha256(repr((signature, codegen.magic_tuple())).encode()).hexdigest()[:16]
            return Path(self.cache_path, f"{self._impl.filename_base}.{variant}.nbc")

        def load_overload(self, signature: Any, context: Any) -> Any:
            with contextlib.suppress(Exception):  # An absent or damaged file only means compiling again.
                stamp, code = pickle.loads(self._file(signature, context.codegen()).read_bytes())
                if stamp == _source_stamp():
                    return self._impl.rebuild(context, code)
            progress.announce(progress.COMPILING)
            self._before_compiling()
            return None

        def save_overload(self, signature: Any, result: Any) -> None:
            file = self._file(signature, result.codegen)
            draft = file.with_suffix(f".{os.urandom(16).hex()}")
            with contextlib.suppress(OSError):
                draft.write_bytes(numba.core.serialize.dumps((_source_stamp(), self._impl.reduce(result))))
                draft.replace(file)

    return VariantCache
