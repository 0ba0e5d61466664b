"""Writes the models of test_drivers.py to a folder. A program, so that the tests never import TensorFlow."""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def write_keras_model(folder):
    keras.utils.set_random_seed(1)
    image, hint = keras.Input((12, 12, 3), name="image"), keras.Input((5,), name="hint")
    x = keras.layers.Conv2D(8, 3, activation="relu", bias_initializer="random_normal")(image)
    x = keras.layers.BatchNormalization(moving_mean_initializer="random_normal")(x)
    x = keras.layers.GlobalAveragePooling2D()(keras.layers.MaxPooling2D()(x))
    features = keras.layers.Dense(7, activation="tanh")(keras.layers.Concatenate()([x, hint]))
    scores = keras.layers.Dense(4, activation="softmax")(features)
    model = keras.Model({"image": image, "hint": hint}, {"scores": scores, "features": features})
    model.export(folder / "saved", verbose=False)
    (folder / "net.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved")).convert())

    function = tf.function(lambda x, h: model({"image": x, "hint": h}))
    concrete = function.get_concrete_function(tf.TensorSpec(image.shape), tf.TensorSpec(hint.shape))
    (folder / "frozen.pb").write_bytes(
        convert_variables_to_constants_v2(concrete).graph.as_graph_def().SerializeToString()
    )

    # What Keras itself computes, apart from any driver.
    random = np.random.default_rng(0)
    inputs = {"image": random.random((2, 12, 12, 3), "float32"), "hint": random.random((2, 5), "float32")}
    np.savez(folder / "keras.npz", **inputs, **{name: value.numpy() for name, value in model(inputs).items()})


def write_signatures(folder):
    module = tf.Module()
    module.total = tf.Variable(0, dtype=tf.int64)
    functions = {
        "count": (lambda x: {"y": module.total.assign_add(x)}, tf.TensorSpec([], tf.int64)),
        "pick": (lambda x: {"y": tf.gather(x, [2, 0])}, tf.TensorSpec([3], tf.string)),
        "shout": (lambda x: {"y": tf.strings.upper(x)}, tf.TensorSpec([None], tf.string)),
    }
    for (
        name
    ) in "float16 bfloat16 float64 int8 int16 int32 uint8 uint16 uint32 uint64 bool complex64 complex128".split():  # noqa: SIM905
        functions[name] = (lambda x: {"y": tf.cast(x, tf.float32)}, tf.TensorSpec([2], name))
    signatures = {key: tf.function(body).get_concrete_function(spec) for key, (body, spec) in functions.items()}
    tf.saved_model.save(module, str(folder / "signatures"), signatures)
    converter = tf.lite.TFLiteConverter.from_saved_model(str(folder / "signatures"), signature_keys=["pick"])
    (folder / "pick.tflite").write_bytes(converter.convert())


if __name__ == "__main__":
    write_keras_model(Path(sys.argv[1]))
    write_signatures(Path(sys.argv[1]))
