"""`deputy calibrate` and `deputy quantize`. specs_test.cc has the effect of each field."""

import io
import json
import os
import pty
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from command import DEPUTY, DIGITS, ROOT, deputy, outputs, refusal, report, shared
from PIL import Image
from tiny_models import Tensor, identity

MODES = ["int8", "uint8", "int16x8", "dynamic", "weight-only", "int4", "fp16"]
PIXELS = np.random.default_rng(0).integers(0, 256, (40, 16, 16), np.uint8)
SAMPLES = ((PIXELS - 127.5) / 127.5).astype(np.float32)[..., None]


@pytest.fixture(autouse=True)
def data(scratch_folder):
    np.save("x.npy", SAMPLES)


def statistics(*arguments, model=DIGITS):
    deputy("calibrate", model, "-o", "statistics.json", *arguments)
    return Path("statistics.json").read_text()


def quantized(*arguments):
    deputy("quantize", DIGITS, "-o", "q.tflite", *arguments)
    return Path("q.tflite").read_bytes()


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_is_smaller_and_still_reads_the_digit(mode):
    picture = ROOT / "demo/sample.png"
    np.save(
        "x.npy",
        np.concatenate(
            [SAMPLES, np.asarray(Image.open(picture).convert("L").resize((16, 16)), "f")[None, ..., None] / 127.5 - 1]
        ),
    )
    facts = report("quantize", DIGITS, "-o", "q.tflite", "--mode", mode, "--data", "x.npy")
    assert facts["file_bytes"] == {"before": DIGITS.stat().st_size, "after": Path("q.tflite").stat().st_size}
    assert facts["constant_bytes"]["after"] < 0.6 * facts["constant_bytes"]["before"]
    (scores, digit), (right, _) = (outputs(model, "--input", picture) for model in (Path("q.tflite"), DIGITS))
    assert digit == 3
    np.testing.assert_allclose(scores, right, atol=0.05, strict=True)


def test_every_way_to_give_the_same_samples():
    expected = statistics("--data", "x.npy")
    assert json.loads(expected)["samples"] == 40
    np.save("batched.npy", SAMPLES[:, None])
    np.save("doubles.npy", SAMPLES[::-1, :, :, 0].astype(">f8"))
    np.save("fortran.npy", np.asfortranarray(SAMPLES))
    np.save("pixels.npy", PIXELS)
    np.savez_compressed("labelled.npz", labels=np.arange(40), images=SAMPLES)
    np.savez("a=b.npz", SAMPLES)
    for i, pixels in enumerate(PIXELS):
        Path(f"pictures/{i % 3}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(f"pictures/{i % 3}/{i}.PNG")
    for litter in ("labels.txt", ".DS_Store", "0/._0.png"):
        Path("pictures", litter).write_text("no picture")
    for name in ("batched.npy", "doubles.npy", "fortran.npy", "labelled.npz", "a=b.npz", "0=x.npy"):
        assert statistics("--data", name) == expected, name
    assert statistics("--data", "pixels.npy", "--range=-1,1") == expected
    assert statistics("--data", "x.npy", "--threads", 2) == expected
    ranges = [
        [tensor["range"] for tensor in json.loads(each)["tensors"]]
        for each in (statistics("--data", "pictures", "--range=-1,1"), expected)
    ]
    np.testing.assert_allclose(*ranges, atol=1e-4)


def test_several_inputs_by_name_or_order():
    model = identity(Tensor([1, 2], name=b"a"), Tensor([1], "int32", name=b"b"), aliases=[b"values", b"count"])
    np.save("a.npy", np.float32([[1, 2], [3, -4]]))
    np.save("b.npy", np.int64([5, 6]))
    np.savez("both.npz", count=np.load("b.npy"), values=np.load("a.npy"))
    expected = statistics("-d", "a.npy", "-d", "b.npy", model=model)
    assert json.loads(expected)["tensors"][0]["range"] == [-4, 3]
    assert statistics("-d", "count=b.npy", "-d", "a.npy", model=model) == expected
    assert statistics("-d", "both.npz", model=model) == expected
    np.save("long.npy", np.int64([5, 6, 7]))
    np.save("huge.npy", np.int64([5, 2**40]))
    for more, message in [
        ([], "no data is given for input 1 ('b')"),
        (["-d", "long.npy"], "long.npy has 3 samples"),
        (["-d", "huge.npy"], "sample 1 of huge.npy: 1099511627776"),
        (["-d", "c=b.npy"], "no input 'c'"),
    ]:
        assert message in refusal("calibrate", model, "-o", "s.json", "-d", "a.npy", *more)


def test_shards_and_calibrated_models_stand_for_the_data():
    for part in (1, 2, 3):
        deputy("calibrate", DIGITS, "--data", "x.npy", "--shard", f"{part}/3", "-o", f"{part}.json")
    parts = [word for part in (3, 1, 2) for word in ("--statistics", f"{part}.json")]
    assert statistics(*parts) == statistics("--data", "x.npy")
    assert quantized("-m", "int8", "--method", "kl", *parts) == quantized("-m", "int8", "--method", "kl", "-d", "x.npy")
    assert report("calibrate", DIGITS, "-d", "x.npy", "--samples", 7, "-o", "ranges.tflite")["samples"] == 7
    facts = report("quantize", "ranges.tflite", "-o", "q.tflite", "-m", "int8", "--integer-only")
    assert facts["multiply_adds"]["integer"] == facts["multiply_adds"]["all"] > 0
    assert "of another model" in refusal("quantize", "q.tflite", "-o", "r.tflite", "-m", "int8", *parts)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_spec_file_is_the_flags(encoding):
    flags = ["--input-type", "uint8", "--per-tensor", "--keep-op", "SOFTMAX", "--keep-node", "0", "--input-range=-2,2"]
    expected = quantized(
        "-m",
        "int8",
        "-d",
        "x.npy",
        *flags,
        "--percentile",
        99,
        "--set",
        "correct_biases=false",
        "--save-spec",
        "saved.json",
    )
    assert quantized("--spec", "saved.json", "-d", "x.npy") == expected
    Path("spec.json").write_text(
        """{"mode": "int8",  // as a person writes it\r
            "inference_input_type": "uint8", "inference_output_type": "float32", "disable_per_channel": true,
            "ops_blocklist": ["SOFTMAX"], "nodes_blocklist": [0], "input_ranges": [[-2, 2]],
            "range_method": "percentile", "percentile": 99, "correct_biases": false}""",
        encoding,
    )
    assert quantized("--spec", "spec.json", "-d", "x.npy") == expected
    assert quantized("--spec", "spec.json", "-d", "x.npy", "-m", "uint8") != expected


def test_the_report_and_the_budget():
    arguments = ["quantize", DIGITS, "-o", "q.tflite", "-m", "int8", "-d", "x.npy"]
    facts = report(*arguments, "--report", "--compare", 5)
    assert (facts["samples"], facts["compared_samples"]) == (40, 5)
    assert all(25 < layer["snr_db"] < 60 for layer in facts["layers"] if layer["multiply_adds"])
    text = deputy(*arguments, "--report", "--all", "--keep-node", 0).stdout
    assert "it is in nodes_blocklist" in text
    assert len(text.partition("Layers:\n")[2].splitlines()) == 1 + len(facts["layers"])
    budget = report(*arguments, "--max-error", 0.01)["budget"]
    assert budget["before"] > 0.01 >= budget["after"]
    assert "NOT MET" in deputy(*arguments, "--max-error", 1e-7, "--integer-only", status=1).stdout


@pytest.mark.parametrize("appended_blindly", [False, True])
def test_attached_files_survive(appended_blindly):
    file = io.BytesIO(b"" if appended_blindly else DIGITS.read_bytes())
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("labels.txt", "zero\none\n" * 50)
        archive.writestr("étiquettes.txt", "")
    Path("model.tflite").write_bytes(DIGITS.read_bytes() * appended_blindly + file.getvalue())
    deputy("calibrate", "model.tflite", "-o", "ranges.tflite", "-d", "x.npy")
    deputy("quantize", "ranges.tflite", "-o", "q.tflite", "-m", "int8")
    with zipfile.ZipFile("q.tflite") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            "labels.txt": b"zero\none\n" * 50,
            "étiquettes.txt": b"",
        }
    # The offsets count from the model's start, for readers that do not correct for what precedes an archive.
    written = Path("q.tflite").read_bytes()
    assert written.startswith(b"PK\1\2", int.from_bytes(written[-6:-2], "little"))


def test_attached_files_that_inflate_hugely_are_refused():
    file = io.BytesIO(DIGITS.read_bytes())
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("labels.txt", bytes(260 << 20))
    Path("model.tflite").write_bytes(file.getvalue())
    assert "inflate to over 256 MiB" in refusal("quantize", "model.tflite", "-o", "q.tflite", "-m", "dynamic")


def test_bad_input_is_named_and_nothing_is_written():
    spoiled = SAMPLES.copy()
    spoiled[17, 0, 3] = np.nan
    np.save("nan.npy", spoiled)
    np.save("none.npy", SAMPLES[:0])
    np.save("small.npy", SAMPLES[:, :8])
    np.save("pixels.npy", PIXELS)
    np.savez("two.npz", a=SAMPLES, b=SAMPLES)
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-1])
    Path("empty").mkdir()
    Path("broken").mkdir()
    Path("broken/a.jpg").write_text("no picture")
    Path("spec.json").write_text('{"inference_typ": "int8"}')
    Path("model.tflite").write_bytes(DIGITS.read_bytes())
    Path("link.tflite").symlink_to("model.tflite")
    for arguments, message in [
        (["-d", "nan.npy"], "sample 17 of nan.npy: input 0 ('picture'): element 3 is NaN"),
        ([], "there are no samples"),
        (["-d", "none.npy"], "none.npy: the array has no samples"),
        (["-d", "empty"], "there are no samples"),
        (["-d", "x.npy", "--samples", 1, "--shard", "1/2"], "no samples for this shard"),
        (["-d", "small.npy"], "each has shape [8, 16, 1], but input 0 ('picture') takes"),
        (["-d", "pixels.npy"], "--range 0,1"),
        (["-d", "x.npy", "--range", "0,1"], "only pictures and uint8 arrays are scaled"),
        (["-d", "two.npz"], "the archive has 'a' [40, 16, 16, 1], 'b'"),
        (["-d", "cut.npy"], "cut short"),
        (["-d", "broken", "--range", "0,1"], "broken/a.jpg"),
        (["-d", "x.npy", "--keep-node", "conv_9"], "no node has the index or the output 'conv_9'"),
        (["-d", "x.npy", "--signature", "decode"], "no signature 'decode'"),
        (["--spec", "spec.json"], "spec.json: 'inference_typ' is not a key"),
        (["--report"], "need --data"),
        (["-d", "x.npy", "--html", "link.tflite"], "it is the model"),
        (["-d", "x.npy", "--html", "./q.tflite"], "also names it for something else"),
    ]:
        assert message in refusal("quantize", "model.tflite", "-o", "q.tflite", "-m", "int8", *arguments)
    assert not Path("q.tflite").exists()
    for command in ("calibrate", "quantize"):
        assert "it is the model" in refusal(command, "model.tflite", "-o", "link.tflite", "-d", "x.npy")
        assert "something else" in refusal(command, "model.tflite", "-o", "x.npy", "-d", "x.npy")
    assert Path("model.tflite").read_bytes() == DIGITS.read_bytes()


def test_damaged_models_are_refused():
    for path in sorted(shared("models/malformed").glob("*.tflite")):
        if deputy("plan", path, "--backends", "reference", status=None).returncode != 0:
            refusal("quantize", path, "-o", "q.tflite", "-m", "dynamic")


@pytest.mark.parametrize("save", [np.save, np.savez_compressed])
def test_memory_does_not_grow_with_the_samples(save):
    model = identity(Tensor([1, 65536]))

    def peak_kib(count):
        with Path("data").open("wb") as file:
            save(file, np.broadcast_to(np.float32(1), (count, 65536)))
        process = subprocess.Popen(
            ["env", DEPUTY, "quantize", model, "-o", "q.tflite", "-m", "int8", "-d", "data", "--report"],
            stdout=subprocess.DEVNULL,
        )
        peak = 0
        while process.poll() is None:  # the system's own account would include this process, from before the exec
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            if lines[0].split() == ["Name:", "deputy"]:
                peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
        assert process.returncode == 0
        return peak

    assert 0 < peak_kib(600) < 75 * 1024  # half of the data


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    subprocess.run([DEPUTY, "calibrate", DIGITS, "-d", "x.npy", "-o", "s.json"], stderr=theirs, check=True)
    os.close(theirs)
    assert b"] 1/40 calibrating" in os.read(ours, 4096)
    os.close(ours)
