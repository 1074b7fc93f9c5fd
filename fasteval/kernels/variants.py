"""Describes a kernel together with the types of one call, which is what gets compiled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np


class ArrayType(NamedTuple):
    dtype: str
    dimensions: int
    is_contiguous: bool
    is_written: bool


# A scalar's type is its name, such as "int", and a tuple's is a tuple of those.
ValueType = ArrayType | str | tuple[str, ...] | None


class Variant(NamedTuple):
    function: Callable[..., Any]
    parameters: tuple[ValueType, ...]
    result: ValueType

    @classmethod
    def of(cls, function: Callable[..., Any], arguments: Sequence[Any]) -> Variant:
        *annotations, result = function.__annotations__.values()
        parameters = (
            _array_type(argument, annotation.startswith("Out")) if _is_array(annotation) else _plain_type(annotation)
            for annotation, argument in zip(annotations, arguments, strict=True)
        )
        return cls(function, tuple(parameters), _plain_type(result))


def array_positions(function: Callable[..., Any]) -> list[int]:
    return [position for position, annotation in enumerate(function.__annotations__.values()) if _is_array(annotation)]


def _is_array(annotation: str) -> bool:
    return annotation.removesuffix(" | None") in ("In", "Out")


def _array_type(array: Any, is_written: bool) -> ArrayType | None:
    if array is None:
        return None
    # Machine code would read such an array as if it were an ordinary one.
    if not (isinstance(array, np.ndarray) and array.dtype.kind in "biuf" and array.dtype.isnative):
        raise TypeError(f"A kernel takes NumPy arrays of native numbers, not {array!r}.")
    if not array.flags.aligned or (is_written and not array.flags.writeable):
        raise TypeError("A kernel takes aligned arrays, and cannot write to a read-only one.")
    return ArrayType(array.dtype.name, array.ndim, array.flags.c_contiguous, is_written)


def _plain_type(annotation: str) -> ValueType:
    if annotation.startswith("tuple["):
        return tuple(annotation.removeprefix("tuple[").removesuffix("]").split(", "))
    return None if annotation == "None" else annotation
