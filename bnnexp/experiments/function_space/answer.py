"""What depth, width and rows do to mean-field's predictions, and what becomes of the paper's design."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bnnexp.claims import Claim, Rule
from bnnexp.comparison.keys import MEANFIELD
from bnnexp.experiments.function_space import rules
from bnnexp.experiments.function_space.config import Config, Series
from bnnexp.experiments.function_space.means import changes
from bnnexp.experiments.function_space.prose import PROSE
from bnnexp.experiments.function_space.views import Line, ends_of, lines_of, series_label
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
        directions = {_direction(claims, line) for line in lines if line.axis == axis} - {""}
        first, *more = directions or ["undecided"]
        found["varies" if more else first].append(axis)
    return found


def _factors(tables: Tables, claims: dict[str, Claim], lines: Sequence[Line]) -> list[dict[str, Any]]:
    """For each series and axis: the distance at the line's far end over that at its near one."""
    found: dict[Series, dict[str, Any]] = {}
    labels = [series_label(series) for series in dict.fromkeys(line.series for line in lines)]
    for line in lines:
        label, change = series_label(line.series), changes(tables, line, MEANFIELD)
        row = found.setdefault(line.series, {"label": line.label if labels.count(label) > 1 else label})
        row[line.axis] = {
            "factor": change["data"][1] / change["data"][0],
            "ends": change["ends"],
            "decided": _direction(claims, line),
        }
    return list(found.values())


def _shared_ends(tables: Tables, lines: Sequence[Line]) -> dict[str, tuple[int, ...] | None]:
    """Of each axis, unless its lines have different ones."""
    ends: dict[str, set[tuple[int, ...]]] = {}
    for line in lines:
        ends.setdefault(line.axis, set()).add(tuple(ends_of(tables, line)))
    return {axis: min(own) if len(own) == 1 else None for axis, own in ends.items()}


def _design(claims: dict[str, Claim], line: Line) -> dict[str, str]:
    control = line._replace(kind="control")
    return {
        "label": series_label(line.series),
        "distance": _direction(claims, line),
        "gain": _verdict(claims, rules.GAIN, line),
        "control": _direction(claims, control),
        "has_control": _verdict(claims, rules.ON_DATA, control),
    }


def _single_number(claims: dict[str, Claim]) -> dict[str, Any] | None:
    rule = rules.SINGLE_NUMBER
    each = [own for name, own in claims.items() if name.startswith(f"{rule.id}_") and pd.notna(own.value)]
    found = {
        "verdict": claims[rule.id].verdict,
        "fails": any(own.verdict == "contradicted" for own in each),
        "shares": pd.Series([own.value for own in each]),
    }
    return found if each else None


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    varied = [line for line in lines_of(config, tables) if len(set(ends_of(tables, line))) > 1]
    has_map = any(line.series.networks == "map" for line in varied)
    lines = [
        line for line in varied if line.kind in RULES and not (has_map and line.series.networks == "widths")
    ]
    trends, towards_prior = _trends(claims, lines), claims[rules.TOWARDS_PRIOR.id]
    decided = [line for line in lines if line.axis in (*trends["grows"], *trends["falls"])]
    own = [name for name in config.own_methods if name in set(tables["distances"].method)]
    return PROSE.paragraphs(
        "answer",
        varied=varied,
        trends=trends,
        decided=[bool(_direction(claims, line)) for line in decided],
        axes=_shared_ends(tables, lines),
        factors=_factors(tables, claims, lines),
        designs=[_design(claims, line) for line in varied if line.kind == "equal_weights"],
        single_number=_single_number(claims),
        towards_prior=None if pd.isna(towards_prior.value) else towards_prior,
        own=[
            changes(tables, line, name)
            for line in lines_of(config, tables)
            for name in own and [MEANFIELD, *own]
        ],
    )
