"""Our schema beside LiteRT's, and what becomes of the fields that it added last."""

import inspect
import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from one_operator import (
    Draw,
    Tensor,
    add_tensor,
    assert_agree,
    build,
    cases,
    deputy,
    litert,
    pack,
    plain,
    run_bytes,
)
from placement import left_to_litert
from releases import IS_ORACLE

from runtimes import ROOT, Deputy, DeputyError, LiteRT, run

CPU = ROOT / "build/lib/deputy/libdeputy_cpu.so"


def our_definitions(kinds, separator):
    """The members of each table, or of each enumeration and union."""
    text = "".join(path.read_text() for path in (ROOT / "core/format/schema").glob("*.fbs"))
    found = re.findall(rf"\b(?:{kinds}) (\w+)[^{{]*\{{(.*?)\}}", re.sub("//.*", "", text), re.DOTALL)
    return {name: [part.strip() for part in body.split(separator) if part.strip()] for name, body in found}


def test_every_table_has_literts_fields_in_literts_slots():
    source, unions, ours = inspect.getsource(schema), our_definitions("union", ","), our_definitions("table", ";")
    sizes = re.findall(r"def (\w+)Start\(builder\):\s+builder.StartObject\((\d+)\)", source)
    assert {table for table, _ in sizes} == set(ours)
    for table, size in sizes:
        slots = []
        for field in ours[table]:
            name, kind = re.match(r"(\w+): (\S+)", field.replace("_", "").lower()).groups()
            slots += [name + "type", name] if kind in map(str.lower, unions) else [name]
        assert len(slots) == int(size), table
        for name, slot in re.findall(rf"def {table}Add(\w+)\(builder, \w+\):\s+builder.\w+\((\d+)", source):
            assert slots[int(slot)] == name.replace("_", "").lower(), table


def test_every_enumeration_and_union_has_literts_members():
    ours = our_definitions("enum", ",") | {
        name: ["NONE", *rest] for name, rest in our_definitions("union", ",").items()
    }
    ours["BuiltinOperator"] = re.findall(r', "(\w+)"\)', (ROOT / "core/graph/op_codes.inc").read_text())
    theirs = {
        name: {member: number for member, number in vars(kind).items() if not member.startswith("_")}
        for name, kind in vars(schema).items()
        if isinstance(kind, type) and "__init__" not in vars(kind) and "Init" not in vars(kind)
    }
    assert {name: {member: i for i, member in enumerate(members)} for name, members in ours.items()} == theirs


def rewritten(model_bytes, folder):
    (folder / "in.tflite").write_bytes(model_bytes)
    subprocess.run([ROOT / "build/tests/rewrite_model", folder / "in.tflite", folder / "out.tflite"], check=True)
    return (folder / "out.tflite").read_bytes()


def inside_litert(model_bytes, values, folder):
    """The outputs with our backend as LiteRT's delegate, and the nodes that it left."""
    (folder / "hosted.tflite").write_bytes(model_bytes)
    hosted = LiteRT(folder / "hosted.tflite", "builtin", delegate=CPU)
    return run(hosted, values), list(left_to_litert(hosted))


DRAW = Draw("schema")
X = DRAW.tensor("float32", (3, 32))
SPEC = flexbuffers.Dumps({"spec": "cint2_fp32_int4_e8m0_drq", "act_dilation": 0.0})


def with_quant_spec(spec):
    values = DRAW.values("int2", (4, 32)).astype("int8")
    weights = Tensor(values, [0.5, 1, 2, 3], is_constant=True, bits=2)
    return build(
        "FULLY_CONNECTED", [X, weights, None], [plain("float32")], "FullyConnectedOptions", quantSpec=list(spec)
    )


@cases("backend", ["reference", "cpu"])
def test_a_quant_spec_is_refused_unless_it_is_empty(backend):
    with pytest.raises(DeputyError, match=r"node 0 \(FULLY_CONNECTED\): has a quant_spec"):
        run_bytes(lambda path: Deputy(path, backend), with_quant_spec(SPEC), [X.value])
    assert run_bytes(lambda path: Deputy(path, backend), with_quant_spec(b""), [X.value])[0].shape == (3, 4)


def test_a_quant_spec_is_written_again(tmp_path):
    copy = schema.ModelT.InitFromPackedBuf(rewritten(with_quant_spec(SPEC), tmp_path))
    assert bytes(copy.subgraphs[0].operators[0].builtinOptions.quantSpec) == SPEC


def test_our_delegate_leaves_a_quant_spec_to_litert(tmp_path):
    assert inside_litert(with_quant_spec(SPEC), [X.value], tmp_path)[1] == [0]
    assert inside_litert(with_quant_spec(b""), [X.value], tmp_path)[1] == []


WEIGHTS = Tensor(DRAW.values("int8", (4, 32)), is_constant=True)
IDS = Tensor(np.int32([3, 1]))
FED = {"DEQUANTIZE": [], "EMBEDDING_LOOKUP": [IDS], "FULLY_CONNECTED": [X]}


def in_blocks(op, shape, zero=None):
    """A model whose block_size is at odds with its block_shape, its inputs, and the right output."""
    scales = DRAW.random.uniform(1, 2, np.floor_divide(WEIGHTS.value.shape, shape)).astype("float32")
    options = "FullyConnectedOptions" if op == "FULLY_CONNECTED" else None
    inputs = [*FED[op], replace(WEIGHTS, block_scales=scales)]
    model = schema.ModelT.InitFromPackedBuf(build(op, inputs, [plain("float32")], options))
    graph = model.subgraphs[0]
    blocks = graph.tensors[graph.operators[0].inputs[-1]].quantization.details
    blocks.blockShape = list(shape)
    if shape[0] == 1:
        blocks.blockSize = 32
    if zero is not None:
        blocks.zeroPoints = add_tensor(model, graph, Tensor(np.full_like(scales, zero), is_constant=True))
    reals = (WEIGHTS.value.astype(float) - (zero or 0)) * np.kron(scales, np.ones(shape))
    right = {"DEQUANTIZE": reals, "EMBEDDING_LOOKUP": reals[IDS.value], "FULLY_CONNECTED": X.value @ reals.T}[op]
    return pack(model), [tensor.value for tensor in FED[op]], [right.astype("float32")]


@cases("backend", ["reference", "cpu"])
@cases("op", FED)
def test_a_block_shape_within_rows_gives_the_real_weights(op, backend):
    model, values, right = in_blocks(op, (1, 8))
    assert_agree(run_bytes(lambda path: Deputy(path, backend), model, values), right)


def test_a_blocks_zero_point_may_be_a_fraction():
    model, values, right = in_blocks("DEQUANTIZE", (1, 8), zero=-0.5)
    assert_agree(run_bytes(deputy, model, values), right)
    if not IS_ORACLE:
        assert_agree(run_bytes(litert, model, values), right)


@cases("op", FED)
def test_a_block_shape_across_rows_is_refused(op):
    """Its scales are as many as its block_size calls for."""
    model, values, _ = in_blocks(op, (2, 8))
    with pytest.raises(DeputyError, match=r"block_shape.*\[2, 8\], but a block must lie"):
        run_bytes(deputy, model, values)


@cases("shape", [(1, 8), (2, 8)])
def test_a_block_shape_is_written_again(shape, tmp_path):
    graph = schema.ModelT.InitFromPackedBuf(rewritten(in_blocks("DEQUANTIZE", shape)[0], tmp_path)).subgraphs[0]
    assert tuple(graph.tensors[graph.operators[0].inputs[0]].quantization.details.blockShape) == shape


@pytest.mark.skipif(IS_ORACLE, reason="its kernels do not read a block_shape")
@cases("shape", [(1, 8), (2, 8)])
def test_litert_still_finds_a_block_shape_after_a_rewrite_and_beside_our_delegate(shape, tmp_path):
    model, values, right = in_blocks("EMBEDDING_LOOKUP", shape)
    assert_agree(run_bytes(litert, rewritten(model, tmp_path), values), right)
    assert_agree(inside_litert(model, values, tmp_path)[0], right)
