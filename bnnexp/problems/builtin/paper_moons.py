"""The rows of `moons`, under the depth paper's prior N(0, 1)."""

from bnnexp.problems.builtin import moons
from bnnexp.problems.problem import Problem

PROBLEM = Problem(
    "paper_moons", "moons, the paper's prior", moons.PROBLEM.split, {"prior": "unit", "prior_scale": 1.0}
)
