"""Runs the GPU backends in `deputy conform`, plainly or under their APIs' checkers, and in LiteRT."""

import json
import os
import subprocess

import numpy as np
from placement import left_to_litert, plan

from runtimes import ROOT, Deputy, LiteRT, random_inputs, run

DEPUTY = ROOT / "build/bin/deputy"
MEDDLER = ROOT / "build/tests/libmeddler.so"  # see tests/gpu/meddler.h
CACHE = ROOT / "build/tests/cache"
BACKENDS = ["vulkan", "opencl"]


def plugin(backend):
    return ROOT / f"build/lib/deputy/libdeputy_{backend}.so"


def conform(backend, *arguments, prefix=(), meddle="", **environment):
    environment = {**os.environ, "XDG_CACHE_HOME": str(CACHE), "MEDDLE": meddle, **environment}
    if meddle:
        environment["LD_PRELOAD"] = str(MEDDLER)
    command = [*prefix, DEPUTY, "conform", backend, "--json", "--timeout", "300", *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)


def faults(report):
    return [(case["name"], case["message"]) for case in report["cases"] if case["result"] in ("failed", "crashed")]


def only(names):
    return [word for name in names for word in ("--filter", name)]


def validated(folder, *arguments, backend="vulkan", meddle=""):
    """The report, and what the validation layers said with their synchronization checks on."""
    log = folder / "validation.log"
    (folder / "vk_layer_settings.txt").write_text(
        "khronos_validation.enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT\n"
        "khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG\n"
        "khronos_validation.report_flags = error,warn\n"
        f"khronos_validation.log_filename = {log}\n"
    )
    layers = {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation", "VK_LAYER_SETTINGS_PATH": str(folder)}
    # One process, since each would begin the log anew. The layers themselves grow with every interpreter.
    leak_cases = ["--exclude", "life/cycles", "--exclude", "life/steady"]
    report = conform(backend, "-j1", *leak_cases, *arguments, meddle=meddle, **layers)
    return report, log.read_text()


def under_oclgrind(folder, *arguments, meddle="none"):
    """The report, what Oclgrind said, and the names of the kernels that it ran."""
    log, kernels = folder / "oclgrind.log", folder / "kernels.txt"
    # The meddler must come before Oclgrind, which puts itself first.
    script = f'LD_PRELOAD="{MEDDLER}:$LD_PRELOAD" exec "$@"'
    prefix = ["oclgrind", "--data-races", "--uniform-writes", "--check-api", "--log", log, "sh", "-c", script, "sh"]
    report = conform("opencl:cache=off", "-j1", *arguments, prefix=prefix, meddle=meddle, MEDDLER_KERNELS=str(kernels))
    return report, log.read_text(), set(kernels.read_text().split())


def expect_the_same_in_litert(backend, model):
    """As a delegate, it takes the nodes that it takes in Deputy; and if those are all, it gives the same bits."""
    inside = LiteRT(model, "builtin", delegate=plugin(backend))
    nodes = plan(model, "--backends", f"{backend}:required=true")["nodes"]
    left = left_to_litert(inside)
    computed = [node for node in nodes if node["backend"] not in ("constant", "runtime")]
    assert [node["index"] for node in computed if (node["backend"] == backend) == (node["index"] in left)] == []
    if all(node["backend"] == backend for node in computed):
        ours = Deputy(model, f"{backend}:required=all")
        inputs = random_inputs(ours.input_specs())
        for theirs, mine in zip(run(inside, inputs), run(ours, inputs), strict=True):
            np.testing.assert_array_equal(theirs, mine)
