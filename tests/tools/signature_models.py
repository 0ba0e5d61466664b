"""Small models with signatures, and memory to bind to them, for the tests of `compiled_model`."""

import numpy as np
from tiny_models import Tensor, indices, link

CAST, NEG, RANGE, DYNAMIC_UPDATE_SLICE = CODES = 53, 59, 96, 151


def signatures(**graphs):
    """Each is the tensors, the nodes as (code, inputs, outputs), and the inputs and outputs by name.

    The signatures list their names in reverse, as nothing obliges them to follow their graph.
    """
    tables, entries = [], []
    for key, (tensors, nodes, inputs, outputs) in graphs.items():
        ports = [[{0: name.encode(), 1: at} for name, at in reversed(side.items())] for side in (inputs, outputs)]
        entries.append({0: ports[0], 1: ports[1], 2: key.encode(), 4: len(tables)})
        operators = [{0: CODES.index(code), 1: indices(*reads), 2: indices(*writes)} for code, reads, writes in nodes]
        ends = {1: indices(*inputs.values()), 2: indices(*outputs.values())}
        tables.append({0: [tensor.table() for tensor in tensors], **ends, 3: operators})
    file = bytearray(b"\0\0\0\0TFL3")
    link(file, 0, {0: 3, 1: [{0: min(code, 127), 3: code} for code in CODES], 2: tables, 4: [{}], 7: entries})
    return bytes(file)


def negation(*shape):
    return [Tensor(shape, name=b"before"), Tensor(shape, name=b"after")], [(NEG, [0], [1])], {"x": 0}, {"y": 1}


def cast(source, target):
    return [Tensor([3], source), Tensor([3], target)], [(CAST, [0], [1])], {"x": 0}, {"y": 1}


def counting():
    """The length of its output depends on the data."""
    tensors = [Tensor([], "int32")] * 3 + [Tensor([-1], "int32", b"numbers")]
    return tensors, [(RANGE, [0, 1, 2], [3])], {"start": 0, "limit": 1, "delta": 2}, {"numbers": 3}


def update(count):
    """Writes that many rows into a cache of eight, and also returns them negated."""
    cache, rows = Tensor([8, 2], name=b"cache"), Tensor([count, 2], name=b"rows")
    tensors = [rows, cache, Tensor([2], "int32"), Tensor([8, 2], name=b"updated"), Tensor([count, 2], name=b"negated")]
    nodes = [(DYNAMIC_UPDATE_SLICE, [1, 0, 2], [3]), (NEG, [0], [4])]
    return tensors, nodes, {"rows": 0, "cache": 1, "at": 2}, {"negated": 4, "cache": 3}


DECODER = signatures(prefill=update(3), decode=update(1))


def placed(values, dtype="float32", offset=0):
    """An array that starts `offset` bytes into a page."""
    values = np.asarray(values, dtype)
    pages = np.zeros(values.nbytes + 8192, np.uint8)
    start = -pages.ctypes.data % 4096 + offset
    array = pages[start : start + values.nbytes].view(dtype).reshape(values.shape)
    array[...] = values
    return array
