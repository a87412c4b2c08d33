"""What the answers must say and single panels must show, from the published tables."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bnnexp.cli.requests import stored_request
from bnnexp.experiments.hmc_kl.figures import multimodality, posterior
from bnnexp.experiments.product_matrix.figures import trained
from bnnexp.experiments.warping.figures import warped, weights
from bnnexp.migrations.runs import migrated
from bnnexp.runner.experiment import Experiment
from bnnexp.runner.manifest import table_file
from bnnexp.runner.tables import load_run_table

pytestmark = pytest.mark.slow
REFERENCE = Path(__file__).parents[2] / "outputs/reference"


def published(name):
    folder = REFERENCE / name
    manifest = json.loads((folder / "manifest.json").read_text())
    tables = {
        name: load_run_table(table_file(folder, name), schema)[0]
        for name, schema in manifest["tables"].items()
    }
    return stored_request(manifest).variants[0].config, migrated(manifest, tables).tables


@pytest.mark.parametrize("name", sorted(path.parent.name for path in REFERENCE.glob("*/manifest.json")))
def test_each_verdict_has_its_own_words(name):
    experiment, (config, tables) = Experiment(name), published(name)
    claims = experiment.claims.check(config, tables)
    supported, *others = (
        experiment.answer(config, tables, {claim.id: replace(claim, verdict=verdict) for claim in claims})[0]
        for verdict in ("supported", "contradicted", "inconclusive")
    )
    assert len({supported, *others}) == 3
    # These open on a question of ours, which confirms nothing in the paper.
    assert (" says" in supported) == (
        name not in ("function_space", "hmc_kl", "image_depth", "prior_transfer")
    )
    assert not any(" says" in text for text in others)


def test_the_papers_estimate_is_open_wherever_its_gate_has_not_passed():
    config, tables = published("hmc_kl")
    papers = tables["gate"].query("protocol == 'paper' and slope == 0")
    assert papers.mixed.any() and not papers.passed.any()
    marked = [
        line
        for line in posterior.three_measures(config, tables).figure.axes[0].lines
        if line.get_marker() == "o"
    ]
    assert [line.get_markerfacecolor() for line in marked if len(line.get_xdata())] == ["white"]


def test_figure_7s_dominant_mode_sits_on_a_mode_of_the_picked_weight():
    config, tables = published("hmc_kl")
    captioned, values = (
        multimodality.weights(config, tables),
        tables["picked_draws"].query("protocol == 'paper'").value,
    )
    peaks = [line.get_xdata()[np.argmax(line.get_ydata())] for line in captioned.figure.axes[1].lines]
    single, dominant = ((values - peak).abs().lt(values.std() / 4).mean() for peak in peaks)
    assert dominant > 5 * single and "all weights" in captioned.settings


def test_figure_5_shows_every_bar_on_one_scale():
    config, tables = published("product_matrix")
    axes, bars = (
        trained.modes(config, tables).figure.axes[0],
        tables["entry_densities"].query("activation == 'leaky' and depth == 3"),
    )
    assert (
        axes.get_yscale() == "log"
        and axes.get_ylim()[0] < bars.density[bars.density > 0].min()
        and not axes.lines
    )


def test_warpings_figures_have_the_papers_columns_and_the_authors_settings():
    config, tables = published("warping")
    top = weights.histograms(config, tables).figure.axes[:4]
    assert [axes.texts[0].get_text().split()[0] for axes in top] == ["ReLU", "sigmoid", "sigmoid", "tanh"]
    figure = warped.functions(config, tables).figure
    labels = [[axes.get_ylabel().split(",")[0] for axes in part.axes[::3]] for part in figure.subfigs]
    assert labels == [["ReLU", "sigmoid", "sigmoid", "tanh"], ["ReLU", "bump", "bump", "tanh"]]
    assert "authors' code" in figure.subfigs[1].get_suptitle() and not any(
        axes.images for axes in figure.axes
    )
