"""Runs commands as a user types them, and finds the code in the docs."""

import os
import re
import subprocess

from command import ROOT

FENCED = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def sh(script, **variables):
    """Its standard output. It must succeed."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(["bash", "-euo", "pipefail", "-c", script], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, f"{script}\n{result.stdout[-3000:]}\n{result.stderr[-3000:]}"
    return result.stdout


def samples(page, language):
    return [code for kind, code in FENCED.findall((ROOT / page).read_text()) if kind == language]
