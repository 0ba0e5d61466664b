"""Interpreters take short turns, so that a busy or throttled machine slows them all alike."""

import statistics
import time
from collections.abc import Sequence

import deputy

TURN_SECONDS = 0.01


def turn(interpreter: deputy.Interpreter) -> float:
    """Its median invoke, in microseconds."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < TURN_SECONDS:
        start = time.perf_counter()
        interpreter.invoke()
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def take_turns(interpreters: Sequence[deputy.Interpreter], seconds: float) -> list[list[float]]:
    """For each round, a time for each interpreter."""
    for interpreter in interpreters:
        interpreter.allocate_tensors()
        interpreter.invoke()
    rounds: list[list[float]] = []
    end = time.perf_counter() + seconds
    while len(rounds) < 9 or time.perf_counter() < end:
        rounds.append([turn(interpreter) for interpreter in interpreters])
    return rounds
