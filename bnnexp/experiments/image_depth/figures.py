"""Each method's distance from exact sampling on and away from the images, beside its test loss."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from bnnexp.comparison.verdicts import PREDICTION
from bnnexp.experiments.image_depth.config import Config
from bnnexp.experiments.image_depth.prose import PROSE
from bnnexp.inference.methods import CONTROL, REFERENCE
from bnnexp.report.axes import legend, row_of_points
from bnnexp.report.methods import style_of
from bnnexp.report.style import GREY, CaptionedFigure, page_panels
from bnnexp.report.words import layers
from bnnexp.runner.tables import Tables, select

TITLES = {
    "fashion": ("Held-out clothes", "Handwritten digits"),
    "digits": ("Held-out digits", "Noisy digits"),
}


def _fits(table: pd.DataFrame, region: str) -> pd.DataFrame:
    """Mean-field at each depth, then the other methods, and last the control at the least depth."""
    rows = select(table, region=region).set_index("depth", drop=False)
    reference = select(rows, method=REFERENCE)
    rows = rows.assign(converged=rows.converged & (rows.index.map(reference.reason) == ""))
    rows["exact_nll"] = rows.index.map(reference.test_nll)
    rows = rows[~rows.is_reference & ((rows.method != CONTROL) | (rows.depth == rows.depth.min()))]
    return pd.concat([own for _, own in rows.groupby("method", sort=False)], ignore_index=True)


def _distances(axes: Axes, fits: pd.DataFrame, least: float) -> None:
    axes.barh(fits.index, fits.prediction_floor, height=0.7, color="0.85", label="noise floor")
    axes.axvline(PREDICTION.tolerance, color=GREY, linestyle="--", linewidth=1, label="tolerance")
    row_of_points(axes, fits, "prediction_distance")
    axes.set(xscale="log", xlim=(least, 1), xlabel="distance from NUTS")
    axes.xaxis.set(major_formatter="{x:g}", major_locator=LogLocator(), minor_formatter="")


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    if "distances" not in tables:
        return
    near, away = (_fits(tables["distances"], region) for region in ("data", "away"))
    figure, [row] = page_panels(1, 3, 1.15 + 0.2 * len(near), sharey=True)
    least = max(1e-4, pd.concat([near, away])[["prediction_floor", "prediction_distance"]].min(axis=None) / 2)
    for axes, fits, title in zip(row, (near, away), TITLES[config.problem], strict=False):
        _distances(axes, fits, least)
        axes.set_title(title)
    scored = near[near.method != CONTROL]
    row_of_points(row[2], scored, "test_nll")
    row[2].plot(scored.exact_nll, scored.index, "k|", markersize=10, label="NUTS")
    row[2].set(title=TITLES[config.problem][0], xlabel="test loss in nats")
    several = near.method.duplicated(keep=False).to_dict()
    names = [style_of(fit.method).label + f", {layers(fit.depth)}" * several[n] for n, fit in near.iterrows()]
    row[0].set(yticks=near.index, yticklabels=names, ylim=(len(near) - 0.5, -0.5))
    legend(*row)
    facts = {
        "config": config,
        "size": near.parameters.min(),
        "hollow": not (near.converged & away.converged).all(),
    }
    yield PROSE.figure("image_depth", figure, ("distances",), **facts)
