"""`deputy test` with a stock TFLite library, and with TensorFlow itself."""

import importlib.util
import json
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from stock import STOCK, public_models
from test_stock_library import python

from runtimes import ROOT

TIGHT = ["--rtol", 1e-5, "--atol", 1e-5]
LAYERS = ["--input-layer", "image=x", "--input-layer", "hint=h:0"]
LAYERS += ["--output-layer", "features=Identity", "--output-layer", "scores=Identity_1:0"]
SOURCES = {"SavedModel": ["--model", "saved"], "GraphDef": ["--model", "frozen.pb", *LAYERS]}


def deputy_test(*arguments, status=0):
    """The report, or the message of a refusal."""
    command = [ROOT / "build/bin/deputy", "test", *map(str, arguments), "--json"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr if status == 2 else json.loads(result.stdout)


def entry(field, key, values):
    return f'{field} {{ key: "{key}" value: "{",".join(map(str, np.ravel(values)))}" }}\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("tensorflow")
    subprocess.run([sys.executable, Path(__file__).with_name("tensorflow_models.py"), path], check=True)
    return path


@pytest.fixture
def tensorflow(folder, monkeypatch):
    """The options that choose it. The test works beside the models."""
    monkeypatch.chdir(folder)
    return ["--tensorflow", Path(importlib.util.find_spec("tensorflow").origin).with_name("libtensorflow_cc.so.2")]


def tamper():
    """Moves one weight of the last layer, and leaves a valid model."""
    data = bytearray(Path("net.tflite").read_bytes())
    model = schema.Model.GetRootAs(data)
    tensors = map(model.Subgraphs(0).Tensors, range(model.Subgraphs(0).TensorsLength()))
    [weights] = [tensor for tensor in tensors if np.array_equal(tensor.ShapeAsNumpy(), [4, 7])]
    model.Buffers(weights.Buffer()).DataAsNumpy().view("<f4")[3] += 0.25
    Path("tampered.tflite").write_bytes(data)
    return "tampered.tflite"


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_a_converted_keras_model_agrees_with_tensorflow_and_a_tampered_one_does_not(source, tensorflow):
    shapes = ["--shape", "image=5,12,12,3", "--shape", "hint=5,5"]
    deputy_test("net.spec", "--generate", *tensorflow, *source, *shapes, "--for", "net.tflite")
    for driver in [["-b", "cpu"], ["-b", "reference"], ["--tflite", STOCK]]:
        result = deputy_test("net.spec", *driver, *TIGHT)
        assert (result["model"], result["values"], result["unchecked"]) == ("net.tflite", 3 * 5 * (4 + 7), [])
        result = deputy_test("net.spec", "--model", tamper(), *driver, status=1)
        assert {difference["output"] for difference in result["differences"]} == {"scores"}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_tensorflow_replays_what_deputy_generates(source, tensorflow):
    deputy_test("net.spec", "--generate", "--model", "net.tflite")
    assert deputy_test("net.spec", *tensorflow, *source, *TIGHT)["values"] == 3 * (4 + 7)
    deputy_test("net.spec", "--generate", "--model", tamper())
    assert deputy_test("net.spec", *tensorflow, *source, status=1)["failed"] > 0


def test_the_driver_computes_what_keras_does(tensorflow):
    with np.load("keras.npz") as arrays:
        shapes = [entry("input", name, arrays[name].shape) for name in ("image", "hint")]
        values = [entry("input", name, arrays[name]) for name in ("image", "hint")]
        values += [entry("output", name, arrays[name]) for name in ("scores", "features")]
    Path("keras.spec").write_text(f"load_model: saved reshape {{ {''.join(shapes)} }} invoke {{ {''.join(values)} }}")
    assert deputy_test("keras.spec", *tensorflow, *TIGHT)["values"] == 2 * (4 + 7)


def one_string(text):
    return (struct.pack("<3i", 1, 12, 12 + len(text)) + text).hex()


LONG = b"too long to be stored inside its own TF_TString"
CALLS = {
    "count": [(2**40, 2**40), (1, 2**40 + 1)],
    "shout": [(one_string(text), one_string(text.upper())) for text in (b"hi", LONG)],
    "bool": [("true,false", "1,0")],
    "complex64": [("1+2j,3-4j", "1,3")],
    "complex128": [("1+2j,3-4j", "1,3")],
    **{name: [("-1.5,2", "-1.5,2")] for name in ["float16", "bfloat16", "float64"]},
    **{f"int{bits}": [(f"-{2 ** (bits - 1)},1",) * 2] for bits in [8, 16, 32]},
    **{f"uint{bits}": [(f"{2 ** (bits - 1)},1",) * 2] for bits in [8, 16, 32, 64]},
}


@pytest.mark.parametrize("key", CALLS)
def test_signatures_of_each_type(key, tensorflow):
    calls = [f"invoke {{ {entry('input', 'x', x)} {entry('output', 'y', y)} }}" for x, y in CALLS[key]]
    Path("one.spec").write_text("\n".join(["load_model: signatures/saved_model.pb", f"signature: {key}", *calls]))
    assert deputy_test("one.spec", *tensorflow, "--rtol", 0, "--atol", 0)["invocations"] == len(calls)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-m", "signatures"], "no signature 'serving_default'; it has 'bfloat16', 'bool', "),
        (["-m", "saved", "--shape", "hint=1,6"], "input 'hint' takes [-1, 5], not [1, 6]"),
        (["-m", "saved", "--shape", "hint=2,5"], "TensorFlow cannot run the model: "),
        (["-m", "."], "cannot load . as a SavedModel"),
        (["-m", "net.tflite"], "cannot read net.tflite as a binary GraphDef"),
        (["-m", "frozen.pb"], "its output layers must be named"),
        (["-m", "frozen.pb", "--output-layer", "absent"], "the graph has no node 'absent'"),
        (["-m", "frozen.pb", "--output-layer", "Identity:1"], "node 'Identity' has 1 output"),
    ],
)
def test_what_tensorflow_refuses_is_explained(arguments, cause, tensorflow):
    assert cause in deputy_test("bad.spec", "--generate", *tensorflow, *arguments, status=2)


def test_strings_pass_through_every_driver(tensorflow):
    arguments = ["-m", "signatures", "--signature", "pick", "--for", "pick.tflite"]
    deputy_test("pick.spec", "--generate", *tensorflow, *arguments)
    for driver in [[], ["--tflite", STOCK]]:
        assert deputy_test("pick.spec", *driver)["values"] == 3 * 2


def test_a_graph_defs_inputs_default_to_its_placeholders(tensorflow):
    result = deputy_test("net.spec", "--generate", *tensorflow, "-m", "frozen.pb", "--output-layer", "Identity")
    assert (sorted(result["inputs"]), result["outputs"]) == (["h", "x"], ["Identity"])


@pytest.mark.parametrize("model", [ROOT / "demo/digits.tflite", *public_models("real/mlperf_*_f32")])
def test_the_stock_library_and_deputy_replay_each_other(model, tmp_path):
    stock, ours = ["--tflite", STOCK], ["--backends", "cpu"]
    for maker, checker in [(stock, ours), (ours, stock)]:
        deputy_test(tmp_path / "a.spec", "--generate", "--model", model, *maker)
        result = deputy_test(tmp_path / "a.spec", *checker)
        assert result["values"] > 0
        assert result["unchecked"] == []


def test_the_stock_librarys_own_words_are_passed_on(tmp_path):
    arguments = ["--generate", "--tflite", STOCK, "-m", ROOT / "demo/digits.tflite", "--shape", "1,16"]
    message = deputy_test(tmp_path / "a.spec", *arguments, status=2)
    assert "the TFLite library cannot allocate tensors: " in message
    assert "(CONV_2D) failed to prepare" in message


DIRECTLY = """
import numpy as np, runtimes
runtime = runtimes.Deputy(sys.argv[1])
[value] = runtimes.random_inputs(runtime.input_specs())
result = runtimes.run(runtime, [np.load(sys.argv[2]).astype(value.dtype).reshape(value.shape)])
"""


# The library's int8 kernels round unlike the reference ones, and layers grow that, so it is held to itself.
@pytest.mark.parametrize("model", public_models("real/mlperf_*_int8"))
def test_a_quantized_spec_has_exactly_what_the_stock_library_computes(model, tmp_path):
    deputy_test(tmp_path / "a.spec", "--generate", "--model", model, "--tflite", STOCK, "--runs", 1)
    _, given, written, *_ = re.findall(r'value: "(.*)"', (tmp_path / "a.spec").read_text())
    np.save(tmp_path / "input.npy", np.array(given.split(","), int))
    [stored] = python(DIRECTLY, model, tmp_path / "input.npy", DEPUTY_LIB=str(STOCK))
    graph = schema.Model.GetRootAs(model.read_bytes()).Subgraphs(0)
    quantization = graph.Tensors(graph.Outputs(0)).Quantization()
    real = (stored.ravel().astype(int) - quantization.ZeroPoint(0)) * quantization.Scale(0)
    np.testing.assert_array_equal(np.array(written.split(","), "float32"), real.astype("float32"))
