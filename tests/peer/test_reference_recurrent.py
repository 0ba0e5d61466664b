"""Operators with state, against LiteRT. Every model is invoked several times, so that its state counts."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest
from one_operator import (
    RELU,
    RELU_N1_TO_1,
    Draw,
    Tensor,
    assert_agree,
    build,
    cases,
    deputy,
    is_fed,
    litert,
    plain,
    run_turns,
)

from runtimes import DeputyError

TANH = 4
BOTH = (False, True)
BATCHES, STEPS, WIDTH, CELLS = 2, 3, 5, 4

# The type of the matrices, and whether a dynamic-range kernel quantizes its input asymmetrically.
REAL = [("float32", False), ("int8", False), ("int8", True), ("uint8", False)]


def invoke_thrice(runtime, op, inputs, outputs, options, **fields):
    """Returns each output with the invocations stacked. The inputs change between them."""
    turns = [[np.roll(x.value, turn, -1) for x in inputs if is_fed(x)] for turn in range(3)]
    results = run_turns(runtime, build(op, inputs, outputs, options, **fields), turns)
    return [np.stack(output) for output in zip(*results, strict=True)]


def check(*model, **fields):
    assert_agree(*(invoke_thrice(runtime, *model, **fields) for runtime in (deputy, litert)))


def state(dtype, shape, scale=None, zero=0):
    return Tensor(np.zeros(shape, dtype), scale, zero, is_variable=True)


class Parts(Draw):
    """Operands whose real values lie between -1 and 1 or so, where gates do not saturate."""

    def real(self, *shape):
        return Tensor(self.values("float32", shape) / 4)

    def weights(self, dtype, *shape):
        if dtype == "float32":
            return Tensor(self.values(dtype, shape) / 8, is_constant=True)
        limit = 32767 if dtype == "int16" else 127
        values = self.random.integers(-limit, limit + 1, shape).astype(dtype)
        return Tensor(values, self.random.uniform(0.3, 0.7) / limit, is_constant=True)

    def bias(self, dtype, size):
        if dtype == "float32":
            return self.weights(dtype, size)
        return Tensor(self.random.integers(-9000, 9000, size).astype(dtype), 1e-4, is_constant=True)


def sequence_shape(time_major, width=WIDTH):
    return (STEPS, BATCHES, width) if time_major else (BATCHES, STEPS, width)


@dataclass
class Cell:
    coupled: bool = False
    peephole: bool = False
    projection: int = 0  # how many of the projection and its bias there are
    norm: bool = False
    outputs: int = CELLS

    def gates(self, make):
        return [None if self.coupled else make(), make(), make(), make()]

    def weights(self, parts, matrix, peephole, bias, width=WIDTH):
        return [
            *self.gates(lambda: parts.weights(matrix, CELLS, width)),
            *self.gates(lambda: parts.weights(matrix, CELLS, self.outputs)),
            *self.gates(lambda: parts.weights(peephole, CELLS) if self.peephole else None)[:3],
            *self.gates(lambda: parts.bias(bias, CELLS)),
            parts.weights(matrix, self.outputs, CELLS) if self.projection else None,
            parts.bias(bias, self.outputs) if self.projection == 2 else None,
        ]

    def norms(self, parts, dtype):
        return self.gates(lambda: parts.weights(dtype, CELLS)) if self.norm else [None] * 4

    def real_states(self):
        return [state("float32", (BATCHES, self.outputs)), state("float32", (BATCHES, CELLS))]


def cells(norms=BOTH):
    return [
        Cell(coupled, peephole, projection, norm, 3 if projection else CELLS)
        for coupled, peephole, projection, norm in product(BOTH, BOTH, range(3), norms)
    ]


def one_direction(time_major):
    """The operator, its input's shape, its table and its fields. None stands for the operator of one step."""
    if time_major is None:
        return "LSTM", (BATCHES, WIDTH), "LSTMOptions", {}
    fields = {"timeMajor": time_major}
    return "UNIDIRECTIONAL_SEQUENCE_LSTM", sequence_shape(time_major), "UnidirectionalSequenceLSTMOptions", fields


def clips(parts):
    return {"cellClip": parts.random.choice([0, 0.3]), "projClip": parts.random.choice([0, 0.4])}


@cases("cell, kind, time_major", product(cells(), REAL, [None, *BOTH]))
def test_lstm(cell, kind, time_major):
    parts, (matrix, asymmetric) = Parts(cell, kind, time_major), kind
    op, shape, table, fields = one_direction(time_major)
    weights = cell.weights(parts, matrix, matrix, "float32")
    inputs = [parts.real(*shape), *weights, *cell.real_states(), *cell.norms(parts, "float32")]
    fields |= clips(parts) | {"fusedActivationFunction": TANH, "asymmetricQuantizeInputs": asymmetric}
    check(op, inputs, [plain("float32")], table, **fields)


@cases("activation, time_major", product(range(6), [None, True]))
def test_lstm_activations_with_twenty_inputs_and_run_time_weights(activation, time_major):
    """For NONE, LiteRT reads stale memory. The weights are so small that RELU_N1_TO_1 is the same function."""
    parts, cell = Parts(activation, time_major), Cell()
    op, shape, table, fields = one_direction(time_major)
    weights = [t and Tensor(t.value / 8) for t in cell.weights(parts, *["float32"] * 3)]
    model = op, [parts.real(*shape), *weights, *cell.real_states()], [plain("float32")], table
    ours = invoke_thrice(deputy, *model, fusedActivationFunction=activation, **fields)
    assert_agree(ours, invoke_thrice(litert, *model, fusedActivationFunction=activation or RELU_N1_TO_1, **fields))


@cases("matrix, coupled", product(["float32", "int8"], BOTH))
def test_lstm_with_diagonal_recurrence(matrix, coupled):
    parts, cell = Parts(matrix, coupled), Cell(coupled)
    op, shape, table, fields = one_direction(True)
    inputs = [parts.real(*shape), *cell.weights(parts, matrix, matrix, "float32"), *cell.real_states()]
    inputs[5:9] = cell.gates(lambda: parts.weights("float32", CELLS))
    check(op, inputs, [plain("float32")], table, fusedActivationFunction=TANH, diagonalRecurrentTensors=True, **fields)


def integer_lstm(parts, cell, shape, cell_bits):
    """Its inputs, its outputs and its intermediates."""
    h = replace(parts.tensor("int8", (BATCHES, cell.outputs), 0.004), is_variable=True)
    c = state("int16", (BATCHES, CELLS), 2.0 ** (cell_bits - 15))
    weights = cell.weights(parts, "int8", "int16", "int32")
    inputs = [parts.tensor("int8", shape, 0.02), *weights, h, c, *cell.norms(parts, "int16")]
    sums = [Tensor(np.zeros(0, "int16"), parts.random.uniform(2e-4, 9e-4)) for _ in range(4)]
    output = replace(h, is_variable=False)
    return inputs, [output], [*sums, parts.tensor("int8", 0, 0.004) if cell.projection else output]


@cases("cell, cell_bits, time_major", product(cells(), range(7), [None, *BOTH]))
def test_integer_lstm(cell, cell_bits, time_major):
    parts = Parts(cell, cell_bits, time_major)
    op, shape, table, fields = one_direction(time_major)
    inputs, outputs, intermediates = integer_lstm(
        parts, replace(cell, outputs=CELLS) if cell.peephole else cell, shape, cell_bits
    )
    check(
        op, inputs, outputs, table, intermediates=intermediates, fusedActivationFunction=TANH, **fields, **clips(parts)
    )


def test_integer_peepholes_cover_every_cell():
    """LiteRT's cover as many cells as there are outputs, so it is given a last output that nothing depends on."""
    op, shape, table, fields = one_direction(True)
    padded, outputs, intermediates = integer_lstm(Parts(), Cell(peephole=True, projection=2), shape, 3)
    inputs = list(padded)
    for index in range(5, 9):
        padded[index].value[:, -1] = 0
    for index in [5, 6, 7, 8, 17, 18]:
        inputs[index] = padded[index].holding(padded[index].value[..., :-1])
    inputs[16] = padded[16].holding(padded[16].value[:-1])
    fields |= {"intermediates": intermediates, "fusedActivationFunction": TANH}
    (theirs,) = invoke_thrice(litert, op, padded, outputs, table, **fields)
    assert_agree(invoke_thrice(deputy, op, inputs, outputs, table, **fields), [theirs[..., :-1]])


@cases("dtype, batches, seed", product(["float32", "uint8"], [1, 3], range(5)))
def test_basic_lstm(dtype, batches, seed):
    parts, size = Parts(dtype, batches, seed), 40
    matrix = (4 * size, WIDTH + size)
    if dtype == "float32":
        x, weights, bias = parts.real(batches, WIDTH), parts.weights(dtype, *matrix), parts.bias(dtype, 4 * size)
        h = c = state(dtype, (batches, size))
    else:
        x = Tensor(parts.values(dtype, (batches, WIDTH)), 1 / 128, 128)
        weights = Tensor(parts.values(dtype, matrix), 0.01, 126 + seed, is_constant=True)
        bias = replace(parts.bias("int32", 4 * size), scale=1e-4 / 2**seed)
        h, c = state(dtype, (batches, size), 1 / 128, 128), state("int16", (batches, size), 2.0**-11)
    outputs = [replace(tensor, is_variable=False) for tensor in (h, c, h, c)]
    check("LSTM", [x, h, weights, bias, c], outputs, "LSTMOptions", kernelType=1, fusedActivationFunction=TANH)


# An auxiliary input has weights of its own, or else is what the backward pass reads.
WIRINGS = list(product([None, "weighted", "backward"], BOTH, BOTH))


@cases("cell, kind, wiring", product(cells([False])[::2], REAL, WIRINGS))
def test_bidirectional_lstm(cell, kind, wiring):
    parts, (matrix, asymmetric), (aux, time_major, merge) = Parts(cell, kind, wiring), kind, wiring
    inputs = [parts.real(*sequence_shape(time_major))]
    for _ in range(2):
        inputs += cell.weights(parts, matrix, matrix, "float32")
    inputs += [*cell.real_states(), *cell.real_states(), aux and parts.real(*sequence_shape(time_major))]
    for _ in range(2):
        inputs += cell.gates(lambda: parts.weights(matrix, CELLS, WIDTH)) if aux == "weighted" else [None] * 4
    fields = clips(parts) | {"timeMajor": time_major, "asymmetricQuantizeInputs": asymmetric}

    def outputs(runtime, merged):
        model = "BIDIRECTIONAL_SEQUENCE_LSTM", inputs, [plain("float32")] * (1 if merged else 2)
        table = "BidirectionalSequenceLSTMOptions"
        return invoke_thrice(runtime, *model, table, fusedActivationFunction=TANH, mergeOutputs=merged, **fields)

    if merge and not time_major:  # LiteRT then overruns its state
        assert_agree(outputs(deputy, True), [np.concatenate(outputs(litert, False), axis=-1)])
    else:
        assert_agree(outputs(deputy, merge), outputs(litert, merge))


@cases("activation", range(1, 6))
def test_bidirectional_activations(activation):
    parts, cell, shape = Parts(activation), Cell(), sequence_shape(True)
    both = [weights for _ in range(2) for weights in cell.weights(parts, *["float32"] * 3)]
    lstm = [parts.real(*shape), *both, *cell.real_states() * 2, *[None] * 9]
    rnn = [parts.real(*shape), *rnn_cell(parts, "float32"), *rnn_cell(parts, "float32"), *[None] * 3]
    outputs, fields = [plain("float32")] * 2, {"fusedActivationFunction": activation, "timeMajor": True}
    check("BIDIRECTIONAL_SEQUENCE_LSTM", lstm, outputs, "BidirectionalSequenceLSTMOptions", **fields)
    check("BIDIRECTIONAL_SEQUENCE_RNN", rnn, outputs, "BidirectionalSequenceRNNOptions", **fields)
    check(
        "BIDIRECTIONAL_SEQUENCE_RNN",
        rnn,
        outputs[:1],
        "BidirectionalSequenceRNNOptions",
        mergeOutputs=True,
        timeMajor=True,
    )


def rnn_cell(parts, matrix, units=CELLS):
    matrices = [parts.weights(matrix, units, WIDTH), parts.weights(matrix, units, units)]
    return [*matrices, parts.bias("float32", units), state("float32", (BATCHES, units))]


@cases("kind, activation, time_major", product(REAL, range(6), [None, *BOTH]))
def test_rnn(kind, activation, time_major):
    parts, (matrix, asymmetric) = Parts(kind, activation, time_major), kind
    fields = {"fusedActivationFunction": activation, "asymmetricQuantizeInputs": asymmetric}
    if time_major is None:
        check("RNN", [parts.real(BATCHES, WIDTH), *rnn_cell(parts, matrix)], [plain("float32")], "RNNOptions", **fields)
    else:
        inputs, fields["timeMajor"] = [parts.real(*sequence_shape(time_major)), *rnn_cell(parts, matrix)], time_major
        check("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, [plain("float32")], "SequenceRNNOptions", **fields)


@cases("kind, wiring", product(REAL, WIRINGS))
def test_bidirectional_rnn(kind, wiring):
    """LiteRT's dynamic-range kernel is sound only batch-major and with auxiliary weights, so it is always run so."""
    parts, (matrix, asymmetric), (aux, time_major, merge) = Parts(kind, wiring), kind, wiring
    x, other = (parts.real(*sequence_shape(False)) for _ in range(2))
    both = [*rnn_cell(parts, matrix), *rnn_cell(parts, matrix, 3)]
    weights = [parts.weights(matrix, units, WIDTH) for units in (CELLS, 3)]
    nothing = x.holding(np.zeros_like(x.value))

    def outputs(runtime, first, second, aux_weights, time_major=False, merge=False):
        turn = (lambda array: np.swapaxes(array, -3, -2).copy()) if time_major else np.asarray
        inputs = [first.holding(turn(first.value)), *both, second and second.holding(turn(second.value)), *aux_weights]
        fields = {"timeMajor": time_major, "mergeOutputs": merge, "asymmetricQuantizeInputs": asymmetric}
        model = "BIDIRECTIONAL_SEQUENCE_RNN", inputs, [plain("float32")] * (1 if merge else 2)
        results = invoke_thrice(
            runtime, *model, "BidirectionalSequenceRNNOptions", fusedActivationFunction=TANH, **fields
        )
        return [turn(result) for result in results]

    theirs = outputs(litert, x, other if aux == "weighted" else nothing, weights)
    if aux == "backward":
        theirs[1] = outputs(litert, other, nothing, weights)[1]
    ours = outputs(deputy, x, aux and other, weights if aux == "weighted" else [None, None], time_major, merge)
    assert_agree(ours, [np.concatenate(theirs, axis=-1)] if merge else theirs)


@cases("kind, rank, memory, has_bias, activation", product(REAL, [1, 3], [1, 2, 5], BOTH, range(6)))
def test_svdf(kind, rank, memory, has_bias, activation):
    parts, (matrix, asymmetric), filters = Parts(kind, rank, memory, has_bias, activation), kind, CELLS * rank
    inputs = [parts.real(BATCHES, WIDTH), parts.weights(matrix, filters, WIDTH), parts.weights(matrix, filters, memory)]
    inputs += [parts.bias("float32", CELLS) if has_bias else None, state("float32", (BATCHES, filters * memory))]
    fields = {"rank": rank, "fusedActivationFunction": activation, "asymmetricQuantizeInputs": asymmetric}
    check("SVDF", inputs, [plain("float32")], "SVDFOptions", **fields)


@cases("rank, memory, has_bias, seed", product([1, 3], [1, 2, 5], BOTH, range(4)))
def test_integer_svdf(rank, memory, has_bias, seed):
    parts, filters = Parts(rank, memory, has_bias, seed), CELLS * rank
    inputs = [parts.tensor("int8", (BATCHES, WIDTH), 0.02), parts.weights("int8", filters, WIDTH)]
    inputs += [parts.weights("int16", filters, memory), parts.bias("int32", CELLS) if has_bias else None]
    inputs.append(state("int16", (BATCHES, filters * memory), 3e-4))
    check("SVDF", inputs, [parts.tensor("int8", (), 0.02)], "SVDFOptions", rank=rank, fusedActivationFunction=RELU)


@cases(
    "index, operand, message",
    [
        (3, None, "cell gate: input matrix is required but absent"),
        (1, None, "input gate has recurrent weights, but no input weights"),
        (11, None, "output gate: peephole is required but absent"),
        (13, Tensor(np.zeros(3, "float32")), r"forget gate: bias has shape \[3\], but must have \[4\]"),
        (19, Tensor(np.zeros((BATCHES, CELLS), "float32")), "cell state is not a variable"),
        (18, state("float32", (1, CELLS)), r"output state has shape \[1, 4\], but must have 8 elements"),
    ],
)
def test_lstm_names_the_operand_at_fault(index, operand, message):
    parts, cell = Parts(), Cell(peephole=True)
    inputs = [parts.real(BATCHES, WIDTH), *cell.weights(parts, *["float32"] * 3), *cell.real_states()]
    inputs[index] = operand
    with pytest.raises(DeputyError, match=message):
        invoke_thrice(deputy, "LSTM", inputs, [plain("float32")], "LSTMOptions")
