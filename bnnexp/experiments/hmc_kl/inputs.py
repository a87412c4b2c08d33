"""What the networks are fitted to: the paper's two moons, or the user's table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset.loading import load_dataset
from bnnexp.data.dataset.roles import Choices
from bnnexp.data.table.reader import read_table
from bnnexp.experiments.hmc_kl.two_weights import moons
from bnnexp.models.keys import DataKeys
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import Likelihood

# A grid over the moons and the space between them.
MOON_PROBES = np.array([(x, y) for x in (-1.0, 0.0, 1.0, 2.0) for y in (-0.5, 0.25, 1.0)])


@dataclass(frozen=True, eq=False)
class Inputs:
    x: NDArray[np.floating]
    y: Floats
    probes: NDArray[np.floating]  # rows at which predictions are watched for mixing
    likelihood: Likelihood = "bernoulli"
    outputs: int = 1
    checksums: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()


def read_inputs(keys: DataKeys, seed: int) -> Inputs:
    """A table's held-out rows are the probes. A regression learns its noise."""
    if keys.path is None:
        return Inputs(*moons(), MOON_PROBES)
    table = read_table(keys.path, replace(keys.options("data"), case=keys.case))
    choices = Choices(keys.target, keys.ignore, keys.categorical, keys.task, keys.standardize)
    data = load_dataset(table, None, choices, seed)
    classes = len(data.encoding.target.labels)
    likelihood: Likelihood = "categorical" if classes > 2 else "bernoulli" if classes else "gaussian"
    outputs, probes = classes if classes > 2 else 1, data.encoded(data.test)[0]
    return Inputs(*data.encoded(data.train), probes, likelihood, outputs, data.checksums, data.notes)
