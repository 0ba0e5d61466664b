"""The differences of docs/reference.md in recurrent operators, and the integer LSTM that has one of them."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from one_operator import Tensor, assert_agree, build, cases, deputy, fails_in_litert, litert, plain, run_on
from test_reference_recurrent import (
    BATCHES,
    CELLS,
    TANH,
    WIDTH,
    Cell,
    Parts,
    clips,
    integer_lstm,
    invoke_thrice,
    rnn_cell,
    sequence_shape,
    state,
)

from runtimes import Deputy, DeputyError

FLOATS = plain("float32")


def real(tensor, bias_scale=None):
    return (tensor.value.astype(float) - tensor.zero) * (bias_scale or tensor.scale or 1)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def lstm(xs, weights, activation=np.tanh):
    """The plain cell, over the first axis."""
    h, c, outputs = np.zeros((xs.shape[1], CELLS)), 0, []
    for x in xs:
        sums = [x @ real(weights[g]).T + h @ real(weights[4 + g]).T + real(weights[11 + g]) for g in range(4)]
        c = sigmoid(sums[1]) * c + sigmoid(sums[0]) * activation(sums[2])
        outputs.append(h := sigmoid(sums[3]) * activation(c))
    return np.float32(outputs)


def check(right, *model, **fields):
    assert_agree(run_on(deputy, *model, **fields), right)
    assert fails_in_litert(right, partial(run_on, litert, *model, **fields))


def test_activation_none():
    parts, cell = Parts(), Cell()
    x, weights = parts.real(*sequence_shape(True)), cell.weights(parts, *["float32"] * 3)
    model = "UNIDIRECTIONAL_SEQUENCE_LSTM", [x, *weights, *cell.real_states()], [FLOATS]
    check([lstm(x.value, weights, lambda x: x)], *model, "UnidirectionalSequenceLSTMOptions", timeMajor=True)


def test_bidirectional_lstm_batch_major_and_merged():
    parts, cell, batches = Parts(), Cell(), 16  # so many that the overrun reaches another state
    x, both = parts.real(3, batches, WIDTH), [cell.weights(parts, *["float32"] * 3) for _ in range(2)]
    passes = [lstm(x.value[::way], weights)[::way] for way, weights in zip([1, -1], both, strict=True)]
    inputs = [Tensor(x.value.swapaxes(0, 1).copy()), *both[0], *both[1]]
    inputs += [state("float32", (batches, CELLS))] * 4 + [None] * 9
    model = "BIDIRECTIONAL_SEQUENCE_LSTM", inputs, [FLOATS], "BidirectionalSequenceLSTMOptions"
    right = np.concatenate(passes, axis=-1).swapaxes(0, 1)
    check([right], *model, fusedActivationFunction=TANH, mergeOutputs=True, timeMajor=False)


@cases("dtype, aux_width", [("int8", 0), ("float32", 2)])
def test_time_major_bidirectional_rnn(dtype, aux_width):
    parts = Parts()
    x, both = parts.real(*sequence_shape(True)), [rnn_cell(parts, dtype) for _ in range(2)]
    aux = [parts.real(*sequence_shape(True, aux_width)), *(parts.real(CELLS, aux_width) for _ in range(2))]
    inputs = [x, *both[0], *both[1], *(aux if aux_width else [None] * 3)]
    model = "BIDIRECTIONAL_SEQUENCE_RNN", inputs, [FLOATS] * 2, "BidirectionalSequenceRNNOptions"
    run = partial(run_on, timeMajor=True, fusedActivationFunction=TANH)
    ours = run(deputy, *model)
    for way, (matrix, recurrent, bias, _), aux_matrix, got in zip([1, -1], both, aux[1:], ours, strict=True):
        sums, h = x.value @ real(matrix).T + aux[0].value @ aux_matrix.value.T + real(bias), np.zeros((BATCHES, CELLS))
        right = [h := np.tanh(row + h @ real(recurrent).T) for row in sums[::way]]
        np.testing.assert_allclose(got, right[::way], atol=0.01 if dtype == "int8" else 1e-6)  # it rounds the input
    assert fails_in_litert(ours, partial(run, litert, *model))


def test_integer_peepholes():
    """test_reference_recurrent.py has the right values."""
    inputs, outputs, sums = integer_lstm(Parts(), Cell(peephole=True, projection=2, outputs=2), (BATCHES, WIDTH), 3)
    run = partial(invoke_thrice, intermediates=sums, fusedActivationFunction=TANH)
    model = "LSTM", inputs, outputs, "LSTMOptions"
    assert fails_in_litert(run(deputy, *model), partial(run, litert, *model))


def test_basic_kernel_leaves_its_inputs_alone(tmp_path):
    parts = Parts()
    x, h, c = parts.real(1, WIDTH), parts.real(1, CELLS), parts.real(1, CELLS)
    inputs = [x, h, parts.weights("float32", 4 * CELLS, WIDTH + CELLS), parts.bias("float32", 4 * CELLS), c]
    path = Path(tmp_path, "model.tflite")
    path.write_bytes(build("LSTM", inputs, [h] * 4, "LSTMOptions", kernelType=1, fusedActivationFunction=TANH))

    def twice(interpreter):
        interpreter.feed([x.value, h.value, c.value])
        return [(interpreter.invoke(), interpreter.outputs()[0].tolist())[1] for _ in range(2)]

    ours, theirs = twice(deputy(path)), twice(litert(path))
    assert ours[0] == ours[1]
    assert theirs[0] != theirs[1]


def byte_lstm(parts):
    """The form with 12 intermediates: its inputs, outputs, options' table and fields."""
    cell = Cell(coupled=True, projection=2, norm=True, outputs=3)
    inputs, outputs, _ = integer_lstm(parts, cell, (BATCHES, WIDTH), 0)
    inputs[21:] = [replace(norm, scale=norm.scale * 3) for norm in inputs[21:]]
    sums = [parts.tensor("int8", 0, scale) for _ in range(4) for scale in (2e-4, 0.05, 0.005)]
    return "LSTM", inputs, outputs, "LSTMOptions", sums


@cases("seed", range(40))
def test_lstm_with_byte_products(seed):
    """LiteRT loses the output gate's recurrent product, so here that is 0."""
    parts = Parts(seed)
    *model, sums = byte_lstm(parts)
    model[1][8].value[:] = 0
    fields = {"intermediates": sums, "fusedActivationFunction": TANH, **clips(parts)}
    assert_agree(*(invoke_thrice(runtime, *model, **fields) for runtime in (deputy, litert)))


def test_lstm_with_byte_products_keeps_the_output_gate_recurrent():
    op, inputs, outputs, table, sums = byte_lstm(Parts(3))
    inputs[8] = replace(inputs[8], scale=inputs[8].scale * 30)
    sums = [replace(x, scale=2e-4 if i % 3 == 0 else 0.04, zero=0) for i, x in enumerate(sums)]
    run = partial(invoke_thrice, intermediates=sums, fusedActivationFunction=TANH)
    (ours,), (theirs,) = (run(runtime, op, inputs, outputs, table) for runtime in (deputy, litert))

    def gate(g, x, h):
        total = x @ real(inputs[1 + g]).T + h @ real(inputs[5 + g]).T
        standard = (total - total.mean(1, keepdims=True)) / total.std(1, keepdims=True)
        return standard * real(inputs[20 + g]) + real(inputs[12 + g], inputs[20 + g].scale / 1024)

    h, c, right, output = np.zeros((BATCHES, 3)), 0, [], outputs[0]
    for turn in range(3):
        x = np.roll(real(inputs[0]), turn, -1)
        c = sigmoid(gate(1, x, h)) * c + (1 - sigmoid(gate(1, x, h))) * np.tanh(gate(2, x, h))
        h = (sigmoid(gate(3, x, h)) * np.tanh(c)) @ real(inputs[16]).T + real(inputs[17], inputs[16].scale / 2**15)
        right.append(h / output.scale + output.zero)
    assert_agree(run(Deputy, op, inputs, outputs, table), [ours])  # cpu must not take it for the other form
    assert np.abs(ours - right).max() < 1.5 < np.abs(theirs - right).max() / 2


@cases("index, message", [(9, "takes no peepholes"), (19, "must have 2\\^-15")])
def test_lstm_with_byte_products_has_one_shape(index, message):
    op, inputs, outputs, table, sums = byte_lstm(Parts())
    if index == 9:
        inputs[10:12] = inputs[21:23]
    else:
        inputs[19] = state("int16", (BATCHES, CELLS), 2.0**-12)
    with pytest.raises(DeputyError, match=message):
        run_on(deputy, op, inputs, outputs, table, intermediates=sums)
