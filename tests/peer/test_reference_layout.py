"""Operators that move data on the reference backend, against LiteRT."""

from itertools import product

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from one_operator import BYTES, Draw, Tensor, cases, check, constant, plain

each_type = cases("dtype", ["float32", "int32", "int64", *BYTES])
INDEX_TYPES = ["int32", "int64"]


@each_type
def test_reshapes(dtype):
    x = Draw().tensor(dtype, (2, 1, 6, 1))
    check("RESHAPE", [x, constant([3, -1])], x)
    check("RESHAPE", [x, Tensor(np.array([-1, 2, 2], "int32"))], x)
    check("RESHAPE", [x], x, "ReshapeOptions", newShape=[4, 3])
    check("RESHAPE", [Draw().like(x, (1, 1))], x, "ReshapeOptions", newShape=[0])
    check("RESHAPE", [Draw().like(x, (0, 6)), constant([-1, 3])], x)
    check("RESHAPE", [Draw().like(x, (0, 6)), constant([0, -1, 3])], x)
    for dims in [[], [1], [-1, 1]]:
        check("SQUEEZE", [x], x, "SqueezeOptions", squeezeDims=dims)
    for axis in [0, 2, 4, -1, -5]:
        check("EXPAND_DIMS", [x, constant(axis)], x)
    for index in INDEX_TYPES:
        check("SHAPE", [x], plain(index), "ShapeOptions", outType=getattr(schema.TensorType, index.upper()))


@each_type
@cases("axis", [0, 1, -1])
def test_join_and_split(axis, dtype):
    draw = Draw(axis)
    x = draw.tensor(dtype, (6, 6, 6))
    parts = [x.holding(part) for part in np.split(x.value, [1, 1, 4], axis)]
    check("CONCATENATION", parts, x, "ConcatenationOptions", axis=axis)
    check("PACK", [x, draw.like(x, (6, 6, 6))], x, "PackOptions", axis=axis, valuesCount=2)
    check("SPLIT_V", [x, constant([1, -1, 0, 2]), constant(axis)], [x] * 4, "SplitVOptions", numSplits=4)
    if dtype != "int64":
        check("SPLIT", [constant(axis), x], [x] * 3, "SplitOptions", numSplits=3)
        check("UNPACK", [x], [x] * 6, "UnpackOptions", num=6, axis=axis)


def test_concatenation_rescales_uint8():
    draw = Draw()
    parts = [draw.tensor("uint8", (40, 30)) for _ in range(8)]
    check("CONCATENATION", parts, parts[3], "ConcatenationOptions", axis=1)


@each_type
@cases("index", INDEX_TYPES)
def test_slice_and_pad(index, dtype):
    draw = Draw()
    x = draw.tensor(dtype, (4, 5, 6))
    check("SLICE", [x, constant([1, 0, 2], index), constant([2, -1, 3], index)], draw.like(x, (2, 5, 3)))
    margins = constant([[0, 1], [2, 0], [1, 3]], index)
    check("PAD", [x, margins], x)
    check("PADV2", [x, margins, draw.like(x, ()).constant()], x)


@cases("index", ["int8", "int16"])
def test_pad_by_narrow_integers(index):
    x = Draw().tensor("float32", (4, 5))
    check("PAD", [x, constant([[0, 1], [2, 100]], index)], x)


@each_type
def test_strided_slice(dtype):
    draw = Draw(dtype)
    x = draw.tensor(dtype, (4, 5, 6))
    for _ in range(40):
        begin, end = draw.random.integers(-8, 8, (2, 3))
        strides = draw.random.choice([-2, -1, 1, 1, 2, 3], 3)
        masks = dict(zip(["beginMask", "endMask"], draw.random.integers(8, size=2).tolist(), strict=True))
        check("STRIDED_SLICE", [x, *map(constant, (begin, end, strides))], x, "StridedSliceOptions", **masks)


@cases(
    ("begin", "end", "fields"),
    [
        ([1, -2, 0], [2, 0, 4], {"shrinkAxisMask": 0b010}),
        ([1, 2, 3], [2, 3, 4], {"shrinkAxisMask": 0b111}),
        ([1], [3], {}),
        ([0, 2], [0, 5], {"ellipsisMask": 0b01}),
        ([1, 0, 0, 2], [3, 0, 0, 3], {"ellipsisMask": 0b0100, "newAxisMask": 0b0010, "shrinkAxisMask": 0b1000}),
        ([0, 1], [0, 3], {"newAxisMask": 0b01}),
        ([1, 2, -4], [2, 2, 3], {"offset": True}),
    ],
)
def test_strided_slice_masks(begin, end, fields):
    x = Draw().tensor("float32", (4, 5, 6))
    check("STRIDED_SLICE", [x, *map(constant, (begin, end, [1] * len(end)))], x, "StridedSliceOptions", **fields)


@each_type
def test_transpose(dtype):
    x = Draw().tensor(dtype, (2, 3, 1, 4, 5))
    for order in [[0, 1, 2, 3, 4], [4, 3, 2, 1, 0], [1, -1, 0, 2, 3]]:
        check("TRANSPOSE", [x, constant(order)], x)


@each_type
@cases("index", ["int16", *INDEX_TYPES])
def test_gather(index, dtype):
    draw = Draw()
    x = draw.tensor(dtype, (3, 4, 5, 3))
    for axis, batch, shape in [(0, 0, ()), (1, 0, (2, 3)), (-1, 0, (7,)), (2, 1, (3, 2)), (2, -1, (3, 4, 6))]:
        indices = Tensor(np.asarray(draw.random.integers(3, size=shape), index))
        check("GATHER", [x, indices], x, "GatherOptions", axis=axis, batchDims=batch)
    for leading, axes in product([(), (5, 2)], [1, 3, 4]):
        check("GATHER_ND", [x, Tensor(draw.random.integers(3, size=(*leading, axes)).astype(index))], x)


@cases("dtype", ["bool", "float32", "int32", "uint32", "int64", *BYTES])
def test_where(dtype):
    check("WHERE", [Tensor((Draw().random.random((3, 4, 5)) < 0.4).astype(dtype))], plain("int64"))
