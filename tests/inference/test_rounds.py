"""How a round is divided, and what it is said to cost."""

import math

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from bnnexp.inference.chains import thinned_to_fit
from bnnexp.inference.methods.langevin import sampler_for
from bnnexp.inference.methods.meanfield import MeanField
from bnnexp.inference.rounds import MAX_BATCH
from bnnexp.inference.settings import Training
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import FixedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target


def model(*sizes):
    network = Perceptron(sizes)
    return Model(network, FixedNoise(0.1), GaussianPrior.by_layer(network, "fan_in"))


def rounds(rows, steps):
    return MeanField(Target(model(1, 2, 1), np.zeros((rows, 1)), np.zeros(rows)), Training(steps=steps))


@given(st.integers(10, 60_000), st.integers(300, 10**5), st.integers(0, 3))
@example(20_000, 64_000, 0)
@example(100, 4000, 0)
def test_every_round_has_epochs_for_its_rate_to_decay_in_and_about_its_steps(rows, steps, number):
    own = rounds(rows, steps)
    schedule, passes = (
        own.schedule(number),
        math.ceil((own.first_steps << number) / math.ceil(rows / MAX_BATCH)),
    )
    assert schedule.epochs >= 5 and passes - 5 < schedule.epochs * schedule.passes <= passes


def test_steps_on_a_quarter_of_the_rows_count_as_a_quarter_of_a_gradient():
    assert 4 * rounds(4 * MAX_BATCH, 64_000).fitting_gradients == rounds(100, 64_000).fitting_gradients


def test_many_chains_of_a_large_network_still_keep_two_draws_each():
    assert thinned_to_fit(sampler_for(40_000), model(784, 320, 1), chains=32).draws == 2
