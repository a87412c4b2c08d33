from collections import Counter

import numpy as np
import pytest
from runs import run
from scipy import optimize

from bnnexp.errors import UserError
from bnnexp.experiments.function_space.claims import check
from bnnexp.experiments.function_space.compute import LINEAR, plan
from bnnexp.experiments.function_space.config import PROBLEMS
from bnnexp.experiments.function_space.linear import known_distances
from bnnexp.experiments.function_space.problems import problem_of
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import FixedNoise
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.model.prior import GaussianPrior
from bnnexp.numerics.target import Target

KEYS = ["problem", "activation", "depth", "width", "method", "region", "repeat"]


def test_the_paper_budget_repeats_what_the_claims_need_and_never_pools(configure):
    trials = plan(configure("function_space", "budget=paper")).inputs
    counts = Counter((*trial.cell, method) for trial in trials for method in trial.units)
    assert {trial.cell.problem for trial in trials} == set(PROBLEMS)
    assert {trial.cell.width for trial in trials if trial.cell.problem == "paper_moons"} == {333, 30, 18}
    assert [counts["moons", "relu", depth, 10, "meanfield"] for depth in (1, 2, 4, 6)] == [3, 1, 1, 3]
    assert [counts["gap", "tanh", 1, 1024, method] for method in ("meanfield", "prior", "full")] == [3, 3, 0]
    assert counts["cancer", "tanh", 6, 10, "laplace"] == 1
    for trial in trials:
        [reference] = trial.units["nuts"].needs
        assert not reference.params.sampling.pooling and reference.label.startswith("review stage")
        assert (set(trial.target.model.prior.sd) == {1}) == (trial.cell.problem == "paper_moons")


@pytest.mark.parametrize("name", PROBLEMS)
def test_rows_away_are_further_from_the_training_rows_than_held_out_ones_and_repeats_differ(name):
    problem, other = problem_of(name, 0, 0), problem_of(name, 1, 0)
    held_out, away = (
        np.linalg.norm(x[:, None] - problem.x, axis=2).min(axis=1).mean()
        for x in (problem.regions.test_x, problem.regions.shifted_x)
    )
    assert 0 < 1.2 * held_out < away and not np.array_equal(problem.y, other.y)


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
    assert known_distances(target, 0.5, rows)["spread"] == pytest.approx(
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
        ("method=nuts", "nuts is not one of"),
        ("width=50", "over the limit"),
    ],
)
def test_a_mistake_is_named_before_any_work(configure, key, said):
    with pytest.raises(UserError, match=said):
        plan(configure("function_space", key))
