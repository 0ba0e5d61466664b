"""Every byte of a string gets through, trailing zeros too."""

import json
from pathlib import Path

import numpy as np
import pytest
from tiny_models import Tensor, indices, write

import deputy

CAST, EQUAL = 53, 71
VALUES = [
    ([b"a\0", b"\0\0", b"", b"\xff"], [b"a\0", b"\0\0", b"", b"\xff"]),
    ((["é\0"], [b"b\0\0"]), [["é\0".encode()], [b"b\0\0"]]),
    ([np.bytes_(b"a\0"), np.array(b"b\0")], [b"a\0", b"b\0"]),
    (np.array([b"a\0", "b\0"], object), [b"a\0", b"b\0"]),
    (np.array([b"a", b"long"]), [b"a", b"long"]),
    (np.array(["a", "long"]), [b"a", b"long"]),
    (b"a\0", b"a\0"),
    ("a\0", b"a\0"),
    (np.bytes_(b"a\0"), b"a\0"),
    (np.array(b"a\0"), b"a\0"),
    (np.array(b""), b""),
]


def echo(shape):
    graph = {0: [Tensor(shape, "string").table()], 1: indices(0), 2: indices(0), 3: []}
    signature = {0: [{0: b"x", 1: 0}], 1: [{0: b"y", 1: 0}], 2: b"main"}
    return deputy.Interpreter(write(Path("echo.tflite"), graph, signatures=[signature]))


@pytest.mark.parametrize(("value", "expected"), VALUES)
def test_tensors_and_signatures(value, expected):
    interpreter = echo(np.shape(expected))
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, value)
    interpreter.invoke()
    assert interpreter.get_tensor(0).tolist() == expected
    assert echo([-1] * np.ndim(expected)).get_signature_runner()(x=value)["y"].tolist() == expected


@pytest.mark.parametrize(("other", "expected"), [(b"a\0", 1), (b"a", 0)])
def test_calibration_samples(other, expected):
    tensors = [Tensor([1], dtype).table() for dtype in ("string", "string", "bool", "float32")]
    nodes = [{0: 0, 1: indices(0, 1), 2: indices(2)}, {0: 1, 1: indices(2), 2: indices(3)}]
    model = write(Path("equal.tflite"), {0: tensors, 1: indices(0, 1), 2: indices(3), 3: nodes}, [EQUAL, CAST])
    calibrator = deputy.Calibrator(model)
    calibrator.feed_tensor([[b"a\0"], [other]])
    assert json.loads(calibrator.statistics())["tensors"][-1]["range"] == [expected, expected]
