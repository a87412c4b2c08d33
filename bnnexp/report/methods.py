"""How each inference method is named and drawn, in every sentence and figure."""

from typing import NamedTuple

from bnnexp.report.style import BLUE, GREEN, GREY, VERMILION


class Look(NamedTuple):
    label: str
    colour: str
    marker: str


LOOKS = {
    "nuts": Look("NUTS", "black", "^"),
    "meanfield": Look("mean-field", VERMILION, "o"),
    "full": Look("full covariance", BLUE, "s"),
    "langevin": Look("Langevin", GREEN, "D"),
}


def look_of(method: str) -> Look:
    """A method that has no row yet goes by its name."""
    return LOOKS.get(method, Look(method, GREY, "X"))
