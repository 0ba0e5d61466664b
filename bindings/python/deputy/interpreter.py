"""The classes and functions of `ai_edge_litert.interpreter`, with what Deputy adds to them."""

import enum
import operator
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from ._backends import Backends, File, as_values
from ._tensors import Array, Tensor
from .lib import _native
from .reports import Copy, Event, FallbackWarning, Measurement, Node, Partition, Plan, Span

__all__ = [
    "Delegate",
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "load_delegate",
    "load_library",
]

Details = dict[str, Any]
Registerer = str | Callable[[int], object]


def _index(value: SupportsIndex, noun: str) -> int:
    try:
        index = operator.index(value)
    except TypeError:
        raise TypeError(f"the index of a {noun} is an integer, not {type(value).__name__}") from None
    if not -(2**31) <= index < 2**31:
        raise TypeError(f"the index of a {noun} has 32 bits, and {index} does not fit")
    return index


def _file_name(path: File) -> bytes:
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError(f"the path {path!r} has a null character")
    return name


@enum.unique
class OpResolverType(enum.Enum):
    """`BUILTIN_REF` chooses the reference backend, and the others the default list. `backends` overrides it."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class Delegate:
    """A TFLite external delegate, for `experimental_delegates`. See `load_delegate`."""

    def __init__(self, library: File, options: Mapping[str, object] | None = None) -> None:
        pairs = [(str(key), str(value)) for key, value in (options or {}).items()]
        self._made = _native.Delegate(_file_name(library), pairs)

    def _get_native_delegate_pointer(self) -> int:
        return self._made.address()


def load_delegate(library: File, options: Mapping[str, object] | None = None) -> Delegate:
    """Makes a delegate from a vendor's library or a Deputy plugin. The options reach it as text.

    Raises OSError if the library does not load, and ValueError if it makes no delegate.
    """
    return Delegate(library, options)


def load_library(path: File) -> None:
    """Loads a library of registerers for good. Unlike with `ctypes`, it may import TFLite's C functions from Deputy."""
    _native.load_library(_file_name(path))


class Interpreter:
    """Runs a model. Use it from one thread at a time; a call during another thread's invoke raises RuntimeError."""

    _custom_op_registerers: Sequence[Registerer] = ()

    def __init__(
        self,
        model_path: File | None = None,
        model_content: bytes | bytearray | memoryview | None = None,
        experimental_delegates: Sequence[Delegate] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
        *,
        backends: Backends | None = None,
    ) -> None:
        """Opens the model, from its path or from its contents.

        Args:
            experimental_delegates: From `load_delegate`. They come before the backends; a failure is an error.
            num_threads: At most this many, and by default one.
            experimental_preserve_all_tensors: Lets `get_tensor` read the output of any node. Nothing is then fused.
            backends: By priority, as text like "vulkan:precision=fp16,cpu", or as a list like
                [("vulkan", {"precision": "fp16"}), "cpu"]. By default $DEPUTY_BACKENDS, or else "cpu". One that fails
                is passed over with a `FallbackWarning`.

        The other arguments tune LiteRT's insides, and change nothing here.
        """
        if not isinstance(experimental_op_resolver_type, OpResolverType):
            raise ValueError(f"the resolver type must be an OpResolverType, not {experimental_op_resolver_type!r}")
        if num_threads is not None and not (isinstance(num_threads, int) and num_threads >= 1):
            raise ValueError(f"num_threads must be an int of 1 or more, not {num_threads!r}")
        if bool(model_path) == bool(model_content):
            raise ValueError("give either model_path or model_content" + (", not both" if model_path else ""))
        if model_content and not isinstance(model_content, bytes | bytearray | memoryview):
            raise TypeError(f"model_content must be bytes, not {type(model_content).__name__}")
        registerers = list(self._custom_op_registerers)
        if wrong := [each for each in registerers if not (isinstance(each, str) or callable(each))]:
            raise TypeError(f"a registerer is a symbol's name or a callable, not {wrong[0]!r}")
        if backends is None:
            backends = "reference" if experimental_op_resolver_type is OpResolverType.BUILTIN_REF else ""

        self.experimental_compress_quantization_zero_points = experimental_compress_quantization_zero_points
        self._engine = _native.Engine(
            _file_name(model_path) if model_path else bytes(model_content or b""),
            bool(model_path),
            backends if isinstance(backends, str) else "",
            [] if isinstance(backends, str) else as_values(backends),
            min(num_threads or 1, 2**31 - 1),
            bool(experimental_preserve_all_tensors),
            registerers,
        )
        self._tensors: dict[tuple[int, int], Tensor] = {}
        self._events: list[Event] = []
        self._main = self._engine.graph(0)
        self._signatures = {each["key"]: each for each in self._engine.signatures()}
        for delegate in experimental_delegates or ():
            if not hasattr(delegate, "_get_native_delegate_pointer"):
                raise AttributeError(f"a delegate comes from load_delegate, and {delegate!r} does not")
            self._engine.apply_delegate(delegate._get_native_delegate_pointer(), delegate)
        self._warn_of_events()

    def _tensor(self, tensor_index: SupportsIndex, subgraph_index: SupportsIndex = 0) -> Tensor:
        key = _index(subgraph_index, "subgraph"), _index(tensor_index, "tensor")
        if key not in self._tensors:
            self._tensors[key] = Tensor(self._engine, *key)
        return self._tensors[key]

    def _warn_of_events(self) -> None:
        for facts in self._engine.events(len(self._events)):
            self._events.append(Event(**facts))
            warnings.warn(FallbackWarning(self._events[-1]), stacklevel=3)

    def allocate_tensors(self) -> None:
        """Checks the graph, places and compiles its nodes, and lays out memory. Needed first, and after a resize."""
        self._engine.allocate(0)
        self._warn_of_events()

    def invoke(self) -> None:
        """Runs the model. Other Python threads run meanwhile, and Ctrl-C stops it after the current kernel."""
        self._engine.invoke(0)
        self._warn_of_events()

    def get_input_details(self) -> list[Details]:
        """For each input, its `name`, `index`, `shape`, `shape_signature`, `dtype`, `quantization` (scale and zero
        point), `quantization_parameters` and `sparsity_parameters`."""
        return [self._tensor(index).details() for index in self._main["inputs"]]

    def get_output_details(self) -> list[Details]:
        """As `get_input_details`, for the outputs."""
        return [self._tensor(index).details() for index in self._main["outputs"]]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[Details]:
        """As `get_input_details`, for every tensor of a subgraph."""
        count = self._engine.graph(_index(subgraph_index, "subgraph"))["tensor_count"]
        return [self._tensor(index, subgraph_index).details() for index in range(count)]

    def num_subgraphs(self) -> int:
        """The main graph, which is 0, and those of signatures and control flow."""
        return self._engine.graph_count()

    def set_tensor(self, tensor_index: SupportsIndex, value: ArrayLike) -> None:
        """Copies a value into an input or a variable. Its type and shape must be the tensor's: nothing is cast."""
        self._tensor(tensor_index).write(value)

    def get_tensor(self, tensor_index: SupportsIndex, subgraph_index: SupportsIndex = 0) -> Array:
        """A copy of an input, output, variable, constant or preserved tensor. Strings come as objects of `bytes`."""
        return self._tensor(tensor_index, subgraph_index).read()

    def tensor(self, tensor_index: SupportsIndex) -> Callable[[], Array]:
        """A function that gives the tensor's own memory as an array, as in `interpreter.tensor(0)()[...] = frame`.

        Keep the function, not the array: while one lives, invoking, resizing and allocating raise RuntimeError.
        """
        return lambda: self._tensor(tensor_index).view()

    def resize_tensor_input(self, input_index: SupportsIndex, tensor_size: ArrayLike, strict: bool = False) -> None:
        """Gives an input, by its tensor's index, a shape for the next `allocate_tensors`.

        With `strict`, only dimensions that are -1 in `shape_signature` may change. Other tensors' shapes follow from
        the inputs', so resizing one does nothing.
        """
        index, sizes = _index(input_index, "tensor"), np.array(tensor_size, np.int32)
        if sizes.ndim != 1:
            raise ValueError(f"a shape is a list of sizes, not an array of {sizes.ndim} dimensions")
        if not 0 <= index < self._main["tensor_count"]:
            raise RuntimeError(f"tensor {index} does not exist: the inputs are {self._main['inputs']}")
        tensor, shape = self._tensor(index), sizes.tolist()
        if strict:
            tensor.check_fits(shape)
        if index in self._main["inputs"]:
            self._engine.resize(0, index, shape)
        elif tensor.is_constant:
            raise RuntimeError(f"{tensor.label} is a constant: the inputs are {self._main['inputs']}")

    def reset_all_variables(self) -> None:
        """Puts variable tensors, such as an LSTM's state, back to zero."""
        self._engine.reset_variables()

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        """By key, the names of each signature's `inputs` and `outputs`."""
        full = self._get_full_signature_list()
        return {key: {side: list(ports) for side, ports in sides.items()} for key, sides in full.items()}

    def get_signature_runner(self, signature_key: str | None = None) -> "SignatureRunner":
        """A callable for one signature. The key may be left out if there is only one."""
        if signature_key is None:
            if len(self._signatures) != 1:
                raise ValueError(f"without a key there must be one signature; the model has {sorted(self._signatures)}")
            (signature_key,) = self._signatures
        return SignatureRunner(self, signature_key)

    def plan(self, subgraph_index: int = 0) -> Plan:
        """Who runs each node, and why the backends before it declined. Allocates tensors if that is still to do."""
        graph = _index(subgraph_index, "subgraph")
        return self._plan(graph, next((key for key, each in self._signatures.items() if each["graph"] == graph), None))

    def _plan(self, graph: int, signature: str | None) -> Plan:
        if self._engine.plan(graph) is None:
            self._engine.allocate(0 if signature is None else graph)
            self._warn_of_events()
        if (facts := self._engine.plan(graph)) is None:
            raise ValueError(f"subgraph {graph} has no plan: nothing has called it yet")
        ops = [op for op, _, _ in self._engine.graph(graph)["nodes"]]
        nodes = [
            Node(index, ops[index], backend, partition if partition >= 0 else None, declined)
            for index, (backend, partition, declined) in enumerate(facts["nodes"])
        ]
        partitions = [Partition(**each) for each in facts["partitions"]]
        measurements = [Measurement(**each) for each in facts["measurements"]]
        others = [key for key in self._signatures if key != signature]
        copies = [Copy(**each) for each in facts["copies"]]
        are_cached = facts["measurements_are_cached"]
        return Plan(nodes, partitions, facts["arena_bytes"], measurements, are_cached, signature, others, copies)

    @property
    def events(self) -> list[Event]:
        """Every time that a backend was passed over or lost nodes, from the first."""
        return self._events + [Event(**facts) for facts in self._engine.events(len(self._events))]

    def profile(self) -> list[Span]:
        """Invokes the model, and returns the time of each kernel."""
        spans = self._engine.profile(0)
        self._warn_of_events()
        return _spans(spans, self.plan())

    def cancel(self) -> None:
        """From any thread: makes a running invoke or allocation raise RuntimeError after its current kernel."""
        self._engine.cancel()

    # LiteRT's own tools call these three, and so do many others.
    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            key: {side: dict(sorted(signature[side].items())) for side in ("inputs", "outputs")}
            for key, signature in sorted(self._signatures.items())
        }

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int) -> Details:
        return self._tensor(tensor_index, subgraph_index).details()

    def _get_ops_details(self) -> list[Details]:
        def types(tensors: list[int]) -> list[type]:
            return [self._tensor(index).details()["dtype"] for index in tensors if index >= 0]

        return [
            {
                "index": index,
                "op_name": op,
                "inputs": np.array(inputs, np.int32),
                "outputs": np.array(outputs, np.int32),
                "operand_types": types(inputs),
                "result_types": types(outputs),
            }
            for index, (op, inputs, outputs) in enumerate(self._main["nodes"])
        ]


def _spans(spans: list[dict[str, Any]], plan: Plan) -> list[Span]:
    def span(facts: dict[str, Any]) -> Span:
        nodes = [plan.nodes[index] for index in facts["nodes"]]
        return Span(backend=nodes[0].backend if nodes else "", ops=[node.op for node in nodes], **facts)

    return [span(facts) for facts in spans]


class InterpreterWithCustomOps(Interpreter):
    """An interpreter with kernels or backends of the user's own."""

    def __init__(self, custom_op_registerers: Sequence[Registerer] | None = None, **kwargs: Any) -> None:
        """Each registerer is the name of a C function in a loaded library, `void name(DeputyRegistry*)`, or a callable
        that takes that address as an int. The address is valid only during the call. See `deputy_resolver.h`."""
        if isinstance(custom_op_registerers, str):
            raise TypeError(f"custom_op_registerers is a list: write [{custom_op_registerers!r}]")
        self._custom_op_registerers = custom_op_registerers or ()
        super().__init__(**kwargs)


class SignatureRunner:
    """One signature of a model, as a function from named inputs to named outputs."""

    def __init__(self, interpreter: Interpreter | None = None, signature_key: str | None = None) -> None:
        if not interpreter or not signature_key:
            raise ValueError("a SignatureRunner needs an interpreter and a signature's key")
        signatures = interpreter._get_full_signature_list()
        if signature_key not in signatures:
            raise ValueError(f"there is no signature {signature_key!r}; the model has {list(signatures)}")
        self._interpreter = interpreter
        self._key = signature_key
        self._graph: int = interpreter._signatures[signature_key]["graph"]
        self._inputs, self._outputs = signatures[signature_key]["inputs"], signatures[signature_key]["outputs"]

    def __call__(self, /, **kwargs: ArrayLike) -> dict[str, Array]:
        """Resizes the inputs to the values' shapes, invokes, and returns copies of the outputs."""
        self._feed(kwargs)
        self._interpreter._engine.invoke(self._graph)
        self._interpreter._warn_of_events()
        return {name: self._interpreter.get_tensor(index, self._graph) for name, index in self._outputs.items()}

    def _feed(self, values: dict[str, ArrayLike]) -> None:
        if values.keys() != self._inputs.keys():
            raise ValueError(f"the signature takes {list(self._inputs)}, but got {sorted(values)}")
        engine, tensor = self._interpreter._engine, self._interpreter._tensor
        arrays = {index: tensor(index, self._graph).as_array(values[name]) for name, index in self._inputs.items()}
        for index, array in arrays.items():
            if array.shape != engine.shape(self._graph, index):
                engine.resize(self._graph, index, array.shape)
        engine.allocate(self._graph)
        for index, array in arrays.items():
            tensor(index, self._graph).write(array)

    def get_input_details(self) -> dict[str, Details]:
        """By name, as `Interpreter.get_input_details` gives them."""
        return {name: self._interpreter._get_tensor_details(i, self._graph) for name, i in self._inputs.items()}

    def get_output_details(self) -> dict[str, Details]:
        """By name, as `Interpreter.get_output_details` gives them."""
        return {name: self._interpreter._get_tensor_details(i, self._graph) for name, i in self._outputs.items()}

    def plan(self) -> Plan:
        """As `Interpreter.plan`, for the shapes of the last call."""
        return self._interpreter._plan(self._graph, self._key)

    def profile(self, /, **kwargs: ArrayLike) -> list[Span]:
        """Calls the signature, and returns the time of each kernel."""
        self._feed(kwargs)
        spans = self._interpreter._engine.profile(self._graph)
        self._interpreter._warn_of_events()
        return _spans(spans, self.plan())
