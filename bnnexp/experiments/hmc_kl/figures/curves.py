"""The KL of plain Gaussian fits, against depth and against the number of draws."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.figures.parts import KL_LABEL, MARKER_SIZE, look, mean_and_error
from bnnexp.experiments.hmc_kl.words import PROSE, activation
from bnnexp.report.axes import depth_axis, open_point
from bnnexp.report.style import GREY, CaptionedFigure, page_panels
from bnnexp.report.words import layers
from bnnexp.runner.tables import Tables, select

NULL_LABEL = "correlations removed"
SAMPLER_NAMES = {"hmc": "our own HMC", "nuts": "our own NUTS", "hamiltorch": "hamiltorch"}


def kl_against_depth(config: Config, tables: Tables) -> CaptionedFigure:
    kl, chains, gate = (select(tables[name], protocol="paper") for name in ("kl", "chains", "gate"))
    repeats, handles = kl.repeat.nunique(), []
    figure, ((left, right),) = page_panels(1, 2, 3.0, sharey=True)
    for index, (slope, rows) in enumerate(kl.groupby("slope")):
        mixed = select(gate, slope=slope).set_index("depth").mixed
        for axes, fit in ((left, "dominant"), (right, "single")):
            mean_and_error(axes, select(rows, fit=fit), mixed, look(index))
        null = select(rows, fit="single").groupby("depth").kl_null.mean()
        right.plot(null.index, null, "x--", color="black", linewidth=0.6, ms=3, mew=0.6, zorder=4)
        handles.append(Line2D([], [], **look(index), label=activation(config, slope)))
    left.set(title="Dominant mode (the paper's estimate)", ylabel=KL_LABEL)
    left.set_ylim(0, 1.05 * left.get_ylim()[1])
    right.set_title("One Gaussian on all draws")
    for axes in (left, right):
        depth_axis(axes, kl.depth)
    handles += [
        open_point("chains not mixed", ms=MARKER_SIZE),
        Line2D([], [], color="black", linestyle="--", linewidth=0.6, marker="x", ms=3, label=NULL_LABEL),
    ]
    figure.legend(handles=handles, loc="outside upper center", ncols=3)
    return PROSE.figure(
        "depth_fig06_kl",
        figure,
        ("kl", "chains", "gate"),
        ("dominant_halves", "fall_exceeds_null"),
        repeats=repeats,
        draws=chains.draws.max(),
        sampler=SAMPLER_NAMES[config.sampler],
    )


def kl_against_draws(config: Config, kl_draws: pd.DataFrame) -> CaptionedFigure:
    slope = kl_draws.slope.min()
    rows = select(kl_draws, slope=slope)
    by_depth, handles = rows.groupby("depth"), []
    colours = colormaps["viridis"](np.linspace(0, 0.85, len(by_depth)))
    figure, ((axes,),) = page_panels(1, 1, 3.4)
    for (depth, of_depth), colour in zip(by_depth, colours, strict=True):
        mean = of_depth.groupby("draws")[["kl", "kl_null"]].mean()
        # A stuck chain's KL is 0, which a logarithmic axis cannot show.
        mean = mean.where(mean > 0)
        axes.plot(mean.index, mean.kl, ".-", color=colour, linewidth=1.2)
        axes.plot(mean.index, mean.kl_null, "--", color=colour, linewidth=1)
        handles.append(Line2D([], [], color=colour, label=layers(depth)))
    axes.set(title=f"The paper's protocol, {activation(config, slope)}", xlabel="draws", ylabel=KL_LABEL)
    axes.set_xlim(rows.draws.min() / 1.3, rows.draws.max() * 1.3)
    axes.set(xscale="log", yscale="log" if (rows.kl > 0).any() else "linear")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,.10g}")
        if axis.get_scale() == "log":
            axis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.minorticks_off()
    handles += [Line2D([], [], color=GREY, label="KL"), Line2D([], [], color=GREY, ls="--", label=NULL_LABEL)]
    figure.legend(handles=handles, loc="outside upper center", ncols=min(len(handles), 4))
    return PROSE.figure("hmc_kl_draws", figure, ("kl_draws",))
