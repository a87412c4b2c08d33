from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from runs import run
from scipy import optimize

from bnnexp.errors import UserError
from bnnexp.experiments.function_space.claims import check
from bnnexp.experiments.function_space.compute import LINEAR, plan
from bnnexp.experiments.function_space.linear import known_distances
from bnnexp.experiments.function_space.views import CELL
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import FixedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target

KEYS = [*CELL, "method", "region", "repeat"]


def test_the_paper_budget_has_a_map_under_each_prior_and_the_papers_design_with_its_control(configure):
    cells = plan(configure("function_space", "budget=paper", "repeats=1", "linear_repeats=1")).inputs.cells
    table = pd.DataFrame({**cell.labels, "full": "full" in cell.methods} for cell in cells[1:])
    maps = table[table.rows.isin([40, 120, 340]) & (table.problem != "gap")]
    assert maps.groupby(["problem", "prior"]).size().tolist() == [11] * 6
    assert table[table.full][["depth", "width", "rows"]].to_numpy().tolist() == [
        [1, 333, 500],
        [4, 18, 500],
        [1, 18, 500],
    ]
    for cell in cells:
        assert (set(cell.fit.target.model.prior.sd) == {1}) == (cell.labels["prior"] == "unit")
        assert cell.fit.target.rows == cell.labels["rows"] and not cell.budget.sampling.pooling
    [reference], [fit] = (cells[1].units[name].needs for name in ("nuts", "meanfield"))
    assert reference in fit.needs


@pytest.mark.parametrize(
    ("keys", "ends"),
    [
        (["series=gap_relu_map"], 0),
        (["series=gap_relu_map", "method=full"], 4),
        (["series=gap_relu_one_width"], 2),
    ],
)
def test_a_full_covariance_runs_at_the_ends_of_a_map_only_if_it_is_asked_for(configure, keys, ends):
    cells = plan(
        configure("function_space", "budget=paper", "repeats=1", "linear_repeats=1", *keys)
    ).inputs.cells
    assert sum("full" in cell.methods for cell in cells[1:]) == ends


def test_a_quick_run_repeats_cells_of_the_published_map(configure):
    def cells(*keys):
        return {
            (*cell.labels.values(), cell.repeat, cell.seed, cell.fit.target.y.tobytes())
            for cell in plan(configure("function_space", *keys)).inputs.cells
        }

    assert cells() < cells("budget=paper", "series=moons_relu_map")


@pytest.mark.parametrize(
    ("problem", "most"), [("moons", 601), ("gap", 601), ("friedman", 601), ("cancer", 469)]
)
def test_a_map_has_the_rows_that_it_asks_for_or_says_why_not(configure, problem, most):
    keys = (
        f"series={problem}_tanh_map",
        "rows=[15,30,601]",
        "depth=1",
        "map_widths=3",
        "repeats=1",
        "linear_repeats=1",
    )
    found = plan(configure("function_space", *keys))
    trained = {len(cell.split.data.train): cell.split.data for cell in found.inputs.cells[1:]}
    assert sorted(trained) == [15, 30, most] and any("up to 469" in note for note in found.notes) == (
        most == 469
    )
    assert set(map(tuple, trained[15].train)) < set(map(tuple, trained[30].train))
    np.testing.assert_array_equal(trained[15].test, trained[30].test)


def test_the_known_distance_is_that_of_the_diagonal_gaussian_with_the_best_elbo():
    rng = np.random.default_rng(0)
    x, y, rows = rng.normal(size=(20, 1)) + 2, rng.normal(size=20), np.array([[-3.0], [2.0]])
    design, at = (np.column_stack([own, np.ones(len(own))]) for own in (x, rows))

    def loss(log_sd):
        variances = np.exp(2 * log_sd)
        return (design**2 @ variances).sum() / (2 * 0.25) + variances.sum() / 2 - log_sd.sum()

    own = np.sqrt(at**2 @ np.exp(2 * optimize.minimize(loss, np.zeros(2)).x))
    # The exact spread, as a Gaussian process has it.
    across = at @ design.T
    exact = np.sqrt(
        np.diag(at @ at.T - across @ np.linalg.solve(design @ design.T + 0.25 * np.eye(20), across.T))
    )
    target = Target(Model(Perceptron((1, 1)), FixedNoise(0.5), GaussianPrior(np.ones(2))), x, y)
    assert known_distances(target, 0.5, rows)["spread_distance"] == pytest.approx(
        np.abs(own - exact).sum() / exact.sum(), rel=1e-3
    )


@pytest.mark.slow
def test_the_controls_hold_in_a_real_run(configure):
    config = configure(
        "function_space", "series=gap_tanh_widths", "widths=4", "repeats=1", "linear_repeats=2", "steps=3000"
    )
    tables = run(config)
    values = {claim.id: claim.value for claim in check(config, tables)}
    assert values["linear_full_at_floor"] < 1 and values["linear_meanfield_known"] < 1
    assert values["prior_never_agrees"] == 0
    # Otherwise mean-field would pass by being at the floor.
    floors = tables["distances"].query(f"depth == {LINEAR.depth} and region == 'away'").spread_floor
    assert tables["linear"].query("region == 'away'").known_spread_distance.min() > 5 * floors.max()


@pytest.mark.slow
def test_a_cell_whose_chains_have_not_mixed_keeps_its_rows_and_has_no_distances(configure):
    distances = run(configure("function_space", "budget=smoke", "series=gap_relu_one_width"))["distances"]
    assert not distances.duplicated(KEYS).any() and set(distances.region) == {"data", "away"}
    gap = distances.query("problem == 'gap'")
    assert len(gap) == 2 * 3 * 2 and set(gap.reference) == {"none"}
    assert gap.filter(regex="distance|floor").isna().all(axis=None)


@pytest.mark.parametrize(
    ("key", "said"),
    [
        ("series=moons", "<problem>_<activation>_<networks>"),
        ("method=nuts", "nuts.*reference"),
        ("series=table_relu_one_width", "needs data.path"),
        ("data.target=y", "give data.path too"),
        ("noise=0.1", "has its own"),
        ("map_widths=1000", "over the limit"),
        ("rows=5", "rows"),
    ],
)
def test_a_mistake_is_named_before_any_work(configure, key, said):
    with pytest.raises(UserError, match=said):
        plan(configure("function_space", key))


def test_the_users_table_and_activations_take_the_place_of_the_series_own(configure):
    def series(*keys):
        return [own.name for own in configure("function_space", "data.path=t.csv", *keys).all_series]

    assert series() == ["table_relu_map"]
    assert series("series=[moons_relu_widths,table_relu_widths]") == [
        "moons_relu_widths",
        "table_relu_widths",
    ]
    assert series("series=gap_relu_widths", "activation=[gelu,sigmoid]") == [
        "table_gelu_widths",
        "table_sigmoid_widths",
    ]


def test_on_a_wide_table_a_large_network_is_left_to_the_methods_that_take_it(configure, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 601))).add_prefix("x")
    table.to_csv(path := tmp_path / "t.csv", index=False)
    keys = "function_space", f"data.path={path}", "largest=10000", "depth=1"
    found = plan(configure(*keys, "series=gap_tanh_one_width"))
    assert found.inputs.cells[-1].built_in == ["nuts", "meanfield", "prior"]
    assert any(note.startswith("Warning: ") and "full" in note and "5,000" in note for note in found.notes)
    assert found.inputs.cells[-1].split.overlap == pytest.approx(0.25, abs=0.1)
    with pytest.raises(UserError, match="Lower widths"):
        plan(configure(*keys, "series=gap_tanh_widths", "widths=1024"))


@pytest.mark.slow
def test_the_users_table_and_method_get_the_distances_that_a_built_in_method_does(command, shell, unrendered):
    """The method is the prior again, so it must land where the control does."""
    Path("mine.py").write_text(
        "import torch\n"
        "def drawn(task, seed):\n"
        "    net = task.network()\n"
        "    fan_ins = [m.in_features for m in net[::2] for p in m.parameters() for _ in p.flatten()]\n"
        "    sd = torch.tensor(fan_ins) ** -0.5\n"
        "    def one(x):\n"
        "        torch.nn.utils.vector_to_parameters(sd * torch.randn(len(sd)), net.parameters())\n"
        "        return net(x).detach()\n"
        "    return lambda x: torch.stack([one(x) for _ in range(1500)])\n"
    )
    x = np.random.default_rng(0).normal(size=(100, 2))
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": 50 + 10 * x[:, 0]}).to_csv("t.csv", index=False)
    keys = (
        "data.path=t.csv",
        "noise=5",
        "series=moons_gelu_one_width",
        "method=mine.py:drawn",
        "prior_scale=1",
    )
    sizes = "depth=1", "width=3", "repeats=1", "linear_repeats=1", "steps=900", "gradients=100000"
    out, _ = command("experiment=function_space", *keys, *sizes, "workers=1")
    rows = pd.read_csv(shell.out / "function_space/latest/tables/distances.csv").query("problem == 'table'")
    found = rows.pivot(index="region", columns="method", values="prediction_distance")
    np.testing.assert_allclose(found.drawn, found.prior, atol=0.02)
    assert (found.meanfield < found.prior / 2).all() and "drawn" in out
    assert rows.query("region == 'data'").reference_test_nll.nunique() == 1
    assert "paper" not in set(pd.read_csv(shell.out / "function_space/latest/claims.csv").source)
