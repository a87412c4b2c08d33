"""Where a gradient's time goes, found by running ever longer beginnings of the kernel's table."""

import numpy as np

from benchmarks.workload import DEPTHS, Job, Workload, chain_job, fastest, figure_6, table
from bnnexp.numerics.kernel.density import density_of
from bnnexp.numerics.kernel.machine import CODES
from bnnexp.numerics.kernel.outputs import compiled_outputs
from bnnexp.numerics.kernel.program import Program

REPEATS = 500


def _beginning(work: Workload, program: Program, stop: int) -> Job:
    shortened, weights = program._replace(tile_steps=(0, stop), tiles=1), np.tile(work.start, (REPEATS, 1))
    no_outputs = np.empty((REPEATS, 0, 0), dtype=np.float32)
    return lambda: compiled_outputs()(shortened, weights, no_outputs) or REPEATS


def _parts(work: Workload) -> list[float]:
    program = density_of(work.model, work.x, work.y).program
    likelihood = program.table[:, 0].tolist().index(CODES["bernoulli"])
    jobs = {
        stop: _beginning(work, program, stop) for stop in (0, likelihood, likelihood + 1, len(program.table))
    }
    *ends, whole = fastest({**jobs, "all": chain_job(work, "hmc", 20)}, rounds=9).values()
    return [*np.diff(ends), whole - (ends[-1] - ends[0]), whole]


def report() -> str:
    rows = [
        [f"{work.sizes[1]} × {len(work.sizes) - 2}", *(f"{seconds * 1e6:.1f}" for seconds in _parts(work))]
        for work in [*map(figure_6, DEPTHS), *(figure_6(depth, weights=100) for depth in (1, 2, 3, 5))]
    ]
    header = ["µs, width × depth", "forward", "likelihood", "backward", "the rest", "all"]
    note = "The last four are networks of about 100 weights."
    return f"### Parts of a gradient\n\n{table(header, rows)}\n\n{note}"
