"""`deputy test`, on Deputy and on our own TFLite C library. tests/peer has the stock library and TensorFlow."""

import json
import math
import re
import shutil
import struct
from pathlib import Path

import pytest
from command import DIGITS, ROOT, deputy, refusal, report
from tiny_models import LOGISTIC, Tensor, chain, identity, indices, write

LIBRARY = ["--tflite", ROOT / "build/lib/libtensorflowlite_c.so"]
each_driver = pytest.mark.parametrize("driver", [[], LIBRARY], ids=["deputy", "tflite"])


def spec(*lines, model="identity.tflite"):
    """The first of `lines` is line 2."""
    Path("a.spec").write_text("\n".join([f"load_model: {model}", *lines, ""]))
    return "a.spec"


def entry(field, values, key="x"):
    return f'{field} {{ key: "{key}" value: "{values}" }}'


def echo(given, expected, *more):
    """The input is on line 3, and the output on line 4."""
    return spec("invoke {", entry("input", given), entry("output", expected), *more, "}")


def differences(*arguments):
    return json.loads(deputy("test", *arguments, "--json", status=1).stdout)["differences"]


def strings(*words):
    offsets = [4 * (len(words) + 2) + sum(map(len, words[:i])) for i in range(len(words) + 1)]
    return (struct.pack(f"<{len(words) + 2}i", len(words), *offsets) + b"".join(words)).hex()


def written(field, path="a.spec"):
    return re.findall(rf' {field} {{ key: "[^"]*" value: "([^"]*)"', Path(path).read_text())


@each_driver
def test_a_generated_spec_has_what_the_model_computes(driver):
    result = report("test", "a.spec", "--generate", "-m", chain(1), "--shape", "2,3", "--runs", 2, *driver)
    assert (result["inputs"], result["outputs"], result["invocations"]) == (["t0"], ["t1"], 2)
    shape, *given = written("input")
    assert [shape, *written("output_shape")] == ["2,3"] * 3
    assert given[0] != given[1]
    for inputs, outputs in zip(given, written("output"), strict=True):
        expected = [1 / (1 + math.exp(-float(x))) for x in inputs.split(",")]
        assert list(map(float, outputs.split(","))) == pytest.approx(expected, abs=1e-6)


def test_each_driver_replays_the_others_spec():
    for maker, checker in [(["-b", "reference"], LIBRARY), (LIBRARY, ["-b", "example,cpu"])]:
        deputy("test", "a.spec", "--generate", "-m", DIGITS, *maker)
        result = report("test", "a.spec", *checker)
        assert (result["invocations"], result["failed"], result["values"], result["unchecked"]) == (3, 0, 33, [])


def test_the_seed_decides_the_inputs():
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        deputy("test", name, "--generate", "-m", chain(1), "--seed", seed)
    assert written("input", "a") == written("input", "b") != written("input", "c")


@each_driver
@pytest.mark.parametrize(
    "dtype", ["float16", "float32", "float64", "int8", "uint16", "int64", "uint64", "bool", "complex64", "string"]
)
def test_every_type_is_written_exactly(dtype, driver):
    deputy("test", "a.spec", "--generate", "-m", identity(Tensor([2, 8], dtype)), *driver)
    assert written("input")[1:] == written("output")
    assert len(set(written("output"))) == 3
    assert written("output_type") == [dtype] * 3
    assert report("test", "a.spec", "--rtol", 0, "--atol", 0)["values"] == 48


def test_a_stored_spec_of_version_1_still_opens():
    Path("a.spec").write_text("""deputy_spec_version: 1
load_model: "chain.tflite"
init_state: "t0"
reshape {
  input { key: "t0" value: "1,2" }
}
invoke {
  id: "zeros"
  output { key: "t1" value: "0.5,0.5" }
  output_shape { key: "t1" value: "1,2" }
  output_type { key: "t1" value: "float32" }
}
""")
    chain(1)
    assert "passed 1 invocation: 2 values expected" in deputy("test", "a.spec").stdout


@pytest.mark.parametrize(
    ("dtype", "given", "expected", "message"),
    [
        ("float32", "1,100", "1,100.9", None),
        ("float32", "1,100", "1,101.1", "element 1 is 100, not 101.1 (1 of 2 values wrong)"),
        ("float32", "0,0", "0.00009,-0", None),
        ("float32", "0,0", "0.0002,1", "element 0 is 0, not 0.0002 (2 of 2 values wrong)"),
        ("float32", "nan,-inf", "NaN,-Infinity", None),
        ("float32", "nan,1", "1,1", "element 0 is nan, not 1"),
        ("float32", "1,1", "1,nan", "element 1 is 1, not nan"),
        ("float32", "1,1", "inf,1", "element 0 is 1, not inf"),
        ("float32", "inf,1", "-inf,1", "element 0 is inf, not -inf"),
        ("float32", "1,2", "1", "it has 2 values, not 1"),
        ("float32", "1,2", "1,2,3", "it has 2 values, not 3"),
        ("float32", "1,2", "", "it has 2 values, not 0"),
        ("int32", "+1000,2", "1000.000,2e0", None),
        ("int32", "1000,2", "1001,2", "element 0 is 1000, not 1001"),
        ("uint64", f"0,{2**64 - 1}", f"0,{2**64 - 2}", f"element 1 is {2**64 - 1}, not {2**64 - 2}"),
        ("bool", "true,0", "1,False", None),
        ("bool", "1,0", "1,1", "element 1 is 0, not 1"),
        ("complex64", "1+2j,3-4j", "1+2j,3+4j", "element 1 is -4, not 4, in its imaginary part"),
        ("string", strings(b"a", b""), strings(b"a", b""), None),
        ("string", strings(b"a", b"b\0c"), strings(b"a", b"b\0d"), "element 1 is 'b\0c', not 'b\0d'"),
    ],
)
def test_values_are_checked(dtype, given, expected, message):
    identity(Tensor([2], dtype))
    if message is None:
        assert report("test", echo(given, expected))["values"] == 2
    else:
        [difference] = differences(echo(given, expected))
        assert (difference["line"], difference["output"], difference["kind"]) == (4, "x", "values")
        assert difference["message"].startswith(message)


@each_driver
@pytest.mark.parametrize(("dtype", "same", "near", "far"), [("int8", 0.7, 1.1, 1.2), ("uint8", 10, 14, 15)])
def test_quantized_outputs_may_be_off_by_steps(dtype, same, near, far, driver):
    identity(Tensor([1], dtype, quantization=(0.1, 3)))
    deputy("test", echo(10, same), "--steps", 0, *driver)
    deputy("test", echo(10, near), *driver)
    deputy("test", echo(10, near), "--steps", 3, *driver, status=1)
    deputy("test", echo(10, far), *driver, status=1)


def test_tolerances_can_be_set():
    identity(Tensor([1]))
    assert report("test", echo(100, 100.5))["largest_error"] == 0.5
    deputy("test", "a.spec", "--rtol", 0.001, status=1)
    deputy("test", "a.spec", "--rtol", 0, "--atol", 0.5)
    for bad in ["nan", "inf", "-1"]:
        assert "tolerance" in refusal("test", "a.spec", f"--atol={bad}")


def test_shapes_and_types_are_checked():
    identity(Tensor([1, 2]))
    found = differences(echo("1,2", "1,2", entry("output_shape", "2,1"), entry("output_type", "int32")))
    assert {(each["line"], each["kind"], each["message"]) for each in found} == {
        (5, "shape", "its shape is [1, 2], not [2, 1]"),
        (6, "type", "its type is float32, not int32"),
    }


def test_inputs_keep_their_values_and_a_difference_stops_nothing():
    identity(Tensor([1]), Tensor([1], name=b"y"))
    steps = [
        'init_state: "x, y,"',
        f"invoke {{ {entry('input', 5)} }}",
        f'invoke {{ id: "wrong" {entry("output", 0)} }}',
        f"invoke {{ {entry('output', 5)} }}",
        "init_state: x",
        f"invoke {{ {entry('output', 0)} }}",
    ]
    assert deputy("test", spec(*steps), status=1).stdout.splitlines() == [
        "a.spec: line 4: invocation wrong, output 'x': element 0 is 5, not 0 (1 of 1 value wrong)",
        "no values are expected of 'y'",
        "identity.tflite on deputy failed 1 of 4 invocations: 3 values expected, largest error 5",
    ]


@each_driver
def test_signatures(driver):
    tensors = [Tensor([-1], name=name).table() for name in (b"t0", b"t1", b"t2")]
    nodes = [{0: 0, 1: indices(i), 2: indices(i + 1)} for i in range(2)]
    keys = {b"once": 1, b"twice": 2}
    signatures = [{0: [{0: b"x", 1: 0}], 1: [{0: b"y", 1: output}], 2: key} for key, output in keys.items()]
    model = write(Path("two.tflite"), {0: tensors, 1: indices(0), 2: indices(1, 2), 3: nodes}, [LOGISTIC], signatures)
    assert "it has 'once', 'twice'" in refusal("test", "a.spec", "--generate", "-m", model, *driver)
    deputy("test", "a.spec", "--generate", "-m", model, "--signature", "twice", "--shape", "t0=5", *driver)
    assert report("test", "a.spec", *driver)["values"] == 15
    assert len(differences("a.spec", "--signature", "once", *driver)) == 3
    assert "--shape 1,5: " in refusal(
        "test", "b.spec", "--generate", "-m", model, "--signature", "once", "--shape", "1,5", *driver
    )


@each_driver
def test_names_that_a_spec_cannot_hold_become_positions(driver):
    model = identity(*(Tensor([1], name=name) for name in [b"a", b"a", b"", b'"', b"\xff\n", b"a:0 {b}"]))
    assert report("test", "a.spec", "--generate", "-m", model)["inputs"] == ["#0", "#1", "#2", "#3", "#4", "a:0 {b}"]
    assert report("test", "a.spec", *driver)["values"] == 18


TIDY = 'load_model: "chain.tflite"\ninvoke {\n  input { key: "t0" value: "0,0,0,9" }\n  output { key: "t1" value: "0.5,0.5,0.5,1" }\n}\n'  # noqa: E501


@pytest.mark.parametrize(
    "text",
    [
        TIDY.replace("\n", "\r\n").encode("utf-8-sig"),
        TIDY.encode("utf-16"),
        TIDY.replace(",", " ,\t").replace(': "', ' : " ').encode(),
        TIDY.replace('" }', ', " };').replace('" value', '", value').encode(),
        TIDY.replace(",", ",\r\n").rstrip().encode(),
        TIDY.replace('"', "").replace("invoke", "# a note\ninvoke:").encode(),
    ],
    ids=["windows", "utf-16", "spaces", "trailing", "wrapped", "bare"],
)
def test_untidy_text_is_read_as_meant(text):
    chain(1)
    Path("a.spec").write_bytes(text)
    result = report("test", "a.spec")
    assert result["values"] == 4
    assert result["largest_error"] == pytest.approx(1 - 1 / (1 + math.exp(-9)), rel=0.01)


@pytest.mark.parametrize(
    ("dtype", "given", "cause"),
    [
        ("float32", "1,2,3", "3 values given, but float32[2] has 2"),
        ("float32", "", "0 values given"),
        ("float32", "1,,2", "value 2 is ''"),
        ("float32", "1 2", "value 1 is '1 2', which is not of type float32"),
        ("float32", "1,1e39", "value 2 is '1e39'"),
        ("int32", "1,2.5", "value 2 is '2.5', which is not of type int32"),
        ("int32", "nan,1", "value 1 is 'nan'"),
        ("uint8", "1,256", "value 2 is '256'"),
        ("uint64", "-1,1", "value 1 is '-1'"),
        ("bool", "1,2", "value 2 is '2'"),
        ("complex64", "1+2j,3", "value 2 is '3'"),
        ("string", "hi", "strings are written as pairs of hex digits"),
        ("string", "09000000", "its 4 bytes do not hold 9 strings"),
        ("string", strings(b"a"), "1 value given"),
    ],
)
def test_a_bad_value_list_gives_the_line_and_the_cause(dtype, given, cause):
    identity(Tensor([2], dtype))
    assert f"a.spec: line 3: input 'x': {cause}" in refusal("test", echo(given, given))


GIVEN, EXPECTED = entry("input", 1), entry("output", 1)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "the spec checks nothing"),
        (["invoke {", GIVEN, "}"], "the spec checks nothing"),
        (["invoke {", EXPECTED, "}"], "line 2: input 'x' has no value"),
        (["invoke {", entry("input", 1, "z"), EXPECTED, "}"], "line 3: the model has no input 'z'; it has 'x'"),
        (["invoke {", GIVEN, entry("output", 1, "z"), "}"], "line 4: the model has no output 'z'; it has 'x'"),
        (["invoke {", GIVEN, entry("ouput", 1), "}"], "line 4: 'ouput' is not a field here"),
        (["invoke {", GIVEN, EXPECTED, EXPECTED, "}"], "line 5: output 'x' is given twice"),
        (["invoke {", GIVEN, entry("output", "one"), "}"], "line 4: output 'x': value 1 is 'one'"),
        (["invoke {", GIVEN, entry("output", "1,1"), entry("output_shape", 1), "}"], "line 4: output 'x': 2 values"),
        (["invoke {", GIVEN, entry("output_type", "real"), "}"], "line 4: output 'x': 'real' is not a type"),
        (["invoke {", GIVEN, 'output { key: "x" }', "}"], "line 4: 'output' has no value"),
        (["invoke {", 'input { key: "x" value: "1 }', EXPECTED, "}"], "line 3: a quote is never closed"),
        (["invoke {", GIVEN, EXPECTED], "line 2: this block is never closed"),
        (["invoke {", GIVEN, EXPECTED, "}", "}"], "line 6: '}' stands where"),
        (["reshape {", entry("input", -1), "} invoke {", EXPECTED, "}"], "line 3: input 'x': '-1'"),
        (["init_state: z", "invoke {", EXPECTED, "}"], "line 2: the model has no input 'z'"),
        (["load_model: other.tflite"], "line 2: 'load_model' is given twice"),
        (["deputy_spec_version: 2"], "line 2: the spec has version 2"),
    ],
)
def test_a_bad_spec_gives_the_line_and_the_cause(lines, cause):
    identity(Tensor([1]))
    assert f"a.spec: {cause}" in refusal("test", spec(*lines))


def test_a_spec_moves_with_its_model():
    Path("old/specs").mkdir(parents=True)
    deputy("test", "old/specs/a.spec", "--generate", "-m", shutil.move(chain(1), "old"))
    Path("old").rename("new")
    assert report("test", "new/specs/a.spec")["model"] == "new/specs/../chain.tflite"


def test_bad_usage_loses_nothing():
    model = chain(1)
    before = model.read_bytes()
    assert "is not a spec" in refusal("test", model, "--generate", "-m", model)
    assert model.read_bytes() == before
    assert "is not a spec" in refusal("test", model)
    assert "requires --model" in refusal("test", "a.spec", "--generate")
    assert "cannot load ./absent.so" in refusal("test", "a.spec", "--tflite", "absent.so")
    assert "does not have TensorFlow's C API" in refusal("test", "a.spec", "--tensorflow", LIBRARY[1])
    assert not Path("a.spec").exists()
