"""What depth, width and rows do to mean-field's predictions, and what becomes of the paper's design."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bnnexp.claims import Claim, Rule
from bnnexp.comparison.keys import MEANFIELD
from bnnexp.experiments.function_space import rules
from bnnexp.experiments.function_space.config import Config
from bnnexp.experiments.function_space.means import changes, means_of
from bnnexp.experiments.function_space.prose import PROSE
from bnnexp.experiments.function_space.views import Line, lines_of, series_label
from bnnexp.runner.tables import Tables

RULES = {"depth": rules.ON_DATA, "width": rules.WIDER, "rows": rules.MORE_ROWS}


def _verdict(claims: dict[str, Claim], rule: Rule, line: Line) -> str:
    claim = claims.get(f"{rule.id}_{line.name}")
    return claim.verdict if claim else ""


def _direction(claims: dict[str, Claim], line: Line) -> str:
    """Of mean-field's distance along the line, or nothing where that is undecided."""
    rule = RULES[line.axis]
    words = ("falls", "grows") if rule.below == 0 else ("grows", "falls")
    return dict(zip(("supported", "contradicted"), words, strict=True)).get(_verdict(claims, rule, line), "")


def _trends(claims: dict[str, Claim], lines: Sequence[Line]) -> dict[str, list[str]]:
    """The axes along which the distance `grows`, `falls`, `varies` by problem or is `undecided`."""
    found: dict[str, list[str]] = {"grows": [], "falls": [], "varies": [], "undecided": []}
    for axis in dict.fromkeys(line.axis for line in lines):
        first, *more = {_direction(claims, line) for line in lines if line.axis == axis} - {""} or [
            "undecided"
        ]
        found["varies" if more else first].append(axis)
    return found


def _factors(
    tables: Tables, means: pd.DataFrame, claims: dict[str, Claim], lines: Sequence[Line]
) -> dict[str, Any]:
    """By series and axis: the distance at the line's far end over that at its near one, and its direction."""
    found: dict[str, Any] = {}
    for line in lines:
        first, last = changes(tables, means, line, MEANFIELD)["data"]
        label = series_label(line.series)
        label += f", {line.series.name}" * (line.axis in found.get(label, {}))
        found.setdefault(label, {"label": label})[line.axis] = last / first, _direction(claims, line)
    return found


def _design(claims: dict[str, Claim], line: Line) -> dict[str, str]:
    control = line._replace(kind="control")
    return {
        "label": series_label(line.series),
        "distance": _direction(claims, line),
        "gain": _verdict(claims, rules.GAIN, line),
        "control": _direction(claims, control),
        "has_control": _verdict(claims, rules.ON_DATA, control),
    }


def _tried(claim: Claim) -> Claim | None:
    return None if pd.isna(claim.value) else claim


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    lines, means = lines_of(config, tables, *RULES), means_of(tables)
    maps = [line for line in lines if line.series.networks == "map"]
    lines = [line for line in lines if line.series.networks != "widths"] if maps else lines
    trends, own = _trends(claims, lines), [name for name in config.own_methods if name in set(means.method)]
    decided = [line for line in lines if line.axis in (*trends["grows"], *trends["falls"])]
    return PROSE.paragraphs(
        "answer",
        trends=trends,
        everywhere=all(_direction(claims, line) for line in decided),
        axes=list(dict.fromkeys(line.axis for line in lines)),
        factors=list(_factors(tables, means, claims, lines).values()),
        designs=[_design(claims, line) for line in lines_of(config, tables, "equal_weights")],
        single_number=_tried(claims[rules.SINGLE_NUMBER.id]),
        towards_prior=_tried(claims[rules.TOWARDS_PRIOR.id]),
        own=[
            changes(tables, means, line, name)
            for line in lines_of(config, tables)
            for name in own and [MEANFIELD, *own]
        ],
    )
