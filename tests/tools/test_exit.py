"""An application exits, or unloads the C library, while its interpreters are at work."""

import os
import subprocess

import pytest
from command import DIGITS, ROOT

DRIVEN = ROOT / "build/tests/process/libdeputy_driven.so"


def leave(way, backends):
    command = [ROOT / "build/tests/process/leaver", ROOT / "build/lib/libtensorflowlite_c.so", DIGITS, way]
    environment = os.environ | {"DEPUTY_BACKENDS": str(backends)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stderr


@pytest.mark.parametrize("way", ["exit", "exit_on_a_thread", "unload"])
@pytest.mark.parametrize("backends", ["cpu", "reference", "cpu:isolate=true"])
def test_the_built_in_backends_work_to_the_end(way, backends):
    assert leave(way, backends) == ""


@pytest.mark.parametrize("way", ["exit", "exit_on_a_thread"])
@pytest.mark.parametrize("plugin", [DRIVEN, "example", "vulkan", "opencl"], ids=lambda each: str(each)[-9:])
def test_a_plugin_is_left_before_its_statics_go(way, plugin):
    assert "the process is exiting" in leave(way, f"{plugin},cpu")
