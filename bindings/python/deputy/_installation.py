"""Where the package keeps what is not Python."""

from pathlib import Path

COMMAND = Path(__file__).parent / "bin/deputy"


def get_include() -> str:
    """The folder of C headers for a registerer or a plugin: `deputy_resolver.h`, the plugin interface and TFLite's."""
    return str(Path(__file__).parent / "include")
