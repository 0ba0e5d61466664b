"""What is past a limit is refused before a value is made for it."""

import os
import resource
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from command import DEPUTY, outputs
from PIL import Image
from tiny_models import LOGISTIC, Tensor, identity, indices, link, write

HUGE = [1, 10000, 10000, 3]  # 1.2 GB of floats
DENSIFY = 124
SEEDING = ["run", "bench", "diff", "test --generate new.txt -m", "test zeros.txt -m"]
READING = [
    "run -i photos/a.png",
    "bench -i photos/a.png",
    "diff -i photos/a.png",
    "calibrate -d photos --range 0,1 -o s.json",
    "quantize -m int8 -d photos --range 0,1 -o q.tflite",
]


@pytest.fixture(autouse=True)
def files(scratch_folder):
    Path("photos").mkdir()
    Image.new("RGB", (4, 4)).save("photos/a.png")
    Path("zeros.txt").write_text('init_state: "x"\ninvoke { output { key: "y" value: "0" } }')


def refused_cheaply(words, model, limits):
    """Returns the message."""
    environment = os.environ | {"DEPUTY_LIMITS": limits}
    process = subprocess.Popen(
        [DEPUTY, *words.split(), model], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    with process.stderr:
        message = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 2, message
    # The system's account starts from the size of this process, from before the exec.
    assert usage.ru_maxrss < resource.getrusage(resource.RUSAGE_SELF).ru_maxrss + 100 * 1024
    return message


def logistic(shape):
    tensors = [Tensor(shape, name=name).table() for name in (b"x", b"y")]
    graph = {0: tensors, 1: indices(0), 2: indices(1), 3: [{0: 0, 1: indices(0), 2: indices(1)}]}
    return write(Path("logistic.tflite"), graph, [LOGISTIC])


@pytest.mark.parametrize("words", SEEDING + READING)
@pytest.mark.parametrize("limit", ["tensor_bytes=100M", "memory_bytes=100M", "rank=3", "memory_bytes=2G"])
def test_a_huge_input(words, limit):
    """The last limit holds the input, but not the output too."""
    assert f"past the limit {limit.partition('=')[0]}" in refused_cheaply(words, logistic(HUGE), limit)


@pytest.mark.parametrize("words", ["run -i x.npz", "calibrate -o s.json -d x.npz"])
@pytest.mark.parametrize("is_fortran", [False, True])
def test_an_archive_is_not_inflated(words, is_fortran):
    with (
        zipfile.ZipFile("x.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("x.npy", "w") as member,
    ):
        header = {"descr": "<f4", "fortran_order": is_fortran, "shape": (1, 40 << 20)}
        np.lib.format.write_array_header_1_0(member, header)
        for _ in range(160):
            member.write(bytes(1 << 20))
    assert "tensor_bytes" in refused_cheaply(words, logistic([1, -1]), "tensor_bytes=1M")


@pytest.mark.parametrize("words", ["quantize -m fp16 -o q.tflite", "calibrate -d photos --range 0,1 -o s.json"])
def test_sparse_weights_are_not_expanded(words):
    rows = {0: 1, 2: 1, 3: {0: indices(0, 1)}, 4: 1, 5: {0: indices(0)}}
    sparse = Tensor([1, 300_000_000]).table() | {2: 1, 6: {0: indices(0, 1), 2: [{0: 0, 1: 1}, rows]}}
    tensors = [Tensor([1, -1, -1, 3]).table(), sparse, Tensor([1, 300_000_000]).table()]
    graph = {0: tensors, 1: indices(0), 2: indices(2), 3: [{0: 0, 1: indices(1), 2: indices(2)}]}
    file = bytearray(b"\0\0\0\0TFL3")
    link(file, 0, {0: 3, 1: [{0: DENSIFY, 3: DENSIFY}], 2: [graph], 4: [{}, {0: bytes(4)}]})
    Path("sparse.tflite").write_bytes(file)
    assert "tensor_bytes" in refused_cheaply(words, "sparse.tflite", "tensor_bytes=100M")


def test_the_shape_that_is_used_counts_and_not_the_file_s(monkeypatch):
    monkeypatch.setenv("DEPUTY_LIMITS", "tensor_bytes=1024")
    assert outputs(identity(Tensor(HUGE)), "--shape", "1,256")[0].shape == (1, 256)
