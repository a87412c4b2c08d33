"""Scores and costs, which need no reference: as a table, a figure and an overview."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bnnexp.experiments.meanfield_cost.prose import PROSE
from bnnexp.experiments.meanfield_cost.views import UNITS, amount, currency_of
from bnnexp.report.axes import legend, open_point, row_of_points
from bnnexp.report.methods import style_of, styles_of
from bnnexp.report.overview import Overview, Setting
from bnnexp.report.style import CaptionedFigure, page_panels

HEADINGS = {
    "test_nll": "test NLL",
    "accuracy": "accuracy",
    "calibration_error": "calibration error",
    "auroc": "AUROC",
    "rmse": "RMSE",
    "coverage": "90% coverage",
}


def _scores_in(summary: pd.DataFrame) -> dict[str, str]:
    return {name: heading for name, heading in HEADINGS.items() if name in summary}


def _printed(summary: pd.DataFrame) -> pd.DataFrame:
    cost, printed = currency_of(summary), pd.DataFrame(index=summary.index)
    if summary.depth.nunique() > 1:
        printed["depth"] = summary.depth.map(str)
    converged = summary.converged.map({True: "", False: " (not converged)"})
    printed["method"] = [style_of(method).label for method in summary.method] + converged
    for name, heading in _scores_in(summary).items():
        printed[heading] = summary[name].map("{:#.3g}".format).where(summary[name].notna(), "–")
    printed[UNITS[cost]] = summary.reindex(columns=[cost])[cost].map(amount)
    return printed


def table_of_scores(summary: pd.DataFrame) -> dict[str, list[Any]]:
    """The values of the prose's section `held_out`."""
    printed = _printed(summary)
    return {"headings": list(printed), "rows": printed.to_numpy().tolist()}


def figure(summary: pd.DataFrame, has_depths: bool) -> CaptionedFigure:
    scores, styles = _scores_in(summary), styles_of(summary.method)
    names = [styles[fit.method].label + f", depth {fit.depth}" * has_depths for fit in summary.itertuples()]
    drawn, [row] = page_panels(1, len(scores), 1.0 + 0.2 * len(summary), sharey=True)
    for axes, (name, heading) in zip(row, scores.items(), strict=True):
        row_of_points(axes, summary.reset_index(drop=True), name)
        axes.set_xlabel(heading)
        axes.locator_params("x", nbins=3)
    row[0].set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.5))
    if not summary.converged.all():
        row[0].add_line(open_point("not converged", markersize=5))
        legend(row[0])
    return PROSE.figure("meanfield_cost_scores", drawn, ("summary",), classify="accuracy" in summary)


def overview(settings: Sequence[Setting]) -> Overview:
    table = pd.concat(
        [own.tables["summary"].assign(setting=own.label) for own in settings], ignore_index=True
    )
    kept = [
        "setting",
        "depth",
        "method",
        "converged",
        *_scores_in(table),
        *table.columns.intersection(list(UNITS)),
    ]
    return Overview(table[kept], pd.concat([table.setting, _printed(table)], axis=1))
