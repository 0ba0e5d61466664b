"""Random valid nodes of the operators that move elements without looking at them.

Each function makes a Node from a Case, within the ranks that LiteRT takes for that operator.
"""

from dataclasses import dataclass, field

import numpy as np
from one_operator import Draw, Tensor


@dataclass
class Node:
    inputs: list
    options: str = None
    fields: dict = field(default_factory=dict)
    outputs: int = 1
    shape: tuple = ()  # the output's, where LiteRT needs the file to state it


class Case:
    """The same seed gives the same node, whatever `data` makes of a shape."""

    def __init__(self, seed, data):
        self.random, self.data = Draw(seed).random, data

    def integer(self, low, high):
        return int(self.random.integers(low, high + 1))

    def shape(self, lowest_rank, highest_rank, may_be_empty=True):
        rank = self.integer(lowest_rank, highest_rank)
        shape = self.random.integers(1, 6 if rank < 5 else 4, rank).tolist()
        if may_be_empty and rank and self.integer(0, 9) == 0:
            shape[self.integer(0, rank - 1)] = 0
        return shape

    def integers(self, values, types=("int32", "int64")):
        """A constant or an input. LiteRT takes an empty constant for an input that was never set."""
        array = np.asarray(values, self.random.choice(types))
        return Tensor(array, is_constant=self.integer(0, 1) == 1 and array.size > 0)

    def int32(self, values):
        return self.integers(values, ["int32"])

    def up_to(self, limits):
        return self.random.integers(0, np.asarray(limits, int) + 1)

    def axes(self, rank, count):
        return sorted(self.random.permutation(rank)[:count].tolist())


def _with(shape, axis, size):
    return [*shape[:axis], size, *shape[axis + 1 :]]


def reshape(c):
    shape = c.shape(1, 8)
    return Node([c.data(shape), c.int32(c.random.permutation(shape))])


def squeeze(c):
    return Node([c.data(c.shape(0, 8))], "SqueezeOptions", {"squeezeDims": []})


def expand_dims(c):
    shape = c.shape(0, 7)
    return Node([c.data(shape), c.integers(c.integer(-len(shape) - 1, len(shape)))])


def concatenation(c):
    shape = c.shape(1, 6)
    axis = c.integer(0, len(shape) - 1)
    return Node([c.data(_with(shape, axis, c.integer(0, 3))) for _ in range(3)], "ConcatenationOptions", {"axis": axis})


def pack(c):
    shape = c.shape(0, 5)
    return Node([c.data(shape) for _ in range(3)], "PackOptions", {"axis": c.integer(0, len(shape)), "valuesCount": 3})


def unpack(c):
    shape = c.shape(1, 6, may_be_empty=False)
    axis = c.integer(-len(shape), len(shape) - 1)
    return Node([c.data(shape)], "UnpackOptions", {"axis": axis, "num": shape[axis]}, shape[axis])


def split(c):
    shape = c.shape(1, 6)
    axis = c.integer(0, len(shape) - 1)
    return Node([c.int32(axis), c.data(_with(shape, axis, 2 * shape[axis]))], "SplitOptions", {"numSplits": 2}, 2)


def split_v(c):
    shape = c.shape(1, 6)
    axis = c.integer(0, len(shape) - 1)
    sizes = c.integers([c.integer(0, shape[axis]), -1])
    return Node([c.data(shape), sizes, c.int32(axis)], "SplitVOptions", {"numSplits": 2}, 2)


def slice_(c):
    shape = np.array(c.shape(1, 5, may_be_empty=False))
    begin = c.up_to(shape - 1)
    index = [c.random.choice(["int32", "int64"])]
    return Node([c.data(shape), c.integers(begin, index), c.integers(1 + c.up_to(shape - begin - 1), index)])


def strided_slice(c):
    shape = c.shape(1, 5)
    begin, end = c.random.integers(-3, 4, (2, len(shape)))
    strides = c.random.choice([-2, -1, 1, 2], len(shape))
    masks = {name: c.integer(0, 31) | c.integer(0, 31) for name in ["beginMask", "endMask"]}
    return Node([c.data(shape), *map(c.int32, (begin, end, strides))], "StridedSliceOptions", masks)


def pad(c):
    shape = c.shape(1, 5)
    return Node([c.data(shape), c.integers(c.up_to([[2, 2]] * len(shape)))])


def padv2(c):
    return Node([*pad(c).inputs, c.data([])])


def mirror_pad(c):
    shape, symmetric = c.shape(1, 6, may_be_empty=False), c.integer(0, 1)
    margins = c.up_to([[size - 1 + symmetric] * 2 for size in shape])
    return Node([c.data(shape), c.integers(margins)], "MirrorPadOptions", {"mode": symmetric})


def dilate(c):
    shape = c.shape(1, 6)
    return Node([c.data(shape), c.int32(1 + c.up_to([2] * len(shape))), c.data([])])


def stablehlo_pad(c):
    shape = c.shape(1, 5, may_be_empty=False)
    interior = c.up_to([2] * len(shape))
    spare = (np.array(shape) - 1) * (interior + 1) // 2
    low, high = (c.up_to(spare + 2) - spare for _ in range(2))
    fields = {"edgePaddingLow": low, "edgePaddingHigh": high, "interiorPadding": interior}
    return Node([c.data(shape), c.data([])], "StablehloPadOptions", fields)


def transpose(c):
    shape = c.shape(1, 6)
    return Node([c.data(shape), c.int32(c.random.permutation(len(shape)))])


def reverse_v2(c):
    shape = c.shape(1, 8, may_be_empty=False)  # LiteRT crashes on an empty one
    first = c.integer(0, len(shape) - 1)
    return Node([c.data(shape), c.int32(np.arange(first, c.integer(first, len(shape) - 1) + 1))])


def reverse_sequence(c):
    shape = c.shape(2, 8, may_be_empty=False)
    along, batch = c.random.permutation(len(shape))[:2].tolist()
    lengths = c.integers(c.up_to([shape[along]] * shape[batch]))
    return Node([c.data(shape), lengths], "ReverseSequenceOptions", {"seqDim": along, "batchDim": batch})


def depth_to_space(c):
    side = c.integer(1, 3)
    return Node([c.data(np.multiply(c.shape(4, 4), [1, 1, 1, side**2]))], "DepthToSpaceOptions", {"blockSize": side})


def space_to_depth(c):
    side = c.integer(1, 3)
    return Node([c.data(np.multiply(c.shape(4, 4), [1, side, side, 1]))], "SpaceToDepthOptions", {"blockSize": side})


def _blocks(c):
    batch, *blocks, channels = c.shape(3, 4, may_be_empty=False)
    block = 1 + c.up_to([2] * len(blocks))
    padded = block * blocks
    margins = np.stack([c.up_to((padded - 1) // 2) for _ in range(2)], axis=1)
    spatial, batched = [batch, *(padded - margins.sum(1)), channels], [batch * block.prod(), *blocks, channels]
    return spatial, batched, [c.int32(block), c.int32(margins)]


def space_to_batch_nd(c):
    spatial, _, blocking = _blocks(c)
    return Node([c.data(spatial), *blocking])


def batch_to_space_nd(c):
    _, batched, blocking = _blocks(c)
    return Node([c.data(batched), *blocking])


def tile(c):
    shape = c.shape(1, 6)
    return Node([c.data(shape), c.integers(c.random.choice([0, 1, 2, 3], len(shape), p=[0.04, 0.46, 0.3, 0.2]))])


def broadcast_to(c):
    shape = c.shape(1, 8, may_be_empty=False)
    small = [size if c.integer(0, 1) else 1 for size in shape[c.integer(0, len(shape)) :]]
    return Node([c.data(small), c.integers(shape)])


def fill(c):
    return Node([c.integers(c.shape(0, 8)), c.data([])])


def zeros_like(c):
    return Node([c.data(c.shape(0, 8))])


def one_hot(c):
    shape, depth = c.shape(0, 7), c.integer(0, 5)
    indices = c.integers(c.random.integers(-1, depth + 1, shape))
    return Node([indices, c.int32(depth), c.data([]), c.data([])], "OneHotOptions", {"axis": c.integer(-1, len(shape))})


def gather(c):
    shape = c.shape(1, 5, may_be_empty=False)
    axis = c.integer(0, len(shape) - 1)
    batch = c.integer(0, axis)
    indices = c.random.integers(shape[axis], size=shape[:batch] + c.shape(0, 2))
    inputs = [c.data(shape), c.integers(indices, ["int16", "int32", "int64"])]
    return Node(inputs, "GatherOptions", {"axis": axis, "batchDims": batch})


def gather_nd(c):
    shape = c.shape(1, 6, may_be_empty=False)
    axes = c.integer(1, len(shape))
    indices = c.random.integers(shape[:axes], size=[*c.shape(0, 3), axes])
    return Node([c.data(shape), c.integers(indices, ["int16", "int32", "int64"])])


def sparse_to_dense(c):
    shape, count = c.shape(1, 4, may_be_empty=False), c.integer(0, 6)
    indices = c.random.integers(shape, size=[count, len(shape)])
    if len(shape) == 1 and c.integer(0, 1):
        indices = indices[:, 0]
    values = c.data([count] if c.integer(0, 2) else [])
    inputs = [c.integers(indices), c.integers(shape), values, c.data([])]
    return Node(inputs, "SparseToDenseOptions", {"validateIndices": count < 2})  # which are then sorted and distinct


def dynamic_update_slice(c):
    shape = np.array(c.shape(1, 8, may_be_empty=False))
    return Node([c.data(shape), c.data(1 + c.up_to(shape - 1)), c.integers(c.up_to(shape + 2) - 1)])


def matrix_diag(c):
    return Node([c.data(c.shape(1, 7))])


def matrix_set_diag(c):
    shape = c.shape(2, 8)
    return Node([c.data(shape), c.data([*shape[:-2], min(shape[-2:])])])


@dataclass
class Slices:
    """What StableHLO's gather and scatter have in common."""

    operand: list
    sizes: list
    dropped: list
    window: list
    start_axes: list
    index_vector_dim: int
    indices: Tensor
    shape: list

    @staticmethod
    def draw(c):
        operand, batch = c.shape(1, 4, may_be_empty=False), c.shape(1, 3, may_be_empty=False)
        dropped = c.axes(len(operand), c.integer(0, len(operand)))
        sizes = [1 if axis in dropped else c.integer(1, size) for axis, size in enumerate(operand)]
        kept = [size for axis, size in enumerate(sizes) if axis not in dropped]
        window = c.axes(len(batch) + len(kept), len(kept))
        start_axes = c.random.permutation(len(operand))[: c.integer(1, len(operand))].tolist()
        vector = c.integer(0, len(batch))
        index_shape = [*batch[:vector], len(start_axes), *batch[vector:]]  # LiteRT may crash without that axis
        indices = c.integers(c.random.integers(0, 4, index_shape))
        shape = [(kept if axis in window else batch).pop(0) for axis in range(len(batch) + len(kept))]
        return Slices(operand, sizes, dropped, window, start_axes, vector, indices, shape)


def stablehlo_gather(c):
    s = Slices.draw(c)
    fields = {
        "offsetDims": s.window,
        "collapsedSliceDims": s.dropped,
        "startIndexMap": s.start_axes,
        "indexVectorDim": s.index_vector_dim,
        "sliceSizes": s.sizes,
        "indicesAreSorted": s.indices.value.size == len(s.start_axes),  # a single start is
    }
    return Node([c.data(s.operand), s.indices], "StablehloGatherOptions", fields, shape=s.shape)


OPERATORS = {
    make.__name__.strip("_").upper(): make
    for make in [
        *(reshape, squeeze, expand_dims, concatenation, pack, unpack, split, split_v, slice_, strided_slice),
        *(pad, padv2, mirror_pad, dilate, stablehlo_pad, transpose, reverse_v2, reverse_sequence),
        *(depth_to_space, space_to_depth, space_to_batch_nd, batch_to_space_nd, tile, broadcast_to),
        *(fill, zeros_like, one_hot, gather, gather_nd, stablehlo_gather),
        *(sparse_to_dense, dynamic_update_slice, matrix_diag, matrix_set_diag),
    ]
}
