"""Figure 6 and its covariances, at the run's own settings and at those of the authors' code."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from bnnexp.experiments.warping.config import Config
from bnnexp.experiments.warping.figures import parts
from bnnexp.experiments.warping.figures.parts import TITLES, Panels, tick, two_lines
from bnnexp.experiments.warping.prose import PROSE
from bnnexp.experiments.warping.settings import AUTHORS
from bnnexp.report.style import TEXT_WIDTH, CaptionedFigure
from bnnexp.runner.tables import Tables, select


class SettingTables(NamedTuple):
    """The first repeat at one setting."""

    setting: str
    functions: pd.DataFrame
    covariances: pd.DataFrame
    errors: pd.DataFrame

    @property
    def cases(self) -> list[str]:
        return list(self.errors["row"].unique())


def _blocks(tables: Tables) -> list[SettingTables]:
    own = SettingTables(
        "this run's settings", tables["functions"], tables["covariances"], tables["covariance_error"]
    )
    if "settings_functions" not in tables:
        return [own]
    errors = select(tables["settings_measures"], setting=AUTHORS, repeat=0)
    return [own, SettingTables(AUTHORS, tables["settings_functions"], tables["settings_covariances"], errors)]


def _lines(
    figure: Figure, blocks: list[SettingTables], columns: int
) -> Iterator[tuple[SettingTables, str, Panels]]:
    """A line of panels for each case of each block."""
    for part, block in zip(figure.subfigures(len(blocks), squeeze=False).flat, blocks, strict=True):
        axes = part.subplots(len(block.cases), columns, squeeze=False, sharex=True)
        if len(blocks) > 1:
            part.suptitle(f"At {block.setting}", size="medium", weight="bold")
        for line, case in zip(axes, block.cases, strict=True):
            yield block, case, line
            line[0].set_ylabel(two_lines(case).replace(" network", ""), size="small")
        for panel in axes[-1]:
            panel.set_xlabel("x")
        part.align_ylabels(axes[:, 0])


def _page(blocks: list[SettingTables], line_height: float) -> Figure:
    height = sum(0.9 + line_height * len(block.cases) for block in blocks)
    return Figure(figsize=(TEXT_WIDTH, height), layout="constrained")


def _tables(tables: Tables, name: str) -> tuple[str, ...]:
    theirs = (f"settings_{name}", "settings_measures") if "settings_functions" in tables else ()
    return name, "covariance_error", *theirs


def functions(config: Config, tables: Tables) -> CaptionedFigure:
    figure = _page(blocks := _blocks(tables), 0.8)
    for block, case, line in _lines(figure, blocks, 3):
        for panel, source in zip(line, ("standard", "diagonal", "target"), strict=True):
            parts.curves(panel, select(block.functions, row=case), source, linewidth=0.8)
            panel.set_title(TITLES[source] if case == block.cases[0] else "")
        parts.share_y(line[1:])
        line[2].tick_params(labelleft=False)
    ratios = {block.setting: select(block.errors, prior="diagonal")["variance_ratio"] for block in blocks}
    drawn, claims = _tables(tables, "functions"), ["nearer_than_"]
    return PROSE.figure("warping_fig06_warped", figure, drawn, claims, config=config, variance_ratios=ratios)


def _standard_is_nearer(block: SettingTables) -> list[str]:
    """The cases in which N(0, I) has more of the target's pattern than the diagonal prior."""
    shapes = block.errors.pivot(index="row", columns="prior", values="shape_error")
    return list(shapes.index[shapes["diagonal"] >= shapes["standard"]])


def heatmaps(config: Config, tables: Tables) -> CaptionedFigure:
    sources = ("target", "reconstruction", "diagonal", "standard")
    figure = _page(blocks := _blocks(tables), 0.9)
    for block, case, line in _lines(figure, blocks, len(sources)):
        for group in (slice(2), slice(2, 3), slice(3, 4)):
            parts.covariances(line[group], select(block.covariances, row=case), sources[group], label="")
        for panel, source in zip(line, sources, strict=True):
            errors = select(block.errors, row=case, prior=source)[["error", "shape_error"]].iloc[0]
            error, shape = (tick(float(f"{value:.2g}")) for value in errors)
            words = [TITLES[source]] if case == block.cases[0] else []
            words += [f"error {error} ({shape})"] if source in sources[2:] else []
            panel.set_title("\n".join(words), size="small")
    nearer = {block.setting: _standard_is_nearer(block) for block in blocks}
    drawn, claims = _tables(tables, "covariances"), ["nearer_than_rescaled_"]
    return PROSE.figure(
        "warping_covariances", figure, drawn, claims, config=config, standard_is_nearer=nearer
    )
