"""Sparse constants, against LiteRT."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ledger import LEDGER
from one_operator import (
    PACKED,
    Draw,
    Tensor,
    assert_agree,
    cases,
    check,
    deputy,
    fails_in_litert,
    litert_builtin,
    run_on,
)

from runtimes import DeputyError

INDEX_VECTORS = {"Int32Vector": "int32", "Uint16Vector": "uint16", "Uint8Vector": "uint8"}


def sparse(draw, tensor, compressed, order=None, blocks=(), vector="Int32Vector"):
    """Drops about half of the entries on each compressed level. `blocks` has pairs of an axis and a size."""
    shape, sizes = tensor.value.shape, dict(blocks)
    order = [*(order or range(len(shape))), *range(len(shape), len(shape) + len(sizes))]
    cut = [n for axis, size in enumerate(shape) for n in (size // sizes.get(axis, 1), sizes.get(axis, 1))]
    axes = [*(2 * axis for axis in order[: len(shape)]), *(2 * axis + 1 for axis in sizes)]
    places = np.moveaxis(np.arange(tensor.value.size).reshape(cut), axes, range(len(axes)))

    def table(values):
        return getattr(schema.SparseIndexVector, vector), getattr(schema, vector + "T")(
            np.array(values, INDEX_VECTORS[vector])
        )

    nodes, levels = [places], []
    for level, extent in enumerate(places.shape[: len(axes)]):
        kept = [np.flatnonzero(draw.random.random(extent) < (0.6 if level in compressed else 1)) for _ in nodes]
        segments, indices = np.cumsum([0, *map(len, kept)]), np.concatenate(kept)
        levels.append(
            schema.DimensionMetadataT(1, 0, *table(segments), *table(indices))
            if level in compressed
            else schema.DimensionMetadataT(0, extent)
        )
        nodes = [node[i] for node, some in zip(nodes, kept, strict=True) for i in some]
    stored, dense = np.ravel(nodes), np.zeros_like(tensor.value)
    dense.flat[stored] = tensor.value.flat[stored]
    layout = schema.SparsityParametersT(order, list(sizes), levels)
    return replace(tensor, value=dense, is_constant=True, sparsity=(layout, tensor.value.flat[stored]))


LAYOUTS = [
    ((9,), [0], None, []),
    ((6, 8), [1], None, []),
    ((6, 8), [0, 1], [1, 0], []),
    ((6, 8), [1], None, [(1, 4)]),
    ((6, 8), [0, 1], None, [(0, 2), (1, 2)]),
    ((5, 2, 3, 4), [3], None, []),
    ((4, 2, 3, 4), [1, 3], [2, 0, 1, 3], [(0, 2)]),
]


@cases("dtype, layout, vector", product(["float32", "float16", "int8"], LAYOUTS, INDEX_VECTORS))
def test_densify(dtype, layout, vector):
    draw = Draw(dtype, layout, vector)
    x = sparse(draw, draw.tensor(dtype, layout[0]), *layout[1:], vector)
    check("DENSIFY", [x], x)
    assert_agree(run_on(deputy, "DENSIFY", [x], [x]), [x.value])


def test_densify_of_other_types(examples):
    for example in examples["DENSIFY"]:
        name = example.node.inputs[0]
        dtype, draw = name.removeprefix("q"), Draw(name)
        if dtype in ["string", *PACKED]:
            continue
        x = sparse(draw, Tensor(draw.values(dtype, (6, 8)), 0.5 if name != dtype else None), [1])
        assert_agree(run_on(deputy, "DENSIFY", [x], [x]), [x.value])
        if dtype in ("float32", "float16", "int8"):
            check("DENSIFY", [x], x)
        else:
            with pytest.raises(RuntimeError, match="not supported"):
                run_on(litert_builtin, "DENSIFY", [x], [x])
            LEDGER.beyond_litert.add(example.form)


def layer(draw, dtype, weight_type, block, bits=8):
    x, weights = draw.tensor(dtype, (3, 64)), draw.tensor(weight_type, (12, 64), scale=0.004)
    if weight_type == "int8":
        weights = replace(weights.holding(np.maximum(weights.value, -127) >> (8 - bits)), zero=0, bits=bits)
    bias = Tensor(draw.values("int32", 12), x.scale * weights.scale) if dtype == "int8" else draw.tensor(dtype, 12)
    weights = sparse(draw, weights, [1], blocks=[(1, block)] * (block > 1))
    return "FULLY_CONNECTED", [x, weights, bias.constant()], [draw.tensor(dtype, scale=0.1)], "FullyConnectedOptions"


@cases("seed", range(4))
@cases("kind", [("float32", "float32", 1), ("float32", "float32", 4), ("float32", "int8", 16), ("int8", "int8", 16)])
def test_fully_connected(kind, seed):
    op, (x, weights, bias), outputs, table = layer(Draw(kind, seed), *kind)
    fields = {"fusedActivationFunction": seed, "asymmetricQuantizeInputs": seed % 2}
    ours = run_on(deputy, op, [x, weights, bias], outputs, table, **fields)
    assert_agree(ours, run_on(litert_builtin, op, [x, weights, bias], outputs, table, **fields))


@cases("dtype", ["float32", "int8"])
def test_neither_runs_packed_weights(dtype):
    op, (x, weights, bias), *rest = layer(Draw(dtype), dtype, "int8", 16, bits=4)
    right = run_on(deputy, op, [x, replace(weights, sparsity=None), bias], *rest)
    assert fails_in_litert(right, lambda: run_on(litert_builtin, op, [x, weights, bias], *rest))
    with pytest.raises(DeputyError, match="a sparse tensor cannot be int4"):
        run_on(deputy, op, [x, weights, bias], *rest)
