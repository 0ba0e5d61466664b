"""Times `auto` against each single backend, in turns on one thread. A ratio above 1 is in its favour."""

import argparse
from pathlib import Path
from statistics import median

import deputy
from calibration_data import ROOT
from turns import take_turns

SECONDS = 4


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench --auto", description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, default=[ROOT / "demo/digits.tflite"])
    parser.add_argument("--among", help="one backend for it to time; by default it times all that it finds")
    arguments = parser.parse_args()
    automatic = "auto:cache=off" + (":among='{}'".format(arguments.among.replace("'", "''")) if arguments.among else "")
    print(
        "| Model | Best single backend | Its ms | `auto`, ms | Ratio | Nodes that it moved |\n|---|---|--:|--:|--:|--:|"
    )
    for model in arguments.models:
        chosen = deputy.Interpreter(model, backends=automatic)
        chosen.allocate_tensors()
        plan = chosen.plan()
        timed = sorted({each.backend for each in plan.measurements} - {"auto"})
        singles = {name: f"{arguments.among or name},cpu" for name in timed} | {"cpu": "cpu"}
        rounds = take_turns([chosen, *(deputy.Interpreter(model, backends=each) for each in singles.values())], SECONDS)
        ratio, best, name = min(
            (median(times[i] / times[0] for times in rounds), i, name) for i, name in enumerate(singles, start=1)
        )
        theirs, ours = (median(times[i] for times in rounds) / 1000 for i in (best, 0))
        moved = sum(node.backend in timed for node in plan.nodes)
        print(f"| {model.stem} | {name} | {theirs:.3g} | {ours:.3g} | {ratio:.2f} | {moved} |", flush=True)


if __name__ == "__main__":
    main()
