"""Convolutions and matrix products on the reference backend, against LiteRT."""

import struct
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from one_operator import (
    ACTIVATIONS,
    SAME,
    VALID,
    Draw,
    Tensor,
    assert_agree,
    cases,
    check,
    constant,
    deputy,
    litert,
    plain,
    run_on,
)

from runtimes import DeputyError, LiteRT

ARITHMETICS = ["float", "hybrid", "hybrid per channel", "int8", "int8 per channel", "uint8"]


def operands(draw, arithmetic, input_shape, weight_shape, axis=0):
    """The input, weights, bias and output."""
    kind, channels = arithmetic.split()[0], weight_shape[axis]
    dtype = kind if kind in ("int8", "uint8") else "float32"
    x = draw.tensor(dtype, input_shape)
    weights = draw.tensor("int8" if kind == "hybrid" else dtype, weight_shape, scale=0.004)
    if weights.value.dtype == np.int8:
        spread = draw.random.uniform(0.5, 2, channels) if arithmetic.endswith("per channel") else 1
        weights = Tensor(np.maximum(weights.value, -127), weights.scale * spread, 0, axis)
    bias = draw.tensor("float32", channels)
    if dtype != "float32":
        bias = Tensor(draw.values("int32", channels) * 50, x.scale * weights.scale)
    return x, weights.constant(), bias.constant(), draw.tensor(dtype, scale=0.1)


def windows():
    geometries = product([SAME, VALID], [(1, 1), (2, 3)], [(1, 1), (2, 1), (1, 3)])
    for index, (padding, stride, dilation) in enumerate(geometries):
        yield {
            "padding": padding,
            "strideH": stride[0],
            "strideW": stride[1],
            "dilationHFactor": dilation[0],
            "dilationWFactor": dilation[1],
            "fusedActivationFunction": ACTIVATIONS[index % 4],
        }


@cases(("arithmetic", "groups"), product(ARITHMETICS, [1, 2]))
def test_conv(arithmetic, groups):
    for fields in windows():
        *inputs, output = operands(Draw(arithmetic, fields), arithmetic, (2, 12, 11, 6), (8, 3, 2, 6 // groups))
        if (arithmetic, groups) == ("hybrid", 2):  # LiteRT needs the one scale for each channel
            inputs[1] = replace(inputs[1], scale=[inputs[1].scale] * 8)
        check("CONV_2D", inputs, output, "Conv2DOptions", **fields)


@cases("multiplier", [1, 3])
@cases("arithmetic", [name for name in ARITHMETICS if name != "hybrid"])
def test_depthwise_conv(arithmetic, multiplier):
    for fields in windows():
        draw = Draw(arithmetic, fields)
        *inputs, output = operands(draw, arithmetic, (2, 12, 11, 5), (1, 3, 4, 5 * multiplier), axis=3)
        check("DEPTHWISE_CONV_2D", inputs, output, "DepthwiseConv2DOptions", depthMultiplier=multiplier, **fields)


@cases("arithmetic", [name for name in ARITHMETICS if name != "hybrid"])
def test_transpose_conv(arithmetic):
    for index, (padding, stride, taps) in enumerate(product([SAME, VALID], [1, 2, 3], [2, 3])):
        size = np.array([11, 12])
        image = -(-(size if padding == SAME else size - taps + 1) // stride)
        x, weights, bias, output = operands(Draw(arithmetic, index), arithmetic, (2, *image, 5), (4, taps, taps, 5))
        inputs = [constant([2, *size, 4]), weights, x] + [bias] * (index % 3 > 0)
        fields = {"padding": padding, "strideH": stride, "strideW": stride, "fusedActivationFunction": index % 4}
        check("TRANSPOSE_CONV", inputs, output, "TransposeConvOptions", **fields)


@cases(("padding", "stride", "taps"), product([SAME, VALID], [1, 2], [2, 3]))
def test_transpose_conv_with_bias(padding, stride, taps):
    """LiteRT has this operator in XNNPACK alone, which takes the output's shape from the file."""
    draw, image = Draw(padding, stride, taps), np.array([6, 4])
    *inputs, output = operands(draw, "float", (1, *image, 3), (4, taps, taps, 3))
    output = draw.like(output, (1, *(image * stride if padding == SAME else (image - 1) * stride + taps), 4))
    check("Convolution2DTransposeBias", inputs, output, struct.pack("<3i", padding + 1, stride, stride), LiteRT)


@cases(("stride", "taps"), product([(2, 2), (3, 2), (1, 3)], [1, 2, 3, 4]))
def test_transpose_conv_with_bias_of_any_size(stride, taps):
    """As in MediaPipe, SAME trims the full result by taps - 1 - (size - 1) % stride, the larger half at the end."""
    for size in product([1, 3, 4], [2, 5]):
        x, weights, bias, _ = operands(Draw(stride, taps, size), "float", (1, *size, 3), (4, taps, taps, 3))
        last = np.array(size) - 1
        full = np.tile(bias.value.astype(float), (1, *(last * stride + taps), 1))
        for (i, j), (u, v) in product(np.ndindex(size), np.ndindex(taps, taps)):
            full[0, i * stride[0] + u, j * stride[1] + v] += weights.value[:, u, v] @ x.value[0, i, j].astype(float)
        trim = np.maximum(taps - 1 - last % stride, 0)
        kept = (slice(n // 2, extent - (n - n // 2)) for n, extent in zip(trim, full.shape[1:3], strict=True))
        got = run_on(
            deputy, "Convolution2DTransposeBias", [x, weights, bias], [x], struct.pack("<3i", 1, *stride[::-1])
        )
        assert_agree(got, [full[:, *kept].astype("float32")])


@cases("arithmetic", ARITHMETICS)
def test_fully_connected(arithmetic):
    for index, (keep, asymmetric, has_bias) in enumerate(product([False, True], repeat=3)):
        x, weights, bias, output = operands(Draw(arithmetic, index), arithmetic, (3, 40, 21), (50, 21))
        fields = {"keepNumDims": keep, "asymmetricQuantizeInputs": asymmetric, "fusedActivationFunction": index % 4}
        check("FULLY_CONNECTED", [x, weights, bias if has_bias else None], output, "FullyConnectedOptions", **fields)


@cases(("adj_x", "adj_y"), product([False, True], repeat=2))
@cases("arithmetic", ["float", "hybrid", "int8"])
def test_batch_matmul(arithmetic, adj_x, adj_y):
    for (left, right), asymmetric in product([((), ()), ((3,), (3,)), ((2, 1), (3,)), ((2,), ())], [False, True]):
        shapes = (*left, *((9, 20) if adj_x else (20, 9))), (*right, *((17, 9) if adj_y else (9, 17)))
        x, y, _, output = operands(Draw(arithmetic, shapes, asymmetric), arithmetic, *shapes)
        if arithmetic == "int8":
            y = replace(y, zero=5, is_constant=False)
        fields = {"adjX": adj_x, "adjY": adj_y, "asymmetricQuantizeInputs": asymmetric}
        check("BATCH_MATMUL", [x, y], output, "BatchMatMulOptions", **fields)


def narrow_operands(draw, kind, input_shape, weight_shape, axis=0):
    """`kind` is the input's type, the weights' bits, whether each channel has a scale, and the bias's type."""
    dtype, bits, per_channel, bias_type = kind
    channels, top = weight_shape[axis], 2 ** (bits - 1)
    scale = 0.5 / top * (draw.random.uniform(0.5, 2, channels) if per_channel else draw.random.uniform(0.5, 2))
    values = draw.random.integers(-top + (bits > 4), top, weight_shape).astype("int16" if bits == 16 else "int8")
    weights = Tensor(values, scale, 0, axis, is_constant=True, bits=min(bits, 8))
    x, output = draw.tensor(dtype, input_shape), draw.tensor(dtype, scale=0.1)
    if dtype == "int16":
        x, output = Tensor(x.value, 1.3e-4), Tensor(output.value, 5.7e-4)
    bias = bias_type and Tensor(draw.values(bias_type, channels) * 50, x.scale and x.scale * scale).constant()
    return x, weights, bias, output


def kinds(*families):
    return [
        pytest.param((dtype, bits, per_channel, bias), id=f"{dtype} {bits} bits {per_channel=} {bias=}")
        for dtype, widths, biases in families
        for bits, per_channel, bias in product(widths, [False, True], biases)
    ]


def bias_field(kind):
    return {"quantizedBiasType": {"int32": 2, "int64": 4}.get(kind[3], 0)} if kind[0] == "int16" else {}


@cases("kind", kinds(("int16", [8, 4], ["int32", "int64"]), ("int8", [4], ["int32"]), ("float32", [4], ["float32"])))
def test_conv_of_other_widths(kind):
    for fields in windows():
        *inputs, output = narrow_operands(Draw(kind, fields), kind, (2, 12, 11, 5), (7, 3, 3, 5))
        check("CONV_2D", inputs, output, "Conv2DOptions", **fields, **bias_field(kind))


def test_conv_takes_an_int32_bias_that_its_options_do_not_announce():
    """LiteRT would read it as int64."""
    *inputs, output = narrow_operands(Draw(), ("int16", 8, True, "int32"), (2, 12, 11, 5), (7, 3, 3, 5))
    model, strides = ("CONV_2D", inputs, [output], "Conv2DOptions"), {"strideH": 1, "strideW": 1}
    assert_agree(run_on(deputy, *model, **strides), run_on(litert, *model, quantizedBiasType=2, **strides))


@cases("kind", kinds(("int16", [8], ["int64", None]), ("int8", [4], ["int32"])))
def test_depthwise_conv_of_other_widths(kind):
    for fields in windows():
        *inputs, output = narrow_operands(Draw(kind, fields), kind, (2, 12, 11, 3), (1, 3, 3, 9), axis=3)
        check("DEPTHWISE_CONV_2D", inputs[: 3 if kind[3] else 2], output, "DepthwiseConv2DOptions", **fields)


def test_depthwise_conv_of_int16_unpacks_its_weights():
    """LiteRT would read them as bytes."""
    x, weights, bias, output = narrow_operands(Draw(), ("int16", 4, True, "int64"), (2, 6, 5, 3), (1, 3, 3, 9), axis=3)
    results = (
        run_on(runtime, "DEPTHWISE_CONV_2D", [x, stored, bias], [output], "DepthwiseConv2DOptions", **next(windows()))
        for runtime, stored in [(deputy, weights), (litert, replace(weights, bits=8))]
    )
    assert_agree(*results)


@cases("kind", kinds(("int16", [8], ["int32", "int64", None])))
def test_transpose_conv_of_other_widths(kind):
    for stride, activation in product([1, 2], ACTIVATIONS):
        x, weights, bias, output = narrow_operands(Draw(kind, stride, activation), kind, (2, 6, 5, 3), (5, 3, 3, 3))
        inputs = [constant([2, 6 * stride, 5 * stride, 5]), weights, x] + [bias] * (bias is not None)
        fields = {"strideH": stride, "strideW": stride, "fusedActivationFunction": activation, **bias_field(kind)}
        check("TRANSPOSE_CONV", inputs, output, "TransposeConvOptions", **fields)


@cases(
    "kind",
    kinds(
        ("int16", [16, 8, 4, 2], ["int32", "int64", None]),
        ("int8", [4, 2], ["int32", None]),
        ("float32", [4, 2], ["float32", None]),
    ),
)
def test_fully_connected_of_other_widths(kind):
    for activation, depth in product(ACTIVATIONS, [21, 32]):
        *inputs, output = narrow_operands(Draw(kind, activation, depth), kind, (3, 10, depth), (19, depth))
        fields = {"fusedActivationFunction": activation, "asymmetricQuantizeInputs": activation % 2 == 0}
        check("FULLY_CONNECTED", inputs, output, "FullyConnectedOptions", **fields, **bias_field(kind))


@cases("activation", ACTIVATIONS)
def test_fully_connected_from_uint8_to_int16(activation):
    *inputs, _ = operands(Draw(activation), "uint8", (30, 21), (50, 21))
    output = Tensor(np.int16(0), 7e-4)
    check("FULLY_CONNECTED", inputs, output, "FullyConnectedOptions", fusedActivationFunction=activation)


@cases("rows", [1, 4])
def test_fully_connected_with_shuffled_weights(rows):
    x, weights, bias, _ = operands(Draw(rows), "uint8", (rows, 48), (400, 48))
    inputs = [replace(x, zero=128), replace(weights, zero=128), bias]
    model = ("FULLY_CONNECTED", inputs, [Tensor(np.int16(0), 7e-4), x], "FullyConnectedOptions")
    assert_agree(*(run_on(runtime, *model, weightsFormat=1)[:1] for runtime in (deputy, litert)))


def test_fully_connected_with_early_hybrid_weights():
    x, weights, bias, output = operands(Draw(), "hybrid", (5, 21), (9, 21))
    weights = replace(weights, value=weights.value.view("uint8"))
    check("FULLY_CONNECTED", [x, weights, bias], output, "FullyConnectedOptions")


@cases(("bits", "block", "scale_type"), product([2, 4, 8], [1, 3, 32], ["float16", "float32"]))
def test_fully_connected_with_blocks_is_the_product_with_the_real_weights(bits, block, scale_type):
    draw = Draw(bits, block)
    x, weights, bias, output = narrow_operands(draw, ("float32", bits, False, "float32"), (2, 3, 96), (7, 96))
    scales = draw.random.uniform(-1, 1, (7, 96 // block)).astype(scale_type)
    inputs = [x, replace(weights, scale=None, block_scales=scales), bias]
    real = weights.value * np.repeat(scales.astype("float64"), block, axis=1)
    got = run_on(deputy, "FULLY_CONNECTED", inputs, [output], "FullyConnectedOptions", keepNumDims=True)
    assert_agree(got, [(x.value @ real.T + bias.value).astype("float32")])


def test_blocks_must_fill_the_rows():
    weights = Tensor(np.zeros((3, 4), "int8"), is_constant=True, bits=4, block_scales=np.ones(4, "float16"))
    with pytest.raises(DeputyError, match="do not divide into blocks of 3"):
        run_on(deputy, "FULLY_CONNECTED", [Draw().tensor("float32", (1, 4)), weights], [plain("float32")])


@cases(("adj_x", "adj_y"), product([False, True], repeat=2))
@cases(("dtype", "bits", "output_type"), [("int16", 16, None), ("int16", 8, None), ("int8", 8, "int32")])
def test_batch_matmul_of_other_widths(dtype, bits, output_type, adj_x, adj_y):
    for left, right in [((), ()), ((2, 1), (3,)), ((2, 1, 2), (1, 3, 1))]:
        shapes = (*left, *((9, 20) if adj_x else (20, 9))), (*right, *((17, 9) if adj_y else (9, 17)))
        x, y, _, output = narrow_operands(Draw(dtype, shapes), (dtype, bits, False, None), *shapes)
        output = plain(output_type) if output_type else output
        check("BATCH_MATMUL", [x, y], output, "BatchMatMulOptions", adjX=adj_x, adjY=adj_y)
