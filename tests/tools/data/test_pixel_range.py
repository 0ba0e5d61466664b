"""What a pixel stands for comes from the user or from the model's metadata. Calibration never guesses it."""

import json
from pathlib import Path

import numpy as np
import pytest
from command import deputy, outputs, refusal, report, shared
from PIL import Image
from tiny_models import Tensor, identity, normalization

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), "uint8")
PIXELS[0, :2] = [[0], [255]]
PICTURE = Tensor([1, 6, 8, 3])
UNIT = normalization(([0], [255]))
UNUSABLE = [
    (b"", "metadata gives none"),
    (normalization(None), "metadata gives none"),
    (UNIT[:-12], "metadata is damaged"),
    (UNIT.replace(b"M001", b"M002"), "metadata is damaged"),
    (normalization(([0], [255]), None), "describes 2 inputs, not 1"),
    (normalization(([0], [0])), "a deviation is 0"),
    (normalization(([np.nan], [1])), "not finite"),
    (normalization(([], [1])), "0 values"),
    (normalization(([1, 2], [1])), "2 values"),
]


@pytest.fixture(autouse=True)
def photos(scratch_folder):
    Path("photos").mkdir()
    Image.fromarray(PIXELS).save("photos/a.png")
    np.save("pixels.npy", PIXELS[None])


def calibrated(model, *options):
    """The report's ranges, and those that the inputs had."""
    facts = report("calibrate", model, "-o", "s.json", *options)
    return facts["pixel_ranges"], [tensor["range"] for tensor in json.loads(Path("s.json").read_text())["tensors"]]


@pytest.mark.parametrize("data", ["photos", "pixels.npy"])
def test_calibration_takes_the_range_from_the_metadata_unless_one_is_given(data):
    model = identity(PICTURE, metadata=normalization(([0, 51, 255], [51])))
    (said,), (seen,) = calibrated(model, "-d", data)
    assert (said["input"], said["mean"], said["std"], said["source"]) == ("x", [0, 51, 255], [51], "metadata")
    assert seen == pytest.approx([-5, 5])
    (said,), (seen,) = calibrated(model, "-d", data, "--range", "0,2")
    assert said["source"] == "given" and seen == pytest.approx([0, 2])


@pytest.mark.parametrize("words", [["calibrate"], ["quantize", "-m", "int8"], ["quantize", "-m", "dynamic"]])
def test_reports_say_where_the_range_came_from(words):
    arguments = [*words, identity(PICTURE, metadata=UNIT), "-d", "photos", "-o", "out"]
    assert "'x' has 0 to 1, from the model's metadata" in deputy(*arguments).stdout
    assert "'x' has -1 to 1, as given" in deputy(*arguments, "--range=-1,1").stdout


@pytest.mark.parametrize(("metadata", "cause"), UNUSABLE, ids=[cause for _, cause in UNUSABLE])
def test_without_a_range_calibration_refuses_and_running_says_that_it_guesses(metadata, cause):
    model = identity(PICTURE, metadata=metadata)
    for words in (["calibrate", "-d", "photos"], ["quantize", "-m", "int8", "-d", "pixels.npy"]):
        message = refusal(*words, model, "-o", "out")
        assert cause in message and "--range" in message
    assert calibrated(model, "-d", "photos", "--range", "0,255")[1] == [[0, 255]]
    source = report("run", model, "-i", "photos/a.png")["inputs"][0]["source"]
    assert "-1 to 1, a guess" in source and cause in source


@pytest.mark.parametrize("words", [["bench", "--runs", 1], ["diff"]])
def test_other_commands_say_so_too(words):
    status = 1 if words == ["diff"] else 0  # the model has no node to compare
    assert "a guess" in deputy(*words, identity(PICTURE), "-i", "photos/a.png", status=status).stderr
    assert "a guess" not in deputy(*words, identity(PICTURE, metadata=UNIT), "-i", "photos/a.png", status=status).stderr


def test_each_input_has_its_own_range():
    tensors = [Tensor([1, 6, 8, 3], name=b"a"), Tensor([1, 3, 6, 8], name=b"b")]
    model = identity(*tensors, metadata=normalization(([0], [255]), ([10, 20, 30], [2, 4, 8])))
    first, second = outputs(model, "-i", "photos/a.png", "-i", "photos/a.png")
    np.testing.assert_allclose(first[0], PIXELS / 255, atol=1e-6)
    np.testing.assert_allclose(second[0].transpose(1, 2, 0), (PIXELS - [10, 20, 30]) / [2, 4, 8], atol=1e-6)


@pytest.mark.parametrize("shape", [[1, 3, 6, 8], [3, 6, 8]])
def test_an_array_has_its_channels_where_a_picture_has_them(shape):
    model = identity(Tensor(shape), metadata=normalization(([10, 20, 40], [2, 4, 8])))
    planes = np.zeros((1, 3, 6, 8), "uint8")
    planes[0, 0], planes[0, 1], planes[0, 2] = 12, 28, 64
    np.save("planes.npy", planes)
    assert calibrated(model, "-d", "planes.npy")[1] == [[1, 3]]


@pytest.mark.parametrize(
    ("given", "expected", "borrowed"), [("--mean=0", [0, 5], "deviation"), ("--std=2", [-51, 76.5], "mean")]
)
def test_a_mean_or_a_deviation_alone_keeps_the_other_of_the_metadata(given, expected, borrowed):
    model = identity(PICTURE, metadata=normalization(([102], [51])))
    (said,), (seen,) = calibrated(model, "-d", "photos", given)
    assert seen == pytest.approx(expected) and f"the {borrowed} from the model's metadata" in said["description"]
    (values,) = outputs(model, "-i", "photos/a.png", given)
    assert [values.min(), values.max()] == pytest.approx(expected)


@pytest.mark.parametrize(("options", "expected"), [(["--range=-1,1"], "-1 to 1, as"), ([], "-0.5 to 0.4961, a guess")])
def test_the_range_of_a_quantized_input_is_printed_in_real_values(options, expected):
    model = identity(Tensor([6, 8, 3], "int8", quantization=(1 / 256, 0)))
    assert f"pixels as {expected}" in deputy("run", model, "-i", "photos/a.png", *options).stdout


def test_a_range_for_pictures_leaves_floats_beside_them_alone():
    np.save("more.npy", np.float32([[3, 4]]))
    model = identity(PICTURE, Tensor([1, 2], name=b"more"))
    assert calibrated(model, "-d", "photos", "-d", "more.npy", "--range", "0,1")[1] == [[0, 1], [3, 4]]


@pytest.mark.parametrize(
    ("dtype", "quantization", "expected"),
    [
        ("uint8", (1 / 128, 128), PIXELS),
        ("uint8", (1 / 127.5, 127), PIXELS),
        ("uint8", None, PIXELS),
        ("int8", (1 / 127.5, -1), PIXELS - 128.0),
        ("int8", (1 / 50, 0), np.round((PIXELS / 127.5 - 1) * 50)),
    ],
)
def test_metadata_for_an_input_of_bytes(dtype, quantization, expected):
    model = identity(Tensor([6, 8, 3], dtype, quantization=quantization), metadata=normalization(([127.5], [127.5])))
    np.testing.assert_array_equal(outputs(model, "-i", "photos/a.png")[0], expected)


@pytest.mark.parametrize(("name", "expected"), [("style_transfer_int8", "0 to 1"), ("deeplabv3_257_f32", "-1 to 1")])
def test_the_metadata_of_published_models(name, expected):
    source = report("run", shared(f"models/real/{name}.tflite"), "-i", "photos/a.png")["inputs"][0]["source"]
    assert source.endswith(f"pixels as {expected}, from the model's metadata")
