"""Warnings that point at the application's line, however deep in the package they arise."""

import dataclasses
import inspect
import warnings
from collections.abc import Collection
from typing import Any


class OptionWarning(RuntimeWarning):
    """An option of LiteRT's was set, and has no effect in Deputy."""


def warn(warning: Warning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


def warn_of_options(group: Any, honoured: Collection[str] = ()) -> None:
    """For each other field of that dataclass which does not have its default."""
    defaults = type(group)()
    for field in dataclasses.fields(group):
        if field.name not in honoured and (value := getattr(group, field.name)) != getattr(defaults, field.name):
            warn(OptionWarning(f"{type(group).__name__}.{field.name}={value!r} has no effect in Deputy"))
