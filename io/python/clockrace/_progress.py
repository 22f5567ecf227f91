import sys
import time
from datetime import timedelta


class ProgressLine:
    """One line on standard error, in a terminal or a notebook, once a run has lasted a second."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._width = 0

    def __call__(self, done: int, total: int, long_path: str = "") -> None:
        seconds = time.monotonic() - self._start
        left = f", {timedelta(seconds=round(seconds * (total - done) / done))} left" if done else ""
        self.show(f"{done / total:4.0%} {done:,} of {total:,} replicates{left}{long_path and '; '}{long_path}")

    def show(self, line: str) -> None:
        if time.monotonic() - self._start >= 1 and sys.stderr and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            self._print(line)

    def clear(self) -> None:
        if self._width:
            self._print("")

    def _print(self, line: str) -> None:
        self._width = max(self._width, len(line))
        print(f"\r{line:{self._width}}", end="" if line else "\r", file=sys.stderr, flush=True)
