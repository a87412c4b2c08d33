"""How each inference method is named and drawn, in every sentence and figure."""

from collections.abc import Iterable
from itertools import cycle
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


# For the user's own methods: hues of Tol's muted palette that are far from those above.
OWN_COLOURS, OWN_MARKERS = ("#332288", "#882255", "#999933", "#44AA99", "#661100"), "X<>hdH8"


def looks_of(methods: Iterable[str]) -> dict[str, Look]:
    """Of each distinct method, so that the user's own differ from each other too."""
    spare = zip(cycle(OWN_COLOURS), cycle(OWN_MARKERS), strict=False)
    return {name: LOOKS.get(name) or Look(name, *next(spare)) for name in dict.fromkeys(methods)}


def look_of(method: str) -> Look:
    """A method that has no row yet goes by its name."""
    return looks_of([method])[method]
