"""A unit computed by joblib's processes, which a caller's own program can start from anywhere."""

from dataclasses import replace

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from bnnexp.numerics.torch_settings import standard_torch
from bnnexp.runner.unit import Arrays, Unit, computed, with_needs


def _computed(unit: Unit, needs: list[Arrays]) -> Arrays:
    with standard_torch():
        return computed(unit, needs)


def computed_by(jobs: int, unit: Unit) -> Arrays:
    """In waves of all the units whose needs are met. One that is alone stays in this process."""
    results: dict[str, Arrays] = {}
    units = with_needs([unit])
    # Inside another parallel loop joblib offers threads. They would wait for torch's settings, which this
    # thread holds, and the outer loop has the cores anyway.
    if getattr(get_active_backend()[0], "uses_threads", False):
        jobs = 1
    with Parallel(jobs, max_nbytes=None) as parallel:
        while unit.key not in results:
            ready = {
                key: (replace(own, needs=()), [results[need.key] for need in own.needs])
                for key, own in units.items()
                if key not in results and all(need.key in results for need in own.needs)
            }
            calls = list(ready.values())
            found = (
                parallel(delayed(_computed)(*call) for call in calls) if calls[1:] else [_computed(*calls[0])]
            )
            results |= zip(ready, found, strict=True)
    return results[unit.key]
