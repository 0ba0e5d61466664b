"""Operators that move, make or scatter elements on the reference backend, in every type, against LiteRT."""

from functools import partial

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from movement_cases import OPERATORS, Case, Node, Slices
from one_operator import (
    PACKED,
    STRING,
    Draw,
    Tensor,
    build,
    check,
    constant,
    deputy,
    litert_builtin,
    pack,
    plain,
    run_bytes,
    run_on,
)

from runtimes import DeputyError

cases = pytest.mark.parametrize
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "bfloat16", "float32", "float64", "float8_e4m3fn"]
TYPES = ["bool", *INTEGERS, *FLOATS, "complex64", "complex128", *PACKED, STRING]


def run_node(runtime, op, node, output):
    outputs = [output.holding(np.zeros(node.shape))] * node.outputs
    return run_on(runtime, op, node.inputs, outputs, node.options, **node.fields)


def assert_identical(ours, theirs):
    for got, want in zip(ours, theirs, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        assert got.tolist() == want.tolist()


@cases("dtype", TYPES)
@cases("op", OPERATORS)
def test_every_type_moves_as_floats_do_in_litert(op, dtype):
    """LiteRT moves the elements' serial numbers, which says where each of any type belongs. 0 is padding."""
    for seed in range(2):
        check_by_serial_numbers(op, dtype, (op, dtype, seed))


def check_by_serial_numbers(op, dtype, seed):
    draw, elements = Draw(seed), [np.full(1, b"" if dtype == STRING else 0, dtype)]

    def numbered(shape):
        first = sum(map(len, elements))
        elements.append(draw.values(dtype, (int(np.prod(shape)),)))
        return Tensor(np.arange(first, first + len(elements[-1]), dtype="float32").reshape(shape))

    node = OPERATORS[op](Case(seed, numbered))
    numbers = run_node(litert_builtin, op, node, plain("float32"))
    table = np.concatenate(elements)

    def looked_up(serials):
        return table[serials.astype(int).ravel()].reshape(serials.shape)

    node.inputs = [Tensor(looked_up(x.value)) if x.value.dtype == "float32" else x for x in node.inputs]
    assert_identical(run_node(deputy, op, node, plain(dtype)), map(looked_up, numbers))


def check_directly(op, like, seed, are_constants=False):
    draw = Draw(seed)

    def data(shape):
        tensor = draw.like(like, tuple(shape))
        return tensor.constant() if are_constants and tensor.value.size else tensor

    node = OPERATORS[op](Case(seed, data))
    ours, theirs = (run_node(runtime, op, node, like) for runtime in (deputy, litert_builtin))
    assert_identical(ours, theirs)


@cases("dtype", ["int8", "uint8"])
@cases("op", sorted(OPERATORS.keys() - {"ZEROS_LIKE", "REVERSE_SEQUENCE"}))
def test_quantized(op, dtype):
    for seed in range(4):
        check_directly(op, Draw(op, seed).tensor(dtype), (op, dtype, seed), are_constants=seed == 0)


@cases("op", ["RESHAPE", "SQUEEZE", "EXPAND_DIMS", "SLICE", "STRIDED_SLICE", "TILE", "FILL", "GATHER_ND"])
def test_strings(op):
    """LiteRT's FILL garbles a string that is an input."""
    for seed in range(6):
        check_directly(op, plain(STRING), (op, seed), are_constants=seed % 2 == 0 or op == "FILL")


def test_gather_of_strings():
    """LiteRT takes only a list."""
    words = Draw().tensor(STRING, 7)
    check("GATHER", [words, constant([[6, 0], [2, 2]])], words, "GatherOptions")


@cases(
    ("op", "shapes", "rest", "options", "fields"),
    [
        ("RESHAPE", [(3, 5)], [[5, 3]], None, {}),
        ("CONCATENATION", [(3, 3), (3, 2)], [], "ConcatenationOptions", {"axis": 1}),
        ("SLICE", [(3, 5)], [[1, 1], [2, 3]], None, {}),
        ("TRANSPOSE", [(3, 5)], [[1, 0]], None, {}),
        ("GATHER", [(3, 4)], [[2, 0, 2]], "GatherOptions", {}),
        ("DYNAMIC_UPDATE_SLICE", [(3, 5), (2, 3)], [[1, 1]], None, {}),
    ],
)
def test_int4_is_packed_as_in_litert(op, shapes, rest, options, fields):
    node = Node([*(Draw(s).tensor("int4", s).constant() for s in shapes), *map(constant, rest)], options, fields)
    (ours,), theirs = (run_node(runtime, op, node, plain("int4")) for runtime in (deputy, litert_builtin))
    assert_identical([ours.astype("int8")], theirs)


def test_reverse_beyond_litert():
    for shape in [(2, 3, 4), (2, 0, 4)]:
        x = Draw().tensor("float32", shape)
        assert_identical(run_on(deputy, "REVERSE_V2", [x, constant([-1, 0])], [x]), [x.value[::-1, :, ::-1]])


def test_blocks_of_three_axes():
    x = Draw().tensor("float32", (2, 4, 3, 6))
    batched = x.holding(x.value.reshape(2, 2, 2, 1, 3, 3, 2).transpose(2, 4, 6, 0, 1, 3, 5).reshape(24, 2, 1, 3))
    blocking = [constant([2, 3, 2]), constant(np.zeros((3, 2)))]
    assert_identical(run_on(deputy, "SPACE_TO_BATCH_ND", [x, *blocking], [x]), [batched.value])
    assert_identical(run_on(deputy, "BATCH_TO_SPACE_ND", [batched, *blocking], [x]), [x.value])


def test_quantized_zeros_are_the_zero_point():
    x = Tensor(np.array([1, 2], "int8"), 0.5, -7)
    assert run_on(deputy, "ZEROS_LIKE", [x], [x])[0].tolist() == [-7, -7]


@cases("rank", range(9))
def test_rank(rank):
    check("RANK", [Draw().tensor("float32", (2,) * rank)], plain("int32"))


@cases("dtype", ["int32", "int64"])
def test_broadcast_args(dtype):
    for a, b in [([3, 1, 4], [5, 1]), ([], [2, 3]), ([1], [7, 0, 2]), ([2] * 8, [1] * 8), ([], [])]:
        check("BROADCAST_ARGS", [Tensor(np.array(dims, dtype)) for dims in (a, b)], plain(dtype), peer=litert_builtin)


@cases("dtype", ["float32", "int32", "int64"])
def test_range(dtype):
    random = Draw(dtype).random
    for case in range(30):
        start, limit = random.uniform(-40, 40, 2).astype(dtype)
        step = random.uniform(0.1 if dtype == "float32" else 1, 6) * (1 if start < limit else -1)
        inputs = [Tensor(np.asarray(x, dtype), is_constant=case % 2 == 0) for x in (start, limit, step)]
        check("RANGE", inputs, plain(dtype))


def test_range_across_all_of_int64():
    ends = [constant(x, "int64") for x in (-(2**63), 2**63 - 1, 2**62)]
    assert run_on(deputy, "RANGE", ends, [plain("int64")])[0].tolist() == [-(2**63), -(2**62), 0, 2**62]


@cases("dtype", ["bool", "float32", "int8", "uint8", "int32", "int64"])
def test_scatter_nd(dtype):
    for seed in range(15):
        c = Case((dtype, seed), partial(Draw(seed).tensor, dtype))
        shape, leading = c.shape(1, 5, may_be_empty=False), c.shape(1, 3, may_be_empty=False)
        axes = c.integer(1, len(shape))
        indices, updates = c.random.integers(shape[:axes], size=[*leading, axes]), c.data([*leading, *shape[axes:]])
        check("SCATTER_ND", [c.int32(indices), updates, c.int32(shape)], updates, peer=litert_builtin)


def with_body(model_bytes, op):
    """Adds subgraph 1, which applies `op` to two scalars, or without one returns the second."""
    model = schema.ModelT.InitFromPackedBuf(model_bytes)
    scalars = [schema.TensorT(shape=[], type=model.subgraphs[0].tensors[0].type) for _ in range(3)]
    body = schema.SubGraphT(tensors=scalars, inputs=[0, 1], outputs=[2 if op else 1], operators=[])
    if op:
        code = getattr(schema.BuiltinOperator, op)
        model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code))
        body.operators.append(schema.OperatorT(opcodeIndex=1, inputs=[0, 1], outputs=[2]))
    model.subgraphs.append(body)
    return pack(model)


def scatter(dtype, body, seed):
    c = Case(seed, partial(Draw(seed).tensor, dtype))
    s = Slices.draw(c)
    inputs = [c.data(s.operand), s.indices, c.data(s.shape)]
    fields = {
        "updateWindowDims": s.window,
        "insertedWindowDims": s.dropped,
        "scatterDimsToOperandDims": s.start_axes,
        "indexVectorDim": s.index_vector_dim,
        "updateComputationSubgraphIndex": 1,
        "indicesAreSorted": s.indices.value.size == len(s.start_axes),  # promises that a single start keeps
        "uniqueIndices": s.indices.value.size == len(s.start_axes),
    }
    model = build("STABLEHLO_SCATTER", inputs, inputs[:1], "StablehloScatterOptions", **fields)
    return with_body(model, body), [x.value for x in inputs if not x.is_constant]


@cases("body", [None, "STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM"])
@cases("dtype", ["bool", "float16", "float32", "float64", *INTEGERS])
def test_stablehlo_scatter(dtype, body):
    for seed in range(3):
        model, inputs = scatter(dtype, body, (dtype, body, seed))
        assert_identical(*(run_bytes(runtime, model, inputs) for runtime in (deputy, litert_builtin)))


def test_stablehlo_scatter_ignores_updates_outside():
    starts = constant([-(2**63), -1, 3, 2**63 - 1], "int64")
    inputs = [constant([10, 20, 30, 40]), starts, constant([[1, 2], [3, 4], [5, 6], [7, 8]])]
    fields = {"updateWindowDims": [1], "scatterDimsToOperandDims": [0], "indexVectorDim": 1}
    options = "StablehloScatterOptions"
    model = build("STABLEHLO_SCATTER", inputs, inputs[:1], options, updateComputationSubgraphIndex=1, **fields)
    assert run_bytes(deputy, with_body(model, "STABLEHLO_ADD"), [])[0].tolist() == [14, 20, 30, 45]


def test_stablehlo_scatter_declines_another_body():
    with pytest.raises(DeputyError, match="not one sum, product, maximum or minimum"):
        run_bytes(deputy, *scatter("float32", "STABLEHLO_SUBTRACT", 0))


def test_stablehlo_gather_moves_a_start_inside():
    x = Tensor(np.arange(5, dtype="float32"))
    fields = {"offsetDims": [1], "startIndexMap": [0], "indexVectorDim": 1, "sliceSizes": [2]}
    inputs = [x, constant([-(2**63), -1, 1, 4, 2**63 - 1], "int64")]
    (result,) = run_on(deputy, "STABLEHLO_GATHER", inputs, [x], "StablehloGatherOptions", **fields)
    assert result.tolist() == [[0, 1], [0, 1], [1, 2], [3, 4], [3, 4]]


X, SCALAR = Tensor(np.ones((2, 3), "float32")), Tensor(np.ones((), "float32"))


def given(values):
    return Tensor(np.array(values, "int32"))


@cases(
    ("op", "node", "message"),
    [
        ("MIRROR_PAD", Node([X, given([[2, 0], [0, 0]])]), "axis 0 of shape .2, 3. is too short to mirror 2"),
        ("TILE", Node([X, given([1, -1])]), "axis 1 has the multiple -1"),
        ("TILE", Node([X, given([2**20, 2**20])]), "above the limit"),
        ("DILATE", Node([X, given([0, 1]), SCALAR]), "axis 0 has the dilation 0"),
        ("BROADCAST_TO", Node([X, given([2, 1])]), "does not broadcast to"),
        ("FILL", Node([given([2, -3]), SCALAR]), "negative dimension"),
        ("RANGE", Node([SCALAR, SCALAR.holding(np.nan), SCALAR]), "do not lead from 1 to nan"),
        ("RANGE", Node([SCALAR, SCALAR.holding(np.inf), SCALAR]), "too many"),
        ("REVERSE_V2", Node([X, given([1, -1])]), "axis 1 is named twice"),
        ("REVERSE_SEQUENCE", Node([X, given([1, 4])], "ReverseSequenceOptions", {"seqDim": 1}), "length 4 is out of"),
        ("SPACE_TO_BATCH_ND", Node([X, given([2]), given([[0, 0]])]), "padded to 3, which is no multiple"),
        ("BATCH_TO_SPACE_ND", Node([X, given([2]), given([[4, 3]])]), "more is cropped from axis 1"),
        ("SCATTER_ND", Node([given([[0], [4]]), X, given([4, 3])]), "index 4 is out of range for axis 0"),
        ("SPARSE_TO_DENSE", Node([given([[]]), given([]), SCALAR, SCALAR]), "do not suit a tensor of shape"),
        ("SPARSE_TO_DENSE", Node([given([-1]), given([4]), SCALAR, SCALAR]), "index -1 is out of range"),
    ],
)
def test_bad_data_is_an_error(op, node, message):
    with pytest.raises(DeputyError, match=message):
        run_node(deputy, op, node, X)
