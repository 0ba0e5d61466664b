"""Writes small .tflite files, so that a test can give a model any input and see what reached it."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# In the order of the format's numbers.
TYPES = "float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64 complex128 uint64".split()  # noqa: SIM905
TYPES += ["resource", "variant", "uint32", "uint16"]
LOGISTIC = 14

# A FlatBuffers table by field number. A value is a scalar, a string, a vector of scalars or of tables, or a table.
Table = dict[int, object]


@dataclass
class Tensor:
    shape: Sequence[int]  # with -1 where it may be resized
    dtype: str = "float32"
    name: bytes = b"x"
    quantization: tuple[float, int] | None = None

    def table(self) -> Table:
        table: Table = {0: np.abs(np.array(self.shape, "<i4")), 1: TYPES.index(self.dtype), 3: self.name}
        table[7] = np.array(self.shape, "<i4")
        if self.quantization:
            table[4] = {2: np.array(self.quantization[:1], "<f4"), 3: np.array(self.quantization[1:], "<i8")}
        return table


def link(file: bytearray, at: int, value: object) -> None:
    """Appends `value`, and points the offset at `at` to it. Every scalar of a table gets four bytes."""
    if isinstance(value, dict):
        fields = [4 + 4 * index if index in value else 0 for index in range(max(value, default=-1) + 1)]
        vtable = len(file)
        file += struct.pack(f"<{2 + len(fields)}H", 4 + 2 * len(fields), 4 + 4 * len(fields), *fields)
        children = value
    else:
        children = dict(enumerate(value)) if isinstance(value, list) else {}
    file += bytes((4 - len(file)) % 8)  # so that what follows a vector's length is aligned for any type
    start = len(file)
    struct.pack_into("<I", file, at, start - at)
    if isinstance(value, dict):
        file += struct.pack("<i", start - vtable) + bytes(4 * len(fields))
    elif isinstance(value, list):
        file += struct.pack("<I", len(value)) + bytes(4 * len(value))
    elif isinstance(value, bytes | np.ndarray):
        file += struct.pack("<I", len(value)) + bytes(value) + bytes(4 - len(bytes(value)) % 4)
    for index, child in children.items():
        if isinstance(child, int):
            struct.pack_into("<i", file, start + 4 + 4 * index, child)
        else:
            link(file, start + 4 + 4 * index, child)


def indices(*values: int) -> np.ndarray:
    return np.array(values, "<i4")


def write(
    path: Path,
    graph: Table,
    codes: Sequence[int] = (),
    signatures: Sequence[Table] = (),
    metadata: bytes = b"",
    fields: Table | None = None,
) -> Path:
    file = bytearray(b"\0\0\0\0TFL3")
    model: Table = {0: 3, 1: [{0: code, 3: code} for code in codes], 2: [graph], 4: [{}], 7: list(signatures)}
    model |= fields or {}
    link(file, 0, model | ({4: [{}, {0: metadata}], 6: [{0: b"TFLITE_METADATA", 1: 1}]} if metadata else {}))
    path.write_bytes(file)
    return path


def normalization(*inputs: tuple[Sequence[float], Sequence[float]] | None) -> bytes:
    """Metadata with each input's means and deviations, after a process unit of another kind."""
    tensors: list[Table] = [
        {4: [{0: 3, 1: {}}, {0: 1, 1: dict(enumerate(np.array(part, "<f4") for part in each))}]} if each else {}
        for each in inputs
    ]
    file = bytearray(b"\0\0\0\0M001")
    link(file, 0, {3: [{2: tensors}]})
    return bytes(file)


def identity(*tensors: Tensor, aliases: Sequence[bytes] = (), key: bytes = b"main", metadata: bytes = b"") -> Path:
    """A model without nodes, whose outputs are its inputs. A signature calls those by `aliases`."""
    ports = indices(*range(len(tensors)))
    signatures: list[Table] = [{0: [{0: name, 1: i} for i, name in enumerate(aliases)], 1: [], 2: key}]
    graph: Table = {0: [tensor.table() for tensor in tensors], 1: ports, 2: ports, 3: []}
    return write(Path("identity.tflite"), graph, signatures=signatures if aliases else [], metadata=metadata)


def chain(length: int) -> Path:
    """That many LOGISTIC nodes in a row."""
    tensors = [Tensor([1, 4], name=b"t%d" % i).table() for i in range(length + 1)]
    nodes = [{0: 0, 1: indices(i), 2: indices(i + 1)} for i in range(length)]
    return write(Path("chain.tflite"), {0: tensors, 1: indices(0), 2: indices(length), 3: nodes}, [LOGISTIC])


def two_signatures(keys: Sequence[bytes | None] = (b"first", b"second")) -> Path:
    """The main graph is a LOGISTIC. The other gives c = LEAKY_RELU(a) with alpha 0.5, and d = c + b.

    The second signature lists its inputs and outputs in the reverse of the graph's order. A key of None leaves one out.
    """
    add, leaky_relu, leaky_relu_options = 0, 98, 75
    half = struct.unpack("<i", struct.pack("<f", 0.5))[0]
    main: Table = {0: [Tensor([1, 4], name=name).table() for name in (b"t0", b"t1")], 1: indices(0), 2: indices(1)}
    main[3] = [{0: 0, 1: indices(0), 2: indices(1)}]
    tensors = [Tensor([1 if name == b"b" else -1, 4], name=name).table() for name in (b"a", b"b", b"c", b"d")]
    nodes = [
        {0: 1, 1: indices(0), 2: indices(2), 3: leaky_relu_options, 4: {0: half}},
        {0: 2, 1: indices(2, 1), 2: indices(3)},
    ]
    other: Table = {0: tensors, 1: indices(0, 1), 2: indices(2, 3), 3: nodes}
    ports: list[Table] = [
        {0: [{0: b"x", 1: 0}], 1: [{0: b"y", 1: 1}]},
        {0: [{0: b"offset", 1: 1}, {0: b"value", 1: 0}], 1: [{0: b"sum", 1: 3}, {0: b"leaky", 1: 2}]},
    ]
    signatures = [ports[graph] | {2: key, 4: graph} for graph, key in enumerate(keys) if key]
    return write(Path("two.tflite"), main, [LOGISTIC, leaky_relu, add], signatures, fields={2: [main, other]})
