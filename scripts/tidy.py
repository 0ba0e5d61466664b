"""Runs clang-tidy on the files of a build: `tidy.py BUILD_FOLDER [FILE]...`.

Files are checked in the batches in which they compile. A batch that passed is not checked again until one of its
files or headers, its flags, .clang-tidy or the tool changes.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".cache/tidy"
CONFIGURATION = ROOT / ".clang-tidy"
# From version 21 on, the checks skip system headers, which makes them several times as fast.
TIDY = "clang-tidy-22"
# The compiler's warnings are the build's business, and some of GCC's flags are unknown to Clang.
LENIENT = ("-w", "-Qunused-arguments")
FINDING_START = re.compile(r"^(?=\S.*:\d+:\d+: (?:warning|error): )", re.MULTILINE)
LOCATION = re.compile(r"^(\S.*?)(?=:\d+:\d+: )", re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    source: Path  # a batch's is in the build folder, and includes its members
    members: tuple[Path, ...]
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


def members_of(source: Path) -> tuple[Path, ...]:
    if source.parent.name != "Unity":
        return (source,)
    return tuple(Path(name).resolve() for name in re.findall(r'#include "(.*)"', source.read_text()))


def is_ours(source: Path, build: Path) -> bool:
    """Not generated, and not nanobind's, which is compiled from where pip put it."""
    return source.is_relative_to(ROOT) and not source.is_relative_to(build) and "site-packages" not in source.parts


def read_units(build: Path) -> list[Unit]:
    """A file that is compiled once per instruction set has only one."""
    units: dict[tuple[Path, ...], Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        compiler, *arguments = shlex.split(entry["command"])
        members = members_of(source)
        if any(is_ours(member, build) for member in members):
            flags = tuple(arguments[: arguments.index("-o")])
            units.setdefault(members, Unit(source, members, Path(entry["directory"]), compiler, flags))
    return list(units.values())


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def cache_key(unit: Unit, tool_version: str) -> str:
    rule = output_of(unit.compiler, *unit.flags, "-M", unit.source, folder=unit.folder)
    files = [unit.folder / name for name in shlex.split(rule.replace("\\\n", " "))[1:]]
    files.append(CONFIGURATION)
    facts = [tool_version, *unit.flags, *map(digest_of, [Path(__file__), *files])]
    return hashlib.sha256("\0".join(facts).encode()).hexdigest()


def record_of(unit: Unit, tool_version: str) -> Path | None:
    """The file whose existence says that the unit has passed. None if the unit cannot be preprocessed."""
    try:
        return CACHE / cache_key(unit, tool_version)
    except subprocess.CalledProcessError:
        return None


def check(unit: Unit, record: Path | None) -> list[str]:
    """The findings, each with its notes."""
    if record is None:
        return [f"{unit.source}: cannot be preprocessed"]
    command = [TIDY, "--quiet", f"--config-file={CONFIGURATION}", str(unit.source), "--", *unit.flags, *LENIENT]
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
    units = [unit for unit in read_units(build) if not chosen or set(unit.members) & set(chosen)]
    if not units:
        sys.exit("none of these files is compiled in that build")
    CACHE.mkdir(parents=True, exist_ok=True)
    tool_version = output_of(TIDY, "--version").splitlines()[0]
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))

    seen: set[str] = set()  # a header's finding comes back from every file that includes it
    with ThreadPoolExecutor(jobs) as pool:
        records = dict(zip(units, pool.map(lambda unit: record_of(unit, tool_version), units), strict=True))
        due = [unit for unit, record in records.items() if record is None or not record.exists()]
        for findings in pool.map(lambda unit: check(unit, records[unit]), due):
            for finding in findings:
                if (headline := finding.splitlines()[0]) not in seen:
                    seen.add(headline)
                    print(finding, flush=True)
    return 1 if seen else 0


if __name__ == "__main__":
    sys.exit(main())
