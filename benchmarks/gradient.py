"""Time a gradient on Figure 6's workload, for each sampler and for the machine's limit."""

from importlib.util import find_spec
from statistics import geometric_mean

import numpy as np
import torch

from benchmarks import torch_peers
from benchmarks.workload import DEPTHS, Job, Workload, chain_job, fastest, figure_6, has_jax, table

OURS, LIMIT = "bnnexp HMC", "the limit"


def matrix_products() -> dict[str, Job]:
    """Square single-precision products, counted in floating-point operations."""

    def job(multiply, a, b, out) -> Job:
        repeats = max(1, 2**27 // len(a) ** 3)

        def run() -> int:
            for _ in range(repeats):
                multiply(a, b, out=out)
            return 2 * len(a) ** 3 * repeats

        return run

    jobs = {}
    for size in (192, 384, 768):
        matrices = np.random.default_rng(0).random((3, size, size), dtype=np.float32)
        jobs[f"numpy {size}"] = job(np.matmul, *matrices)
        jobs[f"torch {size}"] = job(torch.matmul, *torch.tensor(matrices))
    return jobs


def _contenders(work: Workload) -> tuple[dict[str, Job], str | None]:
    """Every sampler that is installed, and the form in which JAX is fastest."""
    jobs, form = {OURS: chain_job(work, "hmc", 10), "bnnexp NUTS": chain_job(work, "nuts", 8)}, None
    if has_jax():
        from benchmarks import jax_peers

        form, jobs["BlackJAX HMC"] = jax_peers.fastest_blackjax(work)
        jobs["NumPyro NUTS"] = jax_peers.numpyro_job(work, form)
    jobs["torch autograd loop"] = torch_peers.autograd_job(work)
    if find_spec("hamiltorch"):
        jobs["hamiltorch HMC"] = torch_peers.hamiltorch_job(work)
    return jobs, form


def report() -> str:
    works, columns, forms, products = [figure_6(depth) for depth in DEPTHS], [], [], matrix_products()
    operation = np.inf
    for work in works:
        jobs, form = _contenders(work)
        seconds = fastest(jobs | products, rounds=7)
        operation = min(operation, *(seconds.pop(name) for name in products))
        columns.append(seconds)
        forms.append(form)
    times = {name: np.array([column[name] for column in columns]) * 1e6 for name in columns[0]}
    times[LIMIT] = np.array([work.operations for work in works]) * operation * 1e6
    rows = []
    for name, row in times.items():
        ratios = row / times[OURS]
        summary = [f"{geometric_mean(ratios):.2f}", f"{ratios.min():.2f}"]
        rows.append([name, *(f"{value:,.1f}" for value in row), *summary])
    header = ["µs a gradient", *(f"depth {d}" for d in DEPTHS), "÷ bnnexp HMC, geometric mean", "least"]
    notes = [f"The limit is this core's single-precision matrix product, {1e-9 / operation:.0f} GFLOP/s."]
    if has_jax():
        notes.append(f"JAX's fastest form at each depth: {'; '.join(map(str, forms))}.")
    else:
        notes.append("BlackJAX and NumPyro are not installed; they come with the extra `bench`.")
    if not find_spec("hamiltorch"):
        notes.append("hamiltorch is not installed.")
    return f"### Time a gradient\n\n{table(header, rows)}\n\n" + "\n".join(notes)
