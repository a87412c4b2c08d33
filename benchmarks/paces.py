"""Records what each kind of step took in a finished command, from which later runs tell their time left.

python -m benchmarks.paces outputs experiment=all budget=paper, just after bnnexp has run with those keys
"""

import sys
from pathlib import Path

import pandas as pd

from bnnexp.cli.overrides import split
from bnnexp.cli.requests import Arguments, requests
from bnnexp.runner import paces
from bnnexp.runner.cache import Cache
from bnnexp.runner.pool import step_of
from bnnexp.runner.request import Request
from bnnexp.runner.unit import with_needs


def measured(request: Request, cache: Cache) -> pd.DataFrame:
    plans = [request.experiment.compute.plan(variant.config) for variant in request.variants]
    units = with_needs(unit for plan in plans for unit in plan.units if not unit.afresh)
    if not all(map(cache.holds, units.values())):
        sys.exit(f"{cache.root} lacks some of this run; first run: {request.command}")
    kinds = paces.kinds_of(step_of(unit, cache, request.experiment.name) for unit in units.values())
    steps = pd.DataFrame(
        [
            (*kind, paces.estimated_seconds(step), cache.cpu_seconds(units[step.key]))
            for step, kind in kinds.items()
        ],
        columns=["experiment", "step", "estimated", "taken"],
    )
    sums = steps.groupby(["experiment", "step"], as_index=False).sum()
    return sums.assign(pace=(sums.taken / sums.estimated).round(3))[["experiment", "step", "pace"]]


def main(out: str, *keys: str) -> None:
    cache, known = Cache(Path(out, ".cache")), pd.read_csv(paces.TABLE)
    new = pd.concat([measured(request, cache) for request in requests(Arguments(split(list(keys))))])
    table = pd.concat([known[~known.experiment.isin(new.experiment)], new])
    table.sort_values(["experiment", "step"]).to_csv(paces.TABLE, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
