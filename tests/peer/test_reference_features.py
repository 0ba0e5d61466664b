"""Lookups, hashes and n-grams, against LiteRT."""

from itertools import product

import numpy as np
import pytest
from one_operator import STRING, Draw, Tensor, cases, check, constant, deputy, plain, run_on

from runtimes import DeputyError

BOTH = (False, True)


@cases(
    "table, count, is_constant",
    product([*product(["float32", "int8", "int64", "bool"], [(6,), (6, 2, 3)]), (STRING, (6,))], [1, 20], BOTH),
)
def test_hashtable_lookup(table, count, is_constant):
    draw = Draw(table, count)
    wanted = Tensor(draw.random.integers(-4, 8, count, "int32"))
    rows = Tensor(draw.values(*table), is_constant=is_constant)
    check("HASHTABLE_LOOKUP", [wanted, constant([-3, -1, 0, 2, 3, 6]), rows], [rows, plain("uint8")])


@cases(
    "kind, seeds, rows, is_weighted",
    product(
        [1, 2],
        [(1, 1), (3, 2), (4, 30), (1, 32)],
        [("int32", (5,)), ("uint8", (3, 7)), ("float32", (4, 3, 4)), ("int64", (2, 40)), (STRING, (3,))],
        BOTH,
    ),
)
def test_lsh_projection(kind, seeds, rows, is_weighted):
    draw = Draw(kind, seeds, rows)
    inputs = [draw.tensor("float32", seeds).constant(), Tensor(draw.values(*rows))]
    inputs += [draw.tensor("float32", rows[1][0])] if is_weighted else []
    check("LSH_PROJECTION", inputs, plain("int32"), "LSHProjectionOptions", type=kind)


def text(sentence):
    return Tensor(np.array([sentence], object))


def skip_grams(sentence, **fields):
    return run_on(deputy, "SKIP_GRAM", [text(sentence)], [text(b"")], "SkipGramOptions", **fields)[0].tolist()


@cases(
    "sentence, size, skip, include_all",
    product([b"", b"one", b"a b", "ça  va\ttrès\n\nbien ".encode(), b"a b c d e f g"], [1, 2, 3], [0, 1, 9], BOTH),
)
def test_skip_gram(sentence, size, skip, include_all):
    fields = {"ngramSize": size, "maxSkipSize": skip, "includeAllNgrams": include_all}
    check("SKIP_GRAM", [text(sentence)], text(b""), "SkipGramOptions", **fields)


def test_skip_gram_refuses_an_endless_search():
    with pytest.raises(DeputyError, match="200 words have too many skip-grams of 100"):
        skip_grams(b"a " * 200, ngramSize=100, maxSkipSize=50)
