"""A model's signatures as `CompiledModel` numbers them, and their names as positions in a subgraph."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from .lib._native import Buffer, Engine
from .tensor_buffer import TensorBuffer

_MAIN_GRAPH_KEY = "<placeholder signature>"  # LiteRT's, for a model without signatures


class Ports:
    """A signature's inputs or its outputs. They are in the subgraph's order, whatever the signature's own."""

    def __init__(self, key: str, noun: str, named: Sequence[tuple[str, int]], in_graph: Sequence[int]) -> None:
        self._key, self._noun, self._graph_count = key, noun, len(in_graph)
        free: dict[int, list[int]] = {}
        for position, tensor in enumerate(in_graph):
            free.setdefault(tensor, []).append(position)
        # A name for which the subgraph has no position left goes last.
        placed = [(free[tensor].pop(0) if free.get(tensor) else len(in_graph), name, tensor) for name, tensor in named]
        placed.sort()
        self._positions = [position for position, _, _ in placed]
        self.names = [name for _, name, _ in placed]
        self.tensors = [tensor for _, _, tensor in placed]
        self._repeated = [name for name, count in Counter(self.names).items() if count > 1]

    def check_index(self, index: int) -> int:
        if not 0 <= index < len(self.names):
            raise RuntimeError(f"signature {self._key!r} has no {self._noun} {index}: it has {len(self.names)}")
        return index

    def index_of(self, name: str, error: type[Exception] = RuntimeError) -> int:
        if name not in self.names:
            raise error(f"signature {self._key!r} has no {self._noun} {name!r}: it has {self.names}")
        return self.names.index(name)

    def in_order(self, buffers: Mapping[str, TensorBuffer]) -> list[TensorBuffer]:
        if self._repeated:
            raise RuntimeError(f"several {self._noun}s have the name {self._repeated[0]!r}: use run_by_index")
        try:
            return [buffers[name] for name in self.names]
        except KeyError as missing:
            raise RuntimeError(f"{self._noun} {missing} of signature {self._key!r} has no buffer") from None

    def by_position(self, buffers: Sequence[TensorBuffer]) -> list[Buffer | None]:
        """With None where the signature does not name one of the subgraph's."""
        if len(buffers) != len(self.names):
            raise RuntimeError(
                f"signature {self._key!r} takes a buffer for each {self._noun} of {self.names}, but got {len(buffers)}"
            )
        natives: list[Buffer | None] = [None] * self._graph_count
        for position, name, buffer in zip(self._positions, self.names, buffers, strict=True):
            if not isinstance(buffer, TensorBuffer):
                raise TypeError(f"{self._noun} {name!r} takes a TensorBuffer, not {type(buffer).__name__}")
            if (memory := buffer._memory) is None:
                raise ValueError(f"the buffer of {self._noun} {name!r} has been destroyed")
            if position == self._graph_count:
                raise RuntimeError(f"{self._noun} {name!r} of signature {self._key!r} is no {self._noun} of its graph")
            natives[position] = memory.native
        return natives


class Signature:
    def __init__(self, key: str, graph: int, named: Mapping[str, Any], in_graph: Mapping[str, Any]) -> None:
        self.key, self.graph = key, graph
        self.inputs = Ports(key, "input", named["inputs"], in_graph["inputs"])
        self.outputs = Ports(key, "output", named["outputs"], in_graph["outputs"])

    def names(self) -> dict[str, list[str]]:
        return {"inputs": list(self.inputs.names), "outputs": list(self.outputs.names)}


def read_signatures(engine: Engine) -> list[Signature]:
    """In the file's order. A model that has none gets one for its main graph, with the tensors' own names."""
    sides = "inputs", "outputs"
    signatures = []
    for facts in engine.signatures():
        named = {side: list(facts[side].items()) for side in sides}
        signatures.append(Signature(facts["key"], facts["graph"], named, engine.graph(facts["graph"])))
    if signatures:
        return signatures
    main = engine.graph(0)
    named = {side: [(engine.tensor(0, index)["name"], index) for index in main[side]] for side in sides}
    return [Signature(_MAIN_GRAPH_KEY, 0, named, main)]
