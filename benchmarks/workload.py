"""What is timed, and how."""

import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import make_moons

from benchmarks.tables import if_present
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import new_chain
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Bernoulli, Likelihood
from bnnexp.numerics.model.perceptron import Perceptron, width_for
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target

DEPTHS = (1, 2, 3, 5, 8)
STEPS = 100
# Small enough that no sampler saves time by abandoning a divergent trajectory.
STEP_SIZE = 1e-4
LABELS = Bernoulli()

# Does some work, and returns how many gradients, or other units of work, that was.
Job = Callable[[], float]


@dataclass(frozen=True)
class Workload:
    """A ReLU network with a unit prior."""

    sizes: tuple[int, ...]
    x: NDArray[np.float32]
    y: NDArray[np.float32]
    likelihood: Likelihood = LABELS

    @property
    def model(self) -> Model:
        architecture = Perceptron(self.sizes)
        return Model(architecture, self.likelihood, GaussianPrior.by_layer(architecture, "unit"))

    @property
    def target(self) -> Target:
        return Target(self.model, self.x, self.y)

    @property
    def start(self) -> NDArray[np.float32]:
        return np.random.default_rng(0).normal(0, 0.2, self.model.size).astype(np.float32)

    @property
    def operations(self) -> int:
        """Floating-point operations of a gradient's matrix products: three a layer, two for the first."""
        weights = [outputs * inputs for outputs, inputs in self.model.network.shapes]
        return 2 * len(self.x) * (3 * sum(weights) - weights[0])


def figure_6(depth: int, weights: int = 1000, rows: int = 500) -> Workload:
    x, y = make_moons(rows, noise=0.1, random_state=0)
    return Workload((2, *[width_for(weights, depth, 2, 1)] * depth, 1), x.astype("f"), y.astype("f"))


def concrete() -> tuple[NDArray[np.float32], NDArray[np.float32], str]:
    """824 standardised rows, as many as a run trains on, and where they came from."""
    rng = np.random.default_rng(0)
    if path := if_present("uci", "concrete", "data.txt"):
        rows, source = rng.permutation(np.loadtxt(path)), "concrete"
    else:
        rows, source = rng.normal(size=(1030, 9)), "generated rows of concrete's shape"
    rows = ((rows - rows.mean(0)) / rows.std(0)).astype("f")[:824]
    return rows[:, :-1], rows[:, -1], source


def curve() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """As many rows of one input as `in_between` has."""
    x = np.linspace(-2, 2, 40, dtype=np.float32)
    return x[:, None], np.sin(2 * x) + np.random.default_rng(0).normal(0, 0.1, 40).astype("f")


def small_moons(sizes: tuple[int, ...]) -> tuple[Workload, NDArray[np.float32], str]:
    """A network on 100 rows, 60 rows to predict at, and where they came from."""
    if folder := if_present("numpyro"):
        train, test = (
            np.loadtxt(Path(folder, f"moons_{name}.csv"), "f", delimiter=",", skiprows=1)
            for name in ("train", "test")
        )
        source = "the 100 rows of the NumPyro reference"
    else:
        train, test = np.split(
            np.column_stack(make_moons(160, noise=0.25, random_state=0)).astype("f"), [100]
        )
        source = "100 generated rows of two moons"
    return Workload(sizes, train[:, :2], train[:, 2]), test[:, :2], source


def has_jax() -> bool:
    return all(map(find_spec, ("jax", "blackjax", "numpyro")))


def chain_job(work: Workload, method: str, transitions: int) -> Job:
    """The next transitions of a running chain."""
    sampler = Sampler(method, 0, transitions, step_size=STEP_SIZE, steps=STEPS, max_depth=7)
    chain = new_chain(work.target, sampler, 0, work.start)

    def job() -> int:
        return int(chain.step(chain.move, transitions)[1].gradients.sum())

    return job


def fastest(jobs: Mapping[Hashable, Job], rounds: int = 9) -> dict[Hashable, float]:
    """CPU seconds a unit of work in each job's best round. Jobs take turns, so that they share any noise."""
    for job in jobs.values():
        job()  # compiles
    best = dict.fromkeys(jobs, np.inf)
    for _ in range(rounds):
        for name, job in jobs.items():
            began = time.process_time()
            count = job()
            best[name] = min(best[name], (time.process_time() - began) / count)
    return best


def table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))
