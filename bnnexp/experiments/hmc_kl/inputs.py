"""What the networks are fitted to: the paper's two moons, or the user's table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bnnexp.data.dataset.loading import load_whole, split_at_random
from bnnexp.data.table.reader import read_table
from bnnexp.experiments.hmc_kl.two_weights import moons
from bnnexp.fitting.building import choices_of, likelihood_for
from bnnexp.fitting.keys import DataKeys
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.likelihood import Bernoulli, Likelihood

# A grid over the moons and the space between them.
MOON_PROBES = np.array([(x, y) for x in (-1.0, 0.0, 1.0, 2.0) for y in (-0.5, 0.25, 1.0)])


@dataclass(frozen=True, eq=False)
class Observations:
    x: NDArray[np.floating]
    y: Floats
    probes: NDArray[np.floating]  # rows at which predictions are watched for mixing
    likelihood: Likelihood
    checksums: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()


def read_inputs(keys: DataKeys, seed: int) -> Observations:
    """A table's held-out rows are the probes. A regression learns its noise."""
    if keys.path is None:
        return Observations(*moons(), MOON_PROBES, Bernoulli())
    choices = choices_of(keys)
    data = split_at_random(load_whole(read_table(keys.path, keys.options("data")), choices), choices, seed)
    probes, likelihood = data.encoded(data.test)[0], likelihood_for(data, None)
    return Observations(*data.encoded(data.train), probes, likelihood, data.checksums, data.notes)
