"""The bring-up kit with outside parts: public models, LiteRT, Google's XNNPACK delegate and GNU Parallel."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from stock import STOCK, TEST_PLUGINS, public_models

from runtimes import ROOT, LiteRT, run

DEPUTY = ROOT / "build/bin/deputy"
FAULTY = f"'{ROOT / 'build/tests/tools/conformance/plugins/libdeputy_faulty.so'}'"


def report(*arguments, status):
    result = subprocess.run([DEPUTY, *arguments, "--json"], capture_output=True, text=True)
    assert result.returncode == status, result.stderr or result.stdout[:2000]
    return json.loads(result.stdout)


# The larger ones take the oracle some seconds each.
@pytest.mark.parametrize("model", public_models("real/[flr][xyne]*", "real/mlperf*", "real/t*", "tricky/*"))
def test_diff_raises_no_alarm_on_cpu(model):
    if model.stem.startswith("refuse"):
        pytest.skip("it needs another backend")
    is_dull = model.stem in ("fx_nested_while", "tflm_keyword_svdf_int8")  # their results are the same for all noise
    assert report("diff", model, status=1 if is_dull else 0)["verdict"] == ("inconclusive" if is_dull else "agree")


@pytest.mark.parametrize(
    ("fault", "model"),
    [("padding_off_by_one", "mp_face_detect_short_fp16"), ("wrong_when_fused", "mlperf_ic_resnet8_int8")],
)
def test_litert_runs_a_reproducer_and_gives_its_expected_outputs(fault, model, tmp_path):
    path = public_models(f"real/{model}")[0].values[0] or pytest.skip("the public models are absent")
    culprits = report(
        "diff", path, "--backends", f"{FAULTY}:fault={fault}", "--reproducer", tmp_path / "case.tflite", status=1
    )["culprits"]
    assert max(len(culprit["nodes"]) for culprit in culprits) <= 3
    inputs, expected = (list(np.load(tmp_path / f"case.{part}.npz").values()) for part in ("inputs", "expected"))
    for theirs, ours in zip(run(LiteRT(tmp_path / "case.tflite", "reference"), inputs), expected, strict=True):
        np.testing.assert_allclose(theirs, ours, atol=1e-5)


def test_the_findings_on_xnnpack_are_those_in_the_guide():
    results = report(
        "conform", f"'{TEST_PLUGINS / 'libstock_xnnpack.so'}':library='{STOCK}'", "--exclude", "large", status=1
    )
    failed = [case for case in results["cases"] if case["result"] == "failed"]
    assert results["passed"] > 5000
    assert {case["subject"] for case in failed} >= {"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"}
    assert "CONV_2D/float32/stride/5x4/same/on_9x7" in [case["name"] for case in failed]


@pytest.mark.parametrize("model", public_models("tricky/conv_stride_10"))
def test_verify_overrules_xnnpack_where_it_is_wrong(model):
    backend = f"'{TEST_PLUGINS / 'libstock_xnnpack.so'}':library='{STOCK}':isolate=true:verify=1"
    ours, right = (report("run", model, "-b", each, status=0) for each in (backend, "reference"))
    assert ours["outputs"] == right["outputs"]
    assert [event["kind"] for event in ours["events"]] == ["wrong_result"]


def test_the_guides_sharded_run_works(tmp_path):
    shutil.which("parallel") or pytest.skip("needs GNU Parallel")
    (script,) = re.findall(r"```sh\n(parallel .*?)```", (ROOT / "docs/bring-up.md").read_text(), re.DOTALL)
    script = script.replace("--shard", "--exclude large --shard")
    (tmp_path / "libmine.so").symlink_to(ROOT / "build/lib/deputy/libdeputy_example.so")
    (tmp_path / "boards").write_text(":\n")  # which is this machine
    environment = os.environ | {"PATH": f"{DEPUTY.parent}:{os.environ['PATH']}", "PARALLEL_HOME": str(tmp_path)}
    merged = subprocess.run(script, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
    whole = report("conform", "example", "--exclude", "large", status=0)
    assert f"conforms: {whole['passed']} passed, 0 failed, 0 crashed, {whole['declined']} declined" in merged.stdout, (
        merged.stderr
    )
    assert (tmp_path / "junit.xml").exists()
