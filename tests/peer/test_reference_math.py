"""Selection, logic, normalization, int16 and the rarer number types on the reference backend, against LiteRT."""

from dataclasses import replace
from itertools import product

import ml_dtypes
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from one_operator import (
    ACTIVATIONS,
    BYTES,
    Draw,
    Tensor,
    assert_agree,
    build,
    cases,
    check,
    constant,
    deputy,
    litert,
    litert_builtin,
    pack,
    plain,
    run_bytes,
    run_on,
)

from runtimes import DeputyError

SEEDS = range(6)
SHAPES = [(), (0, 3), (7,), (2, 3, 5), (2, 1, 2, 1, 2, 1, 2, 3)]
BROADCASTS = [((2, 3, 4), (2, 3, 4)), ((2, 1, 4), (3, 1)), ((), (5,)), ((), ())]
INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
COMPARISONS = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
EVERY_INT16 = np.arange(-32768, 32768).astype("int16")
FRACTIONS = Tensor(EVERY_INT16, 2**-15)


def stored(draw, dtype, shape):
    """Without a scale, and integers over their whole range."""
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        return Tensor(np.asarray(draw.random.integers(limits.min, limits.max, shape, dtype, endpoint=True)))
    return Tensor(draw.values(dtype, shape))


def int16(draw, shape=(), reach=8.0):
    """Its ends stand for a number within a factor of 2 of `reach`."""
    return Tensor(draw.values("int16", shape), reach * 2 ** draw.random.uniform(-16, -14))


def nonzero(tensor):
    return tensor.holding(np.where(tensor.value == 0, 3, tensor.value))


def result(op, inputs, output, options=None, **fields):
    return run_on(deputy, op, inputs, [output], options, **fields)[0]


def between_casts(model_bytes, dtype):
    """Turns the node's float32 operands into `dtype`, for types that LiteRT's Python package cannot pass."""
    model = schema.ModelT.InitFromPackedBuf(model_bytes)
    graph = model.subgraphs[0]
    model.operatorCodes.append(schema.OperatorCodeT(builtinCode=schema.BuiltinOperator.CAST))

    def outer_for(index, is_input):
        inner = graph.tensors[index]
        if inner.type != schema.TensorType.FLOAT32:
            return index
        inner.type, outer = getattr(schema.TensorType, dtype.upper()), len(graph.tensors)
        graph.tensors.append(schema.TensorT(name=f"t{outer}", shape=inner.shape))
        source, target = (outer, index) if is_input else (index, outer)
        cast = schema.OperatorT(opcodeIndex=1, inputs=[source], outputs=[target])
        graph.operators.insert(0 if is_input else len(graph.operators), cast)
        return outer

    graph.inputs = [outer_for(index, True) for index in graph.inputs]
    graph.outputs = [outer_for(index, False) for index in graph.outputs]
    return pack(model)


def check_in(dtype, op, inputs, output, options=None, **fields):
    model = between_casts(build(op, inputs, [output], options, **fields), dtype)
    values = [tensor.value for tensor in inputs]
    assert_agree(*(run_bytes(runtime, model, values) for runtime in (deputy, litert_builtin)))


@cases("dtype", ["float32", "float16", "float64", "bool", "complex64", *INTEGERS])
def test_select(dtype):
    draw = Draw(dtype)
    for shape in SHAPES:
        for condition in {shape, shape[:1], ()} if np.prod(shape) > 0 else [shape]:
            inputs = [draw.tensor("bool", condition), stored(draw, dtype, shape), stored(draw, dtype, shape)]
            check("SELECT", inputs, plain(dtype))
    for (first, second), condition in product(BROADCASTS, [(), (1,), (2, 1, 1, 1)]):
        inputs = [draw.tensor("bool", condition), stored(draw, dtype, first), stored(draw, dtype, second)]
        shape = np.broadcast_shapes(condition, first, second)
        check("SELECT_V2", inputs, Tensor(np.zeros(shape, dtype)))


@cases(("op", "dtype"), product(["REAL", "IMAG", "COMPLEX_ABS"], ["complex64", "complex128"]))
def test_complex_part(op, dtype):
    for shape in SHAPES:
        x = Draw(shape).tensor(dtype, shape)
        check(op, [x], plain(x.value.real.dtype))


@cases("dtype", ["float32", "float64", "int32"])
def test_sign(dtype):
    check("SIGN", [Tensor(np.arange(-3, 3, 0.5).astype(dtype))], plain(dtype), peer=litert_builtin)


@cases(("op", "dtype"), [("ABS", "int16"), ("NEG", "int8"), ("NEG", "int16")])
def test_unary_without_scale(op, dtype):
    check(op, [Tensor(EVERY_INT16.astype(dtype))], plain(dtype))


@cases("dtype", ["float32", "float64", "int32", "int64"])
def test_bucketize(dtype):
    for boundaries in [[0.0], [-2.0, -2.0, 0.5, 1.0, 3.0]]:
        x = Tensor(np.arange(-4, 4, 0.25).astype(dtype))
        check("BUCKETIZE", [x], plain("int32"), "BucketizeOptions", litert_builtin, boundaries=boundaries)


@cases(
    ("op", "dtype"),
    [
        *product(["BITWISE_XOR"], INTEGERS[:6]),
        *product(["LOGICAL_AND", "LOGICAL_OR"], ["bool"]),
        *product(["FLOOR_DIV", "FLOOR_MOD"], ["int8", "int16"]),
    ],
)
def test_stored_values(op, dtype):
    for shapes in BROADCASTS:
        a, b = (stored(Draw(op, shape, i), dtype, shape) for i, shape in enumerate(shapes))
        check(op, [a, b if dtype == "bool" else nonzero(b)], plain(dtype), peer=litert_builtin)


def test_logical_not():
    for shape in SHAPES:
        check("LOGICAL_NOT", [Draw().tensor("bool", shape)], plain("bool"))


@cases("dtype", INTEGERS[:6])
def test_right_shift(dtype):
    inputs = [stored(Draw(), dtype, (50, 1)), Tensor(np.arange(-2, 36).astype(dtype))]
    check("RIGHT_SHIFT", inputs, plain(dtype), peer=litert_builtin)


@cases("dtype", INTEGERS)
def test_shift_left(dtype):
    bits = np.arange(np.iinfo(dtype).bits).astype(dtype)
    x = stored(Draw(), dtype, bits.shape)
    if dtype in ("int8", "int16", "int32"):
        check("STABLEHLO_SHIFT_LEFT", [x, Tensor(bits)], plain(dtype), peer=litert_builtin)
    assert_agree([result("STABLEHLO_SHIFT_LEFT", [x, Tensor(bits)], plain(dtype))], [x.value << bits])
    for beyond in (bits + bits.size, ~bits):
        assert not result("STABLEHLO_SHIFT_LEFT", [x, Tensor(beyond)], plain(dtype)).any()


@cases(
    ("op", "dtype"),
    [
        *product(
            ["STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM"],
            ["float32", "float16", "float64", "bool", *INTEGERS],
        ),
        *product(["STABLEHLO_AND"], ["bool", *INTEGERS]),
        *product(["ATAN2"], ["float32", "float16", "float64"]),
    ],
)
def test_same_shapes(op, dtype):
    for shape in SHAPES[2:]:
        draw = Draw(op, shape)
        check(op, [stored(draw, dtype, shape), stored(draw, dtype, shape)], plain(dtype), peer=litert_builtin)


@cases(("count", "dtype"), product([2, 3, 7], ["float32", "int32"]))
def test_add_n(count, dtype):
    for shape in SHAPES:
        draw = Draw(count, shape)
        check("ADD_N", [draw.tensor(dtype, shape) for _ in range(count)], plain(dtype))


@cases(("op", "dtype"), [*product(["ADD", "MUL"], ["float16", "int16"]), ("MUL", "uint32")])
def test_arithmetic_without_scale(op, dtype):
    for shapes, activation in product(BROADCASTS, [0] if dtype == "uint32" else ACTIVATIONS):
        draw = Draw(op, shapes, activation)
        inputs = [Tensor(draw.values(dtype, shape)) for shape in shapes]
        if dtype == "int16":
            inputs = [x.holding(x.value % 101 - 50) for x in inputs]
        check(op, inputs, plain(dtype), op.title() + "Options", fusedActivationFunction=activation)


@cases(("op", "function"), [("ADD", np.add), ("SUB", np.subtract), ("MUL", np.multiply)])
def test_int8_without_scale_wraps(op, function):
    a, b = stored(Draw(1), "int8", (20, 1)), stored(Draw(2), "int8", 20)
    assert_agree([result(op, [a, b], a)], [function(a.value, b.value)])


def test_complex_product():
    for shapes in BROADCASTS:
        model = "MUL", [Draw(i).tensor("complex64", shape) for i, shape in enumerate(shapes)], [plain("complex64")]
        ours, theirs = (run_on(runtime, *model, "MulOptions")[0] for runtime in (deputy, litert))
        assert_agree([ours.real, ours.imag], [theirs.real, theirs.imag])


@cases(
    ("op", "dtype"),
    [
        *product(["FLOOR", "NEG", "ROUND", "TANH"], ["float16", "bfloat16"]),
        *product(["COS", "SIN"], ["float16"]),
    ],
)
def test_unary_short_floats(op, dtype):
    check_in(dtype, op, [Draw(op).tensor("float32", 500)], plain("float32"))


@cases(
    ("op", "dtype"),
    [
        *product(["MAXIMUM", "MINIMUM", "ATAN2", "LESS", "GREATER"], ["bfloat16"]),
        *product(["MAXIMUM", "MINIMUM", *COMPARISONS], ["float16"]),
    ],
)
def test_binary_short_floats(op, dtype):
    draw = Draw(op)
    a, b = draw.tensor("float32", 300), draw.tensor("float32", 300)
    b = b.holding(np.where(draw.values("bool", 300), a.value, b.value))
    check_in(dtype, op, [a, b], plain("bool" if op in COMPARISONS else "float32"))


@cases("op", ["ABS", "EXP", "GELU", "LEAKY_RELU", "LOG", "RELU", "RELU6", "RSQRT", "SQRT"])
def test_unary_int16(op):
    for seed, reach in product(SEEDS, [0.5, 6]):
        draw = Draw(op, seed, reach)
        x = int16(draw, reach=reach).holding(EVERY_INT16[32768:] if op in ("RSQRT", "SQRT") else EVERY_INT16)
        options = {
            "GELU": ("GeluOptions", {"approximate": seed % 2}),
            "LEAKY_RELU": ("LeakyReluOptions", {"alpha": 0.3}),
        }
        table, fields = options.get(op, (None, {}))
        check(op, [x], int16(draw), table, **fields)


@cases("op", ["LOGISTIC", "TANH"])
def test_sigmoid_int16(op):
    for scale in [2**-13, 2**-12, 2**-11, 1.0005 * 2**-12, 1.0005 * 2**-11, *np.geomspace(1e-7, 0.5, 20)]:
        check(op, [Tensor(EVERY_INT16, scale)], FRACTIONS)


@cases("op", ["ADD", "SUB", "MUL", "DIV", "PRELU"])
def test_arithmetic_int16(op):
    for seed, shape in product(range(12), [(40, 50), (50,)]):
        draw = Draw(op, seed, shape)
        a, b = int16(draw, (40, 50)), nonzero(int16(draw, shape, reach=1))
        if op == "PRELU":
            b = draw.tensor("int8", shape, scale=0.01)
        if op == "DIV":
            # For a quotient near 0, LiteRT shifts by more than 31 bits and its result is undefined.
            a = a.holding(np.where(np.abs(a.value.astype(int)) < 4096, 4096, a.value))
        fields = {} if op == "PRELU" else {"fusedActivationFunction": seed % 4}
        check(op, [a, b], int16(draw, reach=16), op.title() + "Options" if fields else None, **fields)


@cases(("op", "shifts"), product(["ADD", "SUB"], [False, True]))
def test_sum_of_int16_in_powers_of_two(op, shifts):
    for exponents in [(-12, -12), (-12, -15), (-13, -12)]:
        draw = Draw(op, exponents)
        inputs = [Tensor(draw.values("int16", 2000), 2.0**exponent) for exponent in exponents]
        check(op, inputs, Tensor(EVERY_INT16, 2**-12), op.title() + "Options", potScaleInt16=shifts)


@cases("dtype", BYTES)
def test_product_of_int16_as_bytes(dtype):
    inputs = [FRACTIONS, Draw().like(FRACTIONS, EVERY_INT16.shape)]
    check("MUL", inputs, replace(plain(dtype), scale=2**-7, zero=128 if dtype == "uint8" else 0), "MulOptions")


@cases("op", COMPARISONS)
def test_comparison_int16(op):
    values = np.arange(-50, 50, dtype="int16") * 3
    for scale in [2**-15, 0.001, 0.3]:
        check(op, [Tensor(values[:, None], scale), Tensor(values, scale)], plain("bool"))
    compare = getattr(np, op.lower())
    for scales in [(None, None), (0.5, 0.125)]:
        ours = result(op, [Tensor(values[:, None], scales[0]), Tensor(values, scales[1])], plain("bool"))
        assert_agree([ours], [compare(values[:, None] * (scales[0] or 1), values * (scales[1] or 1))])


@cases("op", COMPARISONS[:2])
def test_comparison_of_strings(op):
    words = np.array([b"", b"a", b"ab", b"b", b"a\0b"], object)
    check(op, [Tensor(words[:, None]).constant(), Tensor(words[::-1]).constant()], plain("bool"))


@cases("op", ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"])
def test_reduction_int16(op):
    for axes, keep, rescale in product([[1, 2], [-1], [0, 3, 0]], [False, True], [False, True]):
        draw = Draw(op, axes, keep)
        x = int16(draw, (2, 2, 2, 2) if op == "REDUCE_PROD" else (3, 7, 5, 24), reach=1)
        if op == "SUM":
            x = x.holding(x.value // 64)  # LiteRT does not saturate
        output = int16(draw, reach=1) if rescale and "REDUCE_M" not in op else x
        check(
            op, [x, constant(axes)], output, "ReducerOptions", litert_builtin if op == "SUM" else litert, keepDims=keep
        )


def test_sum_int16():
    """Rounded once, from a product of floats."""
    for seed, axes in product(SEEDS, [(1, 2), (-1,), (0, 3)]):
        draw = Draw(seed, axes)
        x, output = int16(draw, (3, 7, 5, 24), reach=1), int16(draw)
        exact = (x.value.sum(axes) * x.scale / output.scale).clip(-32768, 32767)
        np.testing.assert_allclose(
            result("SUM", [x, constant(axes)], output, "ReducerOptions"), exact, atol=0.51, rtol=0
        )


@cases("op", ["REDUCE_ALL", "REDUCE_ANY"])
def test_quantifier(op):
    for shape, axes, keep in product([(2, 3, 4), (2, 0, 3)], [[0], [-1, 1], [0, 1, 2], []], [False, True]):
        rare = Draw(shape, axes).random.random(shape) < 0.15
        inputs = [Tensor(rare if op == "REDUCE_ANY" else ~rare), constant(axes)]
        check(op, inputs, plain("bool"), "ReducerOptions", keepDims=keep)


@cases("dtype", ["float32", "int32", "int64"])
def test_cumsum(dtype):
    for shape, axis, exclusive, reverse in product(SHAPES[2:], [0, -1], [False, True], [False, True]):
        inputs = [Draw(shape).tensor(dtype, shape), Tensor(np.asarray(axis, "int32"))]
        check("CUMSUM", inputs, plain(dtype), "CumsumOptions", litert_builtin, exclusive=exclusive, reverse=reverse)


@cases("dtype", ["int16", *BYTES])
def test_softmax_to_int16(dtype):
    for size, reach, beta in product([1, 3, 12, 400], [0.5, 5, 50], [1.0, 0.3]):
        draw, shape = Draw(size, reach, beta), (2, 50, size)
        x = int16(draw, shape, reach) if dtype == "int16" else draw.tensor(dtype, shape, reach / 128)
        output = FRACTIONS if dtype == "int16" else replace(FRACTIONS, scale=2**-16, zero=-32768)
        check("SOFTMAX", [x], output, "SoftmaxOptions", beta=beta)


@cases("dtype", ["float32", *BYTES])
def test_log_softmax(dtype):
    for size, scale in product([1, 3, 12, 400], [0.005, 0.05, 0.5]):
        x = Draw(size, scale).tensor(dtype, (2, 50, size), scale)
        check("LOG_SOFTMAX", [x], replace(x, scale=1 / 16, zero=np.iinfo(dtype).max) if dtype in BYTES else x)


@cases("dtype", ["float32", *BYTES])
def test_l2_normalization(dtype):
    for seed, size in product(SEEDS, [1, 3, 12, 400]):
        x = Draw(seed, size).tensor(dtype, (2, 50, size))
        x.value[0, 0] = x.zero
        output = replace(x, scale=1 / 128, zero=np.iinfo(dtype).min + 128) if dtype in BYTES else x
        check("L2_NORMALIZATION", [x], output, "L2NormOptions")


def test_local_response_normalization():
    """LiteRT's reference kernel leaves out the last neighbour, unlike its optimized one and TensorFlow."""
    for radius, bias, beta in product([0, 1, 3, 20], [1.0, 0.5], [0.5, 0.75, 1.0]):
        x = Draw(radius).tensor("float32", (2, 3, 2, 9))
        fields = {"radius": radius, "bias": bias, "alpha": 0.3, "beta": beta}
        check("LOCAL_RESPONSE_NORMALIZATION", [x], x, "LocalResponseNormalizationOptions", litert_builtin, **fields)


@cases(("source", "target"), product(["float32", "int8", "uint16", "int32", "uint64"], repeat=2))
def test_bitcast(source, target):
    for shape in SHAPES[:4]:
        ratio = np.dtype(target).itemsize // np.dtype(source).itemsize
        x = stored(Draw(shape), source, (*shape, ratio) if ratio > 1 else shape)
        check("BITCAST", [x], plain(target), peer=litert_builtin)


@cases("dtype", ["float32", "float64", "bool", "int8", "int32", "int64", "complex64"])
def test_cast_complex(dtype):
    check("CAST", [Draw().tensor("complex64", 50)], plain(dtype))
    check("CAST", [Tensor(Draw().values(dtype, 50))], plain("complex64"))


@cases("dtype", ["int4", "uint4", "int2"])
def test_cast_packed(dtype):
    check("CAST", [Tensor(Draw().values(dtype, 50)).constant()], plain("float32"))
    values, limits = Draw().values("float32", 51) * 5, ml_dtypes.iinfo(dtype)
    expected = np.trunc(values).clip(limits.min, limits.max)
    np.testing.assert_array_equal(result("CAST", [Tensor(values)], plain(dtype)).astype(int), expected)


@cases("dtype", ["float8_e4m3fn", "float8_e5m2", "bfloat16"])
def test_cast_short_floats(dtype):
    values = np.concatenate([np.geomspace(1e-7, 1e6, 500), np.arange(-40, 40, 0.25)]).astype("float32")
    model = between_casts(build("CAST", [Tensor(values)], [plain("float32")]), dtype)
    expected = values.astype(getattr(ml_dtypes, dtype)).astype("float32")
    np.testing.assert_array_equal(run_bytes(deputy, model, [values])[0], expected)


@cases(("dtype", "zero"), [("int4", -1), ("uint4", 9), ("int2", 0)])
def test_packed_quantization(dtype, zero):
    draw, limits = Draw(dtype), ml_dtypes.iinfo(dtype)
    for scale in [0.3, [0.3, 0.02, 1.1]]:
        packed = Tensor(draw.values(dtype, (5, 3, 7)), scale, zero, axis=1)
        check("DEQUANTIZE", [packed.constant()], plain("float32"))
        x = draw.tensor("float32", (5, 3, 7))
        steps = np.round(x.value / np.float32(scale).reshape(-1, 1)) + zero
        np.testing.assert_array_equal(result("QUANTIZE", [x], packed).astype(int), steps.clip(limits.min, limits.max))


def test_fake_quant():
    for (low, high), bits in product([(-1.0, 1.0), (0.1, 3.0), (-3.0, -0.5), (-0.9, 2.7)], [2, 8, 16]):
        x = Draw(bits).tensor("float32", 300)
        check("FAKE_QUANT", [x], x, "FakeQuantOptions", litert_builtin, min=low, max=high, numBits=bits)


@cases("dtype", ["int16", *BYTES])
def test_numeric_verify(dtype):
    draw = Draw(dtype)
    x = int16(draw, (4, 9)) if dtype == "int16" else draw.tensor(dtype, (4, 9))
    expected = Tensor(((x.value.astype(int) - x.zero + draw.values("float32", (4, 9))) * x.scale).astype("float32"))

    def options(tolerance, strict):
        return bytes(flexbuffers.Dumps({"tolerance": tolerance, "log_if_failed": strict}))

    for passing in [options(5.0, True), options(1.0, False), options(0.01, True)]:
        check("NumericVerify", [x, expected], plain("float32"), passing, litert_builtin)
    for runtime, error, text in [
        (deputy, DeputyError, "from the expected"),
        (litert_builtin, RuntimeError, "Mismatch"),
    ]:
        with pytest.raises(error, match=text):
            run_on(runtime, "NumericVerify", [x, expected], [plain("float32")], options(1.0, True))


@cases("dtype", ["int8", "int4"])
def test_blockwise_quantization(dtype):
    draw = Draw(dtype)
    scales = draw.random.uniform(0.1, 1, (3, 2)).astype("float16")
    blocks = Tensor(draw.values(dtype, (3, 8)), block_scales=scales)
    real = blocks.value.astype("float32") * scales.repeat(4, axis=1)
    assert_agree([result("DEQUANTIZE", [blocks.constant()], plain("float32"))], [real])
    np.testing.assert_array_equal(result("QUANTIZE", [Tensor(real)], blocks).astype(int), blocks.value.astype(int))
