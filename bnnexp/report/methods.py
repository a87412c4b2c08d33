"""How each inference method is named and drawn, in every sentence and figure."""

from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

from bnnexp.report.style import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION


class MethodStyle(NamedTuple):
    label: str
    colour: str
    marker: str


METHOD_STYLES = {
    "nuts": MethodStyle("NUTS", "black", "^"),
    "nuts_again": MethodStyle("NUTS again", "black", "^"),
    "meanfield": MethodStyle("mean-field", VERMILION, "o"),
    "full": MethodStyle("full covariance", BLUE, "s"),
    "low_rank": MethodStyle("low-rank covariance", SKY, "p"),
    "laplace": MethodStyle("Laplace", PURPLE, "v"),
    "laplace_last_layer": MethodStyle("last-layer Laplace", PURPLE, "<"),
    "ensemble": MethodStyle("deep ensemble", ORANGE, "P"),
    "langevin": MethodStyle("Langevin", GREEN, "D"),
    "prior": MethodStyle("the prior", GREY, "X"),
    "yours": MethodStyle("your method", GREY, "*"),
}


# For the user's own methods: hues of Tol's muted palette that are far from those above.
OWN_COLOURS, OWN_MARKERS = ("#332288", "#882255", "#999933", "#44AA99", "#661100"), "<>hdH8"


def styles_of(methods: Iterable[str]) -> dict[str, MethodStyle]:
    """Of each distinct method, so that the user's own differ from each other too."""
    spare = zip(cycle(OWN_COLOURS), cycle(OWN_MARKERS), strict=False)
    return {
        name: METHOD_STYLES.get(name) or MethodStyle(name, *next(spare)) for name in dict.fromkeys(methods)
    }


def style_of(method: str) -> MethodStyle:
    """A method that has no row yet goes by its name."""
    return styles_of([method])[method]
