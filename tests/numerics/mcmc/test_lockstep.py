from functools import partial

import numpy as np
import pytest
from models import random_target

from bnnexp.numerics.mcmc.lockstep import in_lockstep
from bnnexp.numerics.mcmc.settings import Sampler
from bnnexp.numerics.mcmc.target_chain import new_chain
from bnnexp.numerics.target.autograd import AutogradDensity

TARGET = random_target((2, 3, 1), ("tanh", 0.0), rows=20, factor="learned")[0]


@pytest.mark.parametrize("method", ["nuts", "langevin"])
def test_chains_of_unequal_lengths_take_the_paths_that_they_take_alone(method):
    def path(seed, density):
        chain = new_chain(TARGET, Sampler(method, 0, 1, step_size=0.1, max_depth=4), seed, shared=density)
        return chain.step(chain.move, 3 + 2 * seed)[0]

    together = in_lockstep(TARGET, [partial(path, seed) for seed in range(3)])
    for seed, found in enumerate(together):
        alone = path(seed, AutogradDensity(TARGET.model, TARGET.x, TARGET.y, 1.0))
        np.testing.assert_allclose(found, alone, atol=1e-8)


def test_an_error_in_one_run_reaches_the_caller():
    def run(fails, density):
        for step in range(5):
            density(np.zeros(TARGET.size), np.empty(TARGET.size))
            if fails and step == 2:
                raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        in_lockstep(TARGET, [partial(run, False), partial(run, True)])
