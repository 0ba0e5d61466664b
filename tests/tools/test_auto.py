"""`auto` from the command line. No test here depends on who wins: tests/autotune has those, with a clock of its own."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import DEPUTY, DIGITS, ROOT, TROUBLESOME, deputy, outputs, refusal, report

UNEVEN = ROOT / "build/tests/autotune/plugins/libdeputy_uneven.so"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def reasons(plan, backend):
    return {node["declined"].get(backend) for node in plan["nodes"] if node["backend"] != "constant"}


@pytest.mark.parametrize("options", ["", ":isolate=true"])
def test_it_leaves_software_drivers_alone_and_says_why(options):
    software = [
        each["name"]
        for each in report("backends")["backends"]
        if each["devices"] and all(device.endswith("(software)") for device in each["devices"])
    ]
    if not software:
        pytest.skip("no backend has only software devices")
    plan = report("plan", DIGITS, "-b", "auto" + options)
    assert plan["events"] == []
    for name in software:
        assert ["software driver" in reason for reason in reasons(plan, name)] == [True]
    timed = report("plan", DIGITS, "-b", f"auto:among={software[0]}:software=true{options}")["measurements"]
    assert timed[0]["backend"] == software[0]


def test_the_plan_shows_the_numbers_and_the_results_are_right():
    backends = f"auto:among='{UNEVEN}'"
    first = report("plan", DIGITS, "-b", backends)["measurements"][0]
    assert (first["backend"], first["ms"] > 0, first["baseline_ms"] > 0) == ("uneven", True, True)
    assert "cpu takes" in deputy("plan", DIGITS, "-b", backends).stdout
    for ours, right in zip(outputs(DIGITS, "-b", backends), outputs(DIGITS, "-b", "reference"), strict=True):
        np.testing.assert_allclose(ours, right, atol=1e-4)


@pytest.mark.parametrize("options", ["", ":isolate=true"])
def test_the_choice_is_cached_by_plugin_options_and_threads(options):
    def is_cached(more="", threads=1):
        backends = f"auto:among='./libuneven.so{more}'{options}"
        return report("plan", DIGITS, "-b", backends, "--threads", threads)["measurements_are_cached"]

    shutil.copy(UNEVEN, "libuneven.so")
    assert [is_cached(), is_cached(), is_cached(":entry_us=5")] == [False, True, False]
    if report("bench", DIGITS, "--threads", 2, "--runs", 1, "--profile", "nodes")["ceilings"]["threads"] == 2:
        assert not is_cached(threads=2)
    os.utime("libuneven.so", (0, 0))
    assert not is_cached()


def test_processes_can_share_a_cache():
    command = [DEPUTY, "plan", DIGITS, "-b", f"auto:among='{UNEVEN}':cache=choices"]
    assert [each.wait() for each in [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]] == [0] * 4
    assert len(list(Path("choices").iterdir())) == 1
    assert report(*command[1:])["measurements_are_cached"]


def test_an_absent_device_is_news_only_if_it_was_named():
    plan = report("plan", DIGITS, "-b", "auto", *TROUBLESOME)
    assert (plan["events"], reasons(plan, "absent")) == ([], {"has no device: it is unplugged"})
    assert report("plan", DIGITS, "-b", "auto:among=absent", *TROUBLESOME)["events"][0]["kind"] == "unavailable"


@pytest.mark.parametrize(
    ("backends", "message"),
    [
        ("auto:speed=1", "there is no option 'speed'; known options: among"),
        ("auto:required=true", "cannot be required"),
        ("auto:among='example:required=all'", "cannot be required"),
        ("auto:among=nothing", "there is no backend 'nothing'"),
        ("auto:among=auto", "cannot stand for one"),
        ("auto:software=perhaps", "true or false"),
        ("auto:max_partitions=-1", "0 or more"),
        ("auto,auto", "more than once"),
    ],
)
def test_a_mistake_is_named(backends, message):
    assert message in refusal("plan", DIGITS, "-b", backends)
