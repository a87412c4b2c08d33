"""Modes of a posterior, for `laplace` and `ensemble`.

A network's joint mode with a learned noise interpolates its rows, since the noise there is the training
error. So that noise is set by cross-validation, and the weights take their mode under it.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.convergence import elbo_reason
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.rounds import Rounds, Start, Trained
from bnnexp.numerics.model.likelihood import FixedNoise, LearnedNoise, Regression
from bnnexp.numerics.seeds import seed_from
from bnnexp.reasons import Reason
from bnnexp.runner.unit import Arrays

FOLDS, PASSES = 4, 3
# For values of about unit variance. From a larger start, a fit could take all of the signal for noise.
FIRST_NOISE, LEAST_NOISE = 0.1, 1e-3
RANDOM = Start(None, 0.0)


class ModeSearch(Rounds):
    """A point's ELBO is its log density."""

    covariance, elbo_draws = "point", 1

    def samples(self, batch: int) -> int:
        return 1

    def offsets(self, fit: Trained, count: int, rng: np.random.Generator) -> NDArray[np.float32]:
        return np.zeros((count, len(fit.mean)), np.float32)

    def draws(self, fit: Trained) -> Arrays:
        return {"draws": self.target.model.weights(fit.mean[None])}

    def judged(self, fit: Trained, nested_elbo: float) -> tuple[dict[str, float], Reason | None]:
        reason, likelihood = elbo_reason(self.target, fit.elbo, fit.change), self.target.model.likelihood
        noise_by_row = isinstance(likelihood, Regression) and likelihood.outputs > 1
        return {}, reason and reason.given(of="mode_search", noise_by_row=noise_by_row)


def _under(rounds: ModeSearch, noise: float) -> ModeSearch:
    model = replace(rounds.target.model, likelihood=FixedNoise(noise))
    return replace(rounds, target=replace(rounds.target, model=model))


def _held_out_noise(rounds: ModeSearch, seed: int) -> tuple[float, int]:
    """The noise under which modes err by as much on rows that they did not see, and its cost in gradients."""
    target, rng = rounds.target, np.random.default_rng(seed_from(seed, "folds"))
    folds = rng.permutation(target.rows)[: target.rows // FOLDS * FOLDS].reshape(FOLDS, -1)
    kept = np.array([np.setdiff1d(np.arange(target.rows), fold) for fold in folds])
    two_rounds = replace(rounds.training, steps=3 * rounds.first_steps)
    others = ModeSearch(replace(target, x=target.x[kept], y=target.y[kept]), two_rounds)
    noise, seeds = FIRST_NOISE, [[seed_from(seed, "fold", n)] for n in range(FOLDS)]
    for _ in range(PASSES):
        found = zip(_under(others, noise).fit(seeds, RANDOM), folds, strict=True)
        errors = [mode.outputs(target.x[fold])[0, :, 0] - target.y[fold] for mode, fold in found]
        noise = float(np.fmax(np.sqrt(np.mean(np.square(errors))), LEAST_NOISE))
    return noise, PASSES * (FOLDS - 1) * rounds.gradients(two_rounds.steps)


def modes(rounds: ModeSearch, seeds: Sequence[Sequence[int]]) -> list[Posterior]:
    """As `Rounds.fit` gives them. The first also counts the gradients that chose a noise."""
    model = rounds.target.model
    if type(model.likelihood) is not LearnedNoise or model.network.linear or rounds.target.rows < FOLDS:
        return rounds.fit(seeds, RANDOM)
    noise, gradients = _held_out_noise(rounds, seeds[0][0])
    earlier = [{"gradients": 0 if index else gradients} for index in range(len(seeds))]
    found = []
    for mode in _under(rounds, noise).fit(seeds, RANDOM, earlier):
        whole = {
            name: np.insert(mode.arrays[name], mode.arrays[name].shape[-1], math.log(noise), -1)
            for name in ("draws", "mean")
        }
        found.append(replace(mode, model=model, arrays=whole))
    return found
