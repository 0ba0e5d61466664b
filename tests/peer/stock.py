"""The stock library that pymicro-wakeword bundles, which tests load only in other processes; and the public models."""

import importlib.util
import os
from pathlib import Path

import pytest

from runtimes import ROOT

STOCK = Path(importlib.util.find_spec("pymicro_wakeword").origin).parent / "lib/libtensorflowlite_c.so"
OURS = ROOT / "build/lib/libtensorflowlite_c.so"
TEST_PLUGINS = ROOT / "build/tests/c_api/plugins"
PUBLIC_MODELS = ROOT / os.environ.get("DEPUTY_SHARED", "../shared") / "models"


def public_models(*patterns):
    """As parameters for a test, which is skipped without them."""
    paths = [path for pattern in patterns for path in sorted(PUBLIC_MODELS.glob(f"{pattern}.tflite"))]
    found = [pytest.param(path, id=path.stem) for path in paths]
    return found or [pytest.param(None, marks=pytest.mark.skip(f"{PUBLIC_MODELS} is absent"))]
