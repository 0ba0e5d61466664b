"""Control flow, resource variables and hash tables, against LiteRT. Every model is invoked several times."""

from dataclasses import replace
from itertools import product

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from one_operator import (
    STRING,
    Draw,
    Tensor,
    add_graph,
    add_node,
    add_tensor,
    assert_agree,
    cases,
    constant,
    deputy,
    empty_model,
    litert_builtin,
    pack,
    plain,
    run_turns,
)

TYPES = ["float32", "float16", "int8", "uint8", "int16", "int32", "int64", "bool", "complex64", STRING]
SHAPES = [(3,), (2, 1, 4)]


class Graph:
    """Tensors are their indices."""

    def __init__(self, model, *inputs):
        self.model, self.index, self.graph = model, len(model.subgraphs), add_graph(model)
        self.inputs = self.graph.inputs = [self.tensor(x) for x in inputs]

    def tensor(self, tensor):
        return add_tensor(self.model, self.graph, tensor) if isinstance(tensor, Tensor) else tensor

    def add(self, op, inputs, outputs, options=None, **fields):
        inputs, outputs = ([self.tensor(x) for x in side] for side in (inputs, outputs))
        add_node(self.model, self.graph, op, inputs, outputs, options, **fields)
        return outputs

    def handle(self, op, options, **fields):
        (handle,) = self.add(op, [], [Tensor(np.zeros(1, "int32"))], options, **fields)
        self.graph.tensors[handle].type = schema.TensorType.RESOURCE
        return handle

    def returning(self, *outputs):
        self.graph.outputs = list(outputs)
        return self.index


def check(model, turns):
    ours, theirs = (run_turns(runtime, pack(model), turns) for runtime in (deputy, litert_builtin))
    for pair in zip(ours, theirs, strict=True):
        assert_agree(*pair)
    return ours


def repeating(model, x, times):
    """A subgraph whose result tells which it is."""
    graph = Graph(model, x)
    return graph.returning(*graph.add("CONCATENATION", graph.inputs * times, [x], "ConcatenationOptions"))


@cases("dtype, shape, same_shapes", product(TYPES, SHAPES, [False, True]))
def test_if(dtype, shape, same_shapes):
    draw, model = Draw(dtype, shape), empty_model()
    x, flag = draw.tensor(dtype, shape), Tensor(np.array([True]))
    main = Graph(model, flag, x, x)
    for i in range(2):
        branch = Graph(model, x, x)
        branch.returning(
            *branch.add("RESHAPE", [branch.inputs[i], constant([-1] if same_shapes or i else [1, -1])], [x])
        )
    main.returning(*main.add("IF", main.inputs, [x], "IfOptions", thenSubgraphIndex=1, elseSubgraphIndex=2))
    check(model, [[np.array([f]), *(draw.values(dtype, shape) for _ in range(2))] for f in (True, False, False, True)])


@cases("dtype, shape", product(["float32", "int8", "int32", "int64", "bool"], SHAPES))
def test_case(dtype, shape):
    draw, model = Draw(dtype, shape), empty_model()
    x = draw.tensor(dtype, shape)
    main = Graph(model, plain("int32"), x)
    branches = [repeating(model, x, times) for times in (2, 1, 3)]
    main.returning(
        *main.add("STABLEHLO_CASE", main.inputs, [x], "StablehloCaseOptions", branchSubgraphIndices=branches)
    )
    results = check(model, [[np.array(i, "int32"), draw.values(dtype, shape)] for i in (0, 1, 2, -1, 3, 0)])
    assert [len(y) // shape[0] for (y,) in results] == [2, 1, 3, 3, 3, 2]


@cases("dtype, shape, grows", product(["float32", "int8", "uint8", "int32", "int64", "bool"], SHAPES, [False, True]))
def test_while(dtype, shape, grows):
    """Counts down, and meanwhile swaps two values or joins them."""
    draw, model = Draw(dtype, shape), empty_model()
    count, x = Tensor(np.zeros(1, "int32")), draw.tensor(dtype, shape)
    main, condition, body = (Graph(model, count, x, x) for _ in range(3))
    condition.returning(*condition.add("GREATER", [condition.inputs[0], constant([0])], [Tensor(np.array([True]))]))
    left, a, b = body.inputs
    rest = body.add("SUB", [left, constant([1])], [count], "SubOptions")
    following = body.add("CONCATENATION", [b, a] if grows else [a], [x], "ConcatenationOptions")
    body.returning(*rest, *body.add("CONCATENATION", [b], [x], "ConcatenationOptions"), *following)
    main.returning(
        *main.add("WHILE", main.inputs, [count, x, x], "WhileOptions", condSubgraphIndex=1, bodySubgraphIndex=2)
    )
    check(model, [[np.int32([n]), draw.values(dtype, shape), draw.values(dtype, shape)] for n in (3, 0, 1, 4)])


@cases("dtype, shape", product(["float32", "int8", "int32", "int64", "bool"], SHAPES))
def test_composite(dtype, shape):
    draw, model = Draw(dtype, shape), empty_model()
    x = draw.tensor(dtype, shape)
    main = Graph(model, x)
    fields = {"name": "test.twice", "version": 2, "compositeAttributes": [0, 0, 1], "decompositionSubgraphIndex": 1}
    main.returning(*main.add("STABLEHLO_COMPOSITE", main.inputs, [x], "StableHLOCompositeOptions", **fields))
    repeating(model, x, 2)
    check(model, [[draw.values(dtype, shape)] for _ in range(2)])


@cases("dtype, shape", product(TYPES[:-1], [(), *SHAPES]))
def test_variables(dtype, shape):
    """Two that differ only in their container, set once and then shifted along: a line of two delays."""
    draw, model = Draw(dtype, shape), empty_model()
    x = draw.tensor(dtype, shape)
    main, start = Graph(model, x), Graph(model)
    main.add("CALL_ONCE", [], [], "CallOnceOptions", initSubgraphIndex=start.index)
    value, delayed = main.inputs[0], []
    for container in ("near", "far"):
        first, handle = (
            g.handle("VAR_HANDLE", "VarHandleOptions", container=container, sharedName="v") for g in (start, main)
        )
        start.add("ASSIGN_VARIABLE", [first, draw.like(x, shape).constant()], [])
        delayed += main.add("READ_VARIABLE", [handle], [x])
        main.add("ASSIGN_VARIABLE", [handle, value], [])
        value = delayed[-1]
    main.returning(*delayed)
    turns = [[draw.values(dtype, shape)] for _ in range(4)]
    assert_agree(check(model, turns)[3][1:], turns[1])


@cases("by_strings, size, shape", product([False, True], [1, 40], [(1,), (9,), (2, 5)]))
def test_hashtable(by_strings, size, shape):
    draw, model = Draw(by_strings, size, shape), empty_model()
    numbers = draw.random.permutation(2 * size) * 2**33 - 7
    words = np.array([b"w" * (n % 3) + b"%d" % n for n in draw.random.permutation(2 * size)], object)
    keys, values = (words, numbers) if by_strings else (numbers, words)
    kinds = [schema.TensorType.INT64, schema.TensorType.STRING][:: -1 if by_strings else 1]
    wanted, fallback = Tensor(draw.random.choice(keys, shape)), Tensor(values[-1:], is_constant=True)
    main, start = Graph(model, wanted), Graph(model)
    main.add("CALL_ONCE", [], [], "CallOnceOptions", initSubgraphIndex=start.index)
    first, table = (
        g.handle("HASHTABLE", "HashtableOptions", tableId=5, keyDtype=kinds[0], valueDtype=kinds[1])
        for g in (start, main)
    )
    start.add("HASHTABLE_IMPORT", [first, *(Tensor(x[:size], is_constant=True) for x in (keys, values))], [])
    found = main.add("HASHTABLE_FIND", [table, *main.inputs, fallback], [replace(fallback, is_constant=False)])
    main.returning(*found, *main.add("HASHTABLE_SIZE", [table], [plain("int64")]))
    check(model, [[draw.random.choice(keys, shape)] for _ in range(3)])
