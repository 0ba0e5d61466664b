"""Compares Deputy's C library with LiteRT's default, XNNPACK. A ratio above 1 is in Deputy's favour.

Speed: both run in one process, in alternating bursts, so that a busy or throttled machine slows both alike.
Memory: each runs in a fresh process that has already loaded both libraries.
"""

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import TypeVar

from runtimes import ROOT, Array, Deputy, LiteRT, Runtime, deputy_library, litert_module, random_inputs, run

DEMO_MODEL = ROOT / "demo/digits.tflite"
ROUNDS = 9
COLD_ROUNDS = 5
BURST_SECONDS = 0.06
PAUSE_SECONDS = 0.03  # for the other runtime's threads to stop spinning

T = TypeVar("T")


@dataclass(frozen=True)
class Case:
    model: Path
    backends: str
    threads: int
    delegate: Path | None  # for LiteRT, in place of XNNPACK

    def start_deputy(self) -> Deputy:
        return Deputy(self.model, self.backends, self.threads)

    def start_litert(self) -> LiteRT:
        return LiteRT(self.model, "builtin" if self.delegate else "default", self.threads, self.delegate)


@dataclass(frozen=True)
class Comparison:
    deputy: float
    litert: float
    ratio: float


@dataclass(frozen=True)
class Outcome:
    comparisons: list[Comparison]  # one for each quantity
    events: list[str]  # such as a backend that was passed over


def burst_ms(runtime: Runtime, inputs: list[Array]) -> float:
    time.sleep(PAUSE_SECONDS)
    times: list[float] = []
    deadline = time.perf_counter() + BURST_SECONDS
    while len(times) < 3 or time.perf_counter() < deadline:
        runtime.feed(inputs)  # LiteRT may reuse an input's memory
        began = time.perf_counter()
        runtime.invoke()
        times.append(time.perf_counter() - began)
    return median(times) * 1e3


def time_both(case: Case) -> Outcome:
    deputy, litert = case.start_deputy(), case.start_litert()
    inputs = random_inputs(deputy.input_specs())
    rounds = [(burst_ms(deputy, inputs), burst_ms(litert, inputs)) for _ in range(ROUNDS + 1)][1:]  # one warms up
    ours, theirs = zip(*rounds, strict=True)
    return Outcome([Comparison(median(ours), median(theirs), median(b / a for a, b in rounds))], deputy.messages)


def status_mib(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) / 1024


def cold_start(start: Callable[[], Runtime], inputs: list[Array]) -> tuple[float, float]:
    """The peak growth of this process in MiB, and the milliseconds from the file's path to the first outputs."""
    deputy_library(), litert_module()
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, began = status_mib("VmRSS"), time.perf_counter()
    runtime = start()
    run(runtime, inputs)
    first_result_ms = (time.perf_counter() - began) * 1e3
    for _ in range(3):
        run(runtime, inputs)
    return max(status_mib("VmHWM") - before, 1 / 256), first_result_ms  # a page at least, to have a ratio


def try_out(case: Case) -> tuple[list[Array], list[str]]:
    """Inputs for the model, and Deputy's events. It also brings the file into the page cache for both runtimes."""
    deputy = case.start_deputy()
    inputs = random_inputs(deputy.input_specs())
    run(deputy, inputs)
    return inputs, deputy.messages


def send_errors_to(path: str) -> None:
    os.dup2(os.open(path, os.O_WRONLY), sys.stderr.fileno())


def in_fresh_process(function: Callable[..., T], *arguments: object) -> T:
    """Outlives a crash, and keeps LiteRT's notices out of the table."""
    context = multiprocessing.get_context("spawn")
    with tempfile.NamedTemporaryFile() as log, ProcessPoolExecutor(1, context, send_errors_to, (log.name,)) as process:
        try:
            return process.submit(function, *arguments).result()
        except BrokenProcessPool:
            raise RuntimeError(f"the process crashed; it had said: {log.read()[-200:]!r}") from None


def measure_speed(case: Case) -> Outcome:
    return in_fresh_process(time_both, case)


def measure_memory(case: Case) -> Outcome:
    inputs, events = in_fresh_process(try_out, case)
    starts = (case.start_deputy, case.start_litert)
    rounds = [[in_fresh_process(cold_start, start, inputs) for start in starts] for _ in range(COLD_ROUNDS)]
    ours, theirs = (map(median, zip(*side, strict=True)) for side in zip(*rounds, strict=True))
    return Outcome([Comparison(a, b, b / a) for a, b in zip(ours, theirs, strict=True)], events)


class Table:
    """Prints each row as it comes: a name, then Deputy's figure, LiteRT's and their ratio for each unit."""

    def __init__(self, names: Sequence[str], units: Sequence[str], markdown: bool) -> None:
        headings = ["Model"] + [text for unit in units for text in (f"Deputy {unit}", f"LiteRT {unit}", "Ratio")]
        self._widths = [max(map(len, [*names, "geometric mean"])), *map(len, headings[1:])]
        self._markdown = markdown
        self.row(headings)
        if markdown:
            print("|---" + "|--:" * (len(headings) - 1) + "|")

    def row(self, cells: Sequence[str]) -> None:
        if self._markdown:
            print("| " + " | ".join(re.sub(r"([|<*`\[\\])", r"\\\1", cell) for cell in cells) + " |", flush=True)
        else:
            figures = (cell.rjust(width) for cell, width in zip(cells[1:], self._widths[1:], strict=False))
            print(cells[0].ljust(self._widths[0]), *figures, sep="  ", flush=True)


def figure(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:.0f}"


def report(cases: Sequence[Case], memory: bool, markdown: bool) -> bool:
    """Whether every model ran."""
    measure, units = (measure_memory, ["MiB", "first ms"]) if memory else (measure_speed, ["ms"])
    table = Table([case.model.stem for case in cases], units, markdown)
    rows: list[list[Comparison]] = []
    notes: list[str] = []
    for case in cases:
        try:
            outcome = measure(case)
        except Exception as error:  # LiteRT raises many kinds
            table.row([case.model.stem, "failed"])
            notes.append(f"{case.model.stem}: {type(error).__name__}: {error}")
            continue
        rows.append(outcome.comparisons)
        notes += [f"{case.model.stem}: {event}" for event in outcome.events]
        cells = [(figure(c.deputy), figure(c.litert), f"{c.ratio:.2f}") for c in outcome.comparisons]
        table.row([case.model.stem, *(cell for triple in cells for cell in triple)])

    if len(rows) > 1:
        ratios = [[comparison.ratio for comparison in column] for column in zip(*rows, strict=True)]
        for name, values in (("geometric mean", map(geometric_mean, ratios)), ("lowest", map(min, ratios))):
            table.row([name, *(cell for value in values for cell in ("", "", f"{value:.2f}"))])
    for note in notes:
        print(note, file=sys.stderr)
    return len(rows) == len(cases)


def main() -> int:
    parser = argparse.ArgumentParser("./dev bench", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path, metavar="MODEL|FOLDER", help="by default, the demo's model")
    parser.add_argument("--threads", type=int, default=1, metavar="N", help="for both runtimes (default: 1)")
    parser.add_argument(
        "--backends",
        default=os.environ.get("DEPUTY_BACKENDS") or "cpu",
        metavar="LIST",
        help="Deputy's (default: %(default)s)",
    )
    parser.add_argument("--delegate", type=Path, metavar="LIB.so", help="for LiteRT to use in place of XNNPACK")
    parser.add_argument("--memory", action="store_true", help="peak memory and time to the first result, not speed")
    parser.add_argument("--markdown", action="store_true", help="print the table as Markdown")
    options = parser.parse_args()
    if options.threads < 1:
        parser.error("--threads must be 1 or more")

    models: list[Path] = []
    for path in options.paths or [DEMO_MODEL]:
        found = sorted(path.glob("*.tflite")) if path.is_dir() else [path]
        if not found:
            parser.error(f"{path} holds no .tflite file")
        models += found
    if not options.paths:
        print("This is the demo's tiny model. To measure your own: ./dev bench MODEL|FOLDER ...", file=sys.stderr)
    print(f"Backends: {options.backends}. Threads: {options.threads}. Ratio: LiteRT / Deputy.\n", file=sys.stderr)
    cases = [Case(model, options.backends, options.threads, options.delegate) for model in models]
    return 0 if report(cases, options.memory, options.markdown) else 1


if __name__ == "__main__":
    sys.exit(main())
