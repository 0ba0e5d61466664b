import sys
import time


class ProgressBar:
    """A line on standard error, if that is a terminal."""

    def __init__(self) -> None:
        self._shown = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        """`total` is 0 where it is unknown."""
        if time.monotonic() - self._shown < 0.1 or sys.stderr is None or not sys.stderr.isatty():
            return
        self._shown = time.monotonic()
        count = f"[{'#' * (30 * min(done, total) // total):30}] {done}/{total}" if total else str(done)
        print(f"\r{count} {stage}\x1b[K", end="", file=sys.stderr, flush=True)

    def wipe(self) -> None:
        if self._shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self._shown = 0.0
