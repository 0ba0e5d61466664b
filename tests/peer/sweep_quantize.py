"""The quantizer on every case and every float model. `./dev quantize` runs it."""

import json
import subprocess
import sys

import pytest
from test_quantize_operators import check_cases

import deputy
from calibration_data import SHARED, float_subjects
from runtimes import ROOT

ARITHMETIC = {"int8": "mixed", "uint8": "mixed", "int16x8": "mixed", "dynamic": "hybrid", "int4": "hybrid"}
ARITHMETIC |= {"weight-only": "float", "fp16": "float"}
SUITE = (ROOT / "docs/performance.md").read_text().partition("## Latency")[2].partition("| geometric mean")[0]


def test_every_case(tmp_path):
    check_cases(tmp_path, sys.maxsize)


@pytest.mark.parametrize("subject", float_subjects(), ids=lambda subject: subject.path.stem)
def test_every_mode_agrees_with_litert(subject, tmp_path):
    interpreter, calibrator = deputy.Interpreter(subject.path), deputy.Calibrator(subject.path, keep=0)
    for key in interpreter.get_signature_list() or [""]:
        inputs = interpreter.get_signature_runner(key).get_input_details() if key else {}
        details = list(inputs.values()) or interpreter.get_input_details()
        calibrator.feed(
            (
                dict(zip(inputs, sample, strict=True)) if key else sample
                for sample in subject.samples(details, 16, seed=1)
            ),
            key,
        )

    manifest = []
    for mode, arithmetic in ARITHMETIC.items():
        result = calibrator.quantize(mode)
        result.save(tmp_path / f"{subject.path.stem}-{mode}.tflite")
        facts = subject.facts | {"name": f"{subject.path.stem}-{mode}", "arithmetic": arithmetic}
        if all(layer["op"].isupper() for layer in result.report["layers"]) and facts.get("oracle") == "default":
            del facts["oracle"]  # which was XNNPACK for the sake of a custom operator
        if any(layer["form"] == "int4" for layer in result.report["layers"]):
            facts.setdefault("oracle", "builtin")  # the reference kernel gives 0 for blocks
        manifest.append(facts)
        if mode == "int8" and f"| {subject.path.stem} " in SUITE:
            work, size = result.report["multiply_adds"], result.report["constant_bytes"]
            share, shrinking = work["integer"] / work["all"], size["before"] / size["after"]
            print(f"{share:.1%} in integers, constants {shrinking:.2f} times smaller")
            assert share >= 0.95
            assert shrinking >= (1.8 if "fp16" in subject.path.stem else 3.7)
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    said = subprocess.run(
        [sys.executable, SHARED / "checks/parity.py", tmp_path], cwd=ROOT, capture_output=True, text=True
    )
    assert said.returncode == 0, said.stdout + said.stderr
