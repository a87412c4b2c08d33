"""One progress bar with the time left; plain lines where there is no terminal."""

import sys
import time

from tqdm import tqdm

PLAIN_INTERVAL = 15.0


class _Bar(tqdm):
    monitor_interval = 0  # no thread in a process that forks


class Progress:
    """Counts steps, and weighs them by their rough CPU seconds for the time left."""

    def __init__(self, steps: int, seconds: float, workers: int) -> None:
        self.steps, self.seconds, self.workers = steps, max(seconds, 1e-9), workers
        self.steps_done, self.seconds_done = 0, 0.0
        self.start = self.printed = self.advanced = time.monotonic()
        shape = "{percentage:3.0f}%|{bar}| {desc}"
        self.bar = _Bar(total=self.seconds, bar_format=shape, leave=False) if sys.stderr.isatty() else None

    def _status(self) -> str:
        now = time.monotonic()
        # The estimate starts from the units' own guesses and gives way to the pace measured so far.
        guess = 0.05 * self.seconds
        pace = (self.advanced - self.start + guess / self.workers) / (self.seconds_done + guess)
        left = max(pace * (self.seconds - self.seconds_done) - (now - self.advanced), 1)
        elapsed, remaining = tqdm.format_interval(now - self.start), tqdm.format_interval(left)
        return f"{self.steps_done}/{self.steps} steps, {elapsed} so far, about {remaining} left"

    def advance(self, seconds: float) -> None:
        self.steps_done += 1
        self.seconds_done = min(self.seconds_done + seconds, self.seconds)
        self.advanced = time.monotonic()
        self.tick()

    def tick(self) -> None:
        if self.bar is not None:
            self.bar.n = self.seconds_done
            self.bar.set_description_str(self._status())
        elif time.monotonic() - self.printed >= PLAIN_INTERVAL:
            self.printed = time.monotonic()
            print(f"{self.seconds_done / self.seconds:4.0%} {self._status()}", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
