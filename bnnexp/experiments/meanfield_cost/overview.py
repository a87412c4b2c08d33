"""Every method of every setting in one figure and one table."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import chain, cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from bnnexp.comparison.verdicts import ASPECTS, Aspect
from bnnexp.experiments.meanfield_cost import scores
from bnnexp.experiments.meanfield_cost.figures import MEASURES, TITLES
from bnnexp.experiments.meanfield_cost.prose import PROSE
from bnnexp.experiments.meanfield_cost.views import HEADINGS, UNITS, Outcome, amount, with_verdict
from bnnexp.inference.methods import REFERENCE
from bnnexp.reasons import Code
from bnnexp.report.axes import cost_axis, legend
from bnnexp.report.methods import style_of, styles_of
from bnnexp.report.overview import Overview, Setting
from bnnexp.report.style import GREY, LEGEND_INCHES, CaptionedFigure, page_panels

FARTHEST = 10.0  # a greater distance is drawn here, so that it does not flatten the others
MARKERS = "os^Dv<>phP"


def _unjudged_rows(setting: Setting) -> Iterator[dict[str, Any]]:
    for _, fit in setting.tables["summary"].iterrows():
        row = {"setting": setting.label, "depth": fit.depth if setting.config.has_depths else None}
        yield row | {"method": fit.method} | {cost: fit.get(cost, np.nan) for cost in UNITS}


def _rows(setting: Setting) -> Iterator[dict[str, Any]]:
    outcome = Outcome.of(setting.tables)
    judged, kinds = outcome.verdicts.set_index(["depth", "method", "aspect"]), outcome.references.reference
    seconds = setting.tables["timing"].groupby(["depth", "method"]).fit_seconds.mean()
    for _, fit in outcome.summary.iterrows():
        row = {"setting": setting.label, "depth": fit.depth if setting.config.has_depths else None}
        row |= {"method": fit.method, "reference": kinds[fit.depth]}
        row |= {
            "gradients": fit.get("gradients", np.nan),
            "cpu_seconds": seconds.get((fit.depth, fit.method), np.nan),
        }
        for name in () if fit.method == REFERENCE else (aspect.name for aspect in outcome.aspects):
            row |= {f"{name}_distance{end}": fit[f"{name}_distance{end}"] for end in ("", "_low", "_high")}
            row |= {
                f"{name}_{part}": judged[part][fit.depth, fit.method, name]
                for part in ("verdict", "reason", "reason_code")
            }
        yield row


def _printed(table: pd.DataFrame, cost: str, aspects: Sequence[Aspect]) -> pd.DataFrame:
    printed = pd.DataFrame({"setting": table.setting})
    if table.depth.notna().any():
        printed["depth"] = ["" if pd.isna(depth) else str(depth) for depth in table.depth]
    printed["method"] = [style_of(method).label for method in table.method]
    printed[UNITS[cost].replace("seconds", "s")] = [amount(own) for own in table[cost]]
    for aspect in aspects:
        cells = zip(table[f"{aspect.name}_distance"], table[f"{aspect.name}_verdict"], strict=True)
        printed[HEADINGS[aspect]] = [
            "" if pd.isna(word) else with_verdict(value, word) for value, word in cells
        ]
    kinds = table.reference.map({"pooled": "(pooled)", "none": "(not settled)"}).fillna("")
    printed[HEADINGS[aspects[0]]] += kinds.where(table.method == REFERENCE, "")
    return printed


def _panel(axes: Axes, fits: pd.DataFrame, aspect: Aspect) -> None:
    axes.axhline(aspect.tolerance, color=GREY, linestyle="--", linewidth=0.8)
    axes.axvline(1, color="black", linewidth=0.8)
    name, ends = f"{aspect.name}_distance", ("", "_low", "_high")
    fits = fits.assign(**{name + end: fits[name + end].clip(upper=FARTHEST) for end in ends})
    for _, fit in fits.dropna(subset=[name]).iterrows():
        face = fit.colour if fit[f"{aspect.name}_reason_code"] in ("", Code.TOO_NEAR) else "white"
        axes.vlines(fit.share, fit[f"{name}_low"], fit[f"{name}_high"], color=fit.colour, linewidth=0.7)
        axes.scatter(
            fit.share, fit[name], 18, face, marker=fit.marker, edgecolors=fit.colour, linewidths=0.8, zorder=3
        )
        if fits.depth.nunique() > 1 and pd.notna(fit.depth):
            place: dict[str, Any] = {"xytext": (3, 1), "textcoords": "offset points"}
            axes.annotate(str(fit.depth), (fit.share, fit[name]), size="x-small", color=fit.colour, **place)
    cost_axis(axes, pd.concat([fits.share, pd.Series([1.0])]))
    shown = fits[name][np.isfinite(fits[name]) & (fits[name] > 0)]
    limits = min([aspect.tolerance / 10, *(shown / 1.5)]), max([aspect.tolerance * 3, *(shown * 1.8)])
    axes.set(yscale="log", ylim=limits, ylabel=MEASURES[aspect.name])
    axes.yaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_locator=NullLocator())


def _figure(table: pd.DataFrame, cost: str, aspects: Sequence[Aspect]) -> CaptionedFigure | None:
    # Each depth's rows start with the reference's.
    shares = table[cost] / table[cost].groupby((table.method == REFERENCE).cumsum()).transform(
        lambda own: own.iloc[0]
    )
    fits = table.assign(share=shares)[(table.method != REFERENCE) & (shares > 0)]
    if fits.empty:
        return None
    styles, markers = styles_of(fits.method), dict(zip(fits.setting.unique(), cycle(MARKERS), strict=False))
    several, labels = table.setting.nunique() > 1, [textwrap.fill(label, 85) for label in markers]
    fits = fits.assign(
        colour=[styles[method].colour for method in fits.method],
        marker=fits.setting.map(markers) if several else [styles[method].marker for method in fits.method],
    )
    lines = -(-len(styles) // 4) + several * sum(1 + label.count("\n") for label in labels)
    figure, [row] = page_panels(1, len(aspects), 2.4 + LEGEND_INCHES * lines)
    for axes, aspect, title in zip(row, aspects, TITLES, strict=False):
        _panel(axes, fits, aspect)
        axes.set_title(title)
    figure.axes[len(row) // 2].set_xlabel(f"{UNITS[cost]} ÷ NUTS's")
    for label, colour, marker in styles.values():
        row[0].plot(
            [], [], color=colour, label=label, **{"linewidth": 4} if several else {"marker": marker, "ls": ""}
        )
    legend(row[0], ncols=4)
    if several:
        handles = [row[0].scatter([], [], 18, GREY, marker=marker) for marker in markers.values()]
        figure.legend(handles, labels, loc="outside lower left")
    return PROSE.figure(
        "meanfield_cost_overview",
        figure,
        ("summary", "timing"),
        has_depths=fits.depth.nunique() > 1,
        clipped=(fits.filter(regex="_distance$") > FARTHEST).any(axis=None),
        farthest=FARTHEST,
        currency=cost,
        pooled="pooled" in set(table.reference),
        missing=(table.method != REFERENCE).sum() - len(fits),
    )


def overview(settings: Sequence[Setting]) -> Overview:
    if not any(setting.config.has_reference for setting in settings):
        return scores.overview(settings)
    each = ((_rows if own.config.has_reference else _unjudged_rows)(own) for own in settings)
    table = pd.DataFrame(chain.from_iterable(each)).astype({"depth": "Int64"})
    cost = "cpu_seconds" if any("cpu_seconds" in own.tables["summary"] for own in settings) else "gradients"
    aspects = [aspect for aspect in ASPECTS if f"{aspect.name}_verdict" in table]
    return Overview(
        table, _printed(table, cost, aspects), _figure(table[table.reference.notna()], cost, aspects)
    )
