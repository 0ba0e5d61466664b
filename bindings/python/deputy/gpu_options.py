"""The options of `HardwareAccelerator.GPU`."""

from dataclasses import dataclass


@dataclass
class GpuOptions:
    """Setting any but the first earns an `OptionWarning`."""

    enforce_f32: bool = False
    """The GPU backends keep 32 bits in any case, unless a list of backends gives them `precision=fp16`."""
    constant_tensor_sharing: bool = False
    infinite_float_capping: bool = False
    benchmark_mode: bool = False
    allow_src_quantized_fc_conv_ops: bool = False
    hint_waiting_for_completion: bool = False
