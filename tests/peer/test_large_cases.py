"""The conformance cases at real sizes. Other tests leave them out, since they take a minute."""

from gpu_checkers import conform, faults


def test_cpu_conforms_at_real_sizes():
    report = conform("cpu", "--filter", "large")
    assert faults(report) == []
    assert report["passed"] > 5000
