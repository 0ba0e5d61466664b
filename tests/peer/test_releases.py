"""Bounds the differences that releases.py excuses."""

from dataclasses import replace

import numpy as np
import pytest
from one_operator import Draw, Tensor, cases, constant, deputy, litert, run_on
from releases import IS_ORACLE

UNARY = ["ABS", "LEAKY_RELU", "RELU", "RELU6"]


def largest_difference(op, seed, other_scale, output_scale):
    draw = Draw(op, seed)
    values = draw.values("int16", (40, 500))
    inputs = [Tensor(np.where(np.abs(values.astype(int)) < 4096, 4096, values), 2 ** draw.random.uniform(-14, -13))]
    if op == "PRELU":
        inputs.append(replace(draw.tensor("int8", (500,)), scale=256 * other_scale))
    elif op not in UNARY:
        inputs.append(Tensor(draw.values("int16", (40, 500)) | 1, other_scale))
    table = None if op in ("ABS", "RELU", "RELU6", "PRELU") else op.title().replace("_", "") + "Options"
    fields = {"alpha": 0.25} if op == "LEAKY_RELU" else {}
    model = op, inputs, [Tensor(np.int16(0), output_scale)], table
    ours, theirs = (run_on(runtime, *model, **fields)[0].astype(int) for runtime in (deputy, litert))
    assert len(np.unique(ours)) > 1000
    return np.abs(ours - theirs).max()


@cases("op", [*UNARY, "MUL", "DIV", "PRELU"])
def test_int16_results_are_identical_where_the_ratio_is_a_float_and_else_within_a_step(op):
    for seed in range(8):
        assert largest_difference(op, seed, 2**-15, 2**-12) == 0
        assert largest_difference(op, seed, 3.1e-5, 2.3e-4) <= 1


@pytest.mark.skipif(IS_ORACLE, reason="its SUM reads the bytes as uint8")
@cases(("dtype", "steps"), [("int8", 0), ("int16", 1)])
def test_a_signed_sum_agrees(dtype, steps):
    inputs, output = [Tensor(Draw().values(dtype, (900, 4)), 0.1), constant([1])], Tensor(np.zeros((), dtype), 0.7)
    ours, theirs = (run_on(runtime, "SUM", inputs, [output], "ReducerOptions")[0] for runtime in (deputy, litert))
    assert np.abs(ours.astype(int) - theirs).max() <= steps
