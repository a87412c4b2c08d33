"""Time a gradient of regressions with a learned noise, and of small networks."""

from benchmarks.workload import Workload, chain_job, concrete, curve, fastest, figure_6, has_jax, table
from bnnexp.numerics.model.likelihood import LearnedNoise


def _row(work: Workload) -> list[object]:
    transitions = max(5, min(200, 10**8 // work.operations))
    jobs = {method: chain_job(work, method, transitions) for method in ("hmc", "nuts")}
    if has_jax():
        from benchmarks import jax_peers

        jobs["blackjax"] = jax_peers.fastest_blackjax(work)[1]
    seconds = fastest(jobs)
    peer = [f"{seconds['blackjax'] / seconds['hmc']:.1f}"] if has_jax() else ["", ""]
    rate = f"{work.operations / seconds['hmc'] / 1e9:.0f}"
    times = [f"{value * 1e6:.1f}" for value in seconds.values()]
    return ["-".join(map(str, work.sizes)), len(work.x), *times, *peer, rate]


def report() -> str:
    x, y, source = concrete()
    works = [Workload((8, *widths, 1), x, y, LearnedNoise()) for widths in ((50,), (16, 16), (50, 50))]
    works += [Workload((1, *widths, 1), *curve(), LearnedNoise()) for widths in ((50,), (12,) * 4)]
    works += [figure_6(depth, weights=100) for depth in (1, 2, 5)]
    header = ["µs a gradient", "rows", "bnnexp HMC", "bnnexp NUTS", "BlackJAX HMC", "÷ bnnexp HMC", "GFLOP/s"]
    note = f"The first three are on {source}. The first five learn a noise."
    return f"### Tables and small networks\n\n{table(header, list(map(_row, works)))}\n\n{note}"
