"""The construction, the predictive bands, their ratio against depth, and the training curves."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from bnnexp.experiments.in_between.config import Config
from bnnexp.experiments.in_between.prose import PROSE
from bnnexp.experiments.in_between.targets import CHAINS, METHODS, NOISE, STAGES, TIGHT_SD, UNDERFIT_RMSE
from bnnexp.inference.methods import REFERENCE
from bnnexp.report.axes import legend, open_point, predictive_band
from bnnexp.report.methods import style_of
from bnnexp.report.style import BLUE, GREY, VERMILION, CaptionedFigure, page_panels
from bnnexp.report.words import layers
from bnnexp.runner.tables import Tables, select


def _construction(tables: Tables) -> CaptionedFigure:
    tight = select(tables["construction"], weight_sd=TIGHT_SD, repeat=0).set_index("x")
    figure, grid = page_panels(1, len(tight), 2.2, sharex=True, sharey=True)
    for axes, (x, bars) in zip(grid[0], tables["densities"].groupby("x"), strict=True):
        axes.fill_between(bars.y, bars.network, step="mid", color=BLUE, alpha=0.6, lw=0, label="network")
        axes.plot(bars.y, bars.target, "k", lw=1, label="target")
        axes.set(title=f"x = {x:g}\nKS {tight['ks'][x]:.3f}".replace("-", "−"), xlabel="y")
    grid[0, 0].set(ylabel="predictive density", ylim=(0, None), xticks=[-2, 0, 2])
    legend(grid[0, 0])
    return PROSE.figure("in_between_construction", figure, ("densities", "construction"), tight_sd=TIGHT_SD)


def _price(tables: Tables) -> CaptionedFigure:
    worst = tables["construction"].groupby(["weight_sd", "repeat"]).max(numeric_only=True).reset_index()
    means = worst.groupby("weight_sd").mean()
    figure, grid = page_panels(1, 2, 2.6, sharex=True)
    distance, kl = grid[0]
    for axes, column in (distance, "ks"), (kl, "kl"):
        axes.plot(worst["weight_sd"], worst[column], "o", color=BLUE, ms=3, alpha=0.45, mew=0)
        axes.plot(means.index, means[column], color=BLUE, label="the construction")
        axes.set(xscale="log", xlabel="sd of the other weights")
    distance.axhline(worst["ks_gaussian"].mean(), color=VERMILION, ls="--", label="a single Gaussian")
    distance.axhline(worst["ks_floor"].mean(), color=GREY, ls=":", label="draws of the target itself")
    distance.set(ylabel="largest KS distance over x", ylim=(0, None))
    kl.set(ylabel="KL to the unit prior (nats)", ylim=(0, None))
    legend(distance)
    return PROSE.figure("in_between_price", figure, ("construction",))


def _status(fit: pd.Series) -> str:
    if pd.notna(fit.get("rhat")):
        return f"R-hat {fit['rhat']:.2f}, ESS {fit['ess']:.0f}" + ("" if fit["converged"] else ": not mixed")
    parts = [f"ELBO {fit['elbo']:.0f}".replace("-", "−")]
    if not fit["converged"]:
        parts.append("not converged")
    if not fit["rmse"] <= UNDERFIT_RMSE:
        parts.append("misses data")
    return ",\n".join(parts) if len(parts) > 2 else ", ".join(parts)


def _bands(config: Config, tables: Tables) -> CaptionedFigure:
    data, fits = tables["data"], tables["gap"].set_index(["method", "depth", "repeat"])
    depths = sorted(fits.index.unique("depth"))
    figure, grid = page_panels(len(depths), len(METHODS), 0.6 + 1.5 * len(depths), sharex=True, sharey=True)
    for (method, depth, repeat), band in tables["bands"].groupby(["method", "depth", "repeat"]):
        axes, (label, colour, _) = grid[depths.index(depth), METHODS.index(method)], style_of(method)
        predictive_band(axes, band["x"], band["mean"], np.hypot(band["sd"], NOISE), colour)
        axes.plot(data["x"], data["y"], "k.", ms=2.5)
        status = _status(fits.loc[method, depth, repeat])
        axes.set_title(f"{label}\n" * (depth == depths[0]) + status, size="small")
        axes.set(xlabel="x", ylabel=layers(depth), xmargin=0)
        axes.label_outer()
    figure.supylabel("y: mean ± 2 sd", size="medium")
    return PROSE.figure("in_between_bands", figure, ("bands", "gap", "data"), config=config, chains=CHAINS)


def _objective(config: Config, tables: Tables) -> CaptionedFigure:
    data, fits, colour = tables["data"], tables["from_construction"], style_of("meanfield").colour
    figure, grid = page_panels(fits.depth.nunique(), 3, 0.4 + 1.8 * fits.depth.nunique())
    for (*bands, moves), (depth, rows) in zip(grid, fits.groupby("depth"), strict=True):
        for axes, stage in zip(bands, STAGES, strict=True):
            band = select(tables["construction_bands"], depth=depth, stage=stage)
            fit = select(rows, stage=stage).iloc[0]
            predictive_band(axes, band.x, band["mean"], np.hypot(band.sd, NOISE), colour)
            axes.plot(data.x, data.y, "k.", ms=2.5)
            axes.set_title(f"{stage}\n{_status(fit)}", size="small")
            axes.set(xlabel="x", xmargin=0)
        bands[0].set_ylabel(f"y, with {layers(depth)}")
        bands[1].sharey(bands[0])
        for _, own in rows.groupby("repeat"):
            moves.plot(own.sd_gap, own.elbo, color=colour, lw=0.7)
        for stage, face in zip(STAGES, ("white", colour), strict=True):
            own = select(rows, stage=stage)
            moves.plot(own.sd_gap, own.elbo, "o", color=colour, mfc=face, ms=4.5, label=stage)
        exact = select(tables["gap"], method=REFERENCE, depth=depth).sd_gap.item()
        moves.axvline(exact, color="black", lw=1, label="NUTS")
        moves.set(xlabel="sd in the gap", ylabel="ELBO (nats)", xlim=(0, None))
    legend(grid[0, 2])
    return PROSE.figure(
        "in_between_objective",
        figure,
        ("from_construction", "construction_bands", "gap", "data"),
        ("objective_prefers_narrow",),
        config=config,
    )


def _ratio(config: Config, tables: Tables) -> CaptionedFigure:
    fits = tables["gap"]
    figure, grid = page_panels(1, 1, 3.0)
    axes = grid[0, 0]
    for method, rows in fits.groupby("method", sort=False):
        label, colour, marker = style_of(method)
        medians = rows.groupby("depth")["sd_ratio"].median()
        axes.plot(medians.index, medians, color=colour, marker=marker, markevery=[], label=label)
        for sound, own in rows.groupby(rows["converged"] & (rows["rmse"] <= UNDERFIT_RMSE)):
            face = colour if sound else "white"
            axes.plot(own["depth"], own["sd_ratio"], marker, color=colour, mfc=face, ms=5)
    axes.axhline(1, color=GREY, ls=":", lw=1)
    axes.set(xlabel="hidden layers", xticks=fits["depth"].unique(), yscale="log")
    axes.set_ylabel("standard deviation of the function:\nin the gap ÷ on the data")
    axes.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    hollow = open_point("not converged,\nnot mixed, or\nmisses the data")
    figure.legend(handles=[*axes.get_legend_handles_labels()[0], hollow], loc="outside right center")
    return PROSE.figure("in_between_ratio", figure, ("gap", "chains"), config=config)


def _training(config: Config, tables: Tables) -> CaptionedFigure:
    traces = tables["traces"]
    figure, grid = page_panels(1, traces["depth"].nunique(), 2.4)
    for axes, (depth, rows) in zip(grid[0], traces.groupby("depth"), strict=True):
        # Each method starts where the one before it ended.
        lengths = rows.groupby("method", sort=False)["step"].max()
        starts = lengths.cumsum() - lengths
        for (method, repeat), trace in rows.groupby(["method", "repeat"], sort=False):
            label, colour, _ = style_of(method)
            step = starts[method] + trace["step"]
            axes.plot(step, trace["elbo"], color=colour, lw=1, label=None if repeat else label)
        # The first steps are thousands of nats lower, and would flatten the rest.
        low, high = rows["elbo"].quantile([0.1, 1])
        if low < high:
            axes.set_ylim(low, high + (high - low) / 10)
        axes.set(title=layers(depth), xlabel="step")
        axes.locator_params(axis="x", nbins=3)
    grid[0, 0].set_ylabel("training ELBO (nats)")
    legend(grid[0, 0])
    return PROSE.figure("in_between_training", figure, ("traces", "gap"), config=config)


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    yield _construction(tables)
    yield _price(tables)
    yield _bands(config, tables)
    if "from_construction" in tables:
        yield _objective(config, tables)
    yield _ratio(config, tables)
    yield _training(config, tables)
