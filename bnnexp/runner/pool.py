"""Running steps on several workers, each step after those that it needs."""

from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import wait
from typing import Any

from bnnexp.runner import machine
from bnnexp.runner.cache import Cache
from bnnexp.runner.unit import Unit, with_needs
from bnnexp.runner.worker import Failure, Worker


@dataclass(frozen=True, eq=False)
class Step:
    key: str
    label: str
    call: Callable[[], Any]
    needs: frozenset[str] = frozenset()  # keys; one that no step has counts as done
    seconds: float = 1.0
    memory: int = 0
    conditional: bool = False
    optional: bool = False  # whether those that need it go on if it fails
    usual: float | None = None
    experiment: str = ""  # which with the function's name says what such steps have taken
    function: str = ""


class Skipped(Failure):
    """The outcome of a step that never started, because of another's failure."""


def step_of(unit: Unit, cache: Cache, experiment: str) -> Step:
    return Step(
        unit.key,
        unit.label,
        partial(cache.compute, unit),
        frozenset(need.key for need in unit.needs),
        unit.seconds,
        unit.memory,
        unit.conditional,
        unit.optional,
        unit.usual,
        experiment,
        f"{unit.function.__module__.rpartition('.')[2]}.{unit.function.__name__}",
    )


def missing_steps(units: Iterable[Unit], cache: Cache, owners: Mapping[str, str] | None = None) -> list[Step]:
    """A step for each unit that the cache lacks: the longest first, so that the workers end together.

    `owners` has each unit's experiment, by its key.
    """
    missing = [unit for unit in with_needs(units).values() if not cache.holds(unit)]
    longest_first = sorted(missing, key=lambda unit: -unit.seconds)
    return [step_of(unit, cache, (owners or {}).get(unit.key, "")) for unit in longest_first]


def execute(
    steps: list[Step], workers: int, fork: bool, tick: Callable[[Iterable[Step]], None] = lambda running: None
) -> Generator[tuple[Step, Any], None, None]:
    """Each step with its value or `Failure`, as it ends. Closing the iterator stops the workers.

    `tick` gets the running steps whenever one starts, and at least every second.
    """
    waiting = list(steps)
    unfinished = {step.key for step in steps}
    failed: set[str] = set()
    idle: list[Worker] = []
    busy: dict[Worker, Step] = {}
    memory, fatal = machine.memory(), False
    try:
        while waiting or busy:
            for step in list(waiting):
                if fatal or not failed.isdisjoint(step.needs):
                    waiting.remove(step)
                    failed.add(step.key)
                    yield step, Skipped("not started")
                elif len(busy) < workers and unfinished.isdisjoint(step.needs):
                    if busy and step.memory + sum(t.memory for t in busy.values()) > memory:
                        continue
                    waiting.remove(step)
                    idle = [worker for worker in idle if worker.process.is_alive()]
                    worker = idle.pop() if idle else Worker(fork)
                    busy[worker] = step
                    worker.start(step.call)
            tick(busy.values())
            ready = wait([worker.pipe for worker in busy], timeout=1) if busy else []
            for worker in [worker for worker in busy if worker.pipe in ready]:
                outcome = worker.result()
                idle.append(worker)
                step = busy.pop(worker)
                if isinstance(outcome, Failure) and (outcome.fatal or not step.optional):
                    failed.add(step.key)
                    fatal |= outcome.fatal
                else:
                    unfinished.discard(step.key)
                yield step, outcome
    finally:
        for worker in (*idle, *busy):
            worker.stop()
