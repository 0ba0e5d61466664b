"""`--signature` on `plan`, `run`, `bench` and `diff`, and what they say of the signatures that they leave out."""

import json
from pathlib import Path

import numpy as np
import pytest
from command import ROOT, deputy, refusal, report
from tiny_models import Tensor, chain, identity, two_signatures

FAULTY = f"'{ROOT}/build/tests/tools/conformance/plugins/libdeputy_faulty.so':fault=ignored_alpha"
X = np.array([[-4, -2, 0, 2]], "float32")
each_command = pytest.mark.parametrize(
    "words", [["plan"], ["run"], ["bench", "--runs", 2], ["diff"]], ids=lambda w: w[0]
)


def coverage(facts):
    return facts["signature"], facts["other_signatures"], facts["subgraph"]


@each_command
def test_the_report_names_what_it_leaves_out(words):
    model = two_signatures()
    assert "only signature 'first'; --signature chooses another: 'second'" in deputy(*words, model).stdout
    assert coverage(report(*words, model)) == ("first", ["second"], 0)
    chosen = [*words, model, "--signature", "second"]
    assert "only signature 'second'; --signature chooses another: 'first'" in deputy(*chosen).stdout
    assert coverage(report(*chosen)) == ("second", ["first"], 1)


@each_command
def test_a_main_graph_without_a_signature_does_not_hide_the_only_one(words):
    model = two_signatures(keys=[None, b"second"])
    assert "only the main graph; --signature chooses another: 'second'" in deputy(*words, model).stdout
    assert coverage(report(*words, model)) == (None, ["second"], 0)


@each_command
def test_nothing_is_said_where_nothing_is_left_out(words):
    for model, key in ((chain(1), None), (identity(Tensor([2]), aliases=[b"a"]), "main")):
        status = 1 if words == ["diff"] and key else 0  # that model has no node to compare
        assert "signature" not in deputy(*words, model, status=status).stdout
        assert coverage(json.loads(deputy(*words, model, "--json", status=status).stdout)) == (key, [], 0)


@each_command
def test_an_unknown_key_lists_the_keys(words):
    assert "no signature 'x'; the model has 'first', 'second'" in refusal(*words, two_signatures(), "--signature", "x")
    assert "no signature 'x'; the model has none" in refusal(*words, chain(1), "--signature", "x")


@each_command
def test_a_shape_follows_the_signature(words):
    chosen = [*words, two_signatures(), "--signature", "second"]
    assert "it has 'offset' (or 'b'), 'value' (or 'a')" in refusal(*chosen, "--shape", "x=1,4")
    assert "input 1 ('value') has shape [-1, 4], and in a signature" in refusal(*chosen, "--shape", "value=1,5")


def test_plan_shows_the_graph_of_the_signature():
    plan = report("plan", two_signatures(), "--signature", "second", "--shape", "value=3,4")
    assert [node["op"] for node in plan["nodes"]] == ["LEAKY_RELU", "ADD"]
    assert (plan["input_names"], plan["output_names"]) == (["offset", "value"], ["sum", "leaky"])
    assert [plan["tensors"][index]["shape"] for index in plan["inputs"]] == [[1, 4], [3, 4]]
    assert plan["subgraphs"] == []


def test_run_uses_the_names_and_the_order_of_the_signature():
    np.save("x.npy", X)
    np.save("tens.npy", np.full([1, 4], 10, "float32"))
    for inputs in (["-i", "value=x.npy", "-i", "offset=tens.npy"], ["-i", "tens.npy", "-i", "x.npy"]):
        facts = report("run", two_signatures(), "--signature", "second", *inputs, "-o", "out.npz")
        assert [(each["name"], each["tensor"]) for each in facts["inputs"]] == [("offset", "b"), ("value", "a")]
        assert [(each["name"], each["tensor"]) for each in facts["outputs"]] == [("sum", "d"), ("leaky", "c")]
        with np.load("out.npz") as saved:
            assert {name: saved[name].tolist() for name in saved} == {
                "sum": [[8, 9, 10, 12]],
                "leaky": [[-2, -1, 0, 2]],
            }


def test_without_the_option_the_names_stay_those_of_the_tensors():
    facts = report("run", two_signatures())
    assert [each["name"] for each in facts["inputs"] + facts["outputs"]] == ["t0", "t1"]


def test_bench_measures_the_signature():
    facts = report(
        "bench", two_signatures(), "--signature", "second", "--shape", "value=3,4", "-b", "reference", "--runs", 2
    )
    kernels = facts["results"][0]["kernels"]
    assert [(each["op"], each["output_shape"]) for each in kernels] == [("LEAKY_RELU", [3, 4]), ("ADD", [3, 4])]


@pytest.mark.parametrize("words", [["run"], ["bench", "--runs", 1], ["diff"]], ids=lambda w: w[0])
def test_the_limits_apply_to_the_graph_of_the_signature(words, monkeypatch):
    """The input of 32 MB is within the limit, but not together with the outputs."""
    monkeypatch.setenv("DEPUTY_LIMITS", "memory_bytes=50000000")
    chosen = [*words, two_signatures(), "--signature", "second"]
    assert "memory_bytes=50000000" in refusal(*chosen, "--shape", "value=2000000,4")


def test_diff_finds_a_fault_that_only_the_other_signature_has():
    words = ["diff", two_signatures(), "--backends", FAULTY]
    assert report(*words)["culprits"] == []
    facts = json.loads(deputy(*words, "--signature", "second", "--reproducer", "r.tflite", "--json", status=1).stdout)
    assert [(each["subgraph"], each["op"]) for each in facts["culprits"]] == [(1, "LEAKY_RELU")]
    assert coverage(facts["plan"]) == ("second", ["first"], 1)
    deputy("diff", Path("r.tflite"), "--backends", FAULTY, "--input", "r.inputs.npz", status=1)
