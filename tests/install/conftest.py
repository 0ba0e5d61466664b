"""Installed copies of Deputy, and a folder with the files that the docs' samples name."""

import os
import sys
from pathlib import Path

import pytest
from command import DIGITS, ROOT
from PIL import Image
from shell import samples, sh
from tiny_models import Tensor, indices, link

EXAMPLE = ROOT / "build/lib/deputy/libdeputy_example.so"
# A TFLite delegate and nothing else, which takes any option.
DELEGATE = f"""
#include <dlfcn.h>
static void* find(const char* name) {{ return dlsym(dlopen("{EXAMPLE}", RTLD_NOW), name); }}
void* tflite_plugin_create_delegate() {{ return ((void* (*)())find(__func__))(0L, 0L, 0L, 0L); }}
void tflite_plugin_destroy_delegate(void* delegate) {{ ((void (*)(void*))find(__func__))(delegate); }}
"""


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installation that has been moved."""
    folder = tmp_path_factory.mktemp("installed")
    sh(f"cd {folder}\n{samples('docs/install.md', 'sh')[1]}", DEPUTY=ROOT)
    return (folder / "deputy").rename(folder / "moved")


@pytest.fixture(scope="session")
def packages():
    """By suffix."""
    sh(f"rm -rf '{ROOT}/build/packages' && '{ROOT}/dev' package")
    return {path.suffix: path for path in (ROOT / "build/packages").iterdir()}


@pytest.fixture
def workspace(scratch_folder, monkeypatch):
    for name in ("build", "demo", "dev", ".venv"):
        Path(name).symlink_to(ROOT / name)
    Path("model.tflite").symlink_to(DIGITS)
    Path("labels.txt").symlink_to(ROOT / "demo/labels.txt")
    Image.open(ROOT / "demo/sample.png").convert("RGB").save("photo.jpg")
    Path("photos").mkdir()
    for angle in (0, 180):
        Image.open("photo.jpg").rotate(angle).save(f"photos/{angle}.png")
    sh("cc -shared -fPIC -xc - -o libvendor.so <<<$CODE && cp libvendor.so libtflite_delegate.so", CODE=DELEGATE)

    tensors = [Tensor([1, 2], name=name).table() for name in (b"x", b"y")]
    graph = {0: tensors, 1: indices(0), 2: indices(1), 3: [{0: 0, 1: indices(0), 2: indices(1)}]}
    file = bytearray(b"\0\0\0\0TFL3")
    link(file, 0, {0: 3, 1: [{0: 32, 1: b"Twice", 3: 32}], 2: [graph], 4: [{}]})
    Path("twice.tflite").write_bytes(file)

    monkeypatch.setenv("PATH", f"{ROOT / 'build/bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "build/python"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(ROOT / "build/tests/cache"))
