"""Times what the default check adds to an honest backend's first invoke, against the planning and invokes of `cpu`."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import deputy
from calibration_data import GENERATED, ROOT, subject

# As a file, `cpu` is checked like any plugin. With `exact` and no fusion, it rounds differently than the built-in one.
PLUGIN = f"'{ROOT / 'build/lib/deputy/libdeputy_cpu.so'}':plugin.exact=true:winograd=false:fuse=false"
ROUNDS = 9


def lifetime(model: Path, backends: str, inputs: list[np.ndarray], invokes: int) -> list[float]:
    """The milliseconds that planning takes, and then each invoke."""
    interpreter = deputy.Interpreter(model, backends=backends)
    start = time.perf_counter()
    interpreter.allocate_tensors()
    times = [time.perf_counter() - start]
    for _ in range(invokes):
        for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(details["index"], value)
        start = time.perf_counter()
        interpreter.invoke()
        times.append(time.perf_counter() - start)
    return [1e3 * seconds for seconds in times]


def main() -> None:
    usual = sorted(GENERATED.glob("*.tflite")) or [ROOT / "demo/digits.tflite"]
    parser = argparse.ArgumentParser(prog="./dev bench --check", description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, default=usual)
    parser.add_argument("--backend", default=PLUGIN, help="the one to check, with its options")
    arguments = parser.parse_args()
    print("| Model | Planning and three invokes of `cpu`, ms | The check, ms | Ratio | Remembered, ms |")
    print("|---|--:|--:|--:|--:|")
    for model in arguments.models:
        inputs = next(subject(model).samples(deputy.Interpreter(model).get_input_details(), 1, seed=1))
        rounds = []
        for _ in range(ROUNDS):
            with tempfile.TemporaryDirectory() as cache:
                checked = f"{arguments.backend}:verify_cache='{cache}',cpu"
                choices = (f"{arguments.backend}:verify=0,cpu", checked, checked)
                plain, first, again = (lifetime(model, backends, inputs, 1)[1] for backends in choices)
            rounds.append((sum(lifetime(model, "cpu", inputs, 3)), first - plain, again - plain))
        budget, check, remembered = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {model.stem} | {budget:.1f} | {check:.1f} | {check / budget:.2f} | {remembered:.1f} |", flush=True)


if __name__ == "__main__":
    main()
