"""The networks of each series, and the lines along which they are compared."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from bnnexp.comparison.keys import FULL, MEANFIELD, built_in_methods
from bnnexp.errors import UserError
from bnnexp.experiments.function_space.config import Config, Series
from bnnexp.fitting.networks import MAX_PARAMETERS
from bnnexp.inference.methods import CONTROL
from bnnexp.numerics.model.network import Network
from bnnexp.numerics.model.perceptron import Perceptron, width_for

CLAIMED = (MEANFIELD, FULL)  # the methods that the claims are about
SIZE_KEYS = {"map": "map_widths", "one_width": "width", "equal_weights": "weights", "widths": "widths"}
# What varies along each kind of line. `equal_weights` narrows as it deepens, and its `control` does not.
AXES = {"depth": "depth", "width": "width", "rows": "rows", "equal_weights": "depth", "control": "depth"}
OFF_THE_LINES = "none"


class Member(NamedTuple):
    """A model of a series. Its fields label its cells."""

    problem: str
    activation: str
    prior: str
    depth: int
    width: int
    rows: int


class Place(NamedTuple):
    line: str  # one of AXES, or OFF_THE_LINES
    member: Member
    parameters: int


def _map(config: Config, rows: Sequence[int]) -> Iterator[tuple[str, int, int, int]]:
    """Three lines leave its shallowest, narrowest network with the most rows.

    The lines of depth and of width are repeated at each count of rows between the least and the greatest.
    """
    depth, width, depths = config.depth[0], config.map_widths[0], config.depth
    for count in (rows[-1], *rows[1:-1]):
        on_a_line = count == rows[-1]
        yield from (("depth" if on_a_line else OFF_THE_LINES, own, width, count) for own in depths)
        yield from (("width" if on_a_line else OFF_THE_LINES, depth, own, count) for own in config.map_widths)
    yield from (("rows", depth, width, count) for count in rows)


def _sizes(
    config: Config, series: Series, linear: Network, rows: Sequence[int]
) -> Iterator[tuple[str, int, int, int]]:
    """Each network's line, depth, width and rows."""
    if series.networks == "map":
        yield from _map(config, rows)
    elif series.networks == "widths":
        yield from (("width", 1, width, rows[-1]) for width in config.widths)
    elif series.networks == "one_width":
        yield from (("depth", depth, config.width, rows[-1]) for depth in config.depth)
    else:
        widths = [width_for(config.weights, depth, linear.inputs, linear.outputs) for depth in config.depth]
        yield from (("equal_weights", *own, rows[-1]) for own in zip(config.depth, widths, strict=True))
        if len(config.depth) > 1:
            yield from (("control", depth, widths[-1], rows[-1]) for depth in (1, config.depth[-1]))


def places_of(config: Config, series: Series, linear: Network, rows: Sequence[int]) -> list[Place]:
    """`linear` is the problem's linear model, since a network's size depends on a table's columns."""
    if series.prior == "unit":
        kept = [depth for depth in config.depth if depth <= max(config.deepest_paper, config.depth[0])]
        config = config.model_copy(update={"depth": kept})
    key, places = SIZE_KEYS[series.networks], []
    for line, depth, width, count in dict.fromkeys(_sizes(config, series, linear, rows)):
        size = Perceptron((linear.inputs, *[width] * depth, linear.outputs)).size
        if width < 2:
            raise UserError(
                f"In {series.name}, {key}={config.weights} leaves a width of 1. Raise it, or change series."
            )
        if size > MAX_PARAMETERS:
            raise UserError(
                f"In {series.name}, depth {depth} and width {width:,} make {size:,} parameters, over the "
                f"limit of {MAX_PARAMETERS:,}. Lower {key}."
            )
        places.append(
            Place(line, Member(series.problem, series.activation, series.prior, depth, width, count), size)
        )
    return places


def repeats_of(
    config: Config, series: Series, places: Sequence[Place], own: Collection[str]
) -> Iterator[tuple[Member, Counter[str]]]:
    """How often each method runs on each network. `own` are the user's methods."""
    fewer, everywhere = min(config.other_repeats, config.repeats), [MEANFIELD, *own]
    asked = built_in_methods((*config.method, *[FULL] * (series.networks == "equal_weights")))
    others = [name for name in asked if name != CONTROL and series.networks != "widths"]
    for line, member, parameters in places:
        members = [place.member for place in places if place.line == line]
        at_an_end = line != OFF_THE_LINES and member in (members[0], members[-1])
        claimed = config.repeats if at_an_end or series.networks == "map" else fewer
        names = (*everywhere, *others * (at_an_end and parameters <= config.largest))
        yield member, Counter({name: claimed if name in (*CLAIMED, *own) else fewer for name in names})
