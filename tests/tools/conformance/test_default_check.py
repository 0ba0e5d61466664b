"""The default check's verdicts are remembered from one process to the next."""

import shutil
from pathlib import Path

import pytest
from command import DIGITS, ROOT, refusal, report

PLUGIN = ROOT / "build/tests/tools/conformance/plugins/libdeputy_faulty.so"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def verdicts(folder="deputy"):
    return {path.name: path.stat().st_mtime_ns for path in Path(folder).glob("*.verdict")}


def run(options, plugin=PLUGIN, model=DIGITS):
    return report("run", model, "--backends", f"'{plugin}':{options},cpu")


def answer(result):
    return pytest.approx(result["outputs"][0]["first_values"], abs=1e-4)


@pytest.mark.parametrize("where", ["isolate=false", "isolate=true"])
def test_a_fault_is_found_once_and_then_remembered(where):
    right = report("run", DIGITS)["outputs"][0]["first_values"]
    assert right != answer(run("fault=dropped_activation:verify=0"))
    first = run(f"fault=dropped_activation:{where}")
    stored = verdicts()
    second = run(f"fault=dropped_activation:{where}")
    assert right == answer(first)
    assert right == answer(second)
    assert {event["kind"] for event in first["events"]} == {"wrong_result"}
    assert second["events"] == first["events"]
    assert verdicts() == stored != {}


def test_a_verdict_is_for_one_plugin_file_with_its_options():
    shutil.copy(PLUGIN, "libcopy.so")
    assert run("fault=none", "./libcopy.so")["events"] == []
    assert len(verdicts()) == 1
    assert run("fault=dropped_activation", "./libcopy.so")["events"] != []
    count = len(verdicts())
    Path("libcopy.so").write_bytes(PLUGIN.read_bytes() + b"\0")
    run("fault=none", "./libcopy.so")
    assert len(verdicts()) == count + 1


def test_a_damaged_verdict_is_made_again():
    events = run("fault=dropped_activation")["events"]
    for path in Path("deputy").glob("*.verdict"):
        path.write_bytes(path.read_bytes()[:-9])
    assert run("fault=dropped_activation")["events"] == events


def test_the_cache_can_be_elsewhere_or_off():
    run("verify_cache=off")
    run("verify_cache=mine")
    assert (len(verdicts()), len(verdicts("mine"))) == (0, 1)


def test_a_file_of_tolerances_widens_the_bounds_of_verify():
    Path("wide").write_text("format 1\nCONV_2D float32 0.001\n")
    assert run("fault=silent_fp16:verify=1")["events"] != []
    assert run("fault=silent_fp16:verify=1:verify_tolerances=wide")["events"] == []
    assert "absent" in refusal("run", DIGITS, "--backends", "example:verify_tolerances=absent")
