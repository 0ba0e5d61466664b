"""Pictures in, with Pillow as the independent decoder and resizer."""

import struct
from pathlib import Path

import numpy as np
import pytest
from command import outputs, refusal
from PIL import ExifTags, Image, ImageOps
from tiny_models import Tensor, identity

PIXELS = np.random.default_rng(0).integers(0, 256, (30, 40, 3), "uint8")
PICTURE = Image.fromarray(PIXELS)


def seen(shape, *options, file="x.png", dtype="uint8", quantization=None):
    """What reaches an input of this kind."""
    return outputs(identity(Tensor(shape, dtype, quantization=quantization)), "--input", file, *options)[0]


def assert_near(actual, expected, tolerance):
    np.testing.assert_allclose(actual.astype(float), np.asarray(expected, float), rtol=0, atol=tolerance)


@pytest.mark.parametrize("file", ["x.png", "x.bmp"])
@pytest.mark.parametrize("mode", ["RGB", "L", "P", "1"])
def test_lossless_formats_arrive_exactly(file, mode):
    PICTURE.convert(mode).save(file)
    assert_near(seen([1, 30, 40, 3], file=file)[0], Image.open(file).convert("RGB"), 0)


def test_sixteen_bit_png():
    Image.fromarray(PIXELS[..., 0].astype("uint16") * 257).save("x.png")
    assert_near(seen([30, 40]), PIXELS[..., 0], 0)


def test_bmp_stored_from_the_top():
    PICTURE.save("x.bmp")
    file = bytearray(Path("x.bmp").read_bytes())
    struct.pack_into("<i", file, 22, -30)
    Path("x.bmp").write_bytes(file)
    assert_near(seen([30, 40, 3], file="x.bmp"), PIXELS[::-1], 0)


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("byte_order", "<>")
def test_jpeg_is_turned_upright(orientation, byte_order):
    exif = Image.Exif()
    exif.endian = byte_order
    exif[ExifTags.Base.Make] = "a tag that comes first"
    exif[ExifTags.Base.Orientation] = orientation
    PICTURE.save("x.jpg", exif=exif, subsampling=0, progressive=orientation % 2)
    expected = ImageOps.exif_transpose(Image.open("x.jpg"))
    assert_near(seen([1, -1, -1, 3], file="x.jpg")[0], expected, 3)  # decoders may round differently


@pytest.mark.parametrize("size", [(13, 7), (64, 45), (40, 11), (1, 2), (97, 5)])
def test_resizing_matches_pillow(size):
    PICTURE.convert("L").save("x.png")
    exact = Image.open("x.png").convert("F")
    shape, options = [1, size[1], size[0], 1], ["--range", "0,255"]
    stretched = seen(shape, *options, dtype="float32")
    assert_near(stretched[0, ..., 0], exact.resize(size, Image.Resampling.BILINEAR), 0.01)
    cropped = seen(shape, *options, "--resize", "crop", dtype="float32")
    assert_near(cropped[0, ..., 0], ImageOps.fit(exact, size, Image.Resampling.BILINEAR), 0.01)


def test_layouts():
    PICTURE.save("x.png")
    assert_near(seen([1, 3, 30, 40])[0], PIXELS.transpose(2, 0, 1), 0)
    assert_near(seen([1, 30, 40])[0], PICTURE.convert("L"), 1)
    assert_near(seen([1, 30, 40, 4])[0], PICTURE.convert("RGBA"), 0)


def test_what_is_transparent_becomes_white():
    picture = Image.fromarray(np.dstack([PIXELS, PIXELS[::-1, :, 0]]))
    picture.save("x.png")
    expected = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    assert_near(seen([30, 40, 3]), expected, 1)


@pytest.mark.parametrize(
    ("dtype", "quantization", "options", "expected", "tolerance"),
    [
        ("float32", None, [], PIXELS / 127.5 - 1, 1e-6),
        ("float16", None, [], PIXELS / 127.5 - 1, 1e-3),
        ("float32", None, ["--range", "0,1"], PIXELS / 255, 1e-6),
        ("float32", None, ["--range", "-2,2"], PIXELS / 63.75 - 2, 1e-6),
        ("float32", None, ["--range", "1, 0"], 1 - PIXELS / 255, 1e-6),
        ("float32", None, ["--mean", "120,110,100", "--std", "50"], (PIXELS - [120, 110, 100]) / 50, 1e-6),
        ("uint8", (0.5, 3), [], PIXELS, 0),
        ("int8", (0.5, 3), [], PIXELS - 128.0, 0),
        ("int32", None, [], PIXELS, 0),
        ("int16", (2**-10, 0), [], (PIXELS / 127.5 - 1) * 1024, 0.5),
        ("int8", (2**-8, 10), ["--range", "-1,1"], np.clip((PIXELS / 127.5 - 1) * 256 + 10, -128, 127), 0.5),
    ],
)
def test_scaling(dtype, quantization, options, expected, tolerance):
    PICTURE.save("x.png")
    assert_near(seen([30, 40, 3], *options, dtype=dtype, quantization=quantization), expected, tolerance)


@pytest.mark.parametrize(
    ("shape", "options", "expected"),
    [
        ([1, 640], [], "is a picture, but input 0 ('x') takes float32[1, 640]"),
        ([1, 8, 8, 7], [], "is a picture"),
        ([8, 8, 3], ["--mean", "1,2"], "2 values"),
        ([8, 8, 3], ["--std", "0"], "--std"),
        ([8, 8, 3], ["--range", "1"], "two different numbers"),
        ([8, 8, 3], ["--range", "0,nan"], "'nan' is not a number"),
        ([8, 8, 3], ["--range", "0,1", "--mean", "3"], "excludes"),
    ],
)
def test_pictures_and_options_that_do_not_fit(shape, options, expected):
    PICTURE.save("x.png")
    assert expected in refusal("run", identity(Tensor(shape)), "--input", "x.png", *options)


@pytest.mark.parametrize("file", ["x.png", "x.bmp", "x.jpg"])
@pytest.mark.parametrize("share", [0.005, 0.1, 0.5, 0.99])
def test_a_picture_cut_short_is_refused(file, share):
    PICTURE.save(file)
    whole = Path(file).read_bytes()
    Path(file).write_bytes(whole[: int(len(whole) * share)])
    message = refusal("run", identity(Tensor([8, 8, 3])), "--input", file)
    assert "cut short" in message or "damaged" in message


def test_a_changed_byte_in_a_png_is_noticed():
    PICTURE.save("x.png", compress_level=0)
    file = bytearray(Path("x.png").read_bytes())
    file[len(file) // 2] ^= 1
    Path("x.png").write_bytes(file)
    assert "checksum" in refusal("run", identity(Tensor([8, 8, 3])), "--input", "x.png")


@pytest.mark.parametrize("side", [10000, 20000])
def test_a_header_that_claims_a_huge_picture_is_refused(side):
    PICTURE.save("x.bmp")
    file = bytearray(Path("x.bmp").read_bytes())
    struct.pack_into("<ii", file, 18, side, side)
    Path("x.bmp").write_bytes(file)
    assert f"{side}x{side}" in refusal("run", identity(Tensor([8, 8, 3])), "--input", "x.bmp")


def test_other_formats_are_not_taken_for_raw_bytes():
    PICTURE.save("x.gif")
    size = Path("x.gif").stat().st_size
    assert "cannot be read" in refusal("run", identity(Tensor([size], "uint8")), "--input", "x.gif")
