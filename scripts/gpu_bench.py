"""Times the GPU backends at batch 1, from the host's memory to the host's memory, beside `cpu` and PyTorch with CUDA.

It needs only build/bin, build/lib and Python's own library, and leaves PyTorch out where that is absent. A ratio is
the peer's time over the backend's, so above 1 is in the backend's favour.
"""

import argparse
import functools
import importlib.util
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from networks import Network, mobilenet_v2, resnet50

BIN = Path(__file__).resolve().parent.parent / "build/bin"
SECONDS = 0.5  # of invokes, for each runtime in each round

Timer = Callable[[], float]


def deputy(*arguments: str | Path) -> Any:
    result = subprocess.run([BIN / "deputy", *arguments, "--json"], capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(result.stderr.strip())
    return json.loads(result.stdout)


def deputy_ms(model: Path, backends: str) -> float:
    report = deputy("bench", model, "--backends", backends, "--seconds", str(SECONDS), "--profile", "none")
    return float(report["results"][0]["latency"]["median_ms"])


def gpu_backends() -> list[str]:
    """Those that are available. Prints their devices."""
    found = []
    for backend in deputy("backends")["backends"]:
        if backend["name"] not in ("vulkan", "opencl"):
            continue
        print(f"{backend['name']}: {'; '.join(backend['devices']) or backend['reason']}")
        if backend["available"]:
            found.append(backend["name"])
            if all(device.endswith("(software)") for device in backend["devices"]):
                print("  This is a software driver: its times say nothing about a GPU.")
    return found


def torch_timer(network: Network, device: str) -> Timer | None:
    if importlib.util.find_spec("torch") is None:
        return None
    from torch_peer import TorchPeer, torch

    if device == "cuda" and not torch.cuda.is_available():
        return None
    return functools.partial(TorchPeer(network, device).median_ms, SECONDS)


def compare(name: str, backends: dict[str, Timer], peers: dict[str, Timer], rounds: int) -> None:
    """They take turns, so that a busy machine slows all alike."""
    timers = backends | peers
    times = [{label: timer() for label, timer in timers.items()} for _ in range(rounds)]
    width = max(map(len, timers))
    print(f"\n{name}")
    for label in timers:
        ratios = (f"{median(t[peer] / t[label] for t in times):.3g} of {peer}'s speed" for peer in peers)
        row = f"  {label:{width}} {median(t[label] for t in times):9.3f} ms"
        print(f"{row}   {', '.join(ratios)}" if label in backends else row, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        "./dev bench --gpu", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("models", nargs="*", type=Path, metavar="MODEL", help="in place of MobileNetV2 and ResNet-50")
    parser.add_argument("--backends", action="append", metavar="NAME:OPTIONS", help="by default, both; may be repeated")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="default: %(default)s")
    parser.add_argument("--torch", default="cuda", metavar="DEVICE", help="PyTorch's (default: %(default)s)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the two models, to profile with deputy bench")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    available = gpu_backends()
    if not (chosen := options.backends or available):
        print("no GPU backend is available", file=sys.stderr)
        return 1

    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        networks = {folder / f"{make.__name__}.tflite": make() for make in (mobilenet_v2, resnet50)}
        for model in options.models or networks:
            peers: dict[str, Timer] = {"cpu": functools.partial(deputy_ms, model, "cpu")}
            if not options.models:
                layers = "".join(" ".join(map(str, layer)) + "\n" for layer in networks[model])
                subprocess.run([BIN / "write_network", model], input=layers, text=True, check=True)
                if timer := torch_timer(networks[model], options.torch):
                    peers[f"PyTorch on {options.torch}"] = timer
            required = "true" if options.models else "all"
            timers: dict[str, Timer] = {
                name: functools.partial(deputy_ms, model, f"{name}:required={required},cpu") for name in chosen
            }
            compare(model.stem, timers, peers, options.rounds)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except RuntimeError as error:
        sys.exit(str(error))
