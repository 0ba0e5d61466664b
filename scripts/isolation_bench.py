"""Times models on `cpu`, in this process and in a worker. The two take turns, and each figure is a median of turns."""

import argparse
import statistics
import time
from pathlib import Path

import deputy
from calibration_data import GENERATED, ROOT

ROUNDS = 41
TURN_SECONDS = 0.05


def turn(interpreter: deputy.Interpreter) -> float:
    """Its median invoke, in microseconds."""
    times: list[float] = []
    while len(times) < 5 or sum(times) < TURN_SECONDS:
        start = time.perf_counter()
        interpreter.invoke()
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def main() -> None:
    usual = [ROOT / "demo/digits.tflite", *sorted(GENERATED.glob("mobilenet_v2_*.tflite"))]
    parser = argparse.ArgumentParser(prog="./dev bench --isolation", description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, default=usual)
    print("| Model | Partitions | In process, µs | Added, µs | Added |\n|---|--:|--:|--:|--:|")
    for model in parser.parse_args().models:
        here, there = (
            deputy.Interpreter(model, backends=f"cpu:isolate={flag}:required=true") for flag in (False, True)
        )
        here.allocate_tensors()
        there.allocate_tensors()
        partitions = sum(partition.backend == "cpu" for partition in there.plan().partitions)
        rounds = [(turn(here), turn(there)) for _ in range(ROUNDS)]
        plain = statistics.median(first for first, _ in rounds)
        added = statistics.median(second - first for first, second in rounds)
        print(f"| {model.stem} | {partitions} | {plain:.0f} | {added:.0f} | {added / plain:.1%} |", flush=True)


if __name__ == "__main__":
    main()
