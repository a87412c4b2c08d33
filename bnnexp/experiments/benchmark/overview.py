"""The one table of a run, or of several: each method's mean and standard error on each problem."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from bnnexp.claims import MIN_REPEATS
from bnnexp.experiments.benchmark.figures import cost_figure
from bnnexp.experiments.benchmark.prose import PROSE
from bnnexp.experiments.benchmark.ranking import MEASURES, Board, Measure
from bnnexp.experiments.benchmark.suites import SUITES
from bnnexp.inference.methods import REFERENCE
from bnnexp.report.methods import style_of
from bnnexp.report.overview import Overview, Setting
from bnnexp.report.typesetting import Number
from bnnexp.runner.tables import select

UNCONVERGED, UNSETTLED, POOLED, PUBLISHED = "†", "‡", "§", "*"
MARKS = {"mixed": "", "pooled": POOLED, "none": UNSETTLED}


def _number(mean: float, error: float, measure: Measure, best: bool = False, marks: str = "") -> Number:
    if not math.isfinite(mean):
        return Number("∞" if mean > 0 else "failed", marks=marks)
    if abs(mean) >= 1e4:
        return Number(f"{mean:.1e}", "" if math.isnan(error) else f"{error:.0e}", best, marks)
    digits = 0 if abs(mean) >= 100 else 1 if abs(mean) >= 10 else 3 if measure is MEASURES[0] else 2
    return Number(f"{mean:.{digits}f}", "" if math.isnan(error) else f"{error:.{digits}f}", best, marks)


def _exact(board: Board, problem: str, measure: Measure) -> Number:
    """The reference's floor, or its own score."""
    if measure.aspect:
        values = select(board.references, problem=problem)[f"{measure.prefix}{measure.aspect.measure}_floor"]
    else:
        values = select(board.results, problem=problem, method=REFERENCE)[measure.column]
    return _number(values.mean(), values.sem(), measure, marks=MARKS[board.reference_of(problem, measure)])


def _rows(board: Board, measure: Measure) -> Iterator[dict[str, str | Number]]:
    means, name = board.means.set_index(["method", "problem"]).sort_index(), measure.column
    heading: dict[str, str | Number] = {"setting": measure.title}
    exact = {problem: _exact(board, problem, measure) for problem in board.problems}
    yield heading | {"": "floor of NUTS" if measure.aspect else "NUTS"} | exact
    for method in [*board.ranking.method, *board.unranked]:
        cells: dict[str, str | Number] = dict.fromkeys(board.problems, "–")
        for problem, own in means.loc[method].iterrows():
            marks = UNCONVERGED * (not own.converged)
            cells[problem] = _number(own[name], own[f"{name}_se"], measure, own[f"{name}_best"], marks)
        mixed = means.loc[method].published.any() and not board.scored.published.all()
        yield heading | {"": style_of(method).label + PUBLISHED * bool(mixed)} | cells


def overview(settings: Sequence[Setting]) -> Overview:
    board = Board.joint(settings)
    printed = pd.DataFrame(row for measure in MEASURES for row in _rows(board, measure))
    cells = printed[board.problems].to_numpy().ravel()
    splits = board.references.groupby("problem", sort=False).size()
    caption = PROSE.text(
        "table",
        marks={mark for cell in cells for mark in (cell.marks if isinstance(cell, Number) else cell)},
        failed=any(isinstance(cell, Number) and cell.value == "failed" for cell in cells),
        mixed=board.scored.published.nunique() > 1,
        splits=sorted(set(splits)),
        untested=list(splits.index[splits < MIN_REPEATS]),
        versions=board.references.dropna(subset="version").groupby("version").problem.unique().to_dict(),
        fixed=[
            name for name in board.references.dropna(subset="noise").problem.unique() if name in SUITES["uci"]
        ],
        tuned=(board.scored.published & (board.scored.arguments != "")).any(),
        swept=(board.scored.groupby("label").method.nunique() > 1).any(),
        own=board.references.version.isna().any(),
        smoke=any(own.config.budget == "smoke" for own in settings),
    )
    table = board.means.assign(setting="; ".join(own.label for own in settings))
    figure = cost_figure(board, "benchmark_overview") if len(settings) > 1 else None
    return Overview(table[["setting", *board.means]], printed, figure, "table", caption)
