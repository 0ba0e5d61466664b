"""All of what test_gpu.py samples. `./dev conform` runs it, and takes most of an hour on software drivers."""

import os
from pathlib import Path

import pytest
from gpu_checkers import BACKENDS, conform, expect_the_same_in_litert, faults, validated
from placement import plan
from stock import PUBLIC_MODELS

from runtimes import ROOT

GENERATED = Path(os.environ.get("DEPUTY_MODEL_CACHE", Path.home() / ".cache/deputy-models"))


@pytest.fixture(scope="module")
def suite():
    """The models of the table in docs/performance.md."""
    table = (ROOT / "docs/performance.md").read_text().partition("## Latency")[2].partition("| geometric mean")[0]
    names = [line.split()[1] for line in table.partition("--:|\n")[2].splitlines()]
    assert len(names) == 24
    found = {path.stem: path for folder in (PUBLIC_MODELS / "real", GENERATED) for path in folder.glob("*.tflite")}
    if missing := [name for name in names if name not in found]:
        pytest.skip(f"neither {PUBLIC_MODELS / 'real'} nor {GENERATED} has {', '.join(missing)}")
    return [found[name] for name in names]


def test_vulkan_conforms_and_validation_is_silent(tmp_path):
    report, said = validated(tmp_path, "--exclude", "large")
    assert (faults(report), said) == ([], "")
    assert report["passed"] >= 3000


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_small_case(backend):
    report = conform(backend, "--exclude", "large")
    print(f"{backend}: {report['passed']} passed, {report['declined']} declined")
    assert faults(report) == []
    assert report["passed"] >= 3000


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_sample_of_the_large_cases(backend):
    # Each of these million tiny products gets a whole workgroup, which takes a software driver minutes.
    slow = "large/BATCH_MATMUL/*/batch/1114144"
    report = conform(backend, "--filter", "large", "--exclude", slow, "--shard", "1/23")
    assert faults(report) == []
    assert report["passed"] >= 150


@pytest.mark.parametrize("backend", BACKENDS)
def test_most_of_the_suite_is_one_partition_on_the_device(backend, suite):
    def is_whole(model):
        placed = plan(model, "--backends", backend)
        others = {node["op"] for node in placed["nodes"] if node["backend"] not in (backend, "constant")}
        partitions = [partition for partition in placed["partitions"] if partition["backend"] == backend]
        return len(partitions) == 1 and others <= {"TFLite_Detection_PostProcess"}

    divided = [model.stem for model in suite if not is_whole(model)]
    print(f"{backend}: all but {divided}")
    assert len(suite) - len(divided) >= 20, divided


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_suite_in_litert(backend, suite):
    for model in suite:
        expect_the_same_in_litert(backend, model)
