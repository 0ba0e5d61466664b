"""Runs .tflite models, with the interface of `ai_edge_litert.interpreter`:

interpreter = deputy.Interpreter("model.tflite", backends="vulkan,cpu")
interpreter.allocate_tensors()
print(interpreter.plan())
"""

from ._installation import get_include
from .checks import Case, Conformance, Culprit, Difference, conform, diff
from .compiled_model import CompiledModel, OptionWarning, TensorBuffer
from .interpreter import (
    Delegate,
    Interpreter,
    InterpreterWithCustomOps,
    OpResolverType,
    SignatureRunner,
    load_delegate,
    load_library,
)
from .lib._native import version as __version__
from .quantization import Calibrator, Quantized, add_intermediate_tensors, quantize
from .reports import Copy, Event, FallbackWarning, Measurement, Node, Partition, Plan, Span
from .shadow import Comparison, Shadow

__all__ = [
    "Calibrator",
    "Case",
    "Comparison",
    "CompiledModel",
    "Conformance",
    "Copy",
    "Culprit",
    "Delegate",
    "Difference",
    "Event",
    "FallbackWarning",
    "Interpreter",
    "InterpreterWithCustomOps",
    "Measurement",
    "Node",
    "OpResolverType",
    "OptionWarning",
    "Partition",
    "Plan",
    "Quantized",
    "Shadow",
    "SignatureRunner",
    "Span",
    "TensorBuffer",
    "__version__",
    "add_intermediate_tensors",
    "conform",
    "diff",
    "get_include",
    "load_delegate",
    "load_library",
    "quantize",
]
