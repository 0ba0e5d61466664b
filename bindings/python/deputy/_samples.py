"""A user's calibration samples, as the values that the quantizer takes."""

import itertools
import struct
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ._strings import as_strings, encoded
from .lib._native import check_limits

Value: TypeAlias = tuple[str, tuple[int, ...], bytes]  # the name of its type, its shape and its contents
Inputs: TypeAlias = Sequence[tuple[Sequence[str], str]]  # each one's names, and its type


def _strings(array: np.ndarray[Any, Any]) -> bytes:
    items = [encoded(item, "the input") for item in array.flat]
    offsets = itertools.accumulate(map(len, items), initial=4 * (len(items) + 2))
    return struct.pack(f"={len(items) + 2}i", len(items), *offsets) + b"".join(items)


def as_value(given: object, wanted: str = "") -> Value:
    """Floats become the wanted float, and integers the wanted integer if they fit. The rest is refused later."""
    array = as_strings(given) if wanted == "string" else np.asarray(given)
    if array.dtype.kind in "SUT" or (array.dtype.kind == "O" and wanted == "string"):
        check_limits("string", array.shape)
        return "string", array.shape, _strings(as_strings(given))
    check_limits(wanted or array.dtype.name, array.shape)  # before the copies, as a view can be of any size
    is_literal = not hasattr(given, "dtype")  # in a list, 1 is as good a float as 1.0
    if wanted.startswith("float") and (array.dtype.kind == "f" or (is_literal and array.dtype.kind in "iu")):
        with np.errstate(over="ignore"):  # infinity is then named with its sample
            array = array.astype(wanted)
    elif "int" in wanted and array.dtype.kind in "iu" and np.array_equal(array, array.astype(wanted)):
        array = array.astype(wanted)
    return array.dtype.name, array.shape, array.astype(array.dtype.newbyteorder("="), copy=False).tobytes()


def as_values(sample: object, inputs: Inputs) -> list[Value]:
    """A sample is a list of values in the inputs' order, a dictionary by their names, or one array."""
    if isinstance(sample, Mapping):
        known = [name for names, _ in inputs for name in names]
        if unknown := [name for name in sample if name not in known]:
            raise ValueError(f"the model has no input {unknown[0]!r}; it has {known}")
        values = []
        for names, _ in inputs:
            given = [sample[name] for name in names if name in sample]
            if len(given) != 1:
                raise ValueError(f"the sample has {len(given)} values for the input {names[-1]!r}")
            values += given
    else:
        values = list(sample) if isinstance(sample, list | tuple) else [sample]
    types = itertools.chain((wanted for _, wanted in inputs), itertools.repeat(""))
    return [as_value(value, wanted) for value, wanted in zip(values, types, strict=False)]
