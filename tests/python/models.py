"""Small models for the package's tests, written into the current folder."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

from command import ROOT
from tiny_models import Tensor, indices, link

CUSTOM, NEG, WHILE = 32, 59, 119
WHILE_OPTIONS = 93
FAULTY = ROOT / "build/tests/tools/conformance/plugins/libdeputy_faulty.so"
VENDOR = ROOT / "build/tests/c_api/plugins/libvendor_classic.so"


def pack(graphs, code, signatures=()):
    file = bytearray(b"\0\0\0\0TFL3")
    link(file, 0, {0: 3, 1: [code], 2: graphs, 4: [{}]} | ({7: list(signatures)} if signatures else {}))
    return bytes(file)


def one_node(code, name=None):
    tensors = [Tensor([1, 2], name=each).table() for each in (b"x", b"y")]
    graph = {0: tensors, 1: indices(0), 2: indices(1), 3: [{0: 0, 1: indices(0), 2: indices(1)}]}
    return pack([graph], {0: code, 3: code} | ({1: name} if name else {}))


def loop():
    """Endless if its input is true."""
    flag = Tensor([1], "bool").table()
    node = {0: 0, 1: indices(0), 2: indices(1), 3: WHILE_OPTIONS, 4: {0: 1, 1: 2}}
    unchanged = {0: [flag], 1: indices(0), 2: indices(0), 3: []}
    main = {0: [flag, flag], 1: indices(0), 2: indices(1), 3: [node]}
    Path("loop.tflite").write_bytes(pack([main, unchanged, unchanged], {0: WHILE, 3: WHILE}))
    return Path("loop.tflite")


def in_new_process(script):
    """What it prints. It must exit cleanly and silently."""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "build/python")}
    command = [sys.executable, "-c", textwrap.dedent(script)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return result.stdout
