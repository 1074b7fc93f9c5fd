"""The decorators that mark kernels. numba is imported only when one has to be compiled.

Kernels are serial, release the GIL and allocate nothing. Threads come from `kernels.threads`, because
numba's own `parallel=True` aborts under two Python threads and after a fork.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

from fasteval.kernels.variants import Variant, array_positions

# A kernel's array parameters are annotated with one of these: it reads an `In` and may write an `Out`.
In = NDArray[Any]
Out = NDArray[Any]

Function = TypeVar("Function", bound=Callable[..., Any])

_steps: list[Callable[..., Any]] = []
_loading = threading.Lock()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, with positional arguments, once for each combination of array types.

    Its other parameters and its result take the types of their annotations: `int`, `float`, `bool` or a tuple of them.
    """
    positions = array_positions(function)
    loaded: dict[tuple[Any, ...], Callable[..., Any]] = {}

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        arrays = [arguments[position] for position in positions]
        key = tuple([None if array is None else (array.dtype, array.ndim, array.flags.num) for array in arrays])
        if key not in loaded:
            with _loading:
                from fasteval.kernels.loader import load

                loaded[key] = load(Variant.of(function, arguments), _steps)
        return loaded[key](*arguments)

    return cast(Function, call)


def step(function: Function) -> Function:
    """Mark a function that only kernels call. It is compiled into each of them."""
    _steps.append(function)
    return function
