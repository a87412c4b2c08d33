"""The user's own module: `python -m benchmarks.own_network`.

Its gradients a second against hamiltorch's, on one core; then the time to a verdict at the default settings.
"""

import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.datasets import make_friedman1, make_moons

from benchmarks.workload import STEP_SIZE, STEPS, Job, fastest, table
from bnnexp.fitting.networks import network_of
from bnnexp.numerics.mcmc.hamiltorch_chain import contained_hamiltorch
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import new_chain
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Bernoulli
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target
from bnnexp.runner.user_code import UserCode

NETWORK = f"{Path(__file__).parents[1] / 'examples' / 'residual.py'}:Residual"
ROWS = 300


def _jobs() -> dict[str, Job]:
    x, y = make_friedman1(ROWS, 5, random_state=0)
    x, y, build = x.astype("f"), (y > np.median(y)).astype("f"), UserCode.read("network", NETWORK)
    network = network_of(build, Bernoulli(), x, y)
    target = Target(Model(network, Bernoulli(), GaussianPrior.by_layer(network, "unit")), x, y)
    start = np.random.default_rng(0).normal(0, 0.2, network.size).astype("f")

    def ours(method: str) -> Job:
        chain = new_chain(
            target, Sampler(method, 0, 1, step_size=STEP_SIZE, steps=STEPS, max_depth=7), 0, start
        )
        return lambda: int(chain.step(chain.move, 6)[1].gradients.sum())

    def theirs() -> int:
        with contained_hamiltorch(0) as hamiltorch:
            hamiltorch.sample_model(
                build(5, 1),
                *map(torch.tensor, (x, y[:, None], start)),
                model_loss="binary_class_linear_output",
                num_samples=2,
                num_steps_per_sample=STEPS,
                step_size=STEP_SIZE,
                verbose=False,
            )
        return 2 * (STEPS + 1)

    jobs = {"bnnexp HMC": ours("hmc"), "bnnexp NUTS": ours("nuts")}
    return jobs | {"hamiltorch HMC": theirs} if find_spec("hamiltorch") else jobs


def gradients() -> str:
    torch.set_num_threads(1)
    seconds = fastest(_jobs(), rounds=5)
    rows = [[name, f"{1 / own:,.0f}", f"{own / seconds['bnnexp HMC']:.2f}"] for name, own in seconds.items()]
    return table(["401 weights, 300 rows", "gradients a second", "time ÷ bnnexp HMC's"], rows)


def _verdict(name: str, x: np.ndarray, y: np.ndarray) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(f"{folder}/table.csv", index=False)
        keys = "experiment=meanfield_cost", "data.path=table.csv", f"network={NETWORK}", "workers=2"
        start = time.monotonic()
        subprocess.run([sys.executable, "-m", "bnnexp", *keys], cwd=folder, check=True, capture_output=True)
        seconds, tables = time.monotonic() - start, Path(folder, "outputs/meanfield_cost/latest/tables")
        reference, verdicts = (
            pd.read_csv(tables / "summary.csv").iloc[0],
            pd.read_csv(tables / "verdicts.csv"),
        )
    words = ", ".join(verdicts.verdict[verdicts.method == "meanfield"])
    return [name, reference.parameters, f"{seconds:.0f}", reference.reference, f"{reference.ess:.0f}", words]


def verdicts() -> str:
    rows = ROWS * 5 // 4  # a fifth is held out
    tables = {
        "two moons": make_moons(rows, noise=0.25, random_state=0),
        "Friedman's first function": make_friedman1(rows, 5, noise=1.0, random_state=0),
    }
    header = ["table", "parameters", "seconds", "reference", "ESS", "mean-field's verdicts"]
    return table(header, [_verdict(name, *data) for name, data in tables.items()])


if __name__ == "__main__":
    print(gradients(), flush=True)
    print("\n" + verdicts())
