"""The decorators that mark kernels. They leave numba unimported until a kernel is first called.

Kernels are serial, release the GIL and allocate nothing. Threads come from `kernels.threads`, because
numba's own `parallel=True` aborts under two Python threads and after a fork.
"""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

# A kernel's array parameters are annotated with one of these: it reads an `In` and may write an `Out`.
In = NDArray[Any]
Out = NDArray[Any]

Function = TypeVar("Function", bound=Callable[..., Any])

_steps: list[Callable[..., Any]] = []
_first_call = threading.Lock()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, with positional arguments, on first use."""
    compiled: Any = None
    inputs: list[int] = []

    def prepare() -> None:
        nonlocal compiled, inputs
        with _first_call:
            if compiled is None:
                from fasteval.kernels.compiler import dispatcher

                kinds = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
                inputs = [position for position, kind in enumerate(kinds) if kind in ("In", "In | None")]
                compiled = dispatcher(function, _steps)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if compiled is None:
            prepare()
        # Arrow buffers are read-only. Passing every input that way halves the variants to compile.
        passed = list(arguments)
        for position in inputs:
            if (array := passed[position]) is not None and array.flags.writeable:
                passed[position] = view = array.view()
                view.setflags(False)  # `write`, which is slower to pass by name.
        return compiled(*passed)

    return cast(Function, call)


def step(function: Function) -> Function:
    """Mark a function that only kernels call. It is compiled into each of them."""
    _steps.append(function)
    return function


def warm_up() -> None:
    """Import and set up all that a cached kernel needs, much of which numba puts off until it runs one."""
    _length(np.empty(0))


@kernel
def _length(values: In) -> int:
    return len(values)
