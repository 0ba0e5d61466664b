"""Every entry of docs/operators.md, on seeded values: it agrees with LiteRT, or LiteRT does not have those types."""

import re
from functools import partial

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ledger import LEDGER, dtype_of, listed_operators
from one_operator import (
    PACKED,
    Draw,
    assert_agree,
    cases,
    deputy,
    fails_in_litert,
    litert,
    litert_builtin,
    lowest_version,
    pack,
    run_bytes,
)

from runtimes import to_bytes

# LiteRT takes these forms, and then crashes or gives other values. docs/reference.md lists them.
FAULTS = {
    "reads a scale that is not there": r"(ADD|MUL|SQUARED_DIFFERENCE|(NOT_)?EQUAL|(LESS|GREATER)\w*) u?int8 .*"
    r"|(SUB|DIV|PRELU) (u?int8|int16) .*|(MEAN|SUM) int16 .*",
    "does not check the output's type": r"(BATCH_MATMUL|FULLY_CONNECTED) (qint8 .* qint16|qint16 .* (qint8|int32))",
    "does not check the weights' type": r"CONV_2D \w+ x qint2 .*|BATCH_MATMUL int16 .*|PRELU qint16 .*",
    "copies whole bytes": r"(BROADCAST_TO|DILATE|STABLEHLO_PAD) u?int[24] .*",
    "takes any other type for float32": r"MATRIX(_SET)?_DIAG (?!(float32|q?u?int8|q?int16|u?int32|int64) ).*",
    "rounds at each step": r"(GELU|SOFTMAX) float16 .*",
    "reads uint8": r"SUM qint(8|16) .*",
}

# The examples of these meet a fault of LiteRT's that depends on more than types. Other tests must compare them.
UNSUITABLE = (
    r"(\w*LSTM|LOCAL_RESPONSE_NORMALIZATION|TFLite_Detection_PostProcess) .*"
    r"|NOT_EQUAL int16 .*|EXP qint16 .*"
    r"|FILL string .*|GATHER int4 .*|SOFTMAX qu?int8 -> qint16|MUL qint16 -> qu?int8|REDUCE_PROD qint.*"
)

PRODUCTS = {"CONV_2D": 0, "DEPTHWISE_CONV_2D": 3, "TRANSPOSE_CONV": 0, "FULLY_CONNECTED": 0, "BATCH_MATMUL": None}
NEED_SMALL_POSITIVE = ["CAST", "LOG", "POW", "RSQRT", "SQRT", "DIV", "FLOOR_DIV", "FLOOR_MOD", "STABLEHLO_SHIFT_LEFT"]


def is_faulty(form):
    return any(re.fullmatch(pattern, form) for pattern in FAULTS.values())


def complete(graph, node, example):
    """Adds what LiteRT wants to be told and Deputy reads from the tensors, or has no use for."""
    op, options, output = example.node.op, node.builtinOptions, graph.tensors[node.outputs[0]]
    if op in ("ARG_MAX", "ARG_MIN", "SHAPE"):
        table = {"ARG_MAX": "ArgMaxOptions", "ARG_MIN": "ArgMinOptions", "SHAPE": "ShapeOptions"}[op]
        node.builtinOptionsType = getattr(schema.BuiltinOptions, table)
        node.builtinOptions = getattr(schema, table + "T")(output.type)
    if op not in PRODUCTS or not example.node.inputs[1].startswith("q"):
        return
    data, weights = (graph.tensors[node.inputs[role]] for role in example.roles)
    axis, scales = PRODUCTS[op], weights.quantization
    channels = 1 if axis is None or dtype_of(weights) == "uint8" else weights.shape[axis]
    scales.scale, scales.zeroPoint = np.resize(scales.scale, channels), [0] * channels
    scales.quantizedDimension = axis or 0
    if dtype_of(data) == "float32":
        return
    if dtype_of(output) != "int32":  # so that few results saturate
        steps = 2000 * np.iinfo(dtype_of(data)).max / np.iinfo(dtype_of(output)).max
        output.quantization.scale = [data.quantization.scale[0] * scales.scale[0] * steps / 8]
    if len(node.inputs) > (at := 3 if op == "TRANSPOSE_CONV" else 2):
        bias = graph.tensors[node.inputs[at]]
        bias.quantization = schema.QuantizationParametersT(
            scale=data.quantization.scale * scales.scale, zeroPoint=[0] * channels
        )
        options.quantizedBiasType = bias.type


def fill(example):
    """The model and its inputs. Those that LiteRT's Python package cannot pass become constants."""
    model, draw, values = schema.ModelT.InitFromPackedBuf(example.model_bytes), Draw(example.form), []
    graph, model.operatorCodes[0].version = model.subgraphs[0], lowest_version(example.node.op)
    complete(graph, graph.operators[0], example)
    inputs, graph.inputs = [] if graph.inputs is None else graph.inputs, []
    for index in inputs:
        tensor = graph.tensors[index]
        dtype = dtype_of(tensor)
        value = draw.values(dtype, () if tensor.shape is None else tuple(tensor.shape))
        if example.node.op in NEED_SMALL_POSITIVE and not dtype.startswith("complex"):
            value = np.asarray(np.abs(value.astype(float)) % (1 if dtype == "int2" else 7) + 1).astype(dtype)
        if dtype in PACKED or dtype.startswith("float8"):
            tensor.buffer = len(model.buffers)
            model.buffers.append(schema.BufferT(np.frombuffer(to_bytes(value), np.uint8)))
        else:
            graph.inputs.append(index)
            values.append(value)
    return pack(model), values


def run_litert(model, values, ours):
    """Its Python package gives a packed integer as a byte, and the bits of a float8."""
    try:
        theirs = run_bytes(litert, model, values)
    except (RuntimeError, ValueError):
        theirs = run_bytes(litert_builtin, model, values)

    def like(output, dtype):
        return (
            output.astype(dtype) if dtype.name in PACKED else output.view(dtype) if "float8" in dtype.name else output
        )

    return [like(output, mine.dtype) for output, mine in zip(theirs, ours, strict=True)]


@cases("op", listed_operators()[0])
def test_every_form(op, examples):
    refused, runs_some = set(), False
    for example in examples[op]:
        model, values = fill(example)
        ours = run_bytes(deputy, model, values)
        if is_faulty(example.form) or re.fullmatch(UNSUITABLE, example.form):
            continue
        try:
            theirs = run_litert(model, values, ours)
        except (RuntimeError, ValueError) as error:
            # Some kernels fail without a word when they meet a type that they lack.
            if re.search(r"(?i)type|support|kTfLite|^Node number", str(error)):
                refused.add(example.form)
            continue
        runs_some = True
        try:
            assert_agree(ours, theirs)
        except AssertionError as error:
            error.add_note(example.form)
            raise
    if runs_some:  # else the fault may lie with the examples
        LEDGER.beyond_litert |= refused


@cases("fault", FAULTS)
def test_litert_has_each_fault(fault, examples):
    chosen = [example for some in examples.values() for example in some if re.fullmatch(FAULTS[fault], example.form)]
    sound = []
    for example in chosen:
        model, values = fill(example)
        ours = run_bytes(deputy, model, values)
        if not fails_in_litert(ours, partial(run_litert, model, values, ours)):
            sound.append(example.form)
    assert chosen
    assert not sound
