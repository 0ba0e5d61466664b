"""The list of backends, as text or as values."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias

File: TypeAlias = str | os.PathLike[str]
Choice: TypeAlias = File | tuple[File, Mapping[str, object]]
Backends: TypeAlias = Choice | Sequence[Choice]
Option: TypeAlias = tuple[str, str, int]  # a name, and text or a handle


def _option(name: str, value: object) -> Option:
    if isinstance(value, ctypes.c_void_p):
        return str(name), "", value.value or 0
    return str(name), str(value).lower() if isinstance(value, bool) else str(value), 0


def _choice(given: object) -> tuple[str, list[Option]]:
    match given:
        case str():
            return given, []
        case os.PathLike():
            return os.path.join(os.curdir, given), []  # noqa: PTH118 (a Path would drop the dot that marks it as one)
        case (str() | os.PathLike() as name, Mapping() as options):
            return _choice(name)[0], [_option(key, value) for key, value in options.items()]
    raise TypeError(f"a backend is a name, a path, or a pair of one and a dict of options, not {given!r}")


def as_values(backends: Backends) -> list[tuple[str, list[Option]]]:
    """For anything but one string, which the runtime parses."""
    match backends:
        case (_, Mapping()):
            return [_choice(backends)]
        case []:
            raise ValueError("the list of backends is empty: for none but the reference, pass 'reference'")
        case [*choices]:
            return [_choice(choice) for choice in choices]
    return [_choice(backends)]


def as_text(backends: Backends) -> str:
    """For another process."""
    if isinstance(backends, str):
        return backends

    def quoted(word: str) -> str:
        return "'" + word.replace("'", "''") + "'"

    def written(name: str, options: list[Option]) -> str:
        if handles := [key for key, _, handle in options if handle]:
            raise ValueError(f"the option {handles[0]} is a handle, which another process cannot use")
        return quoted(name) + "".join(f":{quoted(key)}={quoted(value)}" for key, value, _ in options)

    return ",".join(written(*choice) for choice in as_values(backends))
