"""Runs the code in the README and the guides, as it stands there."""

import importlib.util
import json
import sys
from collections import Counter
from pathlib import Path

import pytest
from command import ROOT
from shell import FENCED, samples, sh
from signature_models import signatures, update
from tiny_models import Tensor, identity

pytestmark = pytest.mark.usefixtures("workspace")

TENSORFLOW_MODELS = """
import pathlib, tensorflow as tf
module = tf.Module()
spec = tf.TensorSpec([None, 12, 12, 3], name="image")
module.run = tf.function(lambda image: {"y": tf.tanh(image)}, input_signature=[spec])
tf.saved_model.save(module, "saved_model", module.run)
pathlib.Path("net.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model("saved_model").convert())
with tf.Graph().as_default() as graph:
    tf.reduce_sum(tf.compat.v1.placeholder(tf.float32, [1, None], "x"))
pathlib.Path("frozen.pb").write_bytes(graph.as_graph_def().SerializeToString())
"""


def test_no_sample_is_new_to_these_tests():
    """test_packages.py runs install.md's commands, and test_bring_up.py the sharded run."""
    guides = [
        path
        for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        if path.stem not in ("contributing", "development", "performance")
    ]
    found = {path.stem: Counter(kind for kind, _ in FENCED.findall(path.read_text())) for path in guides}
    assert {page: kinds for page, kinds in found.items() if kinds} == {
        "README": {"sh": 5, "cpp": 1, "python": 1},
        "architecture": {"mermaid": 1},
        "bring-up": {"sh": 4},
        "c-api": {"sh": 1, "c": 1},
        "compiled-model": {"python": 2},
        "gpu": {"sh": 1, "c": 1, "cpp": 1},
        "install": {"sh": 2, "cmake": 1},
        "memory": {"cpp": 1},
        "plugins": {"sh": 1, "cpp": 1, "cmake": 2},
        "python": {"sh": 1, "c": 1, "python": 4},
        "quantize": {"sh": 2, "python": 1, "cpp": 1},
        "runtime": {"cpp": 1},
        "testing": {"sh": 2, "cpp": 1},
        "tflite": {"sh": 2, "python": 2},
    }


def python(code):
    return sh('python -W error::RuntimeWarning -c "$CODE"', CODE=code)


def write_decoder():
    graphs = {key: (*update(count)[:3], {"cache": 3}) for key, count in [("prefill", 3), ("decode", 1)]}
    Path("decoder.tflite").write_bytes(signatures(**graphs))


def without_large_cases(script):
    return script.replace(" conform ./", " conform --exclude large ./")


def test_commands_and_the_c_api():
    Path("app.c").write_text(samples("docs/c-api.md", "c")[0])
    assert 0 < float(sh(samples("docs/c-api.md", "sh")[0])) < 1
    start, *others = samples("README.md", "sh")
    assert "three" in sh(start.replace("./dev test", ": which is running"))
    for script in (
        others + samples("docs/tflite.md", "sh") + samples("docs/gpu.md", "sh") + samples("docs/quantize.md", "sh")
    ):
        assert sh(without_large_cases(script))


def test_compiled_model():
    first, cache = samples("docs/compiled-model.md", "python")
    assert len(python(first).strip("[]\n").split()) == 10
    write_decoder()
    assert "[1. 1. 1. 1. 1. 1. 1. 1. 0. 0. 0. 0. 0. 0. 0. 0.]" in python(cache)


def test_python():
    first, plans, checks, custom = samples("docs/python.md", "python")
    assert python(first).startswith("[[")
    assert "vulkan ['CONV_2D'" in python(plans)
    Path("test_mine.py").write_text(checks)
    assert "2 passed" in sh("python -m pytest -p no:cacheprovider test_mine.py")
    Path("mine.c").write_text(samples("docs/python.md", "c")[0])
    sh(samples("docs/python.md", "sh")[0])
    assert "operator: 1 of 1 nodes" in python(custom)
    assert "vulkan" in python(samples("README.md", "python")[0])

    images = "import numpy; images = numpy.linspace(-1, 1, 1024).reshape(4, 16, 16)\n"
    assert "signal to noise" in python(images + samples("docs/quantize.md", "python")[0])

    wake_word, in_litert = samples("docs/tflite.md", "python")
    assert "libtensorflowlite_c" in python(wake_word + "print(detector.lib)")
    assert "DELEGATE" in python(in_litert + "print(interpreter._get_ops_details())")


def test_from_the_example_to_a_passing_run_and_a_custom_operator(prefix, monkeypatch):
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(prefix))
    start, matrix, _, diff = samples("docs/bring-up.md", "sh")
    assert "conforms" in sh(without_large_cases(start), DEPUTY=prefix)
    Path("libdeputy_mine.so").symlink_to("mine/libdeputy_mine.so")
    assert "mine" in sh(samples("docs/plugins.md", "sh")[0])
    sh(diff)
    sh(f"{matrix.strip()} --filter FULLY_CONNECTED")
    assert "FULLY_CONNECTED" in Path("support.csv").read_text()
    python("from ai_edge_litert.interpreter import load_delegate; load_delegate('./libdeputy_mine.so')")

    Path("mine/CMakeLists.txt").write_text("".join(samples("docs/plugins.md", "cmake")))
    Path("mine/twice.cc").write_text(samples("docs/plugins.md", "cpp")[0])
    sh("cmake -B mine/build -DCMAKE_BUILD_TYPE= mine && cmake --build mine/build")  # as that page has it
    sh("deputy run model.tflite --backends mine/build/lib/deputy/libdeputy_mine.so:required=true")
    report = json.loads(sh("deputy run twice.tflite --load mine/build/libtwice.so --registerer register_twice --json"))
    assert report["outputs"][0]["max"] != 0


def test_programs_against_the_moved_install_and_tensorflow(prefix):
    sh('python -c "$CODE"', CODE=TENSORFLOW_MODELS)
    for script in samples("docs/testing.md", "sh"):
        assert sh(script.replace("python3.11", f"python3.{sys.version_info.minor}"))

    program = Path(__file__).with_name("samples.cc.in").read_text()
    for name, page, language in [
        ("README", "README.md", "cpp"),
        ("RUNTIME", "docs/runtime.md", "cpp"),
        ("MEMORY", "docs/memory.md", "cpp"),
        ("TESTING", "docs/testing.md", "cpp"),
        ("QUANTIZE", "docs/quantize.md", "cpp"),
        ("GPU_CPP", "docs/gpu.md", "cpp"),
        ("GPU_C", "docs/gpu.md", "c"),
    ]:
        program = program.replace(f"@{name}@", samples(page, language)[0])
    Path("app.cc").write_text(program)
    plugin = prefix / "lib/deputy/libdeputy_opencl.so"
    ours = "Deputy::drivers Deputy::quantize Deputy::c Deputy::tflite_api"
    more = f"target_link_libraries(app PRIVATE {ours} OpenCL {plugin})"
    Path("CMakeLists.txt").write_text(samples("docs/install.md", "cmake")[0] + more)
    write_decoder()
    identity(Tensor([1, -1], "int32"), aliases=[b"tokens"], key=b"decode")
    library = Path(importlib.util.find_spec("tensorflow").origin).with_name("libtensorflow_cc.so.2")
    printed = sh(
        f"cmake -B out -G Ninja . >&2 && ninja -C out >&2 && out/app '{library}'",
        CMAKE_PREFIX_PATH=prefix,
        DEPUTY_PLUGIN_PATH=prefix / "lib/deputy",
    )
    assert 0 < float(printed) < 1
