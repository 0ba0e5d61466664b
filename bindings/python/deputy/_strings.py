"""Strings on their way into a tensor. NumPy's own types for them take trailing zero bytes for padding."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_strings(value: object) -> NDArray[Any]:
    """An array whose items are the value's strings, each with all of its bytes."""
    if isinstance(value, np.ndarray):
        # As in LiteRT, a lone string has no padding. But NumPy gives the empty one a byte too.
        if value.ndim > 0 or value.dtype.kind != "S" or value.tobytes() == b"\0":
            return value
        value = value.tobytes()
    if isinstance(value, bytes | str):
        return np.array([value], object).reshape(())
    return np.array(value, object)


def encoded(string: object, label: str) -> bytes:
    if isinstance(string, np.ndarray) and string.ndim == 0:  # an item of a list
        string = as_strings(string).item()
    if isinstance(string, bytes):
        return string
    if isinstance(string, str):
        return string.encode()
    raise ValueError(f"{label} holds strings, but the value has {type(string).__name__}")
