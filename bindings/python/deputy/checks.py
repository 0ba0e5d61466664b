"""`deputy conform` and `deputy diff` as functions. A result is true if all is well, so a test is one line:

    assert deputy.conform("./libmine.so")

The backend is loaded in other processes, so a crash or a hang is a result too.
"""

import json
import os
import subprocess
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ._backends import Backends, Choice, File, as_text
from ._installation import COMMAND
from .lib._native import check_limits
from .reports import _signature_note

_MOST_SHOWN = 20
T = TypeVar("T", "Case", "Culprit")


def _run(command: str, subject: str, **options: object) -> Any:
    words = [command, "--json"]
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        values = given if isinstance(given, list | tuple) else [given]
        words += [
            flag if each is True else f"{flag}={each}" for each in values if each is not None and each is not False
        ]
    result = subprocess.run([COMMAND, *words, "--", subject], capture_output=True, text=True, errors="replace")
    if result.returncode in (0, 1):
        return json.loads(result.stdout)
    message = result.stderr.strip().removeprefix("deputy: ")
    raise ValueError(message) if result.returncode == 2 else RuntimeError(f"deputy {command} died: {message}")


def _from_json(kind: type[T], facts: dict[str, Any]) -> T:
    return kind(**{each.name: facts[each.name] for each in fields(kind)})


def _summary(headline: str, lines: list[str]) -> str:
    more = [f"and {len(lines) - _MOST_SHOWN} more"] if len(lines) > _MOST_SHOWN else []
    return "\n  ".join([headline, *lines[:_MOST_SHOWN], *more])


@dataclass(frozen=True)
class Case:
    """One conformance case."""

    name: str
    result: str
    """`passed`, `failed`, `declined`, `crashed` or `inconclusive`."""
    message: str
    known: bool
    """Whether the known failures list it."""


@dataclass(frozen=True, repr=False)
class Conformance:
    """True if no case failed or crashed but the known ones, none of those passed, and the backend took something."""

    ok: bool
    passed: int
    failed: int
    declined: int
    crashed: int
    cases: list[Case]
    unexpected_passes: list[str]
    inconclusive: int = 0

    @property
    def faults(self) -> list[Case]:
        """The cases that failed or crashed, without the known ones."""
        return [case for case in self.cases if case.result in ("failed", "crashed") and not case.known]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        counts = f"{self.passed} passed, {self.failed} failed, {self.crashed} crashed, {self.declined} declined"
        counts += f", {self.inconclusive} inconclusive" if self.inconclusive else ""
        faults = [f"{case.result} {case.name}: {case.message}" for case in self.faults]
        return _summary(counts, faults + [f"a known failure passes: {name}" for name in self.unexpected_passes])


def conform(
    backend: Choice,
    *,
    filter: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    known_failures: File | None = None,
    reproducers: File | None = None,
    tolerances: File | None = None,
    shard: str | None = None,
    exact: bool = False,
    fp16: bool = False,
    threads: int | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
) -> Conformance:
    """Tries a backend on generated cases. The options are those of `deputy conform`; bad ones raise ValueError."""
    facts = _run(
        "conform",
        as_text(backend),
        filter=filter,
        exclude=exclude,
        known_failures=known_failures,
        reproducers=reproducers,
        tolerances=tolerances,
        shard=shard,
        exact=bool(exact),
        fp16=bool(fp16),
        threads=threads,
        jobs=jobs,
        timeout=timeout,
    )
    facts["cases"] = [_from_json(Case, case) for case in facts["cases"]]
    return Conformance(**{each.name: facts[each.name] for each in fields(Conformance)})


@dataclass(frozen=True)
class Culprit:
    """A node that a backend gets wrong."""

    subgraph: int
    index: int
    op: str
    backend: str
    kind: str
    """`wrong` or `crashed`."""
    nodes: list[int]
    """The fewest nodes that show the fault."""
    message: str
    reproducer: str | None


@dataclass(frozen=True, repr=False)
class Difference:
    """True if the verdict is `agree`."""

    checked: int
    """The number of nodes that were compared with the reference."""
    culprits: list[Culprit]
    signature: str | None = None
    """The key of the signature that was checked; None for a main graph that has none."""
    other_signatures: list[str] = field(default_factory=list)
    """The model's other keys, which were not checked."""
    verdict: str = "agree"
    """`agree`, `differ` or `inconclusive`."""
    reasons: list[str] = field(default_factory=list)
    """Why it is inconclusive, or a fault that no node can be blamed for."""
    snr_db: list[float | None] = field(default_factory=list)
    """Each output's signal to noise, end to end; None if the backends gave no result."""

    def __bool__(self) -> bool:
        return self.verdict == "agree"

    def __repr__(self) -> str:
        lines = [f"node {each.index} ({each.op}) on {each.backend}: {each.message}" for each in self.culprits]
        headline = [
            f"{self.verdict}: {len(lines)} wrong of {self.checked} checked",
            *_signature_note(self.signature, self.other_signatures),
        ]
        return _summary("; ".join(headline), lines + self.reasons)


def diff(
    model: File | bytes,
    backends: Backends | None = None,
    inputs: Sequence[ArrayLike] | Mapping[str, ArrayLike] | None = None,
    *,
    signature: str | None = None,
    original: File | None = None,
    reproducer: File | None = None,
    tolerances: File | None = None,
    seed: int | None = None,
    exact: bool = False,
    fp16: bool = False,
    threads: int | None = None,
    timeout: float | None = None,
) -> Difference:
    """Compares backends with the reference, node by node, on a model's path or contents.

    It checks the main graph, or `signature`. `inputs` has an array for each input, in order or by name; without it they
    are seeded. The options are those of `deputy diff`, and bad ones raise ValueError.
    """
    if isinstance(inputs, np.ndarray):
        raise TypeError("inputs is a list with an array for each input: write [array]")
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(model, bytes):
            Path(folder, "model.tflite").write_bytes(model)
        archive = Path(folder, "inputs.npz")
        if inputs is not None:
            _save(archive, inputs if isinstance(inputs, Mapping) else {f"arr_{i}": x for i, x in enumerate(inputs)})
        facts = _run(
            "diff",
            f"{folder}/model.tflite" if isinstance(model, bytes) else os.fspath(model),
            backends=None if backends is None else as_text(backends),
            input=None if inputs is None else archive,
            signature=signature,
            original=original,
            reproducer=reproducer,
            tolerances=tolerances,
            seed=seed,
            exact=bool(exact),
            fp16=bool(fp16),
            threads=threads,
            timeout=timeout,
        )
    culprits = [_from_json(Culprit, culprit) for culprit in facts["culprits"]]
    reasons = [facts["fault"]] if facts["fault"] else facts["doubts"]
    snr_db = [output["snr_db"] for output in facts["outputs"]]
    signatures = facts["signature"], facts["other_signatures"]
    return Difference(facts["checked"], culprits, *signatures, facts["verdict"], reasons, snr_db)


def _save(path: Path, arrays: Mapping[str, ArrayLike]) -> None:
    """As `numpy.savez`, whose own arguments' names an input could have."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            check_limits(np.asarray(array).dtype.name, np.shape(array))
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
