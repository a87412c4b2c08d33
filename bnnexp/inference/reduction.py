"""A large network's draws, reduced as they come, so that memory does not grow with weights times draws.

Its posterior keeps only the `draws` that a saved model needs. Further arrays hold what all draws gave, with
a first axis for the chains: the quantities by which mixing is judged, and the predictions in any regions.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.inference.convergence import monitored
from bnnexp.inference.posterior import Posterior
from bnnexp.inference.regions import Regions
from bnnexp.numerics.clock import off_the_clock
from bnnexp.numerics.mcmc.settings import spaced_places
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.prediction import Prediction
from bnnexp.runner.unit import Arrays

DRAWS = 4000  # of a method that can give as many as it likes
# A large network keeps so many numbers of its draws, but no fewer draws than this.
KEPT_VALUES, LEAST_KEPT = 10**7, 160
BLOCK_VALUES = 2**22  # of the draws that are reduced together
# The names of the further arrays start with these.
MONITORED, PREDICTED = "monitored.", "predicted."


def kept_draws(model: Model) -> int:
    """Of all the chains of a large network together, or of a method without chains."""
    return max(LEAST_KEPT, KEPT_VALUES // model.size) if model.network.large else DRAWS


def _block_length(model: Model) -> int:
    return max(1, BLOCK_VALUES // model.size)


def _named(arrays: Mapping[str, NDArray[Any]], *starts: str) -> Arrays:
    return {name: array for name, array in arrays.items() if name.startswith(starts)}


def _stored_predictions(model: Model, arrays: Mapping[str, NDArray[Any]]) -> dict[str, Prediction]:
    regions = dict.fromkeys(name.split(".")[1] for name in _named(arrays, PREDICTED))
    return {own: model.likelihood.prediction.from_arrays(arrays, f"{PREDICTED}{own}.") for own in regions}


class RunningPredictions:
    """Those of all the draws so far, in each region. Without regions it does nothing."""

    def __init__(self, model: Model, regions: Regions | None) -> None:
        self._model, self._regions = model, regions
        self.count, self.found = 0, dict[str, Prediction]()

    @off_the_clock()
    def add(self, draws: NDArray[np.floating]) -> None:
        new = self._regions.predictions(Posterior(self._model, {"draws": draws})) if self._regions else {}
        for region, old in self.found.items():
            new[region] = old.mixture([old, new[region]], [self.count, len(draws)])
        self.count, self.found = self.count + len(draws), new

    def arrays(self) -> Arrays:
        each = (own.arrays(f"{PREDICTED}{region}.") for region, own in self.found.items())
        return {name: array for arrays in each for name, array in arrays.items()}


def drawn(model: Model, draw: Callable[[int], NDArray[np.floating]], regions: Regions | None) -> Arrays:
    """A posterior's arrays, from a function that gives so many fresh draws of the weights."""
    if not model.network.large:
        return {"draws": draw(DRAWS)}
    kept = np.empty((kept_draws(model), model.network.size + model.likelihood.size), np.float32)
    running, total = RunningPredictions(model, regions), DRAWS if regions else len(kept)
    for start in range(0, total, _block_length(model)):
        with off_the_clock():
            block = draw(min(_block_length(model), total - start))
        kept[start : start + len(block)] = block[: max(0, len(kept) - start)]
        running.add(block)
    return {"draws": kept} | {name: array[None] for name, array in running.arrays().items()}


class ChainReduction:
    """The `Observer` of a large network's chain, which takes every `thin`-th transition."""

    def __init__(self, model: Model, watched: NDArray[Any], regions: Regions | None, thin: int = 1) -> None:
        self._model, self._running, self._thin = model, RunningPredictions(model, regions), thin
        self._watched = {"watched": watched} | ({"away": regions.away_x} if regions else {})
        self._monitored: dict[str, list[NDArray[np.float64]]] = {name: [] for name in self._watched}
        self._waiting: list[tuple[NDArray[np.float32], float]] = []

    def add(self, number: int, position: NDArray[np.float64], log_density: float) -> None:
        if number % self._thin == 0:
            self._waiting.append((position.astype(np.float32), log_density))
        if len(self._waiting) == _block_length(self._model):
            self._reduce()

    @off_the_clock()
    def _reduce(self) -> None:
        if self._waiting:
            positions, log_density = map(np.array, zip(*self._waiting, strict=True))
            self._waiting.clear()
            self._running.add(draws := self._model.weights(positions))
            for name, x in self._watched.items():
                self._monitored[name].append(monitored(self._model, draws, log_density, x))

    def checkpoint(self) -> Arrays:
        self._reduce()
        series = {MONITORED + name: np.concatenate(parts) for name, parts in self._monitored.items()}
        return series | self._running.arrays()

    def resume(self, saved: Mapping[str, Any]) -> None:
        self._monitored = {name: [saved[MONITORED + name]] for name in self._watched}
        self._running.count = len(saved[f"{MONITORED}watched"])
        self._running.found = _stored_predictions(self._model, saved)


def stacked_reductions(checkpoints: Sequence[Arrays], count: int) -> Arrays:
    """Of any that chains have. Each is monitored at so many draws, or at as many as the shortest has."""
    found = {}
    for name in _named(checkpoints[0], MONITORED, PREDICTED):
        each = [own[name] for own in checkpoints]
        if name.startswith(MONITORED):
            each = [own[spaced_places(len(own), min(count, *map(len, each)))] for own in each]
        found[name] = np.array(each)
    return found


def monitored_at(posterior: Posterior, x: NDArray[Any], name: str) -> NDArray[np.float64]:
    """`monitored` for all of its draws. `name` says whether x is the `watched` rows, or those `away`."""
    arrays = posterior.arrays
    if MONITORED + name in arrays:
        return arrays[MONITORED + name]
    return monitored(posterior.model, arrays["draws"], arrays["log_density"], x)


def predictions_of(
    posterior: Posterior, regions: Regions, chains: slice | None = None
) -> dict[str, Prediction]:
    """By region, from all of the draws, or from those of some chains."""
    stored = _stored_predictions(posterior.model, posterior.arrays)
    if not stored:
        some = {"draws": posterior.arrays["draws"][chains]} if chains else {}
        return regions.predictions(replace(posterior, arrays={**posterior.arrays, **some}))
    chosen = range(len(stored["data"].mean))[chains or slice(None)]
    return {region: own.mixture([own.take(n) for n in chosen]) for region, own in stored.items()}


def predictions_of_halves(posterior: Posterior, regions: Regions) -> list[dict[str, Prediction]]:
    """Of the first half of its chains and of the second, on and away from the data."""
    half, regions = len(posterior.arrays["draws"]) // 2, replace(regions, grid_x=regions.grid_x[:0])
    return [predictions_of(posterior, regions, chains) for chains in (slice(half), slice(half, None))]


def without_reductions(posterior: Posterior) -> Posterior:
    reductions = _named(posterior.arrays, MONITORED, PREDICTED)
    return replace(posterior, arrays={n: own for n, own in posterior.arrays.items() if n not in reductions})
