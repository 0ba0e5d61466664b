"""What `conform` and `fuzz` give a user who wants to see a fault again."""

import json
import shlex
from pathlib import Path

import numpy as np
from command import ROOT, deputy, refusal

import deputy as runtime

PLUGIN = ROOT / "build/tests/tools/conformance/plugins/libdeputy_faulty.so"


def faulty(fault):
    return f"'{PLUGIN}':fault={fault}"


def replay(model, backends):
    """For each saved invoke, whether the backends give its expected outputs."""
    interpreter = runtime.Interpreter(str(model), backends=backends)
    earlier = len(list(model.parent.glob(f"{model.stem}.invoke*.inputs.npz")))
    is_right = []
    for part in [f".invoke{number + 1}" for number in range(earlier)] + [""]:
        inputs = np.load(model.with_suffix(f"{part}.inputs.npz")).values()
        for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.resize_tensor_input(details["index"], value.shape)
        interpreter.allocate_tensors()
        for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(details["index"], value)
        interpreter.invoke()
        (expected,) = np.load(model.with_suffix(f"{part}.expected.npz")).values()
        is_right.append(np.array_equal(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]), expected))
    return is_right


def test_a_fault_in_a_models_state_is_saved_with_the_invokes_before_it():
    backend = faulty("forgotten_state")
    deputy("conform", backend, "--filter", "SVDF/float32/rank/2/memory/4", "--reproducers", "out", status=1)
    (model,) = Path("out").glob("*.tflite")
    assert replay(model, "reference") == [True, True]
    assert replay(model, f"{backend}:verify=0") == [True, False]


def test_a_crash_is_saved_with_all_invokes():
    deputy("conform", faulty("exit"), "--filter", "TANH/float32/rank/1", "--reproducers", "out", status=1)
    assert replay(Path("out/TANH-float32-rank-1.tflite"), "reference") == [True, True]


def test_a_limit_is_spread_over_operators_and_types_and_is_told():
    arguments = ("conform", faulty("ignored_alpha"), "--filter", "LEAKY_RELU", "--json")
    result = deputy(*arguments, "--reproducers", "all", status=1)
    failed = [case for case in json.loads(result.stdout)["cases"] if case["result"] == "failed"]
    assert (len(list(Path("all").glob("*.tflite"))), result.stderr) == (len(failed), "")

    types = sorted({case["types"] for case in failed})
    assert len(failed) > len(types) > 1
    result = deputy(*arguments, "--reproducers", "some", "--max-reproducers", len(types), status=1)
    assert sorted(path.name.split("-")[1] for path in Path("some").glob("*.tflite")) == types
    assert f"saves {len(types)} of the {len(failed)} faults" in result.stderr


def test_the_line_that_repeats_a_graph_carries_the_aim():
    backend = faulty("wrong_when_fused")
    arguments = (
        "fuzz",
        backend,
        "--claimed",
        "--ops",
        "CONV_2D,ADD",
        "--types",
        "float32",
        "--graphs",
        4,
        "--nodes",
        6,
    )
    flags = shlex.split(deputy(*arguments, status=1).stdout.partition("to repeat one:")[2])
    assert flags[-4:] == ["--types", "float32", "--ops", "ADD,CONV_2D"]
    first, again = (
        json.loads(deputy(*each, "--json", status=1).stdout) for each in (arguments, ("fuzz", backend, *flags))
    )
    assert again["findings"] == first["findings"][:1]
    assert again["aim"] == {"float32": ["ADD", "CONV_2D"]}
    assert "fuzz has no operator 'LSTM'" in refusal("fuzz", backend, "--ops", "LSTM")


def test_a_hang_names_its_call_in_a_worker_too():
    def message(backend):
        arguments = ("conform", backend, "--filter", "TANH/float32/rank/1", "--timeout", 2, "--json")
        return json.loads(deputy(*arguments, status=1).stdout)["cases"][0]["message"]

    assert message(faulty("hang") + ":isolate=true") == "it hung: a call to run did not end in 2 s"
    assert message("cpu:via='sed -n d'") == "it hung: loading the backend did not end in 2 s"
