"""`isolate` and `via` from the command line. tests/remote has the ways in which a worker can fail."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command import DEPUTY, DIGITS, ROOT, deputy, outputs, report
from tiny_models import Tensor, indices, write

FAULTY = ROOT / "build/tests/tools/conformance/plugins/libdeputy_faulty.so"
VENDOR = ROOT / "build/tests/c_api/plugins/libvendor_{}.so"
SOME_CASES = ("--exclude", "large", "--shard", "1/8")
ROUTES = ["isolate=true", f"via='{DEPUTY} worker'"]
NEG, SQUARE = 59, 92


def negation():
    tensors = [Tensor([1, 2], name=name).table() for name in (b"x", b"y")]
    np.save("x.npy", np.float32([[1, 2]]))
    return write(
        Path("neg.tflite"), {0: tensors, 1: indices(0), 2: indices(1), 3: [{0: 0, 1: indices(0), 2: indices(1)}]}, [NEG]
    )


@pytest.mark.parametrize("route", ROUTES)
def test_the_plan_and_the_results_are_the_same(route):
    there, here = (report("plan", DIGITS, "-b", each) for each in (f"example:{route},cpu:{route}", "example,cpu"))
    assert (there["nodes"], there["partitions"]) == (here["nodes"], here["partitions"])
    np.testing.assert_equal(outputs(DIGITS, "-b", f"cpu:{route}"), outputs(DIGITS, "-b", "cpu"))


def test_denormals_are_zero_there_too():
    tensors = [Tensor([1], name=name).table() for name in (b"x", b"y")]
    square = {0: tensors, 1: indices(0), 2: indices(1), 3: [{0: 0, 1: indices(0), 2: indices(1)}]}
    np.save("x.npy", np.float32([1e-20]))
    assert outputs(write(Path("square.tflite"), square, [SQUARE]), "-i", "x.npy", "-b", "cpu:isolate=true") == [0]


def test_the_plugin_is_loaded_only_in_the_worker():
    def loaders(backend):
        command = [DEPUTY, "run", DIGITS, "-b", backend]
        said = subprocess.run(command, env=os.environ | {"LD_DEBUG": "files"}, capture_output=True, text=True).stderr
        processes = [line.split(":")[0] for line in said.splitlines() if "calling init" in line]
        return {line.split(":")[0] == processes[0] for line in said.splitlines() if "libdeputy_example.so" in line}

    assert (loaders("example"), loaders("example:isolate=true")) == ({True}, {False})


@pytest.mark.parametrize("route", ROUTES)
def test_tflite_delegates_run_crash_and_hang_there(route):
    def result(kind, options):
        facts = report("run", negation(), "-i", "x.npy", "--runs", 2, "-b", f"{str(VENDOR).format(kind)}:{options}")
        return facts["outputs"][0]["first_values"], " ".join(event["message"] for event in facts["events"])

    assert result("classic", f"offset=10:verify=0:{route}") == ([9, 8], "")
    assert result("stable", f"verify=0:{route}") == ([999, 998], "")
    for offset, message in [(-1, "the device is gone"), (-2, "died of SIGABRT"), (-3, "within timeout_ms=1000")]:
        values, said = result("classic", f"offset={offset}:{route}" + ":timeout_ms=1000" * (offset == -3))
        assert values == [-1, -2]
        assert message in said


@pytest.mark.parametrize("route", ["isolate=false", *ROUTES])
def test_a_tflite_delegate_that_lies_is_overruled(route):
    backend = f"{str(VENDOR).format('classic')}:offset=10:verify=1:{route}"
    for runs in (1, 3):
        facts = report("run", negation(), "-i", "x.npy", "--runs", runs, "-b", backend)
        assert facts["outputs"][0]["first_values"] == [-1, -2]
        assert [event["kind"] for event in facts["events"]] == ["wrong_result"]


@pytest.mark.parametrize("route", ["isolate=false", *ROUTES])
def test_a_tflite_delegate_keeps_the_nodes_that_it_gets_right(route):
    tensors = [Tensor([1], name=name).table() for name in (b"large", b"small", b"a", b"b")]
    nodes = [{0: 0, 1: indices(i), 2: indices(i + 2)} for i in (0, 1)]
    model = write(Path("two.tflite"), {0: tensors, 1: indices(0, 1), 2: indices(2, 3), 3: nodes}, [NEG])
    np.save("large.npy", np.float32([1024]))
    np.save("small.npy", np.float32([0]))
    backend = f"{str(VENDOR).format('classic')}:offset={2**-10}:verify=1:{route}"
    facts = report("run", model, "-i", "large.npy", "-i", "small.npy", "--runs", 3, "-b", backend)
    assert [each["first_values"] for each in facts["outputs"]] == [[2**-10 - 1024], [0]]
    assert [event["nodes"] for event in facts["events"]] == [[1]]


@pytest.mark.parametrize("route", ROUTES)
def test_conform_and_diff_reach_a_worker(route):
    there, here = (report("conform", backend, *SOME_CASES) for backend in (f"cpu:{route}", "cpu"))
    assert [there[key] for key in ("passed", "failed", "crashed")] == [here["passed"], 0, 0]
    assert report("diff", DIGITS, "-b", f"cpu:{route}")["culprits"] == []
    assert "CONV_2D" in deputy("diff", DIGITS, "-b", f"{FAULTY}:fault=dropped_activation:{route}", status=1).stdout


def test_a_workers_memory_is_fenced_too():
    said = deputy("conform", f"{FAULTY}:fault=overwritten_input:isolate=true", *SOME_CASES, status=1).stdout
    assert "input" in said


@pytest.mark.parametrize("setup", ["pass", "tty.setraw(0)"], ids=["echoing", "raw"])
@pytest.mark.parametrize("name", ["cpu", "abc"])  # The length of a name is a byte, and 3 is Ctrl-C.
def test_a_command_that_forces_a_terminal_is_told_apart(setup, name):
    worker = f"import os, tty; {setup}; os.execl({str(DEPUTY)!r}, 'deputy', 'worker')"
    Path("adbd.py").write_text(f"import pty, sys; pty.spawn([sys.executable, '-c', {worker!r}])")
    (event,) = report("plan", DIGITS, "-b", f"{name}:via='{sys.executable} adbd.py'")["events"]
    assert "puts a terminal in the way" in event["message"]
