"""The settings that the paper leaves open, and the values of them at which its claims are judged.

The authors' are those of github.com/danielflamshep/gpbnn at commit 25ce4e5 (hypernn_gp.py, util.py).
"""

from dataclasses import replace

import numpy as np

from bnnexp.numerics.warping.covariance_functions import Kernel
from bnnexp.numerics.warping.hypernet import HyperTraining
from bnnexp.numerics.warping.processes import Curves, GaussianProcess
from bnnexp.shared_units.rows import PAPER_ROWS, SMOKE_STEPS, Row, paper_row

# Of two hidden layers: our default, a narrow one, and the widest such network in the authors' history.
WIDTHS = (20, 8, 30)
AUTHORS = "the settings of the authors' code"
AUTHORS_SIZES, AUTHORS_STEPS = (1, 50, 1), 200
AUTHORS_PERIODIC = Kernel("periodic", scale=0.5**0.5, lengthscale=5.0, period=25.0)


def as_authors(row: Row) -> Row:
    """Their code draws the inputs once at random, and its "sigmoid" is a bump."""
    if row.architecture.activation == "sigmoid":
        row = replace(row, architecture=replace(row.architecture, activation="bump"))
    if isinstance(row.target, Curves):
        return row
    return replace(row, x=np.sort(row.rng("inputs").uniform(*row.interval, len(row.x))))


def paper_name(row: str) -> str:
    """A row's name as the paper has it, whichever function stands for its sigmoid."""
    return row.replace("bump", "sigmoid")


def listed_rows(budget: str, seed: int, device: str) -> dict[str, list[Row]]:
    """The paper's four rows at each setting, as the keys `width` and `preset` would give them."""

    def sized(row: Row, sizes: tuple[int, ...]) -> Row:
        return replace(row, architecture=replace(row.architecture, sizes=sizes))

    def theirs(row: Row) -> Row:
        training = HyperTraining(SMOKE_STEPS if budget == "smoke" else AUTHORS_STEPS, 0.0, authors=True)
        target = GaussianProcess(AUTHORS_PERIODIC) if row.target.name == "periodic" else row.target
        return replace(sized(row, AUTHORS_SIZES), training=training, target=target)

    rows = [paper_row(name, budget, seed, device) for name in PAPER_ROWS]
    by_width = {f"width {width}": [sized(row, (1, width, width, 1)) for row in rows] for width in WIDTHS}
    return by_width | {AUTHORS: list(map(theirs, rows))}
