"""Quantizes the float32 conformance cases, and has LiteRT run the results."""

import faulthandler
import multiprocessing
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from ai_edge_litert import interpreter as litert

import deputy
from runtimes import ROOT

EVERY_WEIGHT = {"minimum_elements_for_weights": 0}
RECIPES = {
    "int8": ("int8", {}),
    "int8 per tensor": ("int8", {"disable_per_channel": True}),
    "uint8": ("uint8", {}),
    "int16x8": ("int16x8", {}),
    "int16x8 int32 bias": ("int16x8", {"bias_type": "int32"}),
    "dynamic": ("dynamic", EVERY_WEIGHT),
    "dynamic per tensor": ("dynamic", {"disable_per_channel": True, **EVERY_WEIGHT}),
    "weight-only": ("weight-only", EVERY_WEIGHT),
    "int4": ("int4", EVERY_WEIGHT),
    "fp16": ("fp16", EVERY_WEIGHT),
}
KERNELS = ("BUILTIN_WITHOUT_DEFAULT_DELEGATES", "AUTO")


@dataclass
class Outcome:
    forms: set = field(default_factory=set)  # pairs of an operator and a form that LiteRT ran
    faults: list = field(default_factory=list)


def save_cases(folder):
    listing = subprocess.check_output([ROOT / "build/tests/save_cases", folder], text=True)
    return {name: Path(path) for name, path in (line.split("\t") for line in listing.splitlines())}


def run(module, model, inputs, kernels):
    interpreter = module.Interpreter(model_content=model, experimental_op_resolver_type=module.OpResolverType[kernels])
    interpreter.allocate_tensors()
    for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], value)
    interpreter.invoke()
    outputs = [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]
    return np.concatenate([[0.0], *(output.ravel() for output in outputs if output.dtype.kind == "f")])


def error(got, right):
    """The largest, as a share of the largest right value."""
    return np.abs(got - right).max() / max(np.abs(right).max(), 1e-30)


def try_case(path, outcome, note):
    model = path.read_bytes()
    inputs = list(np.load(path.with_suffix(".inputs.npz")).values())
    right = run(deputy, model, inputs, "BUILTIN_REF")
    if not all(np.isfinite(array).all() for array in (right, *inputs)):
        return
    note(None)
    try:
        if any(not error(run(litert, model, inputs, kernels), right) < 1e-3 for kernels in KERNELS):
            return
    except (RuntimeError, ValueError):
        return
    calibrator = deputy.Calibrator(model, keep=0, backends="reference")
    calibrator.feed_tensor(inputs)
    tried = set()
    every_node = list(range(len(deputy.Interpreter(model_content=model)._get_ops_details())))
    for name, (mode, fields) in RECIPES.items():
        note(name)
        # Unless it is named, a node that only moves a model's input to its output stays float.
        result = calibrator.quantize(mode, **(fields or {"only_nodes": every_node}))
        forms = {(layer["op"], layer["form"]) for layer in result.report["layers"] if layer["form"] != "float32"}
        if not forms or result.model in tried:
            continue
        tried.add(result.model)
        ours = run(deputy, result.model, inputs, "BUILTIN_REF")
        # The format dictates these operators' steps, however small their results.
        step = 2**-7 if {op for op, _ in forms} & {"SOFTMAX", "L2_NORMALIZATION"} else 0
        if not (error(ours, right) < (0.3 if mode == "int4" else 0.1) or np.abs(ours - right).max() < step):
            outcome.faults.append(f"{name}: {error(ours, right):.2g} from the float model")
        for kernels in KERNELS:
            try:
                if not (apart := error(run(litert, result.model, inputs, kernels), ours)) < 0.04:
                    outcome.faults.append(f"{name}: LiteRT's {kernels} is {apart:.2g} from us")
            except (RuntimeError, ValueError) as refusal:
                outcome.faults.append(f"{name}: LiteRT's {kernels} says {refusal}")
        outcome.forms |= forms


def outcome_of(path):
    """In a child process, since LiteRT aborts on some scales. A case that it cannot run as floats proves nothing."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def child():
        faulthandler.disable()
        outcome = Outcome()
        try_case(path, outcome, sender.send)
        sender.send(outcome)

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    sender.close()
    last = "floats"
    try:
        while not isinstance(last, Outcome):
            last = receiver.recv()
        return last
    except EOFError:
        return Outcome(faults=[] if last is None else [f"{last}: the process ended"])
    finally:
        process.join()
