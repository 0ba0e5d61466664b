"""From LiteRT's accelerators and options to a list of backends."""

import os
from collections.abc import Callable
from typing import Any

from ._backends import Backends
from ._warnings import OptionWarning, warn, warn_of_options
from .interpreter import Interpreter
from .options import CpuKernelMode, HardwareAccelerator, Options
from .reports import Event

CPU, GPU, NPU = HardwareAccelerator.CPU, HardwareAccelerator.GPU, HardwareAccelerator.NPU
_GPU_BACKENDS = ["vulkan", "opencl"]
_NO_NPU = "has no backend: name the vendor's in `backends` or $DEPUTY_BACKENDS"


class QuietInterpreter(Interpreter):
    """Leaves warnings to its owner, since one that is only a trial of a backend is thrown away."""

    def _warn_of_events(self) -> None:
        pass


def start(model: dict[str, Any], options: Options, backends: Backends | None) -> tuple[QuietInterpreter, list[Event]]:
    """Also returns the events of accelerators that have no backend. `model` is the interpreter's argument for it."""
    wanted, threads = HardwareAccelerator(options.hardware_accelerators), options.cpu_options.num_threads
    if not wanted or int(wanted) & ~int(CPU | GPU | NPU):
        raise RuntimeError(f"the accelerators must be some of CPU, GPU and NPU, not {int(wanted)}")
    if not (isinstance(threads, int) and threads >= -1):
        raise ValueError(f"num_threads must be an int of -1 or more, not {threads!r}")
    mode = options.cpu_options.kernel_mode
    is_reference = mode is not None and CpuKernelMode(mode) is CpuKernelMode.REFERENCE
    is_listed = backends is not None or (bool(os.environ.get("DEPUTY_BACKENDS", "").strip()) and not is_reference)

    warn_of_options(options.cpu_options, ["num_threads"] + ([] if is_listed and is_reference else ["kernel_mode"]))
    warn_of_options(options.gpu_options, [] if is_listed else ["enforce_f32"])
    warn_of_options(options.qualcomm_options)
    warn_of_options(options.intel_openvino_options)

    def open_with(chosen: Backends | None) -> QuietInterpreter:
        try:
            return QuietInterpreter(**model, num_threads=max(threads, 1), backends=chosen)
        except ValueError as error:
            raise RuntimeError(str(error)) from None

    if is_listed:
        if wanted != CPU:
            source = "$DEPUTY_BACKENDS" if backends is None else "`backends`"
            warn(OptionWarning(f"the accelerators {wanted.name} have no effect, as {source} chooses the backends"))
        return open_with(backends), []
    if wanted == NPU:
        raise RuntimeError(f"the NPU {_NO_NPU}, or add HardwareAccelerator.CPU")
    absent = [Event("npu", "unavailable", _NO_NPU, 0, [], [], f"the NPU {_NO_NPU}")] if NPU in wanted else []
    host = "reference" if is_reference else "cpu"
    if GPU not in wanted:
        return open_with(host), absent
    return _on_gpu(open_with, host if CPU in wanted else None), absent


def _on_gpu(open_with: Callable[[str], QuietInterpreter], host: str | None) -> QuietInterpreter:
    """With the first GPU backend that starts. It must take every node unless there is a `host` backend after it."""
    failures = []
    for name in _GPU_BACKENDS:
        try:
            interpreter = open_with(f"{name},{host}" if host else f"{name}:required=all")
        except RuntimeError as error:
            failures.append(str(error))
        else:
            if not interpreter.events:
                return interpreter
    if host is None:
        raise RuntimeError("; ".join(dict.fromkeys(failures)))
    return open_with(",".join([*_GPU_BACKENDS, host]))  # whose events say why each is absent
