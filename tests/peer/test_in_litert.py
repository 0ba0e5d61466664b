"""Our plugins as delegates in LiteRT, and what LiteRT shows a delegate beside what we do."""

import ctypes
import json
import re

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema
from one_operator import RELU, VALID, Draw, add_graph, add_node, add_tensor, build, constant, empty_model, pack, plain
from placement import left_to_litert, plan
from stock import TEST_PLUGINS, public_models

from runtimes import ROOT, Deputy, LiteRT, random_inputs, run

CPU = ROOT / "build/lib/deputy/libdeputy_cpu.so"
SPY = TEST_PLUGINS / "libspy.so"
DIGITS = ROOT / "demo/digits.tflite"
UNRUNNABLE = re.compile("refuse_|person_detect|nested_while")  # in LiteRT, as it comes
MODELS = [DIGITS, *(model for model in public_models("real/*", "tricky/*") if not UNRUNNABLE.search(model.id or ""))]


@pytest.mark.parametrize("model", MODELS)
def test_cpu_claims_and_computes_in_litert_what_it_does_in_deputy(model):
    ours, inside = Deputy(model), LiteRT(model, "builtin", delegate=CPU)
    report = plan(model)
    nodes, left = report["nodes"], left_to_litert(inside)
    # A delegate leaves dynamic nodes to its host, and composites too, in whose subgraphs it then claims.
    on_cpu = [node for node in nodes if node["backend"] == "cpu" and "inlined" not in node]
    static = [node["index"] for node in on_cpu if not report["partitions"][node["partition"]]["dynamic"]]
    assert [index for index in static if index in left] == []

    # Where LiteRT's own kernels run some nodes, those round in their own way.
    is_all_ours = all(node["backend"] in ("cpu", "constant", "runtime") for node in nodes)
    for seed in range(2):
        inputs = random_inputs(ours.input_specs(), seed)
        for mine, theirs in zip(run(ours, inputs), run(inside, inputs), strict=True):
            if is_all_ours or mine.dtype.kind != "f":
                np.testing.assert_array_equal(theirs, mine)
            else:
                np.testing.assert_allclose(theirs, mine, rtol=1e-4, atol=1e-4 * np.abs(mine).max(initial=0))


def test_it_follows_a_resize():
    ours, inside = Deputy(DIGITS), LiteRT(DIGITS, "builtin", delegate=CPU)
    for batch in (3, 1):
        for runtime in (ours, inside):
            runtime.resize([(batch, *ours.input_specs()[0].shape[1:])])
        inputs = random_inputs(ours.input_specs())
        np.testing.assert_array_equal(run(inside, inputs)[0], run(ours, inputs)[0])


def test_its_options_are_checked_and_applied():
    with pytest.raises(ValueError, match="backend 'cpu': there is no option 'colour'"):
        litert.load_delegate(str(CPU), {"colour": "red"})
    few = litert.Interpreter(
        str(DIGITS),
        experimental_delegates=[litert.load_delegate(str(CPU), {"min_nodes": 99})],
        experimental_op_resolver_type=litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    assert "DELEGATE" not in [node["op_name"] for node in few._get_ops_details()]


def test_a_node_that_uses_more_than_its_version_has_stays_right(tmp_path):
    draw, path = Draw("transposed"), tmp_path / "model.tflite"
    inputs = [
        constant([1, 4, 4, 2]),
        draw.tensor("float32", (2, 2, 2, 3)).constant(),
        draw.tensor("float32", (1, 2, 2, 3)),
    ]
    fields = {"padding": VALID, "strideW": 2, "strideH": 2, "fusedActivationFunction": RELU}
    path.write_bytes(build("TRANSPOSE_CONV", inputs, [plain("float32")], "TransposeConvOptions", **fields))
    assert run(LiteRT(path, "builtin", delegate=CPU), [inputs[2].value])[0].min() == 0


def seen_in_deputy(path, folder):
    plan(path, "--backends", f"'{SPY}':file='{folder / 'deputy.jsonl'}'")
    return [json.loads(line) for line in (folder / "deputy.jsonl").read_text().splitlines()]


def seen_in_litert(path, folder, **options):
    spy = litert.load_delegate(str(SPY), {"file": str(folder / "litert.jsonl"), **options})
    resolver = litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    litert.Interpreter(str(path), experimental_delegates=[spy], experimental_op_resolver_type=resolver)
    return [json.loads(line) for line in (folder / "litert.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    "model", public_models("real/ml*", "real/mnist*", "real/mobile*", "real/mp_face*", "real/tflm_[km]*")
)
def test_a_delegate_sees_the_same_graph_in_both(model, tmp_path):
    assert seen_in_deputy(model, tmp_path) == seen_in_litert(model, tmp_path)


DATA = Draw("axes").tensor("float32", (2, 3, 2))
FROM_THE_BACK = {
    "PACK": ([DATA, DATA], 1, "PackOptions", {"valuesCount": 2, "axis": -2}),
    "UNPACK": ([DATA], 3, "UnpackOptions", {"num": 3, "axis": -2}),
    "CONCATENATION": ([DATA, DATA], 1, "ConcatenationOptions", {"axis": -1}),
    "GATHER": ([DATA, constant([[0], [1]])], 1, "GatherOptions", {"axis": -2, "batchDims": -1}),
    "ONE_HOT": (
        [constant([0]), constant(2), constant(1, "float32"), constant(0, "float32")],
        1,
        "OneHotOptions",
        {"axis": -1},
    ),
    "SQUEEZE": ([Draw("axes").tensor("float32", (2, 1))], 1, "SqueezeOptions", {"squeezeDims": [-1]}),
    "RESHAPE": ([DATA], 1, "ReshapeOptions", {"newShape": [-1, 2]}),
}


@pytest.mark.parametrize("op", FROM_THE_BACK)
def test_a_delegate_sees_negative_attributes_as_litert_leaves_them(op, tmp_path):
    inputs, outputs, table, fields = FROM_THE_BACK[op]
    model = tmp_path / "model.tflite"
    model.write_bytes(build(op, inputs, [plain("float32")] * outputs, table, **fields))
    (ours,), (theirs,) = seen_in_deputy(model, tmp_path), seen_in_litert(model, tmp_path)
    assert ours["attributes"] == theirs["attributes"]


def layouts():
    table_of = ctypes.CDLL(str(SPY)).table_of
    table_of.restype = ctypes.c_char_p
    codes = {name: code for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    return [(name, table_of(code).decode()) for name, code in codes.items() if table_of(code)]


ENUMERATIONS = re.compile("padding|mode|type|Type|combiner|algorithm|Format")


def value_for(name, default, position, turn, op):
    """Neighbours differ from each other, and each field from one turn to the next."""
    if isinstance(default, bool):
        return position == turn
    if name in ("container", "sharedName", "name"):
        return f"{name}{turn}"
    if name == "compositeAttributesFormat":
        return default
    if default is None:
        return [position + 1, turn + 1] * (2 if name == "padding" else 1)
    if name in ("idxOutType", "reduceFunction"):  # which take only some values
        return (2, 4)[turn % 2]
    if name.endswith("ubgraphIndex"):
        return 1 + (position + turn) % 2
    if name == "fusedActivationFunction":
        return turn % 4
    if re.search("[tT]ype$", name) and op != "LSH_PROJECTION" and name != "kernelType":
        return (position + turn) % 5
    return turn % 2 if ENUMERATIONS.search(name) else position + turn + 1


@pytest.mark.parametrize(("op", "table"), [entry for entry in layouts() if entry[0] != "STABLEHLO_CONCATENATE"])
def test_each_attribute_is_read_from_where_litert_puts_it(op, table, tmp_path):
    """LiteRT has no kernel for the one that is left out."""
    defaults = vars(getattr(schema, table + "T")())
    model, given = empty_model(), []
    graph = add_graph(model)
    for turn in range(max(len(defaults), 2)):
        fields = {name: value_for(name, value, i, turn, op) for i, (name, value) in enumerate(defaults.items())}
        add_node(model, graph, op, [], [add_tensor(model, graph, plain("float32"))], table, **fields)
        given.append({re.sub("[A-Z]", lambda m: "_" + m[0].lower(), name): value for name, value in fields.items()})
    add_graph(model), add_graph(model)
    (tmp_path / "model.tflite").write_bytes(pack(model))

    for fields, node in zip(given, seen_in_litert(tmp_path / "model.tflite", tmp_path, lazy="yes"), strict=True):
        seen = node["attributes"]
        for name, value in fields.items():
            if name != "composite_attributes_format":  # the struct lacks it
                assert (seen[name][: len(value)] if isinstance(value, list) else seen[name]) == value, name
