"""The kernels that `HardwareAccelerator.CPU` stands for."""

import enum


class CpuKernelMode(enum.IntEnum):
    """`REFERENCE` chooses the backend `reference`, and the others `cpu`."""

    DELEGATE = 0
    XNNPACK = 0
    REFERENCE = 1
    BUILTIN = 2
