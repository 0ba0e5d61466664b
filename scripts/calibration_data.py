"""Seeded samples for the float models that the quantizer is tried on: crops of photos, digits, or noise in range."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT / os.environ.get("DEPUTY_SHARED", "../shared")
GENERATED = Path(os.environ.get("DEPUTY_MODEL_CACHE", Path.home() / ".cache/deputy-models"))

Array = NDArray[Any]


@dataclass(frozen=True)
class Subject:
    path: Path
    facts: dict[str, Any]  # from the manifest.json beside it: the ranges of its inputs, and how it is checked

    def samples(self, inputs: list[dict[str, Any]], count: int, seed: int) -> Iterator[list[Array]]:
        """`inputs` are an interpreter's details."""
        random = np.random.default_rng(seed)
        photos = [Image.open(path).convert("RGB") for path in sorted((SHARED / "data").glob("*.jpg"))]
        digits = np.load(SHARED / "data/mnist_test_10000.npz")["x"] if "mnist" in self.path.stem else None
        low, high = self.facts.get("floats", (-1, 1))

        def value(name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
            if dtype.kind != "f":
                return self._integers(name, shape, random).astype(dtype)
            if digits is not None:
                shares = digits[random.integers(len(digits))] / 255
            elif photos and len(shape) == 4 and min(shape[1:3]) >= 32 and shape[::3] == (1, 3):
                shares = _crop(photos[random.integers(len(photos))], shape[2], shape[1], random) / 255
            else:
                shares = random.random(shape)
            return np.asarray(low + shares * (high - low), dtype).reshape(shape)

        for _ in range(count):
            yield [value(each["name"], tuple(each["shape"]), np.dtype(each["dtype"])) for each in inputs]

    def _integers(self, name: str, shape: tuple[int, ...], random: np.random.Generator) -> Array:
        if "pos" in name:
            return np.arange(np.prod(shape)).reshape(shape)
        low, high = (1, 47) if "num_quantizers" in name else self.facts.get("ints", (0, 2))
        return np.asarray(random.integers(low, high, shape))


def _crop(photo: Image.Image, width: int, height: int, random: np.random.Generator) -> Array:
    share = random.uniform(0.4, 1)
    left, top = (side * (1 - share) * random.random() for side in photo.size)
    right, bottom = left + photo.width * share, top + photo.height * share
    pixels = np.asarray(photo.resize((width, height), Image.Resampling.BILINEAR, (left, top, right, bottom)))
    return pixels[:, :: random.choice([1, -1])]


def subject(path: Path) -> Subject:
    manifest = path.parent / "manifest.json"
    entries = json.loads(manifest.read_text()) if manifest.exists() else []
    return Subject(path, next((entry for entry in entries if entry["name"] == path.stem), {}))


def float_subjects() -> list[Subject]:
    """Of the public models and the generated ones, where they are present."""
    public = [subject(path) for path in sorted((SHARED / "models/real").glob("*.tflite"))]
    runnable = [each for each in public if each.facts.get("arithmetic") == "float" and "refuse" not in each.facts]
    return runnable + [subject(path) for path in sorted(GENERATED.glob("*_f32.tflite"))]
