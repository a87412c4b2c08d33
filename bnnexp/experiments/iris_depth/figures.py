"""Depth Figure 8, and what it leaves out: other splits, other rankings, all seeds and the ELBO's parts."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, ScalarFormatter

from bnnexp.claims import over_repeats
from bnnexp.experiments.iris_depth.claims import MARGIN, RANKINGS, differences
from bnnexp.experiments.iris_depth.config import Config
from bnnexp.report.axes import depth_axis, legend
from bnnexp.report.methods import style_of
from bnnexp.report.style import GREEN, GREY, PURPLE, CaptionedFigure, page_panels, panels
from bnnexp.runner.tables import Tables, select

POSTERIORS = {name: style_of(name) for name in ("meanfield", "full")}
LOSS = "test cross-entropy (nats)"
DIFFERENCE = "mean-field − full (nats)"
CAVEATS = {
    "raw": " The paper leaves open the scaling of the inputs, and whether the Cholesky diagonal is free or "
    "is kept positive, as it is here beside standardised inputs.",
    "crossover": " Raw inputs, a free Cholesky diagonal and no early stop were found together by searching "
    "for the paper's result. The paper stops after 30 epochs without improvement, so that setting decides no "
    "verdict.",
}
TITLES = {
    "standard": "standardised inputs",
    "raw": "raw inputs,\nfree Cholesky diagonal",
    "crossover": "raw inputs,\nfree Cholesky diagonal,\nno early stop (unlike\nthe paper; not judged)",
}


def _caveat(config: Config) -> str:
    return "".join(CAVEATS.get(preset, "") for preset in config.presets)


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


def _unlike_the_paper(config: Config, summary: pd.DataFrame) -> str:
    if "standard" not in config.preset or max(config.depth) == 1:
        return ""
    ahead = (differences(summary, "standard", "test").mean() > 0).all()
    return " Unlike in the paper, with standardised inputs it stays ahead at every depth." if ahead else ""


def figure_8(config: Config, summary: pd.DataFrame) -> CaptionedFigure:
    presets = config.presets
    figure, axes = page_panels(2, len(presets), 4.6, sharey="row")
    for preset, (top, bottom) in zip(presets, axes.T, strict=True):
        _best_tenth(top, summary, preset, 0)
        top.set_title(TITLES[preset])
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
    return CaptionedFigure(
        "depth_fig08_iris",
        figure,
        "Depth Figure 8: mean-field against full covariance on Iris",
        "The top row has the best tenth of the seeds by test cross-entropy on one split, as the paper draws "
        "it. The bottom row, which the paper does not show, has a dot for the difference within each split. "
        f"Above zero, full covariance is better.{_unlike_the_paper(config, summary)}",
        ("summary",),
        "Full covariance is better with one hidden layer (two weight layers, on the paper's axis). In deeper "
        "networks mean-field matches it, and then exceeds it, which the paper puts down to optimisation.",
        "The paper trains 100 seeds for at most 1,000 epochs, on one split. Here those numbers are "
        f"{config.inits}, {config.epochs:,} and {config.splits}. ReLU, batches of 16 and standardised inputs "
        f"are our choices.{_caveat(config)}",
        ("full_wins_shallow", "meanfield_matches_deep"),
    )


def splits(config: Config, summary: pd.DataFrame) -> CaptionedFigure:
    presets, columns = config.presets, min(config.splits, 5)
    rows = math.ceil(config.splits / columns)
    figure, axes = panels(rows * len(presets), columns, (max(2.1, 4 / columns), 2.5), sharey=True)
    for preset, block in zip(presets, axes.reshape(len(presets), -1), strict=True):
        for split, panel in enumerate(block[: config.splits]):
            _best_tenth(panel, summary, preset, split)
            depth_axis(panel, config.depth)
            panel.set_title(f"split {split}\n{TITLES[preset]}")
        for panel in block[config.splits :]:
            panel.set_visible(False)
    for panel in axes[:, 0]:
        panel.set_ylabel(LOSS)
    legend(axes[0, 0], side="lower")
    return CaptionedFigure(
        "iris_depth_splits",
        figure,
        "Figure 8 on every split",
        "The best tenth of the seeds by test cross-entropy. A split has only 50 test rows, so compare the "
        "posteriors within a panel.",
        ("summary",),
        "The paper uses one random split.",
        _caveat(config).strip(),
    )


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
    figure, axes = panels(len(presets), 2, (3.9, 3.3))
    for preset, (left, right) in zip(presets, axes, strict=True):
        own = seeds[seeds.preset == preset]
        if left is not axes[0, 0]:
            left.sharey(axes[0, 0])
        _all_seeds(left, own)
        left.set_title(f"{TITLES[preset]}\n{own.collapsed.sum()} collapsed, {own.failed.sum()} failed")
        _zero(right)
        for (ranking, label), colour, shift in zip(
            labels.items(), ("black", GREEN, PURPLE), (-0.22, 0, 0.22), strict=True
        ):
            _over_splits(right, differences(summary, preset, ranking), label, colour, shift)
        right.set(title="mean over splits, 95% interval", ylabel=DIFFERENCE)
        for panel in (left, right):
            depth_axis(panel, config.depth)
    legend(*axes[0], side="lower", ncols=2)
    return CaptionedFigure(
        "iris_depth_rankings",
        figure,
        "All seeds, and both ways to rank them",
        "On the left is every seed of every split; those far above the rest lost a class. On the right is "
        "the difference between the posteriors under each selection. Ranking by test cross-entropy looks at "
        "the test rows; ranking by the ELBO does not, but can prefer a collapsed fit for its small KL.",
        ("cross_entropy", "summary"),
        "The paper keeps the best 10 of 100 seeds because some fail to train, and names no ranking.",
        _caveat(config).strip(),
    )


def elbo_parts(config: Config, gains: pd.DataFrame) -> CaptionedFigure:
    presets = config.presets
    parts = {
        "gain": ("ELBO", "black", -0.22),
        "from_log_likelihood": ("from the log-likelihood", GREEN, 0),
        "from_kl": ("from the KL", PURPLE, 0.22),
    }
    figure, axes = panels(1, len(presets), (4.6 if len(presets) == 1 else 3.6, 3.2))
    for preset, panel in zip(presets, axes[0], strict=True):
        _zero(panel)
        for column, style in parts.items():
            values = gains[gains.preset == preset].pivot(index="split", columns="depth", values=column)
            _over_splits(panel, values, *style)
        if not gains.pairs[gains.preset == preset].any():
            panel.set_ylim(-1, 1, auto=None)
            panel.text(0.5, 0.7, "every seed failed or collapsed", ha="center", transform=panel.transAxes)
        depth_axis(panel, config.depth)
        panel.set_title(TITLES[preset])
    axes[0, 0].set_ylabel("gain of full covariance (nats)\nmean over splits, 95% interval")
    legend(axes[0, 0], side="lower")
    return CaptionedFigure(
        "iris_depth_elbo",
        figure,
        "Where full covariance gains in the ELBO",
        "Full covariance less mean-field, over the seeds at which neither failed or collapsed; a dot is a "
        "split. The gain from the KL is positive when full covariance is the nearer to the prior.",
        ("elbo_gain",),
        "Correlations raise the KL to the prior, so any gain must come from the expected log-likelihood "
        "(section 2.1).",
        _caveat(config).strip(),
    )


def draw(config: Config, tables: Tables) -> Iterator[CaptionedFigure]:
    yield figure_8(config, tables["summary"])
    yield splits(config, tables["summary"])
    yield rankings(config, tables["cross_entropy"], tables["summary"])
    yield elbo_parts(config, tables["elbo_gain"])
