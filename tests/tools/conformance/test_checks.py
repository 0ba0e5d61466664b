"""`conform`, `diff` and `fuzz` as commands. faults_test.cc holds them to each kind of fault."""

import json
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from command import DEPUTY, DIGITS, ROOT, deputy, outputs, refusal, report

PLUGIN = ROOT / "build/tests/tools/conformance/plugins/libdeputy_faulty.so"
SUITE = ROOT / "build/tests/vendor_suite"
RESULTS = ["passed", "failed", "declined", "crashed"]


def faulty(fault):
    return f"'{PLUGIN}':fault={fault}"


def finding(*arguments):
    """The JSON of a command that must find a difference."""
    return json.loads(deputy(*arguments, "--json", status=1).stdout)


def names(results, result):
    return [case["name"] for case in results["cases"] if case["result"] == result]


def test_cpu_conforms_on_every_instruction_set():
    for isa in report("backends", "cpu")["backends"][0]["devices"]:
        results = report("conform", f"cpu:isa={isa}", "--exclude", "large")
        assert (results["failed"], results["crashed"], results["ok"]) == (0, 0, True)
        assert results["passed"] > 9000
        assert sum(results[key] for key in RESULTS) == len(results["cases"]) >= 10_000


def test_the_faulty_plugin_conforms_without_a_fault_and_so_does_the_example():
    assert report("conform", faulty("none"), "--exclude", "large")["passed"] >= 10_000
    assert "example conforms" in deputy("conform", "example", "--filter", "FULLY_CONNECTED").stdout


def test_a_backend_that_claims_nothing_does_not_pass():
    results = finding("conform", "example", "--filter", "TANH", "--junit", "junit.xml")
    assert results["declined"] == len(results["cases"])
    assert results["cases"][0]["message"] == "it runs only FULLY_CONNECTED"
    assert len(ElementTree.parse("junit.xml").findall(".//failure")) == 1


def test_a_crash_costs_one_case_and_leaves_its_last_words():
    results = finding("conform", faulty("exit"), "-f", "TANH/float32", "-f", "LOGISTIC", "--junit", "junit.xml")
    assert {name.split("/")[0] for name in names(results, "crashed")} == {"TANH"}
    assert results["passed"] == len([case for case in results["cases"] if case["subject"] == "LOGISTIC"]) > 0
    errors = ElementTree.parse("junit.xml").findall(".//error")
    assert len(errors) == results["crashed"]
    assert errors[0].get("message") == "the process exited with status 3; it had written: driver: giving up"


def test_a_failed_case_is_saved_and_shows_again():
    deputy("conform", faulty("ignored_alpha"), "--filter", "LEAKY_RELU/float32", "--reproducers", "out", status=1)
    model = min(Path("out").glob("*.tflite"))
    inputs = ["--input", model.with_suffix(".inputs.npz")]
    (expected,) = np.load(model.with_suffix(".expected.npz")).values()
    np.testing.assert_array_equal(outputs(model, "--backends", "reference", *inputs)[0], expected)
    assert finding("diff", model, "--backends", faulty("ignored_alpha"), *inputs)["culprits"][0]["op"] == "LEAKY_RELU"


class TestKnownFailures:
    CASES = ("--filter", "LEAKY_RELU")

    @pytest.fixture(autouse=True)
    def saved(self, scratch_folder):
        self.failed = names(
            finding("conform", faulty("ignored_alpha"), *self.CASES, "--save-failures", "known"), "failed"
        )

    def test_they_pass_and_others_do_not(self):
        results = report("conform", faulty("ignored_alpha"), *self.CASES, "--known-failures", "known")
        assert (results["ok"], results["known"]) == (True, len(self.failed))
        Path("known").write_text("\n".join(self.failed[1:]))
        deputy("conform", faulty("ignored_alpha"), *self.CASES, "--known-failures", "known", status=1)

    def test_one_that_passes_is_flagged(self):
        assert finding("conform", "cpu", *self.CASES, "--known-failures", "known")["unexpected_passes"] == self.failed
        Path("known").write_text("LEAKY_RELU/*")
        assert finding("conform", "cpu", *self.CASES, "--known-failures", "known")["unexpected_passes"] == [
            "LEAKY_RELU/*"
        ]
        assert report("conform", "cpu", *self.CASES, "--shard", "1/2", "--known-failures", "known")["ok"]

    @pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
    def test_a_file_from_windows_reads_the_same(self, encoding):
        Path("known").write_bytes("format 1\r\n\r\n  LEAKY_RELU/  # déjà vu \r\n".encode(encoding))
        assert report("conform", faulty("ignored_alpha"), *self.CASES, "--known-failures", "known")["ok"]

    @pytest.mark.parametrize("part", [["--filter", "TANH/float32/rank/0"], ["--filter", "TANH", "--shard", "1/9"]])
    @pytest.mark.parametrize(
        "lists",
        [
            ["--save-failures", "known"],
            ["--known-failures", "known", "--save-failures", "known"],
            ["--known-failures", "known", "--save-failures", "new"],
        ],
    )
    def test_saving_keeps_what_did_not_run(self, part, lists):
        text = Path("known").read_text() + "\n# from the vendor\nCONV_2D/int8/*   # ticket 12\nTANH/*\n"
        Path("known").write_text(text)
        deputy("conform", "cpu", *part, *lists)
        assert Path(lists[-1]).read_text() == text

    def test_saving_drops_what_passes_and_adds_what_fails(self):
        kept = f"format 1\n{self.failed[0]}  # mine\nOF_A_LATER_VERSION/*\n"
        Path("known").write_text(kept + "TANH/float32/rank/0\n")
        arguments = [*self.CASES, "--filter", "TANH/float32/rank/0", "--save-failures", "known"]
        deputy("conform", faulty("ignored_alpha"), *arguments, status=1)
        text = Path("known").read_text()
        assert text.startswith(kept)
        assert [line.split()[0] for line in text.removeprefix(kept).splitlines()] == self.failed[1:]

    def test_a_typo_or_a_later_format_is_refused(self):
        Path("known").write_text("# mine\nLEAKY_RELLU/*\n")
        assert "known: line 2: no case matches 'LEAKY_RELLU/*'" in refusal(
            "conform", "cpu", "--known-failures", "known"
        )
        Path("known").write_text("format 2\n")
        assert "reads format 1" in refusal("conform", "cpu", "--known-failures", "known")


def test_shards_merge_into_the_whole_run(monkeypatch):
    arguments = ("conform", faulty("ignored_alpha"), "--filter", "LEAKY_RELU")
    whole = finding(*arguments)
    for shard in (1, 2):
        Path(f"{shard}.json").write_text(json.dumps(finding(*arguments, "--shard", f"{shard}/3")))
    assert "shard 3/3 is missing" in refusal("conform", "--merge", "1.json", "2.json")
    assert "the same shard" in refusal("conform", "--merge", "1.json", "1.json")

    for name, value in {
        "GTEST_SHARD_INDEX": "0",
        "GTEST_TOTAL_SHARDS": "3",
        "GTEST_SHARD_STATUS_FILE": "status",
    }.items():
        monkeypatch.setenv(name, value)
    Path("3.json").write_text(json.dumps(finding(*arguments)), encoding="utf-16")
    assert Path("status").exists()
    merged = finding("conform", "--merge", "1.json", "2.json", "3.json")
    assert [names(merged, result) for result in RESULTS] == [sorted(names(whole, result)) for result in RESULTS]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["conform"], "give a backend"),
        (["conform", "abacus"], "there is no backend 'abacus'"),
        (["conform", "./absent.so"], "there is no such file"),
        (["conform", "cpu:colour=red"], "there is no option 'colour'"),
        (["conform", "cpu", "--filter", "CONV2D"], "no case matches 'CONV2D'"),
        (["conform", "cpu", "--shard", "4/3"], "is not I/N"),
        (["conform", "cpu", "--timeout", "0"], "must be above 0"),
        (["conform", "cpu", "--junit", "absent/junit.xml"], "there is no folder"),
        (["conform", "--merge", ROOT / "README.md"], "it is not the output of deputy conform --json"),
        (["diff", DIGITS, "--reproducer", DIGITS], "it is the model"),
        (["diff", DIGITS, "--backends", "abacus"], "there is no backend 'abacus'"),
        (["fuzz", "abacus"], "there is no backend 'abacus'"),
    ],
)
def test_bad_usage_names_the_cause(arguments, message):
    assert message in refusal(*arguments)


def test_the_list_has_the_names_that_filters_take():
    listed = deputy("conform", "--list", "--filter", "TANH", "--exclude", "*/int8").stdout.split()
    assert listed == report("conform", "--list", "--filter", "TANH", "--exclude", "*/int8")["cases"]
    assert not [name for name in listed if "/int8/" in name]
    assert names(report("conform", "cpu", "--filter", listed[0]), "passed") == listed[:1]


def test_diff_names_the_nodes_and_saves_each():
    clean = report("diff", DIGITS)
    assert clean["culprits"] == []
    assert (
        clean["checked"]
        == len(clean["layers"])
        == len([node for node in clean["plan"]["nodes"] if node["backend"] == "cpu"])
    )

    choice = ("--backends", faulty("dropped_activation"))
    culprits = finding("diff", DIGITS, *choice, "--reproducer", "case.tflite")["culprits"]
    assert [culprit["index"] for culprit in culprits] == [
        node["index"] for node in clean["plan"]["nodes"] if node["op"] == "CONV_2D"
    ]
    assert len({culprit["reproducer"] for culprit in culprits}) == len(culprits)
    assert len(report("plan", "case.tflite")["nodes"]) == 1
    assert (
        "node 0 (CONV_2D) on faulty"
        in deputy("diff", "case.tflite", *choice, "--input", "case.inputs.npz", status=1).stdout
    )


def test_fuzz_finds_a_fault_and_a_seed_repeats_it():
    assert report("fuzz", "cpu")["findings"] == []
    first, *_ = finding("fuzz", faulty("wrong_when_fused"), "--reproducers", "out")["findings"]
    assert [
        node["op"] for node in report("plan", first["culprit"]["reproducer"])["nodes"] if node["backend"] != "constant"
    ] == ["CONV_2D", "ADD"]
    again = finding("fuzz", faulty("wrong_when_fused"), "--seed", first["seed"], "--graphs", 1, "--reproducers", "out")
    assert again["findings"] == [first]


def test_fuzz_does_not_blame_rounding_that_has_grown():
    """Eleven int16 nodes, each within a step, whose end is two steps off: more than the oracle's noise reaches."""
    assert report("fuzz", "cpu", "--seed", 1357551, "--graphs", 1)["findings"] == []


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = os.openpty()
    subprocess.run([DEPUTY, "conform", "cpu", "--filter", "TANH"], stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    assert os.read(ours, 4096).startswith(b"\r[")


def test_the_cases_run_in_a_vendors_googletest_suite():
    def passes(backend, cases, *known):
        return (
            subprocess.run(
                [SUITE, backend, *known, f"--gtest_filter=Conformance.{cases}/*"], capture_output=True
            ).returncode
            == 0
        )

    assert passes("cpu", "LEAKY_RELU")
    assert not passes(faulty("ignored_alpha"), "LEAKY_RELU")
    assert not passes(faulty("crash"), "TANH/float32")
    assert not passes("example", "TANH")
    deputy("conform", faulty("ignored_alpha"), "--filter", "LEAKY_RELU", "--save-failures", "known", status=1)
    assert passes(faulty("ignored_alpha"), "LEAKY_RELU", "known")
    assert not passes("cpu", "LEAKY_RELU", "known")
