"""The stock library that pymicro-wakeword bundles, which tests load only in other processes; and the public models."""

import importlib.util
import os
from pathlib import Path

import pytest

from runtimes import ROOT

STOCK = Path(importlib.util.find_spec("pymicro_wakeword").origin).parent / "lib/libtensorflowlite_c.so"
OURS = ROOT / "build/lib/libtensorflowlite_c.so"
TEST_PLUGINS = ROOT / "build/tests/c_api/plugins"


def public_models(*patterns):
    """As parameters for a test, which is skipped without them."""
    folder = ROOT / os.environ.get("DEPUTY_SHARED", "../shared") / "models"
    found = [
        pytest.param(path, id=path.stem) for pattern in patterns for path in sorted(folder.glob(f"{pattern}.tflite"))
    ]
    return found or [pytest.param(None, marks=pytest.mark.skip(f"{folder} is absent"))]
