"""Generates the API reference from what a user gets: the installed headers, and the package in build/python."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from doxygen_comments import mark_comments

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
# Users import what these modules define from `deputy` itself. The others have the paths of LiteRT's modules.
INNER_MODULES = {"checks", "quantization", "reports", "shadow"}


def run(*command: str | Path, **variables: Path) -> None:
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    if subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL).returncode != 0:
        sys.exit(f"failed: {' '.join(map(str, command))}")


def document_headers(output: Path) -> None:
    with tempfile.TemporaryDirectory() as prefix:
        run("cmake", "--install", BUILD, "--component", "headers", "--prefix", prefix)
        headers = Path(prefix, "include")
        shutil.copy(BUILD / "python/deputy/include/deputy_resolver.h", headers)  # only the Python package has it
        # Doxygen starts its filter again for every #include, so the filter only prints these.
        for header in list(headers.rglob("*.h")):
            header.with_suffix(".h.marked").write_text(mark_comments(header.read_text()))
        run("doxygen", "docs/api/Doxyfile", HEADERS=headers, OUTPUT=output)


def document_package(output: Path) -> None:
    names = {path.stem for path in BUILD.glob("python/deputy/[a-z]*.py")} - INNER_MODULES
    modules = ["deputy", *(f"deputy.{name}" for name in sorted(names))]
    options = ["--docformat", "markdown", "--no-show-source", "--output-directory", str(output)]
    run(sys.executable, "-m", "pdoc", *options, *modules, PYTHONPATH=BUILD / "python")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the folder for the pages")
    folder = parser.parse_args().output.resolve()
    document_headers(folder)
    document_package(folder / "python")
