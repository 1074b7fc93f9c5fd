"""How kernels are compiled and cached.

Kernels are serial, release the GIL and allocate nothing. Threads come from `kernels.threads`, because
numba's own `parallel=True` aborts under two Python threads and after a fork.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import pickle
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

from fasteval import progress

# A kernel's array parameters are annotated with one of these: it reads an `In` and may write an `Out`.
In = NDArray[Any]
Out = NDArray[Any]

Function = TypeVar("Function", bound=Callable[..., Any])

# "reassoc" lets sums vectorise. Full fastmath would also delete the NaN checks.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc"},
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, with positional arguments, on first use."""
    compiled = numba.njit(**_OPTIONS)(function)
    if not (numba.config.DISABLE_JIT or numba.config.BOUNDSCHECK):
        with contextlib.suppress(RuntimeError):  # No folder is writable, so each process compiles.
            compiled._cache = _Cache(function)
    kinds = [function.__annotations__[name] for name in function.__code__.co_varnames[: function.__code__.co_argcount]]
    inputs = [position for position, kind in enumerate(kinds) if kind in ("In", "In | None")]

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        # Arrow buffers are read-only. Passing every input that way halves the variants to compile.
        passed = list(arguments)
        for position in inputs:
            if (array := passed[position]) is not None and array.flags.writeable:
                passed[position] = array.view()
                passed[position].setflags(False)  # `write`, which is slower to pass by name.
        return compiled(*passed)

    return cast(Function, call)


def step(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function))


@functools.cache
def _source_stamp() -> object:
    """Covers every kernel file, because a kernel holds the compiled steps of other files."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return (
        numba.__version__,
        np.__version__,
        [(file.stat().st_mtime_ns, file.stat().st_size) for file in files],
    )


class _Cache(FunctionCache):  # type: ignore[misc]
    """One self-contained file for each compiled variant.

    numba's own cache shares an index between variants, which processes that start together can
    cross-link, and it loads the whole compiler (0.3 s) to read a file. Kernels that allocate nothing
    need no part of the compiler to run.
    """

    def _file(self, signature: Any, codegen: Any) -> Path:
        variant = hashlib.sha256(repr((signature, codegen.magic_tuple())).encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._impl.filename_base}.{variant}.nbc")

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(Exception):  # An absent or damaged file only means compiling again.
            stamp, code = pickle.loads(self._file(signature, context.codegen()).read_bytes())
            if stamp == _source_stamp():
                return self._impl.rebuild(context, code)
        progress.announce(progress.COMPILING)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        file = self._file(signature, result.codegen)
        draft = file.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):
            draft.write_bytes(numba.core.serialize.dumps((_source_stamp(), self._impl.reduce(result))))
            draft.replace(file)
