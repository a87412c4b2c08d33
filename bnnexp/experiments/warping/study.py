"""The units that measure a fitted case, on functions and weights that took no part in the fit."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np

from bnnexp.experiments.warping.measures import FunctionDistances, WeightShapes, rescaled
from bnnexp.numerics.gaussian import Floats, Gaussian
from bnnexp.numerics.kernel.normals import normals
from bnnexp.numerics.target import outputs_of
from bnnexp.runner.unit import Arrays
from bnnexp.warping.cases import Case, hypernetwork_of, priors_of
from bnnexp.warping.primary import Primary
from bnnexp.warping.processes import Curves, GaussianProcess

SHOWN_FUNCTIONS = 5
SHOWN_LINES = 40  # five of them can all slope one way
SHOWN_WEIGHTS = 3
# The share of weights that a test flags grows with the draws, so they are the same at every real budget.
TESTED_DRAWS = 2000
# N(0, I) sees the raw inputs, and beyond this size its values need double precision.
SINGLE_PRECISION_INPUTS = 100


@dataclass(frozen=True)
class Study:
    case: Case
    held_out: Curves | None = None  # curves to compare with, in place of the case's own target
    setting: str = field(default="", compare=False)  # its name, if it is a listed one and not the run's own


def _functions(primary: Primary, weights: np.ndarray, x: Floats) -> Floats:
    """`primary(weights, x)`, by the compiled kernel if the weights are in its single precision."""
    if weights.dtype != np.float32:
        return primary(weights, x)
    outputs = outputs_of(primary.architecture, weights, primary.inputs(x))[..., 0]
    return primary.y_centre + primary.y_scale * outputs.astype(np.float64)


def _networks(case: Case, fit: Arrays, target: Gaussian) -> Iterator[tuple[str, Primary, np.ndarray]]:
    """Each prior's name, network and sampled weights, the controls first."""
    standard, rng = Primary(case.architecture), case.rng("standard")
    weights = normals(rng, case.draws + case.draws // 4, case.architecture.size)
    if np.abs(case.x).max() > SINGLE_PRECISION_INPUTS:
        weights = weights.astype(np.float64)
    weights, others = np.split(weights, [case.draws])
    yield "standard", standard, weights
    yield "rescaled", rescaled(standard, _functions(standard, others, case.x), target), weights
    for name, prior in priors_of(case, fit).items():
        yield name, prior.primary, prior.sample(case.draws, case.seed_for(f"{name} draws")).astype(np.float32)


def _period_correlation(case: Case, primary: Primary, weights: np.ndarray) -> float:
    """Of values one period apart, averaged over the interval."""
    if not isinstance(case.target, GaussianProcess) or case.target.name != "periodic":
        return np.nan
    (low, high), period = case.interval, case.target.kernel.period
    if high - low < period:
        return np.nan
    x = np.linspace(low, high - period, 10)
    values = _functions(primary, weights, np.append(x, x + period))
    return float(np.diag(np.corrcoef(values.T), len(x)).mean())


def _weight_arrays(case: Case, weights: np.ndarray) -> dict[str, Any]:
    rng, shapes = case.rng("weights"), WeightShapes.of(weights)
    control = WeightShapes.of(rng.standard_normal((len(weights), min(weights.shape[1], 500))))
    # Some at random and the least unimodal, for histograms; then an adjacent pair at random.
    chosen = rng.choice(weights.shape[1], min(SHOWN_WEIGHTS, weights.shape[1]), replace=False)
    least_unimodal = np.nan_to_num(shapes.multimodal_p, nan=2.0).argmin()
    adjacent = rng.integers(weights.shape[1] - 1) + np.arange(2)
    shown = np.concatenate([np.sort(chosen), [least_unimodal], adjacent])
    summary = shapes.summary()
    return {
        "shapes": np.array(astuple(shapes)),
        "summary_names": list(summary),
        "summaries": [list(summary.values()), list(control.summary().values())],
        "tested_draws": len(weights),
        "shown_weights": shown,
        "weight_draws": weights[:, shown],
    }


def _drawings(case: Case, functions: dict[str, Floats], shown: int = SHOWN_FUNCTIONS) -> dict[str, Any]:
    point = case.rng("marginal").integers(len(case.x))
    return {
        "sources": list(functions),
        "functions": [values[:shown] for values in functions.values()],
        "covariances": [Gaussian.fit(values).covariance for values in functions.values()],
        "marginal_x": case.x[point],
        "marginals": [values[:TESTED_DRAWS, point] for values in functions.values()],
    }


def study_case(study: Study, fit: Arrays) -> dict[str, Any]:
    """Measures of the target's own samples, the hypernetwork's fits and every prior; and what is drawn."""
    case, rng = study.case, study.case.rng("study")
    reference, hypernetwork = study.held_out or case.target, hypernetwork_of(case, fit)
    target, examples = reference.moments(case.x), reference.sampler(case.x)(case.draws, rng)
    seen = hypernetwork.functions
    values = reference.sampler(seen.x)(case.draws, rng)
    weights = hypernetwork.fit(values, rng)
    functions = {
        "target": values[:, :: seen.stride],
        "reconstruction": _functions(seen.primary, weights, case.x),
    }
    mse = np.square(functions["reconstruction"] - functions["target"]).mean()
    periodic = [np.nan, _period_correlation(case, seen.primary, weights)]
    for name, primary, draws in _networks(case, fit, case.target.moments(case.x)):
        functions[name] = _functions(primary, draws, case.x)
        periodic.append(_period_correlation(case, primary, draws))
    result = _drawings(case, functions)
    if study.held_out:
        # The floor is then what the fitted curves themselves reach.
        functions["target"] = case.target.sampler(case.x)(case.draws, rng)
    else:
        result |= _weight_arrays(case, weights[: min(TESTED_DRAWS, case.distinct)])
    distances = [
        astuple(FunctionDistances.of(f, target, examples, case.seed_for("slices")))
        for f in functions.values()
    ]
    relative_mse = mse / target.mean_variance
    return result | {"distances": distances, "periodic": periodic, "mse": mse, "relative_mse": relative_mse}


def check_linear(case: Case, fit: Arrays) -> dict[str, Any]:
    """The paper's prior for a network with no hidden layer, as lines in the target's units."""
    prior, rng = priors_of(case, fit)["diagonal"], case.rng("study")
    weights = prior.sample(case.draws, case.seed_for("draws"))
    # The inputs' grid is centred on 0, so the MLP's bias is the line's.
    scale = np.array([1 / prior.primary.x_scale, 1.0]) * prior.primary.y_scale
    functions = {
        "target": case.target.sampler(case.x)(case.draws, rng),
        "diagonal": prior.primary(weights, case.x),
    }
    return _drawings(case, functions, SHOWN_LINES) | {
        "mean": prior.mean * scale + [0.0, prior.primary.y_centre],
        "sd": prior.density.sd * scale,
        "slopes": weights[:TESTED_DRAWS, 0] * scale[0],
    }
