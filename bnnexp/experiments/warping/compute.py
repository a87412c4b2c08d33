"""From the keys to cases, and from cases to units."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bnnexp.claims import MIN_REPEATS
from bnnexp.errors import UserError
from bnnexp.experiments.warping.curves.reader import LEAST_POINTS, read_curves
from bnnexp.experiments.warping.pairs import PairComparison, compare_pairs
from bnnexp.experiments.warping.settings import AUTHORS_PERIODIC, OWN, as_authors, listed_cases
from bnnexp.experiments.warping.study import Study, check_linear, study_case
from bnnexp.numerics.gaussian import Floats
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.seeds import digest, seed_from
from bnnexp.runner.unit import Plan, Unit
from bnnexp.warping.cases import INTERVAL, PAPER_CASES, POINTS, Case, case_unit
from bnnexp.warping.covariance_functions import PERIODIC, CovarianceFunction
from bnnexp.warping.hypernetwork import HyperTraining
from bnnexp.warping.processes import AbsoluteValues, Curves, GaussianProcess, Process

if TYPE_CHECKING:
    from bnnexp.experiments.warping.config import Config

CURVE_POINTS = 100
LEAKY_SLOPE = 0.1
HELD_OUT = 0.25


def _target(config: "Config", kind: str, x: Floats) -> Process:
    keys = config.target
    if kind == "abs":
        return AbsoluteValues(float(x[0]), float(x[-1]), keys.scale or 1.0, keys.mean or 0.0)
    kernel = CovarianceFunction(kind)  # type: ignore[arg-type]
    if kind == "periodic":
        kernel = AUTHORS_PERIODIC if config.preset == "authors" else PERIODIC
    names = "scale", "lengthscale", "period", "alpha", "nu"
    given: dict[str, Any] = {key: float(value) for key, value in keys if key in names and value is not None}
    return GaussianProcess(replace(kernel, **given), keys.mean or 0.0)


def _case(config: "Config", activation: str, target: Process, x: Floats) -> Case:
    slope = LEAKY_SLOPE if activation == "leaky" else 0.0
    architecture = Perceptron((1, *[config.width] * config.depth, 1), activation, slope)
    training = HyperTraining(config.steps, config.penalty, config.inputs, config.preset == "authors")
    return Case(architecture, target, x, training, config.seed, config.device, config.rank, config.components)


def _repeats(config: "Config", case: Case) -> list[Case]:
    cases = [replace(case, repeat=repeat) for repeat in range(config.repeats)]
    return list(map(as_authors, cases)) if case.training.authors else cases


def _study(case: Case, held_out: Curves | None = None, setting: str = "") -> Unit:
    fit = case_unit(case)
    label = f"measure {f'{case.name} held out' if held_out else case.label}"
    return Unit(study_case, Study(case, held_out, setting), label, fit.seconds / 4, 3 * fit.memory, (fit,))


def _studies(config: "Config", case: Case) -> list[Unit]:
    """The fits are listed too, since their priors are saved."""
    studies = list(map(_study, _repeats(config, case)))
    return [*studies[0].needs, *studies]


def _cases(config: "Config") -> list[Case]:
    x = np.linspace(*(config.interval or INTERVAL), config.points or POINTS)
    names = [f"{config.activation or 'tanh'}_{config.kind}"] if config.kind else PAPER_CASES
    pairs = (name.split("_", 1) for name in names)
    return [_case(config, activation, _target(config, kind, x), x) for activation, kind in pairs]


def settings_of(config: "Config") -> tuple[str, dict[str, list[Case]]]:
    """For a run of the paper's cases: the name of its own setting, and the cases of each other listed one."""
    listed, own = listed_cases(config.budget, config.seed, config.device), digest(_cases(config))
    name = next((name for name, cases in listed.items() if digest(cases) == own), OWN)
    return name, {other: cases for other, cases in listed.items() if other != name}


def _other_settings(config: "Config") -> list[Unit]:
    """Only the claims read these, and they need their repeats."""
    if config.repeats < MIN_REPEATS:
        return []
    return [
        _study(replace(repeat, diagonal_only=True), setting=setting)
        for setting, cases in settings_of(config)[1].items()
        for case in cases
        for repeat in _repeats(config, case)
    ]


def _coarse_grid(target: Process, x: Floats) -> list[str]:
    """A function that turns between two grid points could be missed with no sign in any measure."""
    if not isinstance(target, GaussianProcess) or target.name == "linear":
        return []
    kernel, spacing = target.kernel, x[1] - x[0]
    length = kernel.lengthscale
    if kernel.name == "periodic":
        length = min(length, 1.0) * kernel.period / (2 * np.pi)
    if spacing <= length:
        return []
    return [
        f"The {target.name} target changes over {length:.2g} in x, and the grid's points are {spacing:.2g} "
        "apart, so no measure sees what happens between them. Raise points, or narrow interval."
    ]


def _one_input(config: "Config") -> list[str]:
    """`interval=[[a,b],[c,d]]` looks like a box, but is a sweep: each plan sees one of its intervals."""
    if not config.interval:
        return []
    low, high = config.interval
    return [
        f"The network has one input, here on [{low:g}, {high:g}]. A list of intervals gives a prior for each "
        "different one, and never a prior over several inputs."
    ]


def _plan_curves(config: "Config") -> Plan:
    keys = config.target
    read = read_curves(str(keys.path), keys.options("target"), keys.layout, keys.x, keys.grid)
    x, notes = read.curves.x, [f"{read.file}: {note}" for note in read.notes]
    if config.interval:
        x = x[(config.interval[0] <= x) & (x <= config.interval[1])]
    if len(x) < LEAST_POINTS:
        raise UserError(
            f"interval holds {len(x)} of the points of {read.file}, and needs {LEAST_POINTS}. Widen it."
        )
    if len(x) > (points := config.points or CURVE_POINTS):
        notes.append(f"The fit uses {points} of the {len(x)} values of x, as the key points sets.")
        x = x[np.linspace(0, len(x) - 1, points).round().astype(int)]
    values = read.curves.at(x)
    shuffled = np.random.default_rng(seed_from(config.seed, "held out")).permutation(values)
    held_out, kept = np.split(shuffled, [max(2, round(HELD_OUT * len(values)))])
    if any((part == part[0]).all() for part in (held_out, kept)):
        raise UserError(f"Too few of the curves of {read.file} differ on the interval. Give more that do.")
    case = _case(config, config.activation or "tanh", Curves(x, values), x)
    trial = _study(_repeats(config, replace(case, target=Curves(x, kept)))[0], Curves(x, held_out))
    return Plan([*_studies(config, case), trial], {read.file: read.sha256}, [*notes, *_one_input(config)])


def _paper_checks(config: "Config") -> list[Unit]:
    """Sections 2.2 and 4.1, which keep their own networks, targets and grid."""
    x = np.linspace(*INTERVAL, POINTS)
    line = _case(config, "linear", GaussianProcess(CovarianceFunction("linear")), x)
    line = replace(line, architecture=Perceptron((1, 1), "linear"), diagonal_only=True)
    units = []
    for repeat in range(config.repeats):
        case = replace(line, repeat=repeat)
        units.append(Unit(check_linear, case, f"linear check repeat={repeat}", 0.1, needs=(case_unit(case),)))
        comparison = PairComparison(256 if config.budget == "smoke" else 8192, config.seed, repeat)
        units.append(Unit(compare_pairs, comparison, f"activations and kernels repeat={repeat}", 1.0))
    return units


def plan(config: "Config") -> Plan:
    if config.kind == "curves":
        return _plan_curves(config)
    cases = _cases(config)
    if abs(config.target.mean or 0) > 1e10 * min(case.target.moments(case.x).sd.max() for case in cases):
        raise UserError("Beside target.mean the functions' changes would be lost to rounding. Lower it.")
    units = [unit for case in cases for unit in _studies(config, case)]
    if not config.kind:
        units += _paper_checks(config) + _other_settings(config)
    notes = dict.fromkeys(note for case in cases for note in _coarse_grid(case.target, case.x))
    return Plan(units, notes=[*notes, *_one_input(config)])
