"""Volumes, windows over every axis and the Hadamard rotation on the reference backend, against LiteRT."""

from itertools import product

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from one_operator import (
    SAME,
    VALID,
    Draw,
    Tensor,
    assert_agree,
    build,
    cases,
    check,
    constant,
    deputy,
    litert_builtin,
    pack,
    run_bytes,
)

WINDOW_TYPES = ["float32", "float64", "int8", "uint8", "int16", "int32", "int64"]
REDUCERS = {"ADD": 1, "MUL": 2, "MINIMUM": 3, "MAXIMUM": 4, "LOGICAL_AND": 5, "LOGICAL_OR": 6}
REDUCTIONS = [*product(list(REDUCERS)[:4], WINDOW_TYPES), *product(list(REDUCERS)[4:], ["bool"])]


@cases(("padding", "transposed"), product([SAME, VALID], [False, True]))
def test_conv_3d(padding, transposed):
    size, steps = np.array([8, 9, 7]), [(1, 1, 1), (2, 3, 1), (1, 2, 3)]
    for index, (stride, dilation, taps) in enumerate(product(steps, steps, [(1, 1, 1), (3, 2, 2), (2, 3, 3)])):
        draw = Draw(padding, index)
        fields = {"padding": padding, "fusedActivationFunction": index % 4}
        for axis, name in enumerate("DHW"):
            fields |= {f"stride{name}": stride[axis], f"dilation{name}Factor": dilation[axis]}
        windows = -(-(size if padding == SAME else size - (np.array(taps) - 1) * dilation) // stride)
        x = draw.tensor("float32", (2, *windows, 4) if transposed else (2, *size, 3))
        weights = Tensor(draw.values("float32", (*taps, 3, 4)) / 16, is_constant=index % 2 == 0)
        inputs = [constant([2, *size, 3]), weights, x] if transposed else [x, weights]
        inputs += [draw.tensor("float32", 3 if transposed else 4)] * (index % 5 > 0)
        check("CONV_3D_TRANSPOSE" if transposed else "CONV_3D", inputs, x, "Conv3DOptions", **fields)


def window_cases(reducer, dtype):
    """An input, an initial value, and sizes, strides and dilations that leave some window."""
    for shape, seed in product([(12,), (7, 9), (5, 6, 5), (5, 1, 5, 1, 1, 5)], range(3)):
        draw = Draw(reducer, dtype, shape, seed)
        sizes, strides, dilations = (draw.random.integers(1, top, len(shape)) for top in (4, 4, 3))
        x, initial = Tensor(draw.values(dtype, shape)), Tensor(draw.values(dtype, 1))
        yield draw, x, initial, np.minimum(sizes, shape), strides, dilations


@cases(("reducer", "dtype"), REDUCTIONS)
def test_reduce_window(reducer, dtype):
    for _, x, initial, *window in window_cases(reducer, dtype):
        inputs = [x, initial, *(constant(values, "int64") for values in window)]
        check("REDUCE_WINDOW", inputs, x, "ReduceWindowOptions", litert_builtin, reduceFunction=REDUCERS[reducer])


def with_body(model_bytes, body):
    """Gives a model the graph of another as its subgraph 1."""
    model, inner = (schema.ModelT.InitFromPackedBuf(file) for file in (model_bytes, body))
    inner.subgraphs[0].operators[0].opcodeIndex = 1
    model.operatorCodes += inner.operatorCodes
    model.subgraphs += inner.subgraphs
    return pack(model)


@cases(("reducer", "dtype"), REDUCTIONS)
def test_stablehlo_reduce_window(reducer, dtype):
    for draw, x, initial, sizes, strides, dilations in window_cases(reducer, dtype):
        shape = np.array(x.value.shape)
        padding = draw.random.integers(-1, 3, (len(shape), 2))
        padding = np.where(((sizes - 1) * dilations + 3 > shape)[:, None], np.abs(padding), padding)
        fields = {
            "windowDimensions": sizes,
            "windowStrides": strides,
            "windowDilations": dilations,
            "baseDilations": draw.random.integers(1, 3, len(shape)),
            "padding": padding.ravel(),
            "bodySubgraphIndex": 1,
        }
        model = build("STABLEHLO_REDUCE_WINDOW", [x, initial], [x], "StablehloReduceWindowOptions", **fields)
        model = with_body(model, build(reducer, [initial, initial], [initial]))
        assert_agree(*(run_bytes(runtime, model, [x.value, initial.value]) for runtime in (deputy, litert_builtin)))


@cases(("size", "rows"), product([1, 2, 16, 128], [(3,), (2, 3)]))
def test_hadamard_rotation(size, rows):
    draw = Draw(size, rows)
    x = draw.tensor("float32", (*rows, 2 * size))
    options = {"hadamard_size": size, "random_binary_vector": draw.random.choice([-1, 1], size).tolist()}
    check("aeq.hadamard_rotation", [x], x, bytes(flexbuffers.Dumps(options)), litert_builtin)
