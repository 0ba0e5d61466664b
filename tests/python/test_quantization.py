import ctypes
import json
from pathlib import Path

import numpy as np
import pytest
from command import DIGITS, ROOT, shared
from command import deputy as run_command
from models import CUSTOM, one_node
from tiny_models import Tensor, identity

import deputy

SAMPLES = np.random.default_rng(0).uniform(-1, 1, (24, 16, 16, 1)).astype(np.float32)


def predictions(model, samples):
    interpreter = deputy.Interpreter(model_content=model)
    interpreter.allocate_tensors()
    (given,), (taken, *_) = interpreter.get_input_details(), interpreter.get_output_details()
    results = []
    for sample in samples:
        interpreter.reset_all_variables()
        interpreter.set_tensor(given["index"], sample.reshape(given["shape"]))
        interpreter.invoke()
        results.append(interpreter.get_tensor(taken["index"])[0])
    return np.array(results)


def test_every_kind_of_data_gives_the_commands_model():
    np.save("x.npy", SAMPLES)
    run_command("quantize", DIGITS, "-o", "q.tflite", "-m", "int8", "-d", "x.npy")
    for data in (
        SAMPLES,
        Path("x.npy"),
        {"picture": SAMPLES},
        ([sample[None]] for sample in SAMPLES),
        ({"picture": sample.astype(np.float64)} for sample in SAMPLES[::-1]),
        [("main", [sample.tolist()]) for sample in SAMPLES],
    ):
        assert deputy.quantize(DIGITS, "int8", data).model == Path("q.tflite").read_bytes()


def test_specs_come_from_files_dictionaries_and_keywords():
    Path("spec.json").write_text('{"mode": "uint8", "ops_blocklist": ["SOFTMAX"]}', "utf-16")
    first = deputy.quantize(DIGITS, "int8", SAMPLES, specs="spec.json", inference_input_type=np.int8, report=True)
    second = deputy.quantize(
        DIGITS.read_bytes(),
        data=SAMPLES,
        specs={"mode": "int8", "inference_input_type": "int8"},
        ops_blocklist={"SOFTMAX"},
    )
    assert first.model == second.model
    assert deputy.Interpreter(model_content=first.model).get_input_details()[0]["dtype"] == np.int8
    assert "it is in ops_blocklist" in str(first)
    assert first.report["layers"][0]["snr_db"] > 30
    assert first.html.startswith("<!doctype html>")


def test_the_calibrator_step_by_step():
    whole, first, second = (deputy.Calibrator(deputy.add_intermediate_tensors(DIGITS)) for _ in range(3))
    whole.prepare()
    for i, sample in enumerate(SAMPLES):
        whole.feed_tensor([sample[None]])
        (first, second)[i % 2].feed_tensor({"picture": sample})
    first.merge(second.statistics())
    assert first.statistics() == whole.statistics()
    assert deputy.quantize(whole.calibrate("kl"), "int8").report["multiply_adds"]["integer"] > 0

    right = predictions(DIGITS.read_bytes(), SAMPLES)
    wide = whole.quantize_model(np.float32, np.float32, True, np.int16, np.int64, True)
    np.testing.assert_allclose(predictions(wide, SAMPLES), right, atol=0.08)
    name = whole.quantize("int8").report["layers"][0]["name"]
    one = deputy.Interpreter(
        model_content=whole.quantize_model(np.float32, np.float32, True, operator_output_name=name)
    )
    assert [op["op_name"] for op in one._get_ops_details()][:3] == ["QUANTIZE", "CONV_2D", "DEQUANTIZE"]


def test_shapes_signatures_integers_and_strings():
    model = identity(
        Tensor([1, 2]), Tensor([1], "int32", b"n"), Tensor([2], "string", b"s"), aliases=[b"a", b"b", b"c"], key=b"go"
    )
    calibrator = deputy.Calibrator(model)
    calibrator.prepare([[3, 2], [1], [2]], "go")
    calibrator.feed_tensor({"a": np.full((3, 2), 7.0), "b": [5], "c": ["x", "yz"]}, "go")
    assert json.loads(calibrator.statistics())["tensors"][0]["range"] == [7, 7]


def test_registerers_run_tflite_kernels():
    library = ROOT / "build/tests/libregisterers.so"
    deputy.load_library(library)
    function = ctypes.CDLL(library).register_custom
    for registerers in ([["register_custom"]], [[], [lambda address: function(ctypes.c_void_p(address))]]):
        calibrator = deputy.Calibrator(one_node(CUSTOM, b"Scale"), *registerers)
        calibrator.feed([np.float32([[1, -3]])])
        assert [tensor["range"] for tensor in json.loads(calibrator.statistics())["tensors"]] == [[-3, 1], [-6, 2]]
        assert calibrator.quantize("int8", report=True).report["layers"][0]["reason"] == "Scale has no int8 form"


def test_a_metric_sets_the_budget():
    right = predictions(DIGITS.read_bytes(), SAMPLES)

    def closeness(model):
        return -np.abs(predictions(model, SAMPLES) - right).max()

    result = deputy.quantize(DIGITS, "int8", SAMPLES, metric=closeness, at_least=-0.02)
    assert result.report["budget"]["before"] < -0.02 <= closeness(result.model) == result.report["budget"]["after"]
    assert 0 < result.report["budget"]["raised_layers"] < len(result.report["layers"])
    with pytest.raises(ZeroDivisionError):
        deputy.quantize(DIGITS, "int8", SAMPLES, metric=lambda _: 1 / 0, at_least=1)
    calibrator = deputy.Calibrator(DIGITS)
    with pytest.raises(RuntimeError, match="already at work"):
        calibrator.quantize("dynamic", metric=lambda _: calibrator.feed(SAMPLES), at_least=1)


def test_a_shadow_runs_on_a_plugin():
    model = deputy.quantize(DIGITS, "int8", SAMPLES).model
    shadow = deputy.Shadow(model, 1, backends=ROOT / "build/lib/deputy/libdeputy_cpu.so")
    (first,) = shadow.run(SAMPLES[:1])
    assert first.snr_db == pytest.approx(
        20 * np.log10(np.linalg.norm(first.twin) / np.linalg.norm(first.quantized - first.twin)), abs=1e-3
    )
    assert first.snr_db > 30
    assert shadow.output_quantization() == pytest.approx((first.twin.max() / 255, -128))


def test_bad_input():
    spoiled = SAMPLES.astype(np.float64)
    spoiled[5, 0, 0] = 1e300
    for data, fields, message in [
        (spoiled, {}, r"sample 5: input 0 \('picture'\): element 0 is infinite"),
        (iter([]), {}, "no samples"),
        (None, {}, "no samples"),
        (SAMPLES[:, 1:], {}, r"sample 0: the value is float32\[15, 16, 1\]"),
        (SAMPLES.astype(np.uint8), {}, "needs a pixel range"),
        (SAMPLES.astype(np.int8), {}, "the value is int8"),
        ([{"photo": SAMPLES[0]}], {}, "no input 'photo'"),
        ([None], {}, "object is no tensor's type"),
        (SAMPLES, {"per_channel": True}, "'per_channel' is not a key"),
        (SAMPLES, {"metric": len}, "go together"),
        (SAMPLES, {"std": 255}, "only pictures and uint8 arrays are scaled"),
    ]:
        with pytest.raises(ValueError, match=message):
            deputy.quantize(DIGITS, "int8", data, **fields)
    Path("model.tflite").write_bytes(DIGITS.read_bytes())
    with pytest.raises(ValueError, match="it is the model"):
        deputy.quantize("model.tflite", "fp16").save("./model.tflite")


@pytest.mark.parametrize("name", ["mnist_conv_fc_f32", "tflm_mnist_lstm_f32"])
def test_mnist_loses_at_most_three_tenths_of_a_point(name):
    model, digits = shared(f"models/real/{name}.tflite").read_bytes(), np.load(shared("data/mnist_test_10000.npz"))
    images, labels = digits["x"].astype(np.float32) / 255, digits["y"]
    result = deputy.quantize(model, "int8", images[:200], allow_float=False)
    before, after = (
        100 * np.mean(predictions(each, images[200:]).argmax(1) == labels[200:]) for each in (model, result.model)
    )
    print(f"{name}: {before:.2f}% in floats, {after:.2f}% in int8")
    assert before - after <= 0.3
