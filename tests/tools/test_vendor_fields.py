"""Fields of a model that mean nothing to Deputy are kept, or refused with a message."""

from pathlib import Path

import numpy as np
import pytest
from command import ROOT, deputy, outputs, refusal, report
from tiny_models import Tensor, indices, write

CLASSIC = ROOT / "build/tests/c_api/plugins/libvendor_classic.so"
DEQUANTIZE, CUSTOM, NEG = 6, 32, 59
DETAILS = b"what only the vendor reads"
PLAIN = Tensor([2], name=b"y").table()


@pytest.fixture(autouse=True)
def data(scratch_folder):
    np.save("x.npy", np.float32([1, 2]))
    np.save("samples.npy", np.float32([[1, 2]]))


def with_details(dtype):
    table = Tensor([2], dtype, quantization=(0.5, 0)).table()
    table[4] |= {4: 1, 5: {0: DETAILS}}
    return table


def one_node(code, source, result=PLAIN, fields=None, is_constant=False):
    node = {0: 0, 1: indices(0), 2: indices(1)}
    graph = {0: [source, result], 1: indices() if is_constant else indices(0), 2: indices(1), 3: [node]}
    return write(Path("m.tflite"), graph, [code], fields=fields)


@pytest.mark.parametrize("backends", ["cpu", "reference", "cpu:isolate=true"])
@pytest.mark.parametrize("is_constant", [False, True])
def test_our_kernels_do_not_misread_custom_quantization(backends, is_constant):
    source = with_details("int8") | {2: int(is_constant)}
    model = one_node(DEQUANTIZE, source, fields={4: [{}, {0: b"\1\2"}]}, is_constant=is_constant)
    assert "tensor 0 ('x') has custom quantization" in refusal("run", model, "--backends", backends)


def test_a_vendors_backend_still_gets_such_a_node():
    model = one_node(NEG, with_details("float32"))
    assert outputs(model, "--backends", f"'{CLASSIC}':offset=10", "--input", "x.npy")[0].tolist() == [9, 8]


@pytest.mark.parametrize("mode", ["dynamic", "fp16", "int8"])
def test_quantizing_does_not_drop_custom_quantization(mode):
    options = ["-m", mode, "-o", "q.tflite", *(["-d", "samples.npy"] if mode == "int8" else [])]
    assert "has custom quantization" in refusal("quantize", one_node(NEG, with_details("float32")), *options)


def test_quantizing_keeps_what_only_a_vendors_operator_reads():
    model = one_node(CUSTOM, with_details("int8"), fields={1: [{0: CUSTOM, 1: b"Vendor", 3: CUSTOM}]})
    deputy("quantize", model, "-m", "dynamic", "-o", "q.tflite")
    assert DETAILS in Path("q.tflite").read_bytes()


@pytest.mark.parametrize("words", [["quantize", "-m", "int8"], ["calibrate"]])
def test_unused_tables_of_external_buffers_are_kept(words):
    model = one_node(NEG, PLAIN, fields={8: [{0: b"weights.bin"}], 9: [{0: 7, 4: b"a packing"}]})
    deputy(*words, model, "-d", "samples.npy", "-o", "q.tflite")
    assert b"weights.bin" in Path("q.tflite").read_bytes() and b"a packing" in Path("q.tflite").read_bytes()


def test_a_later_version_of_an_operator_runs_and_is_kept():
    version = 0x12345678
    model = one_node(NEG, PLAIN, fields={1: [{0: NEG, 2: version, 3: NEG}]})
    assert outputs(model, "--input", "x.npy")[0].tolist() == [-1, -2]
    report("quantize", model, "-m", "dynamic", "-o", "q.tflite")
    assert version.to_bytes(4, "little") in Path("q.tflite").read_bytes()
