"""The settings that the paper leaves open, and the values of them at which its claims are judged.

The authors' are those of github.com/danielflamshep/gpbnn at commit 25ce4e5 (hypernn_gp.py, util.py).
"""

from dataclasses import replace

import numpy as np

from bnnexp.warping.cases import PAPER_CASES, SMOKE_STEPS, Case, paper_case
from bnnexp.warping.covariance_functions import CovarianceFunction
from bnnexp.warping.hypernetwork import HyperTraining
from bnnexp.warping.processes import Curves, GaussianProcess

# Of two hidden layers: our default, a narrow one, and the widest such network in the authors' history.
WIDTHS = (20, 8, 30)
OWN = "this run's own settings"  # where they are none of those listed
AUTHORS = "the settings of the authors' code"
AUTHORS_SIZES, AUTHORS_STEPS = (1, 50, 1), 200
AUTHORS_PERIODIC = CovarianceFunction("periodic", scale=0.5**0.5, lengthscale=5.0, period=25.0)


def as_authors(case: Case) -> Case:
    """Their code draws the inputs once at random, and its "sigmoid" is a bump."""
    if case.architecture.activation == "sigmoid":
        case = replace(case, architecture=replace(case.architecture, activation="bump"))
    if isinstance(case.target, Curves):
        return case
    return replace(case, x=np.sort(case.rng("inputs").uniform(*case.interval, len(case.x))))


def paper_name(case: str) -> str:
    """A case's name as the paper has it, whichever function stands for its sigmoid."""
    return case.replace("bump", "sigmoid")


def listed_cases(budget: str, seed: int, device: str) -> dict[str, list[Case]]:
    """The paper's four cases at each setting, as the keys `width` and `preset` would give them."""

    def sized(case: Case, sizes: tuple[int, ...]) -> Case:
        return replace(case, architecture=replace(case.architecture, sizes=sizes))

    def theirs(case: Case) -> Case:
        training = HyperTraining(SMOKE_STEPS if budget == "smoke" else AUTHORS_STEPS, 0.0, authors=True)
        target = GaussianProcess(AUTHORS_PERIODIC) if case.target.name == "periodic" else case.target
        return replace(sized(case, AUTHORS_SIZES), training=training, target=target)

    cases = [paper_case(name, budget, seed, device) for name in PAPER_CASES]
    by_width = {f"width {width}": [sized(case, (1, width, width, 1)) for case in cases] for width in WIDTHS}
    return by_width | {AUTHORS: list(map(theirs, cases))}
