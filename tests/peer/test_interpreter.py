"""One set of tests for LiteRT's Python interface and for ours. Only the import differs."""

import ctypes
import importlib
import inspect

import numpy as np
import pytest
from one_operator import STRING, Draw, Tensor, add_graph, add_tensor, build, constant, empty_model, pack, plain
from stock import public_models

from runtimes import ROOT

DIGITS = ROOT / "demo/digits.tflite"
PICTURE = Draw("picture").values("float32", (1, 16, 16, 1)) / 4
MODULES = ["ai_edge_litert.interpreter", "deputy"]


@pytest.fixture(params=MODULES)
def lite(request):
    return importlib.import_module(request.param)


def ready(lite, *path, **options):
    interpreter = lite.Interpreter(*path, **options)
    interpreter.allocate_tensors()
    return interpreter


def compute(interpreter, *values):
    for details, value in zip(interpreter.get_input_details(), values, strict=True):
        interpreter.set_tensor(details["index"], value)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def negation():
    return build("NEG", [Tensor(np.zeros((1, 2), "float32"))], [Tensor(np.zeros((1, 2), "float32"))])


def public(name):
    return public_models(f"real/{name}")[0].values[0] or pytest.skip("the public models are absent")


def test_by_path_and_by_content_on_any_kernels(lite):
    scores = compute(ready(lite, DIGITS), PICTURE)
    assert scores.shape == (1, 10) and scores.sum() == pytest.approx(1, abs=1e-5)
    for kernels in lite.OpResolverType:
        other = ready(lite, model_content=DIGITS.read_bytes(), num_threads=2, experimental_op_resolver_type=kernels)
        np.testing.assert_allclose(compute(other, PICTURE), scores, atol=1e-5)


def test_details(lite):
    (details,) = lite.Interpreter(str(DIGITS)).get_input_details()
    expected = {
        "name": "picture",
        "index": 0,
        "shape": [1, 16, 16, 1],
        "shape_signature": [-1, 16, 16, 1],
        "dtype": np.float32,
        "quantization": (0.0, 0),
        "quantization_parameters": {"scales": [], "zero_points": [], "quantized_dimension": 0, "block_size": 0},
        "sparsity_parameters": {},
    }
    np.testing.assert_equal(details, expected)
    assert details["dtype"] is np.float32 and details["shape"].dtype == np.int32


def test_any_layout_of_a_value(lite):
    interpreter = ready(lite, model_content=negation())
    for value in (np.float32([[1, 9, 2]])[:, ::2], [np.float32([1, 2])]):
        assert compute(interpreter, value).tolist() == [[-1, -2]]


def test_a_result_is_a_copy_and_a_view_is_not(lite):
    interpreter = ready(lite, model_content=negation())
    first = compute(interpreter, np.float32([[1, 2]]))
    x, y = interpreter.tensor(0), interpreter.tensor(1)
    x()[0] = 3, 4
    interpreter.invoke()
    assert (first.tolist(), y().tolist()) == ([[-1, -2]], [[-3, -4]])

    part = x()[0, 1:]
    for move in (interpreter.invoke, interpreter.allocate_tensors, lambda: interpreter.resize_tensor_input(0, [9, 2])):
        with pytest.raises(RuntimeError):
            move()
    del part
    interpreter.invoke()


def test_resizing(lite):
    interpreter = ready(lite, DIGITS)
    one = compute(interpreter, PICTURE)
    interpreter.resize_tensor_input(0, [3, 16, 16, 1], strict=True)
    interpreter.resize_tensor_input(interpreter.get_output_details()[0]["index"], [3, 10])  # as many programs do
    assert interpreter.get_input_details()[0]["shape"].tolist() == [3, 16, 16, 1]
    with pytest.raises(RuntimeError):
        interpreter.invoke()
    interpreter.allocate_tensors()
    assert interpreter.get_output_details()[0]["shape"].tolist() == [3, 10]
    np.testing.assert_allclose(compute(interpreter, PICTURE.repeat(3, 0)), one.repeat(3, 0), atol=1e-5)


def test_a_shape_that_depends_on_the_data(lite):
    interpreter = ready(lite, model_content=build("WHERE", [Tensor(np.zeros(3, bool))], [plain("int64")]))
    for flags, found in [([1, 0, 1], [[0], [2]]), ([0, 1, 0], [[1]])]:
        assert compute(interpreter, np.array(flags, bool)).tolist() == found
        assert interpreter.get_output_details()[0]["shape"].tolist() == [len(found), 1]


def test_strings(lite):
    words = Tensor(np.array([b"", b""], STRING))
    interpreter = ready(lite, model_content=build("GATHER", [words, constant([1, 0, 1])], [words], "GatherOptions"))
    assert interpreter.get_input_details()[0]["dtype"] is np.bytes_
    result = compute(interpreter, np.array([b"a\0b", b"long" * 999], STRING))
    assert result.dtype == object and result.tolist() == [b"long" * 999, b"a\0b", b"long" * 999]
    assert compute(interpreter, np.array(["é", "xyz"], STRING)).tolist() == [b"xyz", "é".encode(), b"xyz"]
    assert compute(interpreter, np.array([b"ab", b"cd"])).tolist() == [b"cd", b"ab", b"cd"]


@pytest.mark.parametrize("shape", [(), (2, 3)])
@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int16", "uint32", "int64", "float16", "bfloat16", "float64", "complex64", "int4"]
)
def test_each_type_goes_in_and_out(lite, dtype, shape):
    value, model = Draw(dtype).values(dtype, shape), empty_model()
    graph = add_graph(model)
    graph.inputs = graph.outputs = [add_tensor(model, graph, Tensor(value))]
    stored = add_tensor(model, graph, Tensor(value).constant())
    interpreter = ready(lite, model_content=pack(model))
    value = value.astype("int8") if dtype == "int4" else value
    for result in (compute(interpreter, value), interpreter.get_tensor(stored)):
        assert (result.dtype, result.shape, result.tobytes()) == (value.dtype, shape, value.tobytes())


@pytest.mark.filterwarnings("ignore:.*preserve_all_tensors")
def test_preserved_tensors(lite):
    interpreter = ready(lite, DIGITS, experimental_preserve_all_tensors=True)
    compute(interpreter, PICTURE)
    assert len(interpreter.get_output_details()) == 2
    first = interpreter._get_ops_details()[0]
    _, weights, bias = map(interpreter.get_tensor, first["inputs"])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(PICTURE[0, :, :, 0], 1), (3, 3))
    expected = np.maximum(np.einsum("hwij,cij->hwc", windows, weights[..., 0]) + bias, 0)
    np.testing.assert_allclose(interpreter.get_tensor(first["outputs"][0])[0], expected, atol=1e-5)


def test_signatures(lite):
    interpreter = lite.Interpreter(public("mnist_conv_fc_f32"))
    assert interpreter.get_signature_list() == {"serving_default": {"inputs": ["conv2d_input"], "outputs": ["dense_1"]}}
    runner = interpreter.get_signature_runner()
    pictures = Draw("digits").values("float32", (2, *runner.get_input_details()["conv2d_input"]["shape"][1:]))
    both, last = runner(conv2d_input=pictures), runner(conv2d_input=pictures[1:])
    np.testing.assert_allclose(both["dense_1"][1:], last["dense_1"], atol=1e-4)
    assert runner.get_output_details()["dense_1"]["shape"].tolist() == [1, 10]
    for wrong in ({}, {"picture": pictures}, {"conv2d_input": pictures.astype(float)}):
        with pytest.raises(ValueError):
            runner(**wrong)


def test_signatures_of_several_subgraphs(lite):
    interpreter = lite.Interpreter(public("lyra_quantizer"))
    with pytest.raises(ValueError):
        interpreter.get_signature_runner()
    encode, decode = (lite.SignatureRunner(interpreter, key) for key in ("encode", "decode"))
    frames = Draw("frames").values("float32", encode.get_input_details()["input_frames"]["shape"])
    codes = encode(input_frames=frames, num_quantizers=np.array(46, "int32"))["output_0"]
    assert np.linalg.norm(decode(encoding_indices=codes)["output_0"] - frames) < 0.8 * np.linalg.norm(frames)


def test_variables_carry_over_until_they_are_reset(lite):
    interpreter = ready(lite, public("tflm_mnist_lstm_f32"))
    picture = Draw("lstm").values("float32", interpreter.get_input_details()[0]["shape"]) / 40
    first, second = compute(interpreter, picture), compute(interpreter, picture)
    interpreter.reset_all_variables()
    assert (first != second).any() and (first == compute(interpreter, picture)).all()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_delegate(lite):
    library = str(ROOT / "build/lib/deputy/libdeputy_example.so")
    with pytest.raises(ValueError, match="there is no option 'colour'"):
        lite.load_delegate(library, {"colour": "red"})
    delegate = lite.load_delegate(library, {"prune": 0})
    scores = compute(ready(lite, DIGITS, experimental_delegates=[delegate]), PICTURE)
    np.testing.assert_allclose(scores, compute(ready(lite, DIGITS), PICTURE), atol=1e-5)


def test_a_registerer_is_given_an_address(lite):
    given = []
    lite.InterpreterWithCustomOps([given.append], model_path=DIGITS)
    assert len(given) == 1 and ctypes.c_void_p(given[0]).value


MISTAKES = {
    ValueError: [
        "lite.Interpreter()",
        "lite.Interpreter(DIGITS, b'both')",
        "lite.Interpreter('missing.tflite')",
        "lite.Interpreter(model_content=b'junk' * 9)",
        "lite.Interpreter(DIGITS, num_threads=0)",
        "lite.Interpreter(DIGITS, num_threads='2')",
        "lite.Interpreter(DIGITS, experimental_op_resolver_type=2)",
        "lite.InterpreterWithCustomOps(['no_such_symbol'], model_path=DIGITS)",
        "lite.SignatureRunner()",
        "fresh.set_tensor(0, PICTURE)",
        "fresh.get_tensor(0)",
        "fresh.tensor(0)()",
        "it.set_tensor(0, PICTURE.astype(float))",
        "it.set_tensor(0, PICTURE[0])",
        "it.set_tensor(0, PICTURE[:, 1:])",
        "it.set_tensor(0, None)",
        "it.set_tensor(0, [[1], [1, 2]])",
        "it.set_tensor(999, PICTURE)",
        "it.set_tensor(-1, PICTURE)",
        "it.get_tensor(999)",
        "it.get_tensor(0, 5)",
        "it.tensor(999)()",
        "it.get_tensor_details(1)",
        "it.resize_tensor_input(0, [[1]])",
        "it.resize_tensor_input(0, 3)",
        "it.get_signature_runner()",
        "it.get_signature_runner('none')",
    ],
    TypeError: [
        "lite.Interpreter(3)",
        "lite.Interpreter(model_content='text')",
        "lite.InterpreterWithCustomOps([3], model_path=DIGITS)",
        "it.set_tensor('picture', PICTURE)",
        "it.get_tensor(0.0)",
        "it.get_tensor(2**40)",
    ],
    RuntimeError: [
        "fresh.invoke()",
        "it.resize_tensor_input(999, [1])",
        "it.resize_tensor_input(1, [1])",
        "it.resize_tensor_input(0, [-1, 16, 16, 1])",
        "it.resize_tensor_input(0, [1, 2], strict=True)",
        "it.resize_tensor_input(0, [1, 8, 8, 1], strict=True)",
        "it.resize_tensor_input(0, [1, 2, 3]) or it.allocate_tensors()",
        "ready(lite, model_content=build('Unknown', [plain('float32')], [plain('float32')], b'')).invoke()",
    ],
    AttributeError: ["lite.Interpreter(DIGITS, experimental_delegates=[3])", "lite.load_delegate('libm.so.6')"],
    OSError: ["lite.load_delegate('missing.so')"],
    ZeroDivisionError: ["lite.InterpreterWithCustomOps([lambda resolver: 1 / 0], model_path=DIGITS)"],
}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # from LiteRT's half-made delegates
@pytest.mark.parametrize(("error", "call"), [(error, call) for error, calls in MISTAKES.items() for call in calls])
def test_a_mistake_raises(lite, error, call):
    with pytest.raises(error):
        eval(call, globals() | {"lite": lite, "fresh": lite.Interpreter(DIGITS), "it": ready(lite, DIGITS)})


# These two set the modules side by side.


def test_the_arguments_are_the_same():
    def parameters(function):
        given = inspect.signature(function).parameters.values()
        return [
            (each.name, getattr(each.default, "name", each.default)) for each in given if each.kind != each.KEYWORD_ONLY
        ]

    theirs, ours = map(importlib.import_module, MODULES)
    assert parameters(ours.load_delegate) == parameters(theirs.load_delegate)
    for kind in ("Interpreter", "InterpreterWithCustomOps", "SignatureRunner", "Delegate"):
        for name, method in inspect.getmembers(getattr(theirs, kind), inspect.isfunction):
            if not name.startswith("_") or name == "__init__":
                assert parameters(getattr(getattr(ours, kind), name)) == parameters(method), (kind, name)


@pytest.mark.parametrize("model", public_models("real/[aclq]*", "real/mlperf_kws*", "real/mp_face_det*", "real/t[eo]*"))
def test_the_dictionaries_are_the_same(model):
    def described(module):
        it = module.Interpreter(model, experimental_op_resolver_type=module.OpResolverType.BUILTIN_REF)
        tensors = [it.get_tensor_details(graph) for graph in range(it.num_subgraphs())]
        return it.get_input_details(), it.get_output_details(), it._get_full_signature_list(), tensors

    np.testing.assert_equal(*(described(importlib.import_module(name)) for name in MODULES))
