"""Shows on every public model that the checks catch a wrong backend and pass an honest one. `./dev mutate` runs it.

Choose models and backends with -k, as in `./dev mutate -k 'mnist and (hidden or opencl-fp16)'`.
"""

import functools
import json
import subprocess
import threading
import warnings
from dataclasses import dataclass
from pathlib import Path

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from gpu_checkers import CACHE, DEPUTY
from stock import PUBLIC_MODELS, STOCK, TEST_PLUGINS

import deputy
from calibration_data import subject
from runtimes import ROOT

MUTANT = f"'{ROOT / 'build/tests/tools/conformance/plugins/libdeputy_mutant.so'}'"
MUTATIONS = ["zeros", "stale", "lagging", "interior", "hidden"]
HONEST = {
    "cpu": "cpu",
    "vulkan-fp32": "vulkan:precision=fp32",
    "vulkan-fp16": "vulkan:precision=fp16",
    "opencl-fp32": "opencl:precision=fp32",
    "opencl-fp16": "opencl:precision=fp16",
    "xnnpack": f"'{TEST_PLUGINS / 'libstock_xnnpack.so'}':library='{STOCK}'",
    "unmutated": MUTANT,  # or else the mutations could be caught for the wrong reason
}
MODELS = [path for path in sorted(PUBLIC_MODELS.glob("real/*.tflite")) if "refuse" not in subject(path).facts]
NOT_RUN = {"load_failed", "unavailable"}  # a backend with such an event would pass without a test
INVOKES = 3
TIME_LIMIT = 600  # seconds

pytestmark = pytest.mark.skipif(not MODELS, reason=f"{PUBLIC_MODELS} is absent")
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)


@pytest.fixture(autouse=True)
def no_remembered_verdicts(tmp_path, monkeypatch):
    """The drivers keep their compiled kernels, which take most of the time."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for variable, folder in (("POCL_CACHE_DIR", CACHE / "pocl"), ("MESA_SHADER_CACHE_DIR", CACHE / "mesa")):
        folder.mkdir(parents=True, exist_ok=True)
        monkeypatch.setenv(variable, str(folder))


def command(*arguments):
    result = subprocess.run([DEPUTY, *arguments, "--json"], capture_output=True, text=True, timeout=TIME_LIMIT)
    assert result.returncode in (0, 1), result.stderr
    assert result.stdout, result.stderr
    return result.returncode, json.loads(result.stdout)


def diff(model, backend):
    status, report = command("diff", model, "--backends", backend, *(["--fp16"] if "=fp16" in backend else []))
    assert report["verdict"] in ("agree", "differ", "inconclusive")
    assert (status == 0) == (report["verdict"] == "agree")
    return report


@functools.cache
def inputs_of(model):
    """In the ranges that the model expects, and different for each invoke."""
    details = deputy.Interpreter(model).get_input_details()
    random = np.random.default_rng(1)

    def spread(value):  # a sample has only 0 and 1 for a quantized input
        is_byte = value.dtype in (np.int8, np.uint8)
        return random.integers(256, size=value.shape).astype(value.dtype) if is_byte else value

    return [list(map(spread, sample)) for sample in subject(model).samples(details, INVOKES, seed=1)]


def answers(interpreter, inputs):
    """For each invoke and output: the values, less their zero point."""
    results = []
    with warnings.catch_warnings(action="ignore", category=deputy.FallbackWarning):
        interpreter.allocate_tensors()
        for sample in inputs:
            for details, value in zip(interpreter.get_input_details(), sample, strict=True):
                interpreter.set_tensor(details["index"], value)
            interpreter.invoke()
            outputs = interpreter.get_output_details()
            results.append([interpreter.get_tensor(o["index"]).astype(float) - o["quantization"][1] for o in outputs])
    return results


@functools.cache
def answers_of(model, backend):
    return answers(deputy.Interpreter(model, backends=backend), inputs_of(model))


def wrong_answers(model, actual):
    """The invokes and outputs that are farther from cpu's than an honest device's would be.

    An output may be off by one step in every element, if it is quantized. It may be off by 1% of its norm, which is 20
    times the rounding of one 16-bit float. Or it may be twice as far from cpu's as the reference's is on any of
    the invokes, since those two round differently and the model magnifies that.
    """
    expected = answers_of(model, "cpu")
    steps = [details["quantization"][0] > 0 for details in deputy.Interpreter(model).get_output_details()]

    def spread(output):
        pairs = zip(answers_of(model, "reference"), expected, strict=True)
        return max(np.linalg.norm(theirs[output] - ours[output]) for theirs, ours in pairs)

    def is_right(invoke, output):
        got, wanted = actual[invoke][output], expected[invoke][output]
        if got.shape != wanted.shape:
            return False
        if np.allclose(got, wanted, rtol=0, atol=1 if steps[output] else 0, equal_nan=True):
            return True
        error = np.linalg.norm(got - wanted)
        return error <= 0.01 * np.linalg.norm(wanted) or error <= 2 * spread(output)

    return [(i, output) for i in range(INVOKES) for output in range(len(steps)) if not is_right(i, output)]


@dataclass(frozen=True)
class Target:
    """A model as the mutant gets it, and the tensor to spoil."""

    path: Path
    tensor: str | None  # none if the mutant runs no node
    is_interior: bool


@functools.cache
def target_in(model, folder):
    """The tensor is the middle one of those inside the mutant's partitions, or else of all that the mutant writes."""
    parsed = schema.ModelT.InitFromPackedBuf(model.read_bytes())
    interpreter = deputy.Interpreter(model, backends=f"{MUTANT}:verify=0:required=true")
    answers(interpreter, inputs_of(model)[:1])  # a loop's body has a plan once it has run
    written, interior = [], []
    for index, graph in enumerate(parsed.subgraphs):
        try:
            partitions = interpreter.plan(index).partitions
        except ValueError:
            continue
        for partition in (each for each in partitions if each.backend == "mutant"):
            nodes = [graph.operators[node] for node in partition.nodes]
            inside = {tensor for node in nodes for tensor in node.inputs} - set(partition.outputs)
            outputs = [tensor for node in nodes for tensor in node.outputs]
            written += [graph.tensors[tensor] for tensor in outputs if tensor in partition.outputs]
            interior += [graph.tensors[tensor] for tensor in outputs if tensor in inside]
        if written:
            break  # the later graphs may be other signatures, which these invokes do not run
    if not written:
        return Target(model, None, False)

    # A wrong index would be an error, and no silent fault.
    indices = (schema.TensorType.INT32, schema.TensorType.INT64)
    choices = [tensor for tensor in interior if tensor.type not in indices] or interior or written
    chosen = choices[len(choices) // 2]
    names = [tensor.name for graph in parsed.subgraphs for tensor in graph.tensors]
    if not chosen.name or names.count(chosen.name) > 1 or b"'" in chosen.name:
        chosen.name = b"mutated"
        builder = flatbuffers.Builder()
        builder.Finish(parsed.Pack(builder), b"TFL3")
        model = folder / model.name
        model.write_bytes(builder.Output())
    return Target(model, chosen.name.decode(), bool(interior))


@pytest.fixture
def mutated(model, mutation, tmp_path_factory):
    """The file to run, and the backend."""
    target = target_in(model, tmp_path_factory.getbasetemp())
    if target.tensor is None:
        pytest.skip("no node has static shapes")
    if mutation == "hidden" and not target.is_interior:
        pytest.skip("no partition has a tensor inside it")
    return target.path, f"{MUTANT}:mutation={mutation}:tensor='{target.tensor}'"


@pytest.mark.parametrize("mutation", MUTATIONS)
@each_model
def test_diff_does_not_pass_a_mutant(mutated):
    assert diff(*mutated)["verdict"] != "agree"


@pytest.mark.parametrize("mutation", MUTATIONS)
@each_model
def test_the_application_gets_the_right_answer(model, mutation, mutated):
    path, backend = mutated

    def wrong_on(backends, seconds=TIME_LIMIT):
        """A wrong tensor can also make a later node fail, or a loop go on until it is cancelled."""
        interpreter = deputy.Interpreter(path, backends=backends)
        timer = threading.Timer(seconds, interpreter.cancel)
        timer.start()
        try:
            wrong = wrong_answers(model, answers(interpreter, inputs_of(model)))
        except RuntimeError as error:
            wrong = [str(error)]
        finally:
            timer.cancel()
        assert [event for event in interpreter.events if event.kind in {"compile_failed", *NOT_RUN}] == []
        return wrong

    if not wrong_on(f"{backend}:verify=0,cpu", seconds=10):
        print(f"invisible: {mutation} in {model.stem}")
    assert wrong_on(f"{backend},cpu") == []
    assert wrong_on(f"{backend},cpu") == [], "with the verdict that was remembered"


@functools.cache
def verdict_on(model, name):
    """None if the backend takes no node of the model."""
    report = diff(model, HONEST[name])
    others = {"cpu", "reference", "constant", "runtime"} - {name}
    takes_a_node = any(node["backend"] not in others for node in [*report["plan"]["nodes"], *report["layers"]])
    return report["verdict"] if takes_a_node or report["verdict"] == "differ" else None


@pytest.mark.parametrize("name", HONEST)
@each_model
def test_diff_raises_no_alarm(model, name):
    """A backend that claims a node and then fails in plain use, as XNNPACK does on an empty product, has earned one."""
    if verdict_on(model, name) == "differ":
        _, plain = command("run", model, "--backends", f"{HONEST[name]}:verify=0")
        assert "run_failed" in {event["kind"] for event in plain["events"]}


@pytest.mark.parametrize("name", HONEST)
def test_diff_is_conclusive_on_nine_models_in_ten(name):
    verdicts = {model.stem: verdict for model in MODELS if (verdict := verdict_on(model, name))}
    others = [model for model, verdict in verdicts.items() if verdict != "agree"]
    print(f"{name} runs {len(verdicts)} models, and agrees on all but {others}")
    assert verdicts
    assert len(others) <= len(verdicts) / 10


@pytest.mark.parametrize("name", [name for name in HONEST if name != "cpu"])  # which is not checked
@each_model
def test_the_default_check_raises_no_alarm(model, name, tmp_path):
    """In another process, since the stock library cannot share one with LiteRT."""
    files = [tmp_path / f"{index}.npy" for index in range(len(inputs_of(model)[0]))]
    for file, value in zip(files, inputs_of(model)[0], strict=True):
        np.save(file, value)
    status, report = command("run", model, "--backends", f"{HONEST[name]},cpu", *(f"--input={file}" for file in files))
    assert status == 0
    assert [event for event in report["events"] if event["kind"] in {"wrong_result", *NOT_RUN}] == []
