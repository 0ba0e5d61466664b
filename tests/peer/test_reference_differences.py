"""The differences and refusals of docs/reference.md: Deputy gives the right value, and LiteRT does not.

Those of recurrent operators are in test_reference_recurrent_differences.py.
"""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from one_operator import (
    STRING,
    Draw,
    Tensor,
    add_tensor,
    apart,
    assert_agree,
    build,
    cases,
    constant,
    deputy,
    fails_in_litert,
    is_fed,
    litert,
    litert_builtin,
    pack,
    plain,
    run_bytes,
    run_on,
    run_turns,
)
from test_reference_movement import with_body
from test_reference_products import narrow_operands

from runtimes import DeputyError

FLOATS = plain("float32")


def check(right, op, inputs, output, options=None, peer=litert, steps=0, **fields):
    """With `steps`, `right` is in the output's real steps, and a result may be so far from it."""
    model = op, inputs, [output], options
    ours = run_on(deputy, *model, **fields)
    if steps:
        limits = np.iinfo(output.value.dtype)
        right = np.clip(right + output.zero, limits.min, limits.max)
        np.testing.assert_allclose(ours[0], right, rtol=0, atol=steps)
    else:
        assert_agree(ours, [np.asarray(right, output.value.dtype)])
    assert fails_in_litert(ours, partial(run_on, peer, *model, **fields))


def check_refusal(message, op, inputs, output, options=None, **fields):
    """Where LiteRT gives some result."""
    with pytest.raises(DeputyError, match=message):
        run_on(deputy, op, inputs, [output], options, **fields)
    theirs = apart(partial(run_on, litert_builtin, op, inputs, [output], options, **fields))
    assert isinstance(theirs, list)
    return theirs[0]


def real(tensor):
    return (tensor.value.astype(float) - tensor.zero) * np.float32(tensor.scale)


@cases("dtype", ["int8", "int16"])
def test_signed_sum(dtype):
    x, output = Tensor(Draw().values(dtype, (9, 4)), 0.1), Tensor(np.zeros((), dtype), 0.7)
    check(real(x).sum(1) / 0.7, "SUM", [x, constant([1])], output, "ReducerOptions", steps=0.75)


def test_quotient_near_zero():
    a, b = Tensor(np.int8([1, -1, 2, -2, 3]), 0.01), Tensor(np.int8([100, 90, 127, 120, 77]), 0.1)
    check(real(a) / real(b) / 0.1, "DIV", [a, b], b, "DivOptions", steps=0.5)


def test_overflow_saturates():
    x = Tensor(np.float32([3e9, -3e9, np.nan]))
    check([2**31 - 1, -(2**31), 0], "CAST", [x], plain("int32"))
    x = Tensor(np.int8([[-69, 120, -108, 121, 49, 84, 101, -76]]), 0.1)
    check([-128], "REDUCE_PROD", [x, constant([1])], x, "ReducerOptions")


def test_quantized_rsqrt_of_a_negative_number():
    x = Tensor(np.int8([-16, 16]), 0.25)
    check([0, 2], "RSQRT", [x], x)


@cases(
    "op, function",
    [
        ("ADD", np.add),
        ("SUB", np.subtract),
        ("MUL", np.multiply),
        ("DIV", np.floor_divide),
        ("PRELU", lambda a, b: a),
        ("SQUARED_DIFFERENCE", lambda a, b: (a - b) ** 2),
    ],
)
@cases("dtype", ["int8", "uint8"])
def test_arithmetic_on_bytes_without_a_scale(op, function, dtype):
    a, b = np.array([100, 7, 90], dtype), np.array([3, 9, 90], dtype)
    table = None if op in ("PRELU", "SQUARED_DIFFERENCE") else op.title() + "Options"
    check(function(a, b), op, [Tensor(a), Tensor(b)], plain(dtype), table)


@cases("op", ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"])
@cases("dtype", ["int8", "uint8"])
def test_comparison_of_bytes_without_a_scale(op, dtype):
    a, b = np.array([100, 7, 90], dtype), np.array([3, 9, 90], dtype)
    check(getattr(np, op.lower())(a, b), op, [Tensor(a), Tensor(b)], plain("bool"))


def test_int16_without_a_scale():
    a, b = np.int16([[1000, 7, 900]]), np.int16([[3, 9, 900]])
    check(a - b, "SUB", [Tensor(a), Tensor(b)], Tensor(a), "SubOptions")
    check(a // b, "DIV", [Tensor(a), Tensor(b)], Tensor(a), "DivOptions")
    check(a, "PRELU", [Tensor(a), Tensor(b)], Tensor(a))
    check([1907], "SUM", [Tensor(a), constant([1])], Tensor(a), "ReducerOptions")
    check([635], "MEAN", [Tensor(a), constant([1])], Tensor(a), "ReducerOptions")


@cases("op", ["LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"])
def test_int16_of_two_scales(op):
    a, b = Tensor(np.int16([2, -2, 9]), 0.5), Tensor(np.int16([3, -3, 1]), 0.125)
    check(getattr(np, op.lower())(real(a), real(b)), op, [a, b], plain("bool"))


def test_not_equal_on_int16_without_a_scale():
    a, b = np.arange(200, dtype="int16") % 3, np.ones(200, "int16")
    check(a != b, "NOT_EQUAL", [Tensor(a), Tensor(b)], plain("bool"))


def test_int16_slopes():
    x, slopes = Tensor(np.int16([[-3000, -200, 500, -7000]]), 1e-3), Tensor(np.int16([9000, -400, 5, 20000]), 3e-5)
    check(np.where(x.value < 0, x.value * real(slopes), x.value), "PRELU", [x, slopes], x, steps=0.75)


@cases("op", ["GELU", "SOFTMAX"])
def test_float16_is_rounded_once(op):
    x = Draw().tensor("float16", (20, 10))
    table, fields = op.title() + "Options", {"beta": 1.0} if op == "SOFTMAX" else {}
    (wide,) = run_on(litert, op, [Tensor(x.value.astype("float32"))], [FLOATS], table, **fields)
    check(wide, op, [x], x, table, **fields)


def test_softmax_to_int16_follows_the_output_scale():
    x = Draw().tensor("int8", (50, 10))
    weights = np.exp(real(x))
    shares = weights / weights.sum(1, keepdims=True)
    check(shares * 2**15, "SOFTMAX", [x], Tensor(np.int16(0), 2**-15), "SoftmaxOptions", steps=1, beta=1.0)


def test_log_softmax_at_a_tie():
    x = Tensor(np.int8([[-42, -38, -106, -21, -31, -25, 1, 117]]), 0.05)
    exact = real(x) - np.log(np.exp(real(x)).sum(1, keepdims=True))
    check(exact * 16, "LOG_SOFTMAX", [x], Tensor(np.int8(0), 1 / 16, 127), steps=0.5001)


def test_local_response_normalization():
    x = Draw().tensor("float32", (1, 1, 1, 9))
    right = x.value / np.sqrt(1 + 0.3 * np.convolve(x.value.ravel() ** 2, np.ones(3), "same"))
    fields = {"radius": 1, "bias": 1.0, "alpha": 0.3, "beta": 0.5}
    check(right, "LOCAL_RESPONSE_NORMALIZATION", [x], x, "LocalResponseNormalizationOptions", **fields)


def test_fully_connected_of_depth_0():
    x, weights, bias = (Draw().tensor("float32", shape) for shape in [(2, 3, 0), (4, 0), (4,)])
    check(np.tile(bias.value, (6, 1)), "FULLY_CONNECTED", [x, weights, bias], x, "FullyConnectedOptions")


@cases(
    "op, source, bits, target",
    [
        ("FULLY_CONNECTED", "int8", 8, "int16"),
        ("FULLY_CONNECTED", "int16", 8, "int8"),
        ("BATCH_MATMUL", "int8", 8, "int16"),
        ("BATCH_MATMUL", "int16", 16, "int8"),
        ("CONV_2D", "int8", 2, "int8"),
    ],
)
def test_products_of_types_that_litert_does_not_check(op, source, bits, target):
    ones = (1, 1) if op == "CONV_2D" else ()
    x, weights, _, _ = narrow_operands(Draw(op), (source, bits, False, None), (6, *ones, 8), (5, *ones, 8))
    right = real(x).reshape(6, 8) @ real(weights).reshape(5, 8).T
    output = Tensor(np.zeros((), target), np.abs(right).max() / np.iinfo(target).max)
    table, fields, bias = {
        "FULLY_CONNECTED": ("FullyConnectedOptions", {}, [None]),
        "BATCH_MATMUL": ("BatchMatMulOptions", {"adjY": True}, []),
        "CONV_2D": ("Conv2DOptions", {"strideH": 1, "strideW": 1}, [constant([0] * 5)]),
    }[op]
    check(right.reshape(6, *ones, 5) / output.scale, op, [x, weights, *bias], output, table, steps=0.75, **fields)


@cases("scale", [None, 0.5])
def test_product_of_int16_as_int32(scale):
    a, b = (Tensor(Draw(i).values("int16", (4, 4)) // 8, scale) for i in range(2))
    check(a.value.astype(int) @ b.value, "BATCH_MATMUL", [a, b], plain("int32"), "BatchMatMulOptions")


def test_batch_matmul_with_a_scale_for_each_column():
    x, weights, _, output = narrow_operands(Draw(), ("int8", 8, True, None), (6, 8), (8, 5), axis=1)
    check(
        real(x) @ real(weights) / output.scale, "BATCH_MATMUL", [x, weights], output, "BatchMatMulOptions", steps=0.75
    )


@cases("op, bits, bias_type", [("CONV_2D", 8, "int32"), ("DEPTHWISE_CONV_2D", 4, "int64")])
def test_int16_convolution(op, bits, bias_type):
    """With an int32 bias that its options do not name, and with 4-bit weights."""
    axis, table = (0, "Conv2DOptions") if op == "CONV_2D" else (3, "DepthwiseConv2DOptions")
    shape = (6, 1, 1, 1) if op == "CONV_2D" else (1, 1, 1, 6)
    x, weights, bias, output = narrow_operands(Draw(), ("int16", bits, False, bias_type), (1, 3, 3, 1), shape, axis)
    right = (real(x) * real(weights).ravel() + real(bias)) / output.scale
    check(right, op, [x, weights, bias], output, table, steps=1, strideH=1, strideW=1)


def test_second_output_of_shuffled_weights():
    x, weights = (Tensor(Draw().values("uint8", shape), 0.01, 128) for shape in [(1, 16), (4, 16)])
    inputs = [x, weights.constant(), replace(constant([0] * 4), scale=1e-4)]
    model = "FULLY_CONNECTED", inputs, [Tensor(np.int16(0), 7e-4), x], "FullyConnectedOptions"
    assert [run_on(runtime, *model, weightsFormat=1)[1].any() for runtime in (deputy, litert)] == [False, True]


def blocks():
    """Weights with a scale for each 32 values, and the real numbers that they stand for."""
    values, scales = Draw().values("int4", (4, 64)), Draw().random.uniform(0.1, 1, (4, 2)).astype("float16")
    return Tensor(values, is_constant=True, block_scales=scales), values.astype(float) * scales.repeat(32, axis=1)


@cases("peer", [litert, litert_builtin])
def test_blocks(peer):
    (weights, reals), x = blocks(), Draw().tensor("float32", (3, 64))
    check(x.value @ reals.T, "FULLY_CONNECTED", [x, weights, None], x, "FullyConnectedOptions", peer)
    check(reals, "DEQUANTIZE", [weights], x, peer=peer)


@cases("form", ["zero points", "several axes"])
@cases("op", ["FULLY_CONNECTED", "EMBEDDING_LOOKUP"])
def test_neither_runs_other_blocks(op, form):
    (weights, reals), ids = blocks(), np.int32([3, 1])
    x = Tensor(ids) if op == "EMBEDDING_LOOKUP" else Tensor(np.ones((1, 64), "float32"))
    inputs, table = ([x, weights], None) if op == "EMBEDDING_LOOKUP" else ([x, weights, None], "FullyConnectedOptions")
    model = schema.ModelT.InitFromPackedBuf(build(op, inputs, [FLOATS], table))
    graph = model.subgraphs[0]
    scales = graph.tensors[graph.operators[0].inputs[1]].quantization
    if form == "zero points":
        scales.details.zeroPoints = add_tensor(model, graph, constant(np.full((4, 2), -2)))
        reals = reals + 2 * weights.block_scales.repeat(32, axis=1)
    else:
        scales.detailsType = schema.QuantizationDetails.MultiAxisQuantization
        scales.details = schema.MultiAxisQuantizationT(scales.details.scales, -1, 32, [0, 1])
    with pytest.raises(DeputyError, match=form):
        run_bytes(deputy, pack(model), [x.value])
    right = (reals[ids] if op == "EMBEDDING_LOOKUP" else x.value @ reals.T).astype("float32")
    assert fails_in_litert([right], partial(run_bytes, litert_builtin, pack(model), [x.value]))


def test_neither_runs_these():
    x, wide = Tensor(np.ones(3, "float32")), Tensor(np.ones(3, "uint16"), 0.1)
    for inputs, message in [
        ([x, replace(x.constant(), is_variable=True)], "(?i)variable"),
        ([wide, wide], "(?i)uint16"),
    ]:
        for runtime in (deputy, litert_builtin):
            with pytest.raises((RuntimeError, ValueError), match=message):
                run_on(runtime, "ADD", inputs, inputs[:1], "AddOptions")


@cases("op, table", [("CONCATENATION", "ConcatenationOptions"), ("L2_NORMALIZATION", "L2NormOptions")])
def test_neither_takes_an_activation(op, table):
    x = Tensor(np.ones(3, "float32"))
    for runtime, activation in product([deputy, litert], range(1, 6)):
        with pytest.raises(RuntimeError, match="activation"):
            run_on(runtime, op, [x], [x], table, fusedActivationFunction=activation)


def test_narrow_range():
    x, fields = Tensor(np.float32([-2, -0.6, 0.4, 2])), {"min": -1.0, "max": 1.0, "numBits": 2, "narrowRange": True}
    check([-1, -1, 0, 1], "FAKE_QUANT", [x], x, "FakeQuantOptions", litert_builtin, **fields)


def test_packed_rows_that_start_within_a_byte():
    table, ids = Tensor(Draw().values("int4", (6, 7)), 0.5, is_constant=True), constant([1, 2, 5])
    check(real(table)[ids.value], "EMBEDDING_LOOKUP", [ids, table], FLOATS)
    model = "GATHER", [table, ids], [table], "GatherOptions"
    right = [table.value[ids.value].astype("int8")]
    assert_agree([run_on(deputy, *model)[0].astype("int8")], right)
    assert fails_in_litert(right, partial(run_on, litert, *model))


def test_reverse_of_nothing():
    x = Draw().tensor("float32", (2, 0, 4))
    check(x.value, "REVERSE_V2", [x, constant([0])], x)


def test_fill_with_a_string():
    word = Tensor(np.array(b"word", object))
    check([b"word"] * 3, "FILL", [constant([3]), word], plain(STRING))


def test_scatter_without_an_axis_of_index_vectors():
    inputs = [Tensor(np.float32([10, 20, 30, 40])), constant([2, 0]), constant([[1, 2], [3, 4]], "float32")]
    fields = {"updateWindowDims": [1], "scatterDimsToOperandDims": [0], "indexVectorDim": 1}
    model = build(
        "STABLEHLO_SCATTER", inputs, inputs[:1], "StablehloScatterOptions", updateComputationSubgraphIndex=1, **fields
    )
    model, values = with_body(model, "STABLEHLO_ADD"), [x.value for x in inputs if is_fed(x)]
    right = [np.float32([13, 24, 31, 42])]
    assert_agree(run_bytes(deputy, model, values), right)
    assert fails_in_litert(right, partial(run_bytes, litert_builtin, model, values))


def test_skip_gram_keeps_the_word_after_a_leading_space():
    text = Tensor(np.array([b" a b c"], object))
    check([b"a b", b"b c"], "SKIP_GRAM", [text], text, "SkipGramOptions", ngramSize=2)


def test_output_type_is_the_tensors():
    x = Tensor(np.float32([1, 5, 2]))
    check(1, "ARG_MAX", [x, constant(0)], plain("int64"), "ArgMaxOptions", outputType=schema.TensorType.INT32)


def test_errors_where_litert_gives_a_result():
    x, value = Tensor(np.int8([1, 2]), 0.5), Tensor(np.int8(8), 0.25)
    assert check_refusal("quantized unlike", "DILATE", [x, constant([2]), value], x).tolist() == [1, 8, 2]  # not 4
    logits = Tensor(np.float32([[-np.inf, np.nan]]))
    drawn = check_refusal("no logit is finite", "MULTINOMIAL", [logits, constant(1)], plain("int64"), "RandomOptions")
    assert drawn.tolist() == [[2]]


def detections(runtime, turns, **options):
    """Two boxes far apart, with a score for each of three classes."""
    options |= {"max_detections": 2, "num_classes": 3, "nms_score_threshold": 0.5, "nms_iou_threshold": 0.5}
    options |= dict.fromkeys(["y_scale", "x_scale", "h_scale", "w_scale"], 1.0)
    encodings, anchors = constant(np.zeros((1, 2, 4)), "float32"), constant([[1, 1, 1, 1], [5, 5, 1, 1]], "float32")
    inputs = [encodings, Tensor(np.float32(turns[0])), anchors]
    model = build("TFLite_Detection_PostProcess", inputs, [FLOATS] * 4, bytes(flexbuffers.Dumps(options)))
    return run_turns(runtime, model, [[np.float32(scores)] for scores in turns])[-1]


def test_slots_past_the_last_detection():
    turns = [[[[1, 0, 0], [0, 0.75, 0]]], [[[1, 0, 0], [0, 0, 0]]]]
    scores = [detections(runtime, turns, max_classes_per_detection=1)[2].tolist() for runtime in (deputy, litert)]
    assert scores == [[[1, 0]], [[1, 0.75]]]


def test_classes_of_equal_scores_are_in_order():
    classes = detections(deputy, [[[[1, 1, 1], [0, 0, 0]]]], max_classes_per_detection=3)[1]
    assert classes[0, :3].tolist() == [0, 1, 2]
