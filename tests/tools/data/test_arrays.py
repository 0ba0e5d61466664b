"""Arrays in and out, with NumPy as the independent writer and reader."""

import io
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
from command import deputy, outputs, refusal, report
from tiny_models import TYPES, Tensor, identity

NUMPY_TYPES = [name for name in TYPES if name not in ("string", "resource", "variant")]


def values(shape=(2, 3, 4), dtype="float32", seed=0):
    numbers = np.random.default_rng(seed).uniform(0, 100, (2, *shape))
    if dtype == "bool":
        return numbers[0] > 50
    return np.asarray(numbers[0] + 1j * numbers[1] if "complex" in dtype else numbers[0], dtype)


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def assert_same(actual, expected):
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def two_inputs():
    return identity(Tensor([2], name=b"serving_a:0"), Tensor([2], name=b"serving_b:0"), aliases=[b"a", b"b"])


A, B = values([2], seed=1), values([2], seed=2)


@pytest.mark.parametrize("dtype", NUMPY_TYPES)
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("layout", "CF")
def test_npy_of_every_type_and_order(dtype, byte_order, layout):
    array = values(dtype=dtype)
    np.save("x.npy", array.astype(array.dtype.newbyteorder(byte_order), order=layout))
    assert_same(outputs(identity(Tensor(array.shape, dtype)), "--input", "x.npy"), [array])


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (5,), (0, 3), (1, 2, 1, 2, 1, 2)])
def test_npy_of_every_version_and_rank(version, shape):
    Path("x.npy").write_bytes(npy(values(shape), version))
    assert_same(outputs(identity(Tensor(shape)), "--input", "x.npy"), [values(shape)])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_by_order_and_by_either_name(save):
    save("order.npz", A, B)
    save("signature.npz", b=B, a=A)
    save("tensor.npz", **{"serving_b:0": B, "serving_a:0": A})
    for file in ["order.npz", "signature.npz", "tensor.npz"]:
        assert_same(outputs(two_inputs(), "--input", file), [A, B])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_with_zip64_throughout(save, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    save("x.npz", A, B)
    assert b"PK\6\6" in Path("x.npz").read_bytes()
    assert_same(outputs(two_inputs(), "--input", "x.npz"), [A, B])


def test_npz_larger_than_its_header_buffer():
    np.savez_compressed("x.npz", values([300, 300]))
    assert_same(outputs(identity(Tensor([300, 300])), "--input", "x.npz"), [values([300, 300])])


def test_npz_with_a_misspelt_name_is_not_taken_by_order():
    np.savez("x.npz", b=B, aa=A)
    message = refusal("run", two_inputs(), "--input", "x.npz")
    assert "'aa'" in message and "'serving_a:0' (or 'a')" in message


@pytest.mark.parametrize(
    "arguments",
    [["a.npy", "b=2.npy"], ["b=b=2.npy", "a.npy"], ["b=2.npy", "0=a.npy"], ["serving_a:0=a.npy", "b=both.npz"]],
)
def test_files_go_to_inputs_by_name_position_or_order(arguments):
    np.save("a.npy", A)
    np.save("b=2.npy", B)
    np.savez("both.npz", a=B + 1, b=B)
    assert_same(outputs(two_inputs(), *(f"--input={argument}" for argument in arguments)), [A, B])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["c=a.npy"], "no input 'c'"),
        (["a=a.npy", "0=a.npy"], "already given by a.npy"),
        (["a.npy"] * 3, "the model has 2 inputs"),
        (["missing.npy"], "missing.npy: No such file"),
        (["."], "folder"),
    ],
)
def test_files_that_fit_no_input(arguments, expected):
    np.save("a.npy", A)
    assert expected in refusal("run", two_inputs(), *(f"--input={argument}" for argument in arguments))


def test_an_input_left_out_is_mentioned():
    np.save("a.npy", A)
    assert "no file gives input 1 ('serving_b:0')" in deputy("run", two_inputs(), "--input", "a.npy").stderr


def test_raw_bytes_even_if_they_look_like_a_picture():
    Path("x.bin").write_bytes(b"BM\1\2")
    assert outputs(identity(Tensor([4], "uint8")), "--input", "x.bin")[0].tobytes() == b"BM\1\2"
    message = refusal("run", identity(Tensor([2, 3])), "--input", "x.bin")
    assert "4 bytes" in message and "float32[2, 3], which is 24 bytes" in message


@pytest.mark.parametrize(
    ("array", "came"), [(values([1, 3], "float64"), "float64[1, 3]"), (values([1, 4]), "[1, 4]"), (values([3]), "[3]")]
)
def test_wrong_type_or_shape_names_both(array, came):
    np.save("x.npy", array)
    message = refusal("run", identity(Tensor([1, 3])), "--input", "x.npy")
    assert came in message and "takes float32[1, 3]" in message


def test_an_array_resizes_only_open_dimensions_unless_told():
    model = identity(Tensor([-1, 3]))
    np.save("batch.npy", values([5, 3]))
    np.save("wide.npy", values([5, 4]))
    assert_same(outputs(model, "--input", "batch.npy"), [values([5, 3])])
    assert "takes float32[-1, 3]; to resize the input, add --shape 0=5,4" in refusal("run", model, "-i", "wide.npy")
    assert_same(outputs(model, "--input", "wide.npy", "--shape", "0=5,4"), [values([5, 4])])
    assert "takes float32[2, 3]" in refusal("run", model, "--input", "batch.npy", "--shape", "2x3")


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (b"", "empty"),
        (b"<html>", "not what the name says"),
        (npy(A)[:40], "header is cut short"),
        (npy(A)[:-1], "cut short: float32[2] takes 8 bytes, and 7 follow"),
        (npy(A) * 2, "more than one array"),
        (npy(A).replace(b"NUMPY\1", b"NUMPY\7"), "version 7"),
        (npy(A).replace(b"shape", b"shade"), "no 'shape'"),
        (npy(A).replace(b"(2,)", b"(-2)"), "negative"),
        (npy(A).replace(b"(2,), }" + b" " * 12, b"(99999999,9999999)}"), "above the limit"),
        (npy(np.array([1, None])), "Python objects"),
        (npy(np.array(["a", "b"])), "'<U1'"),
        (npy(np.zeros(2, [("a", "f4")])), "records"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_npy(contents, expected):
    Path("x.npy").write_bytes(contents)
    message = refusal("run", identity(Tensor([2])), "--input", "x.npy")
    assert "x.npy" in message and expected in message


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_no_damage_to_an_npz_gives_other_values(save):
    model = identity(Tensor([2]))
    save("x.npz", A)
    whole = Path("x.npz").read_bytes()
    for size in range(1, len(whole), 7):
        Path("x.npz").write_bytes(whole[:size])
        assert "x.npz" in refusal("run", model, "--input", "x.npz")
    for at in range(len(whole)):
        Path("x.npz").write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        if deputy("run", model, "--input", "x.npz", "--output", "y.npz", status=None).returncode == 0:
            np.testing.assert_array_equal(np.load("y.npz")["x"], A)


@pytest.mark.parametrize(
    ("start", "expected"),
    [(npy(A), "makes a file of 136 bytes"), (npy(np.zeros(1 << 20, "float32"))[:128], "takes float32[2]")],
    ids=["small header", "large header"],
)
def test_a_bomb_is_refused_before_it_is_inflated(start, expected):
    with zipfile.ZipFile("x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", start + bytes(4 << 20))
    # Inflating all of it would find the wrong checksum, and say that instead.
    checksum = struct.pack("<I", archive.getinfo("x.npy").CRC)
    Path("x.npz").write_bytes(Path("x.npz").read_bytes().replace(checksum, bytes(4)))
    assert expected in refusal("run", identity(Tensor([2])), "--input", "x.npz")


def test_unknown_compression_and_empty_archives_are_named():
    with zipfile.ZipFile("bzip2.npz", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("x.npy", npy(A))
    np.savez("empty.npz")
    assert "method 12" in refusal("run", identity(Tensor([2])), "--input", "bzip2.npz")
    assert "no arrays" in refusal("run", identity(Tensor([2])), "--input", "empty.npz")


def test_a_model_without_outputs_gives_an_empty_archive():
    assert outputs(identity()) == []


def test_outputs_keep_their_order_whatever_their_names():
    names = [b"z", b"z", b"", "größe".encode(), b"\xff\0"]
    actual = outputs(identity(*(Tensor([i + 1], name=name) for i, name in enumerate(names))))
    assert [len(array) for array in actual] == [1, 2, 3, 4, 5]
    assert np.load("outputs.npz").files == ["z", "z_1", "_2", "größe", r"\xff\x00"]


def test_seeded_inputs_repeat_and_are_valid():
    model = identity(*(Tensor([4000], dtype) for dtype in ["float32", "float32", "int8", "int32", "int64", "bool"]))
    first, second, small, index, wide_index, flags = outputs(model)
    assert -1 <= first.min() < -0.99 and 0.99 < first.max() < 1 and not np.array_equal(first, second)
    assert (small.min(), small.max()) == (-128, 127)
    assert set(index) == set(wide_index) == set(flags.view("uint8")) == {0, 1}
    np.testing.assert_array_equal(outputs(model, "--seed", 0)[0], first)
    assert not np.array_equal(outputs(model, "--seed", 1)[0], first)


def test_json_is_valid_and_exact_for_awkward_names_and_values():
    model = identity(Tensor([4], name=b'\xff\x1b[2J"\xc2\x9b'), Tensor([2], "int64"))
    np.savez("x.npz", np.array([np.nan, -np.inf, 1.5, 3], "float32"), np.array([2**63 - 1, -(2**63)]))
    floats, integers = report("run", model, "--input", "x.npz")["outputs"]
    assert floats["name"] == '\ufffd\x1b[2J"\x9b'
    assert (floats["first_values"], floats["max"], floats["nans"]) == ([None, None, 1.5, 3], 3, 1)
    assert integers["first_values"] == [2**63 - 1, -(2**63)]
    text = deputy("run", model, "--input", "x.npz").stdout
    assert r'\xff\x1b[2J"\u009b' in text and "nan -inf 1.5 3" in text and str(2**63 - 1) in text
