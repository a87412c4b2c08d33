"""How each inference method is named and drawn, in every sentence and figure."""

from typing import NamedTuple

from bnnexp.report.style import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION


class Look(NamedTuple):
    label: str
    colour: str
    marker: str


LOOKS = {
    "nuts": Look("NUTS", "black", "^"),
    "meanfield": Look("mean-field", VERMILION, "o"),
    "full": Look("full covariance", BLUE, "s"),
    "low_rank": Look("low-rank covariance", SKY, "p"),
    "laplace": Look("Laplace", PURPLE, "v"),
    "ensemble": Look("deep ensemble", ORANGE, "P"),
    "langevin": Look("Langevin", GREEN, "D"),
    "prior": Look("the prior", GREY, "x"),
    "yours": Look("your method", GREY, "*"),
}


def look_of(method: str) -> Look:
    """A method that has no row yet goes by its name."""
    return LOOKS.get(method, Look(method, GREY, "X"))
