"""Made-up chains that keep some properties of a real one and lose the property under test."""

import numpy as np
from scipy import fft

from bnnexp.numerics.gaussian import Floats


def shifted_apart(draws: Floats, rng: np.random.Generator) -> Floats:
    """(draws, dims) with each coordinate's trace rotated by its own random offset.

    Every marginal and nearly all autocorrelation stay; the links between coordinates go.
    """
    count, dims = draws.shape
    # Two coordinates with one offset would keep their correlation, so offsets repeat only when they must.
    offsets = np.resize(rng.permutation(count), dims)
    return np.array([np.roll(trace, offset) for trace, offset in zip(draws.T, offsets, strict=True)]).T


def matched_gaussian(draws: Floats, rng: np.random.Generator) -> Floats:
    """A unimodal Gaussian chain with the mean, covariance and autocorrelations of (draws, dims).

    Each frequency is turned by a random phase, the same in every coordinate, so all cross-spectra stay.
    """
    count = len(draws)
    spectrum = fft.rfft(draws, axis=0)
    # The mean and, for an even count, the highest frequency are real and have no phase to turn.
    turned = spectrum[1 : (count + 1) // 2]
    turned *= np.exp(2j * np.pi * rng.random((len(turned), 1)))
    return fft.irfft(spectrum, count, axis=0)
