"""Quantizes float models to int8 with Deputy and with ai-edge-quantizer, from the same samples.

LiteRT runs both results on other samples. The figures are their signal-to-noise ratios against the float model, as
the mean over its outputs, and the time from the file to the quantized model.
"""

import argparse
import contextlib
import functools
import io
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema
from ai_edge_quantizer import quantizer, recipe

import deputy
from calibration_data import Array, Subject, float_subjects, subject

KEY = "serving_default"
Samples = list[list[Array]]


def fit_for_peer(path: Path) -> bytes:
    """The peer feeds only signatures, wants samples for each, and takes every operator of an older file for ADD."""
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    main = model.subgraphs[0]
    for code in model.operatorCodes:
        code.builtinCode = max(code.builtinCode, code.deprecatedBuiltinCode)

    def ports(prefix: str, tensors: list[int]) -> list[Any]:
        return [schema.TensorMapT(f"{prefix}{i}", tensor) for i, tensor in enumerate(tensors)]

    model.signatureDefs = [schema.SignatureDefT(ports("in", main.inputs), ports("out", main.outputs), KEY, 0)]
    builder = flatbuffers.Builder(path.stat().st_size + 4096)
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def by_deputy(model: bytes, samples: Samples, method: str) -> bytes:
    return deputy.quantize(model, "int8", samples, reset_state=True, range_method=method).model


def by_peer(model: bytes, samples: Samples) -> bytes:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        peer = quantizer.Quantizer(bytearray(model), recipe.static_wi8_ai8())
        named = [{f"in{i}": value for i, value in enumerate(sample)} for sample in samples]
        return bytes(peer.quantize(peer.calibrate({KEY: named}, num_threads=1)).quantized_model)


def real_outputs(model: bytes, samples: Samples) -> list[Array]:
    """For each output, its values for all samples. Quantized inputs and outputs are converted."""
    interpreter = litert.Interpreter(model_content=model)
    interpreter.allocate_tensors()
    columns: list[list[Array]] = [[] for _ in interpreter.get_output_details()]
    for sample in samples:
        interpreter.reset_all_variables()
        for details, value in zip(interpreter.get_input_details(), sample, strict=True):
            scale, zero = details["quantization"]
            if scale:
                limits = np.iinfo(details["dtype"])
                value = np.clip(np.round(value / scale) + zero, limits.min, limits.max).astype(details["dtype"])
            interpreter.set_tensor(details["index"], value)
        interpreter.invoke()
        for column, details in zip(columns, interpreter.get_output_details(), strict=True):
            scale, zero = details["quantization"]
            stored = interpreter.get_tensor(details["index"]).ravel()
            column.append((stored.astype(np.float32) - zero) * scale if scale else stored)
    return [np.concatenate(column) for column in columns]


def snr(got: list[Array], right: list[Array]) -> float:
    pairs = [
        (a.astype(float), b.astype(float)) for a, b in zip(got, right, strict=True) if b.dtype.kind == "f" and b.any()
    ]
    return statistics.fmean(10 * np.log10(np.sum(b**2) / max(np.sum((a - b) ** 2), 1e-30)) for a, b in pairs)


def compare(each: Subject, options: argparse.Namespace) -> tuple[float, float, float, float] | str:
    """The two ratios and the two times, or why there are none."""
    model = fit_for_peer(each.path)
    inputs = deputy.Interpreter(model_content=model).get_input_details()
    samples = list(each.samples(inputs, options.samples, seed=1))
    held_out = list(each.samples(inputs, options.samples, seed=2))
    if deputy.quantize(model, "dynamic").report["multiply_adds"]["all"] == 0:
        return "it has no layer with weights"

    def measure(quantize: Callable[[bytes, Samples], bytes]) -> tuple[float, float]:
        start = time.perf_counter()
        quantized = quantize(model, samples)
        seconds = time.perf_counter() - start
        return snr(real_outputs(quantized, held_out), right), seconds

    try:
        right = real_outputs(model, held_out)
        theirs = measure(by_peer)
    except Exception as error:  # the peer raises many kinds
        return f"the peer, or LiteRT on its result, fails: {str(error).splitlines()[0][:90]}"
    ours = measure(functools.partial(by_deputy, method=options.method))
    return ours[0], theirs[0], ours[1], theirs[1]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench --quantize", description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="by default, the public and the generated float models")
    parser.add_argument("--samples", type=int, default=64, help="for calibration, and as many for the comparison")
    parser.add_argument("--method", default="auto", help="Deputy's range_method")
    options = parser.parse_args()
    subjects = [subject(path) for path in options.models] or float_subjects()

    print("| Model | Deputy, dB | Peer, dB | Gain, dB | Times as fast |\n|---|--:|--:|--:|--:|")
    gains, speeds, left_out = [], [], []
    for each in subjects:
        figures = compare(each, options)
        if isinstance(figures, str):
            left_out.append(f"{each.path.stem}: {figures}")
            continue
        ours, theirs, our_time, their_time = figures
        gains.append(ours - theirs)
        speeds.append(their_time / our_time)
        print(f"| {each.path.stem} | {ours:.1f} | {theirs:.1f} | {gains[-1]:+.1f} | {speeds[-1]:.1f} |", flush=True)
    if not gains:
        sys.exit("\n".join(["no model could be compared", *left_out]))
    print(f"| mean | | | {statistics.fmean(gains):+.1f} | {statistics.geometric_mean(speeds):.1f} |")
    print("", *left_out, sep="\n")
    return 0 if min(gains) >= -0.5 and statistics.fmean(gains) > 0 and min(speeds) > 1 else 1


if __name__ == "__main__":
    sys.exit(main())
