"""The conformance cases at real sizes. Other tests leave them out, since they take a minute."""

from command import report


def test_cpu_conforms_at_real_sizes():
    results = report("conform", "cpu", "--filter", "large", "--timeout", "600")
    assert [case for case in results["cases"] if case["result"] in ("failed", "crashed")] == []
    assert results["passed"] > 5000
