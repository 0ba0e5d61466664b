"""What LiteRT's models share. Deputy's find their backends by the list alone, and so share nothing."""

from dataclasses import dataclass
from typing import Self

from ._warnings import warn_of_options


@dataclass(frozen=True)
class EnvironmentOptions:
    """Where LiteRT looks for its libraries. Setting one earns an `OptionWarning`: see $DEPUTY_PLUGIN_PATH."""

    runtime_path: str | None = None
    compiler_plugin_path: str = ""
    dispatch_library_path: str = ""


class Environment:
    """Make one with `create`. Closing it leaves its models usable, and refuses new ones."""

    def __init__(self, options: EnvironmentOptions) -> None:
        self._options = options
        self._is_closed = False

    @classmethod
    def create(
        cls,
        *,
        options: EnvironmentOptions | str | None = None,
        runtime_path: str | None = None,
        compiler_plugin_path: str = "",
        dispatch_library_path: str = "",
    ) -> Self:
        """Takes `options` or the paths, but not both. A string in `options` is the `runtime_path`."""
        if isinstance(options, str):
            if runtime_path is not None:
                raise ValueError("a string in options is the runtime_path: give only one of the two")
            options, runtime_path = None, options
        paths = EnvironmentOptions(runtime_path, compiler_plugin_path, dispatch_library_path)
        if options is not None and paths != EnvironmentOptions():
            raise ValueError("give either options or the paths, not both")
        warn_of_options(options or paths)
        return cls(options or paths)

    @property
    def options(self) -> EnvironmentOptions:
        """As they were given."""
        return self._options

    def close(self) -> None:
        """A `with` statement calls this."""
        self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
