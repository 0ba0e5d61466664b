"""What an interpreter can say of itself. The fields are the keys of the `deputy` command's JSON."""

from collections import Counter
from dataclasses import dataclass, field


def _signature_note(signature: str | None, others: list[str]) -> list[str]:
    """A line that names the signatures which a report leaves out, or no line if there are none."""
    used = "no signature" if signature is None else f"only signature {signature!r}"
    return [f"this covers {used}; the model also has {', '.join(map(repr, others))}"] if others else []


@dataclass(frozen=True)
class Node:
    """Who runs a node. A folded one's backend is `constant`, a user's kernel's `operator`, control flow's `runtime`."""

    index: int
    op: str
    backend: str
    partition: int | None
    declined: dict[str, str]
    """The reason of each earlier backend."""


@dataclass(frozen=True)
class Partition:
    """Nodes that a backend runs as one, and the tensors that cross their boundary."""

    backend: str
    nodes: list[int]
    inputs: list[int]
    outputs: list[int]
    dynamic: bool
    """Whether its shapes depend on the data."""


@dataclass(frozen=True)
class Measurement:
    """What `auto` timed: the same nodes on a backend, and on those after `auto`."""

    backend: str
    """`auto` for all that it chose, together."""
    nodes: list[int]
    ms: float
    baseline_ms: float
    kept: bool


@dataclass(frozen=True)
class Copy:
    """An input or output that each run copies, as it cannot be used in its buffer."""

    tensor: int
    """The `index` in its details."""
    bytes: int
    """0 if that depends on the data."""
    reason: str


@dataclass(frozen=True)
class Plan:
    """One subgraph's nodes by index, and its partitions in the order in which they run. Print it for a summary."""

    nodes: list[Node]
    partitions: list[Partition]
    arena_bytes: int
    measurements: list[Measurement]
    measurements_are_cached: bool
    signature: str | None = None
    """The key of the signature that runs this subgraph, if one does."""
    other_signatures: list[str] = field(default_factory=list)
    """The model's other keys. `get_signature_runner(key).plan()` gives the plan of each."""
    copies: list[Copy] = field(default_factory=list)
    """For the buffers of the last run."""

    def __str__(self) -> str:
        nodes = Counter(node.backend for node in self.nodes)
        partitions = Counter(partition.backend for partition in self.partitions)
        refusals = Counter((name, node.op, why) for node in self.nodes for name, why in node.declined.items())
        lines = [
            f"{name}: {count} of {len(self.nodes)} nodes"
            + (f" in {partitions[name]} partition{'s' * (partitions[name] > 1)}" if partitions[name] else "")
            for name, count in nodes.most_common()
        ]
        lines += [f"{name} declined {count} {op}: {why}" for (name, op, why), count in refusals.most_common()]
        lines += [f"tensor {copy.tensor} is copied ({copy.bytes} bytes): {copy.reason}" for copy in self.copies]
        return "\n".join(lines + _signature_note(self.signature, self.other_signatures))


@dataclass(frozen=True)
class Event:
    """A backend did not do what it was listed for, and the interpreter went on without it."""

    backend: str
    kind: str
    """`load_failed`, `unavailable`, `claim_failed`, `claimed_nothing`, `compile_failed`, `run_failed`, `wrong_result`
    or `not_verified`."""
    message: str
    subgraph: int
    nodes: list[int]
    """Those that moved, if it concerns only some."""
    successors: list[str]
    """For each of them, who runs it now."""
    line: str = field(repr=False)

    def __str__(self) -> str:
        return self.line


@dataclass(frozen=True)
class Span:
    """One kernel's run, or a whole partition's if its backend times no kernels. Times count from the invoke's start."""

    backend: str
    kernel: str
    nodes: list[int]
    """Several where they were fused."""
    ops: list[str]
    begin_ns: int
    end_ns: int

    @property
    def milliseconds(self) -> float:
        """How long it took."""
        return (self.end_ns - self.begin_ns) / 1e6


class FallbackWarning(RuntimeWarning):
    """Issued for each `Event`, which is its argument."""
