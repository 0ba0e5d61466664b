"""Reductions, softmax, pooling, resizing and detection on the reference backend, against LiteRT."""

from dataclasses import replace
from itertools import product

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from one_operator import (
    BYTES,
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

AXES = [[1, 2], [-1], [0, 3, 0], [0, 1, 2, 3], []]


def unsigned(tensor):
    return Tensor((tensor.value.astype(int) + 128).astype("uint8"), tensor.scale, tensor.zero + 128)


def check_as_unsigned(op, x, axes, output, options, **fields):
    """LiteRT's reference SUM misreads int8, so it is given the same real numbers as uint8."""
    ours = run_on(deputy, op, [x, axes], [output], options, **fields)
    theirs = run_on(litert, op, [unsigned(x), axes], [unsigned(output)], options, **fields)
    assert_agree([unsigned(output.holding(ours[0])).value], theirs)


@cases("dtype", ["float32", "int32", "int64", *BYTES])
@cases("op", ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"])
def test_reduction(op, dtype):
    for axes, keep, rescale in product(AXES, [False, True], [False, True]):
        draw = Draw(op, axes, keep)
        x = draw.tensor(dtype, (3, 7, 5, 24))
        if dtype == "float32":
            x = x.holding(x.value + 1)  # a sum near 0 has no digits to compare
        output = draw.tensor(dtype, scale=0.3 if op == "SUM" else 0.02) if rescale and op in ("MEAN", "SUM") else x
        if (op, dtype) == ("SUM", "int8"):
            check_as_unsigned(op, x, constant(axes), output, "ReducerOptions", keepDims=keep)
        else:
            check(op, [x, constant(axes)], output, "ReducerOptions", keepDims=keep)


@cases("dtype", ["float32", "int32", "int64", "int8"])
def test_product(dtype):
    for axes in [[0], [-1], [0, 2]]:
        draw = Draw(axes)
        inputs = [draw.tensor(dtype, (2, 50, 2), scale=0.015), constant(axes)]
        check("REDUCE_PROD", inputs, draw.tensor(dtype, scale=0.02), "ReducerOptions")


@cases("op", ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"])
def test_reduction_of_nothing(op):
    check(op, [Draw().tensor("float32", (2, 0, 3)), constant([1])], plain("float32"), "ReducerOptions")


@cases("dtype", ["float32", "int32", "bool", *BYTES])
@cases(("op", "options"), [("ARG_MAX", "ArgMaxOptions"), ("ARG_MIN", "ArgMinOptions")])
def test_arg_extreme(op, options, dtype):
    for axis, index in product([0, 1, -1], ["int32", "int64"]):
        inputs = [Draw(axis).tensor(dtype, (4, 90, 33)), constant([axis], index)]
        check(op, inputs, plain(index), options, outputType=getattr(schema.TensorType, index.upper()))


@cases("dtype", ["float32", *BYTES])
def test_softmax(dtype):
    for size, scale, beta in product([1, 3, 12, 400], [0.005, 0.05, 0.5], [1.0, 0.3]):
        x = Draw(size, scale, beta).tensor(dtype, (2, 100, size), scale)
        output = replace(x, scale=1 / 256, zero=np.iinfo(dtype).min) if dtype in BYTES else x
        check("SOFTMAX", [x], output, "SoftmaxOptions", beta=beta)


@cases("dtype", ["float32", *BYTES])
@cases("op", ["AVERAGE_POOL_2D", "MAX_POOL_2D"])
def test_pool(op, dtype):
    for index, (padding, stride, size) in enumerate(product([SAME, VALID], [1, 2, 5], [(2, 2), (3, 4), (9, 10)])):
        x = Draw(op, index).tensor(dtype, (2, 9, 10, 5))
        window = {"strideH": stride, "strideW": 2, "filterHeight": size[0], "filterWidth": size[1]}
        check(op, [x], x, "Pool2DOptions", padding=padding, fusedActivationFunction=index % 4, **window)


@cases("dtype", ["float32", *BYTES])
@cases(
    ("op", "options"),
    [("RESIZE_BILINEAR", "ResizeBilinearOptions"), ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighborOptions")],
)
def test_resize(op, options, dtype):
    for size, (align, half) in product([(14, 12), (3, 4), (1, 1), (23, 9)], [(0, 0), (1, 0), (0, 1)]):
        x = Draw(size).tensor(dtype, (2, 7, 6, 5))
        check(op, [x, constant(size)], x, options, alignCorners=align, halfPixelCenters=half)


@cases("dtype", ["float32", *BYTES])
@cases("background", [0, 1])
@cases(("regular", "classes_per_box"), [(False, 1), (False, 2), (True, 1)])
def test_detection(regular, classes_per_box, background, dtype):
    draw, anchors, classes = Draw(regular, background), 150, 6
    encodings = draw.tensor(dtype, (1, anchors, 4), scale=0.02)
    scores = Tensor(draw.random.random((1, anchors, classes + background), "float32"))
    priors = Tensor(draw.random.uniform(0.2, 0.8, (anchors, 4)).astype("float32"))
    if dtype in BYTES:
        # Ties between boxes, but none within a box, where LiteRT's order is its C++ library's.
        rows = [draw.random.permutation(256)[: classes + background] for _ in range(anchors)]
        scores = Tensor(np.array([rows], "uint8"), 1 / 256)
        priors = Tensor((priors.value * 256).astype("uint8"), 1 / 256)
    for threshold, most in [(0.1, 5), (0.1, 2), (0.99, 5)]:
        options = {"max_detections": 20, "max_classes_per_detection": classes_per_box, "detections_per_class": most}
        options |= {"use_regular_nms": regular, "num_classes": classes}
        options |= {"nms_score_threshold": threshold, "nms_iou_threshold": 0.3}
        options |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
        model = "TFLite_Detection_PostProcess", [encodings, scores, priors.constant()], [plain("float32")] * 4
        ours = run_on(deputy, *model, bytes(flexbuffers.Dumps(options)))
        if dtype == "int8":  # which LiteRT lacks
            model[1][0] = unsigned(encodings)
        theirs = run_on(litert, *model, bytes(flexbuffers.Dumps(options)))
        filled = int(theirs[3][0]) * classes_per_box
        assert filled > 0
        for output in theirs[:3]:
            output[:, filled:] = 0  # LiteRT leaves these as it found them
        assert_agree(ours, theirs)
