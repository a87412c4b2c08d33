"""What each kind of step has really taken, over what its formula estimates.

The formulas know a step's size, but not how soon its chains mix or whether it has anything to do.
`python -m benchmarks.paces` measures that in finished runs, and writes the table that is read here.
"""

import csv
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from statistics import median_low

from bnnexp.runner.pool import Step

TABLE = Path(__file__).with_name("paces.csv")

StepKind = tuple[str, str]  # the experiment, and what the step does there


def _in_order(steps: Iterable[Step]) -> list[Step]:
    """Each after those that it needs."""
    by_key = {step.key: step for step in steps}
    order = TopologicalSorter({key: step.needs for key, step in by_key.items()}).static_order()
    return [by_key[key] for key in order if key in by_key]


def kinds_of(steps: Iterable[Step]) -> dict[Step, StepKind]:
    """A step that may have nothing to do is less likely to after each such step before it."""
    waits: dict[str, int] = {}
    kinds = {}
    for step in _in_order(steps):
        waits[step.key] = step.conditional * (1 + max((waits.get(need, 0) for need in step.needs), default=0))
        kinds[step] = (
            step.experiment,
            f"{step.function} {waits[step.key]}" if step.conditional else step.function,
        )
    return kinds


def estimated_seconds(step: Step) -> float:
    """By its formula, if it has anything to do."""
    return step.usual or step.seconds


@cache
def measured() -> Mapping[StepKind, float]:
    """With the median over all experiments under the name "", for one that was not measured."""
    with TABLE.open(newline="") as file:
        paces = {(row["experiment"], row["step"]): float(row["pace"]) for row in csv.DictReader(file)}
    everywhere = defaultdict(list)
    for (_, step), pace in paces.items():
        everywhere[step].append(pace)
    return paces | {("", step): median_low(own) for step, own in everywhere.items()}
