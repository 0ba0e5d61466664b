"""The best classes, and label files as people save them."""

from pathlib import Path

import numpy as np
import pytest
from command import deputy, refusal, report, shared
from tiny_models import Tensor, identity

NAMES = ["cat", "café au lait", "tench, Tinca tinca"]
PLAIN = "".join(f"{name}\n" for name in NAMES)


def numbered(pattern, start=0):
    return "".join(pattern.format(i, name) for i, name in enumerate(NAMES, start)).encode()


def command_for(contents, classes=3):
    Path("labels.txt").write_bytes(contents)
    np.save("x.npy", -np.arange(classes, dtype="float32")[np.newaxis])
    return ["run", identity(Tensor([1, classes])), "--input", "x.npy", "--labels", "labels.txt"]


def labels_read(contents, classes=3):
    return [score["label"] for score in report(*command_for(contents, classes))["outputs"][0]["top"][0]]


FORMS = {
    "plain": PLAIN.encode(),
    "no last newline": PLAIN.strip().encode(),
    "byte order mark": PLAIN.encode("utf-8-sig"),
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "cr": PLAIN.replace("\n", "\r").encode(),
    "utf-16 le": ("\ufeff" + PLAIN.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16 be": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "utf-16 without a mark": PLAIN.encode("utf-16-le"),
    "blank lines at the end": (PLAIN + "\n \n\r\n").encode(),
    "blank lines throughout": ("\n" + PLAIN.replace("\n", " \n\n")).encode(),
    "quoted": numbered('"{1}"\n'),
    "0 name": numbered("{} {}\n"),
    "0:name": numbered("{}:{}\n"),
    "0: name": numbered(" {}: {}\n"),
    "tab": numbered("{}\t{}\n"),
    "csv": numbered('{},"{}"\r\n'),
    "csv, all quoted": numbered('"{}","{}"\n'),
    "csv with empty cells": numbered("{};{};\n;;\n"),
    "from 1": numbered("{}. {}\n", start=1),
    "out of order": b"".join(reversed(numbered("{} {}\n").splitlines(keepends=True))),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_like_the_plain_one(form):
    assert labels_read(FORMS[form]) == NAMES


@pytest.mark.parametrize("names", [["5 euros", "10 euros", "20 euros"], ["0", "1", "2"], ["0 km", "1st", ","]])
def test_numbers_that_are_part_of_a_name_stay(names):
    assert labels_read("\n".join(names).encode()) == names


def test_gaps_are_classes_without_a_name():
    assert labels_read(b"0 a\n1 b\n3 d\n", 4) == ["a", "b", "", "d"]
    assert labels_read(b"a\n\nc\n") == ["a", "", "c"]
    assert labels_read(b"1 b\n2 c\n") == ["", "b", "c"]


@pytest.mark.parametrize(
    ("contents", "classes", "expected"),
    [
        (PLAIN.encode(), 7, "has 3 labels, but output 'x' has 7 classes"),
        (PLAIN.encode(), 4, "add a first line"),
        (PLAIN.encode(), 2, "remove it"),
        (b"\n\n", 3, "no labels"),
        (b"\x89PNG\0\0", 3, "not text"),
        (b"cats\ndogs\0\nbirds\n", 3, "line 2 is not text"),
        ("tea\nmilk\ncafé\n".encode("cp1252"), 3, "line 3 is not text in UTF-8 or UTF-16"),
        ("tea\nmilk\ncafé".encode("cp1252"), 3, "such as Windows-1252, save it as UTF-8"),
    ],
)
def test_labels_that_do_not_fit(contents, classes, expected):
    message = refusal(*command_for(contents, classes))
    assert "labels.txt" in message and expected in message


def test_control_characters_are_shown_as_escapes():
    text = deputy(*command_for("a\x1b[2J\nb\u202e\x07\nc\rd\n".encode())).stdout
    assert r"a\x1b[2J" in text and r"b\u202e\x07" in text and r"c\x0dd" in text


def test_scores_are_dequantized_and_ranked_for_each_item():
    np.save("x.npy", np.array([[-128, 127, 0, 0], [5, 4, 3, 6]], "int8"))
    model = identity(Tensor([2, 4], "int8", quantization=(1 / 256, -128)))
    top = report("run", model, "--input", "x.npy", "--top", 2)["outputs"][0]["top"]
    assert [[(score["class"], score["score"] * 256) for score in item] for item in top] == [
        [(1, 255), (2, 128)],
        [(3, 134), (0, 133)],
    ]


def test_nan_ranks_last():
    np.save("x.npy", np.array([np.nan, -1, 2], "float32"))
    top = report("run", identity(Tensor([3])), "--input", "x.npy", "--top", 9)["outputs"][0]["top"][0]
    assert [score["class"] for score in top] == [2, 1, 0]


def test_top_needs_a_list_of_scores():
    assert "no output is a list of scores" in refusal("run", identity(Tensor([1, 4, 4])), "--top", 1)


@pytest.mark.parametrize("model", ["mobilenet_v2_224_int8", "mobilenet_v1_025_224_f32", "mobilenet_v1_025_128_uint8"])
def test_a_parrot_is_a_macaw(model):
    files = ["--input", shared("data/parrot.jpg"), "--labels", shared("data/imagenet_labels.txt")]
    text = deputy("run", shared(f"models/real/{model}.tflite"), *files, "--top", 1).stdout
    assert "macaw" in text
