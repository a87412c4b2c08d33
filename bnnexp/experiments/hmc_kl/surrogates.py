"""Made-up chains that keep some properties of a real one and lose the property under test."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from bnnexp.numerics.gaussian import Floats


def distinct_states(draws: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """The states (states, dims) that a chain moved to, and for how many draws rejections held it at each."""
    starts = np.flatnonzero(np.append(True, (draws[1:] != draws[:-1]).any(axis=1)))
    return draws[starts], np.diff(starts, append=len(draws))


def unlinked(draws: Floats, rng: np.random.Generator) -> Floats:
    """A chain with the rejections and each coordinate's spectrum of (draws, dims), and no correlations.

    Each cosine of each coordinate's path through the distinct states gets a random sign. Cosines suit a slow
    trace: Fourier's waves, like a rotation of it, would add the jump from its end to its start.
    """
    states, stays = distinct_states(draws)
    cosines = fft.dct(states, axis=0)
    cosines[1:] *= rng.choice([-1.0, 1.0], cosines[1:].shape)
    return fft.idct(cosines, axis=0).repeat(stays, axis=0)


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
