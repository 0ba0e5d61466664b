"""What `deputy` says and does where a GPU backend lacks its loader, a driver or a device."""

import re

import pytest
from command import DIGITS, ROOT, deputy, refusal, report

LOADERS = {"vulkan": b"libvulkan.so.1", "opencl": b"libOpenCL.so.1"}


def expect_absent(backend, cause):
    (listed,) = report("backends", backend)["backends"]
    assert not listed["available"] and re.search(cause, listed["reason"])
    assert re.search(cause, deputy("backends", backend).stdout)
    (event,) = report("run", DIGITS, "--backends", f"{backend},cpu")["events"]
    assert re.search(cause, event["message"])
    assert re.search(cause, refusal("run", DIGITS, "--backends", f"{backend}:required=true,cpu"))


@pytest.mark.parametrize("backend", LOADERS)
def test_without_a_loader(backend, tmp_path):
    code = (ROOT / f"build/lib/deputy/libdeputy_{backend}.so").read_bytes()
    missing = LOADERS[backend].replace(b".so.1", b".so.9")
    (tmp_path / "plugin.so").write_bytes(code.replace(LOADERS[backend], missing))
    expect_absent(tmp_path / "plugin.so", f"needs the library {missing.decode()}")


@pytest.mark.parametrize("backend", LOADERS)
def test_without_a_driver(backend, tmp_path, monkeypatch):
    monkeypatch.setenv("VK_ICD_FILENAMES", str(tmp_path / "none.json"))
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    expect_absent(backend, "loader finds no driver")


@pytest.mark.parametrize("backend", LOADERS)
def test_without_a_device(backend, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(ROOT / "build/tests/libmeddler.so"))
    monkeypatch.setenv("MEDDLE", "no_device")
    expect_absent(backend, "drivers find no device")


@pytest.mark.parametrize("backend", LOADERS)
def test_a_device_that_is_not_there_names_those_that_are(backend):
    (listed,) = report("backends", backend)["backends"]
    assert listed["devices"][0] in refusal("plan", DIGITS, "--backends", f"{backend}:device=abacus:required=true")
