"""A quantized node beside its float twin."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._backends import Backends, File, as_text
from ._samples import as_value
from .lib import _native


def model_bytes(model: File | bytes) -> bytes:
    return bytes(model) if isinstance(model, bytes | bytearray | memoryview) else Path(model).read_bytes()


@dataclass(frozen=True, eq=False)
class Comparison:
    """One output of a `Shadow`. The arrays are this run's, and the figures cover all runs so far."""

    quantized: NDArray[np.float32]
    """Dequantized."""
    twin: NDArray[np.float32]
    snr_db: float
    mean_error: float
    largest_error: float
    clipped: float
    """The share of the twin's values that the output's scale cannot hold."""


class Shadow:
    """Runs one node of a quantized model on `backends`, and in floats on the same inputs and constants, dequantized."""

    def __init__(self, model: File | bytes, node: int, *, subgraph: int = 0, backends: Backends = "") -> None:
        self._native = _native.Shadow(model_bytes(model), subgraph, node, as_text(backends))

    def run(self, *inputs: ArrayLike) -> list[Comparison]:
        """With a value for each input that is no constant. Floats are first quantized as that input is."""
        values = [as_value(value, "float32" if np.asarray(value).dtype.kind == "f" else "") for value in inputs]
        return [
            Comparison(
                np.frombuffer(got, np.float32).reshape(shape), np.frombuffer(twin, np.float32).reshape(shape), *figures
            )
            for shape, got, twin, *figures in self._native.run(values)
        ]

    def output_quantization(self, index: int = 0, followed_by_relu: bool | None = None) -> tuple[float, int]:
        """A scale and zero point for the twin's range so far. By default, the model says whether a ReLU follows."""
        return self._native.output_quantization(index, followed_by_relu)
