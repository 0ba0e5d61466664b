"""Memory that a `CompiledModel` reads an input from, or writes an output to."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._tensors import PACKED_BITS, Array
from .lib import _native

__all__ = ["TensorBuffer"]

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_NUMPY_TYPES = ["bool", "float16", "float32", "float64", "complex64", "complex128", *_INTEGERS]
_NUMPY_NAMES = {np.dtype(name): name for name in _NUMPY_TYPES}  # dtype.name takes longer than a small write
_ITEM_SIZES = {name: dtype.itemsize for dtype, name in _NUMPY_NAMES.items()}
_ITEM_SIZES |= {"bfloat16": 2, "float8_e4m3fn": 1, "float8_e5m2": 1}  # those of ml_dtypes


def _type_of(dtype: np.dtype[Any]) -> str:
    if name := _NUMPY_NAMES.get(dtype):
        return name
    if dtype.name not in _ITEM_SIZES or not dtype.isnative:
        raise ValueError(f"a buffer cannot hold the type {dtype}")
    return dtype.name


def _expect_array(value: object) -> Array:
    if not isinstance(value, np.ndarray):
        raise ValueError(f"data_array must be a NumPy array, not {type(value).__name__}")
    return np.asarray(value)


def size_in_bytes(element_type: str, shape: Sequence[int]) -> int | None:
    """None for a type whose size does not follow from the shape, such as a string."""
    if element_type in PACKED_BITS:
        return (math.prod(shape) * PACKED_BITS[element_type] + 7) // 8
    return math.prod(shape) * _ITEM_SIZES[element_type] if element_type in _ITEM_SIZES else None


class _Memory(NamedTuple):
    native: _native.Buffer
    bytes: NDArray[np.uint8]


class TensorBuffer:
    """Get one from a model's `create_` methods, or from `create_from_host_memory`. Any model may use any buffer."""

    def __init__(self, native: _native.Buffer, element_type: str, shape: Sequence[int], label: str) -> None:
        self._memory: _Memory | None = _Memory(native, native.view())
        self._type, self._shape, self._label = element_type, list(shape), label

    @classmethod
    def create_from_host_memory(cls, data_array: Array) -> Self:
        """A buffer that shares a C-contiguous array's memory, and keeps the array alive.

        A read-only array can only be an input. One that does not start on a multiple of 64 bytes is still shared, but
        each run copies it, as the plan's `copies` show.
        """
        array = _expect_array(data_array)
        element_type = _type_of(array.dtype)
        if not array.flags.c_contiguous:
            raise ValueError("only a C-contiguous array can share its memory: see np.ascontiguousarray")
        memory = array.reshape(-1).view(np.uint8)
        native = _native.Buffer.borrow(element_type, array.shape, memory, array.flags.writeable)
        return cls(native, element_type, [array.size], "the buffer")

    def write(self, data_array: Array) -> None:
        """Copies an array of any shape to the start of the buffer, and leaves the rest as it is. Nothing is cast."""
        array = _expect_array(data_array)
        target = self._start(array.dtype, array.shape, to_write=True)
        if not target.flags.writeable:
            raise ValueError(f"{self._label} shares a read-only array")
        target[...] = array

    def read(self, num_elements: int, output_dtype: DTypeLike) -> Array:
        """A copy of that many elements from the start of the buffer. Nothing is cast."""
        try:
            dtype = np.dtype(output_dtype)
        except TypeError:
            raise ValueError(f"{output_dtype!r} is no NumPy type") from None
        result = np.empty(num_elements, dtype)
        result[...] = self._start(dtype, result.shape, to_write=False)
        return result

    def get_tensor_details(self) -> dict[str, Any]:
        """The `dtype`, by name, and the `shape`, which is flat for an array's memory."""
        self._alive(RuntimeError)
        return {"dtype": self._type, "shape": list(self._shape)}

    def destroy(self) -> None:
        """Ends the use of the buffer. A model keeps its memory until another buffer takes its place, or `close`."""
        self._memory = None

    def _alive(self, error: type[Exception] = ValueError) -> _Memory:
        if (memory := self._memory) is None:
            raise error(f"{self._label} has been destroyed")
        return memory

    def _start(self, dtype: np.dtype[Any], shape: tuple[int, ...], to_write: bool) -> Array:
        """A view of the first elements."""
        native, memory = self._alive(RuntimeError)
        name, size = _type_of(dtype), math.prod(shape) * dtype.itemsize
        if name != self._type and not self._is_raw_view(dtype, size, memory.size):
            raise ValueError(f"{self._label} holds {self._type}, not {name}")
        if size > memory.size:
            raise RuntimeError(f"{self._label} has {memory.size} bytes, and {math.prod(shape)} of {name} take {size}")
        native.expect_available(to_write)
        return memory[:size].view(dtype).reshape(shape)

    def _is_raw_view(self, dtype: np.dtype[Any], size: int, whole_size: int) -> bool:
        """All of the bytes as narrower integers, which is how LiteRT's users move the types that it has no name for."""
        element_size = size_in_bytes(self._type, []) or 0
        is_narrower = dtype.itemsize == 1 if self._type in PACKED_BITS else dtype.itemsize < element_size
        return dtype.kind in "iu" and is_narrower and size == whole_size
