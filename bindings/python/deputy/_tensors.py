"""A tensor's bytes as an array, and its description as LiteRT's dictionary."""

import importlib
import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._strings import as_strings, encoded
from .lib._native import Engine

Array: TypeAlias = NDArray[Any]

# For the types that NumPy has no name for. Narrow integers get a byte each, and 8-bit floats are given as their bits.
_STAND_INS: dict[str, type[np.generic]] = {
    "string": np.bytes_,
    "resource": np.object_,
    "variant": np.object_,
    "int4": np.int8,
    "uint4": np.uint8,
    "int2": np.int8,
    "float8_e4m3fn": np.int8,
    "float8_e5m2": np.int8,
}
PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}


def _scalar_type(name: str) -> Any:
    if name == "bfloat16":
        return importlib.import_module("ml_dtypes").bfloat16
    return _STAND_INS.get(name) or np.dtype(name).type


class Tensor:
    """No method raises while a variable has a view: the traceback would hold it, and so stop the next invoke."""

    def __init__(self, engine: Engine, graph: int, index: int) -> None:
        self._engine, self._at = engine, (graph, index)
        self._facts = engine.tensor(graph, index)
        self._type: str = self._facts["type"]
        self._dtype = np.dtype(_scalar_type(self._type))
        self._bits = PACKED_BITS.get(self._type)
        self.label = f"tensor {index} ('{self._facts['name']}')"
        self.is_constant: bool = self._facts["is_constant"]

    @property
    def shape(self) -> tuple[int, ...]:
        return self._engine.shape(*self._at)

    @property
    def signature(self) -> tuple[int, ...]:
        """The shape, with -1 for the dimensions that the model leaves open."""
        return tuple(self._facts["signature"]) or self.shape

    def check_fits(self, shape: list[int]) -> None:
        pattern = list(self.signature)
        if len(shape) != len(pattern) or any(p not in (-1, s) for p, s in zip(pattern, shape, strict=True)):
            raise RuntimeError(f"{self.label}: shape {shape} does not fit {pattern}, of which only a -1 can change")

    def details(self) -> dict[str, Any]:
        scales, zero_points = self._facts["scales"], self._facts["zero_points"]
        return {
            "name": self._facts["name"],
            "index": self._at[1],
            "shape": np.array(self.shape, np.int32),
            "shape_signature": np.array(self.signature, np.int32),
            "dtype": self._dtype.type,
            "quantization": (scales[0], zero_points[0]) if len(scales) == 1 else (0.0, 0),
            "quantization_parameters": {
                "scales": self._of_blocks("block_scales", np.array(scales, np.float32)),
                "zero_points": self._of_blocks("block_zero_points", np.array(zero_points, np.int32)),
                "quantized_dimension": self._facts["axis"],
                "block_size": self._facts["block_size"],
            },
            "sparsity_parameters": self._sparsity(),
        }

    def _of_blocks(self, key: str, otherwise: Array) -> Array:
        """Parameters for blocks are tensors of their own."""
        index = self._facts[key]
        return Tensor(self._engine, self._at[0], index).read().ravel() if index >= 0 else otherwise

    def _sparsity(self) -> dict[str, Any]:
        if self._facts["sparsity"] is None:
            return {}
        order, block_map, dimensions = self._facts["sparsity"]
        metadata = [
            {"format": 1, "array_segments": np.array(segments, np.int32), "array_indices": np.array(indices, np.int32)}
            if is_compressed
            else {"format": 0, "dense_size": size}
            for is_compressed, size, segments, indices in dimensions
        ]
        blocks = {"block_map": np.array(block_map, np.int32)} if block_map else {}
        return {"traversal_order": np.array(order, np.int32), **blocks, "dim_metadata": metadata}

    def view(self) -> Array:
        if self._bits:
            raise ValueError(f"{self.label} is {self._type}, which no array can share: use get_tensor and set_tensor")
        shape = (-1,) if self._facts["sparsity"] else self.shape  # a sparse one shows the values that it stores
        values: Array = self._engine.view(*self._at).view(self._dtype).reshape(shape)
        return values

    def read(self) -> Array:
        if self._type == "string":
            return np.array(self._engine.read_strings(*self._at), object).reshape(self.shape)
        if not self._bits:
            return self.view().copy()
        at_the_top = self._engine.view(*self._at)[:, None] << np.arange(8 - self._bits, -1, -self._bits, dtype=np.int8)
        values: Array = (at_the_top.astype(self._dtype) >> (8 - self._bits)).ravel()
        return values if self._facts["sparsity"] else values[: math.prod(self.shape)].reshape(self.shape)

    def as_array(self, value: ArrayLike) -> Array:
        return as_strings(value) if self._type == "string" else np.asarray(value)

    def write(self, value: ArrayLike) -> None:
        array = self.as_array(value)
        if self._type != "string" and array.dtype != self._dtype and array.dtype.newbyteorder() != self._dtype:
            raise ValueError(f"{self.label} takes {self._dtype}, but the value is {array.dtype}")
        if array.shape != self.shape:
            raise ValueError(f"{self.label} has shape {list(self.shape)}, but the value has {list(array.shape)}")
        if self._type == "string":
            self._engine.write_strings(*self._at, [encoded(string, self.label) for string in array.flat])
        elif self.is_constant and not self._engine.view(*self._at).flags.writeable:
            raise ValueError(f"{self.label} is a constant")
        elif self._bits:
            self._engine.view(*self._at)[...] = self._packed(array, self._bits)
        else:
            self.view()[...] = array

    def _packed(self, array: Array, bits: int) -> Array:
        lowest = -(2 ** (bits - 1)) if self._dtype.kind == "i" else 0
        if array.size and not lowest <= array.min() <= array.max() < lowest + 2**bits:
            raise ValueError(f"{self.label} is {self._type}, and takes values from {lowest} to {lowest + 2**bits - 1}")
        low_bits = np.unpackbits(array.astype(np.uint8).reshape(-1, 1), axis=1, count=bits, bitorder="little")
        return np.packbits(low_bits, bitorder="little")
