"""Samples of the conformance cases on the GPU backends, under checkers for what software drivers forgive."""

import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from gpu_checkers import BACKENDS, CACHE, conform, expect_the_same_in_litert, faults, only, under_oclgrind, validated
from one_operator import SAME, Tensor, constant, run_on

from runtimes import ROOT, Deputy

KERNELS = re.findall(
    r"^DEPUTY_KERNEL\((\w+)", (ROOT / "backends/gpu/common/kernels/list.inc").read_text(), re.MULTILINE
)
DIGITS = ROOT / "demo/digits.tflite"
PRODUCT = "CONV_2D/float32/taps/2x2/same"
CHAINED = "pattern/pad_average_pool/int8/same/around/read_twice"
EVERY_KERNEL = [
    PRODUCT,
    CHAINED,
    "CONV_2D/int8/taps/2x5/same",
    "DEPTHWISE_CONV_2D/uint8/taps/2x2/same",
    "ADD/int8/broadcast/2x3x4x5_with_scalar",
    "GATHER/int8/axis/1/indices/2x3",
    "LOCAL_RESPONSE_NORMALIZATION/float32/radius/2/beta/0.5",
    "MEAN/float32/rank/3/axes/-1/keep_dims",
    "RESIZE_BILINEAR/uint8/plain/3x4_to_6x8",
    "SELECT_V2/int8/condition/rank_1",
    "SOFTMAX/uint8/row/63",
]


@pytest.fixture(autouse=True)
def own_cache(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(CACHE))


def test_validation_is_silent(tmp_path):
    report, said = validated(tmp_path, "--exclude", "large", "--shard", "1/347")
    assert (faults(report), said) == ([], "")
    assert report["passed"] > 60


def test_validation_would_notice_a_missing_barrier(tmp_path):
    assert "SYNC-HAZARD" in validated(tmp_path, *only([CHAINED]), meddle="no_barriers")[1]


def test_every_kernel_is_clean_under_oclgrind(tmp_path):
    report, said, ran = under_oclgrind(tmp_path, *only(EVERY_KERNEL))
    assert (faults(report), report["declined"], said) == ([], 0, "")
    assert ran == {f"deputy_{name}" for name in KERNELS}


def test_oclgrind_would_notice_a_race(tmp_path):
    assert "data race" in under_oclgrind(tmp_path, *only(["SOFTMAX/uint8/row/63"]), meddle="races")[1]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("meddle", ["", "least"])
def test_every_kernel_on_the_device_and_on_the_poorest(backend, meddle):
    report = conform(backend, *only(EVERY_KERNEL), meddle=meddle)
    assert (faults(report), report["declined"]) == ([], 0)


@pytest.mark.parametrize("backend", BACKENDS)
def test_half_precision(backend):
    report = conform(f"{backend}:precision=fp16", "--fp16", "--filter", "pattern/*/float32/*", "--shard", "1/389")
    assert faults(report) == [] and report["passed"] >= 4


def expect_the_reference(backend, *model, **fields):
    got, wanted = (
        run_on(partial(Deputy, backends=name), *model, **fields)[0] for name in (f"{backend}:required=all", "reference")
    )
    np.testing.assert_allclose(got, wanted, rtol=1e-5)
    return got


@pytest.mark.parametrize("backend", BACKENDS)
def test_padding_is_no_term_for_weights_that_come_at_run_time(backend):
    rng = np.random.default_rng(0)
    x, weights = (Tensor(np.float32(rng.uniform(1, 2, shape))) for shape in [(2, 5, 5, 6), (10, 3, 3, 3)])
    weights.value[1, 0, 0, 2], weights.value[9, 2, 1, 0] = np.inf, np.nan
    inputs, fields = [x, weights, constant(np.arange(10), "float32")], {"padding": SAME, "strideH": 1, "strideW": 1}
    got = expect_the_reference(backend, "CONV_2D", inputs, [x], "Conv2DOptions", **fields)
    assert np.isfinite(got[:, 0, :, 1]).all() and np.isinf(got[:, 1:, 1:, 1]).all()


@pytest.mark.parametrize("backend", BACKENDS)
def test_products_at_the_ends_of_the_range(backend):
    finite = [[1e30, -1e30, 1], [1e-30, 1e-30, 1], [3e38, 4, 0.25]]
    x = Tensor(np.float32([*finite, [np.inf, 0, 1], [np.inf, 1e-30, -1e-30], [np.nan, 1, 0]]))
    got = expect_the_reference(backend, "REDUCE_PROD", [x, constant([1])], [x], "ReducerOptions")
    np.testing.assert_array_equal(got, np.float32([-np.inf, 0, 3e38, np.nan, -np.inf, np.nan]))


@pytest.mark.parametrize("backend", BACKENDS)
def test_in_litert(backend):
    expect_the_same_in_litert(backend, DIGITS)


def test_the_benchmark_writes_its_models_and_says_what_it_ran_on(tmp_path):
    command = [sys.executable, "-S", ROOT / "scripts/gpu_bench.py", "--backends", "vulkan", "--rounds", "1"]
    printed = subprocess.check_output([*command, DIGITS], text=True)
    assert re.search(r"^vulkan: \S", printed, re.MULTILINE)
    assert re.search(r"vulkan +[\d.]+ ms +[\d.e-]+ of cpu's speed", printed)

    subprocess.check_output([*command[:3], "--backends", "cpu", "--rounds", "1", "--keep", tmp_path])
    for name, weights in [("mobilenet_v2", 3.49e6), ("resnet50", 25.5e6)]:  # as their papers' networks have
        assert (tmp_path / f"{name}.tflite").stat().st_size / 4 == pytest.approx(weights, rel=0.01)
