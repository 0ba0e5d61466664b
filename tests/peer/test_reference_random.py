"""Random numbers: seeded ones against LiteRT over several runs, and unseeded ones by their distribution."""

from itertools import product
from math import erf

import numpy as np
import pytest
from one_operator import (
    Draw,
    Tensor,
    assert_agree,
    build,
    cases,
    check,
    constant,
    deputy,
    litert,
    plain,
    run_on,
    run_turns,
)

from runtimes import DeputyError

FILLS = ["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"]
SEEDS = [(1, 0), (0, 2), (87654321, -5)]
MANY = 100_000


def check_runs(op, inputs, output, seeds):
    model = build(op, inputs, [output], "RandomOptions", seed=seeds[0], seed2=seeds[1])
    turns = [[tensor.value for tensor in inputs if not tensor.is_constant]] * 3
    for ours, theirs in zip(*(run_turns(runtime, model, turns) for runtime in (deputy, litert)), strict=True):
        assert_agree(ours, theirs)


# Even sizes only: LiteRT writes normal values in pairs.
@cases("op, shape, is_constant, seeds", product(FILLS, [[2], [3, 2], [4, 1, 5]], [False, True], SEEDS))
def test_seeded_fill(op, shape, is_constant, seeds):
    check_runs(op, [Tensor(np.int32(shape), is_constant=is_constant)], plain("float32"), seeds)


@cases("op", FILLS)
def test_an_odd_fill_is_the_start_of_a_longer_one(op):
    short, long = (run_on(deputy, op, [constant([n])], [plain("float32")], "RandomOptions", seed=3)[0] for n in (5, 8))
    np.testing.assert_array_equal(short, long[:5])


@cases("dtype, batches, draws, seeds", product(["int32", "int64"], [1, 3], [1, 7, 40], SEEDS))
def test_seeded_multinomial(dtype, batches, draws, seeds):
    logits = Draw(batches, draws).tensor("float32", (batches, 9))
    logits.value[0, :3] = -np.inf, np.inf, np.nan
    check_runs("MULTINOMIAL", [logits, constant(draws)], plain(dtype), seeds)


@cases("op, cdf", zip(FILLS, [lambda x: x, np.vectorize(lambda x: (1 + erf(x / 2**0.5)) / 2)], strict=True))
def test_unseeded_fills_differ_and_follow_their_distribution(op, cdf):
    first, second = (run_on(deputy, op, [constant([MANY])], [plain("float32")], "RandomOptions")[0] for _ in range(2))
    assert np.mean(first == second) < 0.01
    # By the Dvoretzky-Kiefer-Wolfowitz inequality, chance exceeds this less than once in 10^12 runs.
    assert np.abs(cdf(np.sort(first)) - np.arange(MANY) / MANY).max() < 0.012


def test_unseeded_multinomial_follows_its_logits():
    chances = np.float32([0.1, 0.6, 0.3])
    inputs = [Tensor(np.log(chances[None]) + 100), constant(MANY)]
    (drawn,) = run_on(deputy, "MULTINOMIAL", inputs, [plain("int64")], "RandomOptions")
    np.testing.assert_allclose(np.bincount(drawn[0]) / MANY, chances, atol=0.012)


def test_multinomial_needs_a_finite_logit():
    inputs = [Tensor(np.float32([[0, 1], [-np.inf, np.nan]])), constant(1)]
    with pytest.raises(DeputyError, match="row 1: no logit is finite"):
        run_on(deputy, "MULTINOMIAL", inputs, [plain("int64")], "RandomOptions")


@cases(
    "kind, dtype, shape, counter",
    product(
        [(0, 2), (0, 3), (1, 2), (1, 3), (2, 2)],
        ["int32", "uint32", "int64", "uint64"],
        [(), (3,), (2, 1, 5)],
        [7, 2**32 - 1, 2**64 - 1],
    ),
)
def test_rng_bit_generator(kind, dtype, shape, counter):
    algorithm, words = kind
    state = Tensor(Draw(kind, dtype, shape).random.integers(2**64, size=words, dtype="uint64"))
    state.value[1] = counter
    outputs = [state, Tensor(np.zeros(shape, dtype))]
    check("STABLEHLO_RNG_BIT_GENERATOR", [state], outputs, "StablehloRngBitGeneratorOptions", algorithm=algorithm)
