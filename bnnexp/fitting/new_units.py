"""How far a unit that the model has not seen may lie from its prediction.

A network can learn each training unit's own level from the features that are constant within it, and then
takes that for a law. What those features truly tell of a unit is what the other units predict of it.
"""

import zlib
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import ConfigDict
from scipy.spatial.distance import cdist
from scipy.special import stdtrit

from bnnexp.data.dataset.holdout import duplicate_groups
from bnnexp.data.dataset.loading import Dataset
from bnnexp.inference.posterior import Posterior
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.likelihood import Classification
from bnnexp.numerics.model.probe import some_rows

# One new unit in so many passes for a known one. So do that many guesses at a training unit's values.
FALSE_MATCH = 32
MOST_UNITS, MADE_UP, SETTINGS, DRAWS = 500, 200, 8, 40
BEYOND = 8
LENGTHS, RIDGES = (0.5, 1.0, 2.0, 4.0, 16.0), np.logspace(-7, 2, 19)


def _fingerprints(values: Floats) -> NDArray[np.int64]:
    """(rows, features) -> (rows,)."""
    plain = np.where(np.isnan(values), np.inf, values) + 0.0  # which turns −0 into 0
    return np.array([zlib.crc32(" ".join(map("{:.7g}".format, row)).encode()) for row in plain], np.int64)


def _kernel(x: Floats, others: Floats, length: float) -> Floats:
    return 1 + np.exp(-cdist(x, others, "sqeuclidean") / (2 * x.shape[1] * length**2))


def smoothed(x: Floats, values: Floats, new: Floats) -> tuple[float, Floats]:
    """The kernel ridge regression that best predicts a row from the others: that mean squared error, and
    its values at `new`.

    x is (rows, features) and `values` is (rows, any). Rasmussen and Williams (2006), equation 5.12.
    """
    centre, best = values.mean(axis=0), (np.inf, np.zeros_like(values), LENGTHS[0])
    for length in LENGTHS:
        sizes, directions = np.linalg.eigh(_kernel(x, x, length))
        for ridge in RIDGES:
            shrunk = directions / (sizes.clip(min=0) + ridge)
            weights = shrunk @ (directions.T @ (values - centre))
            error = float(np.mean((weights / (shrunk * directions).sum(axis=1, keepdims=True)) ** 2))
            best = (error, weights, length) if error < best[0] else best
    error, weights, length = best
    return error, centre + _kernel(new, x, length) @ weights


def _made_up(units: Floats, numeric: NDArray[np.bool_], rng: np.random.Generator) -> Floats:
    """Blends of two units each, with the numeric features' means and correlations.

    The fewer the units, the further a new one may lie beyond them.
    """
    first, second = (rng.choice(units, MADE_UP) for _ in range(2))
    centre = np.nan_to_num(units).sum(axis=0) / (~np.isnan(units)).sum(axis=0).clip(min=1)
    blend = centre + (0.8 * (first - centre) + 0.6 * (second - centre)) * (1 + BEYOND / len(units))
    return np.where(numeric & ~np.isnan(blend), blend, first)


def _levels(posterior: Posterior, x: NDArray[np.float32]) -> Floats:
    """(settings, units, inputs) -> (draws, outputs, units, settings)."""
    draws = posterior.arrays["draws"]
    few = some_rows(draws.reshape(-1, draws.shape[-1]), DRAWS)
    posterior = replace(posterior, arrays={**posterior.arrays, "draws": few})
    outputs, parameters = np.array([posterior.outputs(own) for own in x]), posterior.parameters()
    found = posterior.model.likelihood.identified(torch.tensor(outputs).double(), torch.tensor(parameters))
    return found.numpy().transpose(1, 3, 2, 0)


@dataclass(frozen=True)
class Units:
    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    features: tuple[int, ...]
    known: tuple[int, ...]  # the remainders of the training units' fingerprints
    sds: tuple[float, ...]  # of a new unit's own effect on each output

    @classmethod
    def fit(cls, data: Dataset, posterior: Posterior) -> "Units":
        """A new unit's error is that of a smooth function of the units' levels, and the network's departure
        from that function, as far as the draws do not show it. Levels are taken under a few settings of the
        other features, which are the same for all units.
        """
        features, rows, likelihood = list(data.unit_features), data.train[:, :-1], posterior.model.likelihood
        own, codes, rng = rows[:, features], data.encoding.features, np.random.default_rng(0)
        units = own[np.unique(duplicate_groups(own), return_index=True)[1]]
        known = np.sort(_fingerprints(units) % (FALSE_MATCH * len(units)))
        real = rng.permutation(units)[:MOST_UNITS]
        numeric = np.array([not (codes[n].labels or codes[n].as_code) for n in features])
        crossed = np.repeat(rng.choice(rows, (SETTINGS, 1)), len(real) + MADE_UP, axis=1)
        crossed[..., features] = np.vstack([real, _made_up(real, numeric, rng)])
        x = np.array([data.encoding.inputs(setting) for setting in crossed])
        levels, spread = _levels(posterior, x), x[0, : len(real)].std(axis=0, dtype=float)
        varies = np.ptp(x[0, : len(real)], axis=0) > 0
        at_real, at_new = np.split(x[0][:, varies] / spread[varies], [len(real)])
        sds = np.zeros(likelihood.outputs)
        for output in range(likelihood.outputs if isinstance(likelihood, Classification) else 1):
            of_real, of_new = np.split(levels[:, output], [len(real)], axis=1)
            error, smooth = smoothed(at_real, of_real.mean(axis=0), at_new)
            unshown = np.square(of_new.mean(axis=0) - smooth) - of_new.var(axis=0)
            sds[output] = np.sqrt(error + unshown.clip(min=0).mean())
        return cls(tuple(features), tuple(known.tolist()), tuple(sds.tolist()))

    def fingerprints(self, rows: Floats) -> NDArray[np.int64]:
        return _fingerprints(rows[:, list(self.features)])

    def are_new(self, rows: Floats) -> NDArray[np.bool_]:
        return ~np.isin(self.fingerprints(rows) % (FALSE_MATCH * len(self.known)), self.known)

    def effects(self, draws: int) -> Floats:
        """(draws, outputs): evenly spaced quantiles of a new unit's effect, in a fixed random order.

        They are Student's, since few units tell its size only roughly, and the smooth function uses some up.
        """
        quantiles = np.outer(stdtrit(len(self.known) / 2, (np.arange(draws) + 0.5) / draws), self.sds)
        return np.random.default_rng(0).permuted(quantiles, axis=0)
