"""The overflows of docs/reference.md: LiteRT gives a wrong value, and each of Deputy's backends the right one."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from flatbuffers import flexbuffers
from gpu_checkers import BACKENDS, CACHE
from one_operator import RELU, VALID, Tensor, cases, constant, fails_in_litert, litert, litert_builtin, plain, run_on

from runtimes import Deputy

pytestmark = cases("backend", ["reference", "cpu", *BACKENDS])

HUGE = 3e38
STRIDES = {"strideH": 1, "strideW": 1}


@pytest.fixture
def check(backend, monkeypatch):
    """A quantized result may be a step from `right`, and on the reference half a step."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(CACHE))

    def compare(right, op, inputs, output, options=None, peer=litert, **fields):
        model = op, inputs, [output], options
        ours = run_on(partial(Deputy, backends=backend), *model, **fields)
        got, right = ours[0].ravel(), np.ravel(right)
        if output.scale is not None:
            np.testing.assert_allclose(got, right, rtol=0, atol=0.501 if backend == "reference" else 1.501)
        elif got.dtype.kind == "f":
            np.testing.assert_allclose(got, right, rtol=2e-5 if backend in BACKENDS else 1e-6)
        else:
            np.testing.assert_array_equal(got, right)
        assert backend != "reference" or fails_in_litert(ours, partial(run_on, peer, *model, **fields))

    return compare


def full(shape, value, dtype, scale=None, zero=0):
    return Tensor(np.full(shape, value, dtype), scale, zero)


def floats(values):
    return Tensor(np.float32(values))


def whole_window(x):
    return {"padding": VALID, "filterHeight": x.value.shape[1], "filterWidth": x.value.shape[2], **STRIDES}


@cases("dtype, side, value, zero", [("int16", 512, 30000, 0), ("int16", 300, -32768, 0), ("int8", 3000, 127, -128)])
def test_long_mean(check, dtype, side, value, zero):
    x = full((1, side, side, 1), value, dtype, 0.01, zero)
    check(value, "MEAN", [x, constant([1, 2])], x, "ReducerOptions")


@cases("dtype, count, value", [("int16", 100_000, 30000), ("uint8", 9_000_000, 255)])
def test_long_sum(check, dtype, count, value):
    x = full((1, count), value, dtype, 1.0)
    check(count * value / 1e7, "SUM", [x, constant([1])], replace(x, scale=1e7), "ReducerOptions")


def test_long_average_pool(check):
    x = full((1, 300, 300, 1), 30000, "int16", 0.01)
    check(30000, "AVERAGE_POOL_2D", [x], x, "Pool2DOptions", **whole_window(x))


def test_mean_of_int64(check):
    x = Tensor(np.int64([[2**63 - 1, 2**63 - 2, 2**63 - 2], [-(2**63), -(2**63), 2], [-1, 3, 3], [1, -3, -3]]))
    check([2**63 - 2, -((2**64 - 2) // 3), 1, -1], "MEAN", [x, constant([1])], x, "ReducerOptions")


def test_quantized_product_that_comes_back(check):
    x = Tensor(np.int8([[127] * 10 + [1] * 10]), 0.1)
    check(12.7**10 * 0.1**10 / 0.1, "REDUCE_PROD", [x, constant([1])], x, "ReducerOptions")


def test_quantized_product_beyond_a_double(check):
    x = Tensor(np.int8([[100] * 400 + [1] * 400]), 0.1)
    check(10, "REDUCE_PROD", [x, constant([1])], x, "ReducerOptions")


@cases(
    "factors, right",
    [
        ([1e30, 1e30, -1e-30, 1e-30], -1),
        ([1e30] * 12 + [0], 0),
        ([2.0**100] * 12 + [2.0**-100] * 12, 1),
        ([2.0**100] * 600 + [3] + [2.0**-100] * 600, 3),
    ],
)
def test_product_of_floats(check, factors, right):
    x, count = floats(factors), len(factors)
    check(right, "REDUCE_PROD", [x, constant([0])], x, "ReducerOptions")
    check(right, "UNSORTED_SEGMENT_PROD", [x, constant([0] * count), constant(1)], x)
    window = [x, constant(1, "float32"), *(constant([size], "int64") for size in (count, 1, 1))]
    check(right, "REDUCE_WINDOW", window, x, "ReduceWindowOptions", litert_builtin, reduceFunction=2)


@cases("op", ["FULLY_CONNECTED", "CONV_2D", "BATCH_MATMUL"])
@cases("fixed", [True, False])
def test_deep_product_of_bytes(check, op, fixed):
    shape, table, fields, bias = {
        "FULLY_CONNECTED": ((1, 70_000), "FullyConnectedOptions", {}, [None]),
        "CONV_2D": ((1, 1, 1, 70_000), "Conv2DOptions", STRIDES, [replace(constant([0]), scale=1.0)]),
        "BATCH_MATMUL": ((1, 70_000), "BatchMatMulOptions", {"adjY": True}, []),
    }[op]
    x, weights = full(shape, 127, "int8", 1.0, -128), replace(full(shape, 127, "int8", 1.0), is_constant=fixed)
    check(70_000 * 255 * 127 / 2e7, op, [x, weights, *bias], Tensor(np.int8(0), 2e7), table, **fields)


def test_deep_dynamic_range_product(check):
    x, weights = full((1, 140_000), 1, "float32"), full((1, 140_000), 127, "int8", 2**-7).constant()
    check(140_000 * 127 / 128, "FULLY_CONNECTED", [x, weights, None], x, "FullyConnectedOptions")


@cases("op, table", [("CONV_2D", "Conv2DOptions"), ("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions")])
def test_bias_near_the_limit(check, op, table):
    x, bias = full((1, 1, 1, 1), 100, "int8", 1.0), replace(constant([2**31 - 5]), scale=1.0)
    check((2**31 + 9995) / 2e7, op, [x, x.constant(), bias], Tensor(np.int8(0), 2e7), table, **STRIDES)


def test_int16_convolution_with_an_int32_bias(check):
    x, weights = full((1, 1, 1, 1000), 30000, "int16", 1.0), full((1, 1, 1, 1000), 127, "int8", 1.0).constant()
    inputs, output = [x, weights, replace(constant([0]), scale=1.0)], Tensor(np.int16(0), 2e5)
    check(1000 * 30000 * 127 / 2e5, "CONV_2D", inputs, output, "Conv2DOptions", quantizedBiasType=2, **STRIDES)


def test_integer_svdf(check):
    x, features = full((1, 1), 127, "int8", 1.0), full((4, 1), 127, "int8", 1.0).constant()
    times, bias = full((4, 1), 30000, "int16", 1.0).constant(), replace(constant([0]), scale=0.5)
    state = replace(full((1, 4), 0, "int16", 0.5), is_variable=True)
    inputs, fields = [x, features, times, bias, state], {"rank": 4, "fusedActivationFunction": RELU}
    check(4 * 127 * 127 * 30000 / 2e7, "SVDF", inputs, Tensor(np.int8(0), 2e7), "SVDFOptions", **fields)


def test_long_row_of_bytes_to_unit_length(check):
    x = full((1, 80_000), 127, "int8", 1.0, -128)
    check(np.full(80_000, 128 / 80_000**0.5), "L2_NORMALIZATION", [x], Tensor(np.int8(0), 1 / 128), "L2NormOptions")


def test_comparison_at_a_huge_scale(check):
    a, b = Tensor(np.arange(127, dtype="int8"), 1e6), Tensor(np.arange(1, 128, dtype="int8"), 1e6)
    check([True] * 127, "LESS", [a, b], plain("bool"))


def test_int16_exp_beyond_float32(check):
    x = Tensor(np.int16([-30000, 5000, 20000, 32767]), 0.005)
    check([0, 32767, 32767, 32767], "EXP", [x], x)


def test_int16_rsqrt_of_a_negative_number(check):
    x = Tensor(np.int16([-32768, -1, 4096]), 2**-10)
    check([0, 0, 512], "RSQRT", [x], x)


def test_hard_swish(check):
    x = floats([HUGE, 6e37, -HUGE])
    check([HUGE, 6e37, 0], "HARD_SWISH", [x], x)


@cases("axis", [0, 1])
def test_mean_and_sum_of_floats(check, axis):
    x = floats(np.moveaxis([[HUGE, HUGE, -HUGE], [1, 2, 3]], 1, axis))
    check([HUGE, 6], "SUM", [x, constant([axis])], x, "ReducerOptions")
    check([HUGE / 3, 2], "MEAN", [x, constant([axis])], x, "ReducerOptions")


@cases("op", ["AVERAGE_POOL_2D", "L2_POOL_2D"])
@cases("side, channels", [(2, 3), (9, 1)])
def test_pools_of_floats(check, op, side, channels):
    x = full((1, side, side, channels), [HUGE, 1, 1e20][:channels], "float32")
    check(x.value[0, 0, 0], op, [x], x, "Pool2DOptions", **whole_window(x))


def test_normalizations(check):
    x = floats([[[[3e20, -4e20], [HUGE, HUGE], [3, 4]]]])
    right = [0.6, -0.8, 0.5**0.5, 0.5**0.5, 0.6, 0.8]
    check(right, "L2_NORMALIZATION", [x], x, "L2NormOptions")
    fields = {"radius": 2, "bias": 0.0, "alpha": 1.0, "beta": 0.5}
    check(right, "LOCAL_RESPONSE_NORMALIZATION", [x], x, "LocalResponseNormalizationOptions", **fields)


def test_bilinear_resize(check):
    x = floats([[[[HUGE], [-HUGE]]]])
    right = [HUGE, HUGE / 2, -HUGE / 2, -HUGE]
    check(right, "RESIZE_BILINEAR", [x, constant([1, 4])], x, "ResizeBilinearOptions", halfPixelCenters=True)


@cases("side, centred", [(7, True), (13, False)])
def test_bilinear_resize_of_the_largest_float(check, side, centred):
    x = full((1, 4, 4, 1), np.finfo("float32").max, "float32")
    inputs, right = [x, constant([side, side])], np.full(side**2, x.value.max())
    check(right, "RESIZE_BILINEAR", inputs, x, "ResizeBilinearOptions", halfPixelCenters=centred)


def test_other_sums_of_floats(check):
    x, ids = floats([HUGE, HUGE, -HUGE]), constant([0, 0, 0])
    check(HUGE, "SEGMENT_SUM", [x, ids], x)
    check(1e30, "UNSORTED_SEGMENT_PROD", [floats([1e30, 1e30, 1e-30]), ids, constant(1)], x)
    window = [x, constant(0, "float32"), *(constant([size], "int64") for size in (3, 1, 1))]
    check(HUGE, "REDUCE_WINDOW", window, x, "ReduceWindowOptions", litert_builtin, reduceFunction=1)
    lookup = [constant([0, 1]), constant([[0, 0], [0, 1]]), constant([1, 2]), floats([1, 1]), floats([[HUGE], [HUGE]])]
    check(HUGE, "EMBEDDING_LOOKUP_SPARSE", lookup, x, "EmbeddingLookupSparseOptions", combiner=1)
    options = bytes(flexbuffers.Dumps({"hadamard_size": 2, "random_binary_vector": [1, 1]}))
    check([2e38 * 2**0.5, 0], "aeq.hadamard_rotation", [floats([[2e38, 2e38]])], x, options, litert_builtin)


def test_add_n(check):
    check([60000], "ADD_N", [Tensor(np.float16([value])) for value in (60000, 60000, -60000)], plain("float16"))
