"""Times models on `cpu`, in this process and in a worker. The two take turns, and each figure is a median of turns."""

import argparse
import statistics
from pathlib import Path

import deputy
from calibration_data import GENERATED, ROOT
from turns import take_turns

# Where code and pages happen to lie is worth some percent, so both sides load one file, and start several times.
CPU = ROOT / "build/lib/deputy/libdeputy_cpu.so"
PAIRS, SECONDS = 10, 2


def main() -> None:
    usual = [ROOT / "demo/digits.tflite", *sorted(GENERATED.glob("mobilenet_v2_*.tflite"))]
    parser = argparse.ArgumentParser(prog="./dev bench --isolation", description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, default=usual)
    print("| Model | Partitions | In process, µs | Added, µs | Added |\n|---|--:|--:|--:|--:|")
    for model in parser.parse_args().models:
        rounds = []
        for _ in range(PAIRS):
            pair = [
                deputy.Interpreter(model, backends=f"'{CPU}':isolate={flag}:required=true") for flag in (False, True)
            ]
            rounds += take_turns(pair, SECONDS)
        partitions = sum(partition.backend == "cpu" for partition in pair[1].plan().partitions)
        plain = statistics.median(first for first, _ in rounds)
        added = statistics.median(second - first for first, second in rounds)
        print(f"| {model.stem} | {partitions} | {plain:.0f} | {added:.0f} | {added / plain:.1%} |", flush=True)


if __name__ == "__main__":
    main()
