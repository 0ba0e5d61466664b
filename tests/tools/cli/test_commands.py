"""What each command reports, and how it fails."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import DEPUTY, DIGITS, ROOT, TROUBLESOME, deputy, outputs, refusal, report, shared
from tiny_models import Tensor, chain, identity

SAMPLE = ROOT / "demo/sample.png"


def test_help_and_version():
    assert re.fullmatch(r"deputy \d+\.\d+\.\d+\n", deputy("--version").stdout)
    assert all(command in deputy("--help").stdout for command in ["backends", "plan", "run", "bench"])
    assert "--labels FILE" in deputy("run", "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "no command"),
        (["rum"], "'rum' is not a command"),
        (["run"], "MODEL"),
        (["run", "missing.tflite", "--json"], "missing.tflite"),
        (["run", SAMPLE], "sample.png"),
        (["run", DIGITS, "--fast"], "--fast"),
        (["run", DIGITS, "--runs", "0"], "--runs"),
        (["run", DIGITS, "--threads", "two"], "--threads"),
        (["run", DIGITS, "--output", ""], "empty"),
        (["run", DIGITS, "--output", "x.npy"], "name it .npz"),
        (["run", DIGITS, "--backends", "cpu", "--backends", "reference"], "--backends"),
        (["run", DIGITS, "--backends", "tpu"], "reference"),
        (["plan", DIGITS, "--backends", "reference:speed=11"], "speed"),
        (["plan", DIGITS, "--shape", "1,a"], "not a shape"),
        (["plan", DIGITS, "--shape", "-1,16,16,1"], "negative"),
        (["plan", DIGITS, "--shape", "1,16,16,5"], "CONV_2D"),
        (["plan", DIGITS, "--shape", "photo=1"], "it has 'picture'"),
        (["bench", DIGITS, "--seconds", "nan"], "--seconds"),
        (["bench", DIGITS, "--backends", "tpu"], "tpu"),
        (["backends", "tpu"], "reference"),
        (["backends", "--load", "./missing.so"], "missing.so"),
        (["backends", "--registerer", "missing_symbol"], "missing_symbol"),
    ],
)
def test_bad_usage(arguments, expected):
    assert expected in refusal(*arguments)


@pytest.mark.parametrize("command", ["run", "bench"])
def test_damaged_models_are_refused(command):
    for model in shared("models/malformed").glob("*.tflite"):
        refusal(command, model)


def test_backends_lists_availability_devices_and_options():
    found = report("backends", *TROUBLESOME)
    backends = {backend["name"]: backend for backend in found["backends"]}
    assert all(backends[name]["available"] for name in ["cpu", "example", "reference", "noisy"])
    assert backends["noisy"]["devices"] == ["megaphone"]
    hoard = backends["noisy"]["options"][1]
    assert (hoard["name"], hoard["type"], hoard["default"], hoard["help"]) == ("hoard", "int", "0", "MiB to hold")
    assert not backends["absent"]["available"] and "unplugged" in backends["absent"]["reason"]
    assert "required" in [option["name"] for option in found["runtime_options"]]
    text = deputy("backends", "absent", "noisy", *TROUBLESOME).stdout
    assert all(part in text for part in ["absent: not available", "unplugged", "megaphone", "MiB to hold", "min_nodes"])


def test_backends_by_path():
    Path("broken.so").write_text("not a library")
    good, broken = report("backends", ROOT / "build/lib/deputy/libdeputy_example.so", "./broken.so")["backends"]
    assert (good["name"], good["available"], broken["available"]) == ("example", True, False)


def test_plan_says_who_runs_each_node_and_who_declined():
    backends = "example,cpu:max_partitions=1"
    plan = report("plan", DIGITS, "--backends", backends)
    assert [node["index"] for node in plan["nodes"]] == list(range(len(plan["nodes"])))
    placed = {node["op"]: (node["backend"], list(node["declined"])) for node in plan["nodes"]}
    assert placed["FULLY_CONNECTED"] == ("example", [])
    assert placed["CONV_2D"] == ("cpu", ["example"])
    assert placed["ARG_MAX"] == ("reference", ["example", "cpu"])
    assert placed["SHAPE"] == ("constant", [])
    text = deputy("plan", DIGITS, "--backends", backends).stdout
    for node in plan["nodes"]:
        assert all(f"{backend}: {reason}" in text for backend, reason in node["declined"].items())
        if node["backend"] != "constant":
            assert node["index"] in plan["partitions"][node["partition"]]["nodes"]


def test_plan_gives_the_graph_with_its_planned_shapes():
    plan = report("plan", chain(2), "--shape", "3,4")
    assert [(node["inputs"], node["outputs"]) for node in plan["nodes"]] == [([0], [1]), ([1], [2])]
    assert (plan["inputs"], plan["outputs"]) == ([0], [2])
    assert plan["tensors"][2] == {"name": "t2", "type": "float32", "shape": [3, 4], "constant": False}


def test_plan_of_a_large_model_is_brief_unless_asked():
    arguments = ["plan", chain(300), "--backends", "noisy", *TROUBLESOME]
    text = deputy(*arguments).stdout
    assert len(text.splitlines()) < 15
    assert re.search(r"0-299 +reference +0-299 +300 LOGISTIC", text)
    assert re.search(r"noisy +0-299 +300 LOGISTIC +not \\x1b\[31mtoday", text)
    assert deputy(*arguments, "--all").stdout.count("today") == 300


@pytest.mark.parametrize("shape", ["3,16,16,1", "picture=3x16x16x1", "0=[3, 16, 16, 1]", "(3, 16, 16, 1)"])
def test_shape_resizes_an_input(shape):
    assert "float32[3, 10]" in deputy("plan", DIGITS, "--shape", shape).stdout


def test_the_environment_gives_the_default_backends(monkeypatch):
    def first_backend(*options):
        return report("plan", DIGITS, *options)["nodes"][0]["backend"]

    assert first_backend() == "cpu"
    monkeypatch.setenv("DEPUTY_BACKENDS", "reference")
    assert first_backend() == "reference"
    assert first_backend("--backends", "cpu") == "cpu"
    assert report("bench", DIGITS, "--runs", 1)["results"][0]["backends"] == "reference"


@pytest.mark.parametrize("backends", ["reference", "cpu", "example,cpu"])
def test_run_classifies_the_sample(backends):
    probabilities, digit = outputs(DIGITS, "--input", SAMPLE, "--backends", backends, "--runs", 3, "--threads", 2)
    assert probabilities[0, 3] > 0.9 and probabilities.sum() == pytest.approx(1, abs=1e-5)
    np.testing.assert_array_equal(digit, np.array([3], "int32"), strict=True)


def test_run_reports_events_and_keeps_a_plugin_out_of_the_json():
    result = deputy("run", DIGITS, "--backends", "absent,noisy:claim=true", *TROUBLESOME, "--runs", 4, "--json")
    found = json.loads(result.stdout)
    assert [output["name"] for output in found["outputs"]] == ["probabilities", "digit"]
    assert found["latency"]["runs"] == 4
    events = {(event["backend"], event["kind"]): event["message"] for event in found["events"]}
    assert "unplugged" in events["absent", "unavailable"] and "holiday" in events["noisy", "compile_failed"]
    assert "noisy says hello" in result.stderr and "holiday" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", DIGITS, "--backends", "noisy:required=true", *TROUBLESOME, "--output"],
        ["run", DIGITS, "--labels", ROOT / "LICENSE", "--output"],
        ["bench", DIGITS, "--runs", 1, "--backends", "reference", "--backends", "tpu", "--trace"],
    ],
)
def test_a_failure_leaves_files_as_they_were(arguments):
    Path("old").write_text("precious")
    deputy(*arguments, "old", status=2)
    deputy(*arguments, "new", status=2)
    assert list(Path().iterdir()) == [Path("old")] and Path("old").read_text() == "precious"


def test_outputs_that_cannot_be_written():
    model = identity(Tensor([1]))
    assert "missing/x.npz" in refusal("run", model, "--output", "missing/x.npz")
    assert "it is the model" in refusal("run", model, "--output", f"./{model}")
    assert "missing/x.html" in refusal("plan", model, "--html", "missing/x.html")
    assert "it is the model" in refusal("plan", model, "--html", f"./{model}")
    with Path("/dev/full").open("w") as full:
        assert subprocess.run([DEPUTY, "run", model], stdout=full, stderr=subprocess.DEVNULL).returncode == 2


def test_bench_compares_lists():
    arguments = ["bench", DIGITS, "--backends", "example,cpu", "--backends", "reference", "--runs", 7]
    results = report(*arguments)["results"]
    assert [result["backends"] for result in results] == ["example,cpu", "reference"]
    nodes = report("plan", DIGITS)["nodes"]
    running = {node["index"] for node in nodes if node["backend"] != "constant"}
    reshapes = {node["index"] for node in nodes if node["op"] == "RESHAPE"}  # which need no kernel
    for result in results:
        latency = result["latency"]
        assert latency["runs"] == 7
        assert 0 < latency["min_ms"] <= latency["median_ms"] <= latency["p90_ms"] <= latency["max_ms"]
        assert min(result["load_ms"], result["prepare_ms"], result["first_invoke_ms"]) > 0
        assert {node for kernel in result["kernels"] for node in kernel["nodes"]} | reshapes == running
        by_kernel = sum(kernel["median_ms"] for kernel in result["kernels"])
        assert sum(operator["total_ms"] for operator in result["operators"]) == pytest.approx(by_kernel)
    first = results[1]["kernels"][0]
    assert (first["op"], first["output_shape"], first["multiply_adds"]) == ("CONV_2D", [1, 16, 16, 8], 16 * 16 * 8 * 9)
    assert "CONV_2D" not in deputy(*arguments, "--profile", "none").stdout
    assert "1x16x16x1, 8x3x3x1 -> 1x16x16x8" in deputy(*arguments, "--profile", "nodes").stdout


def test_bench_shows_each_kernel_against_the_ceilings():
    assert "ceilings" not in report("bench", DIGITS, "--runs", 1)
    text = deputy("bench", DIGITS, "--runs", 1, "--profile", "nodes").stdout
    ceiling = float(re.search(r"At best on 1 thread: (\d+) GMAC/s in floats", text)[1])
    rates = re.findall(r" CONV_2D .*% +([\d.]+) +(\d+)% +\d+% ", text)
    assert len(rates) == 2
    for rate, share in rates:  # all three are rounded
        low, high = (100 * (float(rate) + 0.05 * way) / (ceiling - 0.5 * way) + 0.5 * way for way in (-1, 1))
        assert low <= int(share) <= high


@pytest.mark.parametrize("name", ["mlperf_kws_dscnn_hybrid", "mobilenet_v2_035_embedder_hybrid"])
def test_bench_counts_the_same_work_however_it_is_split_into_kernels(name):
    model = shared(f"models/real/{name}.tflite")
    results = report("bench", model, "--backends", "cpu", "--backends", "reference", "--runs", 1)["results"]
    fast, plain = (sum(kernel["multiply_adds"] for kernel in result["kernels"]) for result in results)
    assert fast == plain > 0


def test_bench_charges_each_list_its_own_memory():
    lists = [f"--backends=noisy:hoard={size}" for size in (64, 0, 32)]
    results = report("bench", DIGITS, *lists, *TROUBLESOME, "--runs", 1)["results"]
    large, none, small = (result["peak_memory_bytes"] / 2**20 for result in results)
    assert (large - none, small - none) == pytest.approx((64, 32), abs=4)


def test_bench_survives_a_backend_that_dies():
    assert "on noisy:die=true: the measuring process died" in refusal(
        "bench", DIGITS, "-b", "noisy:die=true", *TROUBLESOME
    )


def test_bench_says_why_a_pipe_will_not_do():
    command = [DEPUTY, "bench", "/dev/stdin", "--runs", "1"]
    result = subprocess.run(command, input=DIGITS.read_bytes(), capture_output=True)
    assert result.returncode == 2 and b"not a regular file" in result.stderr


def test_trace_nests_kernels_within_invokes():
    deputy("bench", DIGITS, "--backends", "cpu", "--backends", "reference", "--runs", 4, "--trace", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert {event["pid"]: event["args"]["name"] for event in events if event["ph"] == "M"} == {1: "cpu", 2: "reference"}
    invokes = [event for event in events if event["name"] == "invoke"]
    kernels = [event for event in events if event.get("cat") == "kernel"]
    assert {kernel["pid"] for kernel in kernels} == {1, 2}
    for kernel in kernels:
        assert any(
            invoke["pid"] == kernel["pid"] and 0 <= kernel["ts"] - invoke["ts"] <= invoke["dur"] - kernel["dur"]
            for invoke in invokes
        )


def test_the_demo_shows_the_plan_the_answer_and_the_timings():
    result = subprocess.run([ROOT / "demo/run"], capture_output=True, text=True, check=True)
    assert result.stderr == ""
    assert re.findall(r"^\$ build/bin/deputy (\w+)", result.stdout, re.MULTILINE) == ["plan", "run", "bench"]
    assert re.search(r"label\n +3 +[\d.]+ +three\n", result.stdout)
