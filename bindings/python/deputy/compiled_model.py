"""The classes of `ai_edge_litert.compiled_model`, with what Deputy adds to them."""

import operator
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Self

from ._accelerators import QuietInterpreter, start
from ._backends import Backends, File
from ._signatures import Signature, read_signatures
from ._warnings import OptionWarning, warn
from .environment import Environment, EnvironmentOptions
from .lib import _native
from .options import (
    CpuKernelMode,
    CpuOptions,
    GpuOptions,
    HardwareAccelerator,
    IntelOpenVinoOptions,
    Options,
    QualcommOptions,
)
from .reports import Event, FallbackWarning, Plan
from .tensor_buffer import TensorBuffer, size_in_bytes

__all__ = [
    "CompiledModel",
    "CpuKernelMode",
    "CpuOptions",
    "Environment",
    "EnvironmentOptions",
    "GpuOptions",
    "HardwareAccelerator",
    "IntelOpenVinoOptions",
    "OptionWarning",
    "Options",
    "QualcommOptions",
    "TensorBuffer",
]

Details = dict[str, Any]
_HOST_MEMORY = 1  # among LiteRT's types of buffer


class CompiledModel:
    """Runs a model's signatures on buffers that the application holds. Make one with `from_file` or `from_buffer`.

    A signature is compiled when it is first needed. Use a model from one thread at a time; a call during another
    thread's run raises RuntimeError. Wherever a signature's key is taken, "" stands for the first signature.
    """

    def __init__(
        self,
        model: dict[str, Any],
        hardware_accel: HardwareAccelerator | None,
        environment: Environment | None,
        options: Options | None,
        backends: Backends | None,
    ) -> None:
        if options is not None and hardware_accel is not None:
            raise ValueError("give either options or hardware_accel, not both")
        if environment is not None and environment._is_closed:
            raise ValueError("the environment has been closed")
        options = options or Options(HardwareAccelerator.CPU if hardware_accel is None else hardware_accel)
        interpreter, absences = start(model, options, backends)
        self._environment = environment or Environment.create()
        self._open: QuietInterpreter | None = interpreter
        self._signatures = read_signatures(interpreter._engine)
        self._indices = {"": 0} | {signature.key: index for index, signature in enumerate(self._signatures)}
        self._used_graphs: set[int] = set()
        self._absences = absences
        self._events_told = 0
        self._running = threading.Lock()
        for event in absences:
            warn(FallbackWarning(event))
        self._warn_of_events(interpreter._engine)

    @classmethod
    def from_file(
        cls,
        model_path: File,
        hardware_accel: HardwareAccelerator | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
        *,
        backends: Backends | None = None,
    ) -> Self:
        """Opens a model, or raises RuntimeError.

        Args:
            hardware_accel: Short for `Options(hardware_accel)`. By default the CPU.
            backends: As for `Interpreter`. This list, or else $DEPUTY_BACKENDS, takes the accelerators' place.
        """
        if not model_path:
            raise RuntimeError("the model's path is empty")
        return cls({"model_path": model_path}, hardware_accel, environment, options, backends)

    @classmethod
    def from_buffer(
        cls,
        model_data: bytes | bytearray | memoryview,
        hardware_accel: HardwareAccelerator | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
        *,
        backends: Backends | None = None,
    ) -> Self:
        """As `from_file`, from the file's contents."""
        if not isinstance(model_data, bytes | bytearray | memoryview):
            raise TypeError(f"model_data must be bytes, not {type(model_data).__name__}")
        if not model_data:
            raise RuntimeError("model_data is empty")
        return cls({"model_content": model_data}, hardware_accel, environment, options, backends)

    def close(self) -> None:
        """Frees the model, once any run on another thread is over. Its buffers stay usable. `with` calls this."""
        self._open = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def environment(self) -> Environment:
        """The one that was given, or else one of its own."""
        return self._environment

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        """By key, the names of each signature's `inputs` and `outputs`, in the order that `run_by_index` takes."""
        return {signature.key: signature.names() for signature in self._signatures}

    def get_signature_by_index(self, index: int) -> Details:
        """Its `key`, and the names of its `inputs` and `outputs`."""
        signature = self._at(index)
        return {"key": signature.key, **signature.names()}

    def get_num_signatures(self) -> int:
        """A model whose file has none has one, for its main graph."""
        return len(self._signatures)

    def get_signature_index(self, key: str) -> int:
        """It is -1 if there is no such signature."""
        return self._indices.get(key, -1)

    def get_input_tensor_details(self, signature_key: str) -> dict[str, Details]:
        """By each input's name in the signature, its tensor's `name`, `index`, `dtype` (by name) and `shape`."""
        signature = self._named(signature_key)
        ports = zip(signature.inputs.names, signature.inputs.tensors, strict=True)
        return {name: self._details(signature, tensor) for name, tensor in ports}

    def get_output_tensor_details(self, signature_key: str) -> dict[str, Details]:
        """As `get_input_tensor_details`. A shape that depends on the data is that of the last run.

        A signature that has not been used is compiled only if the file leaves an output's shape open.
        """
        signature = self._named(signature_key)
        stated = (self._interpreter._tensor(tensor, signature.graph).signature for tensor in signature.outputs.tensors)
        if signature.graph in self._used_graphs or any(not shape or -1 in shape for shape in stated):
            self._compile(signature)
        ports = zip(signature.outputs.names, signature.outputs.tensors, strict=True)
        return {name: self._details(signature, tensor) for name, tensor in ports}

    def get_input_buffer_requirements(self, input_index: int, signature_index: int = 0) -> Details:
        """The `buffer_size` in bytes, and the `supported_types` of buffer, which are host memory alone."""
        signature = self._at(signature_index)
        return self._requirements(signature, signature.inputs.tensors[signature.inputs.check_index(input_index)])

    def get_output_buffer_requirements(self, output_index: int, signature_index: int = 0) -> Details:
        """As `get_input_buffer_requirements`, for the inputs' current shapes."""
        signature = self._at(signature_index)
        tensor = signature.outputs.tensors[signature.outputs.check_index(output_index)]
        self._compile(signature)
        return self._requirements(signature, tensor)

    def is_fully_accelerated(self) -> bool:
        """Whether no node is left to `reference`, in the signatures that have been used, or else in the first."""
        for signature in [each for each in self._signatures if each.graph in self._used_graphs] or self._signatures[:1]:
            self._compile(signature)
        engine = self._interpreter._engine
        plans = filter(None, map(engine.plan, range(engine.graph_count())))
        return all(partition["backend"] != "reference" for plan in plans for partition in plan["partitions"])

    def create_input_buffer_by_name(self, signature_key: str, input_name: str) -> TensorBuffer:
        """A buffer of zeros, with the input's current shape."""
        signature = self._named(signature_key)
        return self._create_buffer(signature, signature.inputs.tensors[signature.inputs.index_of(input_name)])

    def create_output_buffer_by_name(self, signature_key: str, output_name: str) -> TensorBuffer:
        """A buffer of zeros, with the shape that the output has for the inputs' current shapes."""
        signature = self._named(signature_key)
        tensor = signature.outputs.tensors[signature.outputs.index_of(output_name)]
        self._compile(signature)
        return self._create_buffer(signature, tensor)

    def create_input_buffers(self, signature_index: int) -> list[TensorBuffer]:
        """As `create_input_buffer_by_name`, for each input."""
        signature = self._at(signature_index)
        return [self._create_buffer(signature, tensor) for tensor in signature.inputs.tensors]

    def create_output_buffers(self, signature_index: int) -> list[TensorBuffer]:
        """As `create_output_buffer_by_name`, for each output."""
        signature = self._at(signature_index)
        self._compile(signature)
        return [self._create_buffer(signature, tensor) for tensor in signature.outputs.tensors]

    def resize_input_tensor(
        self, input_index: int, dims: Sequence[int], signature_index: int = 0, strict: bool = True
    ) -> None:
        """Gives an input another shape. With `strict`, only dimensions that the model leaves open may change."""
        signature, shape = self._at(signature_index), [operator.index(size) for size in dims]
        tensor = signature.inputs.tensors[signature.inputs.check_index(input_index)]
        if strict:
            self._interpreter._tensor(tensor, signature.graph).check_fits(shape)
        self._interpreter._engine.resize(signature.graph, tensor, shape)
        self._used_graphs.add(signature.graph)

    def resize_input_tensor_by_name(
        self, signature_key: str, input_name: str, dims: Sequence[int], strict: bool = True
    ) -> None:
        """As `resize_input_tensor`. An unknown key or name raises ValueError."""
        index = self._named(signature_key, ValueError).inputs.index_of(input_name, ValueError)
        self.resize_input_tensor(index, dims, self._indices[signature_key], strict)

    def run_by_name(
        self, signature_key: str, input_map: Mapping[str, TensorBuffer], output_map: Mapping[str, TensorBuffer]
    ) -> None:
        """As `run_by_index`. The maps may also have names that this signature lacks."""
        signature = self._named(signature_key)
        self._run(signature, signature.inputs.in_order(input_map), signature.outputs.in_order(output_map))

    def run_by_index(
        self, signature_index: int, input_buffers: Sequence[TensorBuffer], output_buffers: Sequence[TensorBuffer]
    ) -> None:
        """Runs a signature. Other Python threads run meanwhile, and Ctrl-C stops it after the current kernel.

        An input takes its buffer's shape if the model allows that, and must otherwise have as many elements. An
        output's buffer may be larger than the output, and may be an input's buffer too.
        """
        self._run(self._at(signature_index), input_buffers, output_buffers)

    def plan(self, signature_key: str = "") -> Plan:
        """As `Interpreter.plan`, with the `copies` that the buffers of the signature's last run cost."""
        signature = self._named(signature_key)
        self._compile(signature)
        return self._interpreter.plan(signature.graph)

    @property
    def events(self) -> list[Event]:
        """Every time that an accelerator or a backend was passed over or lost nodes, from the first."""
        return self._absences + self._interpreter.events

    def cancel(self) -> None:
        """From any thread: makes a run or a compilation raise RuntimeError after its current kernel."""
        self._interpreter.cancel()

    @property
    def _interpreter(self) -> QuietInterpreter:
        if (interpreter := self._open) is None:
            raise RuntimeError("the model has been closed")
        return interpreter

    def _at(self, index: int) -> Signature:
        if not 0 <= index < len(self._signatures):
            raise RuntimeError(f"there is no signature {index}: the model has {len(self._signatures)}")
        return self._signatures[index]

    def _named(self, key: str, error: type[Exception] = RuntimeError) -> Signature:
        if key not in self._indices:
            raise error(f"there is no signature {key!r}: the model has {[each.key for each in self._signatures]}")
        return self._signatures[self._indices[key]]

    def _details(self, signature: Signature, tensor: int) -> Details:
        engine = self._interpreter._engine
        facts, shape = engine.tensor(signature.graph, tensor), engine.shape(signature.graph, tensor)
        return {"name": facts["name"], "index": tensor, "dtype": facts["type"], "shape": list(shape)}

    def _requirements(self, signature: Signature, tensor: int) -> Details:
        details = self._details(signature, tensor)
        if (size := size_in_bytes(details["dtype"], details["shape"])) is None:
            label = self._interpreter._tensor(tensor, signature.graph).label
            raise RuntimeError(f"{label} is of type {details['dtype']}, which no buffer holds: use deputy.Interpreter")
        return {"buffer_size": size, "supported_types": [_HOST_MEMORY]}

    def _create_buffer(self, signature: Signature, tensor: int) -> TensorBuffer:
        details, size = self._details(signature, tensor), self._requirements(signature, tensor)["buffer_size"]
        native = _native.Buffer.allocate(details["dtype"], details["shape"], size)
        label = self._interpreter._tensor(tensor, signature.graph).label
        return TensorBuffer(native, details["dtype"], details["shape"], f"the buffer of {label}")

    def _compile(self, signature: Signature) -> None:
        """Does nothing if that is up to date."""
        engine = self._interpreter._engine
        self._used_graphs.add(signature.graph)
        engine.allocate(signature.graph)
        self._warn_of_events(engine)

    def _run(self, signature: Signature, inputs: Sequence[TensorBuffer], outputs: Sequence[TensorBuffer]) -> None:
        engine = self._interpreter._engine
        buffers = signature.inputs.by_position(inputs), signature.outputs.by_position(outputs)
        # Without the lock, threads with different shapes could undo each other's compilation for ever.
        if not self._running.acquire(blocking=False):
            raise RuntimeError("the model is in use on another thread: give each thread its own")
        try:
            while not engine.run(signature.graph, *buffers):
                self._compile(signature)
            self._warn_of_events(engine)
        finally:
            self._running.release()

    def _warn_of_events(self, engine: _native.Engine) -> None:
        for facts in engine.events(self._events_told):
            self._events_told += 1
            warn(FallbackWarning(Event(**facts)))
