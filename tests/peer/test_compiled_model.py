"""One set of tests for LiteRT's `compiled_model` and for ours. Only the import differs."""

import dataclasses
import enum
import gc
import importlib
import inspect

import ml_dtypes
import numpy as np
import pytest
from signature_models import DECODER, cast, negation, placed, signatures

from runtimes import ROOT

DIGITS = ROOT / "demo/digits.tflite"
PICTURE = np.random.default_rng(1).random((1, 16, 16, 1), np.float32)
PACKAGES = ["ai_edge_litert", "deputy"]
MODULES = ["compiled_model", "cpu_kernel_mode", "cpu_options", "environment", "gpu_options", "hardware_accelerator"]
MODULES += ["intel_openvino_options", "options", "qualcomm_options", "tensor_buffer"]


@pytest.fixture(params=PACKAGES)
def lite(request):
    return importlib.import_module(request.param + ".compiled_model")


def negator(lite, *shape):
    return lite.CompiledModel.from_buffer(signatures(main=negation(*shape)))


def buffers(model):
    return model.create_input_buffers(0), model.create_output_buffers(0)


def values(buffer):
    details = buffer.get_tensor_details()
    return buffer.read(int(np.prod(details["shape"])), details["dtype"]).reshape(details["shape"])


def compute(model, value):
    inputs, outputs = buffers(model)
    inputs[0].write(value)
    model.run_by_index(0, inputs, outputs)
    return values(outputs[0])


def test_every_way_to_open_a_model_gives_the_interpreters_result(lite):
    interpreter = importlib.import_module("ai_edge_litert.interpreter").Interpreter(str(DIGITS))
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, PICTURE)
    interpreter.invoke()
    expected = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    models = [
        lite.CompiledModel.from_file(str(DIGITS)),
        lite.CompiledModel.from_file(model_path=str(DIGITS), hardware_accel=lite.HardwareAccelerator.CPU),
        lite.CompiledModel.from_buffer(DIGITS.read_bytes(), environment=lite.Environment.create()),
    ]
    for mode in lite.CpuKernelMode:
        options = lite.Options(cpu_options=lite.CpuOptions(num_threads=2, kernel_mode=mode))
        models.append(lite.CompiledModel.from_file(str(DIGITS), options=options))
    for model in models:
        np.testing.assert_allclose(compute(model, PICTURE), expected, atol=1e-5)


def test_a_model_without_signatures_has_one(lite):
    model = lite.CompiledModel.from_file(str(DIGITS))
    names = {"inputs": ["picture"], "outputs": ["probabilities", "digit"]}
    assert model.get_signature_list() == {"<placeholder signature>": names}
    assert (model.get_num_signatures(), model.get_signature_index("")) == (1, 0)
    assert model.get_input_tensor_details("")["picture"]["shape"] == [1, 16, 16, 1]


def test_signatures_are_in_the_files_order_and_names_in_the_graphs(lite):
    model = lite.CompiledModel.from_buffer(DECODER)
    names = {"inputs": ["rows", "cache", "at"], "outputs": ["negated", "cache"]}
    assert list(model.get_signature_list().items()) == [("prefill", names), ("decode", names)]
    assert model.get_signature_by_index(1) == {"key": "decode", **names}
    assert [model.get_signature_index(key) for key in ("prefill", "decode", "", "other")] == [0, 1, 0, -1]


def test_details_and_requirements(lite):
    model = lite.CompiledModel.from_buffer(DECODER)
    assert model.get_input_tensor_details("decode")["at"] == {"name": "x", "index": 2, "dtype": "int32", "shape": [2]}
    assert model.get_output_tensor_details("prefill") == {
        "negated": {"name": "negated", "index": 4, "dtype": "float32", "shape": [3, 2]},
        "cache": {"name": "updated", "index": 3, "dtype": "float32", "shape": [8, 2]},
    }
    assert model.get_input_buffer_requirements(2) == {"buffer_size": 8, "supported_types": [1]}
    assert model.get_output_buffer_requirements(1, signature_index=1)["buffer_size"] == 64
    buffer = model.create_output_buffer_by_name("decode", "negated")
    assert buffer.get_tensor_details() == {"dtype": "float32", "shape": [1, 2]}


def test_a_cache_is_input_and_output_of_two_signatures(lite):
    model = lite.CompiledModel.from_buffer(DECODER)
    cache, expected = model.create_input_buffer_by_name("decode", "cache"), np.full((8, 2), 9, np.float32)
    cache.write(expected)
    for key, start, count in [("prefill", 0, 3), ("decode", 3, 1), ("decode", 4, 1), ("prefill", 2, 3)]:
        inputs = {name: model.create_input_buffer_by_name(key, name) for name in ("rows", "at")}
        negated = model.create_output_buffer_by_name(key, "negated")
        rows = expected[start : start + count] = np.arange(2 * count, dtype=np.float32).reshape(count, 2) + 10 * start
        inputs["rows"].write(rows)
        inputs["at"].write(np.int32([start, 0]))
        model.run_by_name(key, {**inputs, "cache": cache}, {"negated": negated, "cache": cache})
        np.testing.assert_array_equal(values(cache), expected)
        np.testing.assert_array_equal(values(negated), -rows)


def test_buffers_may_swap_places_and_pass_between_models(lite):
    first, second = negator(lite, 2), negator(lite, 2)
    a, b = buffers(first)
    a[0].write(np.float32([1, 2]))
    first.run_by_index(0, a, b)
    a[0].write(np.float32([0, 0]))
    first.run_by_index(0, b, a)
    assert values(a[0]).tolist() == [1, 2]
    b[0].write(np.float32([3, 4]))
    second.run_by_name("main", {"x": b[0], "unknown": a[0]}, {"y": a[0]})
    assert values(a[0]).tolist() == [-3, -4]


def test_an_aligned_array_is_shared_and_kept_alive(lite):
    model, x, y = negator(lite, 3), placed([1, 2, 3]), placed([7, 7, 7, 7])
    inputs, outputs = ([lite.TensorBuffer.create_from_host_memory(array)] for array in (x, y))
    x[0] = 5
    inputs[0].write(np.float32([x[0], 6]))
    assert x.tolist() == [5, 6, 3]
    del x
    gc.collect()
    model.run_by_index(0, inputs, outputs)
    assert y.tolist() == [-5, -6, -3, 7]


def test_a_misaligned_array_gives_the_same_values(lite):
    inputs, outputs = ([lite.TensorBuffer.create_from_host_memory(placed([1, 2], offset=4))] for _ in range(2))
    negator(lite, 2).run_by_index(0, inputs, outputs)
    assert values(outputs[0]).tolist() == [-1, -2]


@pytest.mark.parametrize(
    "dtype", ["float32", "float16", "int32", "int8", "uint8", "bool", ml_dtypes.bfloat16, ml_dtypes.float8_e5m2]
)
def test_reading_and_writing(lite, dtype):
    array = np.array([[0, 1, 2], [3, 0, 5]]).astype(dtype)
    buffer = lite.TensorBuffer.create_from_host_memory(array.copy())
    assert buffer.get_tensor_details() == {"dtype": array.dtype.name, "shape": [6]}
    start = buffer.read(2, dtype)
    buffer.write(array[:, ::-2])
    assert start.dtype == dtype and start.tolist() == array[0, :2].tolist()
    assert buffer.read(6, dtype).tolist() == array.ravel()[[2, 0, 5, 3, 4, 5]].tolist()


@pytest.mark.filterwarnings("ignore::deputy.FallbackWarning")
def test_wide_integers_pass_as_their_bytes(lite):
    model = lite.CompiledModel.from_buffer(signatures(main=cast("int64", "int16")))
    inputs, outputs = buffers(model)
    inputs[0].write(np.int64([1, -2, 300]).view(np.int32))
    model.run_by_index(0, inputs, outputs)
    assert outputs[0].read(6, np.uint8).view(np.int16).tolist() == [1, -2, 300]


def test_resizing(lite):
    model, rows = negator(lite, -1, 2), np.arange(6, dtype=np.float32).reshape(3, 2)
    model.resize_input_tensor(0, (3, 2))
    assert model.get_output_tensor_details("main")["y"]["shape"] == [3, 2]
    np.testing.assert_array_equal(compute(model, rows), -rows)
    with pytest.raises(RuntimeError):
        model.resize_input_tensor_by_name("main", "x", [2, 3])
    fixed = negator(lite, 1, 2)
    fixed.resize_input_tensor_by_name("main", "x", [2, 3], strict=False)
    np.testing.assert_array_equal(compute(fixed, rows), -rows.reshape(2, 3))


def test_an_input_takes_its_buffers_shape(lite):
    model, sets = negator(lite, -1), {}
    for size in (2, 5):
        model.resize_input_tensor(0, [size])
        sets[size] = buffers(model)
    sets[3] = [[lite.TensorBuffer.create_from_host_memory(placed(np.zeros(shape)))] for shape in ((3, 1), 3)]
    for turn, size in enumerate((2, 5, 3, 2)):
        sets[size][0][0].write(np.full(size, turn + 1, np.float32))
        model.run_by_index(0, *sets[size])
        assert model.get_input_tensor_details("main")["x"]["shape"] == [size]
        assert values(sets[size][1][0]).tolist() == [-turn - 1] * size


MISTAKES = {
    "no file": (RuntimeError, lambda lite, *_: lite.CompiledModel.from_file("absent.tflite")),
    "no model": (RuntimeError, lambda lite, *_: lite.CompiledModel.from_buffer(b"junk")),
    "no bytes": (RuntimeError, lambda lite, *_: lite.CompiledModel.from_buffer(b"")),
    "text": (TypeError, lambda lite, *_: lite.CompiledModel.from_buffer("text")),
    "both": (ValueError, lambda lite, *_: lite.CompiledModel.from_buffer(DECODER, 1, options=lite.Options())),
    "nothing": (RuntimeError, lambda lite, *_: lite.CompiledModel.from_buffer(DECODER, lite.HardwareAccelerator(0))),
    "npu": (RuntimeError, lambda lite, *_: lite.CompiledModel.from_buffer(DECODER, lite.HardwareAccelerator.NPU)),
    "paths": (
        ValueError,
        lambda lite, *_: lite.Environment.create(options=lite.EnvironmentOptions(), runtime_path="a"),
    ),
    "key": (RuntimeError, lambda _, model, x, y: model.get_input_tensor_details("other")),
    "name": (RuntimeError, lambda _, model, x, y: model.create_input_buffer_by_name("main", "y")),
    "signature": (RuntimeError, lambda _, model, x, y: model.create_output_buffers(1)),
    "input": (RuntimeError, lambda _, model, x, y: model.get_input_buffer_requirements(1)),
    "resize key": (ValueError, lambda _, model, x, y: model.resize_input_tensor_by_name("other", "x", [2])),
    "resize name": (ValueError, lambda _, model, x, y: model.resize_input_tensor_by_name("main", "y", [2])),
    "negative": (RuntimeError, lambda _, model, x, y: model.resize_input_tensor(0, [-2], strict=False)),
    "too few": (RuntimeError, lambda _, model, x, y: model.run_by_index(0, [], [y])),
    "too many": (RuntimeError, lambda _, model, x, y: model.run_by_index(0, [x], [y, y])),
    "no output": (RuntimeError, lambda _, model, x, y: model.run_by_name("main", {"x": x}, {})),
    "small input": (RuntimeError, lambda lite, model, x, y: model.run_by_index(0, buffers(negator(lite, 1))[0], [y])),
    "large input": (RuntimeError, lambda lite, model, x, y: model.run_by_index(0, buffers(negator(lite, 3))[0], [y])),
    "small output": (RuntimeError, lambda lite, model, x, y: model.run_by_index(0, [x], buffers(negator(lite, 1))[1])),
    "long read": (RuntimeError, lambda _, model, x, y: x.read(3, np.float32)),
    "long write": (RuntimeError, lambda _, model, x, y: x.write(np.zeros(3, np.float32))),
    "doubles": (ValueError, lambda _, model, x, y: x.write(np.zeros(1))),
    "byte order": (ValueError, lambda _, model, x, y: x.write(np.zeros(2, ">f4"))),
    "no type": (ValueError, lambda _, model, x, y: x.read(1, "junk")),
    "list": (ValueError, lambda _, model, x, y: x.write([1.0, 2.0])),
    "strided": (ValueError, lambda lite, *_: lite.TensorBuffer.create_from_host_memory(placed([1, 2, 3])[::2])),
    "read destroyed": (RuntimeError, lambda _, model, x, y: (x.destroy(), x.destroy(), x.read(1, np.float32))),
    "run destroyed": (ValueError, lambda _, model, x, y: (x.destroy(), model.run_by_index(0, [x], [y]))),
}


@pytest.mark.parametrize(("error", "mistake"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_raises_and_leaves_the_model_usable(lite, error, mistake):
    model = negator(lite, 2)
    (x,), (y,) = buffers(model)
    with pytest.raises(error):
        mistake(lite, model, x, y)
    assert compute(model, np.float32([1, 2])).tolist() == [-1, -2]


def test_closing(lite):
    with lite.Environment.create() as environment:
        with lite.CompiledModel.from_buffer(signatures(main=negation(2)), environment=environment) as model:
            assert model.environment is environment
            inputs, outputs = buffers(model)
            inputs[0].write(np.float32([1, 2]))
            model.run_by_index(0, inputs, outputs)
        assert values(outputs[0]).tolist() == [-1, -2]
    with pytest.raises(ValueError):
        lite.CompiledModel.from_buffer(DECODER, environment=environment)


def test_reference_kernels_are_no_acceleration(lite):
    options = lite.Options.create()
    assert lite.CompiledModel.from_buffer(signatures(main=negation(2)), options=options).is_fully_accelerated()
    options.cpu_options.kernel_mode = lite.CpuKernelMode.REFERENCE
    assert not lite.CompiledModel.from_buffer(signatures(main=negation(2)), options=options).is_fully_accelerated()


def parameters(function):
    return [(each.name, each.kind, each.default) for each in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize("module", MODULES)
def test_we_have_each_class_with_its_members_and_arguments(module):
    theirs, ours = (importlib.import_module(f"{package}.{module}") for package in PACKAGES)
    classes = {name: each for name, each in vars(theirs).items() if isinstance(each, type) and name != "Any"}
    classes.pop("Sequence", None)
    assert classes
    for name, their_class in classes.items():
        our_class = getattr(ours, name)
        if issubclass(their_class, enum.Enum):
            assert dict(our_class.__members__) == dict(their_class.__members__)
            continue
        is_plain = dataclasses.is_dataclass(their_class)
        assert not is_plain or [repr(each) for each in parameters(our_class)] == list(
            map(repr, parameters(their_class))
        )
        for member in {each for each in vars(their_class) if not each.startswith("_")} - {"capsule"}:
            mine, expected = getattr(our_class() if is_plain else our_class, member), getattr(their_class, member)
            if inspect.isroutine(expected):
                assert [each for each in parameters(mine) if each[0] != "backends"] == parameters(expected), member
