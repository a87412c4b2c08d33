"""Section 2.2: how nearly a wide layer of each activation gives the functions of each kernel.

The paper does not say under which prior. So the kernels are fixed, and each activation may take the best of
a few mean-field priors for each, paired with it or not.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import torch
from scipy.optimize import nnls
from scipy.special import ndtri
from scipy.stats import qmc

from bnnexp.experiments.warping.measures import covariance_error
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.perceptron import ACTIVATIONS
from bnnexp.numerics.seeds import seed_from
from bnnexp.warping.covariance_functions import PERIODIC, CovarianceFunction
from bnnexp.warping.processes import GaussianProcess

X = np.linspace(-10, 10, 100)
SHOWN_FUNCTIONS = 4
# Of the RBF and rational quadratic kernels: the three in the authors' code. The first is drawn.
LENGTHSCALES = (2.0, 1.0, 5.0)


@dataclass(frozen=True)
class Pair:
    property: str
    activation: str
    formula: str
    kernel: CovarianceFunction
    kernel_formula: str
    unit: str  # a(z) is this activation of the MLP at gain · z
    gain: float = 1.0


QUADRATIC = CovarianceFunction("rational_quadratic")
PAIRS = (
    Pair("smoothness", "rbf", "exp(−z²)", CovarianceFunction("rbf"), "exp(−d²/2ℓ²)", "rbf"),
    Pair("periodic", "sin", "sin(z)", PERIODIC, "exp(−2 sin²(π|d|/p)/ℓ²)", "sin"),
    Pair("scale variation", "tanh", "tanh(z)", QUADRATIC, "(1 + d²/2αℓ²)^(−α)", "tanh"),
    Pair("noise", "delta", "exp(−(25z)²)", CovarianceFunction("white"), "δ(x, x′)", "rbf", 25.0),
    Pair("linear", "linear", "z", CovarianceFunction("linear"), "x x′", "linear"),
    Pair("constant", "constant", "1", CovarianceFunction("constant"), "1", "rbf", 0.0),
)
# The hidden weights' mean and standard deviation, and the biases' standard deviation.
LayerPrior = tuple[float, float, float]


def _priors(lengthscale: float) -> list[LayerPrior]:
    """Beside N(0, 1) there are weights of size 1/ℓ, and at the periodic kernel's frequency."""
    weights = [(0.0, 1.0), (0.0, 1 / lengthscale), (1 / lengthscale, 0.02), (np.pi / 4, 0.02)]
    return [(*weight, bias) for weight, bias in product(weights, [0.1, 1.0, 8.0])]


def _kernel(pair: Pair, lengthscale: float) -> Floats:
    """The periodic kernel's length scale has no unit, and stays."""
    kernel = pair.kernel if pair.kernel.name == "periodic" else replace(pair.kernel, lengthscale=lengthscale)
    return kernel(X)


@dataclass(frozen=True)
class PairComparison:
    units: int  # in the hidden layer: a power of 2
    seed: int
    repeat: int


def _features(pair: Pair, prior: LayerPrior, noise: Floats) -> Floats:
    """The hidden layer over the square root of its width, (units, points), from noise (2, units, 1)."""
    weight_mean, weight_sd, bias_sd = prior
    z = pair.gain * ((weight_mean + weight_sd * noise[0]) * X.astype(np.float32) + bias_sd * noise[1])
    # Further out the bump is zero to 15 digits, and its products would be slow denormals.
    z = z.clip(-6, 6) if pair.unit == "rbf" else z
    return ACTIVATIONS[pair.unit](torch.as_tensor(z)).numpy() / len(z) ** 0.5


def _match(covariance: Floats, kernel: Floats) -> tuple[float, Floats]:
    """The error, and the variances of the output weights and bias, at which equation 7 is nearest."""
    variances, _ = nnls(np.column_stack([covariance.ravel(), np.ones(covariance.size)]), kernel.ravel())
    return covariance_error(variances[0] * covariance + variances[1], kernel), variances


def compare_pairs(comparison: PairComparison) -> dict[str, Any]:
    """`errors` is (length scales, activations, kernels).

    `functions` is (pairs, network or GP, samples, points), at the first length scale.
    """
    rng = np.random.default_rng(seed_from(comparison.seed, "pairs", comparison.repeat))
    # Equation 7 is an integral, and independent draws would leave only a few units on each narrow bump.
    noise = ndtri(qmc.Sobol(2, seed=rng).random(comparison.units).clip(1e-9)).T[..., None]
    noise = noise.astype(np.float32)  # which is far finer than the integral

    @cache
    def covariance(pair: Pair, prior: LayerPrior) -> Floats:
        features = _features(pair, prior, noise)
        return (features.T @ features).astype(np.float64)

    def errors_at(lengthscale: float) -> Floats:
        """(activations, priors, kernels)."""
        kernels, priors = [_kernel(pair, lengthscale) for pair in PAIRS], _priors(lengthscale)
        found = [_match(covariance(pair, prior), k)[0] for pair, prior, k in product(PAIRS, priors, kernels)]
        return np.reshape(found, (len(PAIRS), len(priors), len(kernels)))

    errors = np.stack([errors_at(lengthscale) for lengthscale in LENGTHSCALES])
    chosen, functions = [], []
    for index, pair in enumerate(PAIRS):
        # Rounded, so that a tie goes to the first prior on any machine.
        prior = _priors(LENGTHSCALES[0])[errors[0, index, :, index].round(9).argmin()]
        weight_sd, bias_sd = np.sqrt(_match(covariance(pair, prior), pair.kernel(X))[1])
        outputs = rng.standard_normal((SHOWN_FUNCTIONS, comparison.units)) @ _features(pair, prior, noise)
        network = weight_sd * outputs + bias_sd * rng.standard_normal((SHOWN_FUNCTIONS, 1))
        chosen.append(prior)
        functions.append([network, GaussianProcess(pair.kernel).sampler(X)(SHOWN_FUNCTIONS, rng)])
    return {"errors": errors.min(axis=2), "priors": chosen, "functions": functions}
