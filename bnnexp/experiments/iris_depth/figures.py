"""Depth Figure 8, and what it leaves out: other splits, other rankings, all seeds and the ELBO's parts."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, ScalarFormatter

from bnnexp.claims import over_repeats
from bnnexp.experiments.iris_depth.claims import JUDGED, MARGIN, PROSE, RANKINGS, differences
from bnnexp.experiments.iris_depth.config import Config
from bnnexp.report.axes import depth_axis, legend
from bnnexp.report.methods import style_of
from bnnexp.report.style import GREEN, GREY, PURPLE, CaptionedFigure, page_panels
from bnnexp.runner.tables import Tables, select

POSTERIORS = {name: style_of(name) for name in ("meanfield", "full")}
LOSS = "test cross-entropy (nats)"
DIFFERENCE = "mean-field − full (nats)"


def _title(preset: str) -> str:
    return f"preset={preset}" + "\n(not judged)" * (preset not in JUDGED)


def _best_tenth(axes: Axes, summary: pd.DataFrame, preset: str, split: int) -> None:
    for posterior, (label, colour, marker) in POSTERIORS.items():
        rows = select(summary, preset=preset, split=split, ranking="test", posterior=posterior)
        mean, error = rows.test_cross_entropy.to_numpy(float), rows.standard_error.to_numpy(float)
        axes.plot(rows.depth, mean, color=colour, marker=marker, markersize=4, label=f"{label} ± s.e.")
        axes.fill_between(rows.depth, mean - error, mean + error, color=colour, alpha=0.25, linewidth=0)


def _over_splits(axes: Axes, values: pd.DataFrame, label: str, colour: str, shift: float = 0) -> None:
    """Of a table of splits by depths: every split, and the mean with its interval."""
    x = values.columns.to_numpy(float) + shift
    estimates = [over_repeats(values[depth]) for depth in values]
    mean, half = np.array([(e.value, e.high - e.value) for e in estimates]).T
    axes.plot(x + 0.05, values.to_numpy(float).T, ".", color=colour, alpha=0.45, markersize=3)
    axes.errorbar(x, mean, half, fmt="D", color=colour, markersize=3.5, linewidth=1, capsize=2, label=label)


def _zero(axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6)


def _full_is_always_ahead(config: Config, summary: pd.DataFrame) -> bool:
    if "standard" not in config.preset or max(config.depth) == 1:
        return False
    return bool((differences(summary, "standard", "test").mean() > 0).all())


def figure_8(config: Config, summary: pd.DataFrame) -> CaptionedFigure:
    presets = config.presets
    figure, axes = page_panels(2, len(presets), 4.6, sharey="row")
    for preset, (top, bottom) in zip(presets, axes.T, strict=True):
        _best_tenth(top, summary, preset, 0)
        top.set_title(_title(preset))
        bottom.axhline(
            MARGIN, color=GREY, linestyle="--", linewidth=0.8, label="mean-field matches below this"
        )
        _zero(bottom)
        _over_splits(bottom, differences(summary, preset, "test"), "mean over splits, 95% interval", "black")
        for panel in (top, bottom):
            depth_axis(panel, config.depth)
    axes[0, 0].set_ylabel(f"{LOSS}\nsplit 0")
    axes[1, 0].set_ylabel(f"{DIFFERENCE}\nwithin each split")
    legend(*axes[:, 0], side="lower", ncols=2)
    return PROSE.figure(
        "depth_fig08_iris",
        figure,
        ("summary",),
        ("full_wins_shallow", "meanfield_matches_deep"),
        config=config,
        full_is_always_ahead=_full_is_always_ahead(config, summary),
    )


def splits(config: Config, summary: pd.DataFrame) -> CaptionedFigure:
    presets, columns = config.presets, min(config.splits, 5)
    rows = math.ceil(config.splits / columns)
    figure, axes = page_panels(rows * len(presets), columns, 0.8 + 1.5 * rows * len(presets), sharey=True)
    for preset, block in zip(presets, axes.reshape(len(presets), -1), strict=True):
        for split, panel in enumerate(block[: config.splits]):
            _best_tenth(panel, summary, preset, split)
            depth_axis(panel, config.depth)
            panel.set(title=f"split {split}", xlabel="", ylabel="" if split % columns else _title(preset))
        for panel in block[config.splits :]:
            panel.set_visible(False)
    figure.supxlabel("hidden layers", size="medium")
    figure.supylabel(LOSS, size="medium")
    legend(axes[0, 0])
    return PROSE.figure("iris_depth_splits", figure, ("summary",), config=config)


def _all_seeds(axes: Axes, seeds: pd.DataFrame) -> None:
    for side, (posterior, (label, colour, marker)) in zip((-1, 1), POSTERIORS.items(), strict=True):
        rows = seeds[seeds.posterior == posterior]
        x = rows.depth + side * 0.2 + 0.3 * ((rows.init + 0.5) / (rows.init.max() + 1) - 0.5)
        dots = axes.plot(x, rows.test_cross_entropy, marker, color=colour, label=f"{label}, one seed")[0]
        dots.set(markersize=2, markeredgewidth=0, alpha=0.6, rasterized=True)
    axes.axhline(math.log(3), color=GREY, linewidth=0.6, linestyle="--", label="guessing")
    axes.set_yscale("log")
    axes.yaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    axes.yaxis.get_major_locator().set_params(subs=(1, 2, 5))  # type: ignore[call-arg]
    axes.set_ylabel(LOSS)


def rankings(config: Config, seeds: pd.DataFrame, summary: pd.DataFrame) -> CaptionedFigure:
    presets = config.presets
    labels = {**{key: f"best tenth by {name}" for key, name in RANKINGS.items()}, "all": "all seeds"}
    figure, axes = page_panels(len(presets), 2, 0.8 + 2.2 * len(presets))
    for preset, (left, right) in zip(presets, axes, strict=True):
        own = seeds[seeds.preset == preset]
        if left is not axes[0, 0]:
            left.sharey(axes[0, 0])
        _all_seeds(left, own)
        left.set_title(f"{_title(preset)}\n{own.collapsed.sum()} collapsed, {own.failed.sum()} failed")
        _zero(right)
        for (ranking, label), colour, shift in zip(
            labels.items(), ("black", GREEN, PURPLE), (-0.22, 0, 0.22), strict=True
        ):
            _over_splits(right, differences(summary, preset, ranking), label, colour, shift)
        right.set(title="mean over splits, 95% interval", ylabel=DIFFERENCE)
        for panel in (left, right):
            depth_axis(panel, config.depth)
    legend(*axes[0], side="lower", ncols=2)
    return PROSE.figure("iris_depth_rankings", figure, ("cross_entropy", "summary"), config=config)


def elbo_parts(config: Config, gains: pd.DataFrame) -> CaptionedFigure:
    presets = config.presets
    parts = {
        "gain": ("ELBO", "black", -0.22),
        "from_log_likelihood": ("from the log-likelihood", GREEN, 0),
        "from_kl": ("from the KL", PURPLE, 0.22),
    }
    figure, axes = page_panels(1, len(presets), 2.9)
    for preset, panel in zip(presets, axes[0], strict=True):
        _zero(panel)
        for column, style in parts.items():
            values = gains[gains.preset == preset].pivot(index="split", columns="depth", values=column)
            _over_splits(panel, values, *style)
        if not gains.pairs[gains.preset == preset].any():
            panel.set_ylim(-1, 1, auto=None)
            panel.text(0.5, 0.7, "every seed failed\nor collapsed", ha="center", transform=panel.transAxes)
        depth_axis(panel, config.depth)
        panel.set_title(_title(preset))
    axes[0, 0].set_ylabel("gain of full covariance (nats)\nmean over splits, 95% interval")
    legend(axes[0, 0], side="lower")
    return PROSE.figure("iris_depth_elbo", figure, ("elbo_gain",), config=config)


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    yield figure_8(config, tables["summary"])
    yield splits(config, tables["summary"])
    yield rankings(config, tables["cross_entropy"], tables["summary"])
    yield elbo_parts(config, tables["elbo_gain"])
