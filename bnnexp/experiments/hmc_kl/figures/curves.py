"""The KL of plain Gaussian fits, against depth and against the number of draws."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.figures.parts import KL_LABEL, MARKER_SIZE, departures, look, mean_and_error
from bnnexp.experiments.hmc_kl.words import PRIOR_NAMES, activation
from bnnexp.report.axes import depth_axis, open_point
from bnnexp.report.style import GREY, CaptionedFigure, page_panels, panels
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
        handles.append(Line2D([], [], **look(index), label=activation(slope)))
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
    band = f"Shading is the standard error of the mean of {repeats} chains. " if repeats > 1 else ""
    return CaptionedFigure(
        "depth_fig06_kl",
        figure,
        "Depth Figure 6: the price of mean-field against depth",
        see=f"The KL from the best diagonal Gaussian to a full-covariance fit of the draws. {band}At open "
        "points the chains disagree on their predictions, or often diverge. The dashed lines are the same "
        "estimate after the links between weights are broken, keeping each weight's slowness and the chain's "
        "rejected proposals: where a solid line lies near its dashed one, its height and its fall come from "
        "the sampler, and not from correlations in the posterior.",
        tables=("kl", "chains", "gate"),
        paper="The KL more than halves as networks of about 1,000 weights get deeper, for every slope.",
        settings=f"Each point has {repeats} chain{'s' * (repeats > 1)} of {chains.draws.max():,} draws from "
        f"{SAMPLER_NAMES[config.sampler]}, where the paper has 20 chains of 1,000 draws from hamiltorch. The "
        f"right panel is added.{departures(config)}",
        claims=("dominant_halves", "fall_exceeds_null"),
    )


def kl_against_draws(kl_draws: pd.DataFrame) -> CaptionedFigure:
    kl_draws = kl_draws[kl_draws.slope == kl_draws.groupby("protocol").slope.transform("min")]
    groups = kl_draws.groupby(["protocol", "prior", "slope"], sort=False)
    depths = sorted(kl_draws.depth.unique())
    colours = dict(zip(depths, colormaps["viridis"](np.linspace(0, 0.85, len(depths))), strict=True))
    figure, grid = panels(1, len(groups), size=(max(2.8, 6.0 / len(groups)), 3.4))
    for axes, ((protocol, prior, slope), rows) in zip(grid[0], groups, strict=True):
        # The protocols differ a thousandfold, so only the controlled panels share a scale.
        if protocol == "controlled" and axes is not grid[0, -1]:
            axes.sharey(grid[0, -1])
        for depth, of_depth in rows.groupby("depth"):
            mean = of_depth.groupby("draws")[["kl", "kl_null"]].mean()
            # A stuck chain's KL is 0, which a logarithmic axis cannot show.
            mean = mean.where(mean > 0)
            axes.plot(mean.index, mean.kl, ".-", color=colours[depth], linewidth=1.2)
            axes.plot(mean.index, mean.kl_null, "--", color=colours[depth], linewidth=1)
        name = f"Small networks,\nprior {PRIOR_NAMES[prior]}"
        if protocol == "paper":
            name = f"The paper's protocol,\n{activation(slope)}"
        axes.set(title=name, xlabel="draws", xlim=(rows.draws.min() / 1.3, rows.draws.max() * 1.3))
        axes.set(xscale="log", yscale="log" if (rows.kl > 0).any() else "linear")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:,.10g}")
            if axis.get_scale() == "log":
                axis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.minorticks_off()
    grid[0, 0].set_ylabel(KL_LABEL)
    handles = [Line2D([], [], color=colour, label=layers(depth)) for depth, colour in colours.items()]
    handles += [Line2D([], [], color=GREY, label="KL"), Line2D([], [], color=GREY, ls="--", label=NULL_LABEL)]
    figure.legend(handles=handles, loc="outside upper center", ncols=min(len(handles), 4))
    return CaptionedFigure(
        "hmc_kl_draws",
        figure,
        "The KL of a plain Gaussian fit against the number of draws",
        see="One Gaussian is fitted to the first draws of a chain. A line is the mean over chains or, under "
        "the paper protocol, the first chain. The KL describes the posterior once it levels off while the "
        "dashed one keeps falling. The fit that uses the networks' symmetry needs far fewer draws.",
        tables=("kl_draws",),
        paper="Only 1,000 draws are used, fewer than there are weights and biases.",
        settings="The paper has no such figure.",
    )
