"""Our library in place of a stock one: under the same program, under a real client, and as a real delegate's host."""

import json
import os
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from stock import OURS, STOCK, TEST_PLUGINS, public_models

from runtimes import ROOT

ONE_STEP = 1 / 256  # of a probability


def python(script, *arguments, **environment):
    """What the script leaves in `result`, from a process of its own."""
    whole = f"import pickle, sys\n{script}\nsys.stdout.buffer.write(pickle.dumps(result))"
    command = [sys.executable, "-c", whole, *map(str, arguments)]
    return pickle.loads(subprocess.check_output(command, cwd=ROOT / "scripts", env=os.environ | environment))


def test_the_c_api_tests_pass_on_the_stock_library_too():
    suites = "Library.*:Rules.*:Delegate.*:Kernel.*:Opaque.*:Common.*:Interpreter.*:Telemetry.*"
    environment = os.environ | {"LD_LIBRARY_PATH": str(STOCK.parent), "DEPUTY_EXPECT_STOCK": "1"}
    result = subprocess.run(
        [ROOT / "build/tests/c_api_test", f"--gtest_filter={suites}"], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout
    assert int(re.search(r"PASSED  \] (\d+) tests", result.stdout)[1]) >= 50


# Noise would leave every probability at 0, so the script climbs towards a wake word, once, on the stock library.
WAKE = """
import ctypes, numpy as np
from pymicro_wakeword import MicroWakeWord, Model
detector = MicroWakeWord.from_builtin(Model(sys.argv[1]), libtensorflowlite_c_path=sys.argv[2])
detector.lib.TfLiteVersion.restype = ctypes.c_char_p

def listen(features):
    detector.reset()
    return np.array([detector.process_streaming_prob(frame.reshape(1, 1, -1)) for frame in features])
"""

CLIMB = """
random = np.random.default_rng(0)
stretch = lambda coarse: np.kron(coarse, np.ones((6, 4)))
best, score = None, -1
for _ in range(6000):
    trial = random.uniform(0, 24, (25, 10))
    if score > 0:
        trial = np.where(random.random(trial.shape) < 0.04, trial, best)
    if (heard := listen(stretch(trial))).max() >= score:
        best, score = trial, heard.max()
    if score > 0.9:
        break
result = stretch(best), listen(stretch(best)), detector.lib.TfLiteVersion()
"""

WITH_XNNPACK = """
detector.lib.TfLiteXNNPackDelegateCreate.restype = ctypes.c_void_p
delegate = ctypes.c_void_p(detector.lib.TfLiteXNNPackDelegateCreate(None))
assert detector.lib.TfLiteInterpreterModifyGraphWithDelegate(ctypes.c_void_p(detector.interpreter), delegate) == 0
detector.reset = lambda: None
"""


@pytest.mark.parametrize("word", ["okay_nabu", "hey_jarvis", "hey_mycroft", "alexa"])
def test_a_wake_word_detector_hears_the_same(word, tmp_path):
    features, expected, stock_version = python(WAKE + CLIMB, word, STOCK)
    np.save(tmp_path / "features.npy", features)
    replay = "result = listen(np.load(sys.argv[3])), detector.lib.TfLiteVersion()"
    heard, version = python(WAKE + replay, word, OURS, tmp_path / "features.npy")

    assert b"deputy" in version
    assert b"deputy" not in stock_version
    assert expected.max() > 0.5
    # A step in an early layer grows. The stock library's own two sets of kernels show by how much.
    other, _ = python(WAKE + WITH_XNNPACK + replay, word, STOCK, tmp_path / "features.npy")
    np.testing.assert_allclose(heard, other, atol=ONE_STEP)
    np.testing.assert_allclose(heard, expected, atol=np.abs(other - expected).max() + ONE_STEP)


ON_ITS_OWN = """
import ctypes, runtimes
c = runtimes.deputy_library()
c.TfLiteXNNPackDelegateCreate.restype, c.TfLiteVersion.restype = ctypes.c_void_p, ctypes.c_char_p
runtime = runtimes.Deputy(sys.argv[1])
delegate = ctypes.c_void_p(c.TfLiteXNNPackDelegateCreate(None))
assert c.TfLiteInterpreterModifyGraphWithDelegate(ctypes.c_void_p(runtime._handle), delegate) == 0
inputs = runtimes.random_inputs(runtime.input_specs())
result = inputs, runtimes.run(runtime, inputs), c.TfLiteVersion()
"""


@pytest.mark.parametrize("model", public_models("real/mlperf_*", "real/mp_face_detect_short_fp16"))
def test_googles_xnnpack_delegate_gives_on_our_host_what_it_gives_on_its_own(model, tmp_path):
    inputs, expected, version = python(ON_ITS_OWN, model, DEPUTY_LIB=str(STOCK))
    assert b"deputy" not in version

    np.save(tmp_path / "input.npy", inputs[0])
    choice = f"'{TEST_PLUGINS / 'libstock_xnnpack.so'}':library='{STOCK}':required=true"

    def deputy(command, *arguments):
        return json.loads(
            subprocess.check_output(
                [ROOT / "build/bin/deputy", command, model, "--backends", choice, "--json", *arguments]
            )
        )

    heavy = [node for node in deputy("plan")["nodes"] if "CONV" in node["op"] or node["op"] == "FULLY_CONNECTED"]
    assert {node["backend"] for node in heavy} == {"libstock_xnnpack.so"}
    assert deputy("run", "--input", tmp_path / "input.npy", "--output", tmp_path / "outputs.npz")["events"] == []
    for ours, theirs in zip(np.load(tmp_path / "outputs.npz").values(), expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)
