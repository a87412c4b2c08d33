"""One progress bar with the time left; plain lines where there is no terminal."""

import math
import sys
import time
from collections.abc import Callable, Iterable
from graphlib import TopologicalSorter

from tqdm import tqdm

from bnnexp.runner import machine
from bnnexp.runner.pool import Step

PLAIN_INTERVAL = 15.0
BAR_INTERVAL = 0.2
# A step that ends within this share of its estimate may have had nothing to do.
IDLE_SHARE = 0.1
# However long a step has run, it is taken to need at least this share of that again.
STILL_AHEAD = 1 / 3
LONG_SECONDS = 90.0


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} minutes" if seconds < 2 * 3600 else f"{seconds / 3600:.0f} hours"


def _usual_seconds(step: Step) -> float:
    return step.seconds * (not step.conditional) if step.usual is None else step.usual


def _estimate(step: Step, at_most: bool) -> float:
    """If it has anything to do."""
    return step.seconds if at_most else step.usual or step.seconds


class _Bar(tqdm):
    monitor_interval = 0  # no thread in a process that forks


class Progress:
    """Counts steps, and weighs them by their rough CPU seconds. Those assume that nothing converges early.

    With `workers=None` it gives no time left: nobody knows when a launcher's jobs will start.
    """

    def __init__(
        self, steps: list[Step], workers: int | None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        by_key = {step.key: step for step in steps}
        order = TopologicalSorter({step.key: step.needs for step in steps}).static_order()
        self.unfinished = {key: by_key[key] for key in order if key in by_key}  # each after its needs
        self.started: dict[Step, float] = {}
        self.steps, self.seconds = len(self.unfinished), max(sum(step.seconds for step in steps), 1e-9)
        self.averages = {
            at_most: max(sum(_estimate(step, at_most) for step in steps), 1e-9) / max(self.steps, 1)
            for at_most in (False, True)
        }
        self.workers, self.memory, self.clock = workers, machine.memory(), clock
        self.taken: dict[Step, float] = {}
        self.start = self.shown = clock()
        self.bar = None
        if workers and (text := self.announcement(workers)):
            print(text, file=sys.stderr, flush=True)
        if sys.stderr.isatty():
            self.bar = _Bar(total=100, bar_format="{percentage:3.0f}%|{bar}| {desc}", leave=False)
            self._show()

    def _pace(self, taken: dict[Step, float], at_most: bool) -> float:
        """The seconds taken for each one estimated. It starts from one average step that kept to its own."""
        idle = {step for step in taken if taken[step] <= IDLE_SHARE * _estimate(step, at_most)}
        left_out = idle if at_most else {step for step in idle if step.conditional}
        counted = [step for step in taken if step not in left_out]
        average, expected = self.averages[at_most], sum(_estimate(step, at_most) for step in counted)
        pace = (average + sum(taken[step] for step in counted)) / (average + expected)
        # Steps that ended early, as by converging, do not promise that the others will.
        return max(1.0, pace) if at_most else pace

    def seconds_left(self, workers: int, at_most: bool = True) -> float:
        """Without `at_most`, the pace so far holds, and steps that may be idle count once they run."""
        now = self.clock()
        spent = {step: now - start for step, start in self.started.items()}
        overdue = {step: own for step, own in spent.items() if own > _estimate(step, at_most)}
        pace = self._pace(self.taken | overdue, at_most)

        def left(step: Step) -> float:
            if not (at_most or _usual_seconds(step) or step in spent):
                return 0.0
            so_far = spent.get(step, 0.0)
            return max(pace * _estimate(step, at_most) - so_far, STILL_AHEAD * so_far)

        return self._span(left, workers)

    def _span(self, seconds_of: Callable[[Step], float], workers: int) -> float:
        """The work left over the workers, or over the memory, or its longest chain: whichever is most."""
        work = held = 0.0
        ends: dict[str, float] = {}
        for key, step in self.unfinished.items():
            left = seconds_of(step)
            work += left
            held += left * step.memory
            ends[key] = left + max((ends.get(need, 0.0) for need in step.needs), default=0.0)
        return max(work / workers, held / self.memory, *ends.values())

    def announcement(self, workers: int) -> str:
        """How long it will take, if that is long."""
        usual, most = self._span(_usual_seconds, workers), self._span(lambda step: step.seconds, workers)
        if usual < LONG_SECONDS:
            return ""
        text = f"This will take about {_duration(usual)} on {workers} worker{'s' * (workers > 1)}"
        if most < 2 * usual:
            return f"{text}."
        return f"{text}, and up to {_duration(most)} if nothing converges within gradients and steps."

    def status(self) -> str:
        now = self.clock()
        done = self.steps - len(self.unfinished)
        text = f"{done}/{self.steps} steps, {tqdm.format_interval(now - self.start)} so far"
        if self.workers is None:
            return text
        bounds = sorted({math.ceil(self.seconds_left(self.workers, at_most)) for at_most in (False, True)})
        text += f", about {' to '.join(map(tqdm.format_interval, bounds))} left"
        pace = self._pace(self.taken, at_most=True)
        overdue = any(now - start > pace * step.seconds for step, start in self.started.items())
        return f"{text}, or more" if overdue else text

    def advance(self, step: Step) -> None:
        self.unfinished.pop(step.key, None)
        if step in self.started:
            self.taken[step] = self.clock() - self.started.pop(step)

    def tick(self, running: Iterable[Step]) -> None:
        now = self.clock()
        for step in running:
            self.started.setdefault(step, now)
        if now - self.shown >= (PLAIN_INTERVAL if self.bar is None else BAR_INTERVAL):
            self.shown = now
            self._show()

    def _show(self) -> None:
        left = sum(step.seconds for step in self.unfinished.values())
        percent = max(0, math.floor(100 * (1 - left / self.seconds)))
        if self.bar is None:
            print(f"{percent:3d}% {self.status()}", file=sys.stderr, flush=True)
        else:
            self.bar.n = percent
            self.bar.set_description_str(self.status())

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
