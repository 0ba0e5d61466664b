"""The kinds of processor that a `CompiledModel` may use."""

import enum


class HardwareAccelerator(enum.IntFlag):
    """Combine them with `|`. Without `CPU`, it is an error if the others are absent or leave a node."""

    CPU = 1
    GPU = 2
    """The backend `vulkan`, or `opencl` if that one does not start."""
    NPU = 4
    """Deputy has no backend of its own for one: name the vendor's in `backends` or $DEPUTY_BACKENDS."""
