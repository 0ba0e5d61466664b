"""The options of `HardwareAccelerator.CPU`."""

from dataclasses import dataclass

from .cpu_kernel_mode import CpuKernelMode

__all__ = ["CpuKernelMode", "CpuOptions"]


@dataclass
class CpuOptions:
    """The last three are for LiteRT's kernel libraries, so setting one earns an `OptionWarning`."""

    num_threads: int = 0
    """At most this many. With 0 there is one."""
    kernel_mode: CpuKernelMode | None = None
    enable_ynnpack: bool = False
    xnnpack_flags: int | None = None
    xnnpack_weight_cache_path: str = ""
