import json

from command import DIGITS, ROOT, report
from shell import sh

QEMU = f"qemu-aarch64 -L /usr/aarch64-linux-gnu '{ROOT}/build-aarch64/bin/deputy'"


def test_cpu_conforms_on_arm():
    sh(f"'{ROOT}/dev' cross -DCMAKE_BUILD_TYPE=None")  # in half the time; the kernels are optimized in any build
    assert "neon" in sh(f"{QEMU} backends cpu").lower()
    results = json.loads(sh(f"{QEMU} conform cpu:isa=neon --exclude large --shard 1/16 --timeout 600 --json"))
    assert (results["failed"], results["crashed"]) == (0, 0)
    assert results["passed"] == report("conform", "cpu", "--exclude", "large", "--shard", "1/16")["passed"] > 400
    arguments = f"run '{DIGITS}' --input '{ROOT}/demo/sample.png' --json"
    assert json.loads(sh(f"{QEMU} {arguments}"))["outputs"][1]["first_values"] == [3]
