"""Builds models of one operator, and compares the reference backend with LiteRT's reference kernels on them."""

import faulthandler
import multiprocessing
import os
import tempfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import flatbuffers
import ml_dtypes
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ledger import LEDGER

from runtimes import Deputy, LiteRT, run, to_bytes

STRING = "object"  # NumPy's type for an array of `bytes`
PACKED = ["int4", "uint4", "int2"]
BYTES = ["int8", "uint8"]
SAME, VALID = 0, 1
NONE, RELU, RELU_N1_TO_1, RELU6 = ACTIVATIONS = range(4)


def cases(names, values):
    return pytest.mark.parametrize(names, list(values))


@dataclass(frozen=True)
class Tensor:
    value: np.ndarray  # of an output, only the type counts (and to LiteRT, at times, the shape)
    scale: object = None  # one, or one for each index along `axis`
    zero: object = 0
    axis: int = 0
    is_constant: bool = False
    bits: int = 8  # 4 or 2 packs a constant of int8
    block_scales: np.ndarray | None = None  # [row, block], in place of `scale`
    is_variable: bool = False
    sparsity: object = None  # the format's table and the values that it stores, which stand for `value`

    def constant(self):
        return replace(self, is_constant=True)

    def holding(self, value):
        return replace(self, value=np.asarray(value, self.value.dtype))


def constant(values, dtype="int32"):
    return Tensor(np.asarray(values, dtype), is_constant=True)


def plain(dtype):
    return Tensor(np.zeros((), dtype))


class Draw:
    """Random tensors, seeded by the arguments."""

    def __init__(self, *seed):
        self.random = np.random.default_rng(zlib.crc32(repr(seed).encode()))

    def values(self, dtype, shape):
        if dtype == "bool":
            return np.asarray(self.random.random(shape) < 0.5)
        if dtype == STRING:
            words = [self.random.bytes(length) for length in self.random.integers(6, size=shape).flat]
            return np.array(words, object).reshape(shape)
        if dtype in PACKED:
            limits = ml_dtypes.iinfo(dtype)
            return np.asarray(self.random.integers(limits.min, limits.max + 1, shape)).astype(dtype)
        if dtype.startswith("complex"):
            return np.asarray(self.values("float64", shape) + 1j * self.values("float64", shape), dtype)
        if "float" in dtype:
            return np.asarray(self.random.uniform(-4, 4, shape), dtype)
        low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if np.dtype(dtype).itemsize <= 2 else (-100, 100)
        return np.asarray(self.random.integers(low, high + 1, shape)).astype(dtype)

    def tensor(self, dtype, shape=(), scale=0.04):
        """Bytes are quantized, with a scale within a factor of 2 of the given one."""
        if dtype not in BYTES:
            return Tensor(self.values(dtype, shape))
        zero = int(self.random.integers(-60, 60)) + (128 if dtype == "uint8" else 0)
        return Tensor(self.values(dtype, shape), scale * 2 ** self.random.uniform(-1, 1), zero)

    def like(self, tensor, shape):
        return tensor.holding(self.values(tensor.value.dtype.name, shape))


def add_tensor(model, graph, tensor):
    value = tensor.value.astype(f"int{tensor.bits}") if tensor.bits < 8 else tensor.value
    entry = schema.TensorT()
    entry.name = f"t{len(graph.tensors)}"
    entry.shape = list(tensor.value.shape)
    entry.type = getattr(schema.TensorType, value.dtype.name.replace("object", "string").upper())
    entry.isVariable = tensor.is_variable
    if tensor.scale is not None:
        entry.quantization = schema.QuantizationParametersT()
        entry.quantization.scale = np.atleast_1d(tensor.scale).tolist()
        entry.quantization.zeroPoint = np.broadcast_to(tensor.zero, len(entry.quantization.scale)).tolist()
        entry.quantization.quantizedDimension = tensor.axis
    if tensor.is_constant:
        entry.buffer = len(model.buffers)
        model.buffers.append(schema.BufferT())
        model.buffers[-1].data = np.frombuffer(to_bytes(value), np.uint8)
    if tensor.sparsity:
        entry.sparsity, stored = tensor.sparsity
        model.buffers[-1].data = np.frombuffer(to_bytes(stored.astype(value.dtype)), np.uint8)
    if tensor.block_scales is not None:
        entry.quantization = schema.QuantizationParametersT()
        entry.quantization.detailsType = schema.QuantizationDetails.BlockwiseQuantization
        blocks = entry.quantization.details = schema.BlockwiseQuantizationT()
        blocks.scales = add_tensor(model, graph, Tensor(tensor.block_scales, is_constant=True))
        blocks.zeroPoints, blocks.blockSize = -1, tensor.value.size // tensor.block_scales.size
    graph.tensors.append(entry)
    return len(graph.tensors) - 1


def add_node(model, graph, op, inputs, outputs, options=None, **fields):
    """`options` names the table that holds `fields`, or is the bytes of a custom operator's options."""
    code, node = schema.OperatorCodeT(), schema.OperatorT(len(model.operatorCodes), inputs, outputs)
    if isinstance(options, bytes):
        code.builtinCode, code.customCode, node.customOptions = schema.BuiltinOperator.CUSTOM, op, list(options)
    else:
        code.builtinCode = getattr(schema.BuiltinOperator, op)
    code.version = lowest_version(op)
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    if isinstance(options, str):
        table = getattr(schema, options + "T")(**fields)
        if hasattr(schema.BuiltinOptions, options):
            node.builtinOptionsType, node.builtinOptions = getattr(schema.BuiltinOptions, options), table
        else:
            node.builtinOptions2Type, node.builtinOptions2 = getattr(schema.BuiltinOptions2, options), table
    model.operatorCodes.append(code)
    graph.operators.append(node)
    return node


def lowest_version(op):
    """That LiteRT registers."""
    return 2 if op == "BROADCAST_TO" else 1


def empty_model():
    return schema.ModelT(version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])


def add_graph(model):
    model.subgraphs.append(schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[]))
    return model.subgraphs[-1]


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def is_fed(tensor):
    return tensor is not None and not tensor.is_constant and not tensor.is_variable


def build(op, inputs, outputs, options=None, intermediates=(), **fields):
    model = empty_model()
    graph = add_graph(model)
    operands = [-1 if tensor is None else add_tensor(model, graph, tensor) for tensor in inputs]
    graph.inputs = [index for index, tensor in zip(operands, inputs, strict=True) if is_fed(tensor)]
    graph.outputs = [add_tensor(model, graph, replace(tensor, is_constant=False, sparsity=None)) for tensor in outputs]
    node = add_node(model, graph, op, operands, graph.outputs, options, **fields)
    node.intermediates = [add_tensor(model, graph, tensor) for tensor in intermediates]
    return pack(model)


def run_turns(runtime, model_bytes, turns):
    """Invokes one interpreter on each list of inputs. `runtime` opens a model by its path."""
    if seeds := os.environ.get("DEPUTY_SEEDS"):  # for the fuzzer
        Path(seeds, f"{zlib.crc32(model_bytes):08x}.tflite").write_bytes(model_bytes)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.tflite")
        path.write_bytes(model_bytes)
        interpreter = runtime(path)
        results = [run(interpreter, values) for values in turns]
    LEDGER.note_run(type(interpreter).__name__, model_bytes)
    return results


def run_bytes(runtime, model_bytes, values):
    return run_turns(runtime, model_bytes, [values])[0]


def run_on(runtime, op, inputs, outputs, options=None, **fields):
    return run_bytes(runtime, build(op, inputs, outputs, options, **fields), [x.value for x in inputs if is_fed(x)])


def deputy(path):
    return Deputy(path, "reference")


def litert(path):
    return LiteRT(path, "reference")


def litert_builtin(path):
    """For the operators and types that LiteRT's reference set lacks."""
    return LiteRT(path, "builtin")


def apart(function):
    """The function's result or exception, from a process of its own. None if that crashed."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def answer():
        faulthandler.disable()
        try:
            sender.send(function())
        except (RuntimeError, ValueError) as error:
            sender.send(error)

    process = multiprocessing.get_context("fork").Process(target=answer)
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        assert process.exitcode < 0, "the function is at fault"
        return None
    finally:
        process.join()


def assert_agree(ours, theirs):
    """Integers are identical. Floats differ by no more than LiteRT's sums in float32 explain."""
    for got, want in zip(ours, theirs, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind == "c":
            assert_agree([got.real, got.imag], [want.real, want.imag])
        elif want.dtype.kind == "f":
            sizes = np.abs(want[np.isfinite(want) & (want != 0)])  # a RELU's zeros say nothing of the sums' size
            typical = np.median(sizes.astype("float64")) if sizes.size else 0
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5 * typical)
        else:
            np.testing.assert_array_equal(got, want)


def fails_in_litert(right, function):
    """Whether the function, which runs LiteRT, crashes, is refused or gives other outputs than the right ones."""
    theirs = apart(function)
    try:
        assert isinstance(theirs, list)
        assert_agree(right, theirs)
    except AssertionError:
        return True
    return False


def check(op, inputs, output, options=None, peer=litert, **fields):
    outputs = output if isinstance(output, list) else [output]
    assert_agree(*(run_on(runtime, op, inputs, outputs, options, **fields) for runtime in (deputy, peer)))
