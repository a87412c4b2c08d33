"""The KL against depth and against the number of draws."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from bnnexp.experiments.hmc_kl.config import PRIOR_NAMES, Config
from bnnexp.experiments.hmc_kl.gate import MAX_NULL_SHARE
from bnnexp.report.axes import depth_axis, legend
from bnnexp.report.style import BLUE, COLOURS, GREY, VERMILION, CaptionedFigure, panels

KL_LABEL = "KL(mean-field ‖ full), nats"
MARKERS = "os^Dv"
SLOPE_NAMES = {0.0: " (ReLU)", 1.0: " (linear)"}


def _mean_and_error(axes: Axes, rows: pd.DataFrame, column: str, colour: str, **line: Any) -> None:
    by_depth = rows.groupby("depth")[column]
    mean, error = by_depth.mean(), by_depth.sem()
    axes.plot(mean.index, mean, color=colour, markersize=4, **line)
    if len(mean) > 1:
        axes.fill_between(mean.index, mean - error, mean + error, color=colour, alpha=0.18, linewidth=0)
    else:
        axes.errorbar(mean.index, mean, error, color=colour, fmt="none")


def kl_against_depth(config: Config, kl: pd.DataFrame, chains: pd.DataFrame) -> CaptionedFigure:
    kl, chains = kl[kl.protocol == "paper"], chains[chains.protocol == "paper"]
    repeats = kl.repeat.nunique()
    figure, ((left, right),) = panels(1, 2, size=(3.5, 3.3), sharey=True)
    for index, (slope, rows) in enumerate(kl.groupby("slope")):
        colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
        dominant, single = rows[rows.fit == "dominant"], rows[rows.fit == "single"]
        label = f"slope {slope:g}{SLOPE_NAMES.get(slope, '')}"
        _mean_and_error(left, dominant, "kl", colour, marker=marker, label=label)
        _mean_and_error(right, single, "kl", colour, marker=marker)
        _mean_and_error(
            right, single, "kl_null", colour, marker=marker, linestyle="--", markerfacecolor="white"
        )
    left.set(
        title="Dominant mode (the paper's estimator)", ylabel=KL_LABEL, ylim=(0, 1.05 * left.get_ylim()[1])
    )
    right.set_title("One Gaussian on all draws")
    for axes in (left, right):
        depth_axis(axes, kl.depth)
    null = Line2D(
        [], [], color=GREY, linestyle="--", marker="o", mfc="white", ms=4, label="null: correlations removed"
    )
    band = f"Mean ± standard error of {repeats} chains" if repeats > 1 else "One chain a point"
    handles = [*left.get_legend_handles_labels()[0], null]
    figure.legend(handles=handles, loc="outside lower center", ncols=4, title=band, title_fontsize=8)
    return CaptionedFigure(
        "depth_fig06_kl",
        figure,
        "Depth Figure 6: the price of mean-field against depth",
        see="The KL from the best diagonal Gaussian to a full-covariance fit of the draws. The dashed null "
        "is the same estimate after the links between weights are broken: where a solid line lies near its "
        "null, its height comes from too few draws and slow mixing, not from correlations in the posterior.",
        tables=("kl", "chains", "gate"),
        paper="The KL more than halves as networks of about 1,000 weights get deeper, for every slope.",
        settings=f"Chains a point: {repeats} (the paper has 20), of {chains.draws.max():,} draws (1,000), "
        f"from sampler={config.sampler} (hamiltorch) at temperature {config.temperature:g}. The right panel "
        "is added.",
    )


def corrected_against_depth(gate: pd.DataFrame) -> CaptionedFigure:
    gate = gate[gate.protocol == "controlled"]
    repeats = gate.repeats.max()
    figure, grid = panels(1, gate.prior.nunique(), size=(7.0 / gate.prior.nunique(), 3.3), sharey=True)
    interval = f", 95% interval over {repeats} chains" if repeats > 1 else ""
    for axes, (prior, rows) in zip(grid[0], gate.groupby("prior"), strict=True):
        axes.plot(rows.depth, rows.kl, "-", color=GREY, linewidth=1, marker="_", label="KL, uncorrected")
        axes.plot(rows.depth, rows.kl_null, "--", color=GREY, linewidth=1, marker="_", label="null")
        for part, colour, face, label in (
            (rows[rows.passed], BLUE, BLUE, f"corrected KL{interval}"),
            (rows[~rows.passed], VERMILION, "white", "corrected KL, refused by the gate"),
        ):
            if len(part):
                style = {"color": colour, "mfc": face, "ms": 4, "capsize": 5, "label": label}
                axes.errorbar(part.depth, part.kl_corrected, part.high - part.kl_corrected, fmt="o", **style)
        axes.set_title(f"ReLU, about 100 weights, {PRIOR_NAMES[prior]} prior")
        depth_axis(axes, rows.depth)
    grid[0, 0].set(ylabel=KL_LABEL, ylim=(np.fmin(0, 1.1 * gate.kl_corrected.min()), None))
    legend(*grid[0], side="lower", ncols=2)
    return CaptionedFigure(
        "hmc_kl_controlled",
        figure,
        "The price of mean-field where chains can mix",
        see=f"Filled points pass the gate: the null is at most {MAX_NULL_SHARE:.0%} of the KL and the "
        "chains have mixed. Open points say nothing about the posterior. A chain that visits symmetric "
        "modes averages their correlations away, so this is the price over all that a chain visits, not "
        "within one mode.",
        tables=("gate", "kl", "chains"),
        paper="The price of mean-field falls as the model becomes deeper.",
        settings="Not in the paper: a tenth of its weights, and far longer chains with a jittered step or "
        "NUTS.",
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
        name = f"Paper, slope {slope:g}" if protocol == "paper" else f"Controlled, {PRIOR_NAMES[prior]} prior"
        axes.set(title=name, xlabel="Draws", xlim=(rows.draws.min() / 1.3, rows.draws.max() * 1.3))
        axes.set(xscale="log", yscale="log" if (rows.kl > 0).any() else "linear")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:,.10g}")
            if axis.get_scale() == "log":
                axis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.minorticks_off()
    grid[0, 0].set_ylabel(KL_LABEL)
    handles = [Line2D([], [], color=colour, label=f"depth {depth}") for depth, colour in colours.items()]
    handles += [Line2D([], [], color=GREY, label="KL"), Line2D([], [], color=GREY, ls="--", label="null")]
    figure.legend(handles=handles, loc="outside lower center", ncols=min(len(handles), 4))
    return CaptionedFigure(
        "hmc_kl_draws",
        figure,
        "The KL and its null against the number of draws",
        see="One Gaussian fitted to the first draws of a chain: the mean over chains, or the first chain "
        "under the paper protocol. The KL describes the posterior once it levels off while its null keeps "
        "falling.",
        tables=("kl_draws",),
        paper="Only 1,000 draws are used, fewer than there are weights and biases.",
        settings="Not in the paper.",
    )
