"""The priors and points that a config names, checked against each other before any work."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np
from scipy import stats

from bnnexp.data.prior_files import load_prior
from bnnexp.data.table.reader import read_table
from bnnexp.errors import UserError
from bnnexp.experiments.prior_transfer.config import MAX_POINTS, PriorName
from bnnexp.experiments.prior_transfer.inference import linear_form
from bnnexp.experiments.prior_transfer.measures import target_sd
from bnnexp.experiments.prior_transfer.points import Points, points_of
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model import Architecture
from bnnexp.numerics.priors.prior import Prior
from bnnexp.numerics.targets import GaussianProcess
from bnnexp.shared_units.rows import Row, paper_row

if TYPE_CHECKING:
    from bnnexp.experiments.prior_transfer.config import Config

GRID_POINTS = 100
DEFAULT_NOISE, LEAST_NOISE, MOST_NOISE = 0.1, 1e-3, 1e3  # in the target's standard deviations
OVERHANG = 0.1  # of the interval: how far outside it a point may lie
FULL_RANK = 64  # at most, of a row's full prior
OWN_PRIOR = "fit one with experiment=warping and pass it as prior.path"


@dataclass(frozen=True, eq=False)
class Subject:
    """One prior for a GP: saved, or still to be fitted with its row."""

    source: Prior | Row
    prior: str
    target: GaussianProcess
    architecture: Architecture
    coordinates: int  # of z

    @property
    def row(self) -> str:
        return f"{self.architecture.activation}_{self.target.name}"

    @property
    def grid(self) -> Floats:
        return np.linspace(*self.source.interval, GRID_POINTS)


def _saved(path: str) -> Subject:
    prior, file = load_prior(path), Path(path).name
    if not isinstance(prior.target, GaussianProcess):
        raise UserError(
            f"prior.path: {file} imitates {prior.target.name}, which has no exact posterior to compare with. "
            "Give a prior for a GP; to condition this one, use bnnexp.load_prior with bnnexp.sample."
        )
    if len(prior.density.shares) > 1:
        raise UserError(
            f"prior.path: {file} is a mixture, which is not of the form w = μ + Az. "
            "Give the low_rank or the full prior of its row."
        )
    coordinates = linear_form(prior).factor.shape[-1]
    return Subject(prior, prior.name, prior.target, prior.primary.architecture, coordinates)


def subjects_of(config: "Config") -> tuple[list[Subject], list[str]]:
    """The priors in a fixed order, and notes on them."""
    if config.prior.path is not None:
        saved = _saved(config.prior.path)
        low, high = saved.source.interval
        return [saved], [f"The prior is the saved one: {saved.prior}, of {saved.row} on [{low:g}, {high:g}]."]
    subjects = []
    for name in sorted(config.row):
        row = paper_row(name, config.budget, config.seed, config.device)
        assert isinstance(row.target, GaussianProcess)
        for prior in (prior for prior in get_args(PriorName) if prior in config.prior.name):
            coordinates = {"low_rank": row.rank, "full": FULL_RANK}.get(prior, row.architecture.size)
            subjects.append(Subject(row, prior, row.target, row.architecture, coordinates))
    return subjects, []


def noise_for(subject: Subject, noise: float | None) -> float:
    scale = target_sd(subject.target, subject.grid)
    if noise is None:
        return DEFAULT_NOISE * scale
    if not LEAST_NOISE * scale <= noise <= MOST_NOISE * scale:
        raise UserError(
            f"noise={noise:g} is out of scale with the target's standard deviation of {scale:g}. "
            f"Give from {LEAST_NOISE * scale:g} to {MOST_NOISE * scale:g}, in the target's own units."
        )
    return noise


def users_points(config: "Config") -> tuple[Points, str, list[str]]:
    """The points of data.path, the file's checksum, and notes on what was read."""
    keys = config.data
    table = read_table(str(keys.path), keys.options("data"))
    points, notes = points_of(table, keys.x, keys.y)
    if len(points) > MAX_POINTS:
        raise UserError(
            f"{table.file} has {len(points):,} points, and prior_transfer takes at most {MAX_POINTS}: "
            "with more, the prior hardly matters. Give a subset."
        )
    return points, table.sha256, notes


def check_points(points: Points, subject: Subject, noise: float | None) -> list[str]:
    """Refuses points that the prior says nothing of, and warns of those that it finds improbable."""
    (low, high), warnings = subject.source.interval, []
    beyond = np.maximum(low - points.x, points.x - high)
    place = f"the prior's interval [{low:g}, {high:g}]"
    if beyond.max() > OVERHANG * (high - low):
        raise UserError(
            f"data.path: x = {points.x[beyond.argmax()]:g} is far outside {place}. "
            f"Rescale x or, for a prior on your interval, {OWN_PRIOR}."
        )
    if outside := (beyond > 0).sum():
        warnings.append(f"Warning: points outside {place}, where it does not follow its target: {outside}.")
    prior, sd = subject.target.moments(points.x), noise_for(subject, noise)
    errors = points.y - prior.mean
    scores = np.abs(errors) / np.hypot(prior.sd, sd)
    if scores.max() > 20:
        raise UserError(
            f"data.path: y = {points.y[scores.argmax()]:g} is {scores.max():.3g} standard deviations from "
            f"the target's mean. Rescale y or, for a prior on your scale, {OWN_PRIOR}."
        )
    surprise = errors @ np.linalg.solve(prior.covariance + sd**2 * np.eye(len(points)), errors)
    if stats.chi2.sf(surprise, len(points)) < 1e-6:
        warnings.append(
            f"Warning: the points are improbable under the target of {subject.row} with noise={sd:g}, so "
            "even its exact posterior fits them badly. Raise noise, or choose another target."
        )
    return warnings
