"""The priors and points that a config names, checked against each other before any work."""

from pathlib import Path
from typing import get_args

import numpy as np
from scipy import stats

from bnnexp.data.table.cells import fold, quoted
from bnnexp.data.table.reader import Table, read_table
from bnnexp.errors import UserError
from bnnexp.experiments.prior_transfer.config import MAX_POINTS, Config, PriorName
from bnnexp.experiments.prior_transfer.fitting import TestedPrior
from bnnexp.experiments.prior_transfer.measures import target_sd
from bnnexp.experiments.prior_transfer.points import Points
from bnnexp.warping.cases import paper_case
from bnnexp.warping.prior_files import check_inside, check_scale, load_prior
from bnnexp.warping.processes import GaussianProcess

DEFAULT_NOISE, LEAST_NOISE, MOST_NOISE = 0.1, 1e-3, 1e3  # in the target's standard deviations
FULL_RANK = 64  # at most, of a case's full prior
OWN_PRIOR = "fit one with experiment=warping and pass it as prior.path"


def _saved(path: str) -> TestedPrior:
    prior, file = load_prior(path), Path(path).name
    if not isinstance(prior.target, GaussianProcess):
        raise UserError(
            f"prior.path: {file} imitates {prior.target.name}, which has no exact posterior to compare with. "
            "Give a prior for a GP; to condition this one, use bnnexp.load_prior with bnnexp.sample."
        )
    if len(prior.density.shares) > 1:
        raise UserError(
            f"prior.path: {file} is a mixture, and a fit that stayed in one component would be blamed on the "
            "prior. Give the low_rank or the full prior beside it."
        )
    coordinates = len(prior.density.as_prior().sd)
    return TestedPrior(prior, prior.name, prior.target, prior.primary.architecture, coordinates)


def priors_to_test(config: Config) -> tuple[list[TestedPrior], list[str]]:
    """The priors in a fixed order, and notes on them."""
    if config.prior.path is not None:
        saved = _saved(config.prior.path)
        low, high = saved.source.interval
        note = f"The prior is the saved one: {saved.prior}, of {saved.case} on [{low:g}, {high:g}]."
        return [saved], [note]
    priors = []
    for name in sorted(config.row):
        case = paper_case(name, config.budget, config.seed, config.device)
        assert isinstance(case.target, GaussianProcess)
        for prior in (prior for prior in get_args(PriorName) if prior in config.prior.name):
            coordinates = {"low_rank": case.rank, "full": FULL_RANK}.get(prior, case.architecture.size)
            priors.append(TestedPrior(case, prior, case.target, case.architecture, coordinates))
    return priors, []


def noise_for(tested: TestedPrior, noise: float | None) -> float:
    scale = target_sd(tested.target, tested.grid)
    if noise is None:
        return DEFAULT_NOISE * scale
    if not LEAST_NOISE * scale <= noise <= MOST_NOISE * scale:
        raise UserError(
            f"noise={noise:g} is out of scale with the target's standard deviation of {scale:g}. "
            f"Give from {LEAST_NOISE * scale:g} to {MOST_NOISE * scale:g}, in the target's own units."
        )
    return noise


def _columns(table: Table, x: str | None, y: str | None) -> tuple[int, int]:
    """As the keys say; or the columns named x and y; or, of just two, the first and the second."""
    if len(table.columns) < 2:
        raise UserError(
            f"{table.file} has one column, and a point needs two. Give the input, then the value."
        )
    found = {key: table.find(name, f"data.{key}") for key, name in (("x", x), ("y", y)) if name is not None}
    for column, name in enumerate(map(fold, table.names)):
        if name in ("x", "y") and column not in found.values():
            found.setdefault(name, column)
    missing = [key for key in "xy" if key not in found]
    rest = [column for column in range(len(table.columns)) if column not in found.values()]
    if missing and len(rest) != len(missing):
        keys = " and ".join(f"data.{key}" for key in missing)
        raise UserError(
            f"{table.file} has {len(table.columns)} columns. Choose with {keys}, by name or number."
        )
    found.update(zip(missing, rest, strict=False))
    if found["x"] == found["y"]:
        raise UserError(f"data.x and data.y are both {quoted(table.names[found['x']])}. Give two columns.")
    return found["x"], found["y"]


def _points_of(table: Table, x: str | None, y: str | None) -> tuple[Points, list[str]]:
    """The complete rows, sorted so that their order in the file changes nothing, and what was read."""
    columns = _columns(table, x, y)
    values = table.matrix(columns, missing=True)
    complete = values[~np.isnan(values).any(axis=1)]
    x_name, y_name = (quoted(table.names[column]) for column in columns)
    if not len(complete):
        raise UserError(f"No row of {table.file} has both {x_name} and {y_name}. Fill them in.")
    notes = [*table.notes, f"Points read: {len(complete):,}, with x from {x_name} and y from {y_name}."]
    if unused := [quoted(name) for column, name in enumerate(table.names) if column not in columns]:
        notes.append(f"Columns left out: {', '.join(unused)}.")
    if dropped := len(values) - len(complete):
        notes.append(f"Rows left out for a missing cell: {dropped:,}.")
    increasing = (complete[1:] > complete[:-1]).all(axis=0)
    if x is None and y is None and len(complete) > 4 and increasing.tolist() == [False, True]:
        notes.append(f"Warning: the rows are in the order of {y_name}. If that is the input, set data.x.")
    points = Points(complete[:, 0], complete[:, 1])
    return points.take(np.lexsort((points.y, points.x))), [f"{table.file}: {note}" for note in notes]


def users_points(config: Config) -> tuple[Points, str, list[str]]:
    """The points of data.path, the file's checksum, and notes on what was read."""
    keys = config.data
    table = read_table(str(keys.path), keys.options("data"))
    points, notes = _points_of(table, keys.x, keys.y)
    if len(points) > MAX_POINTS:
        raise UserError(
            f"{table.file} has {len(points):,} points, and prior_transfer takes at most {MAX_POINTS}: "
            "with more, the prior hardly matters. Give a subset."
        )
    return points, table.sha256, notes


def check_points(points: Points, tested: TestedPrior, noise: float | None) -> list[str]:
    """Refuses points that the prior says nothing of, and warns of those that it finds improbable."""
    warnings = check_inside(tested.source.interval, points.x, "data.path: x", OWN_PRIOR)
    prior, sd = tested.target.moments(points.x), noise_for(tested, noise)
    errors = points.y - prior.mean
    with np.errstate(over="ignore"):
        check_scale(points.y, np.abs(errors) / np.hypot(prior.sd, sd), "data.path: y", OWN_PRIOR)
    surprise = errors @ np.linalg.solve(prior.covariance + sd**2 * np.eye(len(points)), errors)
    if stats.chi2.sf(surprise, len(points)) < 1e-6:
        warnings.append(
            f"Warning: the points are improbable under the target of {tested.case} with noise={sd:g}, so "
            "even its exact posterior fits them badly. Raise noise, or choose another target."
        )
    return warnings
