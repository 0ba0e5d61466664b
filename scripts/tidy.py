"""Runs clang-tidy on the files of a build: `tidy.py BUILD_FOLDER [FILE]...`.

A file that passed is not checked again until it, a header that it includes, its flags, .clang-tidy or the tool changes.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".cache/tidy"
COMMON_HEADERS = ROOT / "cmake/precompiled.h"
# From version 21 on, the checks skip system headers, which makes them several times as fast.
TIDY, CLANG = "clang-tidy-22", "clang++-22"
# The compiler's warnings are the build's business, and some of GCC's flags are unknown to Clang.
LENIENT = ("-w", "-Qunused-arguments")
FINDING_START = re.compile(r"^(?=\S.*:\d+:\d+: (?:warning|error): )", re.MULTILINE)
LOCATION = re.compile(r"^(\S.*?)(?=:\d+:\d+: )", re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    source: Path
    folder: Path  # in which the compiler runs
    compiler: str
    flags: tuple[str, ...]


def output_of(*command: str | Path, folder: Path = ROOT) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def generate_headers(build: Path) -> None:
    """CMake gives each target a phony one for what must exist before its sources compile."""
    targets = re.findall(
        r"^cmake_object_order_depends_\S+(?=:)", output_of("ninja", "-t", "targets", "all", folder=build), re.M
    )
    output_of("ninja", *targets, folder=build)


def read_units(build: Path) -> list[Unit]:
    """One for each source file of the project, also where it is compiled once per instruction set."""
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        compiler, *arguments = shlex.split(entry["command"])
        if not source.is_relative_to(build):
            flags = tuple(arguments[: arguments.index("-o")])
            units.setdefault(source, Unit(source, Path(entry["directory"]), compiler, flags))
    return list(units.values())


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def cache_key(unit: Unit, tool_version: str) -> str:
    rule = output_of(unit.compiler, *unit.flags, "-M", unit.source, folder=unit.folder)
    files = [unit.folder / name for name in shlex.split(rule.replace("\\\n", " "))[1:]]
    files += [folder / ".clang-tidy" for folder in unit.source.parents if (folder / ".clang-tidy").exists()]
    facts = [tool_version, *unit.flags, *map(digest_of, [Path(__file__), *files])]
    return hashlib.sha256("\0".join(facts).encode()).hexdigest()


def record_of(unit: Unit, tool_version: str) -> Path | None:
    """The file whose existence says that the unit has passed. None if the unit cannot be preprocessed."""
    try:
        return CACHE / cache_key(unit, tool_version)
    except subprocess.CalledProcessError:
        return None


def precompile(units: list[Unit], into: Path) -> dict[Unit, tuple[str, ...]]:
    """More flags for units that have the same ones. The first gets none, so that checks of macros see the headers."""
    first, *others = units
    if len(others) < 2 or first.source.suffix != ".cc":
        return {}
    files = [str(COMMON_HEADERS), "-o", str(into)]
    command = [CLANG, *first.flags, *LENIENT, "-fpch-instantiate-templates", "-xc++-header", *files]
    if subprocess.run(command, cwd=first.folder, capture_output=True).returncode != 0:
        return {}  # the units will show the error
    return dict.fromkeys(others, ("-include-pch", str(into)))


def check(unit: Unit, record: Path | None, more_flags: tuple[str, ...]) -> list[str]:
    """The findings, each with its notes."""
    if record is None:
        return [f"{unit.source}: cannot be preprocessed"]
    command = [TIDY, "--quiet", str(unit.source), "--", *unit.flags, *LENIENT, *more_flags]
    result = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True, errors="replace")
    if result.returncode == 0:
        record.touch()
        return []
    # Headers are included through links in the build folder.
    report = LOCATION.sub(lambda match: os.path.relpath((unit.folder / match[1]).resolve(), ROOT), result.stdout)
    findings = [finding.rstrip() for finding in FINDING_START.split(report) if finding.strip()]
    return findings or [f"{unit.source}: clang-tidy failed: {result.stderr}"]


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    build, *chosen = (Path(argument).resolve() for argument in sys.argv[1:])
    generate_headers(build)
    units = [unit for unit in read_units(build) if not chosen or unit.source in chosen]
    if not units:
        sys.exit("none of these files is compiled in that build")
    CACHE.mkdir(parents=True, exist_ok=True)
    tool_version = output_of(TIDY, "--version").splitlines()[0]
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))

    seen: set[str] = set()  # a header's finding comes back from every file that includes it
    with ThreadPoolExecutor(jobs) as pool, tempfile.TemporaryDirectory() as folder:
        records = dict(zip(units, pool.map(lambda unit: record_of(unit, tool_version), units), strict=True))
        due = [unit for unit, record in records.items() if record is None or not record.exists()]

        alike = defaultdict(list)
        for unit in due:
            alike[unit.flags].append(unit)
        more_flags: dict[Unit, tuple[str, ...]] = {}
        for flags in pool.map(precompile, alike.values(), (Path(folder, f"{i}.pch") for i in range(len(alike)))):
            more_flags |= flags

        for findings in pool.map(lambda unit: check(unit, records[unit], more_flags.get(unit, ())), due):
            for finding in findings:
                if (headline := finding.splitlines()[0]) not in seen:
                    seen.add(headline)
                    print(finding, flush=True)
    return 1 if seen else 0


if __name__ == "__main__":
    sys.exit(main())
