"""A record of the models that both Deputy and LiteRT ran, in tests that then passed."""

import re
from dataclasses import dataclass, field

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from runtimes import ROOT


def _names(enumeration):
    return {number: name for name, number in vars(enumeration).items() if name[0] != "_"}


OPERATORS, TYPES = _names(schema.BuiltinOperator), _names(schema.TensorType)


def dtype_of(tensor):
    return TYPES[tensor.type].lower().replace("string", "object")


def type_name(tensor):
    """As in docs/operators.md."""
    scales = tensor.quantization
    has_scale = scales is not None and (scales.scale is not None or scales.details is not None)
    return "q" * has_scale + TYPES[tensor.type].lower()


@dataclass(frozen=True)
class Node:
    op: str
    inputs: tuple  # the names of their types; None for one that is absent
    outputs: tuple
    table: str | None  # of its options
    options: tuple  # pairs of a name and a value
    custom_options: bytes

    @staticmethod
    def of(model, graph, node):
        def types(indices):
            return tuple(type_name(graph.tensors[i]) if i >= 0 else None for i in ([] if indices is None else indices))

        code, table = model.operatorCodes[node.opcodeIndex], node.builtinOptions or node.builtinOptions2
        fields = vars(table).items() if table else []
        return Node(
            code.customCode.decode() if code.customCode else OPERATORS[code.builtinCode],
            types(node.inputs),
            types(node.outputs),
            table and type(table).__name__.removesuffix("T"),
            tuple((name, tuple(v.tolist()) if isinstance(v, np.ndarray) else v) for name, v in fields),
            b"" if node.customOptions is None else bytes(node.customOptions),
        )

    def form(self, data, weights):
        """The entry of docs/operators.md, given the positions of the data and of the weights, which may be -1."""
        inputs = dict(enumerate(self.inputs))
        return f"{self.op} {inputs.get(data)}{f' x {inputs.get(weights)}' * (weights >= 0)} -> {self.outputs[0]}"


@dataclass
class Ledger:
    nodes: set = field(default_factory=set)
    single_operator_models: set = field(default_factory=set)  # their hashes
    beyond_litert: set = field(default_factory=set)  # forms that it refused for their types
    _ran: dict = field(default_factory=dict)

    def start_test(self):
        self._ran = {"Deputy": set(), "LiteRT": set()}

    def note_run(self, runtime, model_bytes):
        self._ran.setdefault(runtime, set()).add(model_bytes)

    def note_pass(self):
        for model_bytes in self._ran["Deputy"] & self._ran["LiteRT"]:
            model = schema.ModelT.InitFromPackedBuf(model_bytes)
            self.nodes |= {Node.of(model, graph, node) for graph in model.subgraphs for node in graph.operators or []}
            if len(model.subgraphs[0].operators) == 1:
                self.single_operator_models.add(hash(model_bytes))


LEDGER = Ledger()


def listed_operators():
    """Those in the tables of docs/operators.md, and those that it says the runtime runs."""
    text = (ROOT / "docs/operators.md").read_text()
    own = re.search(r"itself runs (.*?)\n\n", text, re.DOTALL)[1]
    return re.findall(r"^\| `(.+?)` \|", text, re.MULTILINE), re.findall(r"`(\w+)`", own)
