"""Vendors' TFLite delegates, by path in the list of backends."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command import ROOT, deputy, outputs, refusal, report
from tiny_models import Tensor, indices, write

CLASSIC = ROOT / "build/tests/c_api/plugins/libvendor_classic.so"
STABLE = ROOT / "build/tests/c_api/plugins/libvendor_stable.so"
NEG = 59


@pytest.fixture
def negation():
    np.save("x.npy", np.float32([1, 2]))
    graph = {0: [Tensor([2]).table()] * 2, 1: indices(0), 2: indices(1), 3: [{0: 0, 1: indices(0), 2: indices(1)}]}
    return write(Path("negation.tflite"), graph, [NEG])


@pytest.mark.parametrize(
    ("choice", "name", "expected"),
    [(f"'{CLASSIC}':offset=10", CLASSIC.name, [9, 8]), (f"'{STABLE}'", "negator", [999, 998])],
)
def test_a_delegate_claims_and_runs(negation, choice, name, expected):
    assert report("plan", negation, "--backends", choice)["nodes"][0]["backend"] == name
    assert outputs(negation, "--backends", f"{choice}:verify=0", "--input", "x.npy")[0].tolist() == expected
    assert outputs(negation, "--backends", choice, "--input", "x.npy")[0].tolist() == [-1, -2]


def test_diff_checks_a_delegate_that_it_has_wrapped(negation):
    """Behind the fences of `diff`, a delegate gets its model through the extension."""
    assert report("diff", negation, "--backends", f"'{CLASSIC}':offset=0")["culprits"] == []
    assert "NEG" in deputy("diff", negation, "--backends", f"'{CLASSIC}':offset=10", status=1).stdout


def test_a_wrong_option_is_told_in_the_vendors_words(negation):
    assert "the only option is offset" in deputy("run", negation, "--backends", f"'{CLASSIC}':colour=red").stderr
    assert "settings=FILE" in refusal("run", negation, "--backends", f"'{STABLE}':colour=red:required=true")


def test_a_stable_delegate_gets_its_settings_from_a_file(negation):
    choice = f"'{STABLE}':settings=settings:required=true:verify=0"
    Path("settings").write_text('{"delegate": "GPU"}')
    assert "not a binary TFLiteSettings" in refusal("run", negation, "--backends", choice)
    Path("settings").write_bytes(np.int32([8, 0x40004, 4]).tobytes())
    assert outputs(negation, "--backends", choice, "--input", "x.npy")[0].tolist() == [999, 998]


def test_an_opaque_delegate_finds_a_host_that_was_loaded_privately(negation):
    script = f"""
import numpy, runtimes
runtime = runtimes.Deputy("{negation.resolve()}", "'{STABLE}':required=true:verify=0")
print(runtimes.run(runtime, [numpy.float32([1, 2])])[0])"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT / "scripts", text=True) == "[999. 998.]\n"
