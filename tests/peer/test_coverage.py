"""What the comparisons with LiteRT covered. These tests run last, and only when all of those have run."""

import re
from collections import defaultdict

import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from ledger import LEDGER, listed_operators
from test_reference_types import is_faulty

from runtimes import ROOT

pytestmark = pytest.mark.usefixtures("whole_run")

# LiteRT has these only inside XNNPACK, which encodes the taps in its own way. test_reference_images.py uses NumPy.
NOT_IN_LITERT = ["MaxPoolingWithArgmax2D", "MaxUnpooling2D"]

UNCOMPARED_FORMS = {
    "LiteRT does not write the output": r"NOT_EQUAL int16 .*",
    "LiteRT lacks it, and is given the same numbers as uint8": r"TFLite_Detection_PostProcess qint8 .*",
    "only a dense input can have these, and LiteRT takes none": r"DENSIFY (string|u?int[24]) .*",
    "LiteRT fails on the memory of strings; the movement tests use serial numbers": r"PAD(V2)? string .*",
}

UNCOMPARED_VALUES = {
    "the format's marks for a missing value": r".* (type UNKNOWN|reduceFunction UNSUPPORTED)",
    "both refuse these": r"(L2_NORMALIZATION|CONCATENATION) fusedActivationFunction (?!NONE).*",
    "Deputy refuses it": r"FULLY_CONNECTED quantSpec",
    "these are among the differences": r"FAKE_QUANT narrowRange|\w*LSTM fusedActivationFunction NONE",
    "only recurrent operators have these": r"(?!\w*(LSTM|RNN|SVDF) ).* fusedActivationFunction (TANH|SIGN_BIT)",
}


def assert_exempt(missing, exemptions):
    """An exemption that nothing needs is an error too."""
    for reason, pattern in exemptions.items():
        assert any(re.fullmatch(pattern, item) for item in missing), f"no longer needed: {reason}"
    unexplained = sorted(item for item in missing if not re.fullmatch("|".join(exemptions.values()), item))
    assert not unexplained, "not compared:\n" + "\n".join(unexplained)


def test_count():
    assert len(LEDGER.single_operator_models) >= 5000


def test_operators():
    in_tables, in_runtime = listed_operators()
    assert sorted({*in_tables, *in_runtime} - {node.op for node in LEDGER.nodes}) == NOT_IN_LITERT


def test_types(examples):
    missing = set()
    for op in examples.keys() - NOT_IN_LITERT:
        compared = {node.form(*examples[op][0].roles) for node in LEDGER.nodes if node.op == op}
        missing |= {example.form for example in examples[op]} - compared - LEDGER.beyond_litert
    assert_exempt({form for form in missing if not is_faulty(form)}, UNCOMPARED_FORMS)


def enumerated_fields():
    """The names of the values of each field whose type is an enumeration. Element types are tested as types."""
    text = "".join(path.read_text() for path in (ROOT / "core/format/schema").glob("*options.fbs"))
    enumerations = {name: re.findall(r"\w+", body) for name, body in re.findall(r"enum (\w+)[^{]*\{([^}]*)", text)}
    return {
        (table, field.replace("_", "")): enumerations[kind]
        for table, body in re.findall(r"table (\w+) \{([^}]*)", text)
        for field, kind in re.findall(r"(\w+): (\w+)", body)
        if kind in enumerations
    }


def test_attributes(examples):
    seen, enumerated, missing = defaultdict(set), enumerated_fields(), set()
    nodes = LEDGER.nodes | {some[0].node for some in examples.values()}
    for node in LEDGER.nodes:
        for name, value in node.options:
            seen[node.op, name].add(value)
    for op, table in {(node.op, node.table) for node in nodes if node.table}:
        for name, default in vars(getattr(schema, table + "T")()).items():
            if names := enumerated.get((table, name.lower())):
                missing |= {f"{op} {name} {value}" for i, value in enumerate(names) if i not in seen[op, name]}
            elif not seen[op, name] - {default, (), b""}:
                missing.add(f"{op} {name}")
    assert_exempt(missing, UNCOMPARED_VALUES)


def test_custom_options(examples):
    """Each takes two values. Those of Convolution2DTransposeBias are a struct of three integers."""

    def options(node):
        if node.op == "Convolution2DTransposeBias":
            return enumerate(memoryview(node.custom_options).cast("i"))
        return flexbuffers.Loads(node.custom_options).items()

    seen = defaultdict(set)
    for node in (node for node in LEDGER.nodes if node.custom_options):
        for name, value in options(node):
            seen[node.op, name].add(repr(value))
    custom = [some[0].node for op, some in examples.items() if some[0].node.custom_options and op not in NOT_IN_LITERT]
    assert [(node.op, name) for node in custom for name, _ in options(node) if len(seen[node.op, name]) < 2] == []
