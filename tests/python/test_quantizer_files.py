"""What the quantizer reads and writes from Python."""

import errno
import json
import os
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from command import DIGITS, ROOT
from models import in_new_process
from tiny_models import Tensor, identity, normalization

import deputy


@pytest.fixture(autouse=True)
def photos(scratch_folder):
    Path("photos").mkdir()
    shutil.copy(ROOT / "demo/sample.png", "photos/a.png")


def test_save_leaves_the_old_file_to_those_who_have_it_open():
    Path("q.tflite").write_text("precious")
    Path("q.tflite").chmod(0o600)
    result = deputy.quantize(DIGITS, "fp16")
    with Path("q.tflite").open() as reader:
        result.save("q.tflite")
        assert reader.read() == "precious"
    assert Path("q.tflite").read_bytes() == result.model and Path("q.tflite").stat().st_mode & 0o777 == 0o600


def test_a_failed_save_keeps_the_old_file():
    Path("q.tflite").write_text("precious")
    printed = in_new_process(f"""
        import resource, deputy
        result = deputy.quantize("{DIGITS}", "fp16")
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        try:
            result.save("q.tflite")
        except OSError as error:
            print(error.errno)
    """)
    assert int(printed) == errno.EFBIG and Path("q.tflite").read_text() == "precious"
    assert sorted(path.name for path in Path().iterdir()) == ["photos", "q.tflite"]


def test_save_raises_the_usual_errors():
    result = deputy.quantize(DIGITS, "fp16")
    for path, error in [("absent/q", FileNotFoundError), ("photos", IsADirectoryError), ("a\0b", ValueError)]:
        with pytest.raises(error):
            result.save(path)


def test_a_signal_ends_the_wait_for_a_pipe():
    os.mkfifo("pipe")
    printed = in_new_process(f"""
        import signal, deputy
        result = deputy.quantize("{DIGITS}", "fp16")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            result.save("pipe")
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert printed == "interrupted\n"


def test_save_refuses_what_the_model_was_made_from(monkeypatch):
    np.save("x.npy", np.ones((2, 16, 16, 1), "float32"))
    Path("specs.json").write_text('{"mode": "int8"}')
    results = {
        "photos/a.png": deputy.quantize(DIGITS, "int8", "photos", std=255),
        "specs.json": deputy.quantize(DIGITS, data="x.npy", specs="specs.json"),
        "x.npy": deputy.quantize(DIGITS, "int8", np.load("x.npy", mmap_mode="r")),
    }
    monkeypatch.chdir("photos")
    for name, result in results.items():
        with pytest.raises(ValueError, match="made from it"):
            result.save(Path("..", name))


def test_save_knows_its_sources_after_they_are_renamed():
    shutil.copy(DIGITS, "m.tflite")
    result = deputy.quantize("m.tflite", "int8", "photos", std=255)
    Path("m.tflite").rename("original.tflite")
    Path("photos").rename("pictures")
    for name, reason in [("original.tflite", "it is the model"), ("pictures/a.png", "made from it")]:
        with pytest.raises(ValueError, match=reason):
            result.save(name)
    assert Path("original.tflite").read_bytes() == DIGITS.read_bytes()
    for _ in range(2):  # the old name is free, and stays so once the result has it
        result.save("m.tflite")
    assert Path("m.tflite").read_bytes() == result.model


@pytest.mark.parametrize(("given", "expected"), [({}, [-10, 122.5]), ({"mean": 5, "std": 10}, [-0.5, 25])])
def test_pixels_in_memory_are_scaled_as_those_of_a_file(given, expected):
    model = identity(Tensor([1, 3, 6, 8]), metadata=normalization(([10, 20, 40], [2, 4, 4])))
    pixels = np.zeros((1, 3, 6, 8), "uint8")
    pixels[0, 0] = 255
    np.save("x.npy", pixels)
    for data in ("x.npy", pixels, [{"x": pixels[0]}]):
        calibrator = deputy.Calibrator(model)
        calibrator.feed(data, **given)
        assert json.loads(calibrator.statistics())["tensors"][0]["range"] == expected
        assert len(calibrator.quantize("int8").report["pixel_ranges"]) == 1


def test_pictures_need_a_range():
    with pytest.raises(ValueError, match="in Python, mean and std"):
        deputy.quantize(DIGITS, "int8", "photos")
    with pytest.raises(ValueError, match="a deviation is 0"):
        deputy.Calibrator(DIGITS).feed("photos", std=0)
    model = identity(Tensor([1, 8, 8, 1]), metadata=normalization(([0], [255])))
    assert "0 to 1, from the model's metadata" in str(deputy.quantize(model, "int8", "photos"))
    assert deputy.quantize(model, "int8", "photos", std=1).report["pixel_ranges"][0]["source"] == "given"


def test_a_value_past_the_limits_is_not_copied(monkeypatch):
    monkeypatch.setenv("DEPUTY_LIMITS", "tensor_bytes=1M")
    model, view = identity(Tensor([1, -1])), np.broadcast_to(np.float32(1), (1, 10**8))
    tracemalloc.start()
    try:
        for call in (lambda: deputy.quantize(model, "int8", [view]), lambda: deputy.diff(model, inputs=[view])):
            with pytest.raises(ValueError, match="past the limit tensor_bytes"):
                call()
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()
