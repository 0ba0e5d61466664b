"""Deputy's C library and LiteRT behind one small interface, for benchmarks and for tests against the peer."""

import ctypes
import functools
import math
import os
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent

Array = NDArray[Any]
Shape = tuple[int, ...]


class DeputyError(RuntimeError):
    """A call failed; the text is what the library reported."""


@dataclass(frozen=True)
class TensorSpec:
    name: str
    shape: Shape
    dtype: np.dtype[Any]


_PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}  # by the names of ml_dtypes' types, which have a byte for each


def to_bytes(array: Array) -> bytes:
    """As a tensor stores it. An array of strings has the type `object`, and holds `bytes`."""
    if array.dtype == object:
        offsets = np.cumsum([4 * (array.size + 2), *map(len, array.flat)])
        return np.array([array.size, *offsets], "<i4").tobytes() + b"".join(array.flat)
    if width := _PACKED_BITS.get(array.dtype.name):
        bits = np.unpackbits(array.astype(np.uint8).reshape(-1, 1), axis=1, count=width, bitorder="little")
        return np.packbits(bits, bitorder="little").tobytes()
    return array.tobytes()


def from_bytes(data: bytes, spec: TensorSpec) -> Array:
    count = math.prod(spec.shape)
    if spec.dtype == object:
        offsets = np.frombuffer(data, "<i4", count + 1, offset=4)
        return np.array([data[start:end] for start, end in pairwise(offsets)], object).reshape(spec.shape)
    if width := _PACKED_BITS.get(spec.dtype.name):
        bits = np.unpackbits(np.frombuffer(data, np.uint8), count=count * width, bitorder="little")
        return np.packbits(bits.reshape(count, width), axis=1, bitorder="little").astype(spec.dtype).reshape(spec.shape)
    return np.frombuffer(data, spec.dtype).reshape(spec.shape).copy()


_Reporter = ctypes.CFUNCTYPE(None, c_void_p, c_char_p, c_void_p)

_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "TfLiteModelCreateFromFileWithErrorReporter": (c_void_p, [c_char_p, _Reporter, c_void_p]),
    "TfLiteModelDelete": (None, [c_void_p]),
    "TfLiteInterpreterOptionsCreate": (c_void_p, []),
    "TfLiteInterpreterOptionsDelete": (None, [c_void_p]),
    "TfLiteInterpreterOptionsSetNumThreads": (None, [c_void_p, c_int]),
    "TfLiteInterpreterOptionsSetErrorReporter": (None, [c_void_p, _Reporter, c_void_p]),
    "TfLiteInterpreterCreate": (c_void_p, [c_void_p, c_void_p]),
    "TfLiteInterpreterDelete": (None, [c_void_p]),
    "TfLiteInterpreterGetInputTensorCount": (c_int, [c_void_p]),
    "TfLiteInterpreterGetOutputTensorCount": (c_int, [c_void_p]),
    "TfLiteInterpreterGetInputTensor": (c_void_p, [c_void_p, c_int]),
    "TfLiteInterpreterGetOutputTensor": (c_void_p, [c_void_p, c_int]),
    "TfLiteInterpreterResizeInputTensor": (c_int, [c_void_p, c_int, POINTER(c_int), c_int]),
    "TfLiteInterpreterAllocateTensors": (c_int, [c_void_p]),
    "TfLiteInterpreterInvoke": (c_int, [c_void_p]),
    "TfLiteTypeGetName": (c_char_p, [c_int]),
    "TfLiteTensorType": (c_int, [c_void_p]),
    "TfLiteTensorName": (c_char_p, [c_void_p]),
    "TfLiteTensorNumDims": (c_int, [c_void_p]),
    "TfLiteTensorDim": (c_int, [c_void_p, c_int]),
    "TfLiteTensorByteSize": (c_size_t, [c_void_p]),
    "TfLiteTensorCopyFromBuffer": (c_int, [c_void_p, c_void_p, c_size_t]),
    "TfLiteTensorCopyToBuffer": (c_int, [c_void_p, c_void_p, c_size_t]),
}


@functools.cache
def deputy_library() -> ctypes.CDLL:
    """The library at $DEPUTY_LIB, by default the one that `./dev build` makes."""
    library = ctypes.CDLL(str(Path(os.environ.get("DEPUTY_LIB", ROOT / "build/lib/libtensorflowlite_c.so")).resolve()))
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


@functools.cache
def litert_module() -> Any:
    """Imported on demand, so that Deputy can be used without it."""
    from ai_edge_litert import interpreter

    return interpreter


@contextmanager
def _backends_variable(backends: str) -> Iterator[None]:
    """The C API has no argument for the backends."""
    before = os.environ.get("DEPUTY_BACKENDS")
    os.environ["DEPUTY_BACKENDS"] = backends
    try:
        yield
    finally:
        if before is None:
            del os.environ["DEPUTY_BACKENDS"]
        else:
            os.environ["DEPUTY_BACKENDS"] = before


def _collect_into(messages: list[str]) -> Any:
    def report(_user_data: int, pattern: bytes, arguments: int) -> None:
        text = ctypes.create_string_buffer(4096)
        ctypes.CDLL(None).vsnprintf(text, c_size_t(len(text)), pattern, c_void_p(arguments))
        messages.append(text.value.decode(errors="replace"))

    return _Reporter(report)


class Deputy:
    """A model with its tensors allocated. `messages` gathers what the library reports, events included."""

    def __init__(self, path: str | Path, backends: str = "cpu", threads: int = 1) -> None:
        self.messages: list[str] = []
        self._reporter = _collect_into(self.messages)
        self._c = c = deputy_library()

        model = c.TfLiteModelCreateFromFileWithErrorReporter(os.fsencode(path), self._reporter, None)
        self._require(model is not None)
        options = c.TfLiteInterpreterOptionsCreate()
        c.TfLiteInterpreterOptionsSetNumThreads(options, threads)
        c.TfLiteInterpreterOptionsSetErrorReporter(options, self._reporter, None)
        with _backends_variable(backends):
            self._handle = handle = c.TfLiteInterpreterCreate(model, options)
        c.TfLiteInterpreterOptionsDelete(options)
        c.TfLiteModelDelete(model)
        self._require(handle is not None)
        weakref.finalize(self, c.TfLiteInterpreterDelete, handle)

        self._require(c.TfLiteInterpreterAllocateTensors(handle) == 0)
        inputs, outputs = (
            c.TfLiteInterpreterGetInputTensorCount(handle),
            c.TfLiteInterpreterGetOutputTensorCount(handle),
        )
        self._inputs = [c.TfLiteInterpreterGetInputTensor(handle, i) for i in range(inputs)]
        self._outputs = [c.TfLiteInterpreterGetOutputTensor(handle, i) for i in range(outputs)]

    def input_specs(self) -> list[TensorSpec]:
        return [self._spec(tensor) for tensor in self._inputs]

    def resize(self, shapes: Sequence[Shape]) -> None:
        for index, shape in enumerate(shapes):
            dims = (c_int * len(shape))(*shape)
            self._require(self._c.TfLiteInterpreterResizeInputTensor(self._handle, index, dims, len(shape)) == 0)
        self._require(self._c.TfLiteInterpreterAllocateTensors(self._handle) == 0)

    def feed(self, arrays: Sequence[Array]) -> None:
        for tensor, array in zip(self._inputs, arrays, strict=True):
            spec = self._spec(tensor)
            if (array.dtype, array.shape) != (spec.dtype, spec.shape):
                raise ValueError(f"input '{spec.name}' is {spec.dtype}{spec.shape}, not {array.dtype}{array.shape}")
            data = to_bytes(array)
            self._require(self._c.TfLiteTensorCopyFromBuffer(tensor, data, len(data)) == 0)

    def invoke(self) -> None:
        if self._c.TfLiteInterpreterInvoke(self._handle):
            self._require(False)

    def outputs(self) -> list[Array]:
        return [self._read(tensor) for tensor in self._outputs]

    def _read(self, tensor: int) -> Array:
        spec, data = self._spec(tensor), np.empty(self._c.TfLiteTensorByteSize(tensor), np.uint8)
        self._require(self._c.TfLiteTensorCopyToBuffer(tensor, data.ctypes.data, data.size) == 0)
        if spec.dtype == object or spec.dtype.name in _PACKED_BITS:
            return from_bytes(data.tobytes(), spec)
        return data.view(spec.dtype).reshape(spec.shape)  # one copy, as LiteRT makes

    def _spec(self, tensor: int) -> TensorSpec:
        c = self._c
        shape = tuple(c.TfLiteTensorDim(tensor, axis) for axis in range(c.TfLiteTensorNumDims(tensor)))
        name = c.TfLiteTypeGetName(c.TfLiteTensorType(tensor)).decode().lower()
        dtype = np.dtype("object" if name == "string" else name)
        return TensorSpec(c.TfLiteTensorName(tensor).decode(errors="replace"), shape, dtype)

    def _require(self, succeeded: bool) -> None:
        if not succeeded:
            raise DeputyError(self.messages[-1])


class LiteRT:
    """The same over LiteRT's Python package. Its "default" kernels are XNNPACK's, which its users get.

    `delegate` is the path of an external delegate."""

    def __init__(
        self,
        path: str | Path,
        kernels: Literal["default", "builtin", "reference"] = "default",
        threads: int = 1,
        delegate: Path | None = None,
    ) -> None:
        module = litert_module()
        resolvers = module.OpResolverType
        resolver = {
            "default": resolvers.AUTO,
            "builtin": resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            "reference": resolvers.BUILTIN_REF,
        }[kernels]
        delegates = [module.load_delegate(str(delegate))] if delegate else []
        self.interpreter = module.Interpreter(
            str(path), num_threads=threads, experimental_op_resolver_type=resolver, experimental_delegates=delegates
        )
        self.interpreter.allocate_tensors()
        self._inputs = [details["index"] for details in self.interpreter.get_input_details()]

    def input_specs(self) -> list[TensorSpec]:
        return [
            TensorSpec(details["name"], tuple(details["shape"].tolist()), np.dtype(details["dtype"]))
            for details in self.interpreter.get_input_details()
        ]

    def resize(self, shapes: Sequence[Shape]) -> None:
        for tensor, shape in zip(self._inputs, shapes, strict=False):
            self.interpreter.resize_tensor_input(tensor, shape)
        self.interpreter.allocate_tensors()

    def feed(self, arrays: Sequence[Array]) -> None:
        for tensor, array in zip(self._inputs, arrays, strict=True):
            self.interpreter.set_tensor(tensor, array)

    def invoke(self) -> None:
        self.interpreter.invoke()

    def outputs(self) -> list[Array]:
        return [self._read(details) for details in self.interpreter.get_output_details()]

    def _read(self, details: dict[str, Any]) -> Array:
        if 0 in details["shape"]:  # get_tensor refuses a tensor without memory
            return np.empty(details["shape"], object if details["dtype"] == np.bytes_ else details["dtype"])
        array: Array = self.interpreter.get_tensor(details["index"])
        return array


Runtime = Deputy | LiteRT


def random_inputs(specs: Sequence[TensorSpec], seed: int = 0) -> list[Array]:
    """Floats between -1 and 1 and bytes of any value; 0 or 1 for other types, which are often indices."""
    random = np.random.default_rng(seed)

    def values(spec: TensorSpec) -> Array:
        if spec.dtype.kind == "f":
            return np.asarray(random.uniform(-1, 1, spec.shape), spec.dtype)
        is_byte = spec.dtype in (np.int8, np.uint8)
        return np.asarray(random.integers(256 if is_byte else 2, size=spec.shape)).astype(spec.dtype)

    return [values(spec) for spec in specs]


def run(runtime: Runtime, inputs: Sequence[Array]) -> list[Array]:
    runtime.feed(inputs)
    runtime.invoke()
    return runtime.outputs()
