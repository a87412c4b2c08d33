"""One progress bar with the time left; plain lines where there is no terminal."""

import math
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable

from tqdm import tqdm

from bnnexp.runner import machine, paces
from bnnexp.runner.paces import StepKind
from bnnexp.runner.pool import Step

PLAIN_INTERVAL = 15.0
BAR_INTERVAL = 1.0
LEAST_SECONDS, IDLE_SECONDS = 0.01, 1.0  # the least and the most of a step that has nothing to do
# However long a step has run, it is taken to need at least this share of that again.
STILL_AHEAD = 1 / 3
# The measured paces count as much as this share of the work would, done at them in this run.
TRUST = 0.1
LONG_SECONDS = 90.0


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} minutes" if seconds < 2 * 3600 else f"{seconds / 3600:.0f} hours"


def _expected_seconds(step: Step, kind: StepKind) -> float:
    """On the machine where the paces were measured."""
    known, unlikely = paces.measured(), step.conditional and not step.usual
    pace = known.get(kind, known.get(("", kind[1]), float(not unlikely)))
    return max(pace * paces.estimated_seconds(step), LEAST_SECONDS)


def _once_at_work(step: Step, spent: float) -> float:
    """The seconds of a step that might have had nothing to do, when it has shown that it has."""
    return paces.estimated_seconds(step) if step.conditional and spent > IDLE_SECONDS else 0.0


class _Bar(tqdm):
    monitor_interval = 0  # no thread in a process that forks


class Progress:
    """Expects of each step what its kind has taken in measured runs, and then in this one.

    With `workers=None` it gives no time left: nobody knows when a launcher's jobs will start.
    """

    def __init__(
        self, steps: list[Step], workers: int | None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.kinds = paces.kinds_of(steps)
        self.expected = {step: _expected_seconds(step, kind) for step, kind in self.kinds.items()}
        self.totals = self._by_kind(self.expected)
        self.unfinished = {step.key: step for step in self.kinds}  # each after its needs
        self.started: dict[Step, float] = {}
        self.taken: dict[Step, float] = {}
        self.workers, self.memory, self.clock = workers, machine.memory(), clock
        self.start = self.shown = clock()
        self.bar = None
        if workers and (text := self.announcement(workers)):
            print(text, file=sys.stderr, flush=True)
        if sys.stderr.isatty():
            self.bar = _Bar(total=100, bar_format="{percentage:3.0f}%|{bar}| {desc}", leave=False)
            self._show()

    def _by_kind(self, seconds: dict[Step, float]) -> dict[StepKind, float]:
        sums: dict[StepKind, float] = defaultdict(float)
        for step, own in seconds.items():
            sums[self.kinds[step]] += own
        return sums

    def _paces(self, seen: dict[Step, float]) -> dict[StepKind, float]:
        """The seconds taken for each one expected. A kind that has hardly run goes by the others."""
        taken, expected = self._by_kind(seen), self._by_kind({step: self.expected[step] for step in seen})
        # A mean of logarithms, so that one kind's surprise is not taken for the machine's speed.
        logarithms = sum(
            own * math.log(max(taken[kind], LEAST_SECONDS) / own) for kind, own in expected.items()
        )
        overall = math.exp(logarithms / (sum(expected.values()) + TRUST * sum(self.totals.values())))
        return {
            kind: (taken[kind] + overall * TRUST * total) / (expected[kind] + TRUST * total)
            for kind, total in self.totals.items()
        }

    def seconds_left(self, workers: int) -> float:
        now = self.clock()
        spent = {step: now - start for step, start in self.started.items()}
        ends = {step: max(own, _once_at_work(step, own)) for step, own in spent.items()}
        pace = self._paces(
            self.taken | {step: own for step, own in ends.items() if own > self.expected[step]}
        )

        def left(step: Step) -> float:
            so_far, whole = spent.get(step, 0.0), pace[self.kinds[step]] * self.expected[step]
            return max(max(whole, ends.get(step, 0.0)) - so_far, STILL_AHEAD * so_far)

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
        if (seconds := self._span(self.expected.__getitem__, workers)) < LONG_SECONDS:
            return ""
        return f"This will take about {_duration(seconds)} on {workers} worker{'s' * (workers > 1)}."

    def status(self) -> tuple[float, str]:
        """The share of the run's time that has passed, or without `workers` of its work; and a line."""
        passed, steps = self.clock() - self.start, len(self.kinds)
        text = f"{steps - len(self.unfinished)}/{steps} steps, {tqdm.format_interval(passed)} so far"
        if self.workers is None:
            ahead = sum(self.expected[step] for step in self.unfinished.values())
            return 1 - ahead / sum(self.totals.values()), text
        left = math.ceil(self.seconds_left(self.workers))
        return passed / max(passed + left, 1), f"{text}, about {tqdm.format_interval(left)} left"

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
        share, text = self.status()
        if self.bar is None:
            print(f"{share:4.0%} {text}", file=sys.stderr, flush=True)
        else:
            self.bar.n = math.floor(100 * share)
            self.bar.set_description_str(text)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
